import pytest
from PIL import ExifTags, Image, ImageDraw

from denograph import InputError
from denograph.retrieval.photos import PhotoDirectory, read_photo, read_upright_size


def draw_shape(colour, sides):
    """Draw a regular polygon on a white 320 by 200 image."""
    image = Image.new("RGB", (320, 200), "white")
    ImageDraw.Draw(image).regular_polygon((160, 100, 90), sides, fill=colour)
    return image


def make_rotation_exif():
    """Return EXIF data that rotates an image by 90 degrees."""
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    return exif


def test_photos_are_read_upright_and_in_rgb(tmp_path):
    Image.new("L", (30, 10), 77).save(tmp_path / "rotated.jpg", exif=make_rotation_exif())
    upright = read_photo(tmp_path / "rotated.jpg")
    assert (upright.size, upright.getpixel((0, 0))) == ((10, 30), (77, 77, 77))
    assert read_photo(Image.new("RGBA", (2, 2))).getpixel((0, 0)) == (255, 255, 255)
    assert read_photo(Image.new("I;16", (2, 2), 0x8000)).getpixel((0, 0)) == (128, 128, 128)
    with pytest.raises(InputError, match="not a known kind"):
        read_photo(__file__)


def test_names_match_only_unambiguous_files_inside_the_directory(tmp_path):
    for path in "out.jpg", "in/a/x.jpg", "in/b/x.jpg", "in/my dog.jpg", "in/y.jpg", "far/07.png":
        (tmp_path / path).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / path).touch()
    (tmp_path / "in/linked").symlink_to(tmp_path / "far", target_is_directory=True)
    (tmp_path / "far/back").symlink_to(tmp_path / "in", target_is_directory=True)
    expected = {
        "b\\x.jpg": "b/x.jpg",
        "https://a.test/my%20dog.jpg?s=1": "my dog.jpg",
        "7": "linked/07.png",
    }
    unmatched = ["x.jpg", "c/x.jpg", "../out.jpg", "https://a.test/y.jpg", "https://b.test/y.jpg"]
    paths, causes = PhotoDirectory(tmp_path / "in").match_names([*expected, *unmatched])
    assert paths == {name: tmp_path / "in" / file for name, file in expected.items()}
    assert ["could be" in causes[name] for name in unmatched] == [True, False, False, True, True]


@pytest.mark.parametrize("file_name", ["~a.jpg", "a.png", "a.webp", "a.tif"])
def test_upright_size_equals_the_decoded_size(file_name, tmp_path, monkeypatch):
    draw_shape("red", 3).save(tmp_path / file_name, exif=make_rotation_exif())
    monkeypatch.chdir(tmp_path)
    assert read_upright_size(file_name, file_name) == read_photo(file_name).size == (200, 320)


def test_float_photo_is_scaled_to_the_full_range():
    unit_range_image = draw_shape("black", 3).convert("F").point(lambda value: value / 255)
    assert read_photo(unit_range_image).convert("L").getextrema() == (0, 255)


def test_names_may_be_any_iterable_but_not_one_string(tmp_path):
    (tmp_path / "a.jpg").touch()
    assert PhotoDirectory(tmp_path).match_names(iter(["a"])) == ({"a": tmp_path / "a.jpg"}, {})
    with pytest.raises(InputError, match=r"names .* not one string"):
        PhotoDirectory(tmp_path).match_names("a.jpg")
