"""A trained captioner: its network and vocabulary, and their model directory."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch.nn.utils.rnn import pad_sequence

from denograph.errors import ModelError
from denograph.generators.captioning import decoding
from denograph.generators.captioning.config import (
    CONFIG_FILE_NAME,
    END_ID,
    PHOTO_KIND,
    UNKNOWN_ID,
    CaptionerConfig,
    Recap,
    read_captioner_config,
    split_caption,
)
from denograph.generators.captioning.inputs import Scene
from denograph.generators.captioning.networks import SceneBatch, create_network
from denograph.generators.captioning.roles import ROLES
from denograph.generators.postprocess import format_sentence
from denograph.models.device import get_device, map_batches
from denograph.models.embedders import ImageEncoder
from denograph.models.run_directory import write_json
from denograph.models.weights import load_weights, save_weights
from denograph.words.inflection import resolve_verb

_KIND_BY_ROLE = {role: kind for kind, role in enumerate((*ROLES, None), PHOTO_KIND + 1)}
_SEQUENCES_PER_BATCH = 128


class CaptionModel:
    """A Show and Tell or ReCAP network with its vocabulary.

    Args:
        config: The architecture and vocabulary. The weights are initialized randomly.

    Attributes:
        config: The model's configuration.
        device: The torch device of the network.
        network: The torch module.
        takes_roles: Whether the model is ReCAP, and so accepts regions and a predicate.
    """

    def __init__(self, config: CaptionerConfig) -> None:
        self.config = config
        self.device = get_device()
        self.network = create_network(config).to(self.device)
        self.takes_roles = isinstance(config.design, Recap)
        self._word_ids = {word: word_id for word_id, word in enumerate(config.words)}
        predicates = getattr(config.design, "predicates", ())
        # Id 0 stands for no predicate.
        self._predicate_ids = {verb: verb_id for verb_id, verb in enumerate(predicates, 1)}

    @staticmethod
    def load(directory: Path) -> CaptionModel:
        """Load a trained model.

        Args:
            directory: A directory that `save` wrote.

        Returns:
            The model, on the default device.

        Raises:
            ModelError: The configuration or the weights are missing or corrupt.
        """
        model = CaptionModel(read_captioner_config(directory))
        load_weights(model.network, directory)
        return model

    def save(self, directory: Path) -> None:
        """Write the weights and the configuration to `directory`."""
        save_weights(self.network, directory)
        write_json(directory / CONFIG_FILE_NAME, self.config)

    def load_image_encoder(self) -> ImageEncoder:
        """Load the image encoder that the model was trained with.

        Returns:
            The encoder that `config.encoder` names.

        Raises:
            ModelError: It cannot be loaded, or its fingerprint changed since training.
        """
        encoder = ImageEncoder(self.config.encoder)
        if encoder.fingerprint != self.config.fingerprint:
            raise ModelError(
                f"the image encoder {encoder.name} changed since training; retrain the captioner"
            )
        return encoder

    def resolve_predicate(self, verb: str) -> str:
        """Return the model's predicate of which `verb` is a form, or raise `InputError`."""
        return resolve_verb(verb, self._predicate_ids, "the model does not know the predicate")

    def collate_scenes(self, scenes: Sequence[Scene]) -> SceneBatch:
        """Pad scenes into tensors. Regions are sorted, so that their input order has no effect."""
        shape = len(scenes), max(len(scene.vectors) for scene in scenes)
        vectors = np.zeros((*shape, self.config.width), np.float32)
        kinds = np.zeros(shape, np.int64)
        boxes = np.zeros((*shape, 4), np.float32)
        for index, ((photo_vector, *region_vectors), roles) in enumerate(scenes):
            vectors[index, 0], kinds[index, 0] = photo_vector, PHOTO_KIND
            regions = sorted(
                (_KIND_BY_ROLE[role], box, region_index)
                for region_index, (role, box) in enumerate(roles.regions)
            )
            for row, (kind, box, region_index) in enumerate(regions, 1):
                vectors[index, row] = region_vectors[region_index]
                kinds[index, row], boxes[index, row] = kind, box
        predicate_ids = np.array(
            [self._predicate_ids.get(scene.roles.predicate or "", 0) for scene in scenes]
        )
        arrays = vectors, kinds, boxes, predicate_ids
        return SceneBatch(*(torch.from_numpy(array).to(self.device) for array in arrays))

    def encode_text(self, text: str) -> list[int]:
        """Convert a caption to word ids."""
        return [self._word_ids.get(word, UNKNOWN_ID) for word in split_caption(text)]

    def decode_word_ids(self, word_ids: Sequence[int]) -> str:
        """Convert word ids to a formatted sentence."""
        text = " ".join(self.config.words[word_id] for word_id in word_ids)
        return format_sentence(text.strip(" ,"))

    def compute_token_losses(
        self, scenes: Sequence[Scene], sequences: Sequence[list[int]], temperature: float = 1
    ) -> tuple[Any, Any]:
        """Compute the teacher-forced cross-entropy of each word and of each end token.

        Args:
            scenes: The conditioning inputs.
            sequences: Captions as word ids: the same number for each scene, consecutively.
            temperature: The divisor of the logits.

        Returns:
            A flat tensor of losses, and for each loss the index of its sequence.
        """
        delimited = [torch.tensor([END_ID, *sequence, END_ID]) for sequence in sequences]
        padded = pad_sequence(delimited, batch_first=True, padding_value=-1).to(self.device)
        copies = len(sequences) // len(scenes)
        state = self.network.create_repeated_state(self.collate_scenes(scenes), copies)
        hidden, _ = self.network.advance_state(padded[:, :-1].relu(), state)
        positions = (padded[:, 1:] >= 0).nonzero(as_tuple=True)
        logits = self.network.compute_logits(hidden[positions]) / temperature
        targets = padded[:, 1:][positions]
        return torch.nn.functional.cross_entropy(logits, targets, reduction="none"), positions[0]

    def compute_perplexity(self, scenes: Sequence[Scene], texts: Sequence[str]) -> float:
        """Compute the model's perplexity on reference captions.

        Args:
            scenes: The conditioning inputs.
            texts: One caption per scene.

        Returns:
            The exponential of the mean loss per token, end tokens included.
        """

        def compute_batch_losses(start: int) -> Any:
            batch = slice(start, start + _SEQUENCES_PER_BATCH)
            sequences = list(map(self.encode_text, texts[batch]))
            return self.compute_token_losses(scenes[batch], sequences)[0]

        self.network.eval()
        losses = map_batches(compute_batch_losses, range(0, len(scenes), _SEQUENCES_PER_BATCH))
        return float(torch.cat(list(losses)).mean().exp())

    def generate_captions(self, scenes: Sequence[Scene], beam_width: int = 1) -> list[str]:
        """Return a caption per scene by beam search, which is greedy if `beam_width` is 1."""
        batch_size = max(1, _SEQUENCES_PER_BATCH // beam_width)

        def decode_batch(start: int) -> list[list[int]]:
            batch = self.collate_scenes(scenes[start : start + batch_size])
            if beam_width == 1:
                return decoding.decode_stepwise(self.network, batch, 1, decoding.choose_greedily)
            return decoding.run_beam_search(self.network, batch, beam_width)

        self.network.eval()
        batches = map_batches(decode_batch, range(0, len(scenes), batch_size))
        return [self.decode_word_ids(sequence) for batch in batches for sequence in batch]

    @torch.inference_mode()  # type: ignore[untyped-decorator]
    def sample_captions(self, scenes: Sequence[Scene], seed: int) -> list[str]:
        """Sample a caption per scene, reproducibly for one `seed`."""
        sample_words = decoding.create_sampler(torch.Generator().manual_seed(seed))
        sequences = []
        self.network.eval()
        for start in range(0, len(scenes), _SEQUENCES_PER_BATCH):
            batch = self.collate_scenes(scenes[start : start + _SEQUENCES_PER_BATCH])
            sequences += decoding.decode_stepwise(self.network, batch, 1, sample_words)
        return list(map(self.decode_word_ids, sequences))
