"""Time PyArrow and SciPy from a file of edges to a symmetric matrix: read.py FILE."""

import sys

import numpy as np
import pyarrow as pa
import scipy.sparse as sp
from common import print_measurements, time_best_of
from pyarrow import csv


def read_edge_list(path: str) -> sp.csr_matrix:
    """The graph of two columns of integers, separated by a tab."""
    columns = csv.read_csv(
        path,
        read_options=csv.ReadOptions(column_names=["source", "target"]),
        parse_options=csv.ParseOptions(delimiter="\t"),
        convert_options=csv.ConvertOptions(
            column_types=dict.fromkeys(["source", "target"], pa.int32())
        ),
    ).columns
    sources, targets = (column.to_numpy() for column in columns)
    node_count = max(sources.max(), targets.max()) + 1
    directed = sp.csr_matrix(
        (np.ones(len(sources), np.float32), (sources, targets)), shape=(node_count, node_count)
    )
    return directed.maximum(directed.T)


if __name__ == "__main__":
    seconds, graph = time_best_of(3, lambda: read_edge_list(sys.argv[1]))
    print_measurements(seconds=seconds, edges=graph.nnz // 2)
