import pytest

from denograph import InputError
from denograph.api.service import create_app


@pytest.mark.parametrize(
    ("name", "value"), [("WORKERS", "many"), ("ALLOWED_ORIGINS", "*"), ("TOKEN", "two words")]
)
def test_an_error_names_the_variable_but_never_the_token(tiny_graph, monkeypatch, name, value):
    monkeypatch.setenv(f"DENOGRAPH_{name}", value)
    with pytest.raises(InputError, match=f"DENOGRAPH_{name}: ") as error_info:
        create_app(tiny_graph)
    assert "two words" not in str(error_info.value)
