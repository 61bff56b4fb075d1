//! Table 3: Covertype's commonest class against the rest, on the 10-NN graph of its raw features.

use std::path::Path;
use std::time::Instant;

use propagraph::knn::{Knn, Points, Search};
use propagraph::metrics::{Spread, accuracy, auc};
use propagraph::solvers::Harmonic;
use propagraph::{Propagator, Seeds, Slp};

use crate::BoxResult;
use crate::protocol::{
    PERCENTAGES, Row, TRIAL_COUNT, binarize_largest_class, build_trials, decide_by_sign,
    print_tables, read_labelled_points,
};

const PAPER: &str = "`Slp::paper()`";
/// The paper's accuracy and AUC for SLP. A reproduction may fall `TOLERANCE` below them.
const PUBLISHED: [[f64; 2]; 6] = [
    [0.633, 0.731],
    [0.691, 0.768],
    [0.742, 0.801],
    [0.787, 0.837],
    [0.825, 0.868],
    [0.857, 0.899],
];
const TOLERANCE: f64 = 0.015;

/// Measures the methods whose names contain one of `filters`, or all if there are no filters.
pub fn run(data_directory: &Path, filters: &[String]) -> BoxResult {
    let is_selected =
        |name: &str| filters.is_empty() || filters.iter().any(|filter| name.contains(filter));
    let (points, classes) = read_labelled_points(data_directory, "covertype")?;
    let truth = binarize_largest_class(&classes, points.rows())?;
    let graph = Knn::new().graph(&points)?.graph;
    let mut rows = Vec::new();
    if is_selected("10-NN") {
        let metrics =
            PERCENTAGES.iter().map(|&percentage| measure_knn_baseline(&points, &truth, percentage));
        rows.push(Row { method: "10-NN", metrics: metrics.collect::<BoxResult<_>>()? });
    }
    let (unweighted, signs) = (graph.clone().unweighted(), decide_by_sign(&truth)?);
    let methods: [(_, &dyn Propagator, _, _); 4] = [
        ("`Slp::paper()`, unweighted", &Slp::paper(), &unweighted, &signs),
        (PAPER, &Slp::paper(), &graph, &signs),
        ("`Slp::new()`", &Slp::new(), &graph, &truth),
        ("`Harmonic`", &Harmonic::new(), &graph, &truth),
    ];
    for (name, method, graph, truth) in methods.into_iter().filter(|method| is_selected(method.0)) {
        rows.push(Row::measure(name, method, graph, truth)?);
    }
    print_tables(&rows);
    rows.iter().filter(|row| row.method.starts_with(PAPER)).try_for_each(compare_with_published)
}

fn compare_with_published(paper: &Row) -> BoxResult {
    let cells = paper
        .metrics
        .iter()
        .zip(PUBLISHED)
        .flat_map(|(measured, published)| published.into_iter().zip(measured));
    let shortfall =
        cells.map(|(published, measured)| published - measured.mean).fold(f64::MIN, f64::max);
    println!("\n{}: the largest shortfall from a published cell is {shortfall:.3}.", paper.method);
    if shortfall > TOLERANCE {
        return Err(format!("the shortfall {shortfall:.3} exceeds {TOLERANCE}").into());
    }
    Ok(())
}

/// The supervised baseline, which uses no graph: a majority vote of the ten nearest seeds.
fn measure_knn_baseline(
    points: &Points<'_>,
    truth: &Seeds,
    percentage: f64,
) -> BoxResult<[Spread; 3]> {
    let mut metrics = [const { Vec::new() }; 3];
    for trial in 0..TRIAL_COUNT {
        let seeds = build_trials(percentage).draw(truth, trial)?;
        let start = Instant::now();
        let index = Knn::new().search(Search::Exact).index(&points.select(seeds.nodes())?)?;
        let nearest = index.nearest_to(points)?;
        let classes: Vec<usize> =
            seeds.nodes().iter().filter_map(|&node| seeds.class_of(node)).collect();
        let votes =
            nearest.indices().mapv(|seed| classes[seed as usize] as f64).sum_axis(ndarray::Axis(1));
        metrics[2].push(start.elapsed().as_secs_f64());

        let iter_held_out = || (0..points.rows()).filter(|&node| seeds.class_of(node).is_none());
        let actual: Vec<usize> = iter_held_out().filter_map(|node| truth.class_of(node)).collect();
        let scores: Vec<f64> =
            iter_held_out().map(|node| votes[node] / nearest.k() as f64).collect();
        let predicted: Vec<_> =
            scores.iter().map(|&share| Some(usize::from(share > 0.5))).collect();
        metrics[0].push(accuracy(&actual, &predicted)?);
        metrics[1].push(auc(&actual.iter().map(|&class| class == 1).collect::<Vec<_>>(), &scores)?);
    }
    Ok(metrics.map(|values| Spread::of(&values).expect("there were trials")))
}
