//! The interface between base models and heads in stacked generalisation (Wolpert 1992).

use std::ops::Range;

use super::graph_stats::GraphStats;
use super::hypotheses::PriorWeights;
use crate::dataset::Seeds;
use crate::linalg::lanes::{LANES, Lanes};

/// A model of one fold that describes nodes to a head, a tile of up to 16 nodes at a time.
///
/// It supplies *scores*, which have a value for each class and one stacking weight, and *inputs*,
/// which have one value and a weight for each class.
pub(super) trait BaseModel: Sync {
    /// The names by which priors and summaries refer to its scores.
    fn score_names(&self) -> &[&'static str];

    /// The number of its inputs, and the L2 penalty of their weights.
    fn input_layout(&self) -> (usize, f64) {
        (0, 0.0)
    }

    /// The name by which explanations refer to the input at `index`.
    fn input_name(&self, _index: usize) -> &'static str {
        "degree"
    }

    /// Writes `scores`, in the order of their names and then by class, and `inputs`.
    fn write_tile(&self, nodes: &[u32], scores: &mut [Lanes], inputs: &mut [Lanes]);
}

impl<M: BaseModel> BaseModel for &M {
    fn score_names(&self) -> &[&'static str] {
        (**self).score_names()
    }

    fn input_layout(&self) -> (usize, f64) {
        (**self).input_layout()
    }

    fn input_name(&self, index: usize) -> &'static str {
        (**self).input_name(index)
    }

    fn write_tile(&self, nodes: &[u32], scores: &mut [Lanes], inputs: &mut [Lanes]) {
        (**self).write_tile(nodes, scores, inputs);
    }
}

/// The concatenated scores and inputs of all base models for one tile.
#[derive(Default)]
pub(super) struct MetaFeatures {
    pub scores: Vec<Lanes>,
    pub inputs: Vec<Lanes>,
}

/// A tile of held-out seeds.
pub(super) struct Batch {
    pub features: MetaFeatures,
    /// For each class, one where the seed has it; or the one real target.
    pub targets: Vec<Lanes>,
    pub len: usize,
    /// For each lane, a hash of its node, which assigns the folds of the head's own cross-validation.
    pub keys: [u8; LANES],
}

/// The base models of one fold.
pub(super) struct Stack<'a> {
    models: Vec<Box<dyn BaseModel + 'a>>,
    pub class_count: usize,
    pub score_names: Vec<&'static str>,
    pub input_penalties: Vec<f64>,
}

impl<'a> Stack<'a> {
    pub fn new(class_count: usize) -> Self {
        Self {
            models: Vec::new(),
            class_count,
            score_names: Vec::new(),
            input_penalties: Vec::new(),
        }
    }

    pub fn with(mut self, model: impl BaseModel + 'a) -> Self {
        let (input_count, penalty) = model.input_layout();
        self.score_names.extend(model.score_names());
        self.input_penalties.extend(std::iter::repeat_n(penalty, input_count));
        self.models.push(Box::new(model));
        self
    }

    pub fn list_input_names(&self) -> Vec<&'static str> {
        let models = self.models.iter();
        models.flat_map(|model| (0..model.input_layout().0).map(|i| model.input_name(i))).collect()
    }

    /// The prior weight of each score.
    pub fn resolve_weights(&self, prior: PriorWeights) -> Vec<f32> {
        let find_weight = |name| prior.iter().find(|entry| entry.0 == name).map(|entry| entry.1);
        self.score_names.iter().map(|&name| find_weight(name).unwrap_or(0.0)).collect()
    }

    pub fn write_tile(&self, nodes: &[u32], features: &mut MetaFeatures) {
        features.scores.resize(self.score_names.len() * self.class_count, Lanes::ZERO);
        features.inputs.resize(self.input_penalties.len(), Lanes::ZERO);
        let (mut scores, mut inputs) = (&mut features.scores[..], &mut features.inputs[..]);
        for model in &self.models {
            let (own_scores, own_inputs);
            (own_scores, scores) =
                scores.split_at_mut(model.score_names().len() * self.class_count);
            (own_inputs, inputs) = inputs.split_at_mut(model.input_layout().0);
            model.write_tile(nodes, own_scores, own_inputs);
        }
    }

    /// The batch of the seeds with these `indices`, with targets for the classes in `columns`.
    pub fn build_batch(
        &self,
        stats: &GraphStats<'_>,
        seeds: &Seeds,
        indices: &[usize],
        columns: Range<usize>,
    ) -> Batch {
        let nodes: Vec<u32> = indices.iter().map(|&index| seeds.nodes()[index] as u32).collect();
        let mut features = MetaFeatures::default();
        self.write_tile(&nodes, &mut features);
        let has_class =
            |index: usize, column: usize| seeds.columns_at(index).contains(&(column as u32));
        let targets = columns
            .map(|column| Lanes::from_items(indices, |&index| has_class(index, column).into()));
        let keys = std::array::from_fn(|lane| {
            nodes.get(lane).map_or(0, |&node| stats.hash_node(node as usize, 1) as u8)
        });
        Batch { features, targets: targets.collect(), len: indices.len(), keys }
    }
}
