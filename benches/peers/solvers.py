"""The peers of the solver: solvers.py MODE DIRECTORY.

MODE is "Jacobi CG", "apxchol" or "approx-chol" for harmonic scores, "eigenvectors" or "agreement".
"""

import sys
from collections.abc import Callable
from pathlib import Path

import numpy as np
import scipy.sparse as sp
import scipy.sparse.linalg as spla
from common import build_partial_labels, load_arrays, print_measurements, time_best_of
from scipy.sparse.csgraph import connected_components, laplacian

TOLERANCE = 1e-6
Solve = Callable[[np.ndarray], np.ndarray]


def build_cg_solver(matrix: sp.csr_matrix, preconditioner: object) -> Solve:
    return lambda rhs: spla.cg(matrix, rhs, rtol=TOLERANCE, M=preconditioner, maxiter=20_000)[0]


def build_jacobi_solver(matrix: sp.csr_matrix) -> Solve:
    return build_cg_solver(matrix, sp.diags(1 / matrix.diagonal()))


def build_apxchol_solver(matrix: sp.csr_matrix) -> Solve:
    import apxchol

    factor = apxchol.factorize(matrix, keep_factor=False)
    return lambda rhs: factor.solve(rhs, rtol=TOLERANCE, maxiter=2000).x


def build_approx_chol_solver(matrix: sp.csr_matrix) -> Solve:
    import approx_chol

    matrix.sort_indices()
    apply = approx_chol.factorize(matrix).solve
    return build_cg_solver(matrix, spla.LinearOperator(matrix.shape, apply, dtype=float))


SOLVERS = {
    "Jacobi CG": build_jacobi_solver,
    "apxchol": build_apxchol_solver,
    "approx-chol": build_approx_chol_solver,
}


def compute_difference(directory: Path, name: str, peer_array: np.ndarray) -> float:
    """The maximum absolute difference between the peer's array and ours."""
    return float(abs(np.fromfile(directory / name).reshape(peer_array.shape) - peer_array).max())


def benchmark_harmonic(directory: Path, build_solver: Callable[[sp.csr_matrix], Solve]) -> None:
    graph, seeds, classes = load_arrays(directory)
    columns = np.unique(classes, return_inverse=True)[1]

    def compute_scores() -> np.ndarray:
        scores = np.zeros((graph.shape[0], columns.max() + 1))
        scores[seeds, columns] = 1
        components = connected_components(graph, directed=False)[1]
        unknown = np.isin(components, components[seeds])
        unknown[seeds] = False
        edges = graph[unknown]
        solve = build_solver((sp.diags(edges.sum(1).A1) - edges[:, unknown]).tocsr())
        for column, rhs in enumerate(np.ascontiguousarray((edges @ scores).T)):
            scores[unknown, column] = solve(rhs)
        return scores

    seconds, scores = time_best_of(3 if graph.nnz < 2_000_000 else 1, compute_scores)
    print_measurements(seconds=seconds, difference=compute_difference(directory, "scores", scores))


def benchmark_eigenvectors(directory: Path) -> None:
    matrix = laplacian(load_arrays(directory)[0]).tocsr()
    our_array = np.fromfile(directory / "values")
    count = len(our_array)
    eigsh, (values, _) = time_best_of(
        1, lambda: spla.eigsh(matrix, count, which="SA", tol=TOLERANCE, ncv=4 * count)
    )
    # LOBPCG's tolerance is absolute, so scale it by the largest eigenvalue.
    start = np.random.default_rng(0).standard_normal((matrix.shape[0], count))
    options = {
        "M": sp.diags(1 / matrix.diagonal()),
        "tol": TOLERANCE * our_array[-1],
        "maxiter": 2000,
    }
    lobpcg, _ = time_best_of(1, lambda: spla.lobpcg(matrix, start, largest=False, **options))
    gap = compute_difference(directory, "values", np.sort(values)) / our_array[-1]
    print_measurements(eigsh=eigsh, lobpcg=lobpcg, difference=gap)


def check_agreement(directory: Path) -> None:
    from graphlearning import ssl
    from sklearn.semi_supervised import LabelSpreading

    graph, seeds, classes = load_arrays(directory)
    node_count = graph.shape[0]
    model = LabelSpreading(kernel=lambda _a, _b: graph.copy(), alpha=0.9, tol=1e-12, max_iter=999)
    model.fit(np.zeros((node_count, 1)), build_partial_labels(node_count, seeds, classes))
    our_array = np.fromfile(directory / "spreading").reshape(node_count, -1)
    print_measurements(
        spreading=abs(
            our_array / our_array.sum(1, keepdims=True) - model.label_distributions_
        ).max(),
        poisson=compute_difference(
            directory, "poisson", ssl.poisson(graph, tol=1e-10).fit(seeds, classes)
        ),
        harmonic=compute_difference(
            directory, "harmonic", ssl.laplace(graph, tol=1e-10).fit(seeds, classes)
        ),
    )


if __name__ == "__main__":
    mode, path = sys.argv[1], Path(sys.argv[2])
    if mode == "eigenvectors":
        benchmark_eigenvectors(path)
    elif mode == "agreement":
        check_agreement(path)
    else:
        benchmark_harmonic(path, SOLVERS[mode])
