"""From typed or directed edges and node features in memory to labels, against boosted trees."""

import os
from functools import partial
from pathlib import Path

import numpy as np
import propagraph as pg
from feature_peers import run_lightgbm
from real_data import load_attributed, sample_seeds
from sklearn.metrics import roc_auc_score
from table_peers import THREAD_COUNT

from .harness import Benchmark, CheckResult, MissingDataError, register_job


def set_up_relational(_node_count: int, _directory: Path, name: str) -> Benchmark:
    try:
        dataset = load_attributed(Path(os.environ["PROPAGRAPH_DATA"]), name, "relational")
    except (KeyError, FileNotFoundError) as error:
        raise MissingDataError(f"needs relational/{name}.npz under --data") from error
    seeds = sample_seeds(dataset.truth, "10%", trial=0)
    classes = dataset.truth[seeds]
    directed = [key for key in dataset.relations if key.startswith("directed_")]

    def run_ours() -> np.ndarray:
        graph = pg.Graph.from_relations(dataset.relations, directed=directed)
        return pg.propagate(graph, seeds, classes, features=dataset.features).probabilities

    def check(*results: np.ndarray) -> CheckResult:
        truth = np.delete(dataset.truth, seeds)
        ours, theirs = (round(roc_auc_score(truth, np.delete(r[:, 1], seeds)), 3) for r in results)
        return ours >= theirs, f"AUC {ours:.3f}, the peer {theirs:.3f}"

    return Benchmark(run_ours, lambda: run_lightgbm(dataset, seeds, classes, THREAD_COUNT), check)


for name, node_count in [("yelp-fraud", 45_954), ("genius", 421_961)]:
    peer = "LightGBM with neighbour means"
    register = register_job(f"auto with relations, {name}", peer, (node_count,))
    register(partial(set_up_relational, name=name))
