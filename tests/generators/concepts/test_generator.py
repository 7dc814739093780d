import pytest

from denograph import ModelError
from denograph.generators import ConceptGenerator
from denograph.generators.concepts.prompts import build_visctg_prompt
from denograph.generators.concepts.retriever import RetrievedCaption
from denograph.models.seq2seq import Seq2Seq
from tests.api.cli.helpers import run_command, run_json_command

MODEL = "google/flan-t5-small"
UNRELATED_CONCEPTS = "tax moon violin swim eleven carpet argue onion bishop ladder frost apply"
CONCEPT_SETS = [
    ["dog", "run", "beach"],
    ["xylophone", "eat", "ice cream", "goose"],
    ["children", "t-shirt"],
]


@pytest.mark.parametrize(
    ("model_name", "separator"), [(MODEL, "</s>"), ("facebook/bart-base", "<s>")]
)
def test_steering_covers_every_concept(indexed_graph, model_name, separator):
    generations = ConceptGenerator(indexed_graph, model_name).generate(CONCEPT_SETS)
    assert [generation.missing for generation in generations] == [[], [], []], generations
    assert len(generations[0].captions) == 4
    assert "xylophone" in generations[1].text.lower()
    assert "t-shirt" in generations[2].text.lower()
    # A separator token inside a caption must not reach the model.
    seq2seq, caption = Seq2Seq(model_name), RetrievedCaption("", "A <s>dog</s>.", [], "")
    prompt = build_visctg_prompt(seq2seq, ["dog", "run"], [caption] * 2)
    token_ids = seq2seq.tokenizer(prompt).input_ids
    assert seq2seq.tokenizer.convert_ids_to_tokens(token_ids[1:-1]).count(separator) == 2


def test_missing_concepts_are_reported_without_steering(sample_graph):
    generator = ConceptGenerator(sample_graph, MODEL, captions=0, steer=False)
    (generation,) = generator.generate([UNRELATED_CONCEPTS])
    assert generation.text and generation.missing
    assert generation.captions == []


def test_captioner_grounds_generation_in_retrieved_photos(knn_captioner, photo_corpus):
    generator = ConceptGenerator(photo_corpus.graph, MODEL, captioner=knn_captioner)
    excluded_ids = photo_corpus.graph.denotation("box")
    unrestricted, restricted = generator.generate([["tent", "hit"]] * 2, without=[[], excluded_ids])
    assert "tent" in unrestricted.text
    assert unrestricted.captions[0].concepts == ["tent", "hit"]
    assert {caption.source for caption in unrestricted.captions} == {"photo"}
    assert restricted.captions
    assert not [caption for caption in restricted.captions if "box" in caption.text]


def test_generate_command_reads_arguments_and_files(sample_graph, tmp_path):
    command = "generate", sample_graph.address, "--model", MODEL
    output = run_command(*command, "Dogs", "frisbee", "catch", "--captions", 1)
    assert "frisbee" in output.splitlines()[0].lower()
    assert output.count("scene") == 1
    (path := tmp_path / "sets.csv").write_text(
        "\ufeffConcept 1,Concept 2\r\ndog,run,\r\n,,\r\nice cream;eat\r\n"
    )
    concept_sets = [result["concepts"] for result in run_json_command(*command, "--file", path)]
    assert concept_sets == [["dog", "run"], ["ice cream", "eat"]]


def test_encoder_only_model_is_rejected(sample_graph):
    with pytest.raises(ModelError, match="cannot load"):
        ConceptGenerator(sample_graph, "sentence-transformers/all-MiniLM-L6-v2")
