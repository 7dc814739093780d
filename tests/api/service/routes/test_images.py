import io

from PIL import Image

import denograph
from tests.captions import INJECTION_CAPTIONS


def test_the_pages_of_images_form_the_full_list(api_client, sample_graph):
    rows = api_client.get_all_pages("denotation", phrase="dog", limit=6)
    assert [row["image"] for row in rows] == list(sample_graph.denotation("dog"))
    reordered_rows = api_client.get_all_pages(
        "denotation", phrase="dog", limit=6, photos_first=True
    )
    assert reordered_rows == sorted(rows, key=lambda row: not row["has_photo"]) != rows
    assert [
        row["image"] for row in api_client.get_all_pages("images", limit=100)
    ] == sample_graph.image_ids()
    assert api_client.get("images", offset=999)["items"] == []


def test_the_overlap_lists_the_intersection_or_a_difference(api_client, sample_graph):
    dog, beach = sample_graph.denotation("dog"), sample_graph.denotation("beach")
    for part, expected_ids in ("both", dog & beach), ("a", dog - beach), ("b", beach - dog):
        rows = api_client.get_all_pages("overlap", a="dog", b="beach", part=part, limit=4)
        assert [row["image"] for row in rows] == sorted(expected_ids)
        assert all(bool(row[side]) == (part in (side, "both")) for row in rows for side in "ab")


def test_special_characters_in_ids_and_captions_round_trip(
    make_client, injection_graph, copy_to_backend
):
    client = make_client(copy_to_backend(injection_graph))
    for image_id, caption in INJECTION_CAPTIONS:
        image = client.get("/v1/image", params={"id": image_id}).json()
        assert image["captions"] == injection_graph.image(image_id).captions
        assert client.get("/v1/hierarchy", params={"phrase": caption[:1000]}).status_code == 200


def test_only_the_pixels_of_matched_photos_are_served(make_client, tmp_path):
    (photo_directory := tmp_path / "photos").mkdir()
    exif = Image.Exif()
    exif[0x0112], exif[0x010E] = 6, "a private remark"
    photo = Image.new("RGB", (400, 200))
    photo.save(photo_directory / "matched.jpg", exif=exif, comment="private too")
    photo.save(tmp_path / "outside.jpg")
    photo.save(photo_directory / "unlisted.jpg")
    (photo_directory / "notes").write_text("private")
    image_ids = ["matched.jpg", "../outside.jpg", str(tmp_path / "outside.jpg"), "notes"]
    graph = denograph.build([(image_id, "A dog.") for image_id in image_ids], tmp_path / "graph")
    client = make_client(graph, photos=photo_directory)
    jpeg = client.get("/v1/photo?id=matched.jpg&size=100").content
    assert Image.open(io.BytesIO(jpeg)).size == (50, 100) and b"private" not in jpeg
    for image_id in *image_ids[1:], "unlisted.jpg":
        response = client.get("/v1/photo", params={"id": image_id})
        assert response.status_code == 404 and str(photo_directory) not in response.text
    assert "--photos DIR" in make_client(graph).get("/v1/photo?id=matched.jpg").text
    assert client.get("/static/..%2Fcli.py").status_code == 404
