import copy
import tracemalloc

import numpy as np
import pandas as pd
import propagraph as pg
import pyarrow as pa
import pytest
from scipy import sparse

NODE_COUNT = 60
TRUTH = np.arange(NODE_COUNT) % 3
SEEDS = {node: int(TRUTH[node]) for node in range(18)}
RNG = np.random.default_rng(0)
# Small integers are exact in every dtype. The edges carry no information about the classes.
X = 8.0 * np.eye(3, 4)[TRUTH] + RNG.integers(0, 2, (NODE_COUNT, 4))
ORDER = RNG.permutation(NODE_COUNT)
SOURCES, TARGETS = ORDER, np.roll(ORDER, 1)
EDGE_LIST = pg.Graph.from_edges(SOURCES, TARGETS)
GRAPH = pg.Graph(EDGE_LIST.to_scipy())
FRAME = pd.DataFrame(X, columns=list("abcd"))
PREDICTIONS = 0.1 + 0.7 * np.eye(3)[TRUTH]


class Tensor:
    def __array__(self, dtype=None, copy=None):
        return X


def compute_probabilities(features, graph=GRAPH):
    return pg.propagate(graph, SEEDS, features=features).probabilities


def build_csr(index_dtype, dtype=np.float64, dense=X):
    matrix = sparse.csr_array(dense.astype(dtype))
    matrix.indices = matrix.indices.astype(index_dtype)
    matrix.indptr = matrix.indptr.astype(index_dtype)
    return matrix


def remove_nodes(nodes):
    is_kept = ~np.isin(SOURCES, nodes) & ~np.isin(TARGETS, nodes)
    return SOURCES[is_kept], TARGETS[is_kept]


@pytest.fixture(scope="module")
def expected():
    return compute_probabilities(X)


def test_features_decide_the_labels_and_none_is_accepted(expected):
    assert (expected.argmax(axis=1) == TRUTH).all()
    assert (compute_probabilities(None).argmax(axis=1) != TRUTH).sum() > 10


CONTAINERS = {
    "float32": X.astype(np.float32),
    "fortran": np.asfortranarray(X),
    "negative strides": X[::-1].copy()[::-1],
    "big-endian": X.astype(">f8"),
    "uint8": X.astype(np.uint8),
    "list": X.tolist(),
    "tensor": Tensor(),
    "csr f32 i32": build_csr(np.int32, np.float32),
    "csr f32 i64": build_csr(np.int64, np.float32),
    "csr f64 i64": build_csr(np.int64),
    "csr_matrix": sparse.csr_matrix(X),
    **{name: sparse.csr_array(X).asformat(name) for name in ("csc", "coo", "bsr", "lil", "dok")},
    "frame": FRAME.iloc[ORDER],
    "nullable frame": FRAME.iloc[ORDER].astype("Int64"),
    "sparse frame": FRAME.iloc[ORDER].astype(pd.SparseDtype(float, 0)),
    "frame with id column": FRAME.iloc[ORDER].reset_index(names="paper_id"),
    "text ids": FRAME.iloc[ORDER].rename(index=str),
    "series": pd.Series(list(X[ORDER]), ORDER),
    "dict": {node: X[node] for node in ORDER},
    "dict of dicts": {n: dict(FRAME.iloc[n, :: -1 if n else 1]) for n in range(NODE_COUNT)},
    "arrow": pa.table({"embedding": X[ORDER].tolist(), "node": ORDER}),
    # Polars exports text as string views.
    "arrow text ids": pa.table(
        {"paper": pa.array(list(map(str, ORDER)), pa.string_view()), "x": X[ORDER].tolist()}
    ),
    "arrow from pandas": pa.table(FRAME.iloc[ORDER]),
    "arrow without ids": pa.table(FRAME),
}


@pytest.mark.parametrize("name", CONTAINERS)
def test_every_container_gives_the_same_result(name, expected):
    assert np.array_equal(compute_probabilities(CONTAINERS[name], EDGE_LIST), expected)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_float_matrices_are_not_copied(dtype):
    wide = np.tile(X + 1, 100).astype(dtype)
    matrices = [build_csr(index_dtype, dtype, wide) for index_dtype in (np.int32, np.int64)]
    for features in [wide, np.asfortranarray(wide), *matrices]:
        tracemalloc.start()
        pg.suggest(GRAPH, features=features, n=1)
        _, peak_bytes = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        assert peak_bytes < wide.size * 2


def test_duplicate_and_unsorted_entries_are_summed_on_a_copy(expected):
    halves = np.hstack([X, X]) / 2
    matrix = sparse.csr_array(halves)
    matrix.indices, matrix._shape = matrix.indices % 4, X.shape
    matrix.has_canonical_format = True
    original = copy.deepcopy(matrix)
    assert np.array_equal(compute_probabilities(matrix), expected)
    for name in ("indptr", "indices", "data"):
        assert np.array_equal(getattr(matrix, name), getattr(original, name))


@pytest.mark.parametrize(
    ("layout", "name", "value"),
    [
        ("csr", "indices", 4),
        ("csr", "indices", -1),
        ("csr", "indptr", 999),
        ("csc", "indices", 999),
        ("coo", "row", 999),
    ],
)
def test_malformed_sparse_matrix_is_rejected(layout, name, value):
    matrix = sparse.csr_array(X).asformat(layout)
    getattr(matrix, name)[1] = value
    with pytest.raises(ValueError, match="features is a malformed sparse matrix"):
        compute_probabilities(matrix)


def test_missing_cells_are_imputed_except_in_a_plain_array():
    values = X.copy()
    values[40, 3] = np.nan
    for features in (values, sparse.csr_array(values)):
        with pytest.raises(ValueError, match="features.*row 40, column 3"):
            compute_probabilities(features)
    imputed = compute_probabilities(pd.DataFrame(values))
    assert (imputed.argmax(axis=1) == TRUTH).all()
    masked = np.ma.MaskedArray(X, np.isnan(values))
    for features in (masked, pd.DataFrame(values).astype("Int64"), pa.table(pd.DataFrame(values))):
        assert np.array_equal(compute_probabilities(features), imputed)


def test_node_without_a_row_is_imputed():
    result = pg.propagate(GRAPH, SEEDS, features=FRAME.drop(40))
    assert result.reached.all()
    assert "1 nodes have no row in features: 40" in result.notes


def test_array_row_is_the_node_id_of_an_edge_list():
    edges, mask = remove_nodes([5, 30, 59]), np.arange(NODE_COUNT) < 18
    with pytest.warns(UserWarning, match="rows of features have no edge"):
        result = pg.propagate(pg.Graph.from_edges(*edges), mask, TRUTH[mask], features=X)
    assert result.names.tolist() == list(range(NODE_COUNT))
    complete = pg.Graph.from_edges(*edges, nodes=NODE_COUNT)
    assert np.array_equal(result.probabilities, compute_probabilities(X, complete))


def test_array_is_positional_for_other_ids_unless_ambiguous(expected):
    graph, seeds = pg.Graph.from_edges(SOURCES + 1, TARGETS + 1), np.arange(1, 19)
    result = pg.propagate(graph, seeds, TRUTH[:18], features=X)
    assert np.array_equal(result.probabilities, expected)
    with pytest.raises(ValueError, match="ambiguous.*nodes=61"):
        pg.propagate(graph, seeds, TRUTH[:18], features=np.vstack([X, X[:1]]))
    with pytest.raises(ValueError, match="row numbers"):
        pg.propagate(graph, seeds, TRUTH[:18], features=FRAME)


def test_keyed_row_without_an_edge_gets_a_label():
    frame = pd.concat([FRAME, FRAME.iloc[[2]].set_axis([99])])
    with pytest.warns(UserWarning, match="1 nodes of features have no edge.*99"):
        result = pg.propagate(EDGE_LIST, SEEDS, features=frame)
    assert (result.names[-1], result.labels[-1]) == (99, 2)
    with pytest.warns(UserWarning, match="no edge"):
        assert 99 in pg.suggest(EDGE_LIST, features=frame, n=61)
    with pytest.raises(ValueError, match="features.*no node 99"):
        compute_probabilities(frame)


@pytest.mark.parametrize(
    ("features", "message"),
    [
        (X[:-1], "59 rows, but the graph has 60 nodes"),
        (FRAME.iloc[[0, 7, 7]], "duplicate rows for the node 7"),
        (FRAME.rename(index="n{}".format), "do not match.*'n0'"),
        (FRAME.iloc[:2].set_axis([0, None]), "row 1 of features has no node id"),
        (pa.table({"node": [0], "city": ["Oslo"]}), "no column is"),
        ({0: [1, 2], 1: [3]}, "rows of one length"),
        (X.astype(complex), "complex"),
        (X[:, :, None], "shape"),
    ],
)
def test_bad_features_are_rejected(features, message):
    with pytest.raises(ValueError, match=message):
        compute_probabilities(features, EDGE_LIST)


def test_base_predictions_are_aligned_by_class():
    classes = np.array(["ant", "bee", "cat"])
    seeds = {node: classes[label] for node, label in SEEDS.items()}
    result = pg.propagate(GRAPH, seeds, base_predictions=PREDICTIONS)
    assert (result.labels == classes[TRUTH]).mean() > 0.9
    frame = pd.DataFrame(PREDICTIONS, columns=classes).iloc[ORDER, [1, 2, 0]]
    by_name = pg.propagate(GRAPH, seeds, base_predictions=frame)
    assert np.array_equal(by_name.probabilities, result.probabilities)
    assert len(pg.suggest(GRAPH, seeds, n=2, base_predictions=frame)) == 2
    for predictions, message in [
        (frame.drop(columns="bee"), "no column for the class 'bee'"),
        (frame.assign(dog=0.0), "no seed: 'dog'"),
        (PREDICTIONS[:, :2], "expected 3, found 2"),
    ]:
        for function in (pg.propagate, pg.suggest):
            with pytest.raises(ValueError, match=message):
                function(GRAPH, seeds, base_predictions=predictions)


def test_files_are_read_by_the_crate(tmp_path, expected):
    np.save(tmp_path / "x.npy", X)
    assert np.array_equal(compute_probabilities(tmp_path / "x.npy"), expected)
    path = tmp_path / "x.csv"
    FRAME.iloc[ORDER].assign(city="Oslo").to_csv(path, index_label="paper")
    file = pg.FeatureFile(path, node_column="paper", ignore_columns=["city"])
    assert np.array_equal(compute_probabilities(file), expected)

    pd.concat([FRAME, FRAME.iloc[[2]].set_axis([99])]).to_csv(path, index_label="node")
    with pytest.warns(UserWarning, match="no edge.*99"):
        result = pg.propagate(EDGE_LIST, SEEDS, features=str(path), base_predictions=PREDICTIONS)
    assert result.names[-1] == 99 and result.reached.all()
    with pytest.raises(ValueError, match="features.*no node 99"):
        compute_probabilities(path)

    pd.DataFrame(PREDICTIONS).iloc[ORDER, [2, 0, 1]].to_csv(path, index_label="node")
    from_file, from_array = (
        pg.propagate(GRAPH, SEEDS, base_predictions=source) for source in (path, PREDICTIONS)
    )
    assert np.allclose(from_file.probabilities, from_array.probabilities, atol=1e-3)


def test_smooth_runs_auto_with_features():
    values = {node: 10.0 * label for node, label in SEEDS.items()}
    result = pg.smooth(GRAPH, values, features=X)
    assert result.method == "auto"
    graph_only = pg.smooth(GRAPH, values, method="auto")
    errors = [np.abs(run.values - 10 * TRUTH).mean() for run in (result, graph_only)]
    assert errors[0] < 0.75 * errors[1]
    with pytest.raises(ValueError, match="lambda_"):
        pg.smooth(GRAPH, values, features=X, lambda_=2)
    for function in (pg.smooth, pg.propagate):
        with pytest.raises(ValueError, match="harmonic cannot use features"):
            function(GRAPH, values, method="harmonic", features=X)


def test_audit_and_evaluate_use_features():
    labels = TRUTH.copy()
    labels[7] = 0
    assert [verdict.node for verdict in pg.audit(GRAPH, labels=labels, features=X)] == [7]
    comparison = pg.evaluate(GRAPH, labels=TRUTH, features=X, rates="30%", trials=20)
    assert comparison.rows[0]["accuracy"] > 0.9
