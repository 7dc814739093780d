"""Saves and loads the weights of a trained network."""

from pathlib import Path
from typing import Any

from safetensors import SafetensorError
from safetensors.torch import load_file, save

from denograph.errors import ModelError
from denograph.utils.files import write_atomically

WEIGHTS_FILE = "model.safetensors"


def save_weights(network: Any, directory: Path) -> None:
    """Write a network's state to `WEIGHTS_FILE` atomically.

    Args:
        network: A torch module, on any device.
        directory: The model's directory.
    """
    # On a GPU an LSTM's weights share one storage, which safetensors rejects.
    weights = {name: tensor.cpu().clone() for name, tensor in network.state_dict().items()}
    with write_atomically(directory / WEIGHTS_FILE) as path:
        path.write_bytes(save(weights))


def load_weights(network: Any, directory: Path) -> None:
    """Load a network's state from `WEIGHTS_FILE`, in place.

    Args:
        network: A torch module with the architecture that was saved.
        directory: The model's directory.

    Raises:
        ModelError: The file is missing, is corrupt, or does not match `network`.
    """
    try:
        network.load_state_dict(load_file(directory / WEIGHTS_FILE))
    except (OSError, SafetensorError, RuntimeError) as error:
        cause = str(error).splitlines()[0]
        raise ModelError(f"{directory / WEIGHTS_FILE} is missing or corrupt: {cause}") from error
