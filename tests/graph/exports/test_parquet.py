from pyarrow import parquet


def test_tables_match_the_graph_and_join_on_ids(sample_graph, export_case, tmp_path):
    phrase, expected_counts, expected_edges = export_case
    files = sample_graph.export(tmp_path, phrase, format="parquet").files
    tables = {path.stem: parquet.read_table(path).to_pylist() for path in files}
    assert {row["id"]: row["count"] for row in tables["phrases"]} == expected_counts
    assert {tuple(row.values()) for row in tables["reductions"]} == expected_edges
    assert len(tables["denotations"]) == sum(expected_counts.values())
    captions = {(row["image"], row["position"]): row["text"] for row in tables["captions"]}
    assert len(captions) == 5 * len(tables["images"])
    for phrase_row in tables["phrases"][:20]:
        exported_evidence = [
            (row["image"], captions[row["image"], row["caption"]])
            for row in tables["denotations"]
            if row["phrase"] == phrase_row["id"]
        ]
        assert exported_evidence == [
            (evidence.image, evidence.caption)
            for evidence in sample_graph.denotation(phrase_row["key"]).evidence()
        ]
