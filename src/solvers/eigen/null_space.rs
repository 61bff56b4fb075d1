//! The null space of L, for deflation: the vectors that are constant on each component.

use ndarray::ArrayViewMut2;

use crate::graph::Components;
use crate::linalg::PaddedMatrix;
use crate::util::parallel::{Chunks, sum_columns};

/// The component labels, the diagonal of the mass matrix B, and each component's total mass.
pub(super) struct NullSpace {
    labels: Vec<u32>,
    masses: Vec<f64>,
    totals: Vec<f64>,
}

impl NullSpace {
    pub fn new(components: &Components, masses: Vec<f64>) -> Self {
        let (labels, mut totals) = (components.labels().to_vec(), vec![0.0; components.count()]);
        labels.iter().zip(&masses).for_each(|(&label, mass)| totals[label as usize] += mass);
        Self { labels, masses, totals }
    }

    /// The null space of a positive definite matrix.
    pub fn empty(masses: Vec<f64>) -> Self {
        Self { labels: Vec::new(), masses, totals: Vec::new() }
    }

    /// A copy in which position `i` holds node `nodes[i]`.
    pub fn permute(&self, nodes: &[u32]) -> Self {
        let get_node = |&node: &u32| (self.labels[node as usize], self.masses[node as usize]);
        let (labels, masses) = nodes.iter().map(get_node).unzip();
        Self { labels, masses, totals: self.totals.clone() }
    }

    pub fn masses(&self) -> &[f64] {
        &self.masses
    }

    pub fn dimension(&self) -> usize {
        self.totals.len()
    }

    /// Writes Helmert contrasts: the constant vector, then each component versus all smaller ones.
    pub fn write_basis(&self, ranks: &[usize], mut columns: ArrayViewMut2<'_, f64>) {
        let (mut totals, mut suffix_sums) = (vec![0.0; ranks.len()], vec![0.0; ranks.len() + 1]);
        ranks.iter().zip(&self.totals).for_each(|(&rank, &total)| totals[rank] = total);
        (0..ranks.len())
            .rev()
            .for_each(|rank| suffix_sums[rank] = suffix_sums[rank + 1] + totals[rank]);
        columns.column_mut(0).fill(suffix_sums[0].sqrt().recip());
        for (rank, mut column) in columns.columns_mut().into_iter().skip(1).enumerate() {
            let (own, others, both) = (totals[rank], suffix_sums[rank + 1], suffix_sums[rank]);
            let (inside, outside) = ((others / own / both).sqrt(), -(own / others / both).sqrt());
            for (entry, &label) in column.iter_mut().zip(&self.labels) {
                *entry = match ranks[label as usize].cmp(&rank) {
                    std::cmp::Ordering::Less => 0.0,
                    std::cmp::Ordering::Equal => inside,
                    std::cmp::Ordering::Greater => outside,
                };
            }
        }
    }

    /// An entry of the projection onto the null space, in the coordinates B^½ x.
    pub fn compute_projection_entry(&self, row: usize, column: usize) -> f64 {
        if self.dimension() == 0 {
            return 0.0;
        }
        let (label, product) = (self.labels[row], self.masses[row] * self.masses[column]);
        if label == self.labels[column] {
            product.sqrt() / self.totals[label as usize]
        } else {
            0.0
        }
    }

    /// Subtracts from every column its projection onto the null space.
    pub fn deflate(&self, block: &mut PaddedMatrix<f64>) {
        if self.dimension() == 0 {
            return;
        }
        let column_count = block.column_count();
        // Each chunk sums every component, so many components get few chunks.
        let chunks = Chunks::uniform(block.row_count(), (8 * self.totals.len()).max(1 << 11));
        let partials = chunks.map(|nodes| {
            let mut means = vec![0.0; self.totals.len() * column_count];
            let rows = nodes.clone().zip(block.padded_rows(nodes).chunks_exact(block.stride()));
            for (node, row) in rows {
                let label = self.labels[node] as usize;
                let fraction = self.masses[node] / self.totals[label];
                let pairs = means[label * column_count..][..column_count].iter_mut().zip(row);
                pairs.for_each(|(mean, value)| *mean += fraction * value);
            }
            means
        });
        let means = sum_columns(&partials, self.totals.len() * column_count);
        block.for_each_row(|node, row| {
            let means = &means[self.labels[node] as usize * column_count..];
            row.iter_mut().zip(means).for_each(|(value, mean)| *value -= mean);
        });
    }
}
