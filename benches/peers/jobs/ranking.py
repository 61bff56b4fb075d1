"""`rank` against personalised PageRank, and one `explain` against one `label`."""

from pathlib import Path

import numpy as np
import pandas as pd
import propagraph as pg
from rank_peers import run_pagerank_by_degree
from sklearn.metrics import roc_auc_score

from .harness import (
    LARGE,
    Benchmark,
    CheckResult,
    build_planted,
    register_job,
    run_command,
    to_scipy_matrix,
)

POSITIVE_COUNT = 30
MEAN_DEGREE = 20


@register_job("rank, 30 positives", "scikit-network PageRank, converged", (LARGE,), required=2)
def set_up_rank(node_count: int, _directory: Path) -> Benchmark:
    graph, truth = build_planted(node_count, degree=MEAN_DEGREE)
    matrix, positives = to_scipy_matrix(graph), np.flatnonzero(truth == 0)[:POSITIVE_COUNT]

    def check(ours: np.ndarray, theirs: np.ndarray) -> CheckResult:
        auc, peer_auc = (
            roc_auc_score(np.delete(truth == 0, positives), np.delete(scores, positives))
            for scores in (ours, theirs)
        )
        return auc >= peer_auc - 0.005, f"AUC {auc:.3f}, the peer {peer_auc:.3f}"

    return Benchmark(
        lambda: pg.rank(graph, positives).scores,
        lambda: run_pagerank_by_degree(matrix, positives),
        check,
    )


@register_job("explain one node, command line", "`propagraph label`", (LARGE,))
def set_up_explain(node_count: int, directory: Path) -> Benchmark:
    graph, truth = build_planted(node_count, degree=MEAN_DEGREE)
    graph_path, seeds_path = directory / "graph.pgraph", directory / "seeds.csv"
    explanation_path, labels_path = directory / "explanation.csv", directory / "labels.csv"
    graph.write(graph_path)
    seeds = np.arange(node_count // 100)
    pd.DataFrame({"node": seeds, "label": truth[seeds]}).to_csv(seeds_path, index=False)
    inputs, node = (graph_path, "--labels", seeds_path), node_count - 1

    def check(_ours: None, _theirs: None) -> CheckResult:
        explained = pd.read_csv(explanation_path).iloc[0]
        labelled = pd.read_csv(labels_path, index_col="node").loc[node]
        is_equal = (explained.label, explained.score) == (labelled.label, labelled.confidence)
        return is_equal, f"{'the same' if is_equal else 'another'} label and confidence"

    return Benchmark(
        lambda: run_command("explain", *inputs, "--node", node, "--output", explanation_path),
        lambda: run_command("label", *inputs, "--output", labels_path),
        check,
    )
