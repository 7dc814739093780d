"""The reader, which converts both captions and queries to readings."""

import gc
import sys
from collections.abc import Iterable, Iterator
from functools import cached_property, lru_cache
from importlib import import_module
from itertools import islice, repeat
from pathlib import Path
from typing import TYPE_CHECKING, Any

from msgspec import msgpack
from xxhash import xxh3_64, xxh3_64_hexdigest

from denograph.errors import InputError
from denograph.reducers import labels as lb
from denograph.reducers.lexicon import Lexicon, LexiconEntries, get_lexicon
from denograph.reducers.matching import Matcher
from denograph.reducers.phrase import Phrase
from denograph.reducers.reading import Reading
from denograph.reducers.reduction import Reduction, iterate_reductions
from denograph.reducers.resolution import resolve_queries
from denograph.reducers.text import validate_text
from denograph.utils.iterables import iterate_items

if TYPE_CHECKING:
    from denograph.reducers.parser import Parser

# Graphs store this. Increment it when the parser, lexicon or rules change any reading or reduction:
# tests/reducers/test_snapshot.py fails until then.
READER_VERSION = 2
# The number of texts that are validated and parsed together.
CHUNK_SIZE = 2048


def _hash_files(paths: Iterable[Path]) -> str:
    """Hash the contents of the regular files among `paths`, ignoring the style of line endings."""
    digest = xxh3_64()
    for path in sorted(paths):
        if path.is_file():
            digest.update(path.read_bytes().replace(b"\r\n", b"\n"))
    return digest.hexdigest()


def _identify_pipeline(name: str) -> str:
    """Return a hash of a spaCy pipeline's directory, or its package's name and version."""
    if Path(name).is_dir():
        return _hash_files(Path(name).rglob("*"))
    from importlib.metadata import PackageNotFoundError, version  # slow to import

    try:
        return f"{name} {version(name)}"
    except PackageNotFoundError as error:
        raise InputError(f"the spaCy pipeline {name!r} is not installed") from error


def _import_without_dependency(module: str, dependency: str) -> None:
    """Import `module` as if `dependency` were not installed, unless that is already imported."""
    if dependency not in sys.modules:
        sys.modules[dependency] = None  # type: ignore[assignment]
        try:
            import_module(module)
        finally:
            del sys.modules[dependency]


class Reader:
    """A parser and a lexicon, each loaded on first use. `get_shared_reader` returns a cached one.

    Args:
        parser: The package or directory of an English spaCy pipeline. None is the built-in parser.
        entries: The user's lexicon.

    Attributes:
        parser_name: The `parser` argument.
        entries: The `entries` argument.
        blocks_torch_import: A process-wide switch that hides torch from spaCy, which halves its
            import time. Pipelines that need torch then fail, so only processes that run nothing
            but denograph set it.
    """

    blocks_torch_import = False

    def __init__(self, parser: str | None = None, entries: LexiconEntries = ()) -> None:
        self.parser_name, self.entries = parser, entries

    def __reduce__(self) -> tuple[Any, tuple[str | None, LexiconEntries]]:
        return get_shared_reader, (self.parser_name, self.entries)

    @cached_property
    def lexicon(self) -> Lexicon:
        """The built-in lexicon, extended by `entries`."""
        return get_lexicon(self.entries)

    @cached_property
    def parser(self) -> Parser:
        """The parser. The first access imports spaCy and loads the pipeline."""
        if self.blocks_torch_import and not self.parser_name:
            _import_without_dependency("thinc.compat", "torch")
        from denograph.reducers.parser import Parser  # imports spaCy

        return Parser(self.parser_name, self.lexicon)

    @cached_property
    def fingerprint(self) -> dict[str, str]:
        """Identifiers of the reader's version, parser and lexicon, as a manifest stores them."""
        return {
            "version": str(READER_VERSION),
            "parser": _identify_pipeline(self.parser_name) if self.parser_name else "built-in",
            "lexicon": xxh3_64_hexdigest(msgpack.encode(self.entries)),
        }

    def read_many(self, texts: Iterable[str]) -> Iterator[Reading]:
        """Read texts in batches, which is many times faster than one by one.

        Args:
            texts: Any iterable of texts. It is consumed `CHUNK_SIZE` texts at a time.

        Returns:
            A lazy iterator of one reading for each text.

        Raises:
            InputError: `texts` is a single string, or, during iteration, a text is invalid.
        """
        return self._read_chunks(iterate_items(texts, "texts"))

    def _read_chunks(self, texts: Iterator[str]) -> Iterator[Reading]:
        # Importing the syntax modules would slow every command's start.
        from denograph.reducers.interpreter import interpret_parse

        while chunk := [validate_text(text) for text in islice(texts, CHUNK_SIZE)]:
            if self.parser.is_vocabulary_full:
                vars(self).pop("parser", None)
                gc.collect()  # a spaCy pipeline has many reference cycles
            parses = self.parser.parse_to_tokens(chunk)
            yield from map(interpret_parse, chunk, parses, repeat(self.lexicon))

    def read(self, text: str) -> Reading:
        """Read one text.

        Args:
            text: A caption or a query.

        Returns:
            Its reading.

        Raises:
            InputError: The text is empty, too long, or not a string.
        """
        return next(self.read_many([text]))

    def reduce(self, text: str) -> Iterator[Reduction]:
        """Read a text and enumerate its reductions.

        Args:
            text: A caption or a query.

        Returns:
            A lazy iterator, as from `iterate_reductions`.

        Raises:
            InputError: The text is empty, too long, or not a string.
        """
        return iterate_reductions(self.read(text), self.lexicon)

    def match_phrase(
        self, reading: Reading, phrase: str | Phrase
    ) -> tuple[Phrase, list[int] | None]:
        """Resolve a query as a graph of this caption alone would, and match it in the caption.

        A query that is the word of one of the caption's labels means that label.

        Args:
            reading: The caption's reading.
            phrase: A text, a key or a phrase.

        Returns:
            The resolved phrase, and the index in `reading.units` for each of its units. The second
            is None if the caption does not support the phrase.

        Raises:
            InputError: The query is invalid, or too complex to match.
        """

        def find_label_phrase(text: str) -> Phrase | None:
            labels = {label for unit in reading.units for label in unit.labels}
            candidates = [Phrase((label,)) for label in labels if lb.get_word(label) == text]
            nodes = [candidate for candidate in candidates if candidate.is_node]
            return min(nodes, key=lambda node: node.id, default=None)

        ((resolved_phrase, _),) = resolve_queries(
            [phrase], lambda texts: list(map(find_label_phrase, texts)), self.read_many
        )
        return resolved_phrase, Matcher(resolved_phrase)(reading)

    def entails(self, caption: str, phrase: str | Phrase) -> bool:
        """Decide by the rules whether a caption supports a phrase.

        Args:
            caption: The caption's text.
            phrase: A text, a key or a phrase.

        Returns:
            Whether an image with this caption is in the phrase's denotation.

        Raises:
            InputError: Either argument is invalid, or the phrase is too complex to match.
        """
        return self.match_phrase(self.read(caption), phrase)[1] is not None


_get_cached_reader = lru_cache(8)(Reader)


def get_shared_reader(parser: str | None = None, entries: LexiconEntries = ()) -> Reader:
    """Return the process's shared `Reader` for these arguments, so that a pipeline loads once."""
    return _get_cached_reader(parser, entries)
