import denograph
from denograph.graph.stores.neo4j import image_properties
from denograph.graph.stores.neo4j.image_properties import convert_attributes, infer_image_properties
from tests.graph.stores.neo4j.helpers import ATTRIBUTE_ROWS, build_from_rows


def convert_all(*attribute_maps):
    properties = infer_image_properties(attribute_maps)
    return [convert_attributes(attributes, properties) for attributes in attribute_maps]


def test_each_attribute_has_one_type():
    first, second = convert_all(
        {"a": 1, "b": 1, "c": True, "d": 2**63, "split": 1, "tags": ["x"]},
        {"a": 2.5, "b": "x", "c": False, "d": 1, "tags": None},
    )
    assert first == {"a": 1.0, "b": "1", "c": True, "d": str(2**63), "split": "1"}
    assert second == {"a": 2.5, "b": "x", "c": False, "d": "1"} and type(first["a"]) is float


def test_keys_are_distinct_words_that_are_not_reserved():
    assert convert_all({"a b": 1, "a_b": 2, "a:b": 3, "version": 4, "": 5, "größe": 6}) == [
        {"a_b_": 1, "a_b": 2, "a_b__": 3, "version_": 4, "_": 5, "größe": 6}
    ]


def test_only_the_most_frequent_attributes_become_properties(monkeypatch):
    monkeypatch.setattr(image_properties, "MAX_IMAGE_PROPERTIES", 1)
    assert convert_all({"rare": 1, "common": 2}, {"common": 3}) == [{"common": 2}, {"common": 3}]


def test_cypher_filters_on_attributes(neo4j_server, neo4j_graph_name, tmp_path):
    graph = denograph.push(build_from_rows(ATTRIBUTE_ROWS, tmp_path), name=neo4j_graph_name)
    statement = (
        "MATCH (g:DenoGraph {name: $name}) MATCH (image:DenoImage {version: g.version}) "
        "WHERE image.rating > 3 AND image.outdoor RETURN image.id, image.photo_credit, image.uid"
    )
    ((image_id, credit, uid),) = neo4j_server.run_statement(statement, name=neo4j_graph_name)
    assert (image_id, credit) == ("p", "=A1") and 0 <= uid < 2**53
    assert graph.image("p").attributes["tags"] == ["x", "y"]


def test_an_image_whose_attribute_a_user_set_is_kept(neo4j_server, neo4j_graph_name, tmp_path):
    denograph.push(build_from_rows(ATTRIBUTE_ROWS, tmp_path), name=neo4j_graph_name).close()
    images = "MATCH (image:DenoImage) WHERE image.version STARTS WITH $name"
    statement = f"{images} AND image.id IN ['q', 'r'] SET image.rating = 9"
    neo4j_server.run_statement(statement, name=neo4j_graph_name)
    denograph.drop(name=neo4j_graph_name)
    statement = f"{images} RETURN image.id, image.rating ORDER BY image.id"
    assert neo4j_server.run_statement(statement, name=neo4j_graph_name) == [["q", 9], ["r", 9]]
