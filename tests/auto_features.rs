//! `Auto` with node features and base predictions.

mod common;

use std::collections::BTreeSet;

use common::*;
use propagraph::graph::generate::Planted;
use propagraph::metrics::{Evaluation, LabelRate, auc, f1_of_sets};
use propagraph::ndarray::{Array2, array, s};
use propagraph::sprs::CsMat;
use propagraph::{
    Auto, Dataset, Graph, Harmonic, NodeFeatures, Progress, Propagation, Propagator, Seeds,
    with_threads,
};
use rand::RngExt;

const NODE_COUNT: usize = 1500;
const SEED_COUNT: usize = 150;
const CLASS_COUNT: usize = 4;
const COLUMN_COUNT: usize = 12;

/// A planted graph whose first `SEED_COUNT` nodes are the seeds.
struct Fixture {
    graph: Graph<'static>,
    truth: Vec<usize>,
    seeds: Seeds,
}

impl Fixture {
    /// `mixing` is the fraction of edges that ignore the classes.
    fn new(mixing: f64) -> Self {
        let planted = Planted::new(NODE_COUNT, 4 * NODE_COUNT).classes(CLASS_COUNT);
        let (graph, truth) = planted.mixing(mixing).generate().unwrap();
        let seeds = Seeds::from_classes(truth.iter().copied().enumerate().take(SEED_COUNT));
        Self { graph, truth, seeds: seeds.unwrap() }
    }

    /// Noise of variance 1, plus `signal` in the three columns of each node's class.
    fn generate_features(&self, signal: f64) -> Array2<f64> {
        let mut matrix = generate_noise(COLUMN_COUNT, 1);
        for ((node, column), value) in matrix.indexed_iter_mut() {
            *value += signal * f64::from(column % CLASS_COUNT == self.truth[node]);
        }
        matrix
    }

    /// Word counts: ten words a node out of 200, of which 40% are specific to its class.
    fn generate_counts(&self) -> Array2<f64> {
        let (mut rng, mut matrix) = (seed_rng(2), Array2::zeros((NODE_COUNT, 200)));
        for node in (0..10).flat_map(|_| 0..NODE_COUNT) {
            let is_specific = rng.random_bool(0.4);
            let topic = if is_specific { self.truth[node] } else { rng.random_range(0..4) };
            matrix[(node, 50 * topic + rng.random_range(0..50))] += 1.0;
        }
        matrix
    }

    /// The softmax of noisy logits, which is calibrated for balanced classes.
    fn generate_predictions(&self, signal: f64) -> Array2<f64> {
        let mut matrix = generate_noise(CLASS_COUNT, 3);
        for (mut row, &class) in matrix.rows_mut().into_iter().zip(&self.truth) {
            row[class] += signal;
            row.mapv_inplace(|logit| (signal.max(1.0) * logit).exp());
            row /= row.sum();
        }
        matrix
    }

    /// The edges among the first `node_count` nodes.
    fn list_edges_below(&self, node_count: usize) -> Vec<(usize, usize, f64)> {
        let edges = self.graph.edges().filter(|edge| edge.0.max(edge.1) < node_count);
        edges.map(|(u, v, weight)| (u, v, weight.into())).collect()
    }

    fn propagate(&self, features: NodeFeatures<'_>) -> Propagation {
        let dataset = Dataset::new(&self.graph).with_features(features).unwrap();
        Auto::new().propagate_dataset(&dataset, &self.seeds).unwrap()
    }

    fn propagate_predictions(&self, matrix: &Array2<f64>) -> propagraph::Result<Propagation> {
        let dataset = Dataset::new(&self.graph).with_base_predictions(matrix.try_into()?)?;
        Auto::new().propagate_dataset(&dataset, &self.seeds)
    }

    fn compute_accuracy(&self, result: &Propagation) -> f64 {
        compute_mean((SEED_COUNT..NODE_COUNT).map(|n| result.class_of(n) == Some(self.truth[n])))
    }

    fn compute_feature_accuracy(&self, matrix: &Array2<f64>) -> f64 {
        self.compute_accuracy(&self.propagate(matrix.try_into().unwrap()))
    }

    fn compute_graph_accuracy(&self) -> f64 {
        self.compute_accuracy(&Auto::new().propagate(&self.graph, &self.seeds).unwrap())
    }
}

/// Approximately standard normal values.
fn generate_noise(column_count: usize, seed: u64) -> Array2<f64> {
    let mut rng = seed_rng(seed ^ 5 << 32);
    let sample = || (0..3).map(|_| rng.random_range(-1.0..1.0)).sum();
    Array2::from_shape_simple_fn((NODE_COUNT, column_count), sample)
}

fn build_edgeless_graph(node_count: usize) -> Graph<'static> {
    generate_random_graph(node_count, 0, false, 0)
}

fn build_dataset<'a>(graph: &'a Graph<'a>, matrix: &'a Array2<f64>) -> Dataset<'a> {
    Dataset::new(graph).with_features(matrix.try_into().unwrap()).unwrap()
}

fn compute_mean<T: Into<f64>>(values: impl ExactSizeIterator<Item = T>) -> f64 {
    let count = values.len();
    values.map(Into::into).sum::<f64>() / count as f64
}

#[track_caller]
fn assert_exceeds(value: f64, baseline: f64, margin: f64) {
    assert!(value > baseline + margin, "expected {value:.3} > {baseline:.3} + {margin}");
}

#[track_caller]
fn assert_valid_probabilities(result: &Propagation, case: &str) {
    for (node, row) in result.probabilities().rows().into_iter().enumerate() {
        let is_valid = row.iter().all(|&p| p >= 0.0) && (row.sum() - 1.0).abs() < 1e-4;
        assert!(is_valid, "{case}: node {node} has the probabilities {row}");
    }
}

#[test]
fn features_improve_classes() {
    let fixture = Fixture::new(0.5);
    let baseline = fixture.compute_graph_accuracy();
    for matrix in [fixture.generate_features(1.0), fixture.generate_counts()] {
        assert_exceeds(fixture.compute_feature_accuracy(&matrix), baseline, 0.05);
    }
}

#[test]
fn features_improve_label_sets() {
    let Fixture { graph, truth, .. } = &Fixture::new(0.3);
    // The graph determines one label, and the features the other.
    let matrix = generate_noise(4, 1);
    let build_set = |node: usize| vec![truth[node], 10 + usize::from(matrix[(node, 0)] > 0.0)];
    let seeds = Seeds::from_label_sets((0..SEED_COUNT).map(|n| (n, build_set(n)))).unwrap();
    let expected: Vec<_> = (SEED_COUNT..NODE_COUNT).map(build_set).collect();
    let compute_f1 = |dataset: Dataset<'_>| {
        let result = Auto::new().propagate_dataset(&dataset, &seeds).unwrap();
        let predicted: Vec<Vec<_>> =
            (SEED_COUNT..NODE_COUNT).map(|node| result.classes_of(node).collect()).collect();
        f1_of_sets(&expected, &predicted).unwrap().micro
    };
    assert_exceeds(compute_f1(build_dataset(graph, &matrix)), compute_f1(graph.into()), 0.1);
}

#[test]
fn features_improve_values() {
    let Fixture { graph, truth, .. } = &Fixture::new(0.2);
    let matrix = generate_noise(4, 1);
    let compute_value = |node: usize| truth[node] as f64 + 2.0 * matrix[(node, 0)];
    let seeds = Seeds::from_values((0..SEED_COUNT).map(|n| (n, compute_value(n)))).unwrap();
    let compute_squared_error = |dataset: Dataset<'_>| {
        let result = Auto::new().propagate_dataset(&dataset, &seeds).unwrap();
        let compute_error = |node| result.value_of(node).unwrap_or(0.0) - compute_value(node);
        compute_mean((SEED_COUNT..NODE_COUNT).map(|node| compute_error(node).powi(2)))
    };
    let error = compute_squared_error(build_dataset(graph, &matrix));
    assert_exceeds(compute_squared_error(graph.into()), 3.0 * error, 0.0);
}

#[test]
fn storage_does_not_change_the_result() {
    let fixture = Fixture::new(0.5);
    for matrix in [fixture.generate_counts(), fixture.generate_features(1.0)] {
        let single = matrix.mapv(|value| value as f32);
        let double = single.mapv(f64::from);
        let column_major = double.t().as_standard_layout().into_owned().reversed_axes();
        let csr = CsMat::csr_from_dense(double.view(), 0.0);
        let csc = CsMat::csc_from_dense(single.view(), 0.0);
        let expected = fixture.propagate((&double).try_into().unwrap());
        for (name, features) in [
            ("f32", NodeFeatures::try_from(&single)),
            ("column-major", NodeFeatures::try_from(&column_major)),
            ("CSR", NodeFeatures::try_from(&csr)),
            ("CSC", NodeFeatures::try_from(&csc)),
        ] {
            assert!(fixture.propagate(features.unwrap()).scores() == expected.scores(), "{name}");
        }
    }
}

#[test]
fn thread_count_does_not_change_the_result() {
    let fixture = Fixture::new(0.5);
    let predictions = fixture.generate_predictions(1.5);
    let values = (0..SEED_COUNT).map(|node| (node, fixture.truth[node] as f64));
    let values = Seeds::from_values(values).unwrap();
    for matrix in [fixture.generate_counts(), fixture.generate_features(1.0)] {
        let dataset = build_dataset(&fixture.graph, &matrix);
        let combined = dataset.clone().with_base_predictions((&predictions).try_into().unwrap());
        for (dataset, seeds) in [(combined.unwrap(), &fixture.seeds), (dataset, &values)] {
            let propagate = || Auto::new().propagate_dataset(&dataset, seeds).unwrap();
            let [serial, parallel] = [1, 3].map(|count| with_threads(count, propagate).unwrap());
            assert!(serial.scores().mapv(f64::to_bits) == parallel.scores().mapv(f64::to_bits));
        }
    }
}

#[test]
fn noise_features_cost_little_accuracy() {
    let fixture = Fixture::new(0.3);
    let accuracy = fixture.compute_feature_accuracy(&fixture.generate_features(0.0));
    assert_exceeds(accuracy, fixture.compute_graph_accuracy(), -0.02);
}

#[test]
fn a_noise_graph_costs_little_accuracy() {
    let mut fixture = Fixture::new(1.0);
    let matrix = fixture.generate_features(1.2);
    let accuracy = fixture.compute_feature_accuracy(&matrix);
    fixture.graph = build_edgeless_graph(NODE_COUNT);
    let baseline = fixture.compute_feature_accuracy(&matrix);
    assert_exceeds(baseline, 0.75, 0.0);
    assert_exceeds(accuracy, baseline, -0.02);
}

#[test]
fn nodes_without_a_path_to_a_seed_are_labelled_by_their_features() {
    let mut fixture = Fixture::new(0.5);
    // The first 1,300 nodes keep their edges, the next 100 form components, and the rest have none.
    let mut edges = fixture.list_edges_below(1300);
    let pairs = (1300..1400).flat_map(|u| (1300..u).map(move |v| (u, v, 1.0)));
    edges.extend(pairs.filter(|edge| fixture.truth[edge.0] == fixture.truth[edge.1]));
    fixture.graph = Graph::from_edges(NODE_COUNT, edges).unwrap();
    let result = fixture.propagate((&fixture.generate_features(2.0)).try_into().unwrap());
    assert_eq!(result.unreached().count(), 0);
    for nodes in [1300..1400, 1400..NODE_COUNT] {
        let accuracy = compute_mean(nodes.map(|n| result.class_of(n) == Some(fixture.truth[n])));
        assert_exceeds(accuracy, 0.9, 0.0);
    }
}

#[test]
fn missing_rows_and_cells_are_imputed() {
    let fixture = Fixture::new(0.5);
    let baseline = fixture.compute_graph_accuracy();
    // With this offset, a missing value that is read as 0 is an outlier.
    let mut matrix = fixture.generate_features(1.5) + 100.0;
    let rows = (0..NODE_COUNT).map(|node| (node % 4 != 0).then_some(node));
    let result =
        fixture.propagate(NodeFeatures::try_from(&matrix).unwrap().select_rows(rows).unwrap());
    assert_exceeds(fixture.compute_accuracy(&result), baseline, 0.1);
    let imputed_nodes = (SEED_COUNT.next_multiple_of(4)..NODE_COUNT).step_by(4);
    let is_correct = imputed_nodes.map(|node| result.class_of(node) == Some(fixture.truth[node]));
    assert_exceeds(compute_mean(is_correct), baseline, 0.0);

    matrix.iter_mut().step_by(5).for_each(|value| *value = f64::NAN);
    let result = fixture.propagate(NodeFeatures::from_dense_with_missing(matrix.view()).unwrap());
    assert_valid_probabilities(&result, "missing cells");
    assert_exceeds(fixture.compute_accuracy(&result), baseline, 0.1);
}

#[test]
fn column_scale_does_not_change_the_accuracy() {
    let fixture = Fixture::new(0.5);
    let matrix = fixture.generate_features(1.0);
    let baseline = fixture.compute_feature_accuracy(&matrix);
    let mut mixed = matrix.clone();
    for (mut column, scale) in mixed.columns_mut().into_iter().zip([1e-30, 1e30, 1e6, -1.0]) {
        column *= scale;
    }
    for (case, scaled) in [("1e-30", &matrix * 1e-30), ("1e30", &matrix * 1e30), ("mixed", mixed)] {
        let result = fixture.propagate((&scaled).try_into().unwrap());
        assert_valid_probabilities(&result, case);
        let accuracy = fixture.compute_accuracy(&result);
        assert!(accuracy > baseline - 0.02, "{case}: accuracy {accuracy}, unscaled {baseline}");
    }
}

#[test]
fn extreme_columns_give_valid_probabilities() {
    let fixture = Fixture::new(0.5);
    let mut degenerate = fixture.generate_features(1.0);
    degenerate.column_mut(0).fill(0.0);
    degenerate.column_mut(1).fill(7.0);
    degenerate[(3, 2)] = 1e30;
    for (case, matrix) in [
        ("zero and constant columns, and an outlier", degenerate),
        ("only zeros", Array2::zeros((NODE_COUNT, 3))),
        ("one constant column", Array2::ones((NODE_COUNT, 1))),
        ("counts times 1e-30", fixture.generate_counts() * 1e-30),
        ("counts times 1e30", fixture.generate_counts() * 1e30),
    ] {
        assert_valid_probabilities(&fixture.propagate((&matrix).try_into().unwrap()), case);
    }
}

#[test]
fn minimal_inputs_give_valid_results() {
    let mut fixture = Fixture::new(0.3);
    let matrix = fixture.generate_features(2.0);
    let find_first = |class| (fixture.truth.iter().position(|&c| c == class).unwrap(), class);
    fixture.seeds = Seeds::from_classes((0..CLASS_COUNT).map(find_first)).unwrap();
    for case in ["one seed a class", "one seed a class and no edges"] {
        let result = fixture.propagate((&matrix).try_into().unwrap());
        assert_valid_probabilities(&result, case);
        assert_exceeds(fixture.compute_accuracy(&result), 0.6, 0.0);
        fixture.graph = build_edgeless_graph(NODE_COUNT);
    }

    let (graph, matrix) = (build_edgeless_graph(2), array![[1.0], [2.0]]);
    let seeds = Seeds::from_classes([(0, 0), (1, 1)]).unwrap();
    let result = Auto::new().propagate_dataset(&build_dataset(&graph, &matrix), &seeds).unwrap();
    assert_valid_probabilities(&result, "every node is a seed");

    // One node has one label, so features must give the same result or error as the graph alone.
    let (graph, matrix) = (build_edgeless_graph(1), array![[1.0, 2.0]]);
    for seeds in [Seeds::from_classes([(0, 0)]).unwrap(), Seeds::from_values([(0, 2.5)]).unwrap()] {
        let [actual, expected] = [build_dataset(&graph, &matrix), Dataset::new(&graph)].map(|d| {
            let result = Auto::new().propagate_dataset(&d, &seeds);
            result.map(|result| result.scores().to_owned()).map_err(|error| error.to_string())
        });
        assert_eq!(actual, expected);
    }
}

#[test]
fn base_predictions_improve_on_the_model_and_on_the_graph() {
    let fixture = Fixture::new(0.4);
    let matrix = fixture.generate_predictions(1.5);
    let is_correct = |n: usize| matrix.row(n).iter().all(|&p| p <= matrix[(n, fixture.truth[n])]);
    let accuracy = fixture.compute_accuracy(&fixture.propagate_predictions(&matrix).unwrap());
    assert_exceeds(accuracy, compute_mean((SEED_COUNT..NODE_COUNT).map(is_correct)), 0.05);
    assert_exceeds(accuracy, fixture.compute_graph_accuracy(), 0.05);
}

#[test]
fn base_predictions_that_memorised_the_seeds_cost_little_accuracy() {
    let fixture = Fixture::new(0.3);
    let mut matrix = fixture.generate_predictions(0.0);
    matrix.slice_mut(s![..SEED_COUNT, ..]).fill(0.0);
    fixture.seeds.labels().for_each(|index| matrix[index] = 1.0);
    let accuracy = fixture.compute_accuracy(&fixture.propagate_predictions(&matrix).unwrap());
    assert_exceeds(accuracy, fixture.compute_graph_accuracy(), -0.02);
}

/// Asserts that eight suggestions, with any seeds, cover every cluster of the features.
fn assert_suggest_covers_clusters(
    graph: &Graph<'_>,
    cluster_count: usize,
    seed_counts: &[usize],
    get_cluster: impl Fn(usize) -> usize,
) {
    let mut matrix = generate_noise(cluster_count, 1);
    (0..NODE_COUNT).for_each(|node| matrix[(node, get_cluster(node))] += 50.0);
    for &seed_count in seed_counts {
        let seeds = Seeds::from_classes((0..seed_count).map(|node| (node, get_cluster(node)))).ok();
        let seeds = seeds.as_ref();
        let nodes = Auto::new().suggest(build_dataset(graph, &matrix), seeds, 8).unwrap();
        let nodes = nodes.iter().chain(seeds.map_or(&[][..], Seeds::nodes));
        let clusters: BTreeSet<_> = nodes.map(|&node| get_cluster(node)).collect();
        assert_eq!(clusters.len(), cluster_count, "{clusters:?}, seeded: {}", seeds.is_some());
    }
}

#[test]
fn suggest_covers_feature_clusters() {
    for graph in [build_edgeless_graph(NODE_COUNT), Fixture::new(1.0).graph] {
        assert_suggest_covers_clusters(&graph, 8, &[0, 2], |node| node % 8);
    }
}

#[test]
fn first_suggestions_cover_a_rare_feature_cluster() {
    let get_cluster = |node: usize| if node % 100 == 99 { 3 } else { node % 3 };
    assert_suggest_covers_clusters(&build_edgeless_graph(NODE_COUNT), 4, &[0], get_cluster);
}

#[test]
fn audit_finds_label_errors_that_only_the_features_show() {
    let fixture = Fixture::new(1.0);
    let matrix = fixture.generate_features(2.0);
    let flip = |(node, class)| (node, (class + usize::from(node % 15 == 0)) % CLASS_COUNT);
    let seeds = Seeds::from_classes(fixture.seeds.labels().map(flip)).unwrap();
    let audit = Auto::new().audit(build_dataset(&fixture.graph, &matrix), &seeds).unwrap();
    let (is_flipped, scores): (Vec<_>, Vec<_>) =
        audit.verdicts().iter().map(|v| (v.node % 15 == 0, -v.given_probability)).unzip();
    assert_eq!(scores.len(), SEED_COUNT);
    assert_exceeds(auc(&is_flipped, &scores).unwrap(), 0.95, 0.0);
}

#[test]
fn evaluation_uses_features() {
    let fixture = Fixture::new(1.0);
    let matrix = fixture.generate_features(2.0);
    let truth = Seeds::from_classes(fixture.truth.iter().copied().enumerate()).unwrap();
    let evaluation = Evaluation::new().rates([LabelRate::PerClass(20)]).trials(1);
    let evaluate = |dataset: &Dataset<'_>| {
        let comparison = evaluation.run(&[Auto::new()], dataset, &truth, &Progress::new()).unwrap();
        comparison.reports()[0].accuracy.unwrap().mean
    };
    let baseline = evaluate(&Dataset::new(&fixture.graph));
    assert_exceeds(evaluate(&build_dataset(&fixture.graph, &matrix)), baseline, 0.4);
}

#[test]
fn a_model_predicts_on_a_graph_with_new_nodes() {
    let fixture = Fixture::new(0.5);
    let matrix = fixture.generate_features(1.5);
    let subgraph = Graph::from_edges(1200, fixture.list_edges_below(1200)).unwrap();
    let rows = matrix.slice(s![..1200, ..]).to_owned();
    let training = build_dataset(&subgraph, &rows);
    let model = Auto::new().fit(&training, &fixture.seeds).unwrap();
    let expected = Auto::new().propagate_dataset(&training, &fixture.seeds).unwrap();
    assert!(model.predict(&training).unwrap().scores() == expected.scores());

    let result = model.predict(&build_dataset(&fixture.graph, &matrix)).unwrap();
    let is_correct = (1200..NODE_COUNT).map(|n| result.class_of(n) == Some(fixture.truth[n]));
    assert_exceeds(compute_mean(is_correct), 0.9, 0.0);

    let narrow = generate_noise(3, 1);
    let result = model.predict(&build_dataset(&fixture.graph, &narrow));
    assert_error_contains(result, &["feature columns", "expected 12, found 3"]);
    assert_error_contains(model.predict(&Dataset::new(&subgraph)), &["expected 12, found 0"]);
}

#[test]
fn invalid_features_are_errors() {
    let (graph, mut matrix) = (build_edgeless_graph(4), Array2::<f64>::ones((5, 3)));
    let features = NodeFeatures::try_from(&matrix).unwrap();
    let result = Dataset::new(&graph).with_features(features.clone());
    assert_error_contains(result, &["rows of the features", "expected 4, found 5"]);
    let result = Dataset::new(&graph).with_base_predictions(features.clone());
    assert_error_contains(result, &["rows of the base predictions", "expected 4, found 5"]);
    assert_error_contains(features.select_rows([Some(5)]), &["row index", "less than 5"]);

    matrix[(3, 1)] = f64::NAN;
    assert_error_contains(NodeFeatures::try_from(&matrix), &["row 3, column 1", "NaN"]);
    matrix[(3, 1)] = f64::INFINITY;
    let result = NodeFeatures::from_dense_with_missing(matrix.view());
    assert_error_contains(result, &["row 3, column 1", "inf"]);
    let result = NodeFeatures::from_sparse(CsMat::csc_from_dense(matrix.view(), 0.0));
    assert_error_contains(result, &["row 3, column 1", "inf"]);
    assert_error_contains(NodeFeatures::from_dense(Array2::<f32>::zeros((4, 0))), &["columns"]);
}

#[test]
fn invalid_base_predictions_are_errors() {
    let mut fixture = Fixture::new(0.3);
    let result = fixture.propagate_predictions(&Array2::from_elem((NODE_COUNT, 5), 0.2));
    assert_error_contains(result, &["columns of the base predictions", "expected 4, found 5"]);

    let mut matrix = Array2::from_elem((NODE_COUNT, CLASS_COUNT), 0.25);
    for (value, problem) in [(-0.25, "column 2 is -0.25"), (0.75, "its sum is 1.5")] {
        matrix[(700, 2)] = value;
        assert_error_contains(fixture.propagate_predictions(&matrix), &["row 700", problem]);
    }

    matrix[(700, 2)] = 0.25;
    let predictions = NodeFeatures::try_from(&matrix).unwrap();
    let dataset = Dataset::new(&fixture.graph).with_base_predictions(predictions).unwrap();
    let result = Auto::new().audit(dataset, &fixture.seeds);
    assert_error_contains(result, &["audit cannot use base predictions"]);
    fixture.seeds = Seeds::from_values([(0, 0.5), (1, 1.5)]).unwrap();
    assert_error_contains(fixture.propagate_predictions(&matrix), &["one class a node"]);
}

#[test]
fn other_methods_reject_features() {
    let fixture = Fixture::new(0.3);
    let matrix = fixture.generate_predictions(1.0);
    let dataset = build_dataset(&fixture.graph, &matrix);
    for method in build_propagators().iter().filter(|method| method.name() != "auto") {
        let result = method.propagate_dataset(&dataset, &fixture.seeds);
        assert_error_contains(result, &[method.name(), "cannot use features"]);
    }
    let dataset = Dataset::new(&fixture.graph).with_base_predictions((&matrix).try_into().unwrap());
    let result = Harmonic::new().propagate_dataset(&dataset.unwrap(), &fixture.seeds);
    assert_error_contains(result, &["harmonic", "base predictions"]);
}

#[test]
fn a_column_in_a_large_unit_does_not_dominate_sparse_features() {
    let fixture = Fixture::new(0.9);
    let mut matrix = fixture.generate_counts() / 2.0;
    let expected = fixture.compute_feature_accuracy(&matrix);
    matrix.column_mut(0).assign(&(generate_noise(1, 4).column(0).to_owned() * 1e6));
    let actual = fixture.compute_feature_accuracy(&matrix);
    assert!(expected > 0.7 && actual > expected - 0.03, "{actual} against {expected}");
}
