"""The commands that query a graph, or the reader alone."""

from itertools import islice
from typing import Any

import click

from denograph.api.cli import output
from denograph.api.cli.options import (
    NON_NEGATIVE,
    POSITIVE,
    graph_argument,
    json_option,
    kind_option,
    min_images_option,
    open_slice,
    parser_option,
    slice_option,
)
from denograph.api.cli.terminal import print_line
from denograph.api.serialization import print_json
from denograph.graph.audit.unknown_nouns import format_lexicon_template
from denograph.graph.graph import Graph
from denograph.graph.query.results import CountedPhrase, Evidence, Interpretation
from denograph.reducers.matching import get_unit_spans
from denograph.reducers.reader import get_shared_reader
from denograph.reducers.reduction import iterate_reductions


def _suggest_phrases(graph: Graph, interpretation: Interpretation) -> list[CountedPhrase]:
    """Return the nearest phrases with images, if the query's denotation is empty."""
    return [] if interpretation.count else graph.nearest(interpretation.phrase)


@click.command("reduce")
@click.argument("text")
@click.option("--limit", default=60, type=NON_NEGATIVE, help="The maximum number of reductions.")
@parser_option
@json_option
def reduce_text(text: str, limit: int, parser: str | None, as_json: bool) -> None:
    """Each edge is labelled with its rule."""
    reader = get_shared_reader(parser)
    reading = reader.read(text)
    reductions = list(islice(iterate_reductions(reading, reader.lexicon), limit + 1))
    reductions, has_more = reductions[:limit], len(reductions) > limit
    if as_json:
        return print_json({"phrase": reading.phrase, "reductions": reductions, "more": has_more})
    output.print_reduction_tree(reading.phrase, reductions, has_more)


@click.command("entails")
@click.argument("caption")
@click.argument("phrase")
@parser_option
@json_option
def check_entailment(caption: str, phrase: str, parser: str | None, as_json: bool) -> None:
    """Only the rules are used. The output includes the caption's supporting words."""
    reader = get_shared_reader(parser)
    reading = reader.read(caption)
    resolved, units = reader.match_phrase(reading, phrase)
    words = Evidence("", caption, get_unit_spans(reading, units or [])).words
    if as_json:
        return print_json({"entails": units is not None, "phrase": resolved, "words": words})
    print_line("yes" if units else "no", "bold")
    print_line(f"phrase: {resolved.text} ({resolved.kind})")
    print_line(f"words: {' '.join(words)}" if units else f"caption: {reading.phrase.text}")


@click.command("show")
@graph_argument
@click.argument("phrase")
@kind_option
@click.option("--limit", default=10, type=NON_NEGATIVE, help="The maximum number of children.")
@click.option("--captions", default=5, type=NON_NEGATIVE, help="The maximum number of captions.")
@slice_option
@json_option
def show_phrase(
    address: str,
    phrase: str,
    kind: str | None,
    limit: int,
    captions: int,
    selection: str | None,
    as_json: bool,
) -> None:
    graph = open_slice(address, selection)
    interpretation = graph.interpret(graph.phrase(phrase, kind) if kind else phrase)
    nearest, resolved = _suggest_phrases(graph, interpretation), interpretation.phrase
    parents, children = graph.parents(resolved), graph.children(resolved, limit=limit)
    evidence = graph.denotation(resolved).evidence(limit=captions)
    if as_json:
        context = {"parents": parents, "children": children, "captions": evidence}
        return print_json({"phrase": interpretation, **context, "nearest": nearest})
    output.print_interpretation(interpretation, nearest)
    output.print_edges("parents", parents if interpretation.count else [])
    output.print_edges("children", children)
    output.print_evidence(evidence)


@click.command("npmi")
@graph_argument
@click.argument("a")
@click.argument("b")
@click.option(
    "--captions", default=0, type=NON_NEGATIVE, help="The number of shared images to show."
)
@slice_option
@json_option
def show_association(
    address: str, a: str, b: str, captions: int, selection: str | None, as_json: bool
) -> None:
    graph = open_slice(address, selection)
    association = graph.association(a, b)
    nearest_a, nearest_b = (
        _suggest_phrases(graph, side) for side in (association.a, association.b)
    )
    evidence = graph.shared_evidence(association.a.phrase, association.b.phrase, limit=captions)
    if as_json:
        nearest = {"a": nearest_a, "b": nearest_b}
        return print_json({**vars(association), "captions": evidence, "nearest": nearest})
    output.print_interpretation(association.a, nearest_a)
    output.print_interpretation(association.b, nearest_b)
    output.print_association(association)
    output.print_evidence(evidence)


@click.command("estimate")
@graph_argument
@click.argument("a")
@click.argument("given")
@slice_option
@json_option
def estimate_probability(
    address: str, a: str, given: str, selection: str | None, as_json: bool
) -> None:
    """A phrase with an empty denotation backs off to its parts."""
    estimate = open_slice(address, selection).estimate(a, given)
    if as_json:
        return print_json(estimate)
    output.print_estimate(estimate)


@click.command("related")
@graph_argument
@click.argument("phrase")
@click.option("-k", "--limit", "k", default=10, type=POSITIVE, help="The number of results.")
@kind_option
@min_images_option
@click.option("--raw", is_flag=True, help="Keep restatements, and rank all kinds.")
@click.option(
    "--measure",
    default="npmi",
    help="npmi, probability, words, cosine, lin, weeds, clarke, balanced, sum or product.",
)
@slice_option
@json_option
def rank_related(
    address: str, phrase: str, measure: str, selection: str | None, as_json: bool, **options: Any
) -> None:
    graph = open_slice(address, selection)
    interpretation = graph.interpret(phrase)
    nearest = _suggest_phrases(graph, interpretation)
    if measure == "npmi":
        related = graph.related(interpretation.phrase, **options)
    else:
        from denograph import similarity  # would slow the start of every other query

        related = similarity.related(graph, interpretation.phrase, measure=measure, **options)
    if as_json:
        return print_json(
            {"phrase": interpretation, "measure": measure, "related": related, "nearest": nearest}
        )
    output.print_interpretation(interpretation, nearest)
    if interpretation.count or related:
        output.print_related(related, "nPMI" if measure == "npmi" else measure)


@click.command("info")
@graph_argument
@click.option("--unknown", is_flag=True, help="List the nouns without a hypernym, as a lexicon.")
@click.option("--limit", default=100, type=POSITIVE, help="The maximum number of unknown nouns.")
@slice_option
@json_option
def show_info(
    address: str, unknown: bool, limit: int, selection: str | None, as_json: bool
) -> None:
    graph = open_slice(address, selection)
    if unknown:
        nouns = [CountedPhrase(noun, noun.count) for noun in graph.unknown_nouns()[:limit]]
        if as_json:
            return print_json(nouns)
        return click.echo("\n".join(format_lexicon_template(nouns)))
    if as_json:
        return print_json(graph.manifest)
    output.print_graph_summary(graph)
    output.print_graph_details(graph)
