"""Labelling a table, and labelling new rows with a saved model, against a random forest."""

import os
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import propagraph as pg
import pyarrow as pa
import pyarrow.parquet as pq
from common import build_partial_labels
from real_data import Dataset, load_mixed, load_points, sample_seeds
from table_peers import THREAD_COUNT, FrameEncoder, encode_rows, fit_forest

from .harness import (
    LARGE,
    Benchmark,
    CheckResult,
    MissingDataError,
    register_job,
    run_command,
)

FOREST = "scikit-learn random forest, 200 trees"
COVERTYPE = "covertype"
ROW_COUNTS = {
    "attrition": 1_470,
    "churn": 5_000,
    "credit": 4_454,
    "hpc-jobs": 4_331,
    "penguins": 344,
    COVERTYPE: 581_012,
}
JITTER = 0.05
"""The noise in resampled rows, in standard deviations of each column."""


def load_table(name: str, max_row_count: int) -> Dataset:
    load = load_points if name == COVERTYPE else load_mixed
    try:
        _, rows, truth = load(Path(os.environ["PROPAGRAPH_DATA"]), name)
    except (KeyError, FileNotFoundError) as error:
        raise MissingDataError(f"needs the data set {name} under --data") from error
    step = -(-len(truth) // max_row_count)
    return Dataset(None, rows[::step], truth[::step])


def build_check(
    truth: np.ndarray, is_scored: np.ndarray, read: Callable[..., np.ndarray] = np.asarray
) -> Callable[..., CheckResult]:
    """Ours must be at least as accurate as the peer, to a tenth of a point."""

    def check(*results: object) -> CheckResult:
        ours, theirs = (round(float((read(r) == truth)[is_scored].mean()), 3) for r in results)
        return ours >= theirs, f"{ours:.1%} correct, the peer {theirs:.1%}"

    return check


def set_up_label(row_count: int, _directory: Path, name: str) -> Benchmark:
    _, rows, truth = load_table(name, row_count)
    seeds = sample_seeds(truth, "10%", trial=0)
    labels = build_partial_labels(len(truth), seeds, truth[seeds])

    def run_forest() -> np.ndarray:
        encoded = encode_rows(rows)
        return fit_forest(encoded[seeds], truth[seeds]).predict(encoded)

    return Benchmark(
        lambda: pg.sklearn.GraphClassifier(n_jobs=THREAD_COUNT).fit(rows, labels).transduction_,
        run_forest,
        build_check(truth, labels < 0),
    )


def resample_with_jitter(frame: pd.DataFrame, rows: np.ndarray) -> pd.DataFrame:
    """The noise keeps the rows from equalling those that a model stores. Indicators get none."""
    sample, rng = frame.iloc[rows].reset_index(drop=True), np.random.default_rng(1)
    for name, cells in frame.select_dtypes("number").items():
        if cells.nunique() > 2:
            sample[name] = sample[name] + rng.normal(0, JITTER * cells.std(), len(rows))
    return sample


def set_up_predict(row_count: int, directory: Path, name: str) -> Benchmark:
    _, rows, truth = load_table(name, row_count)
    frame, seeds = pd.DataFrame(rows).add_prefix("x_"), sample_seeds(truth, "10%", trial=0)
    labels = build_partial_labels(len(truth), seeds, truth[seeds])
    model_path, input_path, our_path, peer_path = (
        directory / file for file in ("m.pgmodel", "new.parquet", "ours.parquet", "peer.parquet")
    )
    pg.sklearn.GraphClassifier().fit(frame, labels).save(model_path)
    encoder = FrameEncoder(frame)
    forest = fit_forest(encoder.encode(frame.iloc[seeds]), truth[seeds])
    new_rows = np.random.default_rng(0).choice(np.flatnonzero(labels < 0), row_count)
    resample_with_jitter(frame, new_rows).to_parquet(input_path)

    def run_ours() -> Path:
        run_command("predict", model_path, input_path, "-o", our_path, "--threads", THREAD_COUNT)
        return our_path

    def run_forest() -> Path:
        probabilities = forest.predict_proba(encoder.encode(pq.read_table(input_path).to_pandas()))
        result = {
            "node": np.arange(row_count),
            "label": forest.classes_[probabilities.argmax(axis=1)],
            "confidence": probabilities.max(axis=1),
        }
        pq.write_table(pa.table(result), peer_path)
        return peer_path

    def read_labels(path: Path) -> np.ndarray:
        return pq.read_table(path)["label"].to_numpy()

    check = build_check(truth[new_rows], np.ones(row_count, bool), read_labels)
    return Benchmark(run_ours, run_forest, check)


for name, row_count in ROW_COUNTS.items():
    register = register_job(f"Label a table, {name}", FOREST, (row_count,), required=2)
    register(partial(set_up_label, name=name))

for name in ("churn", COVERTYPE):
    register = register_job(f"predict, {name}", f"PyArrow and {FOREST}", (LARGE,), required=2)
    register(partial(set_up_predict, name=name))
