"""A BART or T5 checkpoint with its tokenizer, for fine-tuning and beam search."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import torch
from transformers import AutoModelForSeq2SeqLM, GenerationConfig

from denograph.models.device import accelerate_model, get_device, map_batches
from denograph.models.loading import translate_load_errors
from denograph.models.pretrained import load_pretrained, load_tokenizer

MAX_INPUT_TOKENS, MAX_OUTPUT_TOKENS = 384, 32
_SPECIAL_TOKEN_KEYS = ("decoder_start_token_id", "bos_token_id", "eos_token_id", "pad_token_id")


class Beam(NamedTuple):
    """One output of a beam search.

    Attributes:
        text: The decoded text, without special tokens.
        score: The mean log-probability of its tokens.
        token_count: The number of generated tokens.
    """

    text: str
    score: float
    token_count: int


class Seq2Seq:
    """An encoder-decoder language model.

    Args:
        name: A hub name or a directory.

    Attributes:
        name: As given.
        model: The transformers model, on the device that `get_device` returns.
        tokenizer: Its tokenizer.
        separator: The special token to put between the parts of an input.

    Raises:
        ModelError: The model cannot be loaded.
    """

    def __init__(self, name: str) -> None:
        with translate_load_errors(name):
            self.model = load_pretrained(AutoModelForSeq2SeqLM, name, dtype=torch.float32)
            self.tokenizer = load_tokenizer(name)
        self.name = name
        self.model.to(get_device())
        # A checkpoint's other settings, such as a minimum length, are for its original task.
        token_ids = {key: getattr(self.model.generation_config, key) for key in _SPECIAL_TOKEN_KEYS}
        first_token_id, *other_token_ids = self.tokenizer(text_target="").input_ids
        self.model.generation_config = GenerationConfig(
            forced_bos_token_id=first_token_id if other_token_ids else None, **token_ids
        )
        self.separator: str = self.tokenizer.bos_token or self.tokenizer.eos_token

    def accelerate_inference(self) -> None:
        """Convert the model to a lower precision, after which it cannot be trained."""
        # The input of the layer after T5's activation has too wide a range for eight bits.
        accelerate_model(self.model, excluded_suffixes=(".wo",))

    def sanitize_text(self, text: str) -> str:
        """Prevent a text from spelling the separator or another special token.

        Args:
            text: A caption.

        Returns:
            The text without angle brackets, and with single spaces.
        """
        return " ".join(text.replace("<", " ").replace(">", " ").split())

    def tokenize_texts(self, texts: Sequence[str]) -> Any:
        """Tokenize a batch.

        Args:
            texts: The texts. Each is truncated to `MAX_INPUT_TOKENS`.

        Returns:
            The padded `input_ids` and `attention_mask`, on the model's device.
        """
        options = {"padding": True, "truncation": True, "max_length": MAX_INPUT_TOKENS}
        return self.tokenizer(list(texts), return_tensors="pt", **options).to(self.model.device)

    def compute_loss(self, inputs: Sequence[str], targets: Sequence[str]) -> Any:
        """Compute the training loss of a batch.

        Args:
            inputs: The source texts.
            targets: The expected output for each.

        Returns:
            The mean cross-entropy over the target tokens, as a scalar tensor.
        """
        target_tokens = self.tokenize_texts(targets)
        labels = target_tokens.input_ids.masked_fill(target_tokens.attention_mask == 0, -100)
        return self.model(**self.tokenize_texts(inputs), labels=labels, use_cache=False).loss

    def generate_beams(
        self,
        inputs: Sequence[str],
        beam_width: int,
        make_logits_processor: Callable[[list[int]], Any] | None = None,
    ) -> Iterator[tuple[int, list[Beam]]]:
        """Run a beam search for each input.

        Args:
            inputs: The source texts. They are batched by length.
            beam_width: The number of beams to keep and to return.
            make_logits_processor: Creates a batch's logits processor from its indices in `inputs`.

        Yields:
            Each input's index and its beams, the best first. The inputs come in any order.
        """
        order = sorted(range(len(inputs)), key=lambda index: len(inputs[index]))
        batch_size = max(1, (64 if self.model.device.type == "cpu" else 512) // beam_width)
        index_batches = (order[i : i + batch_size] for i in range(0, len(order), batch_size))
        batches = (
            (
                indices,
                self.tokenize_texts([inputs[index] for index in indices]),
                make_logits_processor and make_logits_processor(indices),
            )
            for indices in index_batches
        )

        def search_batch(batch: tuple[list[int], Any, Any]) -> list[tuple[int, list[Beam]]]:
            indices, tokens, logits_processor = batch
            output = self.model.generate(
                **tokens,
                num_beams=beam_width,
                num_return_sequences=beam_width,
                max_new_tokens=MAX_OUTPUT_TOKENS,
                length_penalty=1.0,
                no_repeat_ngram_size=3,
                logits_processor=[logits_processor] if logits_processor else None,
                return_dict_in_generate=True,
                output_scores=True,
            )
            texts = self.tokenizer.batch_decode(output.sequences, skip_special_tokens=True)
            token_counts = (output.beam_indices >= 0).sum(1).tolist()
            scores = output.sequences_scores.tolist()
            beams = list(map(Beam, map(str.strip, texts), scores, token_counts, strict=True))
            return [
                (index, beams[row * beam_width : (row + 1) * beam_width])
                for row, index in enumerate(indices)
            ]

        self.model.eval()
        for batch_results in map_batches(search_batch, batches):
            yield from batch_results
