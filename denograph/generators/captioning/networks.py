"""The trained captioners' networks. Each encodes a scene as a state, which words then advance.

The modules' attribute names are the keys of the saved weights, so they must not change.
"""

from typing import Any, NamedTuple

import torch
from torch import nn
from transformers import GPT2Config, GPT2Model

from denograph.generators.captioning.config import MAX_WORDS, PHOTO_KIND, CaptionerConfig, Recap
from denograph.generators.captioning.roles import ROLES


class SceneBatch(NamedTuple):
    """Scenes as padded tensors. A scene's first row is its photo, and the others its regions.

    Attributes:
        vectors: Image embeddings, of shape (scenes, rows, width).
        kinds: 0 for padding, `PHOTO_KIND`, or a role's id, of shape (scenes, rows).
        boxes: Normalized boxes, of shape (scenes, rows, 4).
        predicates: Each scene's predicate id, or 0 for none.
    """

    vectors: Any
    kinds: Any
    boxes: Any
    predicates: Any


class CaptionNetwork(nn.Module):  # type: ignore[misc]
    """The base class: tied word embeddings, input standardization, and the decoding interface.

    Attributes:
        blur: Dropout on the image embeddings.
        words: The word embeddings, which are also the output layer's weights.
        word_bias: The output layer's bias.
        means: The mean embedding of photos (row 0) and of regions (row 1).
        spreads: The corresponding smoothed standard deviations.
    """

    def __init__(self, config: CaptionerConfig, hidden_size: int, input_dropout: float) -> None:
        super().__init__()
        # Without dropout on their embeddings, a few thousand photos are soon memorized.
        self.blur = nn.Dropout(input_dropout)
        self.words = nn.Embedding(len(config.words), hidden_size)
        nn.init.normal_(self.words.weight, std=0.02)
        self.word_bias = nn.Parameter(torch.zeros(len(config.words)))
        # Photos and regions occupy different narrow parts of the embedding space.
        self.register_buffer("means", torch.zeros(2, config.width))
        self.register_buffer("spreads", torch.ones(2, config.width))

    def standardize_vectors(self, scenes: SceneBatch) -> Any:
        """Standardize the image embeddings, and apply input dropout."""
        is_region = (scenes.kinds != PHOTO_KIND).long()
        return self.blur((scenes.vectors - self.means[is_region]) / self.spreads[is_region])

    def compute_logits(self, hidden: Any) -> Any:
        """Project hidden vectors onto the vocabulary."""
        return nn.functional.linear(hidden, self.words.weight, self.word_bias).float()

    def create_repeated_state(self, scenes: SceneBatch, copies: int) -> Any:
        """Return the initial state, with `copies` consecutive rows per scene."""
        scene_indices = torch.arange(len(scenes.kinds), device=scenes.kinds.device)
        state = self.create_state(scenes)
        if copies > 1:
            return self.select_state_rows(state, scene_indices.repeat_interleave(copies))
        return state

    def create_state(self, scenes: SceneBatch) -> Any:
        """Return the decoder's state before the first word, with one row per scene."""
        raise NotImplementedError

    def advance_state(self, word_ids: Any, state: Any) -> tuple[Any, Any]:
        """Return the hidden vector after each of `word_ids`, and the new state."""
        raise NotImplementedError

    def select_state_rows(self, state: Any, rows: Any) -> Any:
        """Return the state of `rows`, in that order. This may modify `state` in place."""
        raise NotImplementedError


class ShowAndTellNetwork(CaptionNetwork):
    """Show and Tell (Vinyals et al., 2015): an LSTM whose first input is the photo.

    With `every_step`, the photo's embedding is also added to each word's.
    """

    HIDDEN_SIZE = 512

    def __init__(self, config: CaptionerConfig, every_step: bool) -> None:
        super().__init__(config, self.HIDDEN_SIZE, input_dropout=0.5)
        self._every_step = every_step
        self.photo = nn.Linear(config.width, self.HIDDEN_SIZE)
        self.lstm = nn.LSTM(self.HIDDEN_SIZE, self.HIDDEN_SIZE, batch_first=True)
        self.norm = nn.LayerNorm(self.HIDDEN_SIZE)
        self.dropout = nn.Dropout(0.4)

    def _run_lstm(self, inputs: Any, lstm_state: Any = None) -> Any:
        # Autocast is off, so that the LSTM's state keeps one dtype.
        with torch.autocast(inputs.device.type, enabled=False):
            return self.lstm(inputs.float(), lstm_state)

    def create_state(self, scenes: SceneBatch) -> Any:
        photo = self.photo(self.standardize_vectors(scenes)[:, :1])
        return photo, self._run_lstm(photo)[1]

    def advance_state(self, word_ids: Any, state: Any) -> tuple[Any, Any]:
        photo, lstm_state = state
        inputs = self.dropout(self.norm(self.words(word_ids)))
        if self._every_step:
            inputs = inputs + photo
        hidden, lstm_state = self._run_lstm(inputs, lstm_state)
        return self.dropout(hidden), (photo, lstm_state)

    def select_state_rows(self, state: Any, rows: Any) -> Any:
        photo, lstm_state = state
        return photo[rows], tuple(tensor[:, rows] for tensor in lstm_state)


class RecapNetwork(CaptionNetwork):
    """ReCAP, after Bhattacharyya et al. (2024).

    A transformer decoder whose prefix is the predicate, the photo and the regions.
    """

    HIDDEN_SIZE = 256

    def __init__(self, config: CaptionerConfig, predicate_count: int) -> None:
        super().__init__(config, self.HIDDEN_SIZE, input_dropout=0.3)
        self.photo = nn.Linear(config.width, self.HIDDEN_SIZE)
        self.region = nn.Linear(config.width, self.HIDDEN_SIZE)
        self.box = nn.Linear(4, self.HIDDEN_SIZE)
        self.kinds = nn.Embedding(PHOTO_KIND + 2 + len(ROLES), self.HIDDEN_SIZE)
        self.predicates = nn.Embedding(1 + predicate_count, self.HIDDEN_SIZE)
        self.norm = nn.LayerNorm(self.HIDDEN_SIZE)
        nn.init.constant_(self.norm.weight, 0.1)
        decoder_config = GPT2Config(
            n_embd=self.HIDDEN_SIZE,
            n_layer=3,
            n_head=8,
            n_positions=MAX_WORDS + 2,
            vocab_size=1,
            bos_token_id=None,
            eos_token_id=None,
            activation_function="gelu",
            attn_pdrop=0,
        )
        self.decoder = GPT2Model(decoder_config)

    def _run_decoder(self, inputs: Any, positions: Any, cache: Any, mask: Any) -> Any:
        return self.decoder(
            inputs_embeds=inputs, position_ids=positions, cache=cache, attention_mask=mask
        )

    def create_state(self, scenes: SceneBatch) -> Any:
        vectors = self.standardize_vectors(scenes)
        regions = self.region(vectors[:, 1:]) + self.box(2 * scenes.boxes[:, 1:] - 1)
        visual_tokens = torch.cat([self.photo(vectors[:, :1]), regions], 1)
        visual_tokens = visual_tokens + 0.5 * self.kinds(scenes.kinds)
        predicate_tokens = self.predicates(scenes.predicates)[:, None]
        prefix = self.norm(torch.cat([predicate_tokens, visual_tokens], 1))
        mask = nn.functional.pad(scenes.kinds != 0, (1, 0), value=True)
        # The whole prefix has position 0, so the words start at position 1.
        return self._run_decoder(prefix, mask.long() * 0, None, mask).cache, mask, 1

    def advance_state(self, word_ids: Any, state: Any) -> tuple[Any, Any]:
        cache, mask, position = state
        word_count = word_ids.shape[1]
        mask = nn.functional.pad(mask, (0, word_count), value=True)
        positions = torch.arange(position, position + word_count, device=word_ids.device)
        output = self._run_decoder(self.words(word_ids), positions.expand_as(word_ids), cache, mask)
        return output.last_hidden_state, (output.cache, mask, position + word_count)

    def select_state_rows(self, state: Any, rows: Any) -> Any:
        cache, mask, position = state
        cache.reorder_cache(rows)
        return cache, mask[rows], position


def create_network(config: CaptionerConfig) -> CaptionNetwork:
    """Create the randomly initialized network that `config.design` describes."""
    if isinstance(design := config.design, Recap):
        return RecapNetwork(config, len(design.predicates))
    return ShowAndTellNetwork(config, design.every_step)
