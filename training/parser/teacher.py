"""Parses sentences with en_core_web_trf, in shards, so that an interrupted run can resume."""

from concurrent.futures import ProcessPoolExecutor
from functools import cache
from pathlib import Path

import spacy
from spacy.language import Language
from spacy.tokens import Doc, DocBin
from spacy.vocab import Vocab
from tqdm import tqdm

from training.models import fetch_spacy_model

SHARD_SIZE = 5000


@cache
def _load_teacher(model_directory: str) -> Language:
    import torch  # not needed if all shards exist

    class BFloat16Linear(torch.nn.Module):
        """A linear layer in bfloat16: several times faster, with nearly the same parses."""

        def __init__(self, layer: torch.nn.Linear) -> None:
            super().__init__()
            self.layer = layer.to(torch.bfloat16)

        def forward(self, inputs: torch.Tensor) -> torch.Tensor:
            return self.layer(inputs.to(torch.bfloat16)).float()

    torch.set_num_threads(1)
    nlp = spacy.load(model_directory, exclude=["ner", "lemmatizer", "attribute_ruler"])
    # Without native CPU instructions, bfloat16 is far slower than float32.
    if not torch.ops.mkldnn._is_mkldnn_bf16_supported():
        return nlp
    for node in nlp.get_pipe("transformer").model.walk():  # type: ignore[attr-defined]
        for shim in node.shims:
            for module in list(shim._model.modules()):
                for name, child in list(module.named_children()):
                    if isinstance(child, torch.nn.Linear):
                        setattr(module, name, BFloat16Linear(child))
    return nlp


def _parse_shard(model_directory: str, texts: list[str], path: Path) -> None:
    # Sorting by length reduces the padding in each batch.
    order = sorted(range(len(texts)), key=lambda index: len(texts[index]))
    parses = _load_teacher(model_directory).pipe((texts[index] for index in order), batch_size=64)
    docs = dict(zip(order, parses, strict=False))
    shard = DocBin(attrs=["TAG", "HEAD", "DEP"], docs=(docs[index] for index in range(len(texts))))
    shard.to_disk(path.with_suffix(".part"))
    path.with_suffix(".part").rename(path)


def parse_to_shards(texts: list[str], output_directory: Path) -> None:
    """Parse texts with the teacher on all cores, downloading it if necessary.

    Args:
        texts: The sentences. A resumed run must pass them in the same order.
        output_directory: Gets one file for each `SHARD_SIZE` texts. Existing files are kept.
    """
    output_directory.mkdir(parents=True, exist_ok=True)
    shards = {
        output_directory / f"{start:07}.spacy": texts[start : start + SHARD_SIZE]
        for start in range(0, len(texts), SHARD_SIZE)
    }
    missing_paths = [path for path in shards if not path.exists()]
    if not missing_paths:
        return
    model_directory = fetch_spacy_model("en_core_web_trf")
    with ProcessPoolExecutor() as executor:
        futures = [
            executor.submit(_parse_shard, model_directory, shards[path], path)
            for path in missing_paths
        ]
        for future in tqdm(futures, desc=f"parsing {output_directory.name}", unit="shard"):
            future.result()


def load_shards(directory: Path, vocab: Vocab) -> list[Doc]:
    """Return the parses that `parse_to_shards` wrote to `directory`, in the order of its texts."""
    shards = (DocBin().from_disk(path) for path in sorted(directory.glob("*.spacy")))
    return [doc for shard in shards for doc in shard.get_docs(vocab)]
