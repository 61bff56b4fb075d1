"""`GraphClassifier` on tables, saved models, and mixed frames as features."""

import datetime
import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import polars as pl
import propagraph as pg
import pyarrow as pa
import pytest
import scipy.sparse as sp
from propagraph.sklearn import GraphClassifier

ROW_COUNT = 120
TRUTH = np.arange(ROW_COUNT) % 2
LABELS = np.where(np.arange(ROW_COUNT) % 3 == 0, TRUTH, -1)
CONVERTERS = [pd.DataFrame, pl.from_pandas, pa.Table.from_pandas]


def generate_frame(seed=0):
    """Only `weight` and `category` tell the classes apart. `income` is noise in larger units."""
    rng = np.random.default_rng(seed)
    return pd.DataFrame(
        {
            "weight": np.where(np.arange(ROW_COUNT) == 5, np.nan, rng.normal(9 * TRUTH, 1)),
            "income": rng.normal(5e4, 2e4, ROW_COUNT),
            "category": np.array(["meow", "bark"])[TRUTH],
            "is_new": rng.random(ROW_COUNT) < 0.5,
            "since": pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(3, size=120), "D"),
            "remark": [f"remark {seed} {row}" for row in range(ROW_COUNT)],
        }
    )


FRAME, NEW_FRAME = generate_frame(), generate_frame(1)
NUMBERS, NEW_NUMBERS = FRAME[["weight", "income"]], NEW_FRAME[["weight", "income"]]


@pytest.fixture(scope="module")
def classifier():
    return GraphClassifier().fit(FRAME, LABELS)


def run_python(*arguments):
    result = subprocess.run([sys.executable, *map(str, arguments)], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr


def test_a_mixed_frame_is_labelled(classifier):
    assert (classifier.transduction_ == TRUTH).all()
    assert (classifier.predict(NEW_FRAME) == TRUTH).all()
    assert classifier.notes_[:4] == [
        "numbers: weight, income, is_new",
        "categories: category (2)",
        "dates: since",
        "left out: remark (an id or free text)",
    ]
    assert classifier.feature_names_in_.tolist() == list(FRAME)


@pytest.mark.parametrize("convert", CONVERTERS)
def test_every_frame_library_gives_the_same_result(classifier, convert):
    other = GraphClassifier().fit(convert(FRAME.set_axis(np.arange(ROW_COUNT) ** 2)), LABELS)
    np.testing.assert_array_equal(other.label_distributions_, classifier.label_distributions_)
    reordered = convert(NEW_FRAME.iloc[:, ::-1].drop(columns="remark").assign(extra="x"))
    expected = classifier.predict_proba(NEW_FRAME)
    np.testing.assert_array_equal(classifier.predict_proba(reordered), expected)
    with pytest.raises(ValueError, match="lacks the column.*income"):
        classifier.predict(convert(NEW_FRAME.drop(columns="income")))


@pytest.mark.parametrize("convert", CONVERTERS)
def test_column_names_with_spaces_match_across_libraries(convert):
    frame = NUMBERS.set_axis([" weight", "income "], axis=1)
    fitted = GraphClassifier(method="slp", numeric=" weight").fit(convert(frame), LABELS)
    for convert_new in CONVERTERS:
        assert (fitted.predict(convert_new(frame)) == fitted.transduction_).all()


@pytest.mark.parametrize("convert", CONVERTERS)
def test_column_roles_override_the_inference(convert):
    frame = FRAME.assign(zip=7001 + np.arange(ROW_COUNT) % 3, row=np.arange(ROW_COUNT))
    frame["nested"] = [{"a": row} for row in range(ROW_COUNT)]
    options = {"categorical": "zip", "numeric": ["row"], "ignore": [1, "nested"], "method": "slp"}
    notes = "\n".join(GraphClassifier(**options).fit(convert(frame), LABELS).notes_)
    assert all(text in notes for text in ["zip (3)", "is_new, row", "income (ignored)"])
    with pytest.raises(ValueError, match=r"ignore=\[\"nested\"\]"):
        GraphClassifier().fit(convert(frame), LABELS)
    with pytest.raises(ValueError, match="ignore has 'absent'"):
        GraphClassifier(ignore="absent").fit(convert(frame), LABELS)


def test_units_are_kept_only_on_request():
    def compute_accuracy(**options):
        points = NUMBERS.fillna(9).to_numpy()
        fitted = GraphClassifier(method="harmonic", **options).fit(points, LABELS)
        return (fitted.transduction_ == TRUTH).mean()

    euclidean = {"knn_options": {"metric": "euclidean"}}
    assert compute_accuracy() == compute_accuracy(**euclidean, standardise=True) == 1
    assert compute_accuracy(**euclidean) == compute_accuracy(standardise=False) < 0.85
    assert compute_accuracy(**euclidean, ignore=1) == 1


def test_pandas_types_that_pyarrow_rejects_are_converted():
    frame = pd.DataFrame(
        {
            "weight": FRAME.weight.astype(object).fillna("?"),
            "code": [1, "a"] * (ROW_COUNT // 2),
            "band": pd.cut(FRAME.income, 3),
            "month": FRAME.since.dt.to_period("D"),
        }
    )
    assert GraphClassifier(method="slp").fit(frame, LABELS).notes_[:3] == [
        "numbers: weight",
        "categories: code (2), band (3)",
        "dates: month",
    ]
    with pytest.raises(ValueError, match="column 'code' has cells of several types.*list in row 1"):
        GraphClassifier().fit(frame.assign(code=["a", [1]] * (ROW_COUNT // 2)), LABELS)


def test_a_sparse_matrix_is_not_made_dense():
    rng, width = np.random.default_rng(0), 200_000
    columns = rng.integers(40, size=(ROW_COUNT, 12)) + 1000 * TRUTH[:, None]
    offsets = 12 * np.arange(ROW_COUNT + 1)
    counts = sp.csr_array((np.ones(columns.size), columns.ravel(), offsets), (ROW_COUNT, width))
    fitted = GraphClassifier().fit(counts[:90], LABELS[:90])
    assert sp.issparse(fitted.X_) and any("TF-IDF" in note for note in fitted.notes_)
    assert (fitted.predict(counts[90:]) == TRUTH[90:]).all()


def test_far_rows_are_flagged(classifier):
    assert classifier.predict_far(NEW_FRAME).mean() < 0.1
    assert classifier.predict_far(NEW_FRAME.assign(weight=900)).all()


def test_the_model_is_fitted_on_first_use_or_pickling():
    fitted = GraphClassifier().fit(NUMBERS.to_numpy(), LABELS)
    assert not isinstance(fitted._model._state, pg.Model)
    copy, points = pickle.loads(pickle.dumps(fitted)), NEW_NUMBERS.to_numpy()
    np.testing.assert_array_equal(copy.predict_proba(points), fitted.predict_proba(points))


@pytest.mark.parametrize("classes", [[3, 2**62 + 1], [1.0, 2.0], [False, True], ["1", "2"]])
def test_a_saved_model_gives_the_same_answers_everywhere(tmp_path, classes):
    labels = [None if label < 0 else classes[label] for label in LABELS]
    fitted = GraphClassifier().fit(FRAME, labels)
    fitted.save(tmp_path / "m.pgmodel")
    model = pickle.loads(pickle.dumps(pg.load_model(tmp_path / "m.pgmodel")))
    assert repr(model.classes_.tolist()) == repr(classes)
    np.testing.assert_array_equal(model.predict_proba(NEW_FRAME), fitted.predict_proba(NEW_FRAME))
    assert model.predict(NEW_FRAME[:0]).shape == (0,)

    NEW_FRAME.to_parquet(tmp_path / "new.parquet")
    paths = [tmp_path / name for name in ("m.pgmodel", "new.parquet", "out.parquet")]
    run_python("-m", "propagraph", "predict", *paths[:2], "-o", paths[2], "--scores")
    output = pd.read_parquet(paths[2])
    assert repr(output.label.tolist()) == repr(fitted.predict(NEW_FRAME).tolist())
    np.testing.assert_array_equal(output.iloc[:, 5:], model.predict_proba(NEW_FRAME))
    np.testing.assert_array_equal(output.far, model.predict_far(NEW_FRAME))


def test_the_commands_model_loads(tmp_path, classifier):
    frame = FRAME.assign(label=pd.Series(LABELS, dtype="Int64").mask(LABELS < 0))
    frame.to_csv(tmp_path / "t.csv", index=False)
    path = tmp_path / "m.pgmodel"
    run_python("-m", "propagraph", "label", "--points", tmp_path / "t.csv", "--save-model", path)
    model = pg.load_model(path)
    assert model.classes_.tolist() == [0, 1]
    expected = classifier.predict_proba(NEW_FRAME)
    np.testing.assert_allclose(model.predict_proba(NEW_FRAME), expected, atol=1e-6)
    path.write_bytes(path.read_bytes()[:-1])
    with pytest.raises(ValueError, match="damaged"):
        pg.load_model(path)


def test_a_loaded_model_takes_arrays_and_sparse_matrices(tmp_path):
    fitted = GraphClassifier().fit(NUMBERS, LABELS)
    fitted.save(tmp_path / "m")
    model, points = pg.load_model(tmp_path / "m"), NEW_NUMBERS.fillna(0)
    for rows in (points.to_numpy(), points.to_numpy().tolist(), sp.coo_array(points.to_numpy())):
        np.testing.assert_array_equal(model.predict_proba(rows), fitted.predict_proba(points))
    with pytest.raises(ValueError, match="matched by position"):
        model.predict(np.zeros((1, 3)))


def test_save_rejects_what_a_file_cannot_store(tmp_path):
    days = np.array(["2020-01-01", "NaT", "NaT", "2020-01-02"], "datetime64[D]")
    fitted = GraphClassifier().fit([[0], [1], [10], [11]], days)
    assert fitted.predict([[9]]).tolist() == [datetime.date(2020, 1, 2)]
    with pytest.raises(ValueError, match="needs labels that are all"):
        fitted.save(tmp_path / "m")
    with pytest.raises(ValueError, match="save needs a model"):
        GraphClassifier("precomputed").fit(np.eye(2) + 1, [0, 1]).save(tmp_path / "m")


def test_optional_packages_are_not_required(tmp_path, classifier):
    classifier.save(tmp_path / "m")
    script = """
import sys
sys.modules["pyarrow"] = None
import pandas as pd, propagraph as pg
assert pg.load_model(sys.argv[1]).classes_.tolist() == [0, 1] and "sklearn" not in sys.modules
frame = pd.DataFrame({"a": [0, 1, 10, 11], "b": pd.Series([0.5, 0, 9, 9], dtype=object)})
for rows in (frame, frame.astype(float)):
    assert pg.sklearn.GraphClassifier().fit(rows, [0, -1, -1, 1]).score(rows, [0, 0, 1, 1]) == 1
try:
    pg.sklearn.GraphClassifier().fit(frame.assign(c="x"), [0, -1, -1, 1])
except ImportError as error:
    sys.exit("pip install pyarrow" not in str(error))
sys.exit(1)
"""
    run_python("-c", script, tmp_path / "m")


@pytest.mark.parametrize("convert", CONVERTERS)
def test_a_mixed_frame_gives_node_features(convert):
    frame = FRAME[["category", "is_new", "since"]].rename(columns={"category": "sound"})
    frame = frame.assign(node=np.arange(ROW_COUNT), label=TRUTH.astype(str))
    graph, seeds = pg.Graph.from_edges([0], [2], nodes=ROW_COUNT), np.flatnonzero(LABELS >= 0)
    features = convert(frame.sample(frac=1, random_state=0).reset_index(drop=True))
    result = pg.propagate(graph, seeds, TRUTH[seeds], features=features)
    assert (result.labels == TRUTH).all()
    assert "features: categories: sound (2)" in result.notes
    assert any("left out: label" in note for note in result.notes)
