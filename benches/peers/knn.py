"""Time a peer's search for ten neighbours, and compare its distances with the exact ones.

Usage: knn.py PEER DIRECTORY COLUMNS
       knn.py export DIRECTORY TABLES [BLENDED_ROWS]
"""

import os
import sys
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
from common import print_measurements, time_best_of

K = 10
MIN_RECALL = 0.98


def export_embeddings(directory: Path, tables: Path, blended_count: int | None) -> None:
    """Write the sentence embeddings, or unit-length random blends of three of them."""
    names = ("banking77", "trec", "sms-spam")
    rows = np.vstack([np.load(tables / f"{name}.npz")["x"] for name in names]).astype(np.float32)
    if blended_count:
        rng, real = np.random.default_rng(0), rows
        rows = np.zeros((blended_count, real.shape[1]), np.float32)
        for weight in (1, 0.7, 0.5):
            rows += (weight * real)[rng.integers(len(real), size=blended_count)]
        rows /= np.linalg.norm(rows, axis=1, keepdims=True)
    np.save(directory / "points.npy", rows)


def search_kd_tree(points: np.ndarray) -> np.ndarray:
    from scipy.spatial import cKDTree

    # Midpoint splits build and search faster than the default's medians.
    return cKDTree(points, balanced_tree=False).query(points, K + 1, workers=-1)[1]


def search_faiss(points: np.ndarray, factory: str) -> np.ndarray:
    import faiss

    index = faiss.index_factory(points.shape[1], factory)
    index.add(points)
    if factory != "Flat":
        faiss.ParameterSpace().set_index_parameter(index, "efSearch", 64)
    return index.search(points, K + 1)[1]


def search_nn_descent(points: np.ndarray, neighbour_count: int) -> np.ndarray:
    from pynndescent import NNDescent

    index = NNDescent(points, n_neighbors=neighbour_count, random_state=0, n_jobs=os.cpu_count())
    return index.neighbor_graph[0][:, : K + 1]


def main() -> None:
    peer, directory = sys.argv[1], Path(sys.argv[2])
    if peer == "export":
        export_embeddings(directory, Path(sys.argv[3]), next(map(int, sys.argv[4:]), None))
        return
    points = np.fromfile(directory / "points", np.float32).reshape(-1, int(sys.argv[3]))
    rows = np.fromfile(directory / "rows", np.intp)
    truth = np.fromfile(directory / "distances").reshape(-1, K)

    def compute_distances(indices: np.ndarray) -> np.ndarray:
        """The exact distances from the sampled rows to the K nearest other rows that they list."""
        queries, listed = points[rows].astype(float), indices[rows]
        distances = np.stack([np.linalg.norm(points[j] - queries, axis=1) for j in listed.T], 1)
        return np.sort(np.where(listed == rows[:, None], np.inf, distances))[:, :K]

    def compute_recall(indices: np.ndarray) -> float:
        return float((compute_distances(indices) <= truth[:, -1:] * (1 + 1e-9)).mean())

    neighbour_count = K + 1
    if peer == "PyNNDescent":
        # The peer is fastest at the smallest neighbour_count that reaches MIN_RECALL. Numba
        # compiles here, untimed.
        while compute_recall(search_nn_descent(points, neighbour_count)) < MIN_RECALL:
            neighbour_count += 1
    searches: dict[str, tuple[int, Callable[[], np.ndarray]]] = {
        "cKDTree": (3, lambda: search_kd_tree(points)),
        "PyNNDescent": (3, lambda: search_nn_descent(points, neighbour_count)),
        "FAISS Flat": (1, lambda: search_faiss(points, "Flat")),
        "FAISS HNSW32": (1, lambda: search_faiss(points, "HNSW32")),
    }
    (repeat_count, search), start = searches[peer], time.process_time()
    seconds, indices = time_best_of(repeat_count, search)
    print_measurements(
        seconds=seconds,
        cpu_seconds=(time.process_time() - start) / repeat_count,
        recall=compute_recall(indices),
        difference=abs(compute_distances(indices) - truth).max() / np.median(truth[:, -1]),
    )


if __name__ == "__main__":
    main()
