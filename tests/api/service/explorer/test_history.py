"""After Back, Forward and a reload, each form shows the query that its answer belongs to."""

import pytest

from tests.api.service.conftest import start_server
from tests.api.service.explorer.helpers import (
    expect,
    get_link,
    get_panel,
    open_view,
    wait_until_loaded,
)

pytestmark = pytest.mark.browser

# By view: the first query's URL parameters, and the second query's values by field label.
QUERIES = {
    "entailment": (
        {"premises": "A boy rides a bike.", "hypothesis": "A boy is riding."},
        {"Premise": "A boy rides a red bike.", "Hypothesis": "The boy is not riding a bike."},
    ),
    "similarity": (
        {"a": "A dog runs.", "b": "A poodle runs."},
        {"First sentence": "A man cooks.", "Second sentence": "A cat sleeps."},
    ),
    "select": ({"q": "dog"}, {"Selection": "cat"}),
    "compare": ({"a": "(dog/N)", "b": "beach"}, {"First phrase": "cat", "Second phrase": "sleep"}),
    "differences": ({"a": "dog"}, {"These images": "woman", "Against these": "man", "Kind": "NP"}),
    "reduce": ({"text": "A poodle runs."}, {"Sentence": "A black cat sleeps."}),
    "phrases": ({"q": "dog", "kind": "S"}, {"With the words": "cat", "Kind": "NP"}),
    "search": ({"text": "a dog"}, {"Text": "snow", "Only within": "person"}),
    "generate": ({"concepts": "dog frisbee"}, {"Concepts": "cat sleep"}),
}


def read_state(page):
    """Return each field's value, hidden ones too, and the text of the answer."""
    wait_until_loaded(page)
    fields = page.locator("main :is(input, textarea, select)")
    return fields.evaluate_all("all => all.map(x => x.value)"), page.locator("main").text_content()


def submit_form(page, values):
    for label, value in values.items():
        field = page.locator("main form label", has_text=label).locator("input, textarea, select")
        field.select_option(value) if label == "Kind" else field.fill(value)
    page.locator("main button.primary").click()


def list_hits(page):
    wait_until_loaded(page)
    return get_panel(page, "Nearest images").locator(".id").all_text_contents()


@pytest.mark.parametrize("view", QUERIES)
def test_the_form_matches_the_answer_in_each_history_entry(page, server_url, view):
    parameters, second_query = QUERIES[view]
    open_view(page, server_url, view, **parameters)
    first_state = read_state(page)
    submit_form(page, second_query)
    second_state = read_state(page)
    assert first_state[0] != second_state[0] and first_state[1] != second_state[1]
    page.locator("main form input:visible").first.fill("an unsent draft")
    page.go_back()
    assert read_state(page) == first_state
    page.go_forward()
    assert read_state(page) == second_state
    page.locator("main form :is(input, textarea):visible").first.fill("an unsent draft")
    page.reload()
    assert read_state(page) == second_state


def test_compare_submits_the_restored_phrases(page, server_url):
    open_view(page, server_url, "compare", a="dog", b="beach")
    submit_form(page, {"First phrase": "cat"})
    wait_until_loaded(page)
    page.go_back()
    submit_form(page, {"Second phrase": "run"})
    expect(get_panel(page, "Overlap")).to_contain_text("P(dog | run)")
    page.get_by_role("link", name="Only dog").click()
    page.get_by_label("First phrase").fill("an unsent draft")
    page.go_back()
    expect(page.get_by_role("link", name="Both")).to_have_attribute("aria-current", "true")
    assert page.get_by_label("First phrase").input_value() == "dog"


@pytest.mark.models
def test_a_phrase_typed_after_choosing_a_photo_is_applied(page, photo_corpus):
    tent_images = set(photo_corpus.graph.denotation("tent"))
    with start_server(photo_corpus.graph.address, "--photos", photo_corpus.photos) as (
        server_url,
        _,
    ):
        open_view(page, server_url, "search", text="a green tent")
        page.get_by_label("by a photo").set_input_files(photo_corpus.photos / "46-0.png")
        all_hits, photo_state = list_hits(page), read_state(page)
        assert all_hits[0] == "46-0.png" and not set(all_hits) <= tent_images
        assert page.get_by_label("Text", exact=True).input_value() == ""
        page.get_by_label("Only within").fill("tent")
        page.keyboard.press("Enter")
        assert list_hits(page) == [image for image in all_hits if image in tent_images]
        assert page.get_by_label("by a photo").input_value().endswith("46-0.png")

        page.go_back()
        assert read_state(page) == photo_state
        page.get_by_label("by a photo").set_input_files(photo_corpus.photos / "46-5.png")
        assert list_hits(page)[0] == "46-5.png"
        page.go_back()
        assert read_state(page) == photo_state

        submit_form(page, {"Text": "a green tent"})
        assert list_hits(page)[0] in tent_images
        assert page.get_by_label("by a photo").input_value() == ""
        page.go_back()
        page.reload()
        expect(page.locator(".empty")).to_contain_text("Choose the photo again")


@pytest.mark.models
def test_a_field_without_a_form_keeps_its_applied_value(page, photo_corpus, recognizer_model):
    with start_server(photo_corpus.graph.address, "--recognizer", recognizer_model) as (
        server_url,
        _,
    ):
        open_view(page, server_url, "overview")
        get_link(page.locator("header"), "Situation").click()
        page.get_by_label("Photo").set_input_files(photo_corpus.photos / "61-0.png")
        verb = page.get_by_label("Verb, if you know it")
        verb.fill("pushing")
        verb.press("Enter")
        expect(page.locator(".verdict")).to_have_text("pushing")
        get_link(page, "denograph").click()
        page.go_back()
        assert verb.input_value() == "pushing"
        verb.fill("covering")
        page.go_back()
        page.go_forward()
        wait_until_loaded(page)
        assert page.locator(".verdict").all_text_contents() == [verb.input_value()] == ["pushing"]
