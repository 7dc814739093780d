"""Loads a pretrained model, and rejects missing parts that transformers would silently default."""

import json
from pathlib import Path, PurePosixPath
from typing import Any

from huggingface_hub import _CACHED_NO_EXIST, hf_hub_download, try_to_load_from_cache
from huggingface_hub.errors import HfHubHTTPError, LocalEntryNotFoundError, RemoteEntryNotFoundError
from transformers import AutoTokenizer

from denograph.errors import ModelError

_MODULES_FILE = "modules.json"
# Only sentence-transformers writes these, and always together with modules.json.
_SENTENCE_TRANSFORMERS_FILES = ("1_Pooling/config.json", "config_sentence_transformers.json")


def load_pretrained(
    model_class: Any, name: str, *, uses_pooler: bool = True, **options: Any
) -> Any:
    """Load a model whose checkpoint has every weight. transformers randomizes those it lacks.

    Args:
        model_class: A transformers class with `from_pretrained`.
        name: A hub name or a directory.
        uses_pooler: If false, the top-level `pooler` may be missing, as in a masked language model.
        **options: Passed to `from_pretrained`.

    Returns:
        The model.

    Raises:
        ModelError: A weight is missing, or has another shape than the configuration requires.
    """
    model, report = model_class.from_pretrained(
        name, output_loading_info=True, ignore_mismatched_sizes=True, **options
    )
    random_keys = sorted(
        key
        for key in (*report["missing_keys"], *(key for key, *_ in report["mismatched_keys"]))
        # Batch normalization's step counter has no effect on the output.
        if not key.endswith(".num_batches_tracked")
        and (uses_pooler or not key.startswith("pooler."))
    )
    if random_keys:
        raise ModelError(
            f"the checkpoint {name} lacks {len(random_keys):,} of the weights that "
            f"{type(model).__name__} needs, or has them in another shape, such as "
            f"{random_keys[0]}. Download or save it again, or use another model"
        )
    return model


def validate_vocabulary(tokenizer: Any, name: str) -> None:
    """Reject the empty tokenizer that transformers creates when its files are missing.

    Args:
        tokenizer: A loaded tokenizer.
        name: The model's hub name or directory, for the error message.

    Raises:
        ModelError: The vocabulary has no words.
    """
    tokens = tokenizer.get_vocab().keys() - tokenizer.get_added_vocab().keys()
    if not any(token.isalnum() for token in tokens):
        raise ModelError(f"the model {name} lacks its tokenizer files. Download or save it again")


def load_tokenizer(name: str, **options: Any) -> Any:
    """Load a model's tokenizer.

    Args:
        name: A hub name or a directory.
        **options: Passed to `AutoTokenizer.from_pretrained`.

    Returns:
        The tokenizer.

    Raises:
        ModelError: The model has no tokenizer files.
    """
    validate_vocabulary(tokenizer := AutoTokenizer.from_pretrained(name, **options), name)
    return tokenizer


def _read_json(name: str, filename: str) -> Any:
    """Parse a model's JSON file. Return None only if the file is known not to exist."""
    if Path(name).is_dir():
        return json.loads(path.read_bytes()) if (path := Path(name, filename)).is_file() else None
    try:
        return json.loads(Path(hf_hub_download(name, filename)).read_bytes())
    except RemoteEntryNotFoundError:
        return None
    except LocalEntryNotFoundError as error:
        # A mirror's 404 lacks the header by which the client recognizes a missing file.
        cause = error.__cause__
        is_absent = isinstance(cause, HfHubHTTPError) and cause.response.status_code == 404
        if is_absent or try_to_load_from_cache(name, filename) is _CACHED_NO_EXIST:
            return None
        raise ModelError(
            f"the pooling mode of {name} is unknown: its {filename} is not cached, and the hub "
            "cannot be reached. Load the model once while online, or use a directory with "
            "all its files"
        ) from error


def read_pooling(name: str) -> tuple[set[str], dict[str, Any]]:
    """Read how a sentence-transformers model turns token vectors into a sentence vector.

    Args:
        name: A hub name or a directory.

    Returns:
        The class names of its modules, and the configuration of its `Pooling` module. Both are
        empty for a plain transformers model.

    Raises:
        ModelError: A file that determines the pooling mode is missing, or is not cached offline.
    """
    if (modules := _read_json(name, _MODULES_FILE)) is None:
        if any(Path(name, filename).is_file() for filename in _SENTENCE_TRANSFORMERS_FILES):
            raise ModelError(f"the pooling mode of {name} is unknown: it lacks {_MODULES_FILE}")
        return set(), {}
    directories = {module["type"].rpartition(".")[2]: module["path"] for module in modules}
    if "Pooling" not in directories:
        return set(directories), {}
    filename = str(PurePosixPath(directories["Pooling"], "config.json"))
    if (pooling := _read_json(name, filename)) is None:
        raise ModelError(f"the pooling mode of {name} is unknown: it lacks {filename}")
    return set(directories), pooling
