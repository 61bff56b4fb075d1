"""Neighbours of points, and the classifier for scikit-learn's users."""

from functools import partial
from pathlib import Path

import numpy as np
import propagraph as pg
from scipy.spatial import cKDTree
from sklearn.datasets import make_classification
from sklearn.neighbors import NearestNeighbors
from sklearn.semi_supervised import LabelSpreading

from .harness import (
    LARGE,
    SMALL,
    Benchmark,
    build_accuracy_check,
    build_equality_check,
    register_job,
)

SPREADING = "scikit-learn LabelSpreading, k-NN"
CHECK_DISTANCES = build_equality_check("distances", np.asarray, np.asarray)


def set_up_kd_tree(row_count: int, _directory: Path, column_count: int, k: int = 10) -> Benchmark:
    points = np.random.default_rng(0).standard_normal((row_count, column_count))
    return Benchmark(
        lambda: pg.nearest(points, k, exact=True)[1],
        lambda: cKDTree(points, balanced_tree=False).query(points, k + 1, workers=-1)[0][:, 1:],
        CHECK_DISTANCES,
    )


def set_up_brute_force(
    row_count: int, _directory: Path, column_count: int, k: int = 10
) -> Benchmark:
    points = np.random.default_rng(0).standard_normal((row_count, column_count)).astype(np.float32)
    search = NearestNeighbors(n_neighbors=k, algorithm="brute", n_jobs=-1)
    return Benchmark(
        lambda: pg.nearest(points, k, exact=True)[1],
        lambda: search.fit(points).kneighbors()[0],
        CHECK_DISTANCES,
    )


register_job("10-NN, 2 columns", "SciPy cKDTree", (SMALL, LARGE))(
    partial(set_up_kd_tree, column_count=2)
)
register_job("10-NN, 8 columns", "SciPy cKDTree", (SMALL, 100_000))(
    partial(set_up_kd_tree, column_count=8)
)
register_job("200-NN, 3 columns", "SciPy cKDTree", (SMALL, 100_000))(
    partial(set_up_kd_tree, column_count=3, k=200)
)
register_job("10-NN, 64 columns", "scikit-learn", (SMALL, 50_000))(
    partial(set_up_brute_force, column_count=64)
)
register_job("200-NN, 64 columns", "scikit-learn", (SMALL, 20_000))(
    partial(set_up_brute_force, column_count=64, k=200)
)


def generate_table(row_count: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Points, their classes, and labels that are -1 except in every twentieth row."""
    points, truth = make_classification(
        row_count, 16, n_informative=8, n_classes=5, class_sep=2, random_state=0
    )
    return points, truth, np.where(np.arange(row_count) % 20 == 0, truth, -1)


def build_peer() -> LabelSpreading:
    return LabelSpreading("knn", n_neighbors=10, n_jobs=-1)


def set_up_fit(row_count: int, _directory: Path, **options: float) -> Benchmark:
    points, truth, known = generate_table(row_count)
    return Benchmark(
        lambda: pg.sklearn.GraphClassifier(**options).fit(points, known).transduction_,
        lambda: build_peer().fit(points, known).transduction_,
        build_accuracy_check(truth),
    )


register_job("GraphClassifier.fit", SPREADING, (2_000, 5_000, 50_000))(set_up_fit)
register_job("GraphClassifier(alpha=0.2).fit", SPREADING, (2_000, 50_000))(
    partial(set_up_fit, alpha=0.2)
)


@register_job("GraphClassifier.predict", SPREADING, (2_000, 50_000))
def set_up_predict(row_count: int, _directory: Path) -> Benchmark:
    points, truth, known = generate_table(2 * row_count)
    ours, theirs = (
        model.fit(points[:row_count], known[:row_count])
        for model in (pg.sklearn.GraphClassifier(), build_peer())
    )
    new = points[row_count:]
    return Benchmark(
        lambda: ours.predict(new),
        lambda: theirs.predict(new),
        build_accuracy_check(truth[row_count:]),
    )
