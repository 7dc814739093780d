"""Exercises each view in Chromium."""

import shutil

import pytest

import denograph
from tests.api.service.conftest import start_server
from tests.api.service.explorer.helpers import (
    download_and_parse,
    expect,
    expect_title,
    get_link,
    get_panel,
    open_view,
)
from tests.captions import INJECTION_CAPTIONS

pytestmark = pytest.mark.browser


def test_the_overview_links_to_phrases_and_supports_history(page, server_url):
    page.goto(server_url)
    expect(page.locator(".figures")).to_contain_text("1,050")
    expect(get_link(get_panel(page, "Events"), "run")).to_be_visible()
    get_link(get_panel(page, "Entities"), "person").click()
    expect_title(page).to_have_text("person")
    page.go_back()
    expect_title(page).to_have_text("The corpus")
    page.go_forward()
    expect(page).to_have_title("person · denograph")


def test_search_works_by_keyboard(page, server_url):
    open_view(page, server_url, "overview")
    page.keyboard.press("/")
    page.keyboard.type("dog ru")
    expect(page.get_by_role("option").first).to_contain_text("dog run")
    page.keyboard.press("ArrowDown")
    page.keyboard.press("Enter")
    expect_title(page).to_have_text("dog run")
    page.keyboard.type("/Cats are sleeping\n")
    expect(page.locator(".lead")).to_contain_text("Read from “Cats are sleeping”")
    get_link(page, "Phrases with these words").press("Enter")
    expect_title(page).to_have_text("Phrases")
    page.get_by_label("With the words").fill("dogs")
    page.keyboard.press("Enter")
    expect(get_link(page, "dog run")).to_be_visible()


def test_the_phrase_view_shows_and_saves_its_panels(page, server_url, sample_graph):
    open_view(page, server_url, "phrase", q="dogs running")
    hierarchy, images = get_panel(page, "Hierarchy"), get_panel(page, "Images")
    parent = hierarchy.get_by_role("link", name="animal run:")
    assert parent.bounding_box()["y"] < hierarchy.locator(".centre").bounding_box()["y"]
    expect(hierarchy).to_contain_text("hypernym")
    expect(images.locator("mark").nth(1)).to_contain_text("run")
    expect(images.locator("img").first).to_have_js_property("naturalWidth", 320)
    assert [row[0] for row in sorted(download_and_parse(page, images, "CSV")[1:])] == list(
        sample_graph.denotation("dog run")
    )
    assert "animal run" in list(download_and_parse(page, hierarchy, "SVG").itertext())
    assert ["dog run", "hypernym", "animal run"] in [
        row[:1] + row[3:5] for row in download_and_parse(page, hierarchy, "CSV")
    ]
    related = download_and_parse(page, get_panel(page, "Related phrases"), "CSV")
    assert [row[0] for row in related[1:]] == [
        phrase.text for phrase in sample_graph.related("dog run")
    ]
    parent.click()
    expect_title(page).to_have_text("animal run")
    images.locator(".id").first.click()
    expect(get_panel(page, "Captions").get_by_role("link")).to_have_count(5)


def test_expanding_keeps_the_focus_and_is_stored_in_the_url(page, server_url, sample_graph):
    open_view(page, server_url, "phrase", q="person")
    hierarchy = get_panel(page, "Hierarchy")
    rows = hierarchy.get_by_role("group", name="By constituent").first.locator("circle")
    expect(rows).to_have_count(6)
    hierarchy.get_by_role("link", name="more by constituent").press("Enter")
    expect(rows).to_have_count(18)
    get_link(hierarchy, "Expand adult").press("Enter")
    expect(get_link(hierarchy, "Fold adult")).to_be_focused()
    page.reload()
    expect(hierarchy.get_by_role("link", name="woman:").first).to_be_visible()
    page.go_back()
    expect(get_link(hierarchy, "Expand adult")).to_be_visible()
    expect(rows).to_have_count(18)
    get_panel(page, "Images").get_by_role("button", name="Show more").click()
    expect(get_panel(page, "Images").locator("li")).to_have_count(16)
    get_link(hierarchy, "List all by constituent").click()
    expect_title(page).to_have_text("Children of person")
    page.go_back()
    expect(get_panel(page, "Images").locator("li")).to_have_count(16)
    page.set_viewport_size({"width": 400, "height": 700})
    page.wait_for_function("() => document.querySelector('.picture svg').clientWidth < 400")
    page.go_forward()
    assert (
        len(download_and_parse(page, page, "CSV")) - 1
        == sample_graph.child_counts("person")["constituent"]
    )


def test_the_compare_view_shows_and_saves_the_overlap(page, server_url, sample_graph):
    open_view(page, server_url, "phrase", q="dog")
    get_link(page, "Compare with another").click()
    expect(page.get_by_label("First phrase")).to_have_value("dog")
    page.get_by_label("Second phrase").fill("a beach")
    page.get_by_role("button", name="Compare").click()
    overlap = get_panel(page, "Overlap")
    expect(overlap).to_contain_text(f"P(beach | dog){sample_graph.probability('beach', 'dog'):.3f}")
    assert float(dict(download_and_parse(page, overlap, "CSV"))["nPMI"]) == sample_graph.npmi(
        "dog", "beach"
    )
    assert download_and_parse(page, overlap, "SVG").tag.endswith("svg")
    page.get_by_role("link", name="Only beach").click()
    expect(get_panel(page, "Images")).to_contain_text("No caption of these")
    expected_ids = sample_graph.denotation("beach") - sample_graph.denotation("dog")
    assert {
        row[0] for row in download_and_parse(page, get_panel(page, "Images"), "CSV")[1:]
    } == expected_ids
    open_view(page, server_url, "compare", a="a wave", b="to wave")
    expect(overlap).to_contain_text("P(wave (NP) | wave (V))")
    open_view(page, server_url, "compare", a="a poodle", b="cat")
    expect(get_panel(page, "Reductions to animal")).to_contain_text("hypernym")


@pytest.mark.parametrize(
    ("tab", "example", "expected_text"),
    [
        ("Reduce", "A poodle runs", "hypernymdog run"),
        ("Entailment", "a poodle and an animal", "The rules settle it"),
        ("Entailment", "a statue and a horse", "Not entailed"),
        ("Similarity", "cut an onion", "of 5"),
        ("Generate", "dog frisbee", "Captions that the model read"),
        ("Images", "a dog at the seaside", "cosine 0."),
    ],
)
def test_each_view_answers_its_example_and_its_form(page, server_url, tab, example, expected_text):
    page.goto(server_url)
    get_link(page.locator("header"), tab).click()
    page.get_by_role("link", name=example).click()
    expect(page.locator("main")).to_contain_text(expected_text)
    page.locator("main button.primary").click()
    expect(page.locator("main")).to_contain_text(expected_text)


def test_loading_empty_and_error_states(page, server_url, photo_directory):
    open_view(page, server_url, "phrase", q="a purple dog runs")
    expect(page.locator(".empty")).to_contain_text("No caption")
    expect(get_link(page.locator("table"), "dog run")).to_be_visible()
    open_view(page, server_url, "compare", a="zyzzyva", b="dog")
    expect(get_panel(page, "Overlap")).to_contain_text("nPMIundefined")
    open_view(page, server_url, "phrase", q="(dog/N x")
    expect(page.get_by_role("alert")).to_contain_text("is not one")
    open_view(page, server_url, "search")
    page.get_by_label("by a photo").set_input_files(next(photo_directory.iterdir()))
    expect(page.get_by_role("alert").locator("code")).to_contain_text("--photos DIR")
    pending_routes = []
    page.route("**/v1/graph*", lambda route: pending_routes.append(route), times=1)
    with page.expect_request("**/v1/graph*"):
        get_link(page, "denograph").click()
    expect(page.get_by_role("status")).to_have_text("Loading…")
    pending_routes[0].abort()
    expect(page.get_by_role("alert")).to_contain_text("does not answer")
    page.get_by_role("button", name="Try again").click()
    expect_title(page).to_have_text("The corpus")


def test_a_narrow_window_never_scrolls_horizontally(page, server_url):
    page.set_viewport_size({"width": 360, "height": 700})
    parameters = {
        "q": "dog run",
        "a": "dog",
        "b": "beach",
        "text": "A black dog runs on a long beach.",
    }
    for view in "overview", "phrase", "phrases", "children", "compare", "reduce", "similarity":
        open_view(page, server_url, view, **parameters)
        assert page.evaluate("document.documentElement.scrollWidth") == 360, view


@pytest.mark.parametrize("operation", ["npmi", "npmi_batch"])
def test_the_api_docs_work_offline(page, server_url, operation):
    page.goto(f"{server_url}docs#/measures/{operation}")
    page.get_by_role("button", name="Execute").click()
    expect(page.locator(".live-responses-table")).to_contain_text("a_given_b")


def test_markup_is_escaped_behind_a_token_and_a_root_path(page, photo_directory, tmp_path):
    shutil.copy(next(photo_directory.iterdir()), tmp_path / "p.png")
    markup = '🐕🐕 <img src=x onerror="console.log(1)"> A dog runs.'
    denograph.build([*INJECTION_CAPTIONS, ("p", markup)], graph := tmp_path / "graph")
    settings = {"token": "s3cret", "root_path": "/under"}
    with start_server(graph, "--photos", tmp_path, **settings) as (server_url, _):
        open_view(page, server_url, "phrase", q="dog")
        for token, expected_text in ("wrong", "refused"), ("s3cret", markup):
            page.get_by_label("Token").fill(token)
            page.keyboard.press("Enter")
            expect(page.locator("main")).to_contain_text(expected_text)
        images = get_panel(page, "Images")
        expect(images.locator("mark").first).to_have_text("dog")
        expect(images.locator("img")).to_have_js_property("naturalWidth", 320)
        cells = {cell for row in download_and_parse(page, images, "CSV") for cell in row}
        assert {"'=1+1", f"'{INJECTION_CAPTIONS[0][1]}", markup} <= cells


def test_a_caption_shows_its_votes(page, server_url, photo_corpus):
    open_view(page, server_url, "caption")
    expect(page.get_by_text("no index of photos")).to_be_visible()
    with start_server(photo_corpus.graph.address, "--photos", photo_corpus.photos) as (
        server_url,
        _,
    ):
        open_view(page, server_url, "image", id="46-0.png")
        page.get_by_role("link", name="Write a caption").click()
        expect(page.locator(".verdict")).to_contain_text("red ball")
        expect(get_panel(page, "Its phrases, as the neighbours vote")).to_contain_text("ball")
        expect(get_panel(page, "Nearest photos").locator("img")).to_have_count(6)


def test_a_situation_shows_its_boxes_and_its_other_verbs(page, photo_corpus, recognizer_model):
    with start_server(photo_corpus.graph.address, "--recognizer", recognizer_model) as (
        server_url,
        _,
    ):
        open_view(page, server_url, "situation")
        page.get_by_label("Photo").set_input_files(photo_corpus.photos / "61-0.png")
        expect(page.locator(".verdict")).to_have_text("rolling", timeout=120_000)
        expect(page.locator(".canvas text")).to_have_text(["agent: ball", "item: box"])
        expect(get_panel(page, "Its roles")).to_contain_text("empty")
        page.get_by_role("button", name="pushing").click()
        expect(page.locator(".verdict")).to_have_text("pushing")
        page.get_by_label("Verb, if you know it").fill("<b>covr")
        page.keyboard.press("Enter")
        expect(page.get_by_role("alert")).to_contain_text("'<b>covr'; the nearest: covering")


def test_boxes_and_their_roles_change_the_caption(page, photo_corpus, recap_model):
    with start_server(photo_corpus.graph.address, "--captioner", recap_model) as (server_url, _):
        open_view(page, server_url, "caption")
        page.get_by_label("Photo").set_input_files(photo_corpus.photos / "61-0.png")
        canvas = page.locator(".canvas svg").bounding_box()

        def move_mouse(x, y):
            page.mouse.move(canvas["x"] + x * canvas["width"], canvas["y"] + y * canvas["height"])

        move_mouse(0.97, 0.85), page.mouse.down(), move_mouse(0.53, 0.15), page.mouse.up()
        expect(page.get_by_label("left")).to_have_value("170")
        page.get_by_role("button", name="Find boxes").click()
        expect(page.locator(".offered").first).to_be_attached()
        move_mouse(0.25, 0.5), page.mouse.down(), page.mouse.up()
        expect(page.locator(".verdict")).to_have_text("A blue box is hitting a red ball.")
        page.get_by_label("Role of box 1").select_option("ARG1")
        page.get_by_label("Role of box 2").select_option("ARG0")
        expect(page.locator(".verdict")).to_have_text("A red ball is hitting a blue box.")
        page.get_by_label("Predicate").fill("hut")
        page.keyboard.press("Enter")
        expect(page.get_by_role("alert")).to_contain_text("the nearest: hit")


def test_a_selection_is_saved_and_explored_as_a_slice(page, server_url, sample_graph):
    selection = sample_graph.select("animal and not cat")
    open_view(page, server_url, "select")
    expect(page.get_by_text("no caption mentions it")).to_be_visible()
    page.get_by_label("Selection").fill(selection.name)
    page.keyboard.press("Enter")
    images = get_panel(page, f"{len(selection)} images")
    assert len(download_and_parse(page, images, "CSV")) == 1 + 5 * len(selection)
    get_link(images, "Explore as a slice").click()
    get_link(get_panel(page, "Events"), "run").click()
    count = len(sample_graph.denotation("run") & selection)
    expect(page.locator(".lead")).to_contain_text(f"{count} images, {count / len(selection):.1%}")
    get_link(page, "Use the whole corpus").click()
    expect(page.locator(".lead")).to_contain_text(f"{len(sample_graph.denotation('run'))} images")


def test_differences_are_plotted(page, server_url, sample_graph):
    top_row = sample_graph.compare("dog").rows[0]
    open_view(page, server_url, "differences")
    get_link(page, "dog against the rest").click()
    assert (
        top_row.text
        in download_and_parse(page, get_panel(page, "Share of images"), "SVG").itertext()
    )
    expect(get_link(page.locator("table"), top_row.text)).to_be_visible()
    open_view(page, server_url, "differences", a="dog and")
    expect(page.get_by_role("alert")).to_contain_text("Cannot read the selection")


def test_the_lexicon_view_saves_files_that_build_accepts(page, tmp_path):
    (lexicon_path := tmp_path / "words.csv").write_text("word,hypernyms\ncrane,machine;not bird\n")
    (corpus_path := tmp_path / "rows.csv").write_text(
        "image,caption,split\n1,A crane lifts a zorb.,test\n"
    )
    denograph.build(corpus_path, graph := tmp_path / "graph", lexicon=lexicon_path)
    with start_server(graph) as (server_url, _):
        open_view(page, server_url, "lexicon")
        assert download_and_parse(page, get_panel(page, "Nouns with no hypernym"), "CSV") == [
            ["word", "images", "hypernyms", "synonyms"],
            ["zorb", "1", "", ""],
        ]
        user_words = download_and_parse(page, get_panel(page, "Your own words"), "CSV")
        assert user_words[1] == ["crane", "machine, not bird", ""]
        open_view(page, server_url, "select")
        expect(page.get_by_text("split=test")).to_be_visible()
