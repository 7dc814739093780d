import subprocess
import sys

import denograph


def test_copies_of_one_caption_store_no_long_phrase(tmp_path):
    caption = "A big black dog in a red collar jumps to catch a ball on a sandy beach."
    graph = denograph.build([(number, caption) for number in range(5000)], tmp_path, 1)
    assert all(not phrase.links for phrase in graph.phrases())
    assert len(graph.denotation("a black dog jumps")) == 5000


def test_unreadable_caption_is_counted_and_named(tmp_path):
    too_complex = "a cup of " * 500 + "tea"
    graph = denograph.build([("good", "A dog runs."), ("bad", too_complex)], tmp_path)
    assert graph.manifest.unread == 1
    assert "bad (" in graph.manifest.notes[0]
    assert (graph.denotation("dog"), graph.denotation(too_complex)) == ({"good"}, {"bad"})


def test_corpus_without_any_phrase_builds(tmp_path):
    graph = denograph.build([("a", "...")], tmp_path)
    assert graph.phrases() == graph.related("dog") == []


def test_workers_need_no_main_guard(tmp_path):
    script = tmp_path / "script.py"
    script.write_text(
        "import multiprocessing, denograph\n"
        "from denograph.graph.builder import shards\n"
        "multiprocessing.set_start_method('spawn')\n"
        "shards.SHARD_CAPTIONS = 2\n"
        "pairs = [(n, f'{n} dogs run') for n in range(20)]\n"
        "print(len(denograph.build(pairs, 'g', workers=2).denotation('dog')))\n"
    )
    result = subprocess.run([sys.executable, script], cwd=tmp_path, capture_output=True, text=True)
    assert (result.stdout, result.stderr) == ("20\n", "")
