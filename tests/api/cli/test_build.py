from tests.api.cli.helpers import run_command, run_json_command


def test_demo(tmp_path):
    output = run_command("demo", "-o", tmp_path)
    for part in "model-written", "210 images, 1,050 captions", "[hypernym]", "children", "tackle":
        assert part in output
    assert output.endswith(f" serve {tmp_path}\n")


def test_build_info_check_and_upgrade(tmp_path):
    (source := tmp_path / "a.csv").write_text("pic,words\n1,[bold]A dog\x1b[2J runs\n")
    graph, columns = tmp_path / "g", ["--image-column", "pic", "--caption-column", "words"]
    assert "1 image, 1 captions" in run_command("build", source, "-o", graph, *columns)
    assert run_json_command("info", graph)["sources"][0]["name"] == "a.csv"
    assert "as installed" in run_command("info", graph)
    assert "OK" in run_command("check", graph) and run_json_command("check", graph)["ok"]
    assert "1 image" in run_command("upgrade", graph)
    key = run_json_command("reduce", source.read_text()[12:])["phrase"]["key"]
    output = run_command("show", graph, key)
    assert "[bold]A dog" in output and "\x1b" not in output
