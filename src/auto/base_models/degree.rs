//! Structural features from the degrees around a node.

use std::sync::Arc;

use crate::auto::graph_stats::GraphStats;
use crate::auto::hyperparameters::PARAMS;
use crate::auto::relation_views::RelationScore;
use crate::auto::stack::BaseModel;
use crate::laplacian::kernel::{self, Aggregation};
use crate::linalg::PaddedMatrix;
use crate::linalg::lanes::Lanes;
use crate::linalg::tiles::load_tile;
use crate::util::error::Result;
use crate::util::numeric::ln;

const DEGREE_FEATURE_COUNT: usize = 4;

/// Log degrees and their means over neighbours, as z-scores.
#[derive(Clone)]
pub struct DegreeFeatures {
    matrix: Arc<PaddedMatrix<f32>>,
    /// The name of each column in an explanation.
    names: Vec<&'static str>,
    l2_penalty: f64,
}

impl DegreeFeatures {
    /// Each node's log degree and its means over one, two and three hops.
    pub fn new(stats: &GraphStats<'_>) -> Result<Self> {
        let node_count = stats.graph.node_count();
        let (mut current, mut next) =
            (PaddedMatrix::zeros(node_count, 1)?, PaddedMatrix::zeros(node_count, 1)?);
        current.for_each_row(|node, row| row[0] = (stats.degrees[node] + 0.05).ln());
        let mut features = PaddedMatrix::zeros(node_count, DEGREE_FEATURE_COUNT)?;
        for column in 0..DEGREE_FEATURE_COUNT {
            if column > 0 {
                stats.operator.multiply(Aggregation::Mean, &current, &mut next)?;
                std::mem::swap(&mut current, &mut next);
            }
            write_z_scores(stats, current.data(), &mut features, column);
        }
        let names = vec!["degree"; DEGREE_FEATURE_COUNT];
        Ok(Self { matrix: features.into(), names, l2_penalty: PARAMS.degree_l2_penalty })
    }

    /// For each relation view, the log count of a node's neighbours, and the mean of theirs.
    pub fn from_relations(stats: &GraphStats<'_>) -> Result<Self> {
        let (node_count, views) = (stats.graph.node_count(), &stats.relation_views);
        let (mut counts, mut means) =
            (PaddedMatrix::zeros(node_count, 1)?, PaddedMatrix::zeros(node_count, 1)?);
        let mut features = PaddedMatrix::zeros(node_count, 2 * views.len())?;
        for (index, view) in views.iter().enumerate() {
            counts.for_each_row(|node, row| {
                row[0] = ln(view.forward.entry_range(node).len() as f32 + 1.0)
            });
            write_z_scores(stats, counts.data(), &mut features, 2 * index);
            kernel::multiply(view.forward, Aggregation::Mean, &counts, &mut means);
            write_z_scores(stats, means.data(), &mut features, 2 * index + 1);
        }
        let names =
            views.iter().flat_map(|view| [view.get_score_name(RelationScore::Degree); 2]).collect();
        Ok(Self { matrix: features.into(), names, l2_penalty: PARAMS.relation_degree_l2_penalty })
    }

    pub fn matrix(&self) -> &Arc<PaddedMatrix<f32>> {
        &self.matrix
    }

    #[inline(always)]
    pub fn load_log_degree(&self, nodes: &[u32]) -> Lanes {
        let mut log_degree = [Lanes::ZERO];
        load_tile(&self.matrix, nodes, 0, &mut log_degree);
        log_degree[0]
    }
}

impl BaseModel for DegreeFeatures {
    fn score_names(&self) -> &[&'static str] {
        &[]
    }

    fn input_layout(&self) -> (usize, f64) {
        (self.names.len(), self.l2_penalty)
    }

    fn input_name(&self, index: usize) -> &'static str {
        self.names[index]
    }

    fn write_tile(&self, nodes: &[u32], _: &mut [Lanes], inputs: &mut [Lanes]) {
        load_tile(&self.matrix, nodes, 0, inputs);
    }
}

fn write_z_scores(
    stats: &GraphStats<'_>,
    values: &[f32],
    features: &mut PaddedMatrix<f32>,
    column: usize,
) {
    let count = stats.node_sample().len().max(1) as f32;
    let sample = stats.node_sample().iter().map(|&node| values[node as usize]);
    let mean = sample.clone().sum::<f32>() / count;
    let variance = sample.map(|value| (value - mean).powi(2)).sum::<f32>() / count;
    // The variance floor avoids amplifying rounding errors on a nearly regular graph.
    let deviation = (variance + 0.01).sqrt();
    features.for_each_row(|node, row| {
        row[column] = ((values[node] - mean) / deviation).clamp(-4.0, 4.0)
    });
}
