import json

import pytest

from denograph import InputError
from denograph.evaluation.datasets.swig import load_space, read_annotations

VALID_RECORD = {
    "verb": "riding",
    "frames": [{"agent": "n1", "place": ""}] * 3,
    "bb": {"agent": [1, 2, 30, 40], "place": [-1, -1, -1, -1]},
    "width": 50,
    "height": 50,
}


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"verb": None}, "Expected `str`, got `null` - at `verb`"),
        ({"frames": []}, "length >= 1 - at `frames`"),
        (
            {"frames": [{"agent": "n1", "place": ""}, {"agent": "n1"}]},
            "`frames` lacks the role 'place'",
        ),
        ({"bb": {"agent": [1, 2, 3], "place": [-1] * 4}}, "length 4.* at `bb"),
        ({"bb": {"agent": [30, 2, 5, 40], "place": [-1] * 4}}, "`bb.agent` is not left, top"),
        ({"bb": {"agent": [1, 2, 300, 40], "place": [-1] * 4}}, "`bb.agent` .* 50 by 50"),
        ({"bb": {"agent": [1, 2, 3, 4]}}, "`bb` lacks the role 'place'"),
        ({"width": None}, "`bb` needs the photo's `width`"),
        ({"frames": [{"agent": "n1"}], "bb": None}, "the roles of 'riding' are agent, place"),
    ],
)
def test_malformed_annotation_error_names_the_image_and_field(tmp_path, overrides, message):
    path = tmp_path / "dev.json"
    path.write_text(json.dumps({"a.jpg": VALID_RECORD, "b.jpg": VALID_RECORD | overrides}))
    with pytest.raises(InputError, match=f"dev.json: b.jpg: .*{message}"):
        load_space({path: read_annotations(path)}, None)
