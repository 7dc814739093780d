"""Smatch (Cai and Knight, 2013): triple overlap under the optimal alignment of variables.

The smatch package computes the weight of each pair of variables. Its search is hill climbing with
random restarts, which can score a graph below 1 against itself, so an integer program replaces it.
"""

import logging
import re
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np
import penman
from penman.exceptions import DecodeError
from smatch import compute_pool

from denograph.errors import CorpusError, InputError
from denograph.metrics.amr import build_amr_graph
from denograph.metrics.ngram import compute_f_score
from denograph.reducers.reader import get_shared_reader

# A function from sentences to their graphs in PENMAN notation.
AmrParser = Callable[[list[str]], Sequence[str]]
MAX_VARIABLES = 100
Triple = tuple[str, str, str]
_STRING_PATTERN = r'"(?:[^"\\\n]|\\.)*"'
_COMMENT_PATTERN = re.compile(rf"({_STRING_PATTERN})|(?<![^\s)])#.*")
# In smatch's weights, the key of the triples that one variable pair matches by itself.
_UNARY_KEY = -1
# penman warns about each duplicate triple, which is counted once here.
logging.getLogger("penman").setLevel(logging.ERROR)


class SmatchCounts(NamedTuple):
    """The triple counts from which Smatch is computed.

    Attributes:
        shared: The number of triples that match under the optimal alignment.
        predicted: The number of triples in the scored graphs.
        expected: The number of triples in the references.
    """

    shared: int
    predicted: int
    expected: int

    @staticmethod
    def sum_counts(counts: Iterable[SmatchCounts]) -> SmatchCounts:
        """Add up counts, for a micro-averaged score.

        Args:
            counts: The counts of at least one pair of graphs.

        Returns:
            The sum of each field.
        """
        return SmatchCounts(*map(sum, zip(*counts, strict=True)))

    @property
    def precision(self) -> float:
        """The fraction of predicted triples that match."""
        return self.shared / max(self.predicted, 1)

    @property
    def recall(self) -> float:
        """The fraction of reference triples that match."""
        return self.shared / max(self.expected, 1)

    @property
    def f(self) -> float:
        """The Smatch score: the harmonic mean of precision and recall."""
        return compute_f_score(self.precision, self.recall)


def _extract_triples(graph: penman.Graph) -> tuple[list[Triple], list[Triple], list[Triple]]:
    """Return the distinct instance, attribute and relation triples, in smatch's format."""
    names = {variable: f"v{index}" for index, variable in enumerate(sorted(graph.variables()))}
    if len(names) > MAX_VARIABLES:
        raise InputError(f"a graph has {len(names):,} variables; the limit is {MAX_VARIABLES}")
    concepts = {names[instance.source]: str(instance.target) for instance in graph.instances()}
    attributes = {("top", names[str(graph.top)], "top")} | {
        (role.lower(), names[source], str(value).strip('"').lower())
        for source, role, value in graph.attributes()
    }
    relations = {
        (":domain", names[target], names[source])
        if role.lower() == ":mod"
        else (role.lower(), names[source], names[target])
        for source, role, target in graph.edges()
    }
    instances = [("instance", name, concepts.get(name, "")) for name in names.values()]
    return instances, sorted(attributes), sorted(relations)


def _solve_alignment(weights: dict[tuple[int, int], dict[Any, int]]) -> int:
    """Return the maximum number of matching triples over all one-to-one variable alignments.

    Aligning a variable pair matches `weights[pair][_UNARY_KEY]` triples, and aligning two pairs
    matches another `weights[pair][other_pair]`. The program has a binary column for each of these.
    """
    # SciPy is slow to import.
    from scipy.optimize import Bounds, LinearConstraint, milp
    from scipy.sparse import coo_array

    pair_columns = {pair: column for column, pair in enumerate(weights)}
    gains = [pair_weights.get(_UNARY_KEY, 0) for pair_weights in weights.values()]
    # Each constraint is a list of (column, coefficient). First, a variable has at most one partner.
    constraints: dict[Any, list[tuple[int, int]]] = {}
    for pair, column in pair_columns.items():
        for side in 0, 1:
            constraints.setdefault((side, pair[side]), []).append((column, 1))
    upper_bounds = [1] * len(constraints)
    for pair, pair_weights in weights.items():
        for other_pair, gain in pair_weights.items():
            if other_pair == _UNARY_KEY or pair >= other_pair:
                continue
            # Second, a joint column needs both of its pairs. As a variable has one partner, all
            # columns that join one pair to the same variable share a constraint, which is tighter.
            for anchor, neighbour in (pair, other_pair), (other_pair, pair):
                for side in 0, 1:
                    key = anchor, side, neighbour[side]
                    terms = constraints.setdefault(key, [(pair_columns[anchor], -1)])
                    terms.append((len(gains), 1))
            gains.append(gain)
    upper_bounds += [0] * (len(constraints) - len(upper_bounds))
    rows, columns, coefficients = np.array(
        [(row, *term) for row, terms in enumerate(constraints.values()) for term in terms]
    ).T
    matrix = coo_array((coefficients, (rows, columns)), (len(constraints), len(gains)))
    problem = {"constraints": LinearConstraint(matrix, ub=upper_bounds), "bounds": Bounds(0, 1)}
    # The linear relaxation is much faster, and its solution is usually integral.
    solution = milp(-np.array(gains), **problem, options={"presolve": False})
    if np.abs(solution.x - solution.x.round()).max() > 1e-6:
        solution = milp(-np.array(gains), integrality=1, **problem)
    return round(-float(solution.fun))


def match_graphs(graph: penman.Graph, reference: penman.Graph) -> SmatchCounts:
    predicted, expected = _extract_triples(graph), _extract_triples(reference)
    _, weights = compute_pool(*predicted, *expected, "v", "v")
    shared_count = _solve_alignment(weights)
    return SmatchCounts(shared_count, sum(map(len, predicted)), sum(map(len, expected)))


def _validate_brackets(text: str, source_name: str) -> None:
    """Reject text outside any graph, at which penman would stop without an error."""
    depth = 0
    for line_number, line in enumerate(re.sub(_STRING_PATTERN, '""', text).split("\n"), 1):
        for character in line:
            depth += (character == "(") - (character == ")")
            if depth < 0 or not (depth or character == ")" or character.isspace()):
                raise CorpusError(source_name, f"{character!r} is outside any graph", line_number)


def _parse_penman(text: str, source_name: str) -> list[penman.Graph]:
    """Parse one or more graphs. `source_name` identifies `text` in error messages."""
    text = _COMMENT_PATTERN.sub(r"\1", text)
    _validate_brackets(text, source_name)
    try:
        graphs: list[penman.Graph] = penman.loads(text)
    except DecodeError as error:
        message = f"not PENMAN notation: {error.message}"
        raise CorpusError(source_name, message, error.lineno) from error
    except RecursionError:
        raise CorpusError(source_name, "a graph is nested too deeply") from None
    if not graphs or any(None in graph.variables() or graph.top is None for graph in graphs):
        raise CorpusError(source_name, "a graph or a node is empty")
    return graphs


def smatch(
    graphs: str, references: str, names: Sequence[str] = ("graphs", "references")
) -> SmatchCounts:
    """Score AMR graphs against references.

    >>> smatch("(r / run :ARG0 (d / dog))", "(r / run :ARG0 (c / cat))").f
    0.75

    Args:
        graphs: One or more graphs in PENMAN notation.
        references: Equally many reference graphs, in the same order.
        names: The names of the two texts in error messages, such as their file names.

    Returns:
        The triple counts over all graphs, with the properties `precision`, `recall` and `f`.

    Raises:
        CorpusError: A text is not valid PENMAN notation.
        InputError: The numbers of graphs differ, or a graph has over 100 variables.
    """
    predicted, expected = map(_parse_penman, (graphs, references), names, strict=True)
    if len(predicted) != len(expected):
        raise InputError(
            f"{names[0]} has {len(predicted):,} graphs, but {names[1]} has {len(expected):,}"
        )
    return SmatchCounts.sum_counts(map(match_graphs, predicted, expected, strict=True))


def _parse_sentences(texts: Iterable[str], parser: AmrParser | None) -> dict[str, penman.Graph]:
    """Return the graph of each non-blank text, from `parser` or else from its reading."""
    sentences = [text for text in dict.fromkeys(texts) if text.strip()]
    if parser is None:
        readings = get_shared_reader(None).read_many(sentences)
        return dict(zip(sentences, map(build_amr_graph, readings), strict=True))
    outputs = list(parser(sentences))
    if len(outputs) != len(sentences):
        raise InputError(
            f"`amr_parser` returned {len(outputs)} graphs for {len(sentences)} sentences"
        )
    return {
        sentence: _parse_penman(str(output), f"the parser's graph of {sentence!r}")[0]
        for sentence, output in zip(sentences, outputs, strict=True)
    }


def match_best_references(
    texts: Sequence[str], references: Sequence[Sequence[str]], parser: AmrParser | None = None
) -> list[SmatchCounts]:
    """Parse sentences, and match each with the reference that gives the highest Smatch.

    Args:
        texts: The sentences to score. A blank one matches no triple.
        references: At least one non-blank reference for each sentence.
        parser: An AMR parser. By default, graphs are derived from readings.

    Returns:
        The triple counts of each sentence with its best reference.

    Raises:
        InputError: `parser` returns invalid graphs or too few or many, or a graph has over 100
            variables.
    """
    all_references = (reference for item_references in references for reference in item_references)
    graphs = _parse_sentences([*texts, *all_references], parser)

    @cache
    def match_sentences(text: str, reference: str) -> SmatchCounts:
        if text not in graphs:
            return SmatchCounts(0, 0, sum(map(len, _extract_triples(graphs[reference]))))
        return match_graphs(graphs[text], graphs[reference])

    return [
        max(
            (match_sentences(text, reference) for reference in item_references), key=attrgetter("f")
        )
        for text, item_references in zip(texts, references, strict=True)
    ]
