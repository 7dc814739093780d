"""The result types of a comparison."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from denograph.graph.query.results import Evidence, PhraseResult
from denograph.reducers.phrase import Phrase
from denograph.utils.notebook import highlight_spans, render_html_table


@dataclass(frozen=True)
class ComparisonSide:
    """One of the two sets of images in a comparison.

    Attributes:
        name: The selection's expression, the graph's name, or a description of a set of ids.
        images: The number of its images that were compared.
    """

    name: str
    images: int


@dataclass(frozen=True)
class Difference(PhraseResult):
    """A phrase whose relative frequency differs significantly between the two sides.

    Attributes:
        side: The side on which the phrase is more frequent.
        count_a: The number of images of side `a` that it describes.
        count_b: The number of images of side `b` that it describes.
        log_odds: The effect size: the natural logarithm of the smoothed odds ratio. It is positive
            for side `a`.
        score: Dunning's G², with Yates's correction.
        q: The lowest false discovery rate at which the difference is significant.
        restatements: Up to five lower-ranked phrases that are redundant with this one.
        examples: Captions from `side` that entail the phrase.
    """

    side: Literal["a", "b"]
    count_a: int
    count_b: int
    log_odds: float
    score: float
    q: float
    restatements: list[Phrase]
    examples: list[Evidence]

    def get_table_cells(self) -> dict[str, Any]:
        """Return this result's row in a notebook table, by column name."""
        return {
            "phrase": self.text,
            "a": self.count_a,
            "b": self.count_b,
            "log odds": self.log_odds,
            "also": self.restatements[:2],
            "example": [highlight_spans(item.caption, item.spans) for item in self.examples[:1]],
        }


@dataclass(frozen=True)
class Comparison:
    """The phrases that distinguish two sets of images, from `denograph.compare`.

    Attributes:
        a: The first side.
        b: The second side.
        shared: The number of images that were in both sets, and were excluded from both.
        captions_per_image: How many of each image's first captions were counted, if the sides
            differ in captions per image. None if all were counted.
        tested: The number of phrases that were frequent enough to test.
        significant: How many of those differ significantly, before any are grouped or filtered.
        fdr: The false discovery rate.
        rows: The top differences of both sides, in descending order of `score`.
    """

    a: ComparisonSide
    b: ComparisonSide
    shared: int
    captions_per_image: int | None
    tested: int
    significant: int
    fdr: float
    rows: list[Difference]

    def _repr_html_(self) -> str:
        return render_html_table(self.rows, title=f"a: {self.a.name}; b: {self.b.name}")

    def plot(self, target: str | os.PathLike[str] | None = None, *, overwrite: bool = False) -> Any:
        """Plot each row's relative frequency on both sides.

        Args:
            target: A .svg, .png or .pdf file to save the plot to. None saves nothing.
            overwrite: Replace any existing file. Otherwise, only an unmodified plot is replaced.

        Returns:
            A `matplotlib.figure.Figure`.

        Raises:
            InputError: `target` has another suffix, may not be replaced, or cannot be written.
        """
        # Matplotlib is slow to import.
        from denograph.graph.audit.plot import PlotRow, PlotSeries, draw_dumbbell_plot

        # The strongest differences of side `a` are at the top, and those of `b` at the bottom.
        rows = [row for row in self.rows if row.side == "a"]
        rows += [row for row in reversed(self.rows) if row.side == "b"]
        sides = (
            PlotSeries(self.a.name, self.a.images, [row.count_a for row in rows]),
            PlotSeries(self.b.name, self.b.images, [row.count_b for row in rows]),
        )
        plot_rows = [PlotRow(row.text, int(row.side == "b")) for row in rows]
        path = Path(target).expanduser() if target else None
        return draw_dumbbell_plot(plot_rows, sides, path, overwrite)
