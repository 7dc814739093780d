"""A trained recognizer: its network and vocabulary, and their model directory."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch

from denograph.errors import ModelError
from denograph.generators.situations.config import (
    CONFIG_FILE_NAME,
    RecognizerConfig,
    read_recognizer_config,
)
from denograph.generators.situations.features import (
    REGION_COUNT,
    ImageFeatures,
    RegionFeatureExtractor,
)
from denograph.generators.situations.frames import FrameInventory
from denograph.generators.situations.network import UNASSIGNED, FrameBatch, FrameNetwork
from denograph.generators.situations.results import TOP_FRAME_COUNT, RoleFiller, SituationFrame
from denograph.models.device import get_device, map_batches
from denograph.models.embedders import ImageEncoder
from denograph.models.run_directory import write_json
from denograph.models.weights import load_weights, save_weights

_FRAMES_PER_BATCH = 32
_PRIOR_EXPONENT = 0.2
_PRIOR_SMOOTHING = 1e-3


class RoleAssignment(NamedTuple):
    """The noun and region that were chosen for one role.

    Attributes:
        noun_id: An index into the model's nouns; 0 is the empty role.
        region_index: An index into the photo's regions, or `UNASSIGNED` for no box.
        score: The noun's probability.
    """

    noun_id: int
    region_index: int
    score: float = 1


class PartialFrame(NamedTuple):
    """A frame that is being filled.

    Attributes:
        features: The photo's features.
        verb: The frame's verb.
        assignments: The assignments of the verb's first roles, in the space's order.
    """

    features: ImageFeatures
    verb: str
    assignments: list[RoleAssignment]


class FrameModel:
    """A frame network, recurrent or not, with its vocabularies.

    Args:
        config: The architecture and vocabularies. The weights are initialized randomly.

    Attributes:
        config: The model's configuration.
        device: The torch device of the network.
        space: The verbs with their roles.
        network: The torch module.
        verb_ids: Each verb's index.
        noun_ids: Each noun's index.
        slot_ids: The index of each pair of a verb and a role.
    """

    def __init__(self, config: RecognizerConfig) -> None:
        self.config = config
        self.device = get_device()
        self.space = config.space
        self.network = FrameNetwork(config).to(self.device)
        self.verb_ids = {verb: index for index, verb in enumerate(self.space.verbs)}
        self.noun_ids = {noun: index for index, noun in enumerate(config.nouns)}
        self.slot_ids = {slot: index for index, slot in enumerate(config.slots)}
        self._noun_words = list(map(self.space.get_word, config.nouns))

    @staticmethod
    def load(directory: Path) -> FrameModel:
        """Load the model that `save` wrote to `directory`, or raise `ModelError`."""
        model = FrameModel(read_recognizer_config(directory))
        load_weights(model.network, directory)
        return model

    def save(self, directory: Path) -> None:
        """Write the weights and the configuration to `directory`."""
        save_weights(self.network, directory)
        write_json(directory / CONFIG_FILE_NAME, self.config)

    def load_feature_extractor(self) -> RegionFeatureExtractor:
        """Load the encoder and detector used in training. Raise `ModelError` if either changed."""
        extractor = RegionFeatureExtractor(ImageEncoder(self.config.encoder), self.config.side)
        if extractor.encoder.fingerprint + extractor.fingerprint != self.config.fingerprint:
            raise ModelError(
                f"the image encoder {extractor.encoder.name} or the detector changed since "
                "training; retrain the recognizer"
            )
        return extractor

    def to_tensor(self, values: Any) -> Any:
        """Convert an array-like to a float32 or int64 tensor on the model's device."""
        tensor = torch.from_numpy(np.array(values))
        return tensor.to(self.device, torch.float32 if tensor.is_floating_point() else torch.long)

    def get_roles(self, verb: str) -> list[str]:
        """Return the verb's roles, in the order in which they are filled."""
        return self.space.verbs[verb].order

    def collate_inputs(self, frames: Sequence[PartialFrame]) -> FrameBatch:
        """Pad partial frames into the network's input tensors."""
        max_role_count = max(len(self.get_roles(frame.verb)) for frame in frames)
        slots, nouns, region_indices = np.full((3, len(frames), max_role_count), UNASSIGNED)
        for row, (_, verb, assignments) in enumerate(frames):
            roles = self.get_roles(verb)
            slots[row, : len(roles)] = [self.slot_ids[verb, role] for role in roles]
            for column, assignment in enumerate(assignments):
                nouns[row, column] = assignment.noun_id
                region_indices[row, column] = assignment.region_index
        vectors, regions = zip(*(frame.features for frame in frames), strict=True)
        verbs = [self.verb_ids[frame.verb] for frame in frames]
        arrays = vectors, regions, verbs, slots, nouns, region_indices
        return FrameBatch(*map(self.to_tensor, arrays))

    def _apply_prior(
        self, probabilities: Any, frame: PartialFrame, inventory: FrameInventory
    ) -> Any:
        """Reweight the next role's nouns by the graph's prior, keeping P(empty role) fixed."""
        roles = self.get_roles(frame.verb)
        chosen_nouns = {
            role: self._noun_words[assignment.noun_id]
            for role, assignment in zip(roles, frame.assignments, strict=False)
            if assignment.noun_id
        }
        next_role = roles[len(frame.assignments)]
        prior_by_word = inventory.compute_noun_prior(frame.verb, next_role, chosen_nouns)
        prior = np.array(
            [prior_by_word.get(word, 0) + _PRIOR_SMOOTHING for word in self._noun_words[1:]]
        )
        reweighted = probabilities[1:] * prior**_PRIOR_EXPONENT
        renormalized = reweighted * probabilities[1:].sum() / max(reweighted.sum(), 1e-30)
        return np.append(probabilities[0], renormalized)

    def _assign_next_role(
        self, joint: Any, frame: PartialFrame, prior: FrameInventory | None
    ) -> RoleAssignment:
        """Choose the best noun of `joint`, of shape (nouns, regions + 1), and then its region."""
        noun_probabilities = joint.sum(1)
        if prior:
            noun_probabilities = self._apply_prior(noun_probabilities, frame, prior)
        noun_id = int(noun_probabilities.argmax())
        region_probabilities = joint[noun_id]
        is_visible = region_probabilities[REGION_COUNT] < region_probabilities.sum() / 2
        has_box = noun_id and self.config.grounds and is_visible
        region_index = int(region_probabilities[:REGION_COUNT].argmax()) if has_box else UNASSIGNED
        return RoleAssignment(noun_id, region_index, float(noun_probabilities[noun_id]))

    def _predict_joint_probabilities(self, frames: Sequence[PartialFrame]) -> list[Any]:
        """Return P(noun, region | role) for each frame, of shape (roles, nouns, regions + 1)."""
        logits = self.network(self.collate_inputs(frames))
        probabilities = logits.flatten(1).softmax(1).view_as(logits).cpu()
        role_counts = [len(self.get_roles(frame.verb)) for frame in frames]
        return [tensor.numpy() for tensor in probabilities.split(role_counts)]

    def _complete_frames(
        self, frames: Sequence[PartialFrame], prior: FrameInventory | None
    ) -> Sequence[PartialFrame]:
        """Assign every role in place. Only a recurrent network runs again before each role."""
        pending = list(zip(frames, self._predict_joint_probabilities(frames), strict=True))
        while pending:
            for frame, joints in pending:
                next_joint = joints[len(frame.assignments)]
                frame.assignments.append(self._assign_next_role(next_joint, frame, prior))
            pending = [
                (frame, joints) for frame, joints in pending if len(frame.assignments) < len(joints)
            ]
            if pending and self.config.is_recurrent:
                incomplete = [frame for frame, _ in pending]
                new_joints = self._predict_joint_probabilities(incomplete)
                pending = list(zip(incomplete, new_joints, strict=True))
        return frames

    def _build_fillers(self, frame: PartialFrame) -> dict[str, RoleFiller]:
        assignments = zip(self.get_roles(frame.verb), frame.assignments, strict=True)
        return {
            role: RoleFiller(
                self._noun_words[noun_id] or None,
                score,
                None if region_index == UNASSIGNED else frame.features.get_box(region_index),
                self.config.nouns[noun_id] or None,
            )
            for role, (noun_id, region_index, score) in assignments
        }

    @torch.inference_mode()  # type: ignore[untyped-decorator]
    def _predict_top_verbs(
        self, photo_features: Sequence[ImageFeatures]
    ) -> list[dict[str, float | None]]:
        """Return each photo's most probable verbs, with their probabilities."""
        vectors = self.to_tensor([features.vector for features in photo_features])
        probabilities = self.network.compute_verb_logits(vectors).softmax(1)
        top_scores, top_ids = probabilities.topk(min(TOP_FRAME_COUNT, len(self.verb_ids)))
        verbs = list(self.verb_ids)
        return [
            {verbs[verb_id]: score for verb_id, score in zip(verb_ids, scores, strict=True)}
            for verb_ids, scores in zip(top_ids.tolist(), top_scores.tolist(), strict=True)
        ]

    def predict_frames(
        self,
        photo_features: Sequence[ImageFeatures],
        verbs: Sequence[str | None],
        prior: FrameInventory | None = None,
    ) -> list[list[SituationFrame]]:
        """Predict frames with normalized boxes.

        Args:
            photo_features: Each photo's features.
            verbs: Each photo's verb, or None to predict it.
            prior: Supplies the graph's prior on nouns, or None to use the network alone.

        Returns:
            For each photo, its ranked frames, or only the frame of its verb if that is given.
        """
        self.network.eval()
        predicted_verbs = self._predict_top_verbs(photo_features)
        rankings = [
            {verb: None} if verb else top_verbs
            for verb, top_verbs in zip(verbs, predicted_verbs, strict=True)
        ]
        frames = [
            PartialFrame(features, verb, [])
            for features, ranking in zip(photo_features, rankings, strict=True)
            for verb in ranking
        ]
        batches = [
            frames[start : start + _FRAMES_PER_BATCH]
            for start in range(0, len(frames), _FRAMES_PER_BATCH)
        ]
        completed = map_batches(lambda batch: self._complete_frames(batch, prior), batches)
        fillers = iter([self._build_fillers(frame) for batch in completed for frame in batch])
        return [
            [SituationFrame(verb, score, next(fillers)) for verb, score in ranking.items()]
            for ranking in rankings
        ]
