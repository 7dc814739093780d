import random
from xml.etree import ElementTree

import pytest

import denograph
from denograph import InputError
from tests.api.cli.helpers import run_command, run_json_command

INJECTED_CAPTION = "A clown juggles a pineapple."


def make_pairs(id_prefix, image_count, *texts):
    """Give each image every text as a caption, with a suffix that varies the readings."""
    suffixes = "in a park", "on a street", "at night"
    return [
        (f"{id_prefix}{index}", f"{text} {suffixes[index % 3]}")
        for index in range(image_count)
        for text in texts
    ]


@pytest.fixture(scope="module")
def people(tmp_path_factory):
    pairs = make_pairs("w", 60, "A woman in a black dress dances") + make_pairs(
        "m", 60, "A man fishes"
    )
    pairs += make_pairs("l", 40, "A lady cooks") + make_pairs("b", 9, "A man and a woman sit")
    return denograph.build(pairs, tmp_path_factory.mktemp("people") / "people.graph")


def test_rows_are_clustered_and_omit_the_defining_phrases(people, copy_to_backend):
    comparison = copy_to_backend(people).compare("woman", "man")
    assert (comparison.a.images, comparison.b.images, comparison.shared) == (100, 60, 9)
    rows = [(row.text, row.side, row.count_a, row.count_b) for row in comparison.rows]
    assert rows == [("fish", "b", 0, 60), ("wear black dress", "a", 60, 0), ("cook", "a", 40, 0)]
    assert "black dress" in [phrase.text for phrase in comparison.rows[1].restatements]
    assert comparison.rows[0].examples[0].words == ["fishes"] and comparison.rows[0].q < 1e-20


def test_slices_selections_and_denotations_give_the_same_rows(people):
    expected = people.compare("woman", "man").rows
    for make_side in people.slice, people.select, people.denotation:
        assert denograph.compare(make_side("woman"), make_side("man")).rows == expected
    comparison = people.compare("lady", kind="v")
    assert (comparison.b.name, comparison.b.images) == ("the rest of people", 129)
    assert [row.text for row in comparison.rows][:1] == ["cook"]


def test_random_halves_do_not_differ_until_a_phrase_is_injected(
    sample_graph, sample_pairs, tmp_path
):
    halves = [random.Random(seed).sample(sample_graph.image_ids(), 105) for seed in range(10)]
    assert [sample_graph.compare(half).significant for half in halves] == [0] * 10
    texts = [INJECTED_CAPTION, f"At night, {INJECTED_CAPTION.lower()}"] * 15
    pairs = sample_pairs + list(zip(halves[0], texts, strict=False))
    (row,) = denograph.build(pairs, tmp_path).compare(halves[0]).rows
    assert (row.text, row.count_a, row.count_b) == ("clown juggle pineapple", 30, 0)


def test_phrases_that_one_graph_does_not_store_are_counted(tmp_path):
    varied_pairs = make_pairs("a", 40, "A dog chases a ball") + make_pairs("b", 40, "A cat sleeps")
    duplicate_pairs = [(f"a{n}", "A dog chases a ball") for n in range(40)] + make_pairs(
        "b", 40, "A cow eats"
    )
    a, b = (
        denograph.build(varied_pairs, tmp_path / "a"),
        denograph.build(duplicate_pairs, tmp_path / "b"),
    )
    assert "dog chase ball" not in [phrase.text for phrase in b.phrases()]
    comparison = denograph.compare(a, b, k=50)
    assert [row.text for row in comparison.rows[:2]] == [
        "cat sleep",
        "cow eat",
    ] and not comparison.shared
    for row in comparison.rows:
        assert [row.count_a, row.count_b] == [len(graph.denotation(row.phrase)) for graph in (a, b)]
        assert "dog chase ball" not in [item.text for item in (row, *row.restatements)]


def test_more_captions_alone_make_no_difference(sample_graph, sample_pairs, tmp_path):
    single_caption_graph = denograph.build(dict(reversed(sample_pairs)), tmp_path)
    comparison = denograph.compare(sample_graph, single_caption_graph)
    assert (comparison.captions_per_image, comparison.significant) == (
        1,
        0,
    ) and comparison.tested > 100


@pytest.mark.parametrize(
    ("counts_a", "counts_b"), [((1, 1, 1, 4, 4), (1,)), ((4, 4, 4, 1, 1), (4,))]
)
def test_sides_with_equal_median_caption_counts_are_also_balanced(tmp_path, counts_a, counts_b):
    texts = ["A dog runs.", "A cat sleeps.", "A man fishes.", "A bird flies."]
    pairs = [
        (f"{side}{index}", texts[(index + offset) % 4])
        for side, counts in (("a", counts_a), ("b", counts_b))
        for index in range(400)
        for offset in range(counts[index % len(counts)])
    ]
    comparison = denograph.build(pairs, tmp_path).compare([f"a{index}" for index in range(400)])
    assert (comparison.significant, comparison.captions_per_image) == (0, 1)


def build_graph(directory, pairs):
    return denograph.build(pairs, directory / "graph")


def summarize_comparison(comparison):
    image_counts = comparison.a.images, comparison.b.images, comparison.shared
    return image_counts, comparison.tested, comparison.significant, comparison.rows


@pytest.mark.parametrize(
    ("query_a", "query_b", "has_shared"),
    [
        ("animal or child", "person", True),
        ("dog", "animal", False),
        ("child", "outdoors or dog", True),
    ],
)
def test_two_graphs_that_share_images_equal_two_sets_of_one_graph(
    sample_graph, sample_pairs, tmp_path, query_a, query_b, has_shared
):
    ids_a, ids_b = set(sample_graph.select(query_a)), set(sample_graph.select(query_b))
    a = build_graph(tmp_path / "a", [pair for pair in sample_pairs if pair[0] in ids_a])
    b = build_graph(tmp_path / "b", [pair for pair in sample_pairs[::-1] if pair[0] in ids_b])
    expected = sample_graph.compare(ids_a, ids_b, examples=0)
    assert expected.rows and expected.shared == len(ids_a & ids_b) * has_shared
    actual = denograph.compare(a, b, examples=0)
    assert summarize_comparison(actual) == summarize_comparison(expected)


def test_a_graph_of_a_subset_is_compared_with_the_rest(people, tmp_path):
    subset = build_graph(tmp_path, make_pairs("l", 40, "A lady cooks"))
    comparison = denograph.compare(subset, people)
    assert (comparison.a.images, comparison.b.name, comparison.b.images) == (
        40,
        "the rest of people",
        129,
    )
    comparison = denograph.compare(subset.select("in a park"), people.select("at night or lady"))
    assert (comparison.a.images, comparison.b.images) == (
        14,
        len(people.select("at night or lady")) - 14,
    )
    with pytest.raises(InputError, match="the same images"):
        denograph.compare(subset, people.slice("lady"))


def test_shared_images_are_found_despite_a_prefix_and_tokenization(tmp_path):
    shared_pairs = make_pairs("c", 30, "A bird flies")
    rows = [
        f"{image}\t{text} ." for image, text in shared_pairs + make_pairs("d", 20, "A dog runs")
    ]
    (source := tmp_path / "tokens.tsv").write_text("\n".join(["image\tcaption", *rows]))
    a = denograph.build(source, tmp_path / "a", prefix=True)
    pairs = [
        (image, f"{text.lower()}.")
        for image, text in shared_pairs + make_pairs("e", 25, "A cat sleeps")
    ]
    comparison = denograph.compare(a, build_graph(tmp_path, pairs))
    assert (comparison.a.images, comparison.b.images, comparison.shared) == (20, 25, 30)


def test_captions_that_are_not_counted_do_not_distinguish_images(
    sample_graph, sample_pairs, tmp_path
):
    first_captions = dict(reversed(sample_pairs))
    subset = build_graph(
        tmp_path, {image: first_captions[image] for image in sample_graph.select("dog")}
    )
    comparison = denograph.compare(subset, sample_graph)
    assert (comparison.a.images + comparison.b.images, comparison.captions_per_image) == (210, 1)


def test_the_same_photos_with_other_captions_are_not_shared_images(tmp_path):
    human_pairs = make_pairs("p", 40, "A poodle runs", "A boy smiles")
    model_pairs = make_pairs("p", 40, "A cat sleeps", "A boy smiles")
    a, b = build_graph(tmp_path / "a", human_pairs), build_graph(tmp_path / "b", model_pairs)
    comparison = denograph.compare(a, b)
    assert (comparison.a.images, comparison.b.images, comparison.shared) == (40, 40, 0)
    assert {row.text for row in comparison.rows} == {"poodle run", "cat sleep"}


def test_unrelated_corpora_share_no_image_by_chance(tmp_path):
    labels = [f"A photo of a {noun}." for noun in ("dog", "cat", "horse", "bird")]
    corpora = [list(enumerate(random.Random(seed).choices(labels, k=100))) for seed in (1, 2)]
    assert len(set(corpora[0]) & set(corpora[1])) > 10
    shared_pairs = make_pairs("c", 7, "A man fishes")
    a, b = (
        build_graph(
            tmp_path / str(index), [(str(number), text) for number, text in pairs] + shared_pairs
        )
        for index, pairs in enumerate(corpora)
    )
    comparison = denograph.compare(a, b)
    assert (comparison.a.images, comparison.b.images, comparison.shared) == (100, 100, 7)


def test_invalid_comparisons_are_rejected(people, tmp_path):
    other = denograph.build([("1", "A dog runs.")], tmp_path, max_units=2)
    for call, message in (
        (lambda: people.compare("unicorn"), "'unicorn' has no image"),
        (lambda: people.compare("man", "men"), "the same images"),
        (lambda: people.compare("man", fdr=5), "`fdr` must be greater than 0"),
        (lambda: people.compare("man", kind="x"), "unknown kind"),
        (lambda: denograph.compare(people, other), "`max_units`"),
        (lambda: denograph.compare(people, "man"), "expected a graph"),
        (lambda: people.compare("man").plot(tmp_path / "a.csv"), "does not end in .svg"),
    ):
        with pytest.raises(InputError, match=message):
            call()


def test_the_command_prints_and_plots(people, sample_graph, tmp_path):
    address, plot_path = people.address, tmp_path / "plot.svg"
    output = run_command("compare", address, "woman", "man or $x$", "--plot", plot_path)
    assert "more in woman" in output and "40.0%" in output and "in both: 9 images" in output
    assert {"cook", "man or $x$ (60)"} <= set(ElementTree.parse(plot_path).getroot().itertext())
    result = run_json_command(
        "compare", address, sample_graph.address, "--slice", "person", "-k", 1
    )
    assert result["a"] == {"name": "people: person", "images": 169} and len(result["rows"]) == 2
    empty_plot_path = tmp_path / "empty.png"
    assert run_command("compare", address, "in a park", "--kind", "V", "--plot", empty_plot_path)
