//! For real values: the harmonic interpolation, and means of it and of the seeds in each hop range.

use crate::auto::cross_validation::Folds;
use crate::auto::diffusion::{Diffusion, HOP_RANGE_COUNT};
use crate::auto::hyperparameters::PARAMS;
use crate::auto::problem::Problem;
use crate::auto::stack::BaseModel;
use crate::dataset::Seeds;
use crate::linalg::PaddedMatrix;
use crate::linalg::lanes::Lanes;
use crate::linalg::tiles::load_tile;
use crate::solvers::solve_clamped;
use crate::util::error::Result;

#[rustfmt::skip]
const SCORE_NAMES: [&str; 1 + 2 * HOP_RANGE_COUNT] = [
    "harmonic", "one hop", "harmonic one hop", "two hops", "harmonic two hops",
    "many hops", "harmonic many hops", "even hops", "harmonic even hops",
];
/// The diffusion's columns: the seeds' mass, their values, the interpolation, and ones.
pub const VALUE_COLUMN_COUNT: usize = 4;
const SOLVER_TOLERANCE: f64 = 1e-6;

/// The scores of one fold, as deviations from the mean of each group's training seeds.
pub struct ValueMeans<'a> {
    groups: &'a [u32],
    group_means: Vec<f64>,
    /// The root mean square deviation of the training seeds.
    pub deviation: f32,
    harmonic: PaddedMatrix<f64>,
    diffusion: Diffusion,
    smoothing: [f32; HOP_RANGE_COUNT],
}

impl<'a> ValueMeans<'a> {
    /// `values` has an entry for every seed, and `groups` for every node.
    pub fn fit(
        problem: &'a Problem<'_>,
        folds: &Folds<'_>,
        fold: usize,
        values: &[f64],
        groups: &'a [u32],
    ) -> Result<Self> {
        let Problem { stats, progress, .. } = problem;
        let mut totals = vec![(0.0, 0.0); stats.components.count()];
        for (index, node) in folds.training_seeds(fold) {
            let (sum, count) = &mut totals[groups[node] as usize];
            (*sum, *count) = (*sum + values[index], *count + 1.0);
        }
        let group_means: Vec<f64> = totals.iter().map(|(sum, count)| sum / count).collect();
        let get_mean = |node: usize| group_means[groups[node] as usize];
        let centred =
            folds.training_seeds(fold).map(|(index, node)| (node, values[index] - get_mean(node)));
        let seeds = Seeds::from_values(centred)?;
        let square_sum: f64 = seeds.values().iter().map(|value| value * value).sum();
        let deviation = (square_sum / seeds.nodes().len() as f64).sqrt() as f32;

        let harmonic =
            solve_clamped(stats.operator, &seeds, SOLVER_TOLERANCE, &progress.without_callback())?;
        let mut diffusion = Diffusion::new(stats, VALUE_COLUMN_COUNT)?;
        diffusion
            .field
            .for_each_row(|node, row| (row[2], row[3]) = (harmonic.row(node)[0] as f32, 1.0));
        for (node, _, value) in seeds.targets(0..1) {
            let density = stats.degrees[node].recip();
            diffusion.field.row_mut(node)[..2].copy_from_slice(&[density, density * value as f32]);
        }
        diffusion.run(stats, PARAMS.seed_step_count, progress)?;
        let smoothing = (diffusion.hop_ranges.each_ref())
            .map(|density| PARAMS.value_smoothing * stats.sample_support(density, 0..1).1);
        Ok(Self { groups, group_means, deviation, harmonic, diffusion, smoothing })
    }

    pub fn interpolate(&self, node: usize) -> f64 {
        self.group_means[self.groups[node] as usize] + self.harmonic.row(node)[0]
    }
}

impl BaseModel for ValueMeans<'_> {
    fn score_names(&self) -> &[&'static str] {
        &SCORE_NAMES
    }

    fn write_tile(&self, nodes: &[u32], scores: &mut [Lanes], _: &mut [Lanes]) {
        scores[0] = Lanes::from_items(nodes, |&node| self.harmonic.row(node as usize)[0] as f32);
        for (range, scores) in scores[1..].chunks_exact_mut(2).enumerate() {
            let mut columns = [Lanes::ZERO; VALUE_COLUMN_COUNT];
            load_tile(&self.diffusion.hop_ranges[range], nodes, 0, &mut columns);
            let [seed_mass, seed_sum, harmonic_sum, step_count] = columns;
            scores[0] = seed_sum / (seed_mass + self.smoothing[range]);
            scores[1] = harmonic_sum / step_count.max(1.0);
        }
    }
}
