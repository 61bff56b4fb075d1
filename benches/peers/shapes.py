"""Time features through the Python package: shapes.py DIRECTORY FEATURE...

The graph is a SciPy matrix, or with string ids a pandas table, and is converted in every call.
"""

import sys
from collections.abc import Callable
from pathlib import Path

import pandas as pd
import propagraph as pg
import scipy.sparse as sp
from common import load_arrays, print_measurements, time_best_of


def build_features(directory: Path) -> dict[str, Callable[[], object]]:
    graph, seeds, labels = load_arrays(directory)
    if prefix := (directory / "prefix").read_text():
        upper = sp.triu(graph)
        graph = prefix + pd.DataFrame({"source": upper.row, "target": upper.col}).astype(str)
        seeds = prefix + pd.Series(seeds).astype(str)

    def build_method(name: str) -> Callable[[], object]:
        return lambda: pg.propagate(graph, seeds, labels, name).labels

    return {name: build_method(name) for name in pg.METHODS} | {
        "smooth": lambda: pg.smooth(graph, seeds, labels).values,
        "suggest": lambda: pg.suggest(graph, seeds, labels),
        "audit": lambda: pg.audit(graph, seeds, labels),
        "cluster": lambda: pg.cluster(graph, 4, normalised=True),
        "sparsify": lambda: pg.sparsify(graph, oversampling=3).graph.to_scipy(),
        "info": lambda: pg.describe(graph, seeds, labels),
        "read": lambda: pg.Graph.read(directory / "edges.tsv"),
    }


if __name__ == "__main__":
    features = build_features(Path(sys.argv[1]))
    for name in sys.argv[2:]:
        seconds, _ = time_best_of(1, features[name])
        print_measurements(
            **{name: time_best_of(3, features[name])[0] if seconds < 0.05 else seconds}
        )
