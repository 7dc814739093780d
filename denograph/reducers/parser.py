"""Runs a spaCy pipeline over captions, and converts each parse to plain `Token` objects."""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from pathlib import Path

import spacy
from spacy.language import Language
from spacy.tokens import Doc

from denograph.errors import InputError
from denograph.reducers.fast_pipeline import FastPipeline
from denograph.reducers.lexicon import Lexicon, get_lexicon
from denograph.reducers.morphology import get_morphology
from denograph.reducers.resources import DATA_DIRECTORY
from denograph.reducers.syntax.tokens import Token
from denograph.reducers.text import WORD_CACHE_SIZE, normalize_text

BUILTIN_PARSER_DIRECTORY = DATA_DIRECTORY / "parser"
BUILTIN_PARSER_NAME = "denograph_captions"

_CORRECTABLE_WORD_PATTERN = re.compile("[a-z]{4,}")
# The characters that remain when each run of whitespace is collapsed.
_RETAINED_CHARACTER_PATTERN = re.compile(r"\S|(?<=\S)\s")
# HTML tags and entities, ANSI escape sequences, and anything but printable ASCII.
_SPECIAL_TEXT_PATTERN = re.compile(r"</?[a-z]+ ?/?>|&(?:amp|quot|nbsp);|\x1b\[[\d;]*m|[^ -~]")
_ASCII_REPLACEMENTS = dict(zip("\u2018\u2019\u201c\u201d\u0130\ufe0f", "''\"\"I ", strict=True))


def _replace_special_text(match: re.Match[str]) -> str:
    """Blank out emoji and markup, which would be tagged as nouns.

    The replacement has the same length, so that character offsets stay valid.
    """
    if len(match[0]) > 1:
        return ("and" if match[0] == "&amp;" else "").center(len(match[0]))
    is_symbol_or_control = unicodedata.category(match[0]) in ("So", "Sk", "Cc", "Cf", "Cs")
    return " " if is_symbol_or_control else _ASCII_REPLACEMENTS.get(match[0], match[0])


def load_pipeline(name: str | Path) -> Language:
    """Load a spaCy pipeline, without the components that the reader does not use.

    Args:
        name: An installed package, or a pipeline's directory.

    Returns:
        The pipeline.

    Raises:
        InputError: It cannot be loaded, is not English, or lacks a tagger or a parser.
    """
    try:
        nlp = spacy.load(name, exclude=["ner", "lemmatizer", "attribute_ruler", "senter"])
    except (OSError, ValueError) as error:
        cause = str(error).splitlines()[0]
        raise InputError(f"cannot load the spaCy pipeline {str(name)!r}: {cause}") from error
    if nlp.lang != "en" or not {"tagger", "parser"} <= set(nlp.pipe_names):
        raise InputError(f"{str(name)!r} is not an English pipeline with a tagger and a parser")
    return nlp


class Parser:
    """A tagger and dependency parser, with spelling correction and lemmatization.

    Args:
        name: The package or directory of an English spaCy pipeline. None is the built-in one.
        lexicon: The source of canonical forms and user words. None is the built-in one.

    Attributes:
        nlp: The spaCy pipeline.

    Raises:
        InputError: The pipeline cannot be loaded or is unsuitable.
    """

    def __init__(self, name: str | None = None, lexicon: Lexicon | None = None) -> None:
        self._lexicon = lexicon or get_lexicon()
        self.nlp = load_pipeline(name or BUILTIN_PARSER_DIRECTORY)
        self._is_builtin = self.nlp.meta["name"] == BUILTIN_PARSER_NAME
        self._pipeline = FastPipeline(self.nlp) if self._is_builtin else self.nlp
        self._initial_vocabulary_size = len(self.nlp.vocab)
        self._get_token_fields = lru_cache(WORD_CACHE_SIZE)(self._compute_token_fields)

    @property
    def is_vocabulary_full(self) -> bool:
        """Whether the parser should be reloaded, because spaCy never evicts a word."""
        return len(self.nlp.vocab) > self._initial_vocabulary_size + 3 * WORD_CACHE_SIZE

    def _compute_token_fields(
        self, norm_id: int, tag_id: int, dep_id: int
    ) -> tuple[str, str, str, str]:
        """Convert spaCy's string ids to a token's text, lemma, tag and dependency relation."""
        strings, morphology = self.nlp.vocab.strings, get_morphology()
        text, tag = normalize_text(strings[norm_id]), strings[tag_id]
        dep = "neg" if text in ("not", "never") else strings[dep_id]
        lemma = "be" if text == "'s" and tag == "VBZ" else morphology.lemmatize(text, tag)
        canonical = self._lexicon.get_canonical_form(text, lemma)
        if tag.startswith("VB") and morphology.has_word_class(lemma, "v"):
            if not morphology.has_word_class(canonical, "v"):
                canonical = lemma  # the noun "photograph" is `photo`, but the verb is not
        return text, canonical, tag, dep

    def _tokenize_text(self, text: str) -> Doc:
        """Tokenize `text`, and put spelling corrections in the tokens' `norm_`."""
        lower_text = text.lower()
        if self._is_builtin:
            # Case and the final period are removed, so that they cannot change a reading.
            doc = self.nlp.make_doc(lower_text.rstrip(". ") or lower_text)
        else:
            doc = self.nlp.make_doc(lower_text if text.isupper() else text)
        morphology = get_morphology()
        words = _CORRECTABLE_WORD_PATTERN.findall(lower_text)
        if not all(map(morphology.word_classes.__contains__, words)):
            case_marks_names = not (text.isupper() or text.istitle())
            for token in doc:
                is_name = case_marks_names and token.i and text[token.idx].isupper()
                if is_name or token.norm_ in self._lexicon.user_tokens:
                    continue
                if _CORRECTABLE_WORD_PATTERN.fullmatch(token.norm_):
                    token.norm_ = morphology.correct_spelling(token.norm_)
        return doc

    def parse_to_docs(self, texts: Iterable[str]) -> Iterator[Doc]:
        """Tag and parse texts.

        Args:
            texts: Texts whose whitespace is already collapsed to single spaces.

        Returns:
            A lazy iterator of one spaCy document for each text.
        """
        return self._pipeline.pipe(map(self._tokenize_text, texts))

    def parse_to_tokens(self, texts: Sequence[str]) -> Iterator[list[Token]]:
        """Clean, tag, parse and lemmatize texts.

        Args:
            texts: Raw texts.

        Yields:
            Each text's tokens, with offsets into the raw text. `Token.head` is set, and
            `Token.children` is still empty.
        """
        cleaned_texts = [_SPECIAL_TEXT_PATTERN.sub(_replace_special_text, text) for text in texts]
        collapsed_texts = [" ".join(text.split()) for text in cleaned_texts]
        docs = self.parse_to_docs(collapsed_texts)
        for text, collapsed_text, doc in zip(cleaned_texts, collapsed_texts, docs, strict=True):
            rows = doc.to_array(["NORM", "TAG", "DEP", "HEAD", "IDX", "LENGTH"]).tolist()
            tokens = [
                Token(*self._get_token_fields(norm_id, tag_id, dep_id), start, start + length)
                for norm_id, tag_id, dep_id, _, start, length in rows
            ]
            for index, (token, row) in enumerate(zip(tokens, rows, strict=True)):
                if row[3]:  # the offset to the head, as an unsigned 64-bit integer
                    token.head = tokens[(index + row[3]) & 0xFFFFFFFFFFFFFFFF]
            if not text.startswith(collapsed_text):
                offsets = [match.start() for match in _RETAINED_CHARACTER_PATTERN.finditer(text)]
                for token in tokens:
                    token.start, token.end = offsets[token.start], offsets[token.end - 1] + 1
            yield tokens
