"""Loads the public data sets and samples seeds. docs/benchmarks.md describes the files."""

import gzip
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
import scipy.sparse as sp

Features = np.ndarray | sp.csr_matrix


class Dataset(NamedTuple):
    graph: sp.csr_matrix | None
    """None for a table."""
    features: Features | pd.DataFrame | None
    truth: np.ndarray
    """The class of each node, or -1 if it is unknown."""


class RelationalDataset(Dataset):
    """Its `graph` is the undirected union of the relations."""

    relations: dict[str, sp.csr_matrix]
    """Each key is `directed_NAME` or `undirected_NAME`."""


def load_graph(data_directory: Path, name: str) -> Dataset:
    edges, labels = (
        pd.read_csv(data_directory / "graphs" / name / f"{stem}.tsv.gz", sep="\t", header=None)
        for stem in ("edges", "labels")
    )
    node_count = 1 + max(edges[0].max(), edges[1].max(), labels[0].max())
    weights = edges[2] if 2 in edges else np.ones(len(edges))
    graph = sp.csr_matrix((weights, (edges[0], edges[1])), (node_count, node_count), dtype=float)
    truth = np.full(node_count, -1)
    truth[labels[0]] = labels[1]
    return Dataset(graph + graph.T, None, truth)


def load_attributed(data_directory: Path, name: str, suite: str = "attributed") -> Dataset:
    """Drops the directions, duplicates and self-loops of the edges."""
    with np.load(data_directory / suite / f"{name}.npz") as archive:
        truth, features = archive["y"].astype(int), archive.get("x")
        if "x_data" in archive:
            csr_arrays = tuple(archive[f"x_{key}"] for key in ("data", "indices", "indptr"))
            features = sp.csr_matrix(csr_arrays, tuple(archive["x_shape"]))
        edges = {key: archive[key] for key in archive if key == "edges" or "directed_" in key}
    relations = {
        key: build_adjacency(pairs, len(truth), key.startswith("directed_"))
        for key, pairs in edges.items()
        if key != "edges"
    }
    graph = build_adjacency(np.vstack(list(edges.values())), len(truth)) if edges else None
    features = None if features is None else features.astype(np.float32)
    if not relations:
        return Dataset(graph, features, truth)
    dataset = RelationalDataset(graph, features, truth)
    dataset.relations = relations
    return dataset


def build_adjacency(edges: np.ndarray, node_count: int, is_directed: bool = False) -> sp.csr_matrix:
    edges = edges[edges[:, 0] != edges[:, 1]]
    edges = edges if is_directed else np.vstack([edges, edges[:, ::-1]])
    matrix = sp.csr_matrix((np.ones(len(edges), np.float32), edges.T), (node_count, node_count))
    matrix.data[:] = 1
    return matrix


def load_mixed(data_directory: Path, name: str) -> Dataset:
    frame = pd.read_csv(data_directory / "mixed" / f"{name}.csv.gz")
    return Dataset(None, frame.drop(columns="label"), pd.factorize(frame["label"], sort=True)[0])


def load_points(data_directory: Path, name: str) -> Dataset:
    with gzip.open(data_directory / "points" / name / "x.npy.gz") as file:
        points = np.load(file).astype(np.float32)
    labels = pd.read_csv(data_directory / "points" / name / "labels.tsv.gz", sep="\t", header=None)
    truth = np.full(len(points), -1)
    truth[labels[0]] = labels[1]
    return Dataset(None, points, truth)


def sample_seeds(truth: np.ndarray, rate: str, trial: int) -> np.ndarray:
    """The ascending seed nodes of `trial`. `rate` is like "3/class" or "10%"."""
    # RandomState's stream is the same in every version of NumPy.
    shuffled = pd.Series(truth)[truth >= 0].sample(
        frac=1, random_state=np.random.RandomState(trial)
    )
    if rate.endswith("%"):
        count = round(float(rate.removesuffix("%")) / 100 * len(shuffled))
        return np.sort(shuffled.head(max(count, 2 * shuffled.nunique())).index)
    return np.sort(shuffled.groupby(shuffled).head(int(rate.removesuffix("/class"))).index)
