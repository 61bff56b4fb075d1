//! Knowledge distillation: inductive models that are trained on a transductive result.
//!
//! A ridge regression, boosted trees and the vote of the nearest rows each give class scores, and a
//! logistic regression on held-out rows combines them.

use ndarray::{Array1, Array2, ArrayView2, Axis, s};

use super::boosting::{Binner, Booster, Objective};
use super::hyperparameters::PARAMS;
use super::logistic_regression::{Link, LogisticRegression};
use super::stack::{Batch, MetaFeatures};
use crate::dataset::FeatureKind;
use crate::linalg::PaddedMatrix;
use crate::linalg::cholesky::Cholesky;
use crate::linalg::lanes::{LANES, Lanes, apply_softmax};
use crate::linalg::products::{multiply, multiply_transposed};
use crate::linalg::tiles::{fill_by_tiles, load_tile};
use crate::util::error::Result;
use crate::util::numeric::ln;
use crate::util::progress::Progress;

#[derive(Debug, Clone)]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct Student {
    /// Column by class.
    linear: Array2<f32>,
    trees: Option<(Binner, Booster)>,
    /// The weights of the linear scores, the trees' logits and the logarithms of the votes.
    weights: [f32; 3],
    biases: Array1<f32>,
}

impl Student {
    /// Trains on points and their class probabilities. The first `seed_count` are seeds, and the
    /// order is otherwise random. `vote_left_out` gives the leave-one-out votes of some rows.
    pub fn fit(
        (points, targets): (ArrayView2<'_, f32>, ArrayView2<'_, f32>),
        seed_count: usize,
        kind: FeatureKind,
        vote_left_out: &dyn Fn(&[u32]) -> Result<Array2<f32>>,
        progress: &Progress,
    ) -> Result<Self> {
        let (row_count, class_count) = targets.dim();
        let (linear, biases) =
            (Array2::zeros((points.ncols(), class_count)), Array1::zeros(class_count));
        let mut student = Self { linear, trees: None, weights: [0.0, 0.0, 1.0], biases };
        if row_count < PARAMS.min_student_rows || class_count < 2 {
            return Ok(student);
        }
        // The held-out rows are the last, so they are seeds only if nearly all rows are.
        let first_held_out = row_count - (row_count / PARAMS.fold_count).min(PARAMS.max_held_out);
        let training = s![
            ..first_held_out
                .min(PARAMS.max_ridge_rows.max(seed_count.min(4 * PARAMS.max_ridge_rows))),
            ..
        ];
        let means = student.fit_linear(points.slice(training), targets.slice(training));
        if kind == FeatureKind::Tabular && class_count <= PARAMS.max_tree_classes {
            let (points, targets) = (points.slice(training), targets.slice(training));
            let binner = Binner::fit(&[points]);
            let rows: Vec<_> = (0..points.nrows() as u32).collect();
            let booster = Booster::fit(
                &binner.apply(&[points]),
                &rows,
                targets,
                Objective::Softmax,
                0,
                progress,
            )?;
            student.trees = Some((binner, booster));
        }

        let held_out: Vec<_> = (first_held_out as u32..row_count as u32).collect();
        let votes = vote_left_out(&held_out)?;
        let mut scores =
            student.compute_scores(points.slice(s![first_held_out.., ..]), Some(votes.view()))?;
        let offsets = means.dot(&student.linear);
        scores[0].for_each_row(|_, row| {
            row.iter_mut().zip(&offsets).for_each(|(score, offset)| *score -= offset)
        });
        let targets = PaddedMatrix::from_view(targets.slice(s![first_held_out.., ..]))?;
        let fit_head = |prior: &[f32]| {
            let batches = build_batches(&scores[..prior.len()], &targets);
            LogisticRegression::new(Link::Softmax, prior, &vec![0.0; class_count], &[])
                .fit(&batches, progress)
        };
        let (mut head, loss) = fit_head(&[0.0, 0.4, 0.6])?;
        // The neighbour search is most of the cost of predicting, so it must gain something.
        if student.trees.is_some()
            && let (simple_head, simple_loss) = fit_head(&[0.0, 1.0])?
            && simple_loss < loss + PARAMS.min_vote_gain * held_out.len() as f64
        {
            head = simple_head;
        }
        student.weights =
            std::array::from_fn(|index| head.weights().get(index).copied().unwrap_or(0.0));
        student.biases = ndarray::aview1(head.biases()).to_owned() - offsets * student.weights[0];
        Ok(student)
    }

    /// Fits scores with a root mean square of one to the log-probabilities. Returns the column means.
    fn fit_linear(
        &mut self,
        points: ArrayView2<'_, f32>,
        targets: ArrayView2<'_, f32>,
    ) -> Array1<f32> {
        let means = points.mean_axis(Axis(0)).expect("there are rows");
        let (points, mut logits) =
            (&points - &means, targets.mapv(|p| (p + PARAMS.probability_floor).ln()));
        logits -= &logits.mean_axis(Axis(1)).expect("there are classes").insert_axis(Axis(1));
        let gram = multiply_transposed(points.view(), points.view());
        let penalty = PARAMS.student_ridge_penalty * gram.diag().sum() / points.nrows() as f64;
        let moments = multiply_transposed(points.view(), logits.view());
        self.linear =
            Cholesky::new(gram.view(), penalty).solve(moments.view()).mapv(|weight| weight as f32);
        self.linear /= (multiply(points.view(), self.linear.view()).pow2().mean().unwrap_or(0.0)
            + 1e-12)
            .sqrt();
        means
    }

    pub fn uses_votes(&self) -> bool {
        self.weights[2] != 0.0
    }

    /// The class probabilities of `points`. `votes` is required if [`Student::uses_votes`].
    pub fn predict(
        &self,
        points: ArrayView2<'_, f32>,
        votes: Option<ArrayView2<'_, f32>>,
    ) -> Result<Array2<f64>> {
        let (scores, class_count) = (self.compute_scores(points, votes)?, self.biases.len());
        let mut probabilities = PaddedMatrix::zeros(points.nrows(), class_count)?;
        fill_by_tiles(
            &mut probabilities,
            class_count,
            || vec![Lanes::ZERO; class_count],
            #[inline(always)]
            |rows, _, tile, logits| {
                logits.iter_mut().zip(&self.biases).for_each(|(logit, &bias)| *logit = bias.into());
                for (scores, &weight) in scores.iter().zip(&self.weights) {
                    load_tile(scores, rows, 0, tile);
                    logits
                        .iter_mut()
                        .zip(&*tile)
                        .for_each(|(logit, &score)| *logit += score * weight);
                }
                apply_softmax(logits);
            },
        );
        Ok(probabilities.to_array())
    }

    /// The scores of each model in the order of `weights`, which are zero for an absent one.
    fn compute_scores(
        &self,
        points: ArrayView2<'_, f32>,
        votes: Option<ArrayView2<'_, f32>>,
    ) -> Result<Vec<PaddedMatrix<f32>>> {
        let linear = PaddedMatrix::from_view(multiply(points, self.linear.view()).view())?;
        let trees = match &self.trees {
            Some((binner, booster)) => Booster::score_all(
                std::slice::from_ref(booster),
                &binner.apply(&[points]),
                points.nrows(),
            )?,
            None => PaddedMatrix::zeros(points.nrows(), self.biases.len())?,
        };
        let votes = votes
            .map(|votes| PaddedMatrix::from_view(votes.mapv(|p| ln(p + PARAMS.vote_floor)).view()));
        [Ok(linear), Ok(trees)].into_iter().chain(votes).collect()
    }

    /// Whether a deserialised model maps `width` columns to `class_count` classes.
    #[cfg(feature = "io")]
    pub fn has_shape(&self, width: usize, class_count: usize) -> bool {
        let has_valid_trees = |(binner, booster): &(Binner, Booster)| {
            binner.has_width(width) && booster.has_shape(width, class_count)
        };
        self.linear.dim() == (width, class_count)
            && self.biases.len() == class_count
            && self.trees.as_ref().is_none_or(has_valid_trees)
    }
}

fn build_batches(scores: &[PaddedMatrix<f32>], targets: &PaddedMatrix<f32>) -> Vec<Batch> {
    let rows: Vec<_> = (0..targets.row_count() as u32).collect();
    let load = |matrix: &PaddedMatrix<f32>, rows: &[u32]| {
        let mut tile = vec![Lanes::ZERO; targets.column_count()];
        load_tile(matrix, rows, 0, &mut tile);
        tile
    };
    let build_batch = |rows: &[u32]| {
        let scores = scores.iter().flat_map(|matrix| load(matrix, rows)).collect();
        Batch {
            features: MetaFeatures { scores, inputs: Vec::new() },
            targets: load(targets, rows),
            len: rows.len(),
            keys: [0; LANES],
        }
    };
    rows.chunks(LANES).map(build_batch).collect()
}
