"""`Graph`, the public interface to a denotation graph, and `compare`."""

# Some annotations name lazily imported types, which `inspect.signature` would fail to evaluate.
from __future__ import annotations

import os
import time
from collections.abc import Callable, Iterable, Mapping, Sequence, Set
from contextlib import suppress
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Any, Concatenate, Self

import numpy as np

from denograph.corpus.image_ids import format_image_id
from denograph.corpus.records import Image
from denograph.errors import GraphReplacedError, InputError, ReaderMismatchError
from denograph.graph.arguments import (
    resolve_disable_progress,
    validate_count,
    validate_kind,
)
from denograph.graph.audit.selection import (
    ImageSelector,
    Selection,
    resolve_image_set,
    select_images,
)
from denograph.graph.audit.unknown_nouns import find_unknown_nouns
from denograph.graph.manifest import KIND_GROUPS, Manifest
from denograph.graph.query import measures, phrase_search
from denograph.graph.query.backoff import estimate_probability
from denograph.graph.query.denotation import Denotation, ImageSet
from denograph.graph.query.edges import count_children, list_children, list_parents
from denograph.graph.query.neighbourhood import (
    DEFAULT_DOWN,
    DEFAULT_LIMIT,
    DEFAULT_UP,
    Neighbourhood,
    build_neighbourhood,
)
from denograph.graph.query.paths import ReductionPath, find_reduction_path
from denograph.graph.query.phrase_index import PhraseIndex, Query, ResolvedPhrase, flatten_pairs
from denograph.graph.query.related import RelatedRanker
from denograph.graph.query.results import (
    Association,
    CountedPhrase,
    Edge,
    Estimate,
    Evidence,
    Interpretation,
    RelatedPhrase,
    StoredPhrase,
)
from denograph.graph.query.suggestions import find_longest_reductions, find_similar_spellings
from denograph.graph.stores.embedded import EmbeddedStore
from denograph.graph.stores.neo4j.address import get_graph_name
from denograph.graph.stores.protocol import Store
from denograph.reducers.phrase import Phrase
from denograph.reducers.text import normalize_text
from denograph.utils.arrays import Array
from denograph.utils.iterables import collect_items
from denograph.utils.notebook import ResultList

if TYPE_CHECKING:
    from denograph.graph.audit.results import Comparison
    from denograph.graph.exports.dispatch import ExportFocus, ExportResult

# Templates that make the parser read a bare word as a phrase of each kind.
_KIND_TEMPLATES = {"NP": "the {}", "V": "to {}", "VP": "to {}"}


def _build_association[Side: CountedPhrase](
    a: Side, b: Side, shared_count: int, image_count: int
) -> Association[Side]:
    scores = measures.compute_pair_scores(a.count, b.count, shared_count, image_count)
    return Association(a, b, shared_count, image_count, *scores)


def _make_reiterable(value: Any) -> Any:
    """Copy an iterable that may be one-shot, so that a retry sees all of its items."""
    is_reiterable = isinstance(value, Sequence | Set | Mapping)
    if isinstance(value, Iterable) and not is_reiterable:
        return collect_items(value, "the argument")
    return value


def retry_on_replacement[**Parameters, Result](
    method: Callable[Concatenate[Graph, Parameters], Result],
) -> Callable[Concatenate[Graph, Parameters], Result]:
    """Decorate a `Graph` method to restart on the new version if the graph is replaced.

    Each attempt runs on one pinned version from start to end, whatever other threads do.
    """

    @wraps(method)
    def wrapper(graph: Graph, /, *args: Parameters.args, **kwargs: Parameters.kwargs) -> Result:
        if not graph.follows_replacements:
            return method(graph, *args, **kwargs)
        retry_args: Any = [_make_reiterable(value) for value in args]
        retry_kwargs: Any = {name: _make_reiterable(value) for name, value in kwargs.items()}
        while True:
            pinned, start_time = graph._pin_version(), time.monotonic()
            try:
                # Cached data may be a replaced version's, and so may the cause of an error.
                # Checking afterwards saves a round trip, as most lookups include the check.
                try:
                    result = method(pinned, *retry_args, **retry_kwargs)
                except InputError, ReaderMismatchError:
                    pinned.store.require_current(start_time)
                    raise
                pinned.store.require_current(start_time)
                return result
            except GraphReplacedError:
                graph.phrase_index = pinned._open_latest_version().phrase_index

    return wrapper


class Graph:
    """A denotation graph: the phrases of a caption corpus, and the images that each describes.

    Obtain one from `denograph.build`, `denograph.load` or `denograph.open`. A graph is read-only,
    can be pickled, and closes itself when used as a context manager.

    **Queries.** Each phrase argument is a text, a phrase key or a `Phrase`. A text that equals
    the text of a stored phrase, ignoring letter case, resolves without the parser, to the most
    frequent phrase that it spells or inflects. Any other text is parsed. `interpret` shows how a
    query was resolved. Every method that takes one raises `InputError` for a text that is empty
    or too long, or a malformed key. It raises `ReaderMismatchError` if it needs the parser, but
    the graph was built with another version of the parser, lexicon or rules.

    **Stored phrases.** A graph stores the short phrases that recur in its corpus, and answers any
    other by matching it against the captions. Denotations, scores and `parents` are therefore
    exact for every phrase, while `phrases`, `children` and `related` list only stored ones.

    **Kinds.** A phrase is a sentence (`S`), verb phrase (`VP`), verb (`V`), noun phrase (`NP`),
    prepositional phrase (`PP`) or modifier (`MOD`). A `kind` argument ignores letter case.

    **Notation.** The graph has N images. Phrase x describes c(x) of them, and both x and y
    describe c(x,y).

    Attributes:
        assets: The directory for files that survive a rebuild, such as embeddings and indexes.

    Examples:
        >>> import denograph, tempfile
        >>> directory = tempfile.TemporaryDirectory()
        >>> captions = [("1", "A poodle runs."), ("2", "A black dog runs."), ("3", "A cat sleeps.")]
        >>> graph = denograph.build(captions, directory.name)
        >>> [(item.image, item.words) for item in graph.denotation("dogs running").evidence()]
        [('1', ['poodle', 'runs']), ('2', ['dog', 'runs'])]
        >>> sorted(edge.text for edge in graph.parents("dog run"))
        ['animal run', 'dog', 'run']
        >>> graph.npmi("dog", "run"), graph.npmi("dog", "sleep")
        (1.0, -1.0)
        >>> graph.close()
        >>> directory.cleanup()
    """

    def __init__(self, store: Store, assets: Path, follows_replacements: bool = False) -> None:
        """Wrap an open store. Applications call `denograph.open` instead.

        Args:
            store: The storage backend.
            assets: The directory for files that survive a rebuild.
            follows_replacements: Whether queries switch to the new version when the graph at the
                store's address is replaced.
        """
        self.phrase_index = PhraseIndex(store)
        self.assets = assets
        self.follows_replacements = follows_replacements

    def _pin_version(self) -> Graph:
        """Return a graph that shares this one's caches, and never switches to a newer version."""
        pinned = object.__new__(Graph)
        pinned.phrase_index = self.phrase_index
        pinned.assets = self.assets
        pinned.follows_replacements = False
        return pinned

    @property
    def store(self) -> Store:
        """The storage backend. This is not a public interface."""
        return self.phrase_index.store

    @property
    def manifest(self) -> Manifest:
        """The graph's sizes, sources, build settings, content id and build notes."""
        return self.store.manifest

    @property
    def address(self) -> str:
        """The directory or Neo4j address that opens this graph again, without credentials."""
        return self.store.address

    @property
    def _is_embedded(self) -> bool:
        """Whether lookups read memory-mapped files, and so never wait for a network."""
        return isinstance(self.store, EmbeddedStore)

    def _with_assets(self, assets: Path) -> Graph:
        """Return the same version of this graph with another assets directory."""
        return Graph(self.store, assets)

    def _open_latest_version(self) -> Graph:
        """Open the version that is now at this graph's address."""
        return Graph(self.store.reopen(), self.assets)

    def _open_current(self) -> Graph:
        """Return this graph if it is still the current version at its address, else that one."""
        current = self._open_latest_version()
        with suppress(GraphReplacedError):
            self.store.require_current()
            if current.manifest == self.manifest:
                return self
        return current

    def close(self) -> None:
        """Release the graph's files or database connections. Closing a slice has no effect."""
        self.store.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __reduce__(self) -> tuple[type[Graph], tuple[Store, Path, bool]]:
        """Pickle by reference: a copy, or another process, opens the same store again."""
        return Graph, (self.store, self.assets, self.follows_replacements)

    def __repr__(self) -> str:
        sizes = f"{self.manifest.images:,} images, {self.manifest.phrases:,} phrases"
        return f"<Graph {self.address}: {sizes}>"

    # Phrases

    @retry_on_replacement
    def phrase(self, text: Query, kind: str | None = None) -> Phrase:
        """Resolve a query to a phrase.

        Args:
            text: A text, a phrase key or a `Phrase`.
            kind: The required kind, to disambiguate a text such as `wave`, which is both an `NP`
                and a `V`. None accepts any kind.

        Returns:
            The phrase, whether or not the graph stores it.

        Raises:
            InputError: `kind` is unknown, or the query cannot be read as that kind.
        """
        phrase = self.phrase_index.resolve_query(text).phrase
        if kind is None or phrase.kind == (kind := validate_kind(kind)):
            return phrase
        if isinstance(text, str):
            for match in self._list_text_matches(text):
                if match.kind == kind:
                    return match
            template = _KIND_TEMPLATES.get(kind, "{}")
            reparsed = self.phrase_index.reader.read(template.format(text)).phrase
            if reparsed.kind == kind:
                return reparsed
        raise InputError(f"{str(text)!r} reads as {phrase.kind}, not as {kind}")

    def _list_text_matches(self, text: str) -> list[StoredPhrase]:
        return [phrase for _, phrase in self.phrase_index.get_text_matches(normalize_text(text))]

    def _build_interpretation(self, query: Query, resolved: ResolvedPhrase) -> Interpretation:
        phrase = resolved.phrase
        texts = [str(query), phrase.text] if resolved.read_by == "text" else [phrase.text]
        matches = dict.fromkeys(match for text in texts for match in self._list_text_matches(text))
        alternatives = [CountedPhrase(match, match.count) for match in matches if match != phrase]
        image_count = self.phrase_index.count_images(resolved)
        return Interpretation(phrase, image_count, resolved.read_by, alternatives)

    @retry_on_replacement
    def interpret(self, phrase: Query) -> Interpretation:
        """Explain how a query is resolved.

        Args:
            phrase: A text, a phrase key or a `Phrase`.

        Returns:
            The resolved phrase, its image count, the method that resolved it, and the other
            stored phrases that the same text could mean.
        """
        return self._build_interpretation(phrase, self.phrase_index.resolve_query(phrase))

    @retry_on_replacement
    def phrases(self, kind: str | None = None, min_images: int | None = None) -> list[StoredPhrase]:
        """List the stored phrases. On a large graph, prefer the lazy `phrases_with`.

        Args:
            kind: List only phrases of this kind.
            min_images: List only phrases that describe at least this many images.

        Returns:
            The phrases in descending order of their image `count`.

        Raises:
            InputError: `kind` is unknown, or `min_images` is negative.
        """
        return ResultList(self.phrases_with(kind=kind, min_images=min_images or None))

    @retry_on_replacement
    def phrases_with(
        self, words: str = "", *, kind: str | None = None, min_images: int | None = None
    ) -> Sequence[StoredPhrase]:
        """Search for the stored phrases that contain all the given words.

        Args:
            words: Words separated by spaces, in any order and inflection. Articles, copulas and
                possessive determiners are ignored. The empty string matches every phrase.
            kind: Return only phrases of this kind.
            min_images: Return only phrases that describe at least this many images.

        Returns:
            A lazy sequence of the phrases, in descending order of their image `count`.

        Raises:
            InputError: `kind` is unknown, or `min_images` is less than 1.
        """
        return phrase_search.find_phrases_with_words(self.phrase_index, words, kind, min_images)

    @retry_on_replacement
    def complete(self, typed: str, k: int = 10) -> list[StoredPhrase]:
        """Autocomplete a partial query with stored phrases.

        Args:
            typed: The text so far. Its last word is a prefix, unless whitespace follows it.
            k: The maximum number of completions.

        Returns:
            Exact matches, then phrases that start with the typed words, then other phrases that
            contain them. Within each group, frequent phrases come first.

        Raises:
            InputError: `typed` is empty or too long, or `k` is negative.
        """
        return phrase_search.list_completions(self.phrase_index, typed, k)

    @retry_on_replacement
    def nearest(self, phrase: Query, k: int = 5) -> list[CountedPhrase]:
        """Suggest alternatives to a phrase that describes no image.

        Args:
            phrase: A text, a phrase key or a `Phrase`.
            k: The maximum number of suggestions.

        Returns:
            The phrase's longest reductions that describe an image or, if it has none, the
            graph's nouns with the most similar spelling.

        Raises:
            InputError: `k` is negative.
        """
        validate_count("k", k)
        phrase_index = self.phrase_index
        start = phrase_index.resolve_query(phrase).phrase
        return ResultList(
            find_longest_reductions(phrase_index, start, k)
            or find_similar_spellings(phrase_index, start.text, k)
        )

    # Images

    def _find_image_number(self, image_id: str) -> int:
        if (image_number := self.store.find_image_number(format_image_id(image_id))) < 0:
            raise InputError(f"{self.address} has no image {image_id!r}")
        return image_number

    @retry_on_replacement
    def image(self, image: str) -> Image:
        """Look up an image by its id.

        Args:
            image: The image's id.

        Returns:
            The image's `id`, `file` name, `attributes` and `captions`.

        Raises:
            InputError: The graph has no such image.
        """
        return self.store.get_images(np.array([self._find_image_number(image)]))[0]

    @retry_on_replacement
    def image_ids(self) -> list[str]:
        """List the graph's images.

        Returns:
            The ids of all images, in sorted order.
        """
        return self.store.get_image_ids(np.arange(self.manifest.images))

    @retry_on_replacement
    def phrases_of(self, image: str) -> list[StoredPhrase]:
        """List the stored phrases that describe an image.

        Args:
            image: The image's id.

        Returns:
            The phrases in descending order of their image `count`.

        Raises:
            InputError: The graph has no such image.
        """
        image_numbers = np.array([self._find_image_number(image)])
        numbers_by_group = [
            self.store.get_image_phrases(image_numbers, group).values
            for group in range(len(KIND_GROUPS))
        ]
        ranked = phrase_search.sort_by_image_count(
            self.phrase_index, np.concatenate(numbers_by_group)
        )
        return ResultList(self.phrase_index.get_stored_phrases(ranked))

    @retry_on_replacement
    def denotation(self, phrase: Query) -> Denotation:
        """Find the images that a phrase describes: those with a caption that entails it.

        Args:
            phrase: A text, a phrase key or a `Phrase`. It need not be stored.

        Returns:
            A set of image ids, whose `evidence` method gives the supporting captions.
        """
        return Denotation(self.phrase_index, self.phrase_index.resolve_query(phrase))

    @retry_on_replacement
    def shared_evidence(self, a: Query, b: Query, *, limit: int | None = None) -> list[Evidence]:
        """List the supporting captions of the images that two phrases both describe.

        Args:
            a: The first phrase.
            b: The second phrase.
            limit: The maximum number of images. None means all.

        Returns:
            Two consecutive items for each image: the evidence for `a`, then that for `b`.

        Raises:
            InputError: `limit` is negative.
        """
        shared_a, _ = self.denotation(a).split(b)
        shared_b, _ = self.denotation(b).split(a)
        pairs = zip(shared_a.evidence(limit=limit), shared_b.evidence(limit=limit), strict=True)
        return ResultList(evidence for pair in pairs for evidence in pair)

    # Measures

    @retry_on_replacement
    def _count_cooccurrences(
        self, pairs: list[tuple[Query, Query]]
    ) -> tuple[Array, Array, Array, int]:
        """Return c(a), c(b) and c(a,b) for each pair (a, b), and N."""
        denotations, rows_a, rows_b = self.phrase_index.get_pair_denotations(pairs)
        image_count, sizes = self.manifest.images, denotations.sizes
        shared_counts = measures.count_overlaps(denotations, rows_a, rows_b, image_count)
        return sizes[rows_a], sizes[rows_b], shared_counts, image_count

    def npmi(self, a: Query, b: Query) -> float:
        """Compute the normalized pointwise mutual information of two phrases' denotations.

        nPMI(a, b) = ln(N c(a,b) / (c(a) c(b))) / -ln(c(a,b) / N)

        Args:
            a: The first phrase.
            b: The second phrase.

        Returns:
            A symmetric score: -1 for disjoint denotations, 0 for independent ones, and 1 for
            identical ones. NaN if either phrase describes no image.
        """
        return self.npmi_many([(a, b)])[0]

    def npmi_many(self, pairs: Iterable[tuple[Query, Query]]) -> list[float]:
        """Compute `npmi` for a batch, which is much faster than one call for each pair.

        Args:
            pairs: Any iterable of `(a, b)` tuples of phrases.

        Returns:
            The scores, in the order of `pairs`.

        Raises:
            InputError: `pairs` is a single string, or an item is not a pair.
        """
        counts = self._count_cooccurrences(collect_items(pairs, "pairs"))
        return list(measures.compute_npmi(*counts).tolist())

    def probability(self, a: Query, given: Query) -> float:
        """Compute the conditional probability P(a | given) = c(a,given) / c(given).

        Args:
            a: The phrase whose probability is computed.
            given: The conditioning phrase.

        Returns:
            The fraction of the images of `given` that `a` also describes. NaN if either phrase
            describes no image, which is true of most whole sentences: use `estimate` for those.
        """
        return self.probability_many([(a, given)])[0]

    def probability_many(self, pairs: Iterable[tuple[Query, Query]]) -> list[float]:
        """Compute `probability` for a batch, which is much faster than one call for each pair.

        Args:
            pairs: Any iterable of `(a, given)` tuples of phrases.

        Returns:
            P(a | given) for each pair, in the order of `pairs`.

        Raises:
            InputError: `pairs` is a single string, or an item is not a pair.
        """
        *counts, _ = self._count_cooccurrences(collect_items(pairs, "pairs"))
        return list(measures.compute_conditional_probability(*counts).tolist())

    @retry_on_replacement
    def estimate(self, a: Query, given: Query) -> Estimate:
        """Estimate P(a | given), backing off where a phrase describes no image.

        Such a phrase is replaced by the intersection of its most specific stored subphrases, and
        in `given` a rare noun is replaced by a hypernym. If `a` backs off, the result is the
        probability of its subphrases, which overestimates that of the whole.

        Args:
            a: The phrase whose probability is estimated.
            given: The conditioning phrase.

        Returns:
            The probability, with the phrases and counts that it is based on. After backing off,
            it is 1 if `given` reduces to `a`. It is NaN if a phrase has no usable subphrase, or
            if `given` reduces to everything that remains of `a`.
        """
        resolved_a, resolved_given = self.phrase_index.resolve_queries([a, given])
        return estimate_probability(self.phrase_index, resolved_a, resolved_given)

    @retry_on_replacement
    def association(self, a: Query, b: Query) -> Association[Interpretation]:
        """Compute the nPMI and both conditional probabilities of two phrases.

        Args:
            a: The first phrase.
            b: The second phrase.

        Returns:
            The scores, the counts that they are based on, and each query's interpretation.
        """
        phrase_index, image_count = self.phrase_index, self.manifest.images
        resolved_a, resolved_b = phrase_index.resolve_query(a), phrase_index.resolve_query(b)
        images_a = phrase_index.get_image_numbers(resolved_a)
        images_b = phrase_index.get_image_numbers(resolved_b)
        return _build_association(
            self._build_interpretation(a, resolved_a),
            self._build_interpretation(b, resolved_b),
            measures.count_overlap(images_a, images_b, image_count),
            image_count,
        )

    @retry_on_replacement
    def associations(
        self, pairs: Iterable[tuple[Query, Query]]
    ) -> list[Association[CountedPhrase]]:
        """Compute `association` for a batch, without the queries' alternative interpretations.

        Args:
            pairs: Any iterable of `(a, b)` tuples of phrases.

        Returns:
            The scores and counts, in the order of `pairs`.

        Raises:
            InputError: `pairs` is a single string, or an item is not a pair.
        """
        queries = flatten_pairs(collect_items(pairs, "pairs"))
        phrases = [resolved.phrase for resolved in self.phrase_index.resolve_queries(queries)]
        phrase_pairs = list(zip(phrases[::2], phrases[1::2], strict=True))
        *count_columns, image_count = self._count_cooccurrences(list(phrase_pairs))
        rows = zip(phrase_pairs, np.transpose(count_columns).tolist(), strict=True)
        return ResultList(
            _build_association(
                CountedPhrase(a, count_a), CountedPhrase(b, count_b), shared_count, image_count
            )
            for (a, b), (count_a, count_b, shared_count) in rows
        )

    @retry_on_replacement
    def related(
        self,
        phrase: Query,
        k: int = 10,
        *,
        kind: str | None = None,
        min_images: int | None = None,
        raw: bool = False,
    ) -> list[RelatedPhrase]:
        """Rank the stored phrases by their nPMI with a query.

        Redundant results are filtered out: the query's ancestors and descendants, and phrases
        that contain it, even with more general nouns. Of phrases that contain one another or
        share half their images, only the highest-ranked is kept.

        Args:
            phrase: A text, a phrase key or a `Phrase`.
            k: The maximum number of results.
            kind: The kind of the results, where `V` and `VP` count as one. The default is the
                query's kind.
            min_images: The minimum image count of a result. The default is N // 70, clamped to
                the range from 2 to 10.
            raw: Keep redundant results, and rank all kinds unless `kind` is given.

        Returns:
            Phrases that share an image with the query, in descending order of `score`.

        Raises:
            InputError: `k` is negative, `kind` is unknown, or `min_images` is less than 1.
        """
        return RelatedRanker(self.phrase_index, phrase, k, kind, min_images, raw).rank_by_npmi()

    # The hierarchy

    @retry_on_replacement
    def parents(self, phrase: Query) -> list[Edge]:
        """List the phrases that a phrase reduces to in one step, stored or not.

        Args:
            phrase: A text, a phrase key or a `Phrase`.

        Returns:
            The parents with their rules, in ascending order of their image `count`.
        """
        return list_parents(self.phrase_index, phrase)

    @retry_on_replacement
    def children(
        self, phrase: Query, *, rule: str | None = None, offset: int = 0, limit: int | None = None
    ) -> list[Edge]:
        """List the stored phrases that reduce to a phrase in one step.

        Args:
            phrase: A text, a phrase key or a `Phrase`. One that is not stored has no children.
            rule: List only the children by this reduction rule, such as `"hypernym"`.
            offset: The number of children to skip.
            limit: The maximum number of children. None means all.

        Returns:
            The children with their rules, in descending order of their image `count`.

        Raises:
            InputError: `rule` is unknown, or `offset` or `limit` is negative.
        """
        return list_children(self.phrase_index, phrase, rule, offset, limit)

    @retry_on_replacement
    def child_counts(self, phrase: Query) -> dict[str, int]:
        """Count a phrase's `children` by reduction rule.

        Args:
            phrase: A text, a phrase key or a `Phrase`.

        Returns:
            The number of children by rule name. Rules without a child are omitted.
        """
        return count_children(self.phrase_index, phrase)

    @retry_on_replacement
    def path(self, a: Query, b: Query) -> ReductionPath:
        """Find the most specific common ancestor of two phrases, and the reductions up to it.

        The search is bounded, so for long phrases it may return a more general ancestor.

        Args:
            a: The first phrase.
            b: The second phrase.

        Returns:
            The common ancestor as `meeting`, or None there if the search finds none, and the
            edges to it from each phrase.

        Raises:
            InputError: The phrases are too long to search.
        """
        return find_reduction_path(self.phrase_index, a, b)

    @retry_on_replacement
    def neighbourhood(
        self,
        phrase: Query,
        *,
        up: int = DEFAULT_UP,
        down: int = DEFAULT_DOWN,
        limit: int | None = DEFAULT_LIMIT,
    ) -> Neighbourhood:
        """Extract the subgraph around a phrase. A notebook displays it as a diagram.

        Args:
            phrase: A text, a phrase key or a `Phrase`.
            up: The number of levels of ancestors.
            down: The number of levels of stored descendants.
            limit: How many of each phrase's most frequent children to include. None means all.

        Returns:
            The phrases, with the query first, and every reduction between two of them.

        Raises:
            InputError: An argument is negative, or the subgraph exceeds 20,000 phrases.
        """
        return build_neighbourhood(self.phrase_index, phrase, up, down, limit)

    # Auditing

    @retry_on_replacement
    def select(self, query: Query = "", /, **attributes: Any) -> Selection:
        """Select images by a Boolean expression over phrases and image attributes.

        Args:
            query: An expression of at most 30 terms, such as `dog and not (beach or split=test)`,
                or a single phrase key or `Phrase`. A term is a phrase, or compares an attribute
                by `=`, `!=`, `<`, `<=`, `>` or `>=`. Put double quotes around a phrase that
                contains `and`, `or` or `not`. `not` means that no caption mentions the phrase;
                the photo may still show it. The empty string selects all images.
            **attributes: Further conditions of equality, such as `split="test"`.

        Returns:
            A set of image ids, whose `terms` show how each term was resolved.

        Raises:
            InputError: The expression is malformed, or names an attribute or a value that no
                image has.
        """
        return select_images(self.phrase_index, query, attributes)

    @retry_on_replacement
    def slice(self, images: ImageSelector) -> Graph:
        """Create a view that answers as a graph built from a subset of the images would.

        Args:
            images: An expression as in `select`, a `Phrase`, or any iterable of image ids.

        Returns:
            A graph that reads from this one, which must stay open. `denograph.pull` saves it as
            an independent graph.

        Raises:
            InputError: `images` is empty or malformed, or has an id that is not in the graph.
        """
        from denograph.graph.stores.slices import SliceStore  # keeps `import denograph` fast

        if not (subset := resolve_image_set(self.phrase_index, images)):
            raise InputError(f"the slice {subset.name!r:.100} has no image")
        store = SliceStore(self.store, subset.image_numbers, subset.name, subset.defining_phrases)
        return Graph(store, self.assets / f"slice-{store.manifest.content_id}")

    @retry_on_replacement
    def compare(
        self, /, a: ImageSelector, b: ImageSelector | None = None, **options: Any
    ) -> Comparison:
        """Find the phrases whose frequency differs between two subsets of the images.

        Args:
            a: An expression as in `select`, a `Phrase`, or any iterable of image ids.
            b: The other subset, in the same forms. None means all images that are not in `a`.
            **options: `k`, `kind`, `min_images`, `fdr` and `examples`, as in `denograph.compare`.

        Returns:
            The significant differences, the strongest first.

        Raises:
            InputError: A subset is empty or malformed, both are equal, or an option is invalid.
        """
        set_b = _to_image_set(self) if b is None else resolve_image_set(self.phrase_index, b)
        return compare(resolve_image_set(self.phrase_index, a), set_b, **options)

    @retry_on_replacement
    def unknown_nouns(self) -> Sequence[StoredPhrase]:
        """List the corpus's nouns that have no hypernym: the candidates for a user lexicon.

        Returns:
            A lazy sequence of the nouns, in descending order of their image `count`.
        """
        return find_unknown_nouns(self.phrase_index)

    # Exports

    @retry_on_replacement
    def to_networkx(self, phrase: ExportFocus = None, *, min_images: int | None = None) -> Any:
        """Convert the phrase hierarchy to a NetworkX graph.

        Args:
            phrase: A `Neighbourhood`, or a phrase whose default neighbourhood is converted. None
                converts all stored phrases.
            min_images: Omit phrases that describe fewer images.

        Returns:
            A `networkx.DiGraph` with a node for each phrase and an edge for each reduction.

        Raises:
            InputError: `min_images` is less than 1.
        """
        from denograph.graph.exports import dispatch, graphml  # slow: they load every writer

        with dispatch.open_export_scope(self.phrase_index, phrase, min_images, None) as scope:
            return graphml.build_networkx_graph(scope)

    @retry_on_replacement
    def export(
        self,
        target: str | os.PathLike[str],
        phrase: ExportFocus = None,
        *,
        format: str | None = None,
        min_images: int | None = None,
        progress: bool | None = None,
        overwrite: bool = False,
    ) -> ExportResult:
        """Write the graph, or a part of it, in another tool's format.

        Args:
            target: The output file or directory.
            phrase: A `Neighbourhood`, or a phrase whose default neighbourhood is exported. None
                exports the whole graph.
            format: `graphml`, `dot` or `svg`, which write a file, or `parquet`, `neo4j` or
                `illinois`, which write a directory. The default is the suffix of `target`.
            min_images: Omit phrases that describe fewer images.
            progress: Whether to show a progress bar. None shows one only on a terminal.
            overwrite: Replace any existing files. Otherwise, only an unmodified earlier export
                is replaced.

        Returns:
            The `files` that were written, and the numbers of `phrases` and `edges` in them.

        Raises:
            InputError: The format is unknown, `target` may not be replaced or cannot be written,
                `min_images` is less than 1, or there are too many phrases for an SVG.
        """
        from denograph.graph.exports.dispatch import export_graph  # slow: it loads every writer

        path, disable_progress = Path(target).expanduser(), resolve_disable_progress(progress)
        return export_graph(
            self.phrase_index, path, phrase, format, min_images, disable_progress, overwrite
        )


def pin_graph(graph: object) -> Graph:
    """Validate a `graph` argument, and pin it to its current version.

    Code that keeps phrase, caption or image numbers needs this, as they are valid for only one
    version.

    Args:
        graph: The value that the user passed as a graph.

    Returns:
        A graph that raises `GraphReplacedError` rather than switch to a newer version.

    Raises:
        InputError: `graph` is not a `Graph`.
    """
    if not isinstance(graph, Graph):
        raise InputError(f"expected a graph, as from denograph.open, not {graph!r:.60}")
    return graph._pin_version()


def _to_image_set(side: Graph | ImageSet) -> ImageSet:
    """Return an image set unchanged, and for a graph the named set of all its images."""
    from denograph.graph.stores.slices import SliceStore  # keeps `import denograph` fast

    if isinstance(side, ImageSet):
        return side
    phrase_index = pin_graph(side).phrase_index
    store = phrase_index.store
    image_numbers = np.arange(store.manifest.images)
    if isinstance(store, SliceStore):
        name = f"{get_graph_name(store.parent)}: {store.title}"
        return ImageSet(phrase_index, image_numbers, name, store.defining_phrases)
    return ImageSet(phrase_index, image_numbers, get_graph_name(store), [])


def compare(
    a: Graph | ImageSet,
    b: Graph | ImageSet,
    *,
    k: int = 15,
    kind: str | None = None,
    min_images: int | None = None,
    fdr: float = 0.05,
    examples: int = 3,
) -> Comparison:
    """Find the phrases whose frequency differs significantly between two sets of images.

    Phrases are ranked by Dunning's G² over image counts, and the false discovery rate is
    controlled by the Benjamini-Yekutieli procedure. Images that are on both sides are excluded,
    except that a subset is compared with the rest of its superset. If the sides differ in captions
    per image, only the first few captions of each image are counted. Phrases that define a side
    are omitted, and redundant phrases are grouped under the strongest one.

    Args:
        a: A graph, a slice, a selection or a denotation.
        b: The other side, in the same forms. It may come from another graph.
        k: The maximum number of rows for each side.
        kind: Report only phrases of this kind, where `V` and `VP` count as one.
        min_images: Test only phrases that describe this many images of both sides together. The
            default is their number of images // 70, clamped to the range from 2 to 10.
        fdr: The false discovery rate, greater than 0 and at most 1.
        examples: The maximum number of example captions for each row.

    Returns:
        The significant differences, the strongest first.

    Raises:
        InputError: A side is empty, both have the same images, an option is invalid, or the two
            graphs were built with different readers or `max_units`.
    """
    from denograph.graph.audit.comparison import compare_image_sets  # loads SciPy

    set_a, set_b = _to_image_set(a), _to_image_set(b)
    return compare_image_sets(set_a, set_b, k, kind, min_images, fdr, examples)
