//! The known labels or values.

use std::ops::Range;

use super::decision::Decision;
use crate::graph::{Graph, MAX_NODES};
use crate::linalg::{PaddedMatrix, Scalar};
use crate::util::error::{Error, Result, require_node};
use crate::util::numeric::compute_prefix_sums;

/// What is to be predicted for each node.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub enum Task {
    /// One class.
    Classes,
    /// Any number of classes (multi-label), each a one-vs-rest binary problem.
    LabelSets,
    /// A real number.
    Values,
}

/// The nodes whose labels or values are known.
///
/// Classes are any `usize`: they need not start at zero or be consecutive, and none is a sentinel.
///
/// ```
/// use propagraph::Seeds;
///
/// let seeds = Seeds::from_classes([(33, 9), (0, 4)])?;
/// assert_eq!(seeds.classes(), [4, 9]);
/// assert_eq!(seeds.class_of(33), Some(9));
/// assert!(Seeds::from_classes([(0, 4), (0, 9)]).is_err());
/// # Ok::<(), propagraph::Error>(())
/// ```
#[derive(Debug, Clone, PartialEq)]
pub struct Seeds {
    task: Task,
    nodes: Vec<usize>,
    classes: Vec<usize>,
    /// The score columns of seed `i` are `columns[offsets[i]..offsets[i + 1]]`.
    offsets: Vec<usize>,
    columns: Vec<u32>,
    values: Vec<f64>,
    pub(super) decision: Decision,
    keeps_all_scores: bool,
}

impl Seeds {
    /// Seeds from `(node, class)` pairs. A node may be repeated only with the same class.
    pub fn from_classes(pairs: impl IntoIterator<Item = (usize, usize)>) -> Result<Self> {
        let pairs = dedup_by_node(pairs.into_iter().collect())?;
        Self::from_sorted_labels(Task::Classes, pairs.iter().map(|pair| pair.0).collect(), &pairs)
    }

    /// Seeds from `(node, classes)` pairs. A seed does not have the classes that it does not list,
    /// and a repeated node gets the union of its sets.
    pub fn from_label_sets<S: IntoIterator<Item = usize>>(
        sets: impl IntoIterator<Item = (usize, S)>,
    ) -> Result<Self> {
        let (mut nodes, mut pairs) = (Vec::new(), Vec::new());
        for (node, set) in sets {
            nodes.push(node);
            pairs.extend(set.into_iter().map(|class| (node, class)));
        }
        Self::from_sorted_labels(Task::LabelSets, sort_and_dedup(nodes), &sort_and_dedup(pairs))
    }

    /// Seeds from `(node, value)` pairs. A node may be repeated only with the same value.
    pub fn from_values(pairs: impl IntoIterator<Item = (usize, f64)>) -> Result<Self> {
        let pairs: Vec<_> = pairs.into_iter().collect();
        if let Some(&(node, value)) = pairs.iter().find(|pair| !pair.1.is_finite()) {
            return Err(Error::NonFiniteValue { node, value });
        }
        let (nodes, values) = dedup_by_node(pairs)?.into_iter().unzip();
        Ok(Self { values, ..Self::from_nodes(Task::Values, nodes)? })
    }

    fn from_nodes(task: Task, nodes: Vec<usize>) -> Result<Self> {
        require_node(*nodes.last().ok_or(Error::NoSeeds)?, MAX_NODES)?;
        Ok(Self {
            task,
            offsets: vec![0; nodes.len() + 1],
            nodes,
            classes: Vec::new(),
            columns: Vec::new(),
            values: Vec::new(),
            decision: Decision::default(),
            keeps_all_scores: false,
        })
    }

    fn from_sorted_labels(task: Task, nodes: Vec<usize>, pairs: &[(usize, usize)]) -> Result<Self> {
        if pairs.is_empty() {
            return Err(Error::NoSeeds);
        }
        let mut seeds = Self::from_nodes(task, nodes)?;
        // A direct-mapped cache removes most duplicate classes before the sort.
        let mut recent = [None; 256];
        let is_new = |&class: &usize| recent[class % 256].replace(class) != Some(class);
        seeds.classes = sort_and_dedup(pairs.iter().map(|pair| pair.1).filter(is_new).collect());
        let find_column = |class| seeds.classes.partition_point(|&other| other < class) as u32;
        seeds.columns = pairs.iter().map(|pair| find_column(pair.1)).collect();
        for (index, &node) in seeds.nodes.iter().enumerate() {
            let start = seeds.offsets[index];
            let count = pairs[start..].iter().take_while(|pair| pair.0 == node).count();
            seeds.offsets[index + 1] = start + count;
        }
        Ok(seeds)
    }

    /// Chooses how scores become labels, for instance by known class priors.
    pub fn decided_by(self, decision: Decision) -> Result<Self> {
        if self.task != Task::Classes && decision != Decision::Balanced {
            let problem = "class priors and the raw maximum require single-label classes";
            return Err(Error::Unsupported(problem.into()));
        }
        let decision = decision.normalize_priors(&self.classes)?;
        Ok(Self { decision, ..self })
    }

    /// Keeps every score in the result, even with thousands of classes on a large graph, where
    /// only each node's best few are kept by default.
    #[must_use]
    pub fn keep_all_scores(self) -> Self {
        Self { keeps_all_scores: true, ..self }
    }

    /// What is to be predicted.
    pub fn task(&self) -> Task {
        self.task
    }

    /// How scores become labels.
    pub fn decision(&self) -> &Decision {
        &self.decision
    }

    /// The seed nodes in ascending order. There is at least one.
    pub fn nodes(&self) -> &[usize] {
        &self.nodes
    }

    /// The classes in ascending order, which is the order of score columns. Real values have none.
    pub fn classes(&self) -> &[usize] {
        &self.classes
    }

    /// The value of each of [`Seeds::nodes`]. Classes have none.
    pub fn values(&self) -> &[f64] {
        &self.values
    }

    /// The class given to a node; the smallest, if it was given several.
    pub fn class_of(&self, node: usize) -> Option<usize> {
        self.classes_of(node).next()
    }

    /// The classes given to a node, in ascending order.
    pub fn classes_of(&self, node: usize) -> impl Iterator<Item = usize> + '_ {
        self.index_of(node).into_iter().flat_map(|index| self.classes_at(index))
    }

    /// Every `(node, class)` that was given, in ascending order.
    pub fn labels(&self) -> impl Iterator<Item = (usize, usize)> + '_ {
        self.nodes
            .iter()
            .enumerate()
            .flat_map(move |(index, &node)| self.classes_at(index).map(move |class| (node, class)))
    }

    /// The classes of the seed at `index` in [`Seeds::nodes`].
    pub(crate) fn classes_at(&self, index: usize) -> impl Iterator<Item = usize> + '_ {
        self.columns_at(index).iter().map(|&column| self.classes[column as usize])
    }

    /// Fails unless every seed is a node of the graph.
    pub(crate) fn check_against(&self, graph: &Graph<'_>) -> Result<()> {
        require_node(self.nodes[self.nodes.len() - 1], graph.node_count())
    }

    /// The seeds at `indices` in [`Seeds::nodes`], with the same decision rule.
    pub(crate) fn select(&self, indices: &[usize]) -> Result<Self> {
        let classes_at = |index| self.classes_at(index);
        let chosen = indices.iter().map(|&index| (self.nodes[index], index));
        let mut seeds = match self.task {
            Task::Classes => Self::from_classes(
                chosen.flat_map(|(node, index)| classes_at(index).map(move |class| (node, class))),
            ),
            Task::LabelSets => Self::from_label_sets(chosen.map(|(node, i)| (node, classes_at(i)))),
            Task::Values => Self::from_values(chosen.map(|(node, i)| (node, self.values[i]))),
        }?;
        let mut decision = self.decision.clone();
        if let Decision::Priors(priors) = &mut decision {
            priors.retain(|prior| seeds.classes.binary_search(&prior.0).is_ok());
        }
        seeds.keeps_all_scores = self.keeps_all_scores;
        seeds.decided_by(decision)
    }

    pub(crate) fn keeps_all_scores(&self) -> bool {
        self.keeps_all_scores
    }

    /// A node's index in [`Seeds::nodes`].
    pub(crate) fn index_of(&self, node: usize) -> Option<usize> {
        self.nodes.binary_search(&node).ok()
    }

    /// The number of score columns: one per class, or one for real values.
    pub(crate) fn column_count(&self) -> usize {
        self.classes.len().max(1)
    }

    /// The score columns of the seed at `index` in [`Seeds::nodes`].
    pub(crate) fn columns_at(&self, index: usize) -> &[u32] {
        &self.columns[self.offsets[index]..self.offsets[index + 1]]
    }

    /// The number of seeds of each class.
    pub(crate) fn count_per_class(&self) -> Vec<usize> {
        let mut totals = vec![0; self.classes.len()];
        self.columns.iter().for_each(|&column| totals[column as usize] += 1);
        totals
    }

    /// The entries `(node, column − columns.start, value)` of y_S: ones for classes, or the values.
    pub(crate) fn targets(
        &self,
        columns: Range<usize>,
    ) -> impl Iterator<Item = (usize, usize, f64)> + '_ {
        let Range { start, end } = columns;
        let ones = self.nodes.iter().enumerate().flat_map(move |(index, &node)| {
            let own = self.columns_at(index).iter().map(|&column| column as usize);
            own.filter(move |column| (start..end).contains(column))
                .map(move |column| (node, column - start, 1.0))
        });
        ones.chain(self.nodes.iter().zip(&self.values).map(|(&node, &value)| (node, 0, value)))
    }

    /// The given `columns` of the target matrix y_S, with zeros at non-seed nodes.
    pub(crate) fn build_target_matrix<T: Scalar>(
        &self,
        node_count: usize,
        columns: Range<usize>,
    ) -> Result<PaddedMatrix<T>> {
        let mut matrix = PaddedMatrix::zeros(node_count, columns.len())?;
        for (node, column, value) in self.targets(columns) {
            matrix.row_mut(node)[column] = T::cast_from(value);
        }
        Ok(matrix)
    }
}

fn sort_and_dedup<T: Ord>(mut items: Vec<T>) -> Vec<T> {
    items.sort_unstable();
    items.dedup();
    items
}

/// A stable sort by node. Uses counting sort if the nodes are dense in their range.
fn sort_by_node<T: Copy>(pairs: &mut Vec<(usize, T)>) {
    let largest = pairs.iter().map(|pair| pair.0).max().unwrap_or(0);
    if largest / 8 >= pairs.len()
        || pairs.len() > MAX_NODES
        || pairs.is_sorted_by_key(|pair| pair.0)
    {
        return pairs.sort_by_key(|pair| pair.0);
    }
    let (mut next, mut sorted) = (vec![0u32; largest + 2], pairs.clone());
    pairs.iter().for_each(|pair| next[pair.0 + 1] += 1);
    compute_prefix_sums(&mut next);
    for &pair in &*pairs {
        sorted[next[pair.0] as usize] = pair;
        next[pair.0] += 1;
    }
    *pairs = sorted;
}

fn dedup_by_node<T: Copy + PartialEq + ToString>(
    mut pairs: Vec<(usize, T)>,
) -> Result<Vec<(usize, T)>> {
    sort_by_node(&mut pairs);
    pairs.dedup();
    match pairs.windows(2).find(|window| window[0].0 == window[1].0) {
        Some(window) => Err(Error::ConflictingSeed {
            node: window[0].0,
            first: window[0].1.to_string(),
            second: window[1].1.to_string(),
        }),
        None => Ok(pairs),
    }
}
