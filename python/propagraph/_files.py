"""Files of labels, values, points and features, read as the command reads them."""

from __future__ import annotations

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import TYPE_CHECKING, Any

import numpy as np

from . import _native
from ._classes import as_markers
from ._columns import infer_numeric_dtype, to_object_array
from ._graph import Graph, get_native_names, require_non_negative, require_paths
from ._options import Array, Path, ProgressCallback, ReadOptions, RunContext

if TYPE_CHECKING:
    from typing_extensions import Unpack

_log = logging.getLogger("propagraph")


def read_labels(
    path: Path,
    graph: Graph,
    *,
    threads: int | None = None,
    progress: ProgressCallback | None = None,
    **options: Unpack[ReadOptions],
) -> tuple[Array, Array]:
    """The `nodes` and `labels` that a file gives in a graph, ready for `propagate`.

    Labels are integers if all of them are, and else strings. With `multi_label`, each node has a
    tuple. The reader's notes go to the logger `propagraph`, at the level INFO.
    """
    return _read_seeds(path, graph, False, options, (threads, progress))


def read_values(
    path: Path,
    graph: Graph,
    *,
    threads: int | None = None,
    progress: ProgressCallback | None = None,
    **options: Unpack[ReadOptions],
) -> tuple[Array, Array]:
    """The `nodes` and real `values` that a file gives in a graph, ready for `smooth`."""
    return _read_seeds(path, graph, True, options, (threads, progress))


def _read_seeds(
    path: Path, graph: Graph, is_regression: bool, options: Mapping[str, Any], run: RunContext
) -> tuple[Array, Array]:
    if not isinstance(graph, Graph):
        raise TypeError(f"labels are matched to a Graph, not to a {type(graph).__name__}")
    options = {**options, "missing_label": as_markers(options.get("missing_label"))}
    fields = _native.read_labels(
        path, graph._native, get_native_names(graph), is_regression, options, run
    )
    for note in fields["notes"]:
        _log.info(note)
    return _decode_seeds(fields, graph.names, options)


def _decode_seeds(
    fields: Mapping[str, Any], names: Array, options: Mapping[str, Any]
) -> tuple[Array, Array]:
    if len(fields["added"]):
        names = np.concatenate([names.astype(object), fields["added"].astype(object)])
    positions = fields["positions"].view(np.intp)
    nodes = infer_numeric_dtype(names[positions])
    if len(fields["values"]):
        return nodes, fields["values"]
    labels = fields["classes"][fields["codes"].view(np.intp)]
    if not options.get("multi_label"):
        return nodes, labels
    label_iterator, (_, first_rows, sizes) = (
        iter(labels.tolist()),
        np.unique(positions, True, return_counts=True),
    )
    return nodes[first_rows], to_object_array(
        [tuple(islice(label_iterator, size)) for size in sizes.tolist()]
    )


@dataclass(frozen=True, eq=False)
class PointTable:
    """The result of `read_points`."""

    points: Array
    names: Array
    """Each row's id, or else its number from 0."""
    nodes: Array | None
    """The rows that the file itself labels, by name."""
    labels: Array | None
    """Their labels, or with a `value_column` their values."""
    notes: tuple[str, ...]


def read_points(
    path: Path,
    *,
    use_columns: Sequence[str | int] = (),
    ignore_columns: Sequence[str | int] = (),
    threads: int | None = None,
    progress: ProgressCallback | None = None,
    **options: Unpack[ReadOptions],
) -> PointTable:
    """Reads a table, a NumPy array or a LIBSVM file. All columns but ids and labels are used."""
    columns = {"use_columns": use_columns, "ignore_columns": ignore_columns}
    markers = {"missing_label": as_markers(options.get("missing_label"))}
    fields = _native.read_points(path, {**columns, **options, **markers}, (threads, progress))
    names, seeds, notes = fields["names"], fields["labels"], fields["notes"]
    if seeds is None:
        return PointTable(fields["points"], names, None, None, tuple(notes))
    nodes, labels = _decode_seeds(seeds, names, options)
    return PointTable(fields["points"], names, nodes, labels, (*notes, *seeds["notes"]))


class FeatureFile:
    """The path of `features` or `base_predictions`, with options for reading it."""

    def __init__(
        self,
        path: Path,
        *,
        use_columns: Sequence[str | int] = (),
        ignore_columns: Sequence[str | int] = (),
        **options: Unpack[ReadOptions],
    ) -> None:
        self.path = path
        self.options = {"use_columns": use_columns, "ignore_columns": ignore_columns, **options}


def convert(
    paths: Path | Sequence[Path],
    output: Path,
    *,
    memory: int | None = None,
    threads: int | None = None,
    progress: ProgressCallback | None = None,
    **options: Unpack[ReadOptions],
) -> list[str]:
    """Writes the graph of some files in the format of `output`'s extension, and returns notes.

    The binary format `.pgraph` is written within about `memory` bytes, and loads without parsing.
    """
    memory = None if memory is None else require_non_negative(memory, "memory")
    return _native.convert(require_paths(paths), output, memory, options, (threads, progress))
