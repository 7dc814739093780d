import denograph
from denograph.retrieval.image_photos import get_photo_mtimes, match_image_photos


def test_photos_are_mapped_by_image_id_and_by_image_number(tmp_path):
    graph = denograph.build([("1", "A dog."), ("2", "A cat.")], tmp_path / "graph")
    (photo_directory := tmp_path / "photos").mkdir()
    (photo_directory / "2.jpg").touch()
    paths, has_photo = match_image_photos(graph, photo_directory)
    assert paths == {"2": photo_directory / "2.jpg"} and has_photo.tolist() == [False, True]
    assert get_photo_mtimes(graph, photo_directory) == [photo_directory.stat().st_mtime_ns]


def test_without_a_directory_no_image_has_a_photo(tiny_graph, tmp_path):
    paths, has_photo = match_image_photos(tiny_graph, None)
    assert paths == {} and has_photo.tolist() == [False] * tiny_graph.manifest.images
    assert (
        get_photo_mtimes(tiny_graph, None)
        == get_photo_mtimes(tiny_graph, tmp_path / "missing")
        == []
    )
