"""The tab-separated files of the original denotation graph, which research code reads.

Those files call a phrase a node, and identify a caption as `image_id#position`.
"""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO, Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from denograph.errors import InputError
from denograph.graph.exports.tables import ExportScope
from denograph.graph.query import measures
from denograph.graph.query.related import get_default_min_images
from denograph.utils.arrays import (
    Array,
    RaggedArray,
    compute_offsets,
    find_split_points,
    iterate_index_batches,
    pack_pairs,
)
from denograph.utils.arrow import StringColumn
from denograph.utils.spool import DiskArray

_PHRASE_PAIRS_PER_BATCH = 1_000_000
_POSTINGS_PER_BATCH = 100_000
_SEPARATOR_PATTERN = "[\t\r\n]"

# Columns of equal length, each row of which becomes one line.
_LineBatch = list[Any]


def _cast_to_strings(values: Any) -> Any:
    return pa.array(values).cast(pa.string())


def _join_rows(offsets: Array, values: Any) -> Any:
    """Join each ragged row with tabs. An empty row becomes null, which adds no cell to its line."""
    lines = pc.binary_join(pa.LargeListArray.from_arrays(offsets, _cast_to_strings(values)), "\t")
    return pc.if_else(np.diff(offsets) > 0, lines, None)


def _write_lines(file: IO[bytes], *columns: Any) -> int:
    """Write one tab-separated line for each row of `columns`, and return the line count."""
    lines = pc.binary_join_element_wise(*map(_cast_to_strings, columns), "\t", null_handling="skip")
    terminated_lines = pc.binary_join_element_wise(lines, "", "\n").cast(pa.large_string())
    file.write(StringColumn(terminated_lines).values)
    return len(lines)


def _format_caption_ids(scope: ExportScope, caption_numbers: Array) -> Any:
    image_numbers, positions = scope.locate_captions(caption_numbers)
    image_ids = scope.get_image_ids(image_numbers)
    return pc.binary_join_element_wise(image_ids, _cast_to_strings(positions), "#")


def _join_supporting_captions(scope: ExportScope, phrase_numbers: Array) -> Any:
    """Return the tab-separated ids of the captions that support each phrase."""
    captions = scope.phrase_source.get_phrase_captions(phrase_numbers)
    return _join_rows(captions.offsets, _format_caption_ids(scope, captions.values))


def _iterate_denotations(scope: ExportScope) -> Iterator[tuple[Array, RaggedArray]]:
    """Yield batches of phrase numbers, with the image numbers of each phrase."""
    batches = zip(scope.iterate_phrase_batches(), scope.iterate_denotation_tables(), strict=True)
    for phrase_numbers, table in batches:
        offsets = compute_offsets(scope.phrase_source.get_image_counts(phrase_numbers))
        yield phrase_numbers, RaggedArray(offsets, table["image"])


def _generate_image_list(scope: ExportScope) -> Iterator[_LineBatch]:
    for image_numbers in scope.iterate_image_batches():
        image_ids = scope.get_image_ids(image_numbers)
        invalid_ids = image_ids.filter(pc.match_substring_regex(image_ids, _SEPARATOR_PATTERN))
        if len(invalid_ids):
            raise InputError(
                f"the image id {invalid_ids[0].as_py()!r:.80} has a tab or a line break, which the "
                "Illinois format cannot represent"
            )
        yield [image_ids]


def _generate_node_index(scope: ExportScope) -> Iterator[_LineBatch]:
    for table in scope.iterate_phrase_tables():
        yield [table["number"], pc.replace_substring_regex(table["text"], _SEPARATOR_PATTERN, " ")]


def _generate_node_tree(scope: ExportScope) -> Iterator[_LineBatch]:
    """Yield each edge's child, rule and parent, and the captions that support the child."""
    for table in scope.iterate_reduction_tables():
        image_counts = scope.phrase_source.get_image_counts(table["child"])
        split_points = find_split_points(image_counts, _POSTINGS_PER_BATCH)
        for rows in np.split(np.arange(len(image_counts)), split_points):
            children = table["child"][rows]
            caption_ids = _join_supporting_captions(scope, children)
            yield [children, table["rule"].take(rows), table["parent"][rows], caption_ids]


def _generate_node_image_map(scope: ExportScope) -> Iterator[_LineBatch]:
    for phrase_numbers, images in _iterate_denotations(scope):
        yield [phrase_numbers, _join_rows(images.offsets, scope.get_image_ids(images.values))]


def _generate_node_caption_map(scope: ExportScope) -> Iterator[_LineBatch]:
    for phrase_numbers in scope.iterate_phrase_batches():
        yield [phrase_numbers, _join_supporting_captions(scope, phrase_numbers)]


def _generate_caption_node_map(scope: ExportScope) -> Iterator[_LineBatch]:
    """Yield each caption's phrases, by sorting all (caption, phrase) pairs on disk."""
    pair_file = DiskArray(np.int64)
    for phrase_numbers in scope.iterate_phrase_batches():
        captions = scope.phrase_source.get_phrase_captions(phrase_numbers)
        pair_file.append(pack_pairs(captions.values, phrase_numbers[captions.row_indices]))
    pairs = pair_file.memory_map()
    pairs.sort()
    for table in scope.iterate_caption_positions():
        # A caption outside the scope supports none of its phrases, so these rows are adjacent.
        caption_numbers = table["number"]
        bounds = np.append(caption_numbers, caption_numbers[-1:] + 1).astype(np.int64)
        if len(offsets := pairs.searchsorted(bounds << 32)):
            phrase_numbers = pairs[offsets[0] : offsets[-1]].astype(np.int32)
            caption_ids = _format_caption_ids(scope, caption_numbers)
            yield [caption_ids, _join_rows(offsets - offsets[0], phrase_numbers)]


def _iterate_cooccurrences(
    scope: ExportScope,
) -> Iterator[tuple[Array, Array, Array, Array, Array]]:
    """Yield batches of x, y, c(x), c(y), c(x,y), for frequent phrases x < y with c(x,y) >= 2."""
    from scipy.sparse import csr_array, vstack  # slow to import, and only this format needs it

    image_count = scope.store.manifest.images
    min_images = get_default_min_images(image_count)
    number_batches, matrix_blocks = [], []
    for phrase_numbers, images in _iterate_denotations(scope):
        rows = np.flatnonzero(images.sizes >= min_images)
        offsets, values = images.take(rows)
        number_batches.append(phrase_numbers[rows])
        shape = len(rows), image_count
        matrix_blocks.append(csr_array((np.ones_like(values), values, offsets), shape))
    numbers, incidence = np.concatenate(number_batches), vstack(matrix_blocks, "csr")
    counts, transposed_incidence = np.diff(incidence.indptr), incidence.T.tocsr()
    batch_size = max(1, _PHRASE_PAIRS_PER_BATCH // max(len(numbers), 1))
    for rows in iterate_index_batches(len(numbers), batch_size):
        joint_counts = (incidence[rows] @ transposed_incidence).tocoo()
        mask = (rows[joint_counts.row] < joint_counts.col) & (joint_counts.data >= 2)
        x, y = rows[joint_counts.row[mask]], joint_counts.col[mask]
        yield numbers[x], numbers[y], counts[x], counts[y], joint_counts.data[mask]


def _write_cooccurrence_files(
    scope: ExportScope, directory: Path, update_progress: Callable[[int], object]
) -> None:
    with (
        (directory / "node-image.cnt").open("wb") as count_file,
        (directory / "node-image.pmi").open("wb") as score_file,
    ):
        for columns in _iterate_cooccurrences(scope):
            *_, x_count, y_count, joint_count = columns
            npmi = measures.compute_npmi(x_count, y_count, joint_count, scope.store.manifest.images)
            scores = npmi, joint_count / y_count, joint_count / x_count
            x, y, x_count_text, y_count_text, joint_count_text = map(_cast_to_strings, columns)
            _write_lines(count_file, x, y, x_count_text, y_count_text, joint_count_text)
            update_progress(_write_lines(score_file, *scores, x_count_text, x, y_count_text, y))


def write_illinois_files(
    scope: ExportScope, directory: Path, update_progress: Callable[[int], object]
) -> None:
    """Write the eight files of the Illinois format.

    Args:
        scope: The phrases and images to export.
        directory: An existing directory for the files.
        update_progress: Called with the line count of each written batch.

    Raises:
        InputError: An image id has a tab or a line break.
    """
    generators = {
        "img.lst": _generate_image_list,
        "node.idx": _generate_node_index,
        "node-tree.txt": _generate_node_tree,
        "node-img.map": _generate_node_image_map,
        "node-cap.map": _generate_node_caption_map,
        "cap-node.map": _generate_caption_node_map,
    }
    for file_name, generate_batches in generators.items():
        with (directory / file_name).open("wb") as file:
            for columns in generate_batches(scope):
                update_progress(_write_lines(file, *columns))
    _write_cooccurrence_files(scope, directory, update_progress)
