import pytest

from denograph import CorpusError
from tests.corpus.helpers import CAT, DOG, load_captions


def test_image_list_and_caption_files_locate_each_other(write_file, tmp_path):
    image_list = write_file("1.jpg\n2.jpg\n", "image_splits/train_images.txt")
    caption_files = [write_file(f"{DOG}\n{CAT}\n", f"raw/train.{n}.en.gz") for n in (1, 2)]
    for source in tmp_path, image_list, caption_files, [image_list, *caption_files]:
        assert load_captions(source) == {"1.jpg": [DOG, DOG], "2.jpg": [CAT, CAT]}
    write_file(DOG, "raw/train.2.en.gz")
    with pytest.raises(CorpusError, match=r"1 lines, but train_images\.txt has 2"):
        load_captions(image_list)
