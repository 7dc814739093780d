"""An open-vocabulary object detector, such as OWL-ViT.

A region is one row: its box in fractions of the photo, followed by a vector whose dot product with
a noun's query vector is their logit. So regions are detected once, and scored against any noun.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from PIL import Image
from torch.nn.functional import normalize, pad
from transformers import AutoProcessor, OwlViTForObjectDetection
from transformers.image_transforms import center_to_corners_format

from denograph.errors import InputError
from denograph.models.boxes import compute_iou
from denograph.models.device import accelerate_model, get_device, has_fast_bfloat16, map_batches
from denograph.models.embedders import Vectors
from denograph.models.loading import compute_model_fingerprint, translate_load_errors
from denograph.models.pretrained import load_pretrained, validate_vocabulary

DEFAULT_SIDE = 384
_DUPLICATE_IOU = 0.6
_MIN_GRID_SIZE = 6  # patches along each side


def _rank_boxes(boxes: Vectors, scores: Vectors) -> list[int]:
    """Sort box indices by descending score, with duplicates of a better box after all others."""
    is_duplicate = compute_iou(boxes, boxes) > _DUPLICATE_IOU
    distinct, duplicates = list[int](), list[int]()
    for index in np.argsort(-scores, kind="stable").tolist():
        (duplicates if is_duplicate[index, distinct].any() else distinct).append(index)
    return distinct + duplicates


class Detector:
    """Detects regions in photos, and embeds nouns as queries to score them with.

    Args:
        name: The hub name or directory of an OWL-ViT model.
        side: The width and height, in pixels, to which photos are resized.

    Attributes:
        side: As given.
        fingerprint: Identifies the weights and `side`, and so the regions' cache.

    Raises:
        ModelError: The model cannot be loaded.
        InputError: `side` is not a multiple of the patch size, or is out of the model's range.
    """

    def __init__(self, name: str, side: int = DEFAULT_SIDE) -> None:
        with translate_load_errors(name):
            self._processor = AutoProcessor.from_pretrained(name)
            validate_vocabulary(self._processor.tokenizer, name)
            self._model = load_pretrained(OwlViTForObjectDetection, name)
        self.side = side
        self.fingerprint = f"{compute_model_fingerprint(self._model)}-{side}"
        self._crop_patch_grid()
        self._model.to(get_device()).eval()
        if has_fast_bfloat16(self._model.device):
            accelerate_model(self._model.owlvit.vision_model)
        self._query_cache: dict[str, Vectors] = {}

    def _crop_patch_grid(self) -> None:
        """Restrict the model to the top left `side` pixels, so that the rest is never computed.

        OWL-ViT was trained on mosaics, so it detects as much there as in an upscaled photo.
        """
        model, config = self._model, self._model.config.vision_config
        grid_size = self.side // config.patch_size
        full_grid_size = config.image_size // config.patch_size
        if self.side % config.patch_size or not _MIN_GRID_SIZE <= grid_size <= full_grid_size:
            raise InputError(
                f"`side` must be a multiple of {config.patch_size} from "
                f"{_MIN_GRID_SIZE * config.patch_size} to {config.image_size}, not {self.side}"
            )
        full_grid = torch.arange(full_grid_size**2).view(full_grid_size, full_grid_size)
        patch_indices = full_grid[:grid_size, :grid_size].flatten()
        position_ids = pad(patch_indices + 1, (1, 0))  # position 0 is the class token
        model.owlvit.vision_model.embeddings.position_ids = position_ids[None]
        model.box_bias = model.box_bias[patch_indices]
        self._box_scale = full_grid_size / grid_size

    @torch.inference_mode()  # type: ignore[untyped-decorator]
    def _cache_queries(self, nouns: list[str]) -> None:
        max_length = self._model.config.text_config.max_position_embeddings
        options = {"padding": True, "truncation": True, "max_length": max_length}
        prompts = [f"a photo of a {noun}".encode(errors="replace").decode() for noun in nouns]
        tokens = self._processor.tokenizer(prompts, return_tensors="pt", **options)
        output = self._model.owlvit.get_text_features(**tokens.to(self._model.device))
        queries = pad(normalize(output.pooler_output), (0, 1), value=1)
        self._query_cache |= zip(nouns, queries.cpu().numpy(), strict=True)

    def embed_queries(self, nouns: Sequence[str]) -> Vectors:
        """Embed nouns as query vectors, which are cached.

        Args:
            nouns: The nouns, without articles.

        Returns:
            A row for each noun. `regions[:, 4:] @ queries.T` gives the logits.
        """
        if new_nouns := [noun for noun in dict.fromkeys(nouns) if noun not in self._query_cache]:
            self._cache_queries(new_nouns)
        return np.array([self._query_cache[noun] for noun in nouns])

    def preprocess_photo(self, photo: Any) -> Any:
        """Convert a photo to the detector's input.

        Args:
            photo: An RGB PIL image. Its aspect ratio is not preserved.

        Returns:
            A normalized tensor of shape (3, side, side).
        """
        square = photo.resize((self.side, self.side), Image.Resampling.BICUBIC)
        options = {"do_resize": False, "return_tensors": "pt"}
        return self._processor.image_processor(images=square, **options).pixel_values[0]

    def _detect_all_regions(self, pixels: Sequence[Any]) -> Vectors:
        """Return one region for each patch, in shape (photos, patches, 4 + query width)."""
        model, head, encoder = self._model, self._model.class_head, self._model.owlvit.vision_model
        inputs = torch.stack(list(pixels)).to(model.device, encoder.dtype)
        states = encoder.post_layernorm(encoder(inputs).last_hidden_state).float()
        patches = model.layer_norm(states[:, 1:] * states[:, :1])
        boxes = center_to_corners_format((model.box_head(patches) + model.box_bias).sigmoid())
        vectors = torch.cat(
            (normalize(head.dense0(patches), dim=-1), head.logit_shift(patches)), -1
        )
        vectors = vectors * (head.elu(head.logit_scale(patches)) + 1)
        return np.asarray(torch.cat([(boxes * self._box_scale).clamp(0, 1), vectors], -1).cpu())

    def detect_regions(
        self, pixels: Sequence[Any], nouns: Sequence[str], count: int
    ) -> list[Vectors]:
        """Detect the regions that are most likely to show one of `nouns`.

        Args:
            pixels: Photos from `preprocess_photo`.
            nouns: The nouns to rank regions by.
            count: The number of regions to keep for each photo.

        Returns:
            For each photo, `count` regions as rows, the best first.
        """
        batch_size = 4 if self._model.device.type == "cpu" else 64
        queries = self.embed_queries(nouns)
        batches = (pixels[i : i + batch_size] for i in range(0, len(pixels), batch_size))
        return [
            regions[_rank_boxes(regions[:, :4], (regions[:, 4:] @ queries.T).max(1))[:count]]
            for batch_regions in map_batches(self._detect_all_regions, batches)
            for regions in batch_regions
        ]
