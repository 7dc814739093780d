import shutil

import denograph
from denograph.evaluation.datasets.photos import PhotoDatasetLoader


def test_different_photos_with_one_stem_get_no_boxes(photo_corpus, tmp_path):
    photos = shutil.copytree(photo_corpus.photos, tmp_path / "photos/a")
    shutil.copy(photos / "46-1.png", shutil.copytree(photos, tmp_path / "photos/b") / "46-0.png")
    image_ids = "a/46-0.png", "b/46-0.png", "a/46-2.png"
    graph = denograph.build([(image_id, "A ball.") for image_id in image_ids], tmp_path / "graph")
    loader = PhotoDatasetLoader(graph, photos.parent, disable_progress=True)
    (split,) = loader.attach_roles([loader.load_from_graph()], photo_corpus.entities)
    assert [photo.image_id for photo in split] == ["a/46-2.png"] and len(loader.skipped) == 2
