"""`select_confident`, the held-out interval, the coverage plot, and the audit of each task."""

import pickle
from pathlib import Path

import numpy as np
import propagraph as pg
import pytest

GRAPH, TRUTH = pg.planted(2000, 7000, classes=3, seed=1)


def test_selection_is_a_threshold_on_inferred_nodes_and_survives_pickling():
    result = pg.propagate(GRAPH, range(400), TRUTH[:400])
    loaded = pickle.loads(pickle.dumps(result))
    mask, is_inferred = result.select_confident(0.9), result.status == "inferred"
    assert mask.dtype == bool
    assert 0 < mask.sum() < is_inferred.sum()
    np.testing.assert_array_equal(
        mask, is_inferred & (result.confidence.data >= result.confidence[mask].min())
    )
    # One draw in twenty may fall short; the crate's tests check that rate.
    assert np.mean(result.labels[mask] == TRUTH[mask]) >= 0.88
    assert result.confidence[0] == 1
    np.testing.assert_array_equal(loaded.select_confident(precision=0.9), mask)
    low, high = loaded.held_out_interval
    assert low < result.held_out_accuracy < high


def test_too_few_seeds_warn_with_the_missing_count(communities):
    graph, truth = communities
    with pytest.warns(UserWarning, match=r"0\.95: that needs about \d+ more random seeds"):
        assert not pg.propagate(graph, range(30), truth[:30]).select_confident().any()


def test_unsupported_selections_raise():
    with pytest.raises(ValueError, match="precision"):
        pg.propagate(GRAPH, range(50), TRUTH[:50]).select_confident(95)
    with pytest.raises(ValueError, match="method auto"):
        pg.propagate(GRAPH, range(50), TRUTH[:50], "slp").select_confident()
    path = Path(__file__).parent / "fixtures" / "propagation-0.1.0.pickle"
    released = pickle.loads(path.read_bytes())
    assert released.held_out_interval is None
    with pytest.raises(ValueError, match="call propagate again"):
        released.select_confident()


def test_uncertain_rows_are_not_seeds():
    table = pg.propagate(GRAPH, range(50), TRUTH[:50], "slp").to_pandas()
    table["status"] = table["status"].replace("inferred", "uncertain")
    assert pg.propagate(GRAPH, labels=table, method="slp").seeds.tolist() == list(range(50))


def test_only_classes_have_a_coverage_plot():
    options = {"methods": "harmonic", "rates": 0.1, "trials": 1}
    assert "coverage" in pg.evaluate(GRAPH, labels=TRUTH, **options).coverage_svg
    assert pg.evaluate(GRAPH, values=TRUTH * 0.5, **options).coverage_svg is None


def test_audit_takes_classes_label_sets_and_values(communities):
    graph, truth = communities
    node = int(graph.degrees().argmax())
    named = pg.Graph(graph, names=range(1000, 1600))

    labels = np.where(np.arange(600) == node, (truth + 1) % 3, truth)
    worst = pg.audit(named, labels=labels)[0]
    assert worst.node == 1000 + node
    assert 0.3 <= worst.error_probability <= 1

    sets = [{"xyz"[index], "XYZ"[index]} for index in truth]
    sets[node].remove("XYZ"[truth[node]])
    worst = pg.audit(named, labels=sets, multi_label=True)[0]
    assert (worst.node, worst.label, worst.is_given) == (1000 + node, "XYZ"[truth[node]], False)

    values = truth + np.random.default_rng(0).normal(0, 0.3, 600)
    values[node] = -50
    worst = pg.audit(named, values=values)[0]
    assert (worst.node, worst.given) == (1000 + node, -50)
    assert worst.z_score < -20
    assert worst.suggested == pytest.approx(truth[node], abs=0.5)
    with pytest.raises(TypeError, match="not both"):
        pg.audit(graph, labels=truth, values=values)
