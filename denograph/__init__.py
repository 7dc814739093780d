"""Visual denotation graphs: the images that each phrase describes, and similarities from those.

The *denotation* of a phrase is the set of images with a caption that entails it. A *denotation
graph* (Young et al., 2014) orders the phrases of a caption corpus by *reductions*, such as
dropping a modifier or replacing a noun with its hypernym, and stores each phrase's denotation.

- Create a graph with `build` or `load`, and change it with `add` and `upgrade`.
- Open it with `open`, query it through `Graph`, and contrast two with `compare`.
- Manage graphs in Neo4j with `push`, `pull`, `list_graphs` and `drop`.
- Analyse a text without a graph with `read`, `read_many`, `reduce` and `entails`.

Every error that the library raises deliberately derives from `DenographError`.

Examples:
    >>> import denograph, tempfile
    >>> captions = [("1", "A poodle runs."), ("2", "A dog sleeps."), ("3", "A woman runs.")]
    >>> with tempfile.TemporaryDirectory() as path, denograph.build(captions, path) as graph:
    ...     list(graph.denotation("dog")), graph.probability("run", given="dog")
    (['1', '2'], 0.5)
"""

from collections.abc import Iterable, Iterator

from denograph.corpus.datasets import SAMPLE
from denograph.errors import (
    CorpusError,
    DenographError,
    GraphReplacedError,
    InputError,
    ModelError,
    ReaderMismatchError,
    StaleIndexError,
    StoreError,
)
from denograph.graph.factory import open_graph as open
from denograph.graph.graph import Graph, compare
from denograph.graph.lifecycle import add, build, load, upgrade
from denograph.graph.transfer import drop, list_graphs, pull, push
from denograph.reducers.phrase import Phrase
from denograph.reducers.reader import get_shared_reader
from denograph.reducers.reading import Reading
from denograph.reducers.reduction import Reduction
from denograph.version import VERSION as __version__

__all__ = [
    "SAMPLE",
    "CorpusError",
    "DenographError",
    "Graph",
    "GraphReplacedError",
    "InputError",
    "ModelError",
    "Phrase",
    "ReaderMismatchError",
    "Reading",
    "Reduction",
    "StaleIndexError",
    "StoreError",
    "__version__",
    "add",
    "build",
    "compare",
    "drop",
    "entails",
    "list_graphs",
    "load",
    "open",
    "pull",
    "push",
    "read",
    "read_many",
    "reduce",
    "upgrade",
]


def read(text: str, *, parser: str | None = None) -> Reading:
    """Parse a text into entities and events, with their semantic roles and character spans.

    Args:
        text: An English caption or phrase of at most 5,000 characters.
        parser: The package name or directory of a spaCy pipeline. None uses the built-in parser.

    Returns:
        The text's reading, with its `entities`, its `events` and the whole as a `phrase`.

    Raises:
        InputError: `text` is empty or too long, or `parser` is not installed.

    Examples:
        >>> [(entity.text, entity.role) for entity in read("A black dog chases a ball.").entities]
        [('black dog', 'agent'), ('ball', 'patient')]
    """
    return get_shared_reader(parser).read(text)


def read_many(texts: Iterable[str], *, parser: str | None = None) -> Iterator[Reading]:
    """Parse texts lazily and in batches, which is many times faster than calling `read` on each.

    Args:
        texts: Any iterable of texts, each as in `read`.
        parser: The package name or directory of a spaCy pipeline. None uses the built-in parser.

    Returns:
        An iterator over the readings, in the order of `texts`.

    Raises:
        InputError: `texts` is a single string. During iteration: a text is empty or too long,
            or `parser` is not installed.
    """
    return get_shared_reader(parser).read_many(texts)


def reduce(text: str, *, parser: str | None = None) -> Iterator[Reduction]:
    """Enumerate the more general phrases that a text reduces to.

    Their number is exponential in the length of the text, so they are generated lazily.

    Args:
        text: An English caption or phrase of at most 5,000 characters.
        parser: The package name or directory of a spaCy pipeline. None uses the built-in parser.

    Returns:
        An iterator over the reductions. Each has its `phrase` and `text`, the `source` phrase
        that it was derived from, and the name of the `rule` that derived it.

    Raises:
        InputError: `text` is empty or too long, or `parser` is not installed.

    Examples:
        >>> [(reduction.text, reduction.rule) for reduction in reduce("a poodle")]
        [('dog', 'hypernym'), ('animal', 'hypernym')]
    """
    return get_shared_reader(parser).reduce(text)


def entails(caption: str, phrase: str | Phrase, *, parser: str | None = None) -> bool:
    """Test whether a caption entails a phrase by the reduction rules alone.

    No corpus statistics are used. For learned entailment, see `denograph.similarity.Entailment`.

    Args:
        caption: The premise, of at most 5,000 characters.
        phrase: The hypothesis, as a text, a phrase key or a `Phrase`.
        parser: The package name or directory of a spaCy pipeline. None uses the built-in parser.

    Returns:
        Whether an image with this caption would be in the denotation of `phrase`.

    Raises:
        InputError: A text is empty, too long or too complex to match, a key is malformed, or
            `parser` is not installed.

    Examples:
        >>> entails("A poodle runs on the beach.", "an animal is running")
        True
    """
    return get_shared_reader(parser).entails(caption, phrase)
