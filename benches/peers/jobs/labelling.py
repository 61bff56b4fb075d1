"""From a matrix, a NetworkX graph or files to labels, values and clusters."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import propagraph as pg
import scipy.sparse as sp
import scipy.sparse.linalg as spla
from graph_peers import Peer, run_diffusion, run_spreading
from graphlearning import ssl
from scipy.sparse.csgraph import connected_components, laplacian
from sklearn.cluster import spectral_clustering
from sklearn.metrics import adjusted_rand_score

from .harness import (
    LARGE,
    SMALL,
    Benchmark,
    CheckResult,
    build_accuracy_check,
    build_equality_check,
    build_planted,
    register_job,
    run_command,
    to_scipy_matrix,
)

DIFFUSION = "scikit-network DiffusionClassifier"
MEDIUM = 100_000


def select_seeds(node_count: int) -> np.ndarray:
    return np.arange(0, node_count, 100 if node_count > 20_000 else 20)


def build_benchmark(matrix: sp.spmatrix, truth: np.ndarray, method: str, peer: Peer) -> Benchmark:
    seeds = select_seeds(len(truth))
    return Benchmark(
        lambda: pg.propagate(matrix, seeds, truth[seeds], method).labels,
        lambda: peer(matrix, seeds, truth[seeds]),
        build_accuracy_check(truth),
    )


def build_connected(node_count: int, classes: int = 10) -> tuple[sp.csr_matrix, np.ndarray]:
    """The largest component, since some peers divide by every degree."""
    graph, truth = build_planted(node_count, classes)
    matrix = to_scipy_matrix(graph)
    components = connected_components(matrix, directed=False)[1]
    kept = components == np.bincount(components).argmax()
    return matrix[kept][:, kept], truth[kept]


def shuffle_rows(matrix: sp.csr_matrix) -> sp.csr_matrix:
    """Shuffle the column indices within each row, as SciPy's products and indexing do."""
    rows = np.repeat(np.arange(matrix.shape[0]), np.diff(matrix.indptr))
    order = np.argsort(rows + np.random.default_rng(0).random(matrix.nnz) / 2)
    return sp.csr_matrix((matrix.data[order], matrix.indices[order], matrix.indptr), matrix.shape)


def set_up_slp(
    node_count: int,
    _directory: Path,
    classes: int = 10,
    degree: int = 16,
    weighted: bool = False,
    transform: Callable[[sp.csr_matrix], sp.spmatrix] = lambda matrix: matrix,
) -> Benchmark:
    graph, truth = build_planted(node_count, classes, degree)
    return build_benchmark(transform(to_scipy_matrix(graph, weighted)), truth, "slp", run_diffusion)


def add_diagonal(matrix: sp.csr_matrix) -> sp.csr_matrix:
    return matrix + sp.identity(matrix.shape[0], format="csr")


for description, sizes, set_up in [
    ("10 classes", (SMALL, MEDIUM, LARGE), set_up_slp),
    ("2 classes", (SMALL, 4 * LARGE), partial(set_up_slp, classes=2)),
    ("2 classes, degree 4", (SMALL, 20_000, LARGE), partial(set_up_slp, classes=2, degree=4)),
    ("200 classes", (SMALL, MEDIUM), partial(set_up_slp, classes=200)),
    ("weighted", (SMALL, LARGE), partial(set_up_slp, classes=3, weighted=True)),
    ("a diagonal", (SMALL, LARGE), partial(set_up_slp, classes=3, transform=add_diagonal)),
    ("unsorted rows", (SMALL, LARGE), partial(set_up_slp, classes=3, transform=shuffle_rows)),
]:
    register_job(f"slp from SciPy, {description}", DIFFUSION, sizes, required=3)(set_up)


@register_job("auto from SciPy", f"{DIFFUSION}, 100 sweeps", (SMALL, 20_000, MEDIUM))
def set_up_auto(node_count: int, _directory: Path) -> Benchmark:
    return build_benchmark(*build_connected(node_count), "auto", partial(run_diffusion, n_iter=100))


@register_job("spreading from SciPy", "scikit-learn LabelSpreading", (SMALL, MEDIUM))
def set_up_spreading(node_count: int, _directory: Path) -> Benchmark:
    peer = partial(run_spreading, alpha=0.9, max_iter=1000)
    return build_benchmark(*build_connected(node_count), "spreading", peer)


@register_job("harmonic from SciPy", "GraphLearning Laplace", (SMALL, MEDIUM))
def set_up_harmonic(node_count: int, _directory: Path) -> Benchmark:
    return build_benchmark(
        *build_connected(node_count),
        "harmonic",
        lambda m, *known: ssl.laplace(m).fit_predict(*known),
    )


@register_job("poisson from SciPy", "GraphLearning Poisson", (SMALL, MEDIUM))
def set_up_poisson(node_count: int, _directory: Path) -> Benchmark:
    return build_benchmark(
        *build_connected(node_count),
        "poisson",
        lambda m, *known: ssl.poisson(m).fit_predict(*known),
    )


@register_job("smooth from SciPy", "SciPy Jacobi CG")
def set_up_smooth(node_count: int, _directory: Path) -> Benchmark:
    matrix, values = (
        to_scipy_matrix(build_planted(node_count)[0]),
        np.random.default_rng(0).random(node_count),
    )

    def run_peer() -> np.ndarray:
        system = sp.diags(matrix.sum(1).A1 + 1) - matrix
        return spla.cg(system, values, rtol=1e-7, M=sp.diags(1 / system.diagonal()))[0]

    return Benchmark(
        lambda: pg.smooth(matrix, values=values, lambda_=1).values,
        run_peer,
        build_equality_check("values", np.asarray, np.asarray),
    )


@register_job("slp from NetworkX", "NetworkX harmonic_function", (1_000, 30_000))
def set_up_networkx(node_count: int, _directory: Path) -> Benchmark:
    graph, truth = build_planted(node_count)
    network = nx.from_scipy_sparse_array(graph.to_scipy())
    class_names = np.array([f"class {number}" for number in truth])
    known = {node: str(class_names[node]) for node in range(0, node_count, 20)}
    nx.set_node_attributes(network, known, "label")
    return Benchmark(
        lambda: pg.propagate(network, known, method="slp").labels,
        lambda: np.array(nx.node_classification.harmonic_function(network)),
        build_accuracy_check(class_names),
    )


@register_job("label -m slp, file to file", "pandas and scikit-network, already loaded")
def set_up_file_to_file(node_count: int, directory: Path) -> Benchmark:
    (graph, truth), seeds = build_planted(node_count), select_seeds(node_count)
    edges, known, ours, theirs = (directory / name for name in ("e.csv", "k.csv", "a.csv", "b.csv"))
    graph.write(edges)
    pd.DataFrame({"node": seeds, "label": truth[seeds]}).to_csv(known, index=False)

    def run_peer() -> None:
        table, given = pd.read_csv(edges, engine="pyarrow"), pd.read_csv(known)
        entries = (np.ones(len(table), np.float32), (table.source, table.target))
        matrix = sp.csr_matrix(entries, (node_count, node_count))
        labels = run_diffusion(matrix.maximum(matrix.T), given.node, given.label)
        pd.DataFrame({"label": labels}).to_csv(theirs, index_label="node")

    def check(*_: None) -> CheckResult:
        tables = (pd.read_csv(path, index_col="node") for path in (ours, theirs))
        return build_accuracy_check(truth)(
            *(table.label.reindex(range(node_count)) for table in tables)
        )

    label = ("label", edges, "--labels", known, "--method", "slp", "-o", ours)
    return Benchmark(lambda: run_command(*label), run_peer, check)


@register_job("cluster", "scikit-learn spectral_clustering, LOBPCG", (SMALL, MEDIUM))
def set_up_cluster(node_count: int, _directory: Path) -> Benchmark:
    matrix, truth = build_connected(node_count, 4)

    def check(*results: np.ndarray) -> CheckResult:
        ours, theirs = (adjusted_rand_score(truth, result) for result in results)
        return ours >= theirs - 0.02, f"adjusted Rand index {ours:.2f}, the peer {theirs:.2f}"

    return Benchmark(
        lambda: pg.cluster(matrix, 4, normalised=True),
        lambda: spectral_clustering(matrix, n_clusters=4, eigen_solver="lobpcg", random_state=0),
        check,
    )


@register_job("four eigenpairs", "SciPy eigsh", (SMALL, MEDIUM))
def set_up_eigenpairs(node_count: int, _directory: Path) -> Benchmark:
    matrix = build_connected(node_count, 4)[0]
    return Benchmark(
        lambda: pg.eigenpairs(matrix, 4, normalised=True)[0],
        lambda: spla.eigsh(laplacian(matrix, normed=True).tocsr(), 4, which="SA", tol=1e-6)[0],
        build_equality_check("eigenvalues", np.sort, np.sort),
    )
