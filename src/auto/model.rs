//! A fitted stack, which predicts separately from fitting.

use super::base_models::base_predictions::{read_probabilities, score_predictions};
use super::heads::one_vs_rest::OneVsRestHead;
use super::heads::regression::RegressionHead;
use super::heads::softmax::SoftmaxHead;
use super::hyperparameters::PARAMS;
use super::problem::Problem;
use super::trace::Trace;
use crate::dataset::{Dataset, Seeds, Task};
use crate::graph::Graph;
use crate::propagator::{Propagation, exceeds_dense_limit};
use crate::util::error::{Error, Result, require_size};
use crate::util::parallel::run_in_pool;
use crate::util::progress::Progress;

/// The seeds and the stacking weights that [`Auto::fit`](super::Auto::fit) learned from them.
///
/// It applies to any graph in which the seeds have the same node numbers, such as the training
/// graph after it gained nodes and edges. That skips the cross-validation. The dataset
/// needs the same feature columns as in fitting.
///
/// ```
/// use propagraph::{Auto, Dataset, Graph, Seeds};
///
/// let edges = [(0, 1, 1.0), (1, 2, 1.0), (2, 3, 1.0), (3, 4, 1.0)];
/// let graph = Graph::from_edges(4, edges.into_iter().take(3))?;
/// let model = Auto::new().fit(&Dataset::new(&graph), &Seeds::from_classes([(0, 7), (3, 9)])?)?;
/// let grown = Graph::from_edges(5, edges)?;
/// assert_eq!(model.predict(&Dataset::new(&grown))?.class_of(4), Some(9));
/// # Ok::<(), propagraph::Error>(())
/// ```
#[derive(Debug, Clone)]
pub struct Model {
    seeds: Seeds,
    random_seed: u64,
    /// The column counts of the features and of the base predictions.
    input_widths: [usize; 2],
    sources: Sources,
    head: Head,
}

/// The inputs that the head uses.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Sources {
    All,
    GraphOnly,
    FeaturesOnly,
}

#[derive(Debug, Clone)]
enum Head {
    Softmax(SoftmaxHead),
    OneVsRest(OneVsRestHead),
    Regression(RegressionHead),
}

impl Model {
    /// Fits a model and passes it to `finish`, together with its problem if that is still valid.
    pub(super) fn fit<R>(
        dataset: &Dataset<'_>,
        seeds: &Seeds,
        random_seed: u64,
        progress: &Progress,
        finish: impl FnOnce(Self, Option<&Problem<'_>>) -> Result<R>,
    ) -> Result<R> {
        let problem = build_problem(dataset, seeds, random_seed, progress)?;
        let head = match seeds.task() {
            Task::Classes
                if !exceeds_dense_limit(dataset.graph().node_count(), seeds.column_count()) =>
            {
                Head::Softmax(SoftmaxHead::fit(&problem)?)
            }
            Task::Classes | Task::LabelSets => Head::OneVsRest(OneVsRestHead::fit(&problem)?),
            Task::Values => Head::Regression(RegressionHead::fit(&problem)?),
        };
        let input_widths = count_input_columns(dataset);
        let mut model =
            Self { seeds: seeds.clone(), random_seed, input_widths, sources: Sources::All, head };
        let is_independent =
            problem.feature_models.as_ref().is_some_and(|models| models.is_independent);
        match &model.head {
            Head::Softmax(head)
                if is_independent
                    && problem.base_scores.is_empty()
                    && head.held_out_loss().1 >= PARAMS.min_selection_examples =>
            {
                let joint_loss = head.held_out_loss();
                drop(problem);
                model.select_sources(dataset, joint_loss, progress)?;
                finish(model, None)
            }
            _ => finish(model, Some(&problem)),
        }
    }

    /// Independent sources rarely both predict the classes, and a useless one adds variance. So
    /// each is also fitted alone, and the least held-out loss wins.
    fn select_sources(
        &mut self,
        dataset: &Dataset<'_>,
        (joint_loss, example_count): (f64, usize),
        progress: &Progress,
    ) -> Result<()> {
        let mut best_loss = joint_loss + PARAMS.independence_loss_margin / example_count as f64;
        for sources in [Sources::GraphOnly, Sources::FeaturesOnly] {
            let head = self.with_problem(dataset, sources, progress, SoftmaxHead::fit)?;
            if head.held_out_loss().0 < best_loss {
                best_loss = head.held_out_loss().0;
                (self.sources, self.head) = (sources, Head::Softmax(head));
            }
        }
        Ok(())
    }

    fn with_problem<R>(
        &self,
        dataset: &Dataset<'_>,
        sources: Sources,
        progress: &Progress,
        work: impl FnOnce(&Problem<'_>) -> Result<R>,
    ) -> Result<R> {
        let (seeds, random_seed) = (&self.seeds, self.random_seed);
        match sources {
            Sources::All => work(&build_problem(dataset, seeds, random_seed, progress)?),
            Sources::GraphOnly => {
                work(&Problem::new(dataset, seeds, false, random_seed, progress)?)
            }
            Sources::FeaturesOnly => {
                let edgeless = Graph::from_edges(dataset.graph().node_count(), [])?;
                work(&build_problem(
                    &dataset.replace_graph(&edgeless),
                    seeds,
                    random_seed,
                    progress,
                )?)
            }
        }
    }

    /// Labels every node of `dataset`.
    pub fn predict(&self, dataset: &Dataset<'_>) -> Result<Propagation> {
        self.predict_with(dataset, &Progress::new())
    }

    /// [`Model::predict`], reporting to `progress` and stopping if it is cancelled.
    pub fn predict_with(&self, dataset: &Dataset<'_>, progress: &Progress) -> Result<Propagation> {
        let [feature_count, class_count] = count_input_columns(dataset);
        require_size("the feature columns, as in fitting", self.input_widths[0], feature_count)?;
        require_size(
            "the base prediction columns, as in fitting",
            self.input_widths[1],
            class_count,
        )?;
        run_in_pool(dataset.graph().edge_count(), || {
            self.with_problem(dataset, self.sources, progress, |problem| {
                self.predict_problem(problem)
            })
        })
    }

    /// Predicts the nodes of `trace`, and passes the result to `finish`. `problem` is that of `fit`.
    pub(super) fn trace_prediction<R>(
        &self,
        dataset: &Dataset<'_>,
        problem: Option<&Problem<'_>>,
        trace: &mut Trace,
        progress: &Progress,
        finish: impl FnOnce(&Problem<'_>, &Trace, &Propagation) -> Result<R>,
    ) -> Result<R> {
        let Head::Softmax(head) = &self.head else { unreachable!("the caller checks the task") };
        let work = |problem: &Problem<'_>| {
            let result = head.predict_traced(problem, Some(trace))?;
            finish(problem, trace, &result)
        };
        match problem {
            Some(problem) => work(problem),
            None => self.with_problem(dataset, self.sources, progress, work),
        }
    }

    pub(super) fn predict_problem(&self, problem: &Problem<'_>) -> Result<Propagation> {
        let mut result = match &self.head {
            Head::Softmax(head) => head.predict(problem),
            Head::OneVsRest(head) => head.predict(problem),
            Head::Regression(head) => head.predict(problem),
        }?;
        if self.sources != Sources::All {
            let used = if self.sources == Sources::GraphOnly { "graph" } else { "features" };
            result.run_mut().notes.push(format!(
                "The features of neighbours are uncorrelated, and the {used} alone had the least \
                 held-out loss, so nothing else was used."
            ));
        }
        Ok(result)
    }
}

/// [`Problem::new`], plus the scores of any base predictions, which need a run on the graph alone.
fn build_problem<'a>(
    dataset: &Dataset<'a>,
    seeds: &'a Seeds,
    random_seed: u64,
    progress: &'a Progress,
) -> Result<Problem<'a>> {
    let Some(predictions) = dataset.base_predictions() else {
        return Problem::new(dataset, seeds, true, random_seed, progress);
    };
    let class_count = seeds.column_count();
    if seeds.task() != Task::Classes
        || exceeds_dense_limit(dataset.graph().node_count(), class_count)
    {
        let problem =
            "base predictions need one class a node, and at most 256 classes or 2^26 scores";
        return Err(Error::Unsupported(problem.into()));
    }
    let probabilities = read_probabilities(predictions, class_count)?;
    let graph_only = Dataset::from_adjacency(dataset.adjacency());
    let graph_problem = Problem::new(&graph_only, seeds, false, random_seed, progress)?;
    let graph_result = SoftmaxHead::fit(&graph_problem)?.predict(&graph_problem)?;
    let mut problem = Problem::new(dataset, seeds, true, random_seed, progress)?;
    problem.base_scores =
        score_predictions(&problem.stats, seeds, probabilities, &graph_result, progress)?;
    Ok(problem)
}

fn count_input_columns(dataset: &Dataset<'_>) -> [usize; 2] {
    [dataset.features(), dataset.base_predictions()]
        .map(|input| input.map_or(0, |matrix| matrix.column_count()))
}
