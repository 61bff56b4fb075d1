"""Shared code of the peer scripts: loading exported inputs, timing and printing measurements."""

import time
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

import numpy as np
import scipy.sparse as sp

Result = TypeVar("Result")


def load_arrays(directory: Path) -> tuple[sp.csr_matrix, np.ndarray, np.ndarray]:
    """The graph, the seed nodes and their classes."""
    offsets = np.fromfile(directory / "offsets", np.intp)
    targets = np.fromfile(directory / "targets", np.int32)
    weights = np.fromfile(directory / "weights", np.float32)
    values = weights.astype(float) if weights.size else np.ones(len(targets))
    graph = sp.csr_matrix((values, targets, offsets), shape=(len(offsets) - 1,) * 2)
    return (
        graph,
        np.fromfile(directory / "seeds", np.intp),
        np.fromfile(directory / "classes", np.intp),
    )


def build_partial_labels(node_count: int, seeds: np.ndarray, classes: np.ndarray) -> np.ndarray:
    """One class per node, and -1 where it is unknown."""
    labels = np.full(node_count, -1)
    labels[seeds] = classes
    return labels


def compute_accuracy(directory: Path, predicted: np.ndarray, seeds: np.ndarray) -> float:
    """The accuracy on the nodes that are not seeds."""
    return float(np.delete(predicted == np.fromfile(directory / "truth", np.intp), seeds).mean())


def time_best_of(repeat_count: int, work: Callable[[], Result]) -> tuple[float, Result]:
    """The minimum seconds over `repeat_count` runs, and the last run's result."""
    times = []
    for _ in range(repeat_count):
        start = time.perf_counter()
        result = work()
        times.append(time.perf_counter() - start)
    return min(times), result


def print_measurements(**measurements: float) -> None:
    """Print one `name value` line per measurement, for `run_peer` in common/mod.rs."""
    for name, value in measurements.items():
        print(name, float(value))
