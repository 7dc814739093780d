"""Draws a comparison as a dumbbell plot of each phrase's relative frequency on both sides."""

from collections.abc import Sequence
from pathlib import Path
from textwrap import shorten
from typing import Any, NamedTuple

from matplotlib import rc_context
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from denograph.errors import InputError
from denograph.utils.checksums import has_valid_checksum
from denograph.utils.files import stage_with_checksum, validate_output_file

_SIDE_COLOURS = "#2563eb", "#d97706"
_SIDE_MARKERS = "o", "D"
# A dollar sign in a phrase must not start math mode, and text in an SVG stays searchable.
_RC_PARAMS = {"text.parse_math": False, "svg.fonttype": "none", "font.size": 9}


class PlotSeries(NamedTuple):
    """One side of a comparison: its size, and its image count for the phrase of each row."""

    name: str
    image_count: int
    phrase_counts: list[int]


class PlotRow(NamedTuple):
    """A phrase's text, and the index of the series in which it is more frequent."""

    text: str
    series_index: int


def _format_label(text: str) -> str:
    printable = "".join(character if character.isprintable() else " " for character in text)
    return shorten(printable, 50, placeholder="…")


def _draw_figure(rows: Sequence[PlotRow], sides: Sequence[PlotSeries]) -> Any:
    figure = Figure((7.5, 1.3 + 0.24 * len(rows)), dpi=150, layout="constrained")
    axes, y_positions = figure.subplots(), range(len(rows))
    frequencies = [[count / side.image_count for count in side.phrase_counts] for side in sides]
    axes.hlines(y_positions, *frequencies, color="#b9c3d0", linewidth=2, zorder=1)
    legend_handles = [
        axes.scatter(x_positions, y_positions, color=colour, marker=marker, clip_on=False, zorder=3)
        for x_positions, colour, marker in zip(
            frequencies, _SIDE_COLOURS, _SIDE_MARKERS, strict=True
        )
    ]
    axes.set_yticks(y_positions, [_format_label(row.text) for row in rows])
    for label, row in zip(axes.get_yticklabels(), rows, strict=True):
        label.set_color(_SIDE_COLOURS[row.series_index])
    # A square-root scale separates rare phrases and, unlike a logarithmic one, includes 0.
    axes.set_xscale("function", functions=(lambda x: abs(x) ** 0.5, lambda root: root**2))
    axes.set_xticks([0, 0.01, 0.05, 0.1, 0.2, 0.4, 0.6, 0.8, 1])
    axes.xaxis.set_major_formatter(PercentFormatter(1, 0))
    axes.set_xlim(0, min(1, 1.1 * max([0.05, *frequencies[0], *frequencies[1]])))
    axes.set_ylim(max(1, len(rows)) - 0.4, -0.6)
    axes.set_xlabel("images that the phrase describes" if rows else "no phrase tells them apart")
    axes.grid(color="#eef1f5")
    axes.set_axisbelow(True)
    axes.spines[["top", "right"]].set_visible(False)
    names = [f"{_format_label(side.name)} ({side.image_count:,})" for side in sides]
    figure.legend(legend_handles, names, loc="outside upper center", ncols=2, frameon=False)
    return figure


def validate_plot_target(target: Path, overwrite: bool) -> None:
    """Check that a plot may be saved to a file.

    Args:
        target: The output file.
        overwrite: Whether any existing file may be replaced, and not only an unmodified plot.

    Raises:
        InputError: The suffix is not .svg, .png or .pdf, or `target` may not be replaced.
    """
    if target.suffix.lower() not in (".svg", ".png", ".pdf"):
        raise InputError(f"the file name {target} does not end in .svg, .png or .pdf")
    validate_output_file(target, overwrite, has_valid_checksum)


def draw_dumbbell_plot(
    rows: Sequence[PlotRow], sides: Sequence[PlotSeries], target: Path | None, overwrite: bool
) -> Any:
    """Return a Matplotlib figure of `rows` from top to bottom, and save it if `target` is given."""
    if target:
        validate_plot_target(target, overwrite)
    with rc_context(_RC_PARAMS):
        figure = _draw_figure(rows, sides)
        if target:
            with stage_with_checksum(target, target.suffix[1:].lower(), overwrite) as path:
                figure.savefig(path)
    return figure
