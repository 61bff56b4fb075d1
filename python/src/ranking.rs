//! `rank`, `explain` and the evaluation of a ranking.

use numpy::IntoPyArray;
use propagraph::auto::{DisplayNames, Explanation, PathStep, SeedContribution, StepDirection};
use propagraph::metrics::RankingTruth;
use propagraph::{Auto, Status};
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::dataset::DatasetArgument;
use crate::edges::NumpyVector;
use crate::keywords::Keywords;
use crate::labelling::{Seeds, build_auto};
use crate::metrics::{build_comparison_fields, parse_evaluation};
use crate::run::RunContext;

#[pyclass(frozen, module = "propagraph._native")]
pub struct Ranking(propagraph::auto::Ranking);

#[pymethods]
impl Ranking {
    /// The scores, the positives and the notes.
    fn build_report<'py>(
        &self,
        py: Python<'py>,
    ) -> (NumpyVector<'py, f64>, NumpyVector<'py, usize>, Vec<String>) {
        let (scores, positives) = (self.0.scores().to_vec(), self.0.positives().to_vec());
        (scores.into_pyarray(py), positives.into_pyarray(py), self.0.notes().to_vec())
    }

    fn select_top<'py>(&self, py: Python<'py>, count: usize) -> NumpyVector<'py, usize> {
        py.detach(|| self.0.select_top(count)).into_pyarray(py)
    }
}

#[pyfunction]
pub fn rank(
    dataset: DatasetArgument<'_>,
    positives: &Seeds,
    options: Keywords<'_>,
    run: RunContext<'_>,
) -> PyResult<Ranking> {
    let auto = build_auto(options)?;
    dataset.execute(&run, |dataset, progress| {
        auto.rank_with(dataset, positives.0.nodes(), progress).map(Ranking)
    })
}

/// The fields of `propagraph.Comparison`.
#[pyfunction]
pub fn evaluate_rank<'py>(
    dataset: DatasetArgument<'py>,
    positives: &Seeds,
    negatives: Option<&Seeds>,
    mut options: Keywords<'py>,
    run: RunContext<'py>,
) -> PyResult<Bound<'py, PyDict>> {
    let (evaluation, title) = parse_evaluation(&mut options)?;
    let (top_count, seed) = (options.take("n")?, options.take("seed")?.unwrap_or_default());
    options.finish()?;
    let negatives = negatives.map_or(&[][..], |negatives| negatives.0.nodes());
    let truth = RankingTruth { positives: positives.0.nodes(), negatives, top_count };
    let comparison = dataset.execute(&run, |dataset, progress| {
        Auto::new().seed(seed).evaluate_rank(dataset, truth, &evaluation.seed(seed), progress)
    })?;
    build_comparison_fields(run.py(), &comparison, &title)
}

/// The fields of `propagraph.Explanation`. `get_name(is_class, index)` returns a display name.
#[pyfunction]
pub fn explain<'py>(
    dataset: DatasetArgument<'py>,
    seeds: &Seeds,
    nodes: Vec<usize>,
    get_name: Bound<'py, PyAny>,
    mut options: Keywords<'py>,
    run: RunContext<'py>,
) -> PyResult<Vec<Bound<'py, PyDict>>> {
    let max_seed_count = options.take("max_seeds")?;
    let auto = build_auto(options)?;
    let explanations = dataset.execute(&run, |dataset, progress| {
        auto.explain_with(dataset, &seeds.0, &nodes, max_seed_count, progress)
    })?;
    let find_name = |is_class: bool, index: usize| {
        let name = get_name.call1((is_class, index));
        name.map_or_else(|_| index.to_string(), |name| name.to_string())
    };
    let names = DisplayNames {
        node: &|node| find_name(false, node),
        class: &|class| find_name(true, class),
    };
    explanations.iter().map(|explanation| build_fields(run.py(), explanation, names)).collect()
}

fn build_fields<'py>(
    py: Python<'py>,
    explanation: &Explanation,
    names: DisplayNames<'_>,
) -> PyResult<Bound<'py, PyDict>> {
    let convert_step = |step: &PathStep| {
        let direction = match step.direction {
            StepDirection::Undirected => "undirected",
            StepDirection::Forward => "forward",
            StepDirection::Backward => "backward",
        };
        (step.node, step.relation.clone(), direction)
    };
    let convert_seed = |seed: &SeedContribution| {
        let path: Vec<_> = seed.path.iter().map(convert_step).collect();
        (seed.node, seed.class, seed.share, seed.feature_share, path)
    };
    let status = match explanation.status {
        Status::Seed => "seed",
        Status::Inferred => "inferred",
        Status::Unreached => "unreached",
    };
    let fields = PyDict::new(py);
    fields.set_item("node", explanation.node)?;
    fields.set_item("status", status)?;
    fields.set_item("label", explanation.class)?;
    fields.set_item("score", explanation.score)?;
    fields.set_item("sources", &explanation.sources)?;
    fields.set_item("seeds", explanation.seeds.iter().map(convert_seed).collect::<Vec<_>>())?;
    fields.set_item("summary", explanation.to_text(names))?;
    fields.set_item(
        "svg",
        propagraph::auto::plot_explanations(std::slice::from_ref(explanation), names),
    )?;
    Ok(fields)
}
