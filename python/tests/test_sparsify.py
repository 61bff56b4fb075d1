import pickle

import numpy as np
import propagraph as pg
import pytest
import scipy.linalg

WEIGHTS = np.triu(np.random.default_rng(0).integers(1, 9, (300, 300)), 1)
GRAPH = pg.Graph(WEIGHTS + WEIGHTS.T, names=[f"n{node}" for node in range(300)])


def compute_exact_epsilon(sparse):
    grounded = [graph.laplacian().toarray()[1:, 1:] for graph in (sparse, GRAPH)]
    return abs(scipy.linalg.eigvalsh(*grounded) - 1).max()


def test_an_epsilon_is_met_and_names_are_kept():
    sparsifier = pg.sparsify(GRAPH, epsilon=0.4)
    assert sparsifier.accuracy == "measured" and compute_exact_epsilon(sparsifier.graph) <= 0.4
    assert (
        sparsifier.graph.edge_count < sparsifier.input_edges / 4
        and sparsifier.input_edges == GRAPH.edge_count
    )
    assert (sparsifier.graph.names == GRAPH.names).all()
    assert pickle.loads(pickle.dumps(sparsifier)) == sparsifier


def test_verifying_measures_epsilon():
    sparsifier = pg.sparsify(GRAPH, oversampling=20, verify=True)
    assert sparsifier.accuracy == "measured"
    assert sparsifier.epsilon == pytest.approx(compute_exact_epsilon(sparsifier.graph), rel=0.05)
    reordered = pg.Graph.from_edges(*sparsifier.graph.edges())
    assert pg.spectral_error(GRAPH, reordered) == sparsifier.epsilon


def test_options_are_forwarded_to_the_crate():
    assert 2700 < pg.sparsify(GRAPH, edges=3000, method="uniform").graph.edge_count <= 3000
    assert pg.sparsify(GRAPH, gamma=1e4).graph.edge_count < pg.sparsify(GRAPH).graph.edge_count / 2
    assert pg.sparsify(GRAPH, seed=1) == pg.sparsify(GRAPH, seed=1, threads=1) != pg.sparsify(GRAPH)
    assert pg.sparsify(np.ones((3, 3)), epsilon=0.5).accuracy == "exact"
    with pytest.raises(ValueError, match="give one"):
        pg.sparsify(GRAPH, epsilon=0.3, edges=10)
    with pytest.raises(ValueError, match="epsilon is 2"):
        pg.sparsify("not even read.tsv", epsilon=2)


def test_files_within_a_memory_budget(tmp_path):
    GRAPH.write(tmp_path / "edges.tsv")
    sparsifier = pg.sparsify(tmp_path / "edges.tsv", memory=200 << 20)
    assert pg.spectral_error(GRAPH, sparsifier) <= sparsifier.epsilon < 0.5
    assert sparsifier.graph.edge_count < GRAPH.edge_count / 4
    pg.planted(50_000, 200_000)[0].write(tmp_path / "wide.tsv")
    with pytest.raises(MemoryError, match="budget"):
        pg.sparsify(tmp_path / "wide.tsv", memory=8 << 20)


def test_resistances():
    triangle = pg.Graph.from_edges(list("aabx"), list("bccy"), [1, 1, 4, 1])
    exact = pg.resistances(triangle, [("a", "b"), ("c", "b"), ("a", "x")])
    np.testing.assert_allclose(exact, [5 / 9, 2 / 9, np.inf], rtol=1e-5)
    estimates = pg.resistances(triangle, probes=2000)
    np.testing.assert_allclose(estimates, [5 / 9, 5 / 9, 2 / 9, 1], rtol=0.15)
