"""Trials of confidence, selection, stability, audit and suggest. Each returns its named figures."""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import propagraph as pg
from preprocessing import scale_features
from real_data import Dataset, sample_seeds
from scipy.sparse.csgraph import breadth_first_order
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_val_predict

Figures = dict[str, float]
"""Percentages. NaN leaves a trial out of that figure's mean."""

PRECISION = 0.9
FLIP_RATE = 0.05
BIN_COUNT = 15


def sample_random_nodes(truth: np.ndarray, count: int, trial: int) -> np.ndarray:
    return np.random.default_rng(trial).permutation(np.flatnonzero(truth >= 0))[:count]


def sample_clustered_seeds(dataset: Dataset, count: int, trial: int) -> np.ndarray:
    """The first members of each class that a breadth-first search from a random member meets."""
    rng, truth, seeds = np.random.default_rng(trial), dataset.truth, []
    for label in np.unique(truth[truth >= 0]):
        start = rng.choice(np.flatnonzero(truth == label))
        order = breadth_first_order(dataset.graph, start, return_predecessors=False)
        seeds.extend(order[truth[order] == label][:count])
    return np.array(seeds)


def propagate_from(dataset: Dataset, seeds: np.ndarray) -> tuple[pg.Propagation, np.ndarray]:
    """The result, and the labelled nodes that it inferred."""
    result = pg.propagate(dataset.graph, seeds, dataset.truth[seeds], features=dataset.features)
    return result, np.flatnonzero((result.status == "inferred") & (dataset.truth >= 0))


def score_confidence(dataset: Dataset, rate: str, trial: int) -> Figures:
    """`rate` is like "20 clustered/class", "77 random" or "10%"."""
    if rate.endswith(" clustered/class"):
        seeds = sample_clustered_seeds(dataset, int(rate.split()[0]), trial)
    elif rate.endswith(" random"):
        seeds = sample_random_nodes(dataset.truth, int(rate.split()[0]), trial)
    else:
        seeds = sample_seeds(dataset.truth, rate, trial)
    result, nodes = propagate_from(dataset, seeds)
    is_correct = result.labels.data[nodes] == dataset.truth[nodes]
    confidence, estimate = result.confidence.data[nodes], result.held_out_accuracy
    bins = np.minimum(confidence * BIN_COUNT, BIN_COUNT - 1).astype(int)
    bin_gaps = np.bincount(bins, confidence - is_correct)
    return {
        "accuracy": 100 * is_correct.mean(),
        "confidence minus accuracy": 100 * (confidence - is_correct).mean(),
        "draws with an estimate": 100 * (estimate is not None),
        "estimate minus accuracy": (
            np.nan if estimate is None else 100 * (estimate - is_correct.mean())
        ),
        "calibration error": 100 * np.abs(bin_gaps).sum() / len(nodes),
    }


def score_selection(dataset: Dataset, rate: str, trial: int) -> Figures:
    """An empty selection delivers its precision. The oracle's threshold uses the true labels."""
    result, nodes = propagate_from(dataset, sample_seeds(dataset.truth, rate, trial))
    nodes = nodes[np.argsort(-result.confidence.data[nodes], kind="stable")]
    is_correct = result.labels.data[nodes] == dataset.truth[nodes]
    is_selected, counts = result.select_confident(PRECISION)[nodes], np.arange(1, len(nodes) + 1)
    is_threshold = np.diff(result.confidence.data[nodes], append=-1) < 0
    oracle_count = counts[is_threshold & (is_correct.cumsum() >= PRECISION * counts)].max(initial=0)
    return {
        "draws that deliver": 100
        * (is_correct[is_selected].sum() >= PRECISION * is_selected.sum()),
        "coverage": 100 * is_selected.mean(),
        "oracle coverage": 100 * oracle_count / len(nodes),
        "share of oracle": 100 * is_selected.sum() / oracle_count if oracle_count else np.nan,
    }


def score_stability(dataset: Dataset, rate: str, trial: int) -> Figures:
    """The 100 most confident nodes before and after one more seed. `rate` is like "200 random"."""
    seeds = sample_random_nodes(dataset.truth, int(rate.split()[0]) + 1, trial)
    top_nodes = []
    for subset in (seeds[:-1], seeds):
        confidence = propagate_from(dataset, subset)[0].confidence.filled(0).copy()
        confidence[seeds] = 0
        top_nodes.append(np.argsort(-confidence, kind="stable")[:100])
    return {"top 100 retained": len(np.intersect1d(*top_nodes))}


def suggest_in_rounds(dataset: Dataset, round_count: int, trial: int) -> np.ndarray:
    """Five labels a class in equal batches, each of which knows the labels of the earlier ones."""
    truth, seeds = dataset.truth, {}
    batch_size = 5 * len(np.unique(truth[truth >= 0])) // round_count
    for _ in range(round_count):
        nodes = pg.suggest(dataset.graph, seeds, n=batch_size, seed=trial)
        seeds |= {node: truth[node] for node in nodes[truth[nodes] >= 0]}
    return np.array(list(seeds))


def score_suggest(dataset: Dataset, _rate: str, trial: int) -> Figures:
    """Scored on the nodes that none of the samples labelled."""
    truth = dataset.truth
    samples = {
        "5 suggested": suggest_in_rounds(dataset, 1, trial),
        "5 in five rounds": suggest_in_rounds(dataset, 5, trial),
    }
    samples |= {
        f"{count} random": sample_seeds(truth, f"{count}/class", trial) for count in (10, 15)
    }
    nodes = np.setdiff1d(np.flatnonzero(truth >= 0), np.concatenate(list(samples.values())))
    figures = {}
    for name, seeds in samples.items():
        labels = np.full(len(truth), np.bincount(truth[seeds]).argmax())
        if len(np.unique(truth[seeds])) > 1:
            labels = propagate_from(dataset, seeds)[0].labels.filled(labels[0])
        figures[name] = 100 * np.mean(labels[nodes] == truth[nodes])
    return figures | {"suggested minus 10 random": figures["5 suggested"] - figures["10 random"]}


def flip_labels(truth: np.ndarray, rate: str, trial: int) -> tuple[np.ndarray, ...]:
    """The seeds, their classes from 0 after uniform flips, and whether each was flipped."""
    seeds, rng = sample_seeds(truth, rate, trial), np.random.default_rng(trial)
    class_ids, classes = np.unique(truth[seeds], return_inverse=True)
    is_flipped = rng.permutation(len(seeds)) < FLIP_RATE * len(seeds)
    offsets = is_flipped * rng.integers(1, len(class_ids), len(seeds))
    return seeds, (classes + offsets) % len(class_ids), is_flipped


def score_listing(name: str, is_listed: np.ndarray, is_flipped: np.ndarray) -> Figures:
    f1 = 2 * np.sum(is_listed & is_flipped) / (is_listed.sum() + is_flipped.sum())
    return {f"{name} F1": 100 * f1, f"{name} rows": is_listed.sum()}


def score_audit(dataset: Dataset, rate: str, trial: int) -> Figures:
    """Runs the command, since only its `--points` audits a table with the default preprocessing."""
    seeds, classes, is_flipped = flip_labels(dataset.truth, rate, trial)
    with tempfile.TemporaryDirectory() as directory:
        points, labels, output = (Path(directory, name) for name in ("x.npy", "y.csv", "out.csv"))
        np.save(points, dataset.features)
        pd.DataFrame({"node": seeds, "label": classes}).to_csv(labels, index=False)
        arguments = ["audit", "--quiet", "--points", points, "--labels", labels, "-o", output]
        subprocess.run([sys.executable, "-m", "propagraph", *arguments], check=True)
        return score_listing("audit", np.isin(seeds, pd.read_csv(output)["node"]), is_flipped)


def score_cleanlab(dataset: Dataset, rate: str, trial: int) -> Figures:
    from cleanlab.filter import find_label_issues

    seeds, classes, is_flipped = flip_labels(dataset.truth, rate, trial)
    rows = scale_features(dataset.features)[seeds]
    model = LogisticRegression(C=10, max_iter=200)
    probabilities = cross_val_predict(model, rows, classes, cv=5, method="predict_proba")
    return score_listing(
        "cleanlab", find_label_issues(classes, probabilities, n_jobs=1), is_flipped
    )
