import shutil
from pathlib import Path

import pytest

import denograph
from denograph import InputError
from denograph.evaluation.datasets.flickr_entities import derive_roles, read_entities
from tests.synthetic_photos import format_entities_xml


@pytest.mark.parametrize("archive_format", ["gztar", "zip"])
def test_archive_is_read_like_its_directory(photo_corpus, tmp_path, archive_format):
    archive = shutil.make_archive(tmp_path / "entities", archive_format, photo_corpus.entities)
    assert read_entities(Path(archive), {"46-0"}) == read_entities(photo_corpus.entities, {"46-0"})


def test_boxes_get_the_roles_of_their_mentions(photo_corpus):
    caption = read_entities(photo_corpus.entities, {"46-0"})["46-0"][1]
    roles = derive_roles(caption, denograph.read(caption.text))
    assert caption.text == "A blue box is hitting a red ball ." and roles.predicate == "hit"
    assert roles.regions[0] == ("ARG0", (170 / 320, 0.15, 310 / 320, 0.85))


@pytest.mark.parametrize(
    ("xml", "message"),
    [(format_entities_xml((0, 0, 999, 9)), "not within 320 by 200"), ("<a/>", "size/width")],
    ids=["box out of bounds", "no size"],
)
def test_malformed_annotation_error_names_its_file(photo_corpus, tmp_path, xml, message):
    directory = shutil.copytree(photo_corpus.entities, tmp_path / "entities")
    (directory / "Annotations/46-0.xml").write_text(xml)
    with pytest.raises(InputError, match=f"Annotations/46-0.xml: .*{message}"):
        read_entities(directory, {"46-0"})
