"""Model names, fingerprints and one-line load errors. Importing this does not import torch."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from xxhash import xxh3_64

from denograph.errors import ModelError

ModelName = str | os.PathLike[str]
DETECTOR_MODEL = "google/owlvit-base-patch32"


def make_missing_extra_error(package: str | None, extra: str) -> ModelError:
    """Create the error for an optional dependency that is not installed.

    Args:
        package: The name of the missing package.
        extra: The extra of denograph that installs it.

    Returns:
        The error to raise, with the install command.
    """
    # In backticks, the command line would take "models" for the parameter of that name.
    return ModelError(
        f"this needs {package}: install denograph with its {extra!r} extra, "
        f"as in `pip install '.[{extra}]'`"
    )


def require_torch() -> None:
    """Check that torch and transformers are installed, without importing them.

    Raises:
        ModelError: One of them is missing.
    """
    for package in "torch", "transformers":
        if find_spec(package) is None:
            raise make_missing_extra_error(package, "models")


def resolve_model_name(model: ModelName) -> str:
    """Return a model name that does not depend on the working directory.

    Args:
        model: A hub name or a directory.

    Returns:
        The absolute path if `model` is an existing directory, and otherwise `model` unchanged.
    """
    path = Path(model).expanduser()
    return str(path.resolve()) if path.is_dir() else os.fspath(model)


@contextmanager
def suppress_transformers_logging() -> Iterator[None]:
    """Disable the progress bars and warnings of transformers within the block."""
    from transformers.utils import logging  # optional, and slow to import

    had_progress_bars, verbosity = logging.is_progress_bar_enabled(), logging.get_verbosity()
    logging.disable_progress_bar()
    logging.set_verbosity_error()
    try:
        yield
    finally:
        logging.set_verbosity(verbosity)
        if had_progress_bars:
            logging.enable_progress_bar()


@contextmanager
def translate_load_errors(name: str) -> Iterator[None]:
    """Wrap a block that loads a model: silence its logging, and reduce its errors to one line.

    Args:
        name: The model's hub name or directory, for the error message.

    Raises:
        ModelError: A dependency is missing, or the model's files cannot be found or read.
    """
    require_torch()
    from safetensors import SafetensorError  # optional

    # On a GPU, transformers would download code from the hub and run it, and fail when offline.
    os.environ.setdefault("USE_HUB_KERNELS", "NO")
    try:
        with suppress_transformers_logging():
            yield
    except ImportError as error:
        raise make_missing_extra_error(error.name, "models") from error
    except (OSError, ValueError, SafetensorError) as error:
        raise ModelError(f"cannot load the model {name}: {str(error).splitlines()[0]}") from error


def compute_model_fingerprint(model: Any) -> str:
    """Hash a sample of every weight tensor, so that further training changes the result.

    Args:
        model: A torch module.

    Returns:
        A hash of 16 hexadecimal digits. Indexes and vector caches store it.
    """
    digest = xxh3_64()
    for parameter in model.parameters():
        weights = parameter.detach().flatten()
        digest.update(weights[:: len(weights) // 256 + 1].float().cpu().numpy().tobytes())
    return digest.hexdigest()
