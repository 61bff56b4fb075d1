"""Graph construction from tables, and graph operations that SciPy also provides."""

from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import propagraph as pg
import scipy.sparse as sp
from scipy.sparse import csgraph

from .harness import (
    CHECK_DEGREES,
    LARGE,
    SMALL,
    Benchmark,
    build_equality_check,
    build_planted,
    register_job,
    to_scipy_matrix,
)

PANDAS_PEER = "pandas factorize and SciPy"


def build_edge_table(node_count: int, text: bool = False) -> pd.DataFrame:
    endpoints = np.random.default_rng(0).permutation(
        np.array(build_planted(node_count)[0].edges()[:2]).T
    )
    table = pd.DataFrame(endpoints, columns=["source", "target"])
    return "user" + table.astype(str) if text else table


def build_matrix_with_pandas(table: pd.DataFrame) -> sp.csr_array:
    codes, names = pd.factorize(pd.concat([table.source, table.target]))
    weights = table.weight if "weight" in table else np.ones(len(table), np.float32)
    matrix = sp.csr_array((weights, tuple(codes.reshape(2, -1))), shape=(len(names),) * 2)
    return matrix.maximum(matrix.T)


def set_up_from_table(node_count: int, _directory: Path, text: bool) -> Benchmark:
    table = build_edge_table(node_count, text)
    return Benchmark(
        lambda: pg.Graph(table), lambda: build_matrix_with_pandas(table), CHECK_DEGREES
    )


register_job("pandas table of integers to graph", PANDAS_PEER)(
    partial(set_up_from_table, text=False)
)
register_job("pandas table of text to graph", PANDAS_PEER, (1_000, SMALL, LARGE))(
    partial(set_up_from_table, text=True)
)


@register_job("symmetrise a matrix", "SciPy maximum")
def set_up_symmetrise(node_count: int, _directory: Path) -> Benchmark:
    directed = sp.triu(to_scipy_matrix(build_planted(node_count)[0], weighted=True), format="csr")
    return Benchmark(
        lambda: pg.Graph(directed, symmetrise=True),
        lambda: directed.maximum(directed.T),
        CHECK_DEGREES,
    )


@register_job("components", "SciPy connected_components")
def set_up_components(node_count: int, _directory: Path) -> Benchmark:
    graph = build_planted(node_count, degree=4)[0]
    matrix = to_scipy_matrix(graph)
    return Benchmark(
        graph.components,
        lambda: csgraph.connected_components(matrix, directed=False)[1],
        build_equality_check("components", np.asarray, np.asarray),
    )


@register_job("Laplacian", "SciPy laplacian")
def set_up_laplacian(node_count: int, _directory: Path) -> Benchmark:
    graph = build_planted(node_count)[0]
    matrix = to_scipy_matrix(graph)
    check_rows = build_equality_check("rows", *[lambda laplacian: abs(laplacian).sum(axis=1)] * 2)
    return Benchmark(graph.laplacian, lambda: csgraph.laplacian(matrix), check_rows)


@register_job("2-step closure", "SciPy product", (SMALL, 100_000))
def set_up_closure(node_count: int, _directory: Path) -> Benchmark:
    graph = build_planted(node_count, degree=8)[0]
    looped = (to_scipy_matrix(graph) + sp.identity(node_count)).astype(bool)
    check_degrees = build_equality_check(
        "degrees", pg.Graph.degrees, lambda square: np.diff(square.indptr) - 1
    )
    return Benchmark(lambda: graph.closure(2), lambda: looped @ looped, check_degrees)
