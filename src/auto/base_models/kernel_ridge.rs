//! The Nyström approximation, in which ridge regression is kernel ridge regression.

use ndarray::linalg::general_mat_mul;
use ndarray::{Array1, Array2, ArrayView2, Axis, s};

use crate::auto::features::view::{Concatenation, FeatureView, fill_by_chunks};
use crate::auto::graph_stats::GraphStats;
use crate::auto::hyperparameters::PARAMS;
use crate::linalg::PaddedMatrix;
use crate::linalg::cholesky::Cholesky;
use crate::util::cpu::with_simd;
use crate::util::error::Result;
use crate::util::numeric::{exp, median};
use crate::util::random;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kernel {
    /// exp(−d²/h).
    Gaussian,
    /// exp(−d/h), whose rougher functions suit columns with thresholds and noise.
    Laplacian,
}

/// Each node's kernel values at the landmarks, centred and whitened.
pub struct NystromFeatures {
    input: Concatenation,
    kernel: Kernel,
    /// One landmark a column.
    landmarks: Array2<f32>,
    squared_norms: Vec<f32>,
    inverse_bandwidth: f32,
    means: Vec<f32>,
    whitening: Array2<f32>,
}

impl NystromFeatures {
    /// The landmarks are random nodes.
    pub fn for_graph(stats: &GraphStats<'_>, input: Concatenation) -> Self {
        let count = count_landmarks(stats, PARAMS.landmark_count);
        Self::new(stats, input, Kernel::Gaussian, &stats.active_nodes[..count])
    }

    /// The landmarks are the seeds, which makes the regression exact unless they are too many.
    pub fn for_table(
        stats: &GraphStats<'_>,
        input: Concatenation,
        kernel: Kernel,
        seed_nodes: &[u32],
    ) -> Self {
        let max_count = if kernel == Kernel::Laplacian {
            PARAMS.tabular_landmark_count
        } else {
            PARAMS.embedding_landmark_count
        };
        let sample = random::sample_indices(
            seed_nodes.len(),
            count_landmarks(stats, max_count),
            stats.random_seed,
        );
        Self::new(stats, input, kernel, &sample.map(|index| seed_nodes[index]).collect::<Vec<_>>())
    }

    fn new(stats: &GraphStats<'_>, input: Concatenation, kernel: Kernel, nodes: &[u32]) -> Self {
        let rows = input.build_rows(nodes);
        let squared_norms: Vec<f32> = rows.outer_iter().map(|row| row.dot(&row)).collect();
        let landmarks = rows.t().as_standard_layout().into_owned();
        let sample = stats.node_sample().rchunks(256).next().unwrap_or_default();
        let sample_rows = input.build_rows(sample);
        let differences = &sample_rows - &sample_rows.slice(s![..;-1, ..]);
        let squared_distance = median(differences.pow2().sum_axis(Axis(1)).to_vec()).unwrap_or(0.0);
        let bandwidth = match kernel {
            Kernel::Gaussian => PARAMS.kernel_bandwidth * squared_distance,
            Kernel::Laplacian => PARAMS.laplacian_bandwidth * squared_distance.sqrt(),
        };
        let inverse_bandwidth = (bandwidth + 1e-2).recip();
        let (means, whitening) = (vec![0.0; nodes.len()], Array2::zeros((0, 0)));
        let mut features =
            Self { input, kernel, landmarks, squared_norms, inverse_bandwidth, means, whitening };

        let kernel = features.compute_kernel(nodes);
        let factor = Cholesky::new(kernel.mapv(f64::from).view(), PARAMS.kernel_jitter);
        let whitening = factor.solve_lower(Array2::eye(nodes.len()).view());
        features.whitening = whitening.t().as_standard_layout().mapv(|entry| entry as f32);
        features.means =
            kernel.mean_axis(Axis(0)).map_or_else(Vec::new, |means: Array1<f32>| means.to_vec());
        let mean_square = features.build_rows(sample).pow2().sum() / sample.len() as f32;
        features.whitening /= (mean_square + 1e-6).sqrt();
        features
    }

    fn compute_kernel(&self, nodes: &[u32]) -> Array2<f32> {
        let rows = self.input.build_rows(nodes);
        // With one feature, `dot` would return a column-major array.
        let mut kernel = Array2::zeros((rows.nrows(), self.landmarks.ncols()));
        ndarray::linalg::general_mat_mul(1.0, &rows, &self.landmarks, 0.0, &mut kernel);
        for (row, products) in rows.outer_iter().zip(kernel.outer_iter_mut()) {
            let (own_norm, products) = (row.dot(&row), products.into_slice().expect("row-major"));
            with_simd(
                #[inline(always)]
                || {
                    for ((entry, norm), mean) in
                        products.iter_mut().zip(&self.squared_norms).zip(&self.means)
                    {
                        let squared = (own_norm + norm - 2.0 * *entry).max(0.0);
                        let distance =
                            if self.kernel == Kernel::Laplacian { squared.sqrt() } else { squared };
                        *entry = exp(-distance * self.inverse_bandwidth) - mean;
                    }
                },
            );
        }
        kernel
    }
}

fn count_landmarks(stats: &GraphStats<'_>, max_count: usize) -> usize {
    let affordable = PARAMS.max_kernel_entries / stats.graph.node_count();
    affordable.max(PARAMS.min_landmark_count).min(max_count).min(stats.active_nodes.len())
}

impl FeatureView for NystromFeatures {
    fn build_rows(&self, nodes: &[u32]) -> Array2<f32> {
        self.compute_kernel(nodes).dot(&self.whitening)
    }

    /// Whitens the weights instead of every row.
    fn multiply_all(
        &self,
        node_count: usize,
        weights: ArrayView2<'_, f32>,
    ) -> Result<PaddedMatrix<f32>> {
        let weights = self.whitening.dot(&weights);
        fill_by_chunks(node_count, weights.ncols(), |nodes, mut output| {
            general_mat_mul(1.0, &self.compute_kernel(nodes), &weights, 0.0, &mut output);
        })
    }
}
