"""The output directory of a training run, which is locked, and resumes only with equal settings."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from msgspec import DecodeError, json

from denograph.errors import InputError, ModelError
from denograph.utils.files import PARTIAL_PREFIX, lock_directory, write_atomically

CHECKPOINT_FILE = "checkpoint.safetensors"
_SETTINGS_FILE, _RESULT_FILE = "training.json", "result.json"
# The temporary files of `write_atomically`, and of the safetensors library.
_TEMPORARY_FILE_GLOBS = (f"{PARTIAL_PREFIX}*", ".tmp??????")


def write_json(path: Path, value: Any) -> None:
    """Write indented JSON atomically.

    Args:
        path: The file to create or replace.
        value: Anything that msgspec can encode.
    """
    with write_atomically(path) as temporary_path:
        temporary_path.write_bytes(json.format(json.encode(value)))


def load_or_train[Result](
    directory: Path, result_type: type[Result], train: Callable[[], Result]
) -> Result:
    """Return a run's stored result, training first if it has none, and delete its checkpoint.

    Args:
        directory: The run's directory.
        result_type: The dataclass that `result.json` is decoded to.
        train: Runs or resumes the training, and returns its result.

    Returns:
        The content of `result.json`.
    """
    if not (path := directory / _RESULT_FILE).exists():
        write_json(path, train())
    (directory / CHECKPOINT_FILE).unlink(missing_ok=True)
    return json.decode(path.read_bytes(), type=result_type)


def read_model_config[Config](path: Path, kind: type[Config], format: int) -> Config:
    """Read the configuration file of a trained model.

    Args:
        path: The file. Its stem names the model in error messages, as in `captioner.json`.
        kind: The type to decode it to.
        format: The expected value of its "format" key.

    Returns:
        The decoded configuration.

    Raises:
        ModelError: The file is missing, is corrupt, or has another format.
    """
    model_kind, directory = path.stem, path.parent
    try:
        content = path.read_bytes()
        if (actual_format := json.decode(content, type=dict).get("format")) != format:
            raise ModelError(
                f"the {model_kind} in {directory} has format {actual_format}, not {format}"
            )
        return json.decode(content, type=kind)
    except OSError as error:
        raise ModelError(
            f"{directory} holds no {model_kind}: {error.strerror}. "
            f"`denograph train {model_kind}` creates one"
        ) from error
    except DecodeError as error:
        raise ModelError(f"{path} is corrupt: {error}") from error


def validate_positive_settings(**settings: float | None) -> None:
    """Check the numeric settings of a run.

    Args:
        **settings: Each value by its parameter name. None stands for a default, and is accepted.

    Raises:
        InputError: A value is 0 or negative.
    """
    for parameter, value in settings.items():
        if value is not None and value <= 0:
            raise InputError(f"`{parameter}` must be above 0, not {value}")


def validate_training_directory(directory: Path) -> None:
    """Check that training would not write among unrelated files.

    Args:
        directory: The run's directory, which need not exist.

    Raises:
        InputError: It is a file, or it has visible files but no `training.json`.
    """
    if directory.is_file():
        raise InputError(f"cannot write to {directory}: it is a file, not a directory")
    if not (directory / _SETTINGS_FILE).exists() and any(directory.glob("[!.]*")):
        raise InputError(f"{directory} contains other files. Choose a new directory")


def _record_settings(directory: Path, settings: dict[str, Any]) -> None:
    """Write `training.json`, unless the directory has weights or results of other settings."""
    validate_training_directory(directory)
    path = directory / _SETTINGS_FILE
    current = json.decode(json.encode(settings))
    stored = json.decode(path.read_bytes()) if path.exists() else current
    if not isinstance(stored, dict) or stored.keys() != current.keys():
        raise InputError(f"{path} was not written by this kind of training. Choose a new directory")
    if any(directory.rglob("*.safetensors")) or any(directory.rglob(_RESULT_FILE)):
        if changed := ", ".join(key for key, value in current.items() if stored.get(key) != value):
            raise InputError(
                f"the run in {directory} was started with other {changed}. Choose a new directory"
            )
    write_json(path, settings)


@contextmanager
def lock_run_directory(directory: Path, settings: dict[str, Any]) -> Iterator[None]:
    """Lock a run's directory and record its settings. Temporary files are deleted on exit.

    Args:
        directory: The run's directory, which is created if necessary.
        settings: Everything that determines the result, as JSON-compatible values.

    Raises:
        InputError: The directory is locked, is not writable, has unrelated files, or has a run
            with other settings.
        ModelError: One of its JSON files is corrupt.
    """
    from safetensors import SafetensorError  # optional

    try:
        with lock_directory(directory, ".lock", wait=False):
            _record_settings(directory, settings)
            try:
                yield
            finally:
                for path in [
                    p for pattern in _TEMPORARY_FILE_GLOBS for p in directory.rglob(pattern)
                ]:
                    path.unlink()
    except BlockingIOError:
        raise InputError(f"another training is running in {directory}") from None
    except OSError as error:
        raise InputError(f"cannot write to {directory}: {error.strerror}") from error
    except SafetensorError as error:
        raise InputError(f"cannot write to {directory}: {error}") from error
    except DecodeError as error:
        raise ModelError(f"a file in {directory} is corrupt: {error}") from error
