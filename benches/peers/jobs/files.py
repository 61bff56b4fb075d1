"""Reading and writing each format."""

import csv
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import propagraph as pg
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq
import scipy.io
import scipy.sparse as sp
from sklearn.datasets import dump_svmlight_file, load_svmlight_file

from .graphs import build_edge_table, build_matrix_with_pandas
from .harness import (
    CHECK_DEGREES,
    SMALL,
    Benchmark,
    build_equality_check,
    build_planted,
    get_sorted_degrees,
    register_job,
    to_scipy_matrix,
)

CHECK_POINTS = build_equality_check("points", lambda table: table.points, np.asarray)


def set_up_edge_list(
    node_count: int,
    directory: Path,
    prefix: str = "",
    name: str = "edges.csv",
    quoting: int = csv.QUOTE_MINIMAL,
    **columns: object,
) -> Benchmark:
    table, path = build_edge_table(node_count), directory / name
    table = prefix + table.astype(str) if prefix else table
    table.assign(**columns).to_csv(path, index=False, quoting=quoting)

    def theirs() -> sp.csr_array:
        table = pa.csv.read_csv(path).to_pandas()
        if prefix:
            return build_matrix_with_pandas(table)
        weights = table.weight if "weight" in table else np.ones(len(table), np.float32)
        matrix = sp.csr_array(
            (weights, (table.source, table.target)), shape=(node_count, node_count)
        )
        return matrix.maximum(matrix.T)

    return Benchmark(lambda: pg.Graph.read(path), theirs, CHECK_DEGREES)


for description, set_up in [
    ("weights", partial(set_up_edge_list, weight=lambda table: 0.001 + table.source % 1000 / 7)),
    ("more columns", partial(set_up_edge_list, kind="follows", since="2020-01-01")),
    ("gzip", partial(set_up_edge_list, name="edges.csv.gz")),
    ("names", partial(set_up_edge_list, prefix="user")),
    ("quoted names", partial(set_up_edge_list, prefix="user", quoting=csv.QUOTE_ALL)),
    ("accented names", partial(set_up_edge_list, prefix="Zoë ")),
]:
    register_job(f"read CSV edges, {description}", "PyArrow and SciPy", (SMALL, 500_000))(set_up)


def set_up_parquet_edges(node_count: int, directory: Path, prefix: str = "") -> Benchmark:
    table, path = build_edge_table(node_count), directory / "edges.parquet"
    (prefix + table.astype(str) if prefix else table).to_parquet(path, index=False)

    def theirs() -> sp.csr_array:
        table = pq.read_table(path)
        if prefix:
            return build_matrix_with_pandas(table.to_pandas())
        ends = table["source"].to_numpy(), table["target"].to_numpy()
        weights = np.ones(len(table), np.float32)
        matrix = sp.csr_array((weights, ends), shape=(node_count, node_count))
        return matrix.maximum(matrix.T)

    return Benchmark(lambda: pg.Graph.read(path), theirs, CHECK_DEGREES)


register_job("read Parquet edges", "PyArrow and SciPy", (SMALL, 4_000_000))(set_up_parquet_edges)
register_job("read Parquet edges, names", "PyArrow and SciPy", (SMALL, 500_000))(
    partial(set_up_parquet_edges, prefix="user")
)


@register_job("read Matrix Market", "SciPy mmread")
def read_matrix_market(node_count: int, directory: Path) -> Benchmark:
    path = directory / "graph.mtx"
    scipy.io.mmwrite(
        path, to_scipy_matrix(build_planted(node_count)[0], weighted=True), symmetry="symmetric"
    )
    return Benchmark(
        lambda: pg.Graph.read(path), lambda: scipy.io.mmread(path).tocsr(), CHECK_DEGREES
    )


@register_job("read .npz", "SciPy load_npz")
def read_npz(node_count: int, directory: Path) -> Benchmark:
    path = directory / "graph.npz"
    sp.save_npz(path, to_scipy_matrix(build_planted(node_count)[0], weighted=True))
    return Benchmark(lambda: pg.Graph.read(path), lambda: sp.load_npz(path), CHECK_DEGREES)


def set_up_write(node_count: int, directory: Path, extension: str) -> Benchmark:
    matrix = to_scipy_matrix(build_planted(node_count)[0], weighted=True)
    graph, ours, theirs = (
        pg.Graph(matrix),
        directory / f"a.{extension}",
        directory / f"b.{extension}",
    )

    def write_table() -> None:
        upper = sp.triu(matrix)
        pa.csv.write_csv(
            pa.table({"source": upper.row, "target": upper.col, "w": upper.data}), theirs
        )

    writers = {
        "csv": write_table,
        "mtx": lambda: scipy.io.mmwrite(theirs, matrix, symmetry="symmetric"),
        "npz": lambda: sp.save_npz(theirs, matrix),
    }
    degrees = (
        lambda _, path=path: get_sorted_degrees(pg.Graph.read(path)) for path in (ours, theirs)
    )
    return Benchmark(
        lambda: graph.write(ours), writers[extension], build_equality_check("degrees", *degrees)
    )


register_job("write CSV edges", "SciPy and PyArrow")(partial(set_up_write, extension="csv"))
register_job("write Matrix Market", "SciPy mmwrite")(partial(set_up_write, extension="mtx"))
register_job("write .npz", "SciPy save_npz", (SMALL, 200_000))(
    partial(set_up_write, extension="npz")
)


@register_job("read labels and match them", "PyArrow and pandas")
def read_labels(node_count: int, directory: Path) -> Benchmark:
    (graph, truth), path = build_planted(node_count), directory / "labels.csv"
    table = pd.DataFrame({"node": graph.names, "label": [f"class {c}" for c in truth]})
    table.sample(frac=1, random_state=0).to_csv(path, index=False)

    def theirs() -> tuple[np.ndarray, np.ndarray]:
        table = pa.csv.read_csv(path).to_pandas()
        return pd.Index(graph.names).get_indexer(table.node), table.label.to_numpy()

    check_labels = build_equality_check(
        "labels", *[lambda pair: pair[1][pair[0].argsort()] == "class 0"] * 2
    )
    return Benchmark(lambda: pg.read_labels(path, graph), theirs, check_labels)


def generate_points(count: int) -> np.ndarray:
    return np.random.default_rng(0).standard_normal((count, 20)).round(5)


@register_job("read CSV points", "PyArrow", (SMALL, 500_000))
def read_table(row_count: int, directory: Path) -> Benchmark:
    path = directory / "points.csv"
    pd.DataFrame(generate_points(row_count)).add_prefix("x_").to_csv(path, index=False)
    return Benchmark(
        lambda: pg.read_points(path), lambda: np.array(pa.csv.read_csv(path)), CHECK_POINTS
    )


@register_job("read LIBSVM points", "scikit-learn load_svmlight_file", (SMALL, 200_000))
def read_libsvm(row_count: int, directory: Path) -> Benchmark:
    path = directory / "points.svm"
    dump_svmlight_file(generate_points(row_count), np.arange(row_count) % 3, str(path))
    return Benchmark(
        lambda: pg.read_points(path), lambda: load_svmlight_file(path)[0].toarray(), CHECK_POINTS
    )
