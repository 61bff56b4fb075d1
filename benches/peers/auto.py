"""The peer of Auto: auto.py DIRECTORY."""

import sys
from pathlib import Path

from common import (
    build_partial_labels,
    compute_accuracy,
    load_arrays,
    print_measurements,
    time_best_of,
)
from sknetwork.classification import DiffusionClassifier

SWEEP_COUNT = 100


def benchmark_diffusion(directory: Path) -> None:
    graph, seeds, classes = load_arrays(directory)
    labels = build_partial_labels(graph.shape[0], seeds, classes)
    model = DiffusionClassifier(n_iter=SWEEP_COUNT)
    seconds, predicted = time_best_of(1, lambda: model.fit_predict(graph, labels))
    print_measurements(seconds=seconds, accuracy=compute_accuracy(directory, predicted, seeds))


if __name__ == "__main__":
    benchmark_diffusion(Path(sys.argv[1]))
