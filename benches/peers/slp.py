"""The peers of Slp: slp.py {graphblas,mkl} DIRECTORY COLUMNS, or slp.py scikit-learn DIRECTORY."""

import os
import sys
from pathlib import Path

import numpy as np
from common import (
    build_partial_labels,
    compute_accuracy,
    load_arrays,
    print_measurements,
    time_best_of,
)

PRODUCT_COUNT = 6


def benchmark_graphblas(directory: Path, column_count: int) -> None:
    """Time multithreaded f32 products that ignore weights, without seeds, scaling or labels."""
    import graphblas as gb

    graph = load_arrays(directory)[0]
    matrix = gb.io.from_scipy_sparse(graph.astype(np.float32))
    values = np.random.default_rng(0).random((graph.shape[0], column_count), np.float32)
    if column_count == 1:
        multiply, operand = matrix.mxv, gb.Vector.from_dense(values.ravel())
    else:
        multiply, operand = matrix.mxm, gb.Matrix.from_dense(values)

    def run_products() -> None:
        for _ in range(PRODUCT_COUNT):
            multiply(operand, gb.semiring.plus_second).new().wait()

    print_measurements(seconds=time_best_of(5, run_products)[0])


def benchmark_mkl(directory: Path, column_count: int) -> None:
    """Time the same products by Intel MKL."""
    # pip installs the library outside the loader's search path.
    for library in Path(sys.prefix, "lib").glob("libmkl_rt.so*"):
        os.environ.setdefault("MKL_RT", str(library))
    import sparse_dot_mkl

    matrix = load_arrays(directory)[0].astype(np.float32)
    values = np.random.default_rng(0).random((matrix.shape[0], column_count), np.float32)
    operand = values.ravel() if column_count == 1 else values

    def run_products() -> None:
        for _ in range(PRODUCT_COUNT):
            sparse_dot_mkl.dot_product_mkl(matrix, operand)

    print_measurements(seconds=time_best_of(5, run_products)[0])


def benchmark_scikit_learn(directory: Path) -> None:
    from sklearn.semi_supervised import LabelSpreading

    graph, seeds, classes = load_arrays(directory)
    labels = build_partial_labels(graph.shape[0], seeds, classes)
    kernel_matrix = graph.copy()
    model = LabelSpreading(kernel=lambda _a, _b: kernel_matrix)
    seconds, _ = time_best_of(1, lambda: model.fit(np.zeros((len(labels), 1)), labels))
    print_measurements(
        seconds=seconds, accuracy=compute_accuracy(directory, model.transduction_, seeds)
    )


if __name__ == "__main__":
    if sys.argv[1] == "scikit-learn":
        benchmark_scikit_learn(Path(sys.argv[2]))
    else:
        benchmark = {"graphblas": benchmark_graphblas, "mkl": benchmark_mkl}[sys.argv[1]]
        benchmark(Path(sys.argv[2]), int(sys.argv[3]))
