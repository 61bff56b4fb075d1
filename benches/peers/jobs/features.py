"""From a graph and node features in memory to labels, against trained models."""

import os
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import propagraph as pg
from feature_peers import correct_and_smooth, run_logistic
from real_data import Dataset, load_attributed, sample_seeds

from .harness import (
    Benchmark,
    CheckResult,
    MissingDataError,
    PeakMemory,
    register_job,
    to_scipy_matrix,
)

MAX_MEMORY_BYTES = 12e9
CLASS_MEAN_NORM = 2.25
CORRECT_AND_SMOOTH = "Correct and Smooth, with its logistic model"

Peer = Callable[[Dataset, np.ndarray, np.ndarray], dict[str, np.ndarray]]
"""Returns the class scores of "the peer", and of any intermediate model."""


def run_logistic_and_correct(dataset: Dataset, *labels: np.ndarray) -> dict[str, np.ndarray]:
    predictions = run_logistic(dataset, *labels)
    scores = correct_and_smooth(dataset.graph, predictions, *labels)
    return {"the peer": scores, "its logistic model": predictions}


def build_benchmark(dataset: Dataset, rate: str, peer: Peer) -> Benchmark:
    graph, features, truth = dataset
    seeds = sample_seeds(truth, rate, trial=0)
    classes, peak_memory = truth[seeds], PeakMemory()

    def run_ours() -> np.ndarray:
        with peak_memory:
            return pg.propagate(graph, seeds, classes, features=features).labels

    def compute_accuracy(labels: np.ndarray) -> float:
        return round(float(np.delete(np.ma.filled(labels, -1) == truth, seeds).mean()), 3)

    def check(ours: np.ndarray, theirs: dict[str, np.ndarray]) -> CheckResult:
        accuracy = compute_accuracy(ours)
        peer_accuracies = {
            name: compute_accuracy(scores.argmax(1)) for name, scores in theirs.items()
        }
        details = ", ".join(f"{name} {value:.1%}" for name, value in peer_accuracies.items())
        return (
            accuracy >= peer_accuracies["the peer"] and peak_memory.total_bytes < MAX_MEMORY_BYTES,
            f"{accuracy:.1%} correct, {details}; {peak_memory}",
        )

    return Benchmark(run_ours, lambda: peer(dataset, seeds, classes), check)


def set_up_real(_node_count: int, _directory: Path, name: str) -> Benchmark:
    try:
        dataset = load_attributed(Path(os.environ["PROPAGRAPH_DATA"]), name)
    except (KeyError, FileNotFoundError) as error:
        raise MissingDataError(f"needs attributed/{name}.npz under --data") from error

    from gnn_peers import run_gcn

    # PyTorch imports more modules in its first optimizer step, which must not be timed.
    two_nodes = Dataset(dataset.graph[:2, :2], dataset.features[:2], np.arange(2))
    run_gcn(two_nodes, np.arange(2), two_nodes.truth)
    return build_benchmark(dataset, "10%", lambda *inputs: {"the peer": run_gcn(*inputs)})


def generate_dataset(
    node_count: int, edge_count: int, column_count: int, class_count: int
) -> Dataset:
    """Gaussian classes that overlap enough for a logistic model to score 50% to 60%."""
    graph, truth = pg.planted(node_count, edge_count, classes=class_count, seed=3)
    rng = np.random.default_rng(0)
    class_means = rng.standard_normal((class_count, column_count), np.float32)
    class_means *= CLASS_MEAN_NORM / np.linalg.norm(class_means, axis=1, keepdims=True)
    features = rng.standard_normal((node_count, column_count), np.float32)
    features += class_means[truth]
    return Dataset(to_scipy_matrix(graph), features, truth)


for name, node_count in [("amazon-photo", 7_650), ("coauthor-cs", 18_333)]:
    register = register_job(f"auto with features, {name}", "GCN in PyTorch", (node_count,), 10)
    register(partial(set_up_real, name=name))


@register_job("auto with features, ogbn-arxiv's size", CORRECT_AND_SMOOTH, (170_000,), required=2)
def set_up_arxiv(node_count: int, _directory: Path) -> Benchmark:
    dataset = generate_dataset(node_count, 1_170_000, column_count=128, class_count=40)
    return build_benchmark(dataset, "10%", run_logistic_and_correct)


@register_job(
    "auto with features, ogbn-products' size",
    CORRECT_AND_SMOOTH,
    (2_400_000,),
    required=2,
    opt_in_word="products",
)
def set_up_products(node_count: int, _directory: Path) -> Benchmark:
    dataset = generate_dataset(node_count, 62_000_000, column_count=100, class_count=47)
    return build_benchmark(dataset, "8%", run_logistic_and_correct)
