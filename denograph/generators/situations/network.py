"""The network of both the frame model (He, 2020) and the recurrent model.

    [photo] [region] ... [region]   [verb] [role] [role + its noun and region, once assigned] ...

Each role's output scores every pair of a noun and a region, or no region. Two terms are added to
the transformer's score: the detector's logit for the pair, and the noun's log frequency in the
slot, which is the pair of the verb and the role.
"""

from typing import Any, NamedTuple

import torch
from torch import nn
from transformers import AutoConfig, AutoModel

from denograph.generators.situations.config import RecognizerConfig

UNASSIGNED = -1
_BOX_SIZE = 4
_PARAMETER_GAIN = 10  # Scales scalar parameters, so that they learn as fast as a layer.
_SMOOTHING_COUNT = 5
_MASKED_LOGIT = -30


class FrameBatch(NamedTuple):
    """Partial frames as tensors. The last three have a column per role, and `UNASSIGNED` pads them.

    Attributes:
        vectors: Each photo's embedding.
        regions: Each photo's region rows.
        verbs: Each frame's verb id.
        slots: The id of each pair of the verb and a role.
        nouns: The noun id of each assigned role.
        region_indices: The region of each assigned role that has a box.
    """

    vectors: Any
    regions: Any
    verbs: Any
    slots: Any
    nouns: Any
    region_indices: Any


class FrameNetwork(nn.Module):  # type: ignore[misc]
    """A pretrained transformer with heads for the verb, the nouns and the regions.

    The attribute names are the keys of the saved weights, so they must not change.

    Attributes:
        body: The transformer: single-stream like BERT, or two-stream like LXMERT.
        verbs: The verb embeddings.
        roles: The role embeddings.
        nouns: The noun embeddings, which are also the noun classifier's weights.
        photo: Projects the photo's embedding to a visual token.
        region: Projects a region's row to a visual token.
        box: Projects a box and its size to a visual token.
        told: Projects an assigned region's token to its role's token.
        naming: Projects a role's output to the space of the noun embeddings.
        pointing: Projects a role's output to a region query, a size weight and a no-region logit.
        verb_head: Classifies the verb from the photo's embedding alone.
        noun_head: Scores nouns from the photo's embedding alone.
        trust: The weights of the slot frequencies and of the detector's logits.
        unboxed: Each noun's bias toward having no region.
        blur: Dropout on the visual features.
        photo_norm: The mean and standard deviation of photo embeddings.
        region_norm: The mean and standard deviation of region rows.
        queries: The detector's query vector for each noun.
        verb_counts: Each verb's count in the training set.
        slot_counts: Each noun's count in each slot.
        role_shares: Each noun's relative frequency in each role, over all verbs.
        slot_roles: Each slot's role id. It is not saved.
    """

    def __init__(self, config: RecognizerConfig) -> None:
        super().__init__()
        self.body = AutoModel.from_config(AutoConfig.for_model(**config.language_model))
        # Verbs, roles and nouns have their own embeddings, initialized from their words'.
        self.body.set_input_embeddings(nn.Embedding(1, 1))
        self._is_two_stream = self.body.config.model_type == "lxmert"
        hidden_size = self.body.config.hidden_size
        visual_size = self.body.config.visual_feat_dim if self._is_two_stream else hidden_size
        photo_width, region_width = config.widths
        verb_count, noun_count = len(config.space.verbs), len(config.nouns)
        self.verbs = nn.Embedding(verb_count, hidden_size)
        self.roles = nn.Embedding(len(config.roles), hidden_size)
        self.nouns = nn.Embedding(noun_count, hidden_size)
        self.photo = nn.Linear(photo_width, visual_size)
        self.region = nn.Linear(region_width, visual_size)
        self.box = nn.Linear(_BOX_SIZE + 1, visual_size)
        self.told = nn.Linear(visual_size, hidden_size)
        self.naming = nn.Linear(hidden_size, hidden_size)
        self.pointing = nn.Linear(hidden_size, hidden_size + 2)
        self.verb_head = nn.Linear(photo_width, verb_count)
        self.noun_head = nn.Linear(photo_width, noun_count)
        self.trust = nn.Parameter(torch.tensor([1.0, 0.7]) / _PARAMETER_GAIN)
        self.unboxed = nn.Parameter(torch.zeros(noun_count))
        self.blur = nn.Dropout(0.3)
        for layer in self.verb_head, self.noun_head, self.naming, self.pointing:
            nn.init.zeros_(layer.weight)
            nn.init.zeros_(layer.bias)
        self._register_statistics_buffers(config)

    def _register_statistics_buffers(self, config: RecognizerConfig) -> None:
        photo_width, region_width = config.widths
        noun_count, roles = len(config.nouns), config.roles
        shapes = {
            "photo_norm": (2, photo_width),
            "region_norm": (2, region_width),
            "queries": (noun_count, region_width - _BOX_SIZE),
            "verb_counts": (len(config.space.verbs),),
            "slot_counts": (len(config.slots), noun_count),
            "role_shares": (len(roles), noun_count),
        }
        for name, shape in shapes.items():
            self.register_buffer(name, torch.zeros(shape))
        slot_roles = torch.tensor([roles.index(role) for _, role in config.slots])
        self.register_buffer("slot_roles", slot_roles, persistent=False)

    def _standardize_features(self, features: Any, mean_and_std: Any) -> Any:
        """Standardize `features`, and apply input dropout."""
        return self.blur((features - mean_and_std[0]) / mean_and_std[1])

    def compute_verb_logits(self, photo_vectors: Any) -> Any:
        """Return the verb classifier's logits plus each verb's smoothed log count."""
        logits = self.verb_head(self._standardize_features(photo_vectors, self.photo_norm)).float()
        return logits + (self.verb_counts + 0.1).log()

    def _run_transformer(
        self, visual_tokens: Any, boxes: Any, text_tokens: Any, text_mask: Any
    ) -> tuple[Any, Any]:
        """Return the output states of the visual tokens, and those of the text tokens."""
        if self._is_two_stream:
            output = self.body(
                inputs_embeds=text_tokens,
                attention_mask=text_mask,
                visual_feats=visual_tokens,
                visual_pos=boxes,
            )
            return output.vision_output, output.language_output
        visual_count = visual_tokens.shape[1]
        # At the scale of word embeddings, the position embeddings can encode the regions' ranks.
        tokens = torch.cat([visual_tokens * self.verbs.weight.detach().std(), text_tokens], 1)
        mask = nn.functional.pad(text_mask, (visual_count, 0), value=1)
        states = self.body(inputs_embeds=tokens, attention_mask=mask).last_hidden_state
        return states[:, :visual_count], states[:, visual_count:]

    def _embed_text_tokens(self, batch: FrameBatch, region_tokens: Any) -> Any:
        """Return the verb's token, then each role's, which includes its assignment if any."""
        rows = torch.arange(len(region_tokens), device=region_tokens.device)[:, None]
        nouns = self.nouns(batch.nouns.relu()) * (batch.nouns >= 0)[..., None]
        regions = self.told(region_tokens[rows, batch.region_indices.relu()])
        regions = regions * (batch.region_indices >= 0)[..., None]
        roles = self.roles(self.slot_roles[batch.slots]) + nouns + regions / _PARAMETER_GAIN
        verbs = self.verbs(batch.verbs)[:, None]
        return torch.cat([verbs, roles + verbs], 1)

    def _compute_noun_log_frequencies(self, slots: Any, excluded_counts: Any) -> Any:
        """Return log P(noun | slot) from the training counts, smoothed toward P(noun | role)."""
        counts = (self.slot_counts[slots] - excluded_counts).relu()
        counts = counts + _SMOOTHING_COUNT * self.role_shares[self.slot_roles[slots]]
        return (counts / counts.sum(1, keepdim=True)).log()

    def forward(self, batch: FrameBatch, excluded_counts: Any = 0) -> Any:
        """Score every pair of a noun and a region for each role.

        Args:
            batch: The partial frames.
            excluded_counts: In training, each role's own gold nouns, which are subtracted from
                the slot counts so that those do not leak the label.

        Returns:
            Logits of shape (roles, nouns, regions + 1), for all frames' roles in order and without
            padding. The last column stands for no region.
        """
        boxes = batch.regions[..., :_BOX_SIZE]
        photo = self._standardize_features(batch.vectors, self.photo_norm)
        box_sizes = (boxes[..., 2:] - boxes[..., :2]).prod(-1, keepdim=True).sqrt()
        region_tokens = self.region(self._standardize_features(batch.regions, self.region_norm))
        region_tokens = region_tokens + self.box(4 * torch.cat([boxes, box_sizes], -1) - 2)
        photo_box = boxes.new_tensor([0, 0, 1, 1]).expand(len(boxes), 1, _BOX_SIZE)
        visual_states, text_states = self._run_transformer(
            torch.cat([self.photo(photo)[:, None], region_tokens], 1),
            torch.cat([photo_box, boxes], 1),
            self._embed_text_tokens(batch, region_tokens),
            nn.functional.pad(batch.slots >= 0, (1, 0), value=True).long(),
        )
        frame_indices, role_indices = (batch.slots >= 0).nonzero(as_tuple=True)
        role_states = text_states[frame_indices, role_indices + 1]
        hidden_size = role_states.shape[1]
        frequency_weight, detector_weight = self.trust * _PARAMETER_GAIN

        noun_logits = self.naming(role_states) @ self.nouns.weight.T
        noun_logits = (noun_logits + self.noun_head(photo)[frame_indices] / 2).float()
        slots = batch.slots[frame_indices, role_indices]
        log_frequencies = self._compute_noun_log_frequencies(slots, excluded_counts)
        noun_logits = noun_logits + frequency_weight * log_frequencies

        pointer_output = self.pointing(role_states).float()
        region_query, size_weight, no_region_logit = pointer_output.split([hidden_size, 1, 1], 1)
        region_states = visual_states[frame_indices, 1:].float()
        region_logits = (region_states @ region_query[..., None])[..., 0] / hidden_size**0.5
        region_logits = region_logits + size_weight * box_sizes[frame_indices, :, 0]

        # The terms of this product nearly cancel, so it needs full precision.
        with torch.autocast(boxes.device.type, enabled=False):
            detector_logits = self.queries @ batch.regions[..., _BOX_SIZE:].mT
        pair_logits = detector_weight * detector_logits[frame_indices] + region_logits[:, None]
        pair_logits[:, 0] = _MASKED_LOGIT  # An empty role has no region.
        no_region_logits = (no_region_logit + self.unboxed * _PARAMETER_GAIN - 1)[..., None]
        return noun_logits[..., None] + torch.cat([pair_logits, no_region_logits], -1)
