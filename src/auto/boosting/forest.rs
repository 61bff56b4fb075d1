//! A random forest (Breiman 2001) of fully grown trees on binned features.
//!
//! Splits minimise the squared error of the targets, which for class indicators is the Gini impurity.

use ndarray::ArrayView2;
use rand::RngExt;

use super::bins::{BIN_COUNT, BinnedFeatures};
use crate::util::parallel::par_map;
use crate::util::random::{self, Generator};

/// The children of a split are adjacent, and a leaf has `column == LEAF`.
#[derive(Clone, Copy, Default)]
struct Node {
    column: u32,
    threshold: u8,
    /// The index of the left child, or of a leaf's first value.
    index: u32,
}

const LEAF: u32 = u32::MAX;

#[derive(Default)]
struct DecisionTree {
    nodes: Vec<Node>,
    values: Vec<f32>,
}

pub(crate) struct Forest(Vec<DecisionTree>);

impl Forest {
    /// Fits row `i` of `targets` from row `rows[i]` of `features`.
    pub fn fit(
        features: &BinnedFeatures,
        rows: &[u32],
        targets: ArrayView2<'_, f32>,
        tree_count: usize,
        random_seed: u64,
    ) -> Self {
        let (features, width) = (features.select_rows(rows), targets.ncols());
        let targets: Vec<_> = targets.iter().copied().collect();
        Self(par_map(0..tree_count as u64, |index| {
            let mut grower = Grower {
                features: &features,
                targets: &targets,
                width,
                generator: random::create_generator(random_seed, index),
                columns: (0..features.column_count() as u32).collect(),
                sums: vec![0.0; BIN_COUNT * width],
            };
            let count = rows.len() as u32;
            let mut sample: Vec<_> =
                (0..count).map(|_| grower.generator.random_range(0..count)).collect();
            grower.grow_tree(&mut sample)
        }))
    }

    /// Adds the mean prediction for each of `rows` to a row of `width` items of `output`.
    pub fn add_predictions(
        &self,
        features: &BinnedFeatures,
        rows: &[u32],
        output: &mut [f32],
        width: usize,
    ) {
        let scale = (self.0.len() as f32).recip();
        for tree in &self.0 {
            for (&row, output) in rows.iter().zip(output.chunks_exact_mut(width)) {
                let mut node = tree.nodes[0];
                while node.column != LEAF {
                    let is_right =
                        features.column(node.column as usize)[row as usize] > node.threshold;
                    node = tree.nodes[node.index as usize + usize::from(is_right)];
                }
                output
                    .iter_mut()
                    .zip(&tree.values[node.index as usize..])
                    .for_each(|(sum, value)| *sum += scale * value);
            }
        }
    }
}

struct Grower<'a> {
    features: &'a BinnedFeatures,
    targets: &'a [f32],
    width: usize,
    generator: Generator,
    /// A permutation of the columns, which each split shuffles further.
    columns: Vec<u32>,
    /// The target sums of each bin, which are zero between uses.
    sums: Vec<f32>,
}

impl Grower<'_> {
    fn get_targets(&self, row: u32) -> &[f32] {
        &self.targets[row as usize * self.width..][..self.width]
    }

    fn grow_tree(&mut self, rows: &mut [u32]) -> DecisionTree {
        let mut tree = DecisionTree { nodes: vec![Node::default()], values: Vec::new() };
        let (mut pending, mut totals) = (vec![(0, rows)], vec![0.0; self.width]);
        while let Some((position, rows)) = pending.pop() {
            totals.fill(0.0);
            rows.iter().for_each(|&row| {
                totals.iter_mut().zip(self.get_targets(row)).for_each(|(sum, x)| *sum += x)
            });
            let is_pure =
                rows.iter().all(|&row| self.get_targets(row) == self.get_targets(rows[0]));
            let Some((column, threshold)) =
                (!is_pure).then(|| self.find_split(rows, &totals)).flatten()
            else {
                tree.nodes[position] =
                    Node { column: LEAF, threshold: 0, index: tree.values.len() as u32 };
                tree.values.extend(totals.iter().map(|total| total / rows.len() as f32));
                continue;
            };
            let (bins, mut left_count) = (self.features.column(column as usize), 0);
            for index in 0..rows.len() {
                let is_left = bins[rows[index] as usize] <= threshold;
                rows.swap(index, left_count);
                left_count += usize::from(is_left);
            }
            let (index, (left, right)) = (tree.nodes.len(), rows.split_at_mut(left_count));
            tree.nodes[position] = Node { column, threshold, index: index as u32 };
            tree.nodes.extend([Node::default(); 2]);
            pending.extend([(index, left), (index + 1, right)]);
        }
        tree
    }

    /// The best split among about the square root of the columns, not counting constant ones.
    fn find_split(&mut self, rows: &[u32], totals: &[f32]) -> Option<(u32, u8)> {
        let (mut best, mut remaining_count) = (None, self.columns.len().isqrt());
        let (width, mut left) = (self.width, vec![0.0; self.width]);
        for position in 0..self.columns.len() {
            let other = self.generator.random_range(position..self.columns.len());
            self.columns.swap(position, other);
            let (column, mut counts) = (self.columns[position], [0_u32; BIN_COUNT]);
            let bins = self.features.column(column as usize);
            let mut occupied = rows.iter().fold(0_u64, |mask, &row| mask | 1 << bins[row as usize]);
            if occupied.is_power_of_two() {
                continue;
            }
            for &row in rows {
                let (bin, targets) = (
                    usize::from(bins[row as usize]),
                    &self.targets[row as usize * width..][..width],
                );
                counts[bin] += 1;
                self.sums[bin * width..].iter_mut().zip(targets).for_each(|(sum, x)| *sum += x);
            }
            left.fill(0.0);
            let mut left_count = 0;
            while occupied != 0 {
                let bin = occupied.trailing_zeros();
                occupied &= occupied - 1;
                left_count += counts[bin as usize];
                let (mut left_square, mut right_square) = (0.0, 0.0);
                for ((left, sum), total) in
                    left.iter_mut().zip(&mut self.sums[bin as usize * width..]).zip(totals)
                {
                    *left += std::mem::take(sum);
                    (left_square, right_square) =
                        (left_square + *left * *left, right_square + (total - *left).powi(2));
                }
                let score = left_square / left_count as f32
                    + right_square / (rows.len() as u32 - left_count) as f32;
                if occupied != 0 && best.is_none_or(|(best_score, _, _)| score > best_score) {
                    best = Some((score, column, bin.midpoint(occupied.trailing_zeros() - 1) as u8));
                }
            }
            remaining_count -= 1;
            if remaining_count == 0 {
                break;
            }
        }
        best.map(|(_, column, threshold)| (column, threshold))
    }
}
