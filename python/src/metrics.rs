//! Graph statistics, and the evaluation of methods.

use propagraph::method::Method;
use propagraph::metrics::{Comparison, Description, Evaluation, TrialReport};
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::dataset::DatasetArgument;
use crate::errors::OrRaise;
use crate::graph::Graph;
use crate::keywords::{Keywords, configure};
use crate::labelling::{Seeds, parse_method_options};
use crate::run::RunContext;

/// The fields of `propagraph.Description`.
#[pyfunction]
pub fn describe<'py>(
    graph: &Graph,
    labels: Option<&Seeds>,
    run: RunContext<'py>,
) -> PyResult<Bound<'py, PyDict>> {
    let description = run.execute(|_| Description::of(&graph.0, labels.map(|labels| &labels.0)))?;
    let fields = PyDict::new(run.py());
    fields.set_item("summary", description.to_string())?;
    fields.set_item("nodes", description.node_count)?;
    fields.set_item("edges", description.edge_count)?;
    fields.set_item("degrees", <(_, _, _)>::from(description.degrees))?;
    fields.set_item("components", description.component_count)?;
    fields.set_item("largest_component", description.largest_component_size)?;
    fields.set_item("isolated_nodes", description.isolated_count)?;
    fields.set_item("weights", description.weights.map(<(_, _)>::from))?;
    fields.set_item("labelled_nodes", description.labelled_count)?;
    fields.set_item("agreement", description.agreement.map(|agreement| agreement.share))?;
    fields.set_item("agreement_by_chance", description.agreement.and_then(|a| a.by_chance))?;
    Ok(fields)
}

/// The fields of `propagraph.Comparison`.
#[pyfunction]
pub fn evaluate<'py>(
    dataset: DatasetArgument<'py>,
    truth: &Seeds,
    methods: Vec<String>,
    mut options: Keywords<'py>,
    run: RunContext<'py>,
) -> PyResult<Bound<'py, PyDict>> {
    let (evaluation, title) = parse_evaluation(&mut options)?;
    let options = parse_method_options(options)?;
    let comparison = dataset.execute(&run, |dataset, progress| {
        let methods = methods.iter().map(|name| name.parse()).collect::<Result<Vec<_>, _>>()?;
        let methods = Method::build_all(&methods, &options)?;
        evaluation.seed(options.seed).run(&methods, dataset, &truth.0, progress)
    })?;
    build_comparison_fields(run.py(), &comparison, &title)
}

/// The evaluation, and the title of its plot.
pub fn parse_evaluation(options: &mut Keywords<'_>) -> PyResult<(Evaluation, String)> {
    let rates: Vec<String> = options.take("rates")?.unwrap_or_default();
    let rates: Vec<_> =
        rates.iter().map(|rate| rate.parse().or_raise()).collect::<PyResult<_>>()?;
    let title: String = options.take("title")?.unwrap_or_default();
    let evaluation = configure!(Evaluation::new().rates(rates), options; trials);
    Ok((evaluation, title))
}

pub fn build_comparison_fields<'py>(
    py: Python<'py>,
    comparison: &Comparison,
    title: &str,
) -> PyResult<Bound<'py, PyDict>> {
    let rows = comparison.reports().iter().map(|report| build_report_row(py, report));
    let fields = PyDict::new(py);
    fields.set_item("rows", rows.collect::<PyResult<Vec<_>>>()?)?;
    fields.set_item("summary", comparison.to_string())?;
    fields.set_item("csv", comparison.to_csv())?;
    fields.set_item("svg", comparison.to_svg(title))?;
    fields.set_item("coverage_svg", comparison.to_coverage_svg(title))?;
    Ok(fields)
}

fn build_report_row<'py>(py: Python<'py>, report: &TrialReport) -> PyResult<Bound<'py, PyDict>> {
    let fields = PyDict::new(py);
    fields.set_item("method", report.method)?;
    fields.set_item("rate", report.rate.to_string())?;
    fields.set_item("seeds", report.mean_seed_count)?;
    for (name, statistics) in report.metrics().chain([("seconds", report.seconds)]) {
        let name = name.to_lowercase().replace(' ', "_");
        fields.set_item(&name, statistics.mean)?;
        fields.set_item(name + "_deviation", statistics.deviation)?;
    }
    Ok(fields)
}
