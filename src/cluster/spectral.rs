//! Spectral clustering, with a regularized, normalized or unnormalized Laplacian.

use ndarray::{Array2, Axis, s};

use super::components::{Subgraph, count_large_components, extract_subgraphs};
use super::quality::Quality;
use crate::graph::Graph;
use crate::linalg::argmax;
use crate::linalg::k_means::cluster_rows;
use crate::solvers::Eigen;
use crate::util::error::{Error, Result, require};
use crate::util::parallel::run_in_pool;
use crate::util::progress::Progress;

const EIGEN_TOLERANCE: f64 = 1e-4;

/// Splits a graph into clusters that few edges join, with no labels given.
///
/// k-means groups the rows of the first k eigenvectors of the regularised normalised Laplacian (Qin
/// and Rohe 2013), scaled to unit length. On meshes, road maps and low-dimensional k-NN graphs those
/// eigenvectors are localised, so the unregularised clusters are computed too. They are returned if
/// their modularity is higher, or if none is small and they cut under a tenth as much.
///
/// Each large component gets at least one cluster; if there are more than k, the smallest share the
/// last. Isolated nodes and small components join the largest cluster.
///
/// ```
/// use propagraph::{cluster::Spectral, graph::generate};
///
/// let clustering = Spectral::new(3).cluster(&generate::bridged_cliques(3, 4, 1.0)?)?;
/// assert_eq!(clustering.labels(), [0, 0, 0, 0, 1, 1, 1, 1, 2, 2, 2, 2]);
/// # Ok::<(), propagraph::Error>(())
/// ```
#[derive(Debug, Clone, PartialEq)]
pub struct Spectral {
    cluster_count: usize,
    laplacian: LaplacianKind,
    seed: u64,
}

#[derive(Debug, Clone, Copy, PartialEq)]
enum LaplacianKind {
    Regularised,
    Normalised,
    Unnormalised,
}

/// A cluster for every node. Clusters are numbered in the order of their smallest nodes.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Clustering {
    labels: Vec<usize>,
    sizes: Vec<usize>,
}

impl Spectral {
    /// Requests this many clusters.
    pub fn new(cluster_count: usize) -> Self {
        Self { cluster_count, laplacian: LaplacianKind::Regularised, seed: 0 }
    }

    /// Turns regularisation off. `true` uses the normalised Laplacian (Shi and Malik 2000), which
    /// balances clusters by their degrees, and `false` uses L, which balances them by their nodes.
    #[must_use]
    pub fn normalised(self, normalised: bool) -> Self {
        let laplacian =
            if normalised { LaplacianKind::Normalised } else { LaplacianKind::Unnormalised };
        Self { laplacian, ..self }
    }

    /// The random seed. The default is 0.
    #[must_use]
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// Clusters the graph.
    pub fn cluster(&self, graph: &Graph<'_>) -> Result<Clustering> {
        self.cluster_with(graph, &Progress::new())
    }

    /// Like [`Spectral::cluster`], reporting to `progress` and stopping if it is cancelled.
    pub fn cluster_with(&self, graph: &Graph<'_>, progress: &Progress) -> Result<Clustering> {
        let (cluster_count, node_count) = (self.cluster_count, graph.node_count());
        let range = format_args!("from 1 to the number of nodes, {node_count}");
        require(
            (1..=node_count).contains(&cluster_count),
            "the number of clusters",
            cluster_count,
            range,
        )?;
        progress.check()?;
        let components = graph.components();
        let ranks = components.rank_by_size();
        let large_count = count_large_components(components.sizes(), cluster_count);
        let get_rank = |&label: &u32| ranks[label as usize];
        let node_ranks: Vec<usize> = components.labels().iter().map(get_rank).collect();
        if large_count >= cluster_count {
            let get_label =
                |&rank: &usize| (rank < large_count).then_some(rank.min(cluster_count - 1) as u32);
            return Ok(Clustering::new(node_ranks.iter().map(get_label).collect(), cluster_count));
        }
        let subgraphs = extract_subgraphs(graph, &node_ranks, large_count)?;
        let clustering = self.split_subgraphs(&subgraphs, node_count, progress)?;
        if self.laplacian != LaplacianKind::Regularised {
            return Ok(clustering);
        }
        let compute_quality =
            |Clustering { labels, sizes }: &Clustering| Quality::compute(graph, labels, sizes);
        let quality = compute_quality(&clustering);
        match self.clone().normalised(true).split_subgraphs(&subgraphs, node_count, progress) {
            Ok(other) if compute_quality(&other).is_better_than(&quality) => Ok(other),
            Ok(_) | Err(Error::NotConverged { .. } | Error::Numerical(_)) => Ok(clustering),
            Err(error) => Err(error),
        }
    }

    /// Gives each subgraph one cluster, and one more for each of its later eigenvalues that is
    /// among the smallest of all subgraphs.
    fn split_subgraphs(
        &self,
        subgraphs: &[Subgraph<'_>],
        node_count: usize,
        progress: &Progress,
    ) -> Result<Clustering> {
        let extra_count = self.cluster_count - subgraphs.len();
        let (mut eigenvalues, mut eigenvectors) = (Vec::new(), Vec::new());
        for (index, Subgraph { graph, .. }) in subgraphs.iter().enumerate() {
            let eigen = Eigen::new(graph.node_count().min(extra_count + 1));
            let eigen = match self.laplacian {
                LaplacianKind::Regularised => eigen.regularised(),
                kind => eigen.normalised(kind == LaplacianKind::Normalised),
            };
            let pairs =
                eigen.seed(self.seed).tolerance(EIGEN_TOLERANCE).compute_with(graph, progress)?;
            eigenvalues.extend(pairs.values()[1..].iter().map(|&value| (value, index)));
            eigenvectors.push(pairs.into_vectors());
        }
        eigenvalues.sort_by(|a, b| a.0.total_cmp(&b.0));
        let mut cluster_counts = vec![1; subgraphs.len()];
        eigenvalues[..extra_count].iter().for_each(|&(_, index)| cluster_counts[index] += 1);

        let (mut labels, mut first_label) = (vec![None; node_count], 0);
        for ((subgraph, vectors), count) in subgraphs.iter().zip(eigenvectors).zip(cluster_counts) {
            let Subgraph { graph, nodes } = subgraph;
            let local_labels = if count == 1 {
                vec![0; nodes.len()]
            } else {
                let embedding = self.scale_rows(graph, vectors.slice_move(s![.., ..count]));
                run_in_pool(graph.edge_count(), || {
                    cluster_rows(embedding.view(), count, self.seed, progress)
                })?
            };
            for (&node, label) in nodes.iter().zip(local_labels) {
                labels[node as usize] = Some(first_label + label);
            }
            first_label += count as u32;
        }
        Ok(Clustering::new(labels, self.cluster_count))
    }

    /// The embedding of a connected graph, from its eigenvectors.
    fn scale_rows(&self, graph: &Graph<'_>, mut vectors: Array2<f64>) -> Array2<f64> {
        let squares = match self.laplacian {
            LaplacianKind::Regularised => vectors.map_axis(Axis(1), |row| row.dot(&row)).to_vec(),
            LaplacianKind::Normalised => graph.degrees(),
            LaplacianKind::Unnormalised => return vectors,
        };
        for (mut row, square) in vectors.outer_iter_mut().zip(squares).filter(|pair| pair.1 > 0.0) {
            row /= square.sqrt();
        }
        vectors
    }
}

impl Clustering {
    /// Nodes without a label join the largest cluster.
    fn new(labels: Vec<Option<u32>>, cluster_count: usize) -> Self {
        let mut counts = vec![0.0f64; cluster_count];
        labels.iter().flatten().for_each(|&label| counts[label as usize] += 1.0);
        let largest = argmax(counts).0 as u32;
        let (mut numbers, mut sizes) = (vec![None; cluster_count], Vec::new());
        let renumber = |label: &Option<u32>| {
            let number = *numbers[label.unwrap_or(largest) as usize].get_or_insert(sizes.len());
            sizes.resize(sizes.len().max(number + 1), 0);
            sizes[number] += 1;
            number
        };
        Self { labels: labels.iter().map(renumber).collect(), sizes }
    }

    /// The cluster of each node.
    pub fn labels(&self) -> &[usize] {
        &self.labels
    }

    /// The number of nodes in each cluster.
    pub fn sizes(&self) -> &[usize] {
        &self.sizes
    }
}
