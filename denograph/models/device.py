"""Device selection, reduced-precision inference, and parallel inference on a CPU."""

import os
import warnings
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from typing import Any

import torch

from denograph.errors import ModelError


def get_device() -> Any:
    """Return the torch device that models run on.

    Returns:
        The device that `DENOGRAPH_DEVICE` names. If that is unset or "auto", a GPU if there is
        one, and otherwise the CPU.

    Raises:
        ModelError: `DENOGRAPH_DEVICE` names a device that torch cannot use.
    """
    requested = os.environ.get("DENOGRAPH_DEVICE", "").strip().lower() or "auto"
    if requested == "auto":
        return torch.accelerator.current_accelerator(check_available=True) or torch.device("cpu")
    try:
        return torch.empty(0, device=requested).device
    except (RuntimeError, AssertionError, ImportError) as error:
        raise ModelError(
            f"DENOGRAPH_DEVICE is {requested!r}, which is not available. Set it to auto, cpu, or "
            "a GPU that torch detects, such as cuda or cuda:1"
        ) from error


def has_fast_bfloat16(device: Any) -> bool:
    """Check whether a device computes in bfloat16 natively.

    Args:
        device: A torch device.

    Returns:
        True for CUDA compute capability 8 or higher, and for a CPU with AVX-512 BF16.
    """
    if device.type == "cuda":
        return bool(torch.cuda.get_device_capability(device)[0] >= 8)
    return device.type == "cpu" and bool(torch.cpu.get_capabilities().get("avx512_bf16"))


class _Int8Linear(torch.nn.Module):  # type: ignore[misc]
    """A quantized linear layer that scales each token separately.

    torch's own layer has one scale for a batch, so an outlier token degrades all others. Weights
    take seven bits, as AVX2's sums of two products overflow with eight. Given `input_rms`, half of
    each input channel's magnitude is moved to its weights, as in SmoothQuant.
    """

    def __init__(self, layer: Any, input_rms: Any) -> None:
        super().__init__()
        self._input_scales = None if input_rms is None else (input_rms + 1e-3).rsqrt()
        weights = layer.weight.detach() / (1 if input_rms is None else self._input_scales)
        scales = weights.abs().amax(1).double() / 63 + 1e-12
        zero_points = torch.zeros(len(weights), dtype=torch.long)
        with warnings.catch_warnings(action="ignore"):
            quantized = torch.quantize_per_channel(weights, scales, zero_points, 0, torch.qint8)
        self._packed_weights = torch.ops.quantized.linear_prepack(quantized, None)
        self._bias = None if layer.bias is None else layer.bias.detach()
        self.weight = torch.empty(0)  # T5 reads its dtype

    def forward(self, inputs: Any) -> Any:
        if self._input_scales is not None:
            inputs = inputs * self._input_scales
        max_abs = torch.maximum(inputs.amax(-1, True), inputs.amin(-1, True).neg_()).add_(1e-9)
        outputs = torch.ops.quantized.linear_dynamic(inputs / max_abs, self._packed_weights, False)
        if self._bias is None:
            return outputs.mul_(max_abs)
        return torch.addcmul(self._bias, outputs, max_abs, out=outputs)


def _measure_input_rms(
    model: Any, layers: list[Any], calibrate: Callable[[Any], object]
) -> dict[Any, Any]:
    """Return the root mean square of each input channel, by layer.

    A layer with fewer outputs than inputs is omitted, as smoothing does not improve it.
    """
    rms_by_layer = {}

    def record_rms(layer: Any, inputs: Any) -> None:
        rms_by_layer[layer] = inputs[0].flatten(0, -2).square().mean(0).sqrt()

    hooks = [
        layer.register_forward_pre_hook(record_rms)
        for layer in layers
        if layer.in_features <= layer.out_features
    ]
    with torch.no_grad():
        calibrate(model)
    for hook in hooks:
        hook.remove()
    return rms_by_layer


def accelerate_model(
    model: Any,
    excluded_suffixes: tuple[str, ...] = (),
    calibrate: Callable[[Any], object] = lambda _: None,
) -> Any:
    """Convert a model in place to a lower precision, for inference only.

    The model becomes bfloat16 where that is fast. Otherwise, on an x86 CPU, its linear layers are
    quantized to 8 bits. On any other device it is unchanged.

    Args:
        model: A transformers model, already on its device.
        excluded_suffixes: Layers whose names end in one of these are not quantized.
        calibrate: Runs the model on typical input, to measure its activations for quantization.

    Returns:
        `model`.
    """
    if has_fast_bfloat16(model.device):
        return model.to(torch.bfloat16)
    if model.device.type == "cpu" and torch.backends.quantized.engine in ("x86", "fbgemm"):
        layers = {
            name: layer
            for name, layer in model.named_modules()
            if type(layer) is torch.nn.Linear and not name.endswith(excluded_suffixes)
        }
        rms_by_layer = _measure_input_rms(model, list(layers.values()), calibrate)
        for name, layer in layers.items():
            model.set_submodule(name, _Int8Linear(layer, rms_by_layer.get(layer)))
    return model


def map_batches[Batch, Result](
    work: Callable[[Batch], Result], batches: Iterable[Batch]
) -> Iterator[Result]:
    """Apply a function to batches in inference mode.

    On a CPU the batches run in threads, as one batch on each core is faster than all cores on
    each batch.

    Args:
        work: The function, which must be thread-safe.
        batches: Its inputs. At most four for each core are read ahead.

    Yields:
        Each batch's result, in order.
    """
    infer, batches = torch.inference_mode()(work), iter(batches)
    core_count = torch.get_num_threads()
    first_batches = list(islice(batches, core_count))
    if len(first_batches) < 2 or get_device().type != "cpu":
        yield from map(infer, first_batches)
        yield from map(infer, batches)
        return
    worker_count = len(first_batches)
    pool = ThreadPoolExecutor(
        worker_count, initializer=torch.set_num_threads, initargs=(core_count // worker_count,)
    )
    try:
        futures = [
            pool.submit(infer, batch)
            for batch in (*first_batches, *islice(batches, 3 * core_count))
        ]
        while futures:
            yield futures.pop(0).result()
            futures += [pool.submit(infer, batch) for batch in islice(batches, 1)]
    finally:
        pool.shutdown(cancel_futures=True)
        torch.set_num_threads(core_count)
