"""Models that embed texts and photos as unit vectors."""

from collections.abc import Callable, Iterator, Sequence
from copy import deepcopy
from functools import cached_property
from itertools import islice
from math import isqrt
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from PIL import Image
from transformers import AutoConfig, AutoImageProcessor, AutoModel

from denograph.errors import ModelError
from denograph.models.boxes import Box
from denograph.models.device import accelerate_model, get_device, map_batches
from denograph.models.loading import compute_model_fingerprint, translate_load_errors
from denograph.models.pretrained import load_pretrained, load_tokenizer, read_pooling

Vectors = NDArray[np.float32]
# Low precision is used only if every vector of a probe batch has this cosine with full precision.
_MIN_LOW_PRECISION_COSINE = 0.99
_MIN_BATCHES_TO_ACCELERATE = 8
_MAX_TOKENS = 256


class _Embedder:
    """A model that switches to a lower precision for many batches, if that is accurate enough."""

    def __init__(self, name: str, model: Any) -> None:
        self.name, self.fingerprint = name, compute_model_fingerprint(model)
        self._model = model.to(get_device()).eval()
        self._fast_model: Any = None

    def _normalize_vectors(self, vectors: Any) -> Vectors:
        unit_vectors = torch.nn.functional.normalize(vectors.float()).cpu().numpy()
        if not np.isfinite(unit_vectors).all():
            raise ModelError(f"the model {self.name} returns vectors with NaN or infinite values")
        return np.asarray(unit_vectors)

    def _create_fast_model(self, embed: Callable[[Any, Any], Any], batches: list[Any]) -> Any:
        """Return a low-precision copy of the model, or the model itself if that is inaccurate."""
        calibration_batch, probe_batch = batches[len(batches) // 2], batches[len(batches) // 4]
        fast_model = accelerate_model(
            deepcopy(self._model), calibrate=lambda model: embed(model, calibration_batch)
        )
        with torch.inference_mode():
            exact = self._normalize_vectors(embed(self._model, probe_batch))
            approximate = self._normalize_vectors(embed(fast_model, probe_batch))
        is_accurate = (exact * approximate).sum(1).min() >= _MIN_LOW_PRECISION_COSINE
        return fast_model if is_accurate else self._model

    def _embed_batches(
        self, embed: Callable[[Any, Any], Any], batches: list[Any]
    ) -> Iterator[Vectors]:
        """Yield the normalized result of `embed(model, batch)` for each batch."""
        is_bulk = len(batches) >= _MIN_BATCHES_TO_ACCELERATE
        if is_bulk and self._fast_model is None:
            self._fast_model = self._create_fast_model(embed, batches)
        model = self._fast_model if is_bulk else self._model
        return map_batches(lambda batch: self._normalize_vectors(embed(model, batch)), batches)


def _uses_cls_pooling(name: str) -> bool:
    """Whether the sentence vector is the first token's. A plain transformer is mean-pooled."""
    modules, pooling = read_pooling(name)
    modes = {
        key.split("_")[2] for key, value in pooling.items() if value is True and "_mode_" in key
    }
    modes = modes or {str(pooling.get("pooling_mode", "mean"))}
    if modules - {"Transformer", "Pooling", "Normalize"} or modes not in ({"mean"}, {"cls"}):
        raise ModelError(f"{name} needs more than mean or first-token pooling. Use another model")
    return modes == {"cls"}


def _replace_surrogates(texts: Sequence[str]) -> list[str]:
    """Replace lone surrogates, which tokenizers reject, with question marks."""
    return [text.encode(errors="replace").decode() for text in texts]


class TextEmbedder(_Embedder):
    """A sentence encoder with mean or first-token pooling.

    Args:
        name: A hub name or a directory.

    Attributes:
        name: As given.
        fingerprint: Identifies the weights and the pooling mode, and so the vectors' cache.
        dimension: The length of each vector.

    Raises:
        ModelError: The model cannot be loaded, or is not such a sentence encoder.
    """

    def __init__(self, name: str) -> None:
        with translate_load_errors(name):
            config = AutoConfig.from_pretrained(name)
            if config.is_encoder_decoder or hasattr(config, "vision_config"):
                raise ModelError(f"{name} is not a sentence encoder")
            self._uses_cls_pooling = _uses_cls_pooling(name)
            self._tokenizer = load_tokenizer(name)
            model = load_pretrained(AutoModel, name, uses_pooler=False, dtype=torch.float32)
        if getattr(model, "pooler", None) is not None:
            model.pooler = None  # unused, and random if the checkpoint lacks it
        super().__init__(name, model)
        if self._uses_cls_pooling:
            self.fingerprint += "-first"
        self.dimension = int(config.hidden_size)

    def _embed_tokens(self, model: Any, token_ids: list[list[int]]) -> Any:
        states = model(input_ids=torch.tensor(token_ids, device=model.device)).last_hidden_state
        return states[:, 0] if self._uses_cls_pooling else states.float().mean(1)

    def embed_texts(self, texts: Sequence[str]) -> Vectors:
        """Embed texts, in batches of equal token count so that nothing is padded.

        Args:
            texts: The texts. Each is truncated to 256 tokens, or to the model's limit.

        Returns:
            Unit vectors, in shape (len(texts), dimension).

        Raises:
            ModelError: The model returns NaN or infinite values.
        """
        max_length = min(_MAX_TOKENS, self._tokenizer.model_max_length)
        token_ids = self._tokenizer(
            _replace_surrogates(texts), truncation=True, max_length=max_length
        ).input_ids
        rows_by_length: dict[int, list[int]] = {}
        for row, text_token_ids in enumerate(token_ids):
            rows_by_length.setdefault(len(text_token_ids), []).append(row)
        tokens_per_batch = 512 if self._model.device.type == "cpu" else 32_768
        row_batches = [
            rows[start : start + tokens_per_batch // length]
            for length, rows in sorted(rows_by_length.items())
            for start in range(0, len(rows), tokens_per_batch // length)
        ]
        token_batches = [[token_ids[row] for row in rows] for rows in row_batches]
        vectors = np.empty((len(texts), self.dimension), np.float32)
        vector_batches = self._embed_batches(self._embed_tokens, token_batches)
        for rows, batch_vectors in zip(row_batches, vector_batches, strict=True):
            vectors[rows] = batch_vectors
        return vectors


def _compute_patch_weights(boxes: Sequence[Box], grid_size: int) -> Any:
    """Return the fraction of each box's area that lies in each patch of a square grid."""
    edges, corners = torch.linspace(0, 1, grid_size + 1), torch.tensor(boxes).view(-1, 2, 2, 1)
    overlaps = edges[1:].minimum(corners[:, 1]) - edges[:-1].maximum(corners[:, 0])
    widths, heights = overlaps.unbind(1)
    areas = (heights.relu()[:, :, None] * widths.relu()[:, None]).flatten(1)
    return areas / areas.sum(1, keepdim=True).clamp(min=1e-12)


def _get_patch_states(states: Any) -> Any:
    """Return a CNN's feature map or a transformer's patches, row by row, without a class token."""
    if states.dim() == 4:
        return states.flatten(2).mT
    return states[:, -(isqrt(states.shape[1]) ** 2) :]


class ImageEncoder(_Embedder):
    """A model such as SigLIP, a ResNet or a ViT. Photos are resized to a square, never cropped.

    Args:
        name: A hub name or a directory.

    Attributes:
        name: As given.
        fingerprint: Identifies the weights, and so the vectors' cache.

    Raises:
        ModelError: The model cannot be loaded, or does not encode images.
    """

    def __init__(self, name: str) -> None:
        with translate_load_errors(name):
            model = load_pretrained(AutoModel, name, uses_pooler=False, dtype=torch.float32)
            self._has_text_encoder = hasattr(model, "get_text_features")
            self._validate_architecture(name, model)
            self._processor = AutoImageProcessor.from_pretrained(name)
        if any(key.startswith("pooler.") for key in model.state_dict()):
            model.pooler = None  # unused, and random if the checkpoint lacks it
        super().__init__(name, model)
        blank = self._processor(images=Image.new("RGB", (64, 64)), return_tensors="pt")
        self._side = blank.pixel_values.shape[-1]

    def _validate_architecture(self, name: str, model: Any) -> None:
        if not hasattr(model, "get_image_features") and model.main_input_name != "pixel_values":
            raise ModelError(f"{name} is not an image encoder, such as SigLIP or ResNet")

    def _split_batches(self, items: Sequence[Any], cpu_batch_size: int) -> list[Sequence[Any]]:
        batch_size = cpu_batch_size * (1 if self._model.device.type == "cpu" else 16)
        return [items[start : start + batch_size] for start in range(0, len(items), batch_size)]

    def preprocess_photo(self, photo: Any) -> Any:
        """Convert a photo to the model's input, which takes far less memory than a large photo.

        Args:
            photo: An RGB PIL image.

        Returns:
            A normalized tensor of shape (3, side, side), at the model's resolution.
        """
        square = photo.resize((self._side, self._side), Image.Resampling.BICUBIC)
        options = {"do_resize": False, "do_center_crop": False, "return_tensors": "pt"}
        return self._processor(images=square, **options).pixel_values[0]

    def _encode_batch(self, model: Any, batch: Sequence[tuple[Any, Sequence[Box]]]) -> Any:
        """Return one row for each photo, each followed by one for each of its boxes."""
        inputs = torch.stack([pixels for pixels, _ in batch]).to(model.device, model.dtype)
        encode = model.get_image_features if self._has_text_encoder else model
        output = encode(pixel_values=inputs)
        patches = _get_patch_states(output.last_hidden_state).float()
        photo_vectors = output.pooler_output.float() if self._has_text_encoder else patches.mean(1)
        rows = []
        for (_, boxes), photo_vector, grid in zip(batch, photo_vectors, patches, strict=True):
            rows.append(photo_vector)
            if boxes:
                box_means = _compute_patch_weights(boxes, isqrt(len(grid))).to(grid.device) @ grid
                # CLIP's patch vectors are longer than its photo vectors.
                rows.extend(torch.nn.functional.adaptive_avg_pool1d(box_means, len(photo_vector)))
        return torch.stack(rows)

    def embed_regions(self, photos: Sequence[tuple[Any, Sequence[Box]]]) -> list[list[Vectors]]:
        """Embed photos, and boxes within them.

        Args:
            photos: Pairs of pixels from `preprocess_photo`, and boxes in fractions of the photo.

        Returns:
            For each photo, its unit vector and then each box's, which is the mean of its patches.

        Raises:
            ModelError: The model returns NaN or infinite values.
        """
        batches = self._embed_batches(self._encode_batch, self._split_batches(photos, 2))
        rows = iter([row for batch in batches for row in batch])
        return [list(islice(rows, 1 + len(boxes))) for _, boxes in photos]

    def embed_photos(self, pixels: Sequence[Any]) -> Vectors:
        """Embed whole photos.

        Args:
            pixels: Photos from `preprocess_photo`.

        Returns:
            A unit vector for each photo, as rows.

        Raises:
            ModelError: The model returns NaN or infinite values.
        """
        return np.array([vector for (vector,) in self.embed_regions([(p, ()) for p in pixels])])


class PhotoEmbedder(ImageEncoder):
    """An `ImageEncoder`, such as SigLIP or CLIP, that embeds texts in the same space as photos."""

    def _validate_architecture(self, name: str, model: Any) -> None:
        if not hasattr(model, "get_image_features") or not self._has_text_encoder:
            raise ModelError(f"{name} does not embed both photos and texts, as SigLIP does")

    @cached_property
    def _tokenizer(self) -> Any:
        with translate_load_errors(self.name):
            return load_tokenizer(self.name)

    def embed_texts(self, texts: Sequence[str], low_precision: bool = False) -> Vectors:
        """Embed texts in the photos' vector space.

        Args:
            texts: At least one text. Each is truncated to the model's limit.
            low_precision: Use the faster model, if embedding many photos has already created it.

        Returns:
            A unit vector for each text, as rows.

        Raises:
            ModelError: The tokenizer cannot be loaded, or the model returns NaN or infinite values.
        """
        model = self._fast_model if low_precision and self._fast_model is not None else self._model
        # SigLIP pools the last position, and was trained with texts padded to all 64.
        max_length = self._model.config.text_config.max_position_embeddings
        options = {"padding": "max_length", "truncation": True, "max_length": max_length}
        tokens = self._tokenizer(_replace_surrogates(texts), return_tensors="pt", **options)

        def embed_batch(token_ids: Any) -> Vectors:
            output = model.get_text_features(input_ids=token_ids.to(model.device))
            return self._normalize_vectors(output.pooler_output)

        batches = self._split_batches(tokens.input_ids, 8)
        return np.concatenate(list(map_batches(embed_batch, batches)))
