//! The protocol of the paper's experiments: two classes, six label rates and twenty trials.

use std::path::Path;

use propagraph::io::{NamedGraph, PointColumns, ReadOptions, read_labels, read_points};
use propagraph::knn::Points;
use propagraph::metrics::{LabelRate, Spread, Trials};
use propagraph::{Decision, Graph, Progress, Propagator, Seeds};

use crate::BoxResult;

pub const PERCENTAGES: [f64; 6] = [0.1, 0.2, 0.4, 0.8, 1.6, 3.2];
pub const TRIAL_COUNT: usize = 20;

/// Every method gets the same seed samples.
pub fn build_trials(percentage: f64) -> Trials {
    Trials::new(LabelRate::Share(percentage / 100.0)).count(TRIAL_COUNT)
}

/// The points of a data set, and the class of each.
pub fn read_labelled_points(
    data_directory: &Path,
    name: &str,
) -> BoxResult<(Points<'static>, Seeds)> {
    let (directory, options) = (data_directory.join("points").join(name), ReadOptions::default());
    let table = read_points(directory.join("x.npy.gz"), &options, &PointColumns::default())?;
    let graph = Graph::from_edges(table.points.rows(), [])?;
    let mut rows = NamedGraph { graph, names: table.names, notes: Vec::new() };
    Ok((table.points, read_labels(directory.join("labels.tsv.gz"), &options)?.match_to(&mut rows)?))
}

/// Class 1 for the nodes of the most frequent label, and class 0 for all other nodes.
pub fn binarize_largest_class(known: &Seeds, node_count: usize) -> BoxResult<Seeds> {
    let mut labels: Vec<usize> = (0..node_count).flat_map(|node| known.classes_of(node)).collect();
    labels.sort_unstable();
    let largest = labels.chunk_by(usize::eq).max_by_key(|run| run.len()).ok_or("no labels")?[0];
    let get_class = |node| usize::from(known.classes_of(node).any(|label| label == largest));
    Ok(Seeds::from_classes((0..node_count).map(|node| (node, get_class(node))))?)
}

/// The paper labels a node by the sign of its score.
pub fn decide_by_sign(truth: &Seeds) -> BoxResult<Seeds> {
    Ok(truth.clone().decided_by(Decision::RawMaximum)?)
}

/// A method's accuracy, AUC and seconds at each label rate.
pub struct Row {
    pub method: &'static str,
    pub metrics: Vec<[Spread; 3]>,
}

impl Row {
    pub fn measure(
        name: &'static str,
        method: &dyn Propagator,
        graph: &Graph<'_>,
        truth: &Seeds,
    ) -> BoxResult<Self> {
        let measure_at_rate = |&percentage: &f64| {
            let report = build_trials(percentage).run(method, graph, truth, &Progress::new())?;
            Ok([report.accuracy.ok_or("no accuracy")?, report.auc.ok_or("no AUC")?, report.seconds])
        };
        Ok(Self {
            method: name,
            metrics: PERCENTAGES.iter().map(measure_at_rate).collect::<BoxResult<_>>()?,
        })
    }
}

/// Prints a Markdown table for each of the three metrics.
pub fn print_tables(rows: &[Row]) {
    for (metric_index, title) in ["Accuracy", "AUC", "Seconds"].into_iter().enumerate() {
        println!("\n| {title} | {} |", PERCENTAGES.map(|share| format!("{share}%")).join(" | "));
        println!("|---{}|", "|---".repeat(PERCENTAGES.len()));
        for Row { method, metrics } in rows {
            let format_cell = |all: &[Spread; 3]| {
                format!("{:.3} ± {:.3}", all[metric_index].mean, all[metric_index].deviation)
            };
            println!(
                "| {method} | {} |",
                metrics.iter().map(format_cell).collect::<Vec<_>>().join(" | ")
            );
        }
    }
}
