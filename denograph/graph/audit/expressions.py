"""Parses a selection expression such as `dog and not (beach or split=test)`.

Each term is replaced by a variable, as in `_0 and not (_1 or _2)`, and Python's parser resolves
the operators' precedence. The resulting syntax tree is interpreted here, never executed.
"""

import ast
import re
from collections.abc import Sequence
from contextlib import suppress
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from denograph.errors import InputError
from denograph.reducers.text import validate_text
from denograph.utils.arrays import Array

MAX_TERMS, _MAX_TOKENS = 30, 150
_KEYWORD = r"(?:and|or|not)(?![^\s()\"])"
_WORD = r'[^\s()"]+'
_WORDS = rf"{_WORD}(?:\s+(?!{_KEYWORD}){_WORD})*"
_TOKEN_PATTERN = re.compile(
    rf'(?P<operator>[()]|{_KEYWORD})|"(?P<quoted>[^"]*)"|(?P<unclosed_quote>")'
    rf'|(?P<unquoted>{_WORDS})(?:(?<=[=<>])\s*"(?P<quoted_value>[^"]*)")?',
    re.IGNORECASE,
)
_CONDITION_PATTERN = re.compile(r"([^=<>!]*)([<>!]?=|[<>])=?(.*)", re.DOTALL)
# The reader would drop these from a phrase, so that "!dog" would select the dogs.
_UNSUPPORTED_OPERATOR_PATTERN = re.compile(r"[!~|&\[\]{}]|(?<!\S)[-'\u2018]")
_SYNTAX_HINT = (
    'Join terms with and, or, and not; quote a phrase that has these words: "black and white"'
)


class AttributeCondition(NamedTuple):
    """A term that compares an image attribute with a value, by =, !=, <, <=, > or >=."""

    name: str
    operator: str
    value: str

    def __str__(self) -> str:
        return "".join(self)


def _parse_term(token: re.Match[str]) -> str | AttributeCondition:
    if token["unclosed_quote"]:
        raise InputError("a quote in the selection does not close")
    text = token["unquoted"] or token["quoted"]
    if condition := _CONDITION_PATTERN.fullmatch(text):
        name, operator, value = condition.groups()
        value = value.strip() + (token["quoted_value"] or "")
        return AttributeCondition(name.strip(), operator, value)
    if unsupported := _UNSUPPORTED_OPERATOR_PATTERN.search(token["unquoted"] or ""):
        raise InputError(f"a selection has no operator {unsupported[0]}. {_SYNTAX_HINT}")
    return validate_text(text)


class SelectionExpression:
    """A parsed Boolean expression, whose `terms` are phrase texts and attribute conditions.

    >>> SelectionExpression('"black and white" and not (on beach or split = test)').terms
    ['black and white', 'on beach', AttributeCondition(name='split', operator='=', value='test')]
    """

    def __init__(self, text: str) -> None:
        self.terms: list[str | AttributeCondition] = []
        python_tokens = []
        for token in _TOKEN_PATTERN.finditer(re.sub("[\u201c\u201d]", '"', validate_text(text))):
            if token["operator"]:
                python_tokens.append(token["operator"].lower())
            else:
                python_tokens.append(f"_{len(self.terms)}")
                self.terms.append(_parse_term(token))
            if len(self.terms) > MAX_TERMS or len(python_tokens) > _MAX_TOKENS:
                raise InputError(f"a selection has at most {MAX_TERMS} terms")
        with suppress(SyntaxError):
            self._tree = ast.parse(" ".join(python_tokens), mode="eval").body
            if not any(isinstance(node, ast.Call | ast.Tuple) for node in ast.walk(self._tree)):
                return
        raise InputError(f"cannot read the selection {text!r:.80}. {_SYNTAX_HINT}")

    def evaluate(self, term_masks: Sequence[Array]) -> Array:
        """Combine a Boolean mask of images for each of `terms` into the expression's mask."""

        def evaluate_node(node: Any) -> Any:
            if isinstance(node, ast.Name):
                return term_masks[int(node.id[1:])]
            if isinstance(node, ast.UnaryOp):
                return ~evaluate_node(node.operand)
            combine = np.logical_and if isinstance(node.op, ast.And) else np.logical_or
            return reduce(combine, map(evaluate_node, node.values))

        return np.asarray(evaluate_node(self._tree))
