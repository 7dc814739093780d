import pytest

from denograph import InputError
from denograph.utils.files import stage_output_file


def test_a_file_created_during_the_write_is_not_replaced(tmp_path):
    path = tmp_path / "a"
    with (
        pytest.raises(InputError, match="exists already"),
        stage_output_file(path) as temporary_path,
    ):
        temporary_path.write_text("output")
        path.write_text("user data")
    assert path.read_text() == "user data"
