"""Compare the throughput and CIDEr of the untrained captioner with those of SmolVLM."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import torch
import typer
from transformers import AutoModelForImageTextToText, AutoProcessor

import denograph
from benchmarks.timing import time_call
from denograph.corpus.loader import read_corpus
from denograph.generators import Captioner
from denograph.metrics import document_frequencies, score
from denograph.models.device import get_device, has_fast_bfloat16
from denograph.retrieval.photos import read_photo

SMOLVLM_MODEL = "HuggingFaceTB/SmolVLM-256M-Instruct"
PROMPT = "Describe this image in one short sentence."
BATCH_SIZE = 8

type CaptionFunction = Callable[[list[Path]], list[str]]


def load_smolvlm() -> CaptionFunction:
    """Load SmolVLM in its fastest configuration: batched, with one tile per photo."""
    processor = AutoProcessor.from_pretrained(SMOLVLM_MODEL, do_image_splitting=False)
    dtype = torch.bfloat16 if has_fast_bfloat16(get_device()) else torch.float32
    model = AutoModelForImageTextToText.from_pretrained(SMOLVLM_MODEL, dtype=dtype).to(get_device())
    messages = [{"role": "user", "content": [{"type": "image"}, {"type": "text", "text": PROMPT}]}]
    prompt = processor.apply_chat_template(messages, add_generation_prompt=True)

    def caption_photos(paths: list[Path]) -> list[str]:
        texts = []
        for start in range(0, len(paths), BATCH_SIZE):
            photos = [[read_photo(path)] for path in paths[start : start + BATCH_SIZE]]
            inputs = processor(text=[prompt] * len(photos), images=photos, return_tensors="pt")
            output_ids = model.generate(
                **inputs.to(get_device(), dtype), max_new_tokens=24, do_sample=False
            )
            generated_ids = output_ids[:, inputs.input_ids.shape[1] :]
            texts += processor.batch_decode(generated_ids, skip_special_tokens=True)
        return texts

    return caption_photos


def caption_unbatched(caption_photos: CaptionFunction, paths: list[Path]) -> None:
    for path in paths:
        caption_photos([path])


def main(data_directory: Path, graph: str, count: int = 64) -> None:
    photo_directory = data_directory / "flickr30k/images"
    references = {
        photo_directory / name: image.captions
        for name, image in read_corpus(data_directory / "flickr30k/test.token").items()
        if (photo_directory / name).exists()
    }
    all_paths, frequencies = list(references), document_frequencies(references.values())
    paths, unbatched_paths = all_paths[:count], all_paths[-7:-1]
    captioner = Captioner(denograph.open(graph))
    systems = {
        "SmolVLM": load_smolvlm(),
        "denograph": lambda batch: [result.text for result in captioner.caption(batch)],
    }
    rates = {}
    for name, caption_photos in systems.items():
        caption_photos(all_paths[-1:])  # Warm up, so that lazy loading is not timed.
        unbatched_time, _ = time_call(partial(caption_unbatched, caption_photos, unbatched_paths))
        batched_time, texts = time_call(partial(caption_photos, paths))
        (cider,) = score(
            texts, map(references.get, paths), metrics="cider", frequencies=frequencies
        )
        rates[name] = len(paths) / batched_time, len(unbatched_paths) / unbatched_time
        batched, unbatched = rates[name]
        print(f"{name}: CIDEr {cider.value:.3f}, {batched:.2f} photos/s, {unbatched:.2f} unbatched")
    batched, unbatched = (rate / baseline for baseline, rate in zip(*rates.values(), strict=True))
    print(f"{batched:.1f} times as fast, and {unbatched:.1f} unbatched")


if __name__ == "__main__":
    typer.run(main)
