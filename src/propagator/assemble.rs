//! From a method's scores to a [`Propagation`], a block of classes at a time.

use std::collections::VecDeque;
use std::ops::Range;

use super::component_classes::ComponentClasses;
use super::decision::DecisionRule;
use super::label_sets::{self, LabelSets};
use super::propagation::{Propagation, Run};
use super::score_storage::ScoreStorage;
use super::solution::{Reach, ScoreKind, Solution};
use crate::dataset::{Decision, Seeds, Task};
use crate::graph::Graph;
use crate::linalg::{PaddedMatrix, Scalar};
use crate::util::error::Result;
use crate::util::memory::check_memory_limit;

/// The maximum number of columns per call of `solve`, which bounds its working memory.
pub(crate) const BLOCK_COLUMNS: usize = 64;

/// Validates the seeds, calls `solve` on each block of columns, and applies the decision rule.
/// It is for methods that run on the undirected union of a graph's relations, and notes that.
pub(crate) fn solve_in_blocks<T: Scalar>(
    graph: &Graph<'_>,
    seeds: &Seeds,
    mut run: Run,
    solve: impl FnMut(Range<usize>, &mut Run) -> Result<Solution<T>>,
) -> Result<Propagation>
where
    ScoreStorage: From<PaddedMatrix<T>>,
{
    run.notes.extend(graph.format_union_note(&format!("the method {}", run.method)));
    solve_with_scope(graph, seeds, run, false, solve)
}

/// [`solve_in_blocks`], where `crosses_components` allows a class in a component without its seeds.
pub(crate) fn solve_with_scope<T: Scalar>(
    graph: &Graph<'_>,
    seeds: &Seeds,
    mut run: Run,
    crosses_components: bool,
    mut solve: impl FnMut(Range<usize>, &mut Run) -> Result<Solution<T>>,
) -> Result<Propagation>
where
    ScoreStorage: From<PaddedMatrix<T>>,
{
    seeds.check_against(graph)?;
    let column_count = seeds.column_count();
    let resident_column_count = if ScoreStorage::is_dense(graph.node_count(), seeds) {
        column_count
    } else {
        BLOCK_COLUMNS
    };
    check_memory_limit(graph.node_count(), resident_column_count, size_of::<T>())?;
    let first = solve(0..column_count.min(BLOCK_COLUMNS), &mut run)?;
    // A non-negative score is zero in a component without a seed of its class. Others are not.
    let can_cross_components = !crosses_components
        && first.kind != ScoreKind::NonNegative
        && seeds.task() != Task::Values
        && *seeds.decision() != Decision::RawMaximum;
    let components = can_cross_components.then(|| graph.components());
    let component_classes = (components.as_ref())
        .and_then(|components| ComponentClasses::new(components, seeds, 0..seeds.nodes().len()));
    let mut builder = PropagationBuilder::new(seeds, &first, component_classes);
    if column_count <= BLOCK_COLUMNS {
        return Ok(builder.finish(graph, first.scores.into(), run));
    }
    let mut storage = ScoreStorage::allocate::<T>(graph.node_count(), seeds)?;
    storage.insert_block(0, &first.scores, &builder.rule);
    drop(first);
    for start in (BLOCK_COLUMNS..column_count).step_by(BLOCK_COLUMNS) {
        let solution = solve(start..column_count.min(start + BLOCK_COLUMNS), &mut run)?;
        builder.add_block(&solution);
        storage.insert_block(start, &solution.scores, &builder.rule);
    }
    Ok(builder.finish(graph, storage, run))
}

impl Propagation {
    /// Decides the labels from all columns at once. The seeds have been checked against the graph.
    pub(crate) fn from_solution<T: Scalar>(
        graph: &Graph<'_>,
        seeds: &Seeds,
        solution: Solution<T>,
        run: Run,
    ) -> Self
    where
        ScoreStorage: From<PaddedMatrix<T>>,
    {
        PropagationBuilder::new(seeds, &solution, None).finish(graph, solution.scores.into(), run)
    }
}

/// The state accumulated over the column blocks so far.
struct PropagationBuilder<'a> {
    seeds: &'a Seeds,
    rule: DecisionRule,
    reach: Vec<Reach>,
    /// With label sets, the nodes that have each class.
    members: Vec<Vec<u32>>,
    /// If set, no node gets a class that is absent from its component.
    component_classes: Option<ComponentClasses<'a>>,
}

impl<'a> PropagationBuilder<'a> {
    /// Starts from the `first` block of columns.
    fn new<T: Scalar>(
        seeds: &'a Seeds,
        first: &Solution<T>,
        component_classes: Option<ComponentClasses<'a>>,
    ) -> Self {
        let (rule, reach) = (DecisionRule::new(seeds.task(), first.kind), first.reach.clone());
        let mut builder = Self { seeds, rule, reach, members: Vec::new(), component_classes };
        builder.add_block(first);
        builder
    }

    fn add_block<T: Scalar>(&mut self, solution: &Solution<T>) {
        if self.rule.column_count() > 0 {
            self.reach.iter_mut().zip(&solution.reach).for_each(|(all, &new)| *all = new.max(*all));
        }
        match self.seeds.task() {
            Task::Classes => self.rule.normalize_columns(solution, self.seeds.decision()),
            Task::LabelSets => {
                let (seeds, classes) = (self.seeds, self.component_classes.as_ref());
                self.members.extend(label_sets::assign_labels(
                    solution,
                    seeds,
                    classes,
                    &mut self.rule,
                ));
            }
            Task::Values => {}
        }
    }

    fn finish(mut self, graph: &Graph<'_>, storage: ScoreStorage, run: Run) -> Propagation {
        let seeds = self.seeds;
        if seeds.task() == Task::Classes {
            self.rule.fit(&storage, &self.reach, seeds);
        }
        let mut best_columns = match seeds.task() {
            Task::Values => Vec::new(),
            _ => storage.compute_argmax_columns(&self.rule),
        };
        if let Some(classes) = &self.component_classes {
            for (node, reach) in self.reach.iter_mut().enumerate() {
                if classes.is_absent(node, best_columns[node] as usize)
                    && seeds.index_of(node).is_none()
                {
                    *reach = Reach::BelowTolerance;
                }
            }
        }
        let nearest_scored_nodes = find_nearest_scored_nodes(graph, &self.reach);
        let sets = (seeds.task() == Task::LabelSets)
            .then(|| LabelSets::from_members(graph.node_count(), &self.members));
        if !best_columns.is_empty() {
            for (index, &node) in seeds.nodes().iter().enumerate() {
                let seed_columns = seeds.columns_at(index);
                if !seed_columns.is_empty() && !seed_columns.contains(&best_columns[node]) {
                    best_columns[node] = seed_columns[0];
                }
            }
            for &(unscored, scored) in &nearest_scored_nodes {
                best_columns[unscored as usize] = best_columns[scored as usize];
            }
        }
        let Self { rule, reach, .. } = self;
        let (seeds, storage, f64_scores) =
            (seeds.clone(), storage.into(), std::sync::OnceLock::new());
        Propagation {
            seeds,
            storage,
            f64_scores,
            rule,
            reach,
            nearest_scored_nodes,
            best_columns,
            sets,
            run,
        }
    }
}

/// Multi-source BFS: each [`Reach::BelowTolerance`] node, ascending, with its nearest scored node.
fn find_nearest_scored_nodes(graph: &Graph<'_>, reach: &[Reach]) -> Vec<(u32, u32)> {
    if Reach::BelowTolerance.count_in(reach) == 0 {
        return Vec::new();
    }
    let csr = graph.csr();
    let iter_unscored = || (0..reach.len()).filter(|&node| reach[node] == Reach::BelowTolerance);
    let mut nearest = vec![None; reach.len()];
    let mut queue = VecDeque::new();
    for node in iter_unscored() {
        let scored = csr.neighbours(node).filter(|&(other, _)| reach[other] == Reach::Scored);
        nearest[node] = scored.max_by(|a, b| a.1.total_cmp(&b.1)).map(|(other, _)| other as u32);
        queue.extend(nearest[node].map(|_| node));
    }
    while let Some(node) = queue.pop_front() {
        for (other, _) in csr.neighbours(node) {
            if reach[other] == Reach::BelowTolerance && nearest[other].is_none() {
                nearest[other] = nearest[node];
                queue.push_back(other);
            }
        }
    }
    iter_unscored().filter_map(|node| Some((node as u32, nearest[node]?))).collect()
}
