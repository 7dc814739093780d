"""The entry point of a model process. `workers` starts it, and describes the protocol."""

import os
import pickle
import signal
import sys
import threading
import traceback
from collections.abc import Callable
from contextlib import suppress
from functools import cache, cached_property, partial
from importlib.util import find_spec
from io import BytesIO
from queue import SimpleQueue
from typing import Any, BinaryIO

from tqdm import tqdm

from denograph.api.serialization import serialize_result
from denograph.api.service import limits
from denograph.api.service.requests import Argument, ConceptSet, SentencePair
from denograph.api.service.responses import JsonObject, process_batch
from denograph.api.service.settings import ModelSettings
from denograph.errors import DenographError, InputError, ModelError
from denograph.generators import Captioner, ConceptGenerator, SituationRecognizer
from denograph.generators.box_scaling import BoxScaler
from denograph.generators.captioning.box_proposals import BoxProposer
from denograph.generators.captioning.roles import Roles
from denograph.generators.concepts.inputs import validate_concepts
from denograph.graph.graph import Graph
from denograph.models.pair_scorers import PairScorer, load_pair_scorer
from denograph.retrieval import Searcher
from denograph.retrieval.index_store import get_index_mtimes
from denograph.retrieval.photos import Photo, read_thumbnail, read_upright_size
from denograph.similarity import Entailment, TextSimilarity
from denograph.similarity.items import validate_item
from denograph.utils.budget import Budget
from denograph.utils.notebook import get_public_fields

# A new `JobRunner`'s pickled arguments or empty bytes, and the job's name, arguments and budget.
JobCall = tuple[bytes, str, tuple[Any, ...], Budget]
_NICENESS = 15
# Follows "the photo" in error messages.
_UPLOAD_NAME = "that was uploaded"
_FETCH_REMEDY = "Check its name, and run `denograph fetch` on a machine that can reach the hub"
# Inference runs in threads of its own, which do not inherit the job's context.
_running_budget = Budget()


def _predict_pairs(
    predict: Callable[[Any], list[Any]], pairs: list[Any], include_evidence: bool
) -> list[JsonObject]:
    predictions = predict(list(map(validate_item, pairs)))
    if include_evidence:
        return list(map(serialize_result, predictions))
    return [{**get_public_fields(prediction), "evidence": None} for prediction in predictions]


def _decode_thumbnail(upload: bytes) -> Photo:
    return read_thumbnail(
        BytesIO(upload), _UPLOAD_NAME, limits.MAX_PHOTO_SIDE, limits.MAX_PHOTO_PIXELS
    )


def _decode_thumbnail_and_scaler(upload: bytes) -> tuple[Photo, BoxScaler]:
    """Models see a thumbnail, but the API's boxes are in the pixels of the upload."""
    thumbnail = _decode_thumbnail(upload)
    return thumbnail, BoxScaler(read_upright_size(BytesIO(upload), _UPLOAD_NAME), thumbnail.size)


@cache
def _install_torch_hook() -> None:
    """Poll for cancellation before each layer of any network."""
    if find_spec("torch"):
        # torch is optional, and slow to import.
        from torch.nn.modules.module import register_module_forward_pre_hook

        register_module_forward_pre_hook(lambda *_: _running_budget.raise_if_cancelled())


def _make_cancellable[Model](model: Model) -> Model:
    _install_torch_hook()
    return model


class JobRunner:
    """Runs jobs on one version of the graph, and loads each model at its first use.

    A job is a method that the server calls by name, and that returns serialized results.
    """

    def __init__(self, graph: Graph, settings: ModelSettings) -> None:
        self.graph, self._settings = graph, settings
        self._index_mtimes: list[int] = []

    def unload_stale_models(self) -> None:
        """Discard the models that hold an index, if `denograph index` has run since they loaded."""
        if (mtimes := get_index_mtimes(self.graph)) != self._index_mtimes:
            for name in "_searcher", "_generator", "_captioner", "_recognizer":
                vars(self).pop(name, None)
            self._index_mtimes = mtimes

    @cached_property
    def _pair_scorer(self) -> PairScorer | None:
        name = self._settings.encoder
        return _make_cancellable(load_pair_scorer(name)) if name else None

    @cached_property
    def _similarity(self) -> TextSimilarity:
        return TextSimilarity(self.graph, self._pair_scorer)

    @cached_property
    def _entailment(self) -> Entailment:
        return Entailment(self.graph, self._pair_scorer)

    @cached_property
    def _searcher(self) -> Searcher:
        return _make_cancellable(Searcher(self.graph))

    @cached_property
    def _generator(self) -> ConceptGenerator:
        return _make_cancellable(ConceptGenerator(self.graph, self._settings.generator))

    @cached_property
    def _captioner(self) -> Captioner:
        return _make_cancellable(Captioner(self.graph, self._settings.captioner))

    @cached_property
    def _recognizer(self) -> SituationRecognizer:
        recognizer, space = self._settings.recognizer, self._settings.space
        return _make_cancellable(SituationRecognizer(self.graph, recognizer, space=space))

    @cached_property
    def _box_proposer(self) -> BoxProposer:
        return _make_cancellable(BoxProposer(self.graph))

    def predict_similarity(
        self, items: list[SentencePair], include_evidence: bool
    ) -> list[JsonObject]:
        predict = self._similarity.predict

        def process_chunk(chunk: list[SentencePair]) -> list[JsonObject]:
            return _predict_pairs(predict, [(item.a, item.b) for item in chunk], include_evidence)

        return process_batch(process_chunk, items, limits.SENTENCE_BUDGET_FRACTION)

    def predict_entailment(
        self, items: list[Argument], include_evidence: bool, is_approximate: bool
    ) -> list[JsonObject]:
        predict = self._entailment.describes if is_approximate else self._entailment.predict

        def process_chunk(chunk: list[Argument]) -> list[JsonObject]:
            pairs = [(item.premises, item.hypothesis) for item in chunk]
            return _predict_pairs(predict, pairs, include_evidence)

        return process_batch(process_chunk, items, limits.SENTENCE_BUDGET_FRACTION)

    def search_index(self, upload: bytes | None, options: dict[str, Any]) -> list[JsonObject]:
        if upload is not None:
            options["photo"] = _decode_thumbnail(upload)
        hits = serialize_result(self._searcher.search(**options))
        # `photo` is a path on the server, which must not be disclosed.
        return [{name: value for name, value in hit.items() if name != "photo"} for hit in hits]

    def generate_sentences(self, items: list[ConceptSet]) -> list[JsonObject]:
        def process_chunk(chunk: list[ConceptSet]) -> list[JsonObject]:
            concept_sets = [validate_concepts(item.concepts) for item in chunk]
            generations = self._generator.generate(concept_sets, progress=False)
            return list(map(serialize_result, generations))

        return process_batch(process_chunk, items, limits.SENTENCE_BUDGET_FRACTION)

    def caption_photo(self, upload: bytes, roles: Roles) -> JsonObject:
        thumbnail, scaler = _decode_thumbnail_and_scaler(upload)
        thumbnail_roles = scaler.downscale_roles(roles)
        caption = serialize_result(self._captioner.caption(thumbnail, thumbnail_roles)[0])
        return {name: caption[name] for name in ("text", "phrases", "neighbours")}

    def propose_boxes(self, upload: bytes) -> list[JsonObject]:
        thumbnail, scaler = _decode_thumbnail_and_scaler(upload)
        proposals = scaler.upscale_proposals(self._box_proposer.propose_boxes(thumbnail))
        return list(map(serialize_result, proposals))

    def recognize_situation(self, upload: bytes, verb: str) -> JsonObject:
        thumbnail, scaler = _decode_thumbnail_and_scaler(upload)
        if (situation := self._recognizer.recognize(thumbnail, verb)[0]).error:
            raise InputError(situation.error)
        frames = serialize_result(scaler.upscale_frames(situation.frames))
        best_frame = {name: frames[0][name] for name in ("verb", "roles")}
        width, height = scaler.original_size
        return {**best_frame, "frames": frames, "width": width, "height": height}


def _read_calls(pipe: BinaryIO, calls: SimpleQueue[JobCall]) -> None:
    """Runs in a thread, so that a cancellation or the server's exit is seen during a job."""
    budget = Budget()
    try:
        while True:
            if (message := pickle.load(pipe)) is None:
                budget.cancel()
            else:
                runner_arguments, job_name, arguments, cpu_seconds = message
                budget = Budget(cpu_seconds)
                calls.put((runner_arguments, job_name, arguments, budget))
    except EOFError, pickle.UnpicklingError:
        pass
    except Exception:
        traceback.print_exc()
    os._exit(0)


def _run_jobs(calls: SimpleQueue[JobCall], result_pipe: BinaryIO) -> None:
    """Answer each call with the graph's content id, and the job's result or exception."""
    global _running_budget
    runner: JobRunner | None = None
    while True:
        runner_arguments, job_name, arguments, _running_budget = calls.get()
        try:
            if runner_arguments and runner:
                runner.graph.close()
                runner = None
            runner = runner or JobRunner(*pickle.loads(runner_arguments))
            runner.unload_stale_models()
            result = _running_budget.run(partial(getattr(runner, job_name), *arguments))
        except DenographError as error:
            is_missing = isinstance(error, ModelError) and isinstance(error.__cause__, OSError)
            result = ModelError(f"{error} {_FETCH_REMEDY}") if is_missing else error
        except Exception:
            result = RuntimeError(traceback.format_exc())
        pickle.dump((runner and runner.graph.manifest.content_id, result), result_pipe)
        result_pipe.flush()


def main() -> None:
    """Take over standard input and output as the pipes, and run jobs until the input ends."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if sys.platform != "win32":
        os.nice(_NICENESS)
    # tqdm's default lock is a named semaphore, which causes a warning when the process is killed.
    tqdm.set_lock(threading.RLock())
    result_pipe = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # what a library prints must stay out of the pipe
    # A blocked read of stdin itself would deadlock libraries that access it while they load.
    call_pipe, call_queue = os.fdopen(os.dup(0), "rb"), SimpleQueue[JobCall]()
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    threading.Thread(target=_read_calls, args=(call_pipe, call_queue), daemon=True).start()
    with suppress(BrokenPipeError):
        _run_jobs(call_queue, result_pipe)


if __name__ == "__main__":
    main()
