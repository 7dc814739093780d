"""The command that downloads the service's models in advance."""

from pathlib import Path
from typing import Any

import click

import denograph
from denograph.api.cli.options import assets_option
from denograph.api.service.settings import read_settings
from denograph.generators.captioning.config import read_captioner_config
from denograph.generators.concepts.generator import DEFAULT_MODEL
from denograph.generators.situations.config import read_recognizer_config
from denograph.models.loading import DETECTOR_MODEL, require_torch, resolve_model_name
from denograph.models.pair_scorers import load_pair_scorer
from denograph.retrieval.index_store import CAPTIONS, PHOTOS, read_index_metadata
from denograph.retrieval.indexing import DEFAULT_PHOTO_MODEL, DEFAULT_TEXT_MODEL


def _list_index_models(address: str | None, assets: Path | None) -> dict[str, str]:
    """Return the model of each of the graph's indexes by kind, or without a graph the defaults."""
    if not address:
        return {CAPTIONS: DEFAULT_TEXT_MODEL, PHOTOS: DEFAULT_PHOTO_MODEL}
    with denograph.open(address, assets=assets) as graph:
        indexes = {kind: read_index_metadata(graph, kind) for kind in (CAPTIONS, PHOTOS)}
    return {kind: metadata.model for kind, metadata in indexes.items() if metadata}


@click.command("fetch")
@click.argument("graph", required=False)
@assets_option
def fetch_models(graph: str | None, assets: Path | None) -> None:
    """Afterwards the server needs no network.

    The models are the generator, any configured encoder, the encoders of any trained models, and
    the models of GRAPH's indexes, or without GRAPH the defaults. Photos also need the detector.
    """
    settings = read_settings(assets=assets)
    index_models, image_encoders = _list_index_models(graph, settings.assets), []
    if settings.captioner:
        image_encoders.append(read_captioner_config(settings.captioner).encoder)
    if settings.recognizer:
        image_encoders.append(read_recognizer_config(settings.recognizer).encoder)
    require_torch()
    # These import torch, which the plain install lacks.
    from denograph.models.detector import Detector
    from denograph.models.embedders import ImageEncoder, PhotoEmbedder, TextEmbedder
    from denograph.models.seq2seq import Seq2Seq

    # Loading a model downloads only the files that it needs, and verifies that they are complete.
    loaders: list[tuple[str | None, Any]] = [
        (index_models.get(CAPTIONS), TextEmbedder),
        (index_models.get(PHOTOS), lambda name: PhotoEmbedder(name).embed_texts(["a photo"])),
        (settings.encoder, load_pair_scorer),
        (resolve_model_name(settings.generator or DEFAULT_MODEL), Seq2Seq),
        *((name, ImageEncoder) for name in dict.fromkeys(image_encoders)),
        (DETECTOR_MODEL if image_encoders or PHOTOS in index_models else None, Detector),
    ]
    for name, load_model in loaders:
        if name:
            print(f"Fetching {name}", flush=True)
            load_model(name)
