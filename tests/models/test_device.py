import pytest

from denograph import ModelError
from denograph.models.device import get_device


def test_unavailable_device_error_names_the_variable(monkeypatch):
    monkeypatch.setenv("DENOGRAPH_DEVICE", "cuda:99")
    with pytest.raises(ModelError, match="DENOGRAPH_DEVICE"):
        get_device()
