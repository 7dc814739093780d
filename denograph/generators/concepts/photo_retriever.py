"""VisCTG's original retrieval: find photos for a concept set, and caption them."""

from collections.abc import Sequence

import numpy as np

from denograph.errors import InputError
from denograph.generators.captioning.captioner import Captioner
from denograph.generators.concepts.retriever import RetrievedCaption, create_retrieved_caption
from denograph.graph.graph import Graph, pin_graph
from denograph.utils.arrays import Array

_PHOTOS_PER_SET = 10


class PhotoCaptionRetriever:
    """Retrieves photos from the graph's photo index, and returns generated captions of them."""

    def __init__(self, graph: Graph, captioner: Captioner) -> None:
        self.graph = pin_graph(graph)
        self._captioner = captioner
        self._searcher = captioner.searcher
        if captioner.searcher.graph.manifest.content_id != graph.manifest.content_id:
            raise InputError("`captioner` was created for another graph; create it from this one")
        self._photo_index = self._searcher.photo_index

    def _caption_nearest_photos(
        self, concepts: list[str], query_vector: Array, excluded_images: Array
    ) -> list[RetrievedCaption]:
        allowed_images = None
        if len(excluded_images):
            allowed_images = np.setdiff1d(np.arange(len(self._photo_index.rows)), excluded_images)
        ((image_numbers, _),) = self._photo_index.search(
            query_vector[None], _PHOTOS_PER_SET, allowed_images
        )
        image_ids = self.graph.phrase_index.corpus.get_image_ids(image_numbers)
        texts = self._captioner.caption_indexed_images(image_numbers, allowed_images)
        caption_by_text: dict[str, RetrievedCaption] = {}
        for image_id, text in zip(image_ids, texts, strict=True):
            caption = create_retrieved_caption(image_id, text, concepts, "photo")
            caption_by_text.setdefault(text, caption)
        return [caption for caption in caption_by_text.values() if caption.text]

    def retrieve_captions(
        self, concept_sets: Sequence[list[str]], exclusions: Sequence[Array]
    ) -> list[list[RetrievedCaption]]:
        """Return distinct captions for each set, as `CaptionRetriever.retrieve_captions` does."""
        query_vectors = self._searcher.photo_model.embed_texts(list(map(" ".join, concept_sets)))
        return list(
            map(self._caption_nearest_photos, concept_sets, query_vectors, exclusions, strict=True)
        )
