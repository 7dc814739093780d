"""Runs the built-in pipeline with the same result as `nlp.pipe`, in less than half the time."""

from collections.abc import Iterable, Iterator
from typing import Any

from spacy.language import Language
from spacy.tokens import Doc
from spacy.util import minibatch
from thinc.api import NumpyOps
from threadpoolctl import ThreadpoolController

# Small enough that the encoder's arrays stay in the CPU cache.
ENCODER_BATCH_SIZE = 32
PARSER_BATCH_SIZE = 128


class FastPipeline:
    """A replacement for `Language.pipe`.

    Args:
        nlp: A pipeline of exactly `tok2vec`, `tagger` and `parser`. Its backend is changed.
    """

    def __init__(self, nlp: Language) -> None:
        self._pipes: dict[str, Any] = dict(nlp.pipeline)
        self._thread_controller = ThreadpoolController()
        # NumPy's BLAS has kernels for CPUs that spaCy's BLIS does not support.
        ops = NumpyOps(use_blis=False)
        for pipe in self._pipes.values():
            for layer in pipe.model.walk():
                layer.ops = ops

    def _annotate_batch(self, docs: list[Doc]) -> None:
        encoder, tagger, parser = (self._pipes[name] for name in ("tok2vec", "tagger", "parser"))
        for batch in minibatch(docs, ENCODER_BATCH_SIZE):
            encoder.set_annotations(batch, encoder.predict(batch))
        tagger.set_annotations(docs, tagger.predict(docs))
        # spaCy's parsing loop acquires and releases the GIL for every hidden unit.
        states = active_states = parser.moves.init_batch(docs)
        step_model = parser.model.predict(docs)
        while active_states:
            scores = step_model.predict(active_states)
            active_states = parser.transition_states(active_states, scores)
        step_model.clear_memory()
        parser.set_annotations(docs, states)

    def pipe(self, docs: Iterable[Doc]) -> Iterator[Doc]:
        """Tag and parse tokenized documents in place, and yield them in order."""
        for batch in minibatch(docs, PARSER_BATCH_SIZE):
            # Matrix products this small are slower on several threads.
            with self._thread_controller.limit(limits=1, user_api="blas"):
                if nonempty_docs := [doc for doc in batch if len(doc)]:
                    self._annotate_batch(nonempty_docs)
            yield from batch
