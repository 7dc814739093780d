"""Time each feature through Python, HTTP and the CLI. CLI times include process startup."""

import random
import sys
from collections.abc import Callable, Iterator
from functools import cache, partial
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import httpx
import typer

import denograph
from benchmarks.timing import Job, create_command_job, measure_median_times
from denograph.corpus.loader import read_corpus
from denograph.generators import Captioner, ConceptGenerator, SituationRecognizer
from denograph.retrieval import Searcher
from denograph.retrieval.index_store import PHOTOS
from denograph.similarity import Entailment, TextSimilarity
from tests.api.service.conftest import start_server

type HttpCall = Callable[[httpx.Client], httpx.Response]


class FeatureCalls(NamedTuple):
    """The same query through each of the three interfaces."""

    call_python: Job
    send_request: HttpCall
    cli_arguments: list[Any]


def _prepare_get(route: str, **params: Any) -> HttpCall:
    return lambda client: client.get(route, params=params)


def _prepare_post(route: str, **item: Any) -> HttpCall:
    return lambda client: client.post(route, json={"items": [item]})


def _prepare_upload(route: str, photo: Path) -> HttpCall:
    return lambda client: client.post(route, files={"photo": photo.read_bytes()})


def _generate_rounds(
    graph: denograph.Graph, data_directory: Path
) -> Iterator[dict[str, FeatureCalls]]:
    """Yield the calls by feature name. Each round has new inputs, to avoid cache hits."""
    rng, address = random.Random(7), graph.address
    get_instance = cache(lambda feature_class: feature_class(graph))
    coco_images = list(read_corpus(data_directory / "coco/captions_val2017.json.gz").values())
    nouns = [phrase.text for phrase in graph.phrases("NP")[:400] if phrase.text.isalpha()]
    test_images = read_corpus(data_directory / "flickr30k/test.token")
    photos = [
        path
        for path in sorted(data_directory.glob("flickr30k/images/*"))
        if path.name in test_images
    ]
    rng.shuffle(nouns)

    def build_round(
        noun_a: str, noun_b: str, sentence_a: str, sentence_b: str, photo: Path
    ) -> dict[str, FeatureCalls]:
        selection = f'"{noun_a}" and not "{noun_b}"'
        sentence_pairs = [(sentence_a, sentence_b)]
        graph_calls = {
            "show": FeatureCalls(
                lambda: (
                    graph.parents(noun_a),
                    graph.children(noun_a, limit=10),
                    graph.denotation(noun_a).evidence(limit=10),
                ),
                _prepare_get("phrase", phrase=noun_a),
                ["show", address, noun_a],
            ),
            "nPMI": FeatureCalls(
                lambda: graph.association(noun_a, noun_b),
                _prepare_get("npmi", a=noun_a, b=noun_b),
                ["npmi", address, noun_a, noun_b],
            ),
            "related": FeatureCalls(
                lambda: graph.related(noun_a),
                _prepare_get("related", phrase=noun_a),
                ["related", address, noun_a],
            ),
            "estimate, of sentences": FeatureCalls(
                lambda: graph.estimate(sentence_a, sentence_b),
                _prepare_get("estimate", a=sentence_a, given=sentence_b),
                ["estimate", address, sentence_a, sentence_b],
            ),
            "select": FeatureCalls(
                lambda: graph.select(selection).images(limit=20),
                _prepare_get("select", q=selection),
                ["select", address, selection],
            ),
            "related in a new slice": FeatureCalls(
                lambda: graph.slice(noun_a).related(noun_b),
                _prepare_get("related", phrase=noun_b, slice=noun_a),
                ["related", address, noun_b, "--slice", noun_a],
            ),
            "compare": FeatureCalls(
                lambda: graph.compare(noun_a),
                _prepare_get("compare", a=noun_a),
                ["compare", address, noun_a],
            ),
            "similarity": FeatureCalls(
                lambda: get_instance(TextSimilarity).predict(sentence_pairs)[0].evidence,
                _prepare_post("sts", a=sentence_a, b=sentence_b),
                ["sts", address, sentence_a, sentence_b],
            ),
            "entailment": FeatureCalls(
                lambda: get_instance(Entailment).predict(sentence_pairs)[0].evidence,
                _prepare_post("entailment", premise=sentence_a, hypothesis=sentence_b),
                ["nli", address, sentence_a, sentence_b],
            ),
        }
        searcher: Searcher = get_instance(Searcher)
        if not searcher.has_index(PHOTOS):
            return graph_calls
        return graph_calls | {
            "search": FeatureCalls(
                lambda: searcher.search(sentence_a),
                _prepare_get("search", text=sentence_a),
                ["search", address, sentence_a],
            ),
            "generate": FeatureCalls(
                lambda: get_instance(ConceptGenerator).generate([[noun_a, noun_b]]),
                _prepare_post("generate", concepts=[noun_a, noun_b]),
                ["generate", address, noun_a, noun_b],
            ),
            "caption": FeatureCalls(
                lambda: get_instance(Captioner).caption(photo),
                _prepare_upload("caption", photo),
                ["caption", address, photo],
            ),
            "recognize": FeatureCalls(
                lambda: get_instance(SituationRecognizer).recognize(photo),
                _prepare_upload("recognize", photo),
                ["recognize", address, photo],
            ),
        }

    for noun_a, noun_b in zip(nouns[::2], nouns[1::2], strict=False):
        yield build_round(noun_a, noun_b, *rng.choice(coco_images).captions[:2], photos.pop())


def _measure_median(jobs: list[Job]) -> str:
    """Run `jobs`, and format their median milliseconds with two significant digits."""
    (median,) = measure_median_times([job] for job in jobs)
    return f"{float(f'{median:.2g}'):,g}"


def main(data_directory: Path, graph: str, rounds: int = 7) -> None:
    """Print medians in milliseconds. Model features are included if GRAPH has a photo index."""
    all_rounds = list(islice(_generate_rounds(denograph.open(graph), data_directory), rounds))
    executable = Path(sys.executable).with_name("denograph")
    with (
        start_server(graph, generator="") as (url, _),
        httpx.Client(base_url=f"{url}v1", timeout=300) as client,
    ):

        def send_request(calls: FeatureCalls) -> None:
            calls.send_request(client).raise_for_status()

        for name in all_rounds[0]:
            samples = [calls_by_feature[name] for calls_by_feature in all_rounds]
            jobs_by_interface = (
                [calls.call_python for calls in samples],
                [partial(send_request, calls) for calls in samples],
                [create_command_job(executable, *calls.cli_arguments) for calls in samples[:3]],
            )
            print(f"| {name} | {' | '.join(map(_measure_median, jobs_by_interface))} |", flush=True)


if __name__ == "__main__":
    typer.run(main)
