//! Seeds, propagation by method name, its results, and `suggest` and `audit`.

use numpy::ndarray::Array2;
use numpy::{IntoPyArray, PyArray1, PyReadonlyArray1};
use propagraph::auto::Audit;
use propagraph::method::{self, Method, OPTIONS, Options, ValueKind};
use propagraph::{Auto, Decision, HeldOutPrediction, Run, Selection, Task};
use pyo3::prelude::*;
use pyo3::types::PyDict;
use rayon::prelude::*;

use crate::dataset::DatasetArgument;
use crate::edges::{NumpyMatrix, NumpyVector};
use crate::errors::OrRaise;
use crate::keywords::{Keywords, configure};
use crate::run::RunContext;

/// The minimum number of nodes in a parallel task.
const CHUNK_SIZE: usize = 1 << 12;

#[pyclass(frozen, module = "propagraph._native")]
pub struct Seeds(pub propagraph::Seeds);

#[pymethods]
impl Seeds {
    /// With `multi_label`, a negative class makes its node a seed without giving it a class.
    #[staticmethod]
    fn from_classes(
        nodes: PyReadonlyArray1<'_, usize>,
        classes: PyReadonlyArray1<'_, isize>,
        multi_label: bool,
    ) -> PyResult<Self> {
        let pairs = nodes.as_slice()?.iter().copied().zip(classes.as_slice()?.iter().copied());
        let seeds = if multi_label {
            propagraph::Seeds::from_label_sets(pairs.map(|(n, c)| (n, usize::try_from(c).ok())))
        } else {
            propagraph::Seeds::from_classes(pairs.map(|(node, class)| (node, class as usize)))
        };
        seeds.map(Self).or_raise()
    }

    #[staticmethod]
    fn from_values(
        nodes: PyReadonlyArray1<'_, usize>,
        values: PyReadonlyArray1<'_, f64>,
    ) -> PyResult<Self> {
        let pairs = nodes.as_slice()?.iter().copied().zip(values.as_slice()?.iter().copied());
        propagraph::Seeds::from_values(pairs).map(Self).or_raise()
    }

    fn with_decision_rule(&self, priors: Option<Vec<f64>>) -> PyResult<Self> {
        let by_priors =
            |priors: Vec<f64>| Decision::Priors(priors.into_iter().enumerate().collect());
        let decision = priors.map_or(Decision::RawMaximum, by_priors);
        self.0.clone().decided_by(decision).map(Self).or_raise()
    }

    fn keep_all_scores(&self) -> Self {
        Self(self.0.clone().keep_all_scores())
    }
}

pub fn parse_method_options(mut keywords: Keywords<'_>) -> PyResult<Options> {
    let seed = keywords.take("seed")?.unwrap_or_default();
    let mut options = Options { seed, ..Options::default() };
    for spec in OPTIONS {
        // `lambda` is a reserved word in Python.
        let keyword = if spec.name == "lambda" { "lambda_" } else { spec.name };
        let text = match spec.kind {
            ValueKind::Integer | ValueKind::Bytes => {
                keywords.take::<usize>(keyword)?.map(|value| value.to_string())
            }
            ValueKind::Real => keywords.take::<f64>(keyword)?.map(|value| value.to_string()),
            ValueKind::Boolean => keywords.take::<bool>(keyword)?.map(|value| value.to_string()),
            ValueKind::Choice(_) => keywords.take::<String>(keyword)?,
        };
        text.map_or(Ok(()), |text| options.set(spec.name, &text)).or_raise()?;
    }
    keywords.finish().map(|()| options)
}

#[pyfunction]
pub fn list_methods() -> Vec<&'static str> {
    Method::ALL.iter().map(|method| method.name()).collect()
}

#[pyfunction]
pub fn uses_features(method: &str) -> PyResult<bool> {
    let method = method.parse::<Method>().and_then(|method| method.build(&Options::default()));
    method.map(|method| method.uses_features()).or_raise()
}

/// Without a `method`, runs Laplacian smoothing.
#[pyfunction]
pub fn propagate(
    dataset: DatasetArgument<'_>,
    seeds: &Seeds,
    method: Option<&str>,
    options: Keywords<'_>,
    run: RunContext<'_>,
) -> PyResult<Propagation> {
    let options = parse_method_options(options)?;
    dataset.execute(&run, |dataset, progress| {
        let method = match method {
            Some(name) => name.parse::<Method>()?.build(&options)?,
            None => method::build_smoother(&options)?,
        };
        method.propagate_dataset_with(dataset, &seeds.0, progress).map(Propagation)
    })
}

#[pyclass(frozen, module = "propagraph._native")]
pub struct Propagation(pub propagraph::Propagation);

impl Propagation {
    fn map_nodes<'py, T: numpy::Element>(
        &self,
        run: &RunContext<'py>,
        compute_value: impl Fn(usize) -> T + Send + Sync,
    ) -> PyResult<NumpyVector<'py, T>> {
        let nodes = (0..self.0.node_count()).into_par_iter().with_min_len(CHUNK_SIZE);
        Ok(run
            .execute(|_| Ok(nodes.map(compute_value).collect::<Vec<_>>()))?
            .into_pyarray(run.py()))
    }
}

#[pymethods]
impl Propagation {
    fn build_report<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        let (run, report) = (self.0.run(), PyDict::new(py));
        report.set_item("summary", self.0.to_string())?;
        report.set_item("method", run.method)?;
        report.set_item("iterations", run.iterations)?;
        report.set_item("passes", run.passes)?;
        report.set_item("residual", run.residual)?;
        report.set_item("reached_after_epoch", &run.reached_after_epoch)?;
        report.set_item("held_out_accuracy", run.held_out_accuracy)?;
        report.set_item("held_out_interval", run.held_out_interval.map(<(_, _)>::from))?;
        let predictions = run.held_out_predictions.as_ref().map(|predictions| {
            predictions.iter().map(|item| (item.confidence, item.is_correct)).collect()
        });
        let held_out: HeldOutState = (predictions, run.has_seed_shift);
        report.set_item("_held_out", held_out)?;
        report.set_item("notes", &run.notes)?;
        report.set_item("seeds", PyArray1::from_slice(py, self.0.seeds().nodes()))?;
        Ok(report)
    }

    /// Each node's score column, and −1 if it is unreached.
    fn compute_label_columns<'py>(
        &self,
        run: RunContext<'py>,
    ) -> PyResult<NumpyVector<'py, isize>> {
        self.map_nodes(&run, |node| self.0.column_of(node).map_or(-1, |c| c as isize))
    }

    fn compute_values<'py>(&self, run: RunContext<'py>) -> PyResult<NumpyVector<'py, f64>> {
        self.map_nodes(&run, |node| self.0.value_of(node).unwrap_or(f64::NAN))
    }

    fn compute_confidence<'py>(&self, run: RunContext<'py>) -> PyResult<NumpyVector<'py, f64>> {
        self.map_nodes(&run, |node| self.0.confidence(node).unwrap_or(0.0))
    }

    /// The result has no columns if only each node's highest scores were stored.
    fn compute_scores<'py>(&self, run: RunContext<'py>) -> PyResult<NumpyMatrix<'py, f64>> {
        let (node_count, class_count) = (self.0.node_count(), self.0.classes().len());
        let has_all_scores = (0..class_count).all(|column| self.0.score(0, column).is_some());
        let column_count = if has_all_scores { class_count } else { 0 };
        // The crate's accessor would cache a second copy inside the result.
        let scores = run.execute(|_| {
            let mut scores = vec![0.0; node_count * column_count];
            let rows =
                scores.par_chunks_mut(column_count.max(1)).enumerate().with_min_len(CHUNK_SIZE);
            rows.for_each(|(node, row)| {
                for (column, score) in row.iter_mut().enumerate() {
                    *score = self.0.score(node, column).unwrap_or(0.0);
                }
            });
            Ok(Array2::from_shape_vec((node_count, column_count), scores)
                .expect("scores has one row per node"))
        })?;
        Ok(scores.into_pyarray(run.py()))
    }

    fn compute_probabilities<'py>(&self, run: RunContext<'py>) -> PyResult<NumpyMatrix<'py, f64>> {
        Ok(run.execute(|_| Ok(self.0.probabilities()))?.into_pyarray(run.py()))
    }

    /// Every node's classes, as the offsets and indices of a CSR matrix.
    fn compute_membership<'py>(
        &self,
        run: RunContext<'py>,
    ) -> PyResult<(NumpyVector<'py, usize>, NumpyVector<'py, usize>)> {
        let (offsets, classes) = run.execute(|_| {
            let (mut offsets, mut classes) = (vec![0], Vec::new());
            for node in 0..self.0.node_count() {
                classes.extend(self.0.classes_of(node));
                offsets.push(classes.len());
            }
            Ok((offsets, classes))
        })?;
        Ok((offsets.into_pyarray(run.py()), classes.into_pyarray(run.py())))
    }

    #[getter]
    fn is_multi_label(&self) -> bool {
        self.0.seeds().task() == Task::LabelSets
    }
}

/// The fields of a run that a selection needs, in a form that Python can pickle.
type HeldOutState = (Option<Vec<(f64, bool)>>, bool);

/// The mask of accepted nodes, and the reason if no threshold passes. `confidences` is NaN for a
/// node that was not inferred.
#[pyfunction]
pub fn select_confident<'py>(
    held_out: HeldOutState,
    seed_count: usize,
    confidences: PyReadonlyArray1<'py, f64>,
    precision: f64,
    run: RunContext<'py>,
) -> PyResult<(NumpyVector<'py, bool>, Option<String>)> {
    let (mut report, confidences) = (Run::default(), confidences.as_slice()?);
    let to_prediction = |(confidence, is_correct)| HeldOutPrediction { confidence, is_correct };
    report.held_out_predictions =
        held_out.0.map(|pairs| pairs.into_iter().map(to_prediction).collect());
    report.has_seed_shift = held_out.1;
    let get_confidence = |node: usize| Some(confidences[node]).filter(|value| !value.is_nan());
    let selection = run.execute(|_| {
        Selection::from_run(&report, seed_count, precision, confidences.len(), get_confidence)
    })?;
    let reason = selection.threshold.is_none().then(|| selection.to_string());
    Ok((selection.is_selected.into_pyarray(run.py()), reason))
}

pub fn build_auto(mut options: Keywords<'_>) -> PyResult<Auto> {
    let auto = configure!(Auto::new(), options; seed);
    options.finish().map(|()| auto)
}

#[pyfunction]
pub fn suggest(
    dataset: DatasetArgument<'_>,
    seeds: Option<&Seeds>,
    count: usize,
    options: Keywords<'_>,
    run: RunContext<'_>,
) -> PyResult<Vec<usize>> {
    let auto = build_auto(options)?;
    dataset.execute(&run, |dataset, progress| {
        auto.suggest_with(dataset, seeds.map(|seeds| &seeds.0), count, progress)
    })
}

/// A list of tuples with the fields of Python's verdict type for the task of `seeds`.
#[pyfunction]
pub fn audit<'py>(
    dataset: DatasetArgument<'py>,
    seeds: &Seeds,
    all_seeds: bool,
    options: Keywords<'py>,
    run: RunContext<'py>,
) -> PyResult<Bound<'py, PyAny>> {
    let (auto, seeds) = (build_auto(options)?, &seeds.0);
    match seeds.task() {
        Task::Classes => {
            let audit = dataset
                .execute(&run, |dataset, progress| auto.audit_with(dataset, seeds, progress))?;
            let rows = list_rows(&audit, all_seeds, |v| {
                (
                    v.node,
                    v.given,
                    v.given_probability,
                    v.suggested,
                    v.suggested_probability,
                    v.error_probability,
                )
            });
            rows.into_pyobject(run.py())
        }
        Task::LabelSets => {
            let audit = dataset.execute(&run, |dataset, progress| {
                auto.audit_label_sets_with(dataset, seeds, progress)
            })?;
            let rows = list_rows(&audit, all_seeds, |v| {
                (v.node, v.class, v.is_given, v.probability, v.error_probability)
            });
            rows.into_pyobject(run.py())
        }
        Task::Values => {
            let audit = dataset.execute(&run, |dataset, progress| {
                auto.audit_values_with(dataset, seeds, progress)
            })?;
            let rows = list_rows(&audit, all_seeds, |v| (v.node, v.given, v.suggested, v.z_score));
            rows.into_pyobject(run.py())
        }
    }
}

fn list_rows<V, R>(audit: &Audit<V>, all_seeds: bool, to_row: impl Fn(&V) -> R) -> Vec<R> {
    if all_seeds {
        audit.verdicts().iter().map(to_row).collect()
    } else {
        audit.suspects().map(to_row).collect()
    }
}
