import pytest

from denograph import CorpusError
from tests.corpus.helpers import CAT, DOG, load_captions


def test_columns_can_be_selected_by_name(write_file):
    path = write_file("a,b\n1,x\n")
    assert load_captions(path, image_column="A", caption_column="b") == {"1": ["x"]}


def test_only_the_selected_column_is_read(write_file):
    path = write_file("key,key2,blip,blip2,Blip\n1,9,A dog.,A cat.,A cow.\n")
    assert load_captions(path, image_column="key", caption_column="blip") == {"1": ["A dog."]}
    assert load_captions(path, image_column="key2", caption_column="blip2") == {"9": ["A cat."]}
    with pytest.raises(CorpusError, match="no caption column"):
        load_captions(write_file("image,blip2\n1,A cat.\n"), caption_column="blip")
    path = write_file("image,en_1,en_2,de_1\n1,A dog.,A cat.,Ein Hund.\n")
    assert load_captions(path, caption_column="en") == {"1": ["A dog.", "A cat."]}


@pytest.mark.parametrize(
    "header", ["long_caption,comment", "captionEn,text", "long_description,comment"]
)
def test_generic_name_beside_caption_like_name_is_ambiguous(write_file, header):
    with pytest.raises(CorpusError, match="several caption columns"):
        load_captions(write_file(f"image,{header}\n1,A dog.,checked twice\n"))


def test_caption_metadata_columns_are_not_candidates(write_file):
    path = write_file("image,text,caption_id,num_captions,caption_length\n1,A dog.,3,1,6\n")
    assert load_captions(path) == {"1": ["A dog."]}


@pytest.mark.parametrize(
    "content",
    [
        f'image,captions\n1,"[""{DOG}"", ""{CAT}""]"',
        f"image\tcaption\n1\t['{DOG}' '{CAT}']",
        f"image\tcaption_0\tcaption_1\tcaption_2\n1\t{DOG}\t{CAT}\t",
    ],
)
def test_row_can_have_several_captions(write_file, content):
    assert load_captions(write_file(content)) == {"1": [DOG, CAT]}
