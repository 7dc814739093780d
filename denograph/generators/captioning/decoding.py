"""Greedy, sampling and beam-search decoding, from a network and scenes to word ids."""

from collections.abc import Callable
from typing import Any

import torch

from denograph.generators.captioning.config import END_ID, MAX_WORDS, UNKNOWN_ID
from denograph.generators.captioning.networks import CaptionNetwork, SceneBatch

# Short captions finish first. With an exponent of 1, the winners are shorter than human captions.
_LENGTH_PENALTY_EXPONENT = 1.5


def _predict_next_word(network: CaptionNetwork, sequences: Any, state: Any) -> tuple[Any, Any]:
    """Return the log-probabilities of each sequence's next word, and the new state."""
    hidden, state = network.advance_state(sequences[:, -1:], state)
    return network.compute_logits(hidden[:, 0]).log_softmax(1), state


def _mask_forbidden_words(log_probs: Any, sequences: Any) -> Any:
    """Forbid an empty caption, the unknown word, and a repeated trigram ("in a tree in a tree")."""
    log_probs[:, [UNKNOWN_ID] if sequences.shape[1] > 1 else [UNKNOWN_ID, END_ID]] = -torch.inf
    if sequences.shape[1] > 3:
        trigrams = sequences.unfold(1, 3, 1)
        starts_with_last_bigram = (trigrams[:, :, :2] == sequences[:, None, -2:]).all(2)
        rows, positions = starts_with_last_bigram.nonzero(as_tuple=True)
        log_probs[rows, trigrams[rows, positions, 2]] = -torch.inf
    return log_probs


def _start_sequences(network: CaptionNetwork, scenes: SceneBatch, copies: int) -> tuple[Any, Any]:
    """Return `copies` start sequences per scene, and their initial state."""
    sequences = torch.full((len(scenes.kinds) * copies, 1), END_ID, device=scenes.kinds.device)
    return sequences, network.create_repeated_state(scenes, copies)


def decode_stepwise(
    network: CaptionNetwork,
    scenes: SceneBatch,
    captions_per_scene: int,
    choose_words: Callable[[Any], Any],
    unconstrained: bool = False,
) -> list[list[int]]:
    """Decode one word at a time, without backtracking.

    Args:
        network: The captioner's network.
        scenes: The conditioning inputs.
        captions_per_scene: How many captions to decode for each scene.
        choose_words: Maps a matrix of log-probabilities to one word id per row.
        unconstrained: Allow empty captions, the unknown word and repeated trigrams.

    Returns:
        Each caption's word ids, without `END_ID`. The captions of one scene are consecutive.
    """
    sequences, state = _start_sequences(network, scenes, captions_per_scene)
    indices = torch.arange(len(sequences), device=sequences.device)
    finished: dict[int, list[int]] = {}
    while len(sequences) and sequences.shape[1] <= MAX_WORDS:
        log_probs, state = _predict_next_word(network, sequences, state)
        if not unconstrained:
            log_probs = _mask_forbidden_words(log_probs, sequences)
        word_ids = choose_words(log_probs)
        if (is_end := word_ids == END_ID).any():
            finished |= zip(indices[is_end].tolist(), sequences[is_end, 1:].tolist(), strict=True)
            (active,) = (~is_end).nonzero(as_tuple=True)
            sequences, word_ids, indices = sequences[active], word_ids[active], indices[active]
            state = network.select_state_rows(state, active)
        sequences = torch.cat([sequences, word_ids[:, None]], 1)
    finished |= zip(indices.tolist(), sequences[:, 1:].tolist(), strict=True)
    return [finished[index] for index in sorted(finished)]


def choose_greedily(log_probs: Any) -> Any:
    """Return the most probable word id of each row."""
    return log_probs.argmax(1)


def create_sampler(generator: Any = None, temperature: float = 1) -> Callable[[Any], Any]:
    """Return a function that samples one word id from each row of log-probabilities.

    It draws one random number per row, whereas `torch.multinomial` draws one per word.
    """

    def sample_words(log_probs: Any) -> Any:
        cumulative = (log_probs / temperature).softmax(1).cumsum(1)
        uniform = 1 - torch.rand(len(log_probs), 1, generator=generator).to(log_probs.device)
        return torch.searchsorted(cumulative, uniform * cumulative[:, -1:])[:, 0]

    return sample_words


def run_beam_search(
    network: CaptionNetwork, scenes: SceneBatch, beam_width: int
) -> list[list[int]]:
    """Return the word ids of each scene's finished caption of best length-normalized score."""
    sequences, state = _start_sequences(network, scenes, beam_width)
    scene_count = len(scenes.kinds)
    beam_scores = torch.full((scene_count, beam_width), -torch.inf, device=sequences.device)
    beam_scores[:, 0] = 0
    row_offsets = torch.arange(scene_count, device=sequences.device)[:, None] * beam_width
    finished: list[list[tuple[float, list[int]]]] = [[] for _ in range(scene_count)]
    while beam_scores.isfinite().any():
        log_probs, state = _predict_next_word(network, sequences, state)
        log_probs = _mask_forbidden_words(log_probs, sequences)
        if sequences.shape[1] > MAX_WORDS:
            log_probs[:, END_ID + 1 :] = -torch.inf
        vocabulary_size = log_probs.shape[1]
        candidate_scores = (beam_scores.view(-1, 1) + log_probs).view(scene_count, -1)
        beam_scores, best_indices = candidate_scores.topk(beam_width)
        source_rows = row_offsets + best_indices // vocabulary_size
        word_ids = best_indices % vocabulary_size
        for scene, beam in ((word_ids == END_ID) & beam_scores.isfinite()).nonzero().tolist():
            score = beam_scores[scene, beam].item() / sequences.shape[1] ** _LENGTH_PENALTY_EXPONENT
            finished[scene].append((score, sequences[source_rows[scene, beam], 1:].tolist()))
        beam_scores[word_ids == END_ID] = -torch.inf
        finished_scenes = [
            scene for scene, hypotheses in enumerate(finished) if len(hypotheses) >= beam_width
        ]
        beam_scores[finished_scenes] = -torch.inf
        sequences = torch.cat([sequences[source_rows.flatten()], word_ids.view(-1, 1)], 1)
        state = network.select_state_rows(state, source_rows.flatten())
    return [max(hypotheses)[1] for hypotheses in finished]
