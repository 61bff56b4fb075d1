//! Keeps a class from winning in a component that has no seed of it.
//!
//! Biases and degree features are learned across components, so without this a frequent class
//! would outvote the only seeds that a node is connected to.

use super::cross_validation::Folds;
use super::hyperparameters::PARAMS;
use super::problem::Problem;
use crate::dataset::Seeds;
use crate::linalg::PaddedMatrix;
use crate::linalg::lanes::Lanes;
use crate::propagator::ComponentClasses;

pub(super) struct AbsentClasses<'a> {
    seeds: &'a Seeds,
    folds: &'a Folds<'a>,
    biases: Vec<f32>,
    by_fold: Vec<Option<ComponentClasses<'a>>>,
}

impl<'a> AbsentClasses<'a> {
    pub fn new(problem: &'a Problem<'_>, folds: &'a Folds<'_>, biases: Vec<f32>) -> Self {
        let Problem { stats, seeds, .. } = problem;
        let find_classes = |fold| {
            let indices = folds.training_seeds(fold).map(|(index, _)| index);
            ComponentClasses::new(&stats.components, seeds, indices)
        };
        Self { seeds, folds, biases, by_fold: (0..folds.count()).map(find_classes).collect() }
    }

    /// Caps the absent classes of every node and fold. `logits` excludes the biases.
    pub fn cap_logits(&self, logits: &mut PaddedMatrix<f32>) {
        if self.by_fold.iter().all(Option::is_none) {
            return;
        }
        logits.for_each_row(|node, row| {
            for (fold, row) in row.chunks_exact_mut(self.biases.len()).enumerate() {
                self.cap_row(fold, node, row);
            }
        });
    }

    /// How much the cap raises the log loss of the held-out seeds, given their logits.
    pub fn compute_loss_increase(&self, held_out_logits: &[Vec<Lanes>]) -> f64 {
        let mut increase = 0.0;
        for ((fold, indices), logits) in self.folds.training_batches().zip(held_out_logits) {
            for (lane, &index) in indices.iter().enumerate() {
                let node = self.seeds.nodes()[index];
                if !self.by_fold[fold].as_ref().is_some_and(|classes| classes.is_incomplete(node)) {
                    continue;
                }
                let class = self.seeds.columns_at(index)[0] as usize;
                let compute_loss = |row: &[f32]| {
                    let logit = |column: usize| f64::from(row[column] + self.biases[column]);
                    (0..row.len())
                        .map(|column| (logit(column) - logit(class)).exp())
                        .sum::<f64>()
                        .ln()
                };
                let mut row: Vec<f32> = logits
                    .iter()
                    .zip(&self.biases)
                    .map(|(logit, bias)| logit.0[lane] - bias)
                    .collect();
                increase -= compute_loss(&row);
                self.cap_row(fold, node, &mut row);
                increase += compute_loss(&row);
            }
        }
        increase
    }

    fn cap_row(&self, fold: usize, node: usize, row: &mut [f32]) {
        let Some(classes) =
            self.by_fold[fold].as_ref().filter(|classes| classes.is_incomplete(node))
        else {
            return;
        };
        let seeded = (0..row.len()).filter(|&column| !classes.is_absent(node, column));
        let best = seeded.map(|column| row[column] + self.biases[column]).fold(f32::MIN, f32::max);
        for column in (0..row.len()).filter(|&column| classes.is_absent(node, column)) {
            row[column] = row[column].min(best - PARAMS.absent_class_margin - self.biases[column]);
        }
    }
}
