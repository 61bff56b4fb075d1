//! Exact search in a k-d tree of sketches, for points of low intrinsic dimension.
//!
//! A leaf stores its points as a structure of arrays, so one query is compared with all of them in
//! a few SIMD instructions. In a self-join, a leaf of queries traverses the tree as one packet.

use std::ops::Range;

use super::filter::{LANES, compute_lane_mask, iter_set_bits};
use super::lists::{EMPTY_SLOT, Exclude, NeighbourLists, SearchRequest, SharedLists};
use super::projection::Projection;
use super::sketch::{Sketches, UNDERFLOW_MARGIN};
use super::top_k::{MAX_SORTED_LIST_LEN, TopKBuffer};
use crate::knn::space::MetricSpace;
use crate::util::cpu::with_simd;
use crate::util::error::Result;
use crate::util::parallel::{Chunks, try_par_map};
use crate::util::random::sample_indices;

const LEAF_SIZE: usize = LANES;
const LEAVES_PER_TASK: usize = 32;

pub(super) struct KdTree {
    projection: Projection,
    width: usize,
    /// The rows in leaf order, and the squared norms of their sketches.
    rows: Vec<u32>,
    norms: Vec<f32>,
    /// `width` entries per leaf. The last leaf is padded with its last point.
    panels: Vec<[f32; LEAF_SIZE]>,
    /// Bounding boxes: the minimum and maximum of each coordinate, `width` entries per node.
    boxes: Vec<[f32; 2]>,
}

/// A node, numbered in preorder, and the leaves below it.
#[derive(Clone, Copy)]
struct Node {
    index: usize,
    first_leaf: usize,
    leaf_count: usize,
}

impl Node {
    #[inline(always)]
    fn children(self) -> [Self; 2] {
        let (Self { index, first_leaf, leaf_count }, half) = (self, self.leaf_count / 2);
        let left = Self { index: index + 1, first_leaf, leaf_count: half };
        let (index, first_leaf) = (index + 2 * half, first_leaf + half);
        [left, Self { index, first_leaf, leaf_count: leaf_count - half }]
    }
}

/// Up to `N` queries that traverse the tree together.
struct QueryPacket<'a, const N: usize> {
    queries: &'a [u32],
    norms: &'a [f32],
    coordinates: &'a [[f32; N]],
}

/// One thread's traversal state, with its operation counts.
struct Traversal<'a, const N: usize> {
    tree: &'a KdTree,
    request: &'a SearchRequest<'a>,
    /// For each node, the group that holds all of its rows, if one does and groups are excluded.
    groups: &'a [u32],
    lists: NeighbourLists,
    /// These replace `lists` during a traversal if k exceeds `MAX_SORTED_LIST_LEN`.
    buffers: Vec<TopKBuffer>,
    /// Nodes still to visit, with each query's squared distance to their box.
    stack: Vec<(Node, [f32; N])>,
    leaf_visits: usize,
    distance_count: usize,
}

impl KdTree {
    pub fn new(space: &MetricSpace<'_>, rows: &[u32], projection: Projection) -> Result<Self> {
        let (sketches, width) =
            (projection.sketch_rows(space, rows)?, projection.coordinate_count());
        let order = compute_spatial_order(&sketches, width, LEAF_SIZE);
        let leaves = rows.len().div_ceil(LEAF_SIZE);
        let mut panels = vec![[0.0; LEAF_SIZE]; leaves * width];
        Chunks::uniform(leaves, LEAVES_PER_TASK).map_mut(&mut panels, width, |leaves, panels| {
            for (leaf, panel) in leaves.zip(panels.chunks_exact_mut(width)) {
                for lane in 0..LEAF_SIZE {
                    let sketch =
                        sketches.get(order[(leaf * LEAF_SIZE + lane).min(rows.len() - 1)] as usize);
                    panel.iter_mut().zip(sketch).for_each(|(lanes, &value)| lanes[lane] = value);
                }
            }
        });
        let mut boxes = vec![[0.0; 2]; (2 * leaves - 1) * width];
        compute_bounding_boxes(&panels, &mut boxes, width);
        let members = order.iter().map(|&index| index as usize);
        let (rows, norms) = members.map(|index| (rows[index], sketches.norms[index])).unzip();
        Ok(Self { projection, width, rows, norms, panels, boxes })
    }

    /// Whether a query takes less than about `budget` nanoseconds, estimated from operation counts.
    pub fn is_within_budget(&self, request: &SearchRequest<'_>, budget: f64) -> Result<bool> {
        let trial_count = (self.root().leaf_count / 64).clamp(2, 32);
        let mut traversal = Traversal::new(self, request, &[])?;
        let (visit_cost, distance_cost) =
            (6.0 + 0.7 * self.width as f64, 30.0 + request.targets.column_count() as f64 / 4.0);
        Ok(sample_indices(self.root().leaf_count, trial_count, 0).all(|leaf| {
            traversal.traverse(&self.packet(leaf), usize::MAX);
            let cost = traversal.leaf_visits as f64 * visit_cost
                + traversal.distance_count as f64 * distance_cost;
            cost < budget * (trial_count * LEAF_SIZE) as f64
        }))
    }

    /// Returns the queries that were abandoned because the sketches pruned too few rows for them.
    pub fn search(&self, request: &SearchRequest<'_>, lists: &SharedLists<'_>) -> Result<Vec<u32>> {
        if request.is_self_join() {
            let report_progress = request.build_progress_counter(self.root().leaf_count);
            let chunks = Chunks::uniform(self.root().leaf_count, LEAVES_PER_TASK / 4);
            try_par_map(chunks.iter(), |leaves, ()| {
                let mut traversal = Traversal::new(self, request, &[])?;
                for leaf in leaves.clone() {
                    traversal.traverse(&self.packet(leaf), usize::MAX);
                    traversal.write_results(&self.packet(leaf), lists);
                }
                report_progress(leaves.len())
            })?;
            return Ok(Vec::new());
        }
        let mut groups = Vec::new();
        if let Exclude::Group(row_groups) = request.exclude {
            groups.resize(self.boxes.len() / self.width, EMPTY_SLOT);
            self.find_groups(self.root(), row_groups, &mut groups);
        }
        // This many exact distances cost about as much as a brute-force search for one query.
        let (report_progress, distance_budget) = (
            request.build_progress_counter(request.query_count()),
            self.rows.len() / 128 + 32 * request.k + 256,
        );
        let abandoned = Chunks::uniform(request.query_count(), 64).map(|span| {
            request.progress.check()?;
            let (queries, sketches) = self.projection.sketch_queries(request, span)?;
            let (mut traversal, mut abandoned) =
                (Traversal::<1>::new(self, request, &groups)?, Vec::new());
            for (index, query) in queries.chunks(1).enumerate() {
                let coordinates = sketches.get(index)[..self.width].as_chunks().0;
                let packet = QueryPacket {
                    queries: query,
                    norms: &sketches.norms[index..=index],
                    coordinates,
                };
                if traversal.traverse(&packet, traversal.distance_count + distance_budget) {
                    traversal.write_results(&packet, lists);
                } else {
                    abandoned.push(query[0]);
                }
            }
            report_progress(queries.len()).map(|()| abandoned)
        });
        Ok(abandoned.into_iter().collect::<Result<Vec<_>>>()?.concat())
    }

    fn root(&self) -> Node {
        Node { index: 0, first_leaf: 0, leaf_count: self.rows.len().div_ceil(LEAF_SIZE) }
    }

    #[inline(always)]
    fn members(&self, leaf: usize) -> Range<usize> {
        leaf * LEAF_SIZE..self.rows.len().min((leaf + 1) * LEAF_SIZE)
    }

    #[inline(always)]
    fn packet(&self, leaf: usize) -> QueryPacket<'_, LEAF_SIZE> {
        QueryPacket {
            queries: &self.rows[self.members(leaf)],
            norms: &self.norms[self.members(leaf)],
            coordinates: &self.panels[leaf * self.width..][..self.width],
        }
    }

    fn find_groups(&self, node: Node, row_groups: &[u32], node_groups: &mut [u32]) -> u32 {
        let common = |first: u32, second: u32| if first == second { first } else { EMPTY_SLOT };
        node_groups[node.index] = if node.leaf_count == 1 {
            let rows = self.packet(node.first_leaf).queries.iter();
            rows.map(|&row| row_groups[row as usize]).reduce(common).unwrap_or(EMPTY_SLOT)
        } else {
            let [left, right] =
                node.children().map(|child| self.find_groups(child, row_groups, node_groups));
            common(left, right)
        };
        node_groups[node.index]
    }

    #[inline(always)]
    fn compute_box_distances<const N: usize>(
        &self,
        node: Node,
        packet: &QueryPacket<'_, N>,
    ) -> [f32; N] {
        let mut sums = [0.0; N];
        let bounds = &self.boxes[node.index * self.width..][..self.width];
        for (&[low, high], values) in bounds.iter().zip(packet.coordinates) {
            for lane in 0..N {
                let clamped = if values[lane] > low { values[lane] } else { low };
                let difference = values[lane] - if clamped < high { clamped } else { high };
                sums[lane] += difference * difference;
            }
        }
        sums
    }

    /// The squared sketch distance above which the true squared distance exceeds `squared`.
    #[inline(always)]
    fn compute_limit(&self, squared: f64, norm: f32, coordinate_error: f32) -> f32 {
        let radius = (squared as f32).sqrt();
        let bound = radius + 2.0 * coordinate_error * (norm + radius);
        bound * bound * (1.0 + (self.width + 8) as f32 * f32::EPSILON) + UNDERFLOW_MARGIN
    }
}

impl<'a, const N: usize> Traversal<'a, N> {
    fn new(tree: &'a KdTree, request: &'a SearchRequest<'a>, groups: &'a [u32]) -> Result<Self> {
        let (lists, stack) = (NeighbourLists::new(N, request.k)?, Vec::new());
        let buffers = (0..N)
            .filter(|_| request.k > MAX_SORTED_LIST_LEN)
            .map(|_| TopKBuffer::new(request.k))
            .collect();
        Ok(Self { tree, request, groups, lists, buffers, stack, leaf_visits: 0, distance_count: 0 })
    }

    fn write_results(&mut self, packet: &QueryPacket<'_, N>, results: &SharedLists<'_>) {
        for (lane, &query) in packet.queries.iter().enumerate() {
            results.with_list(query, |list| list.copy_from(&self.lists.list(lane)));
        }
    }

    /// Fills one list per query. Returns false if the distance count exceeds `max_distance_count`.
    fn traverse(&mut self, packet: &QueryPacket<'_, N>, max_distance_count: usize) -> bool {
        let (tree, pruning_factor) = (self.tree, self.request.pruning_factor);
        let query_group = match self.request.exclude {
            Exclude::Group(groups) => Some(groups[self.request.row(packet.queries[0]) as usize]),
            _ => None,
        };
        let mut limits = [-1.0; N];
        limits[..packet.queries.len()].fill(f32::INFINITY);
        self.lists.clear();
        self.stack.clear();
        self.stack.push((tree.root(), [0.0; N]));
        with_simd(
            #[inline(always)]
            || {
                while self.distance_count <= max_distance_count
                    && let Some((node, box_distances)) = self.stack.pop()
                {
                    let active_mask = compute_lane_mask(|lane| {
                        lane < N && box_distances[lane] <= pruning_factor * limits[lane]
                    });
                    if active_mask == 0
                        || query_group.is_some_and(|own| own == self.groups[node.index])
                    {
                        continue;
                    }
                    if node.leaf_count == 1 {
                        for lane in iter_set_bits(active_mask) {
                            limits[lane] =
                                self.visit_leaf(node.first_leaf, packet, lane, limits[lane]);
                        }
                        continue;
                    }
                    let [left, right] = node.children();
                    let box_distances = [
                        tree.compute_box_distances(left, packet),
                        tree.compute_box_distances(right, packet),
                    ];
                    let left_mask = compute_lane_mask(|lane| {
                        lane < N && box_distances[0][lane] < box_distances[1][lane]
                    });
                    let first = usize::from(
                        2 * (left_mask & active_mask).count_ones() < active_mask.count_ones(),
                    );
                    self.stack.push(([left, right][1 - first], box_distances[1 - first]));
                    self.stack.push(([left, right][first], box_distances[first]));
                }
            },
        );
        for (lane, buffer) in self.buffers.iter_mut().enumerate() {
            buffer.drain_into(&mut self.lists.list(lane));
        }
        self.stack.is_empty()
    }

    /// Compares one query with a leaf's points, nearest sketch first, and returns its new limit.
    #[inline(always)]
    fn visit_leaf(
        &mut self,
        leaf: usize,
        packet: &QueryPacket<'_, N>,
        lane: usize,
        mut limit: f32,
    ) -> f32 {
        const LANE_MASK: u32 = LEAF_SIZE as u32 - 1;
        let (targets, query) = (self.tree.packet(leaf), packet.queries[lane]);
        let mut sums = [0.0; LEAF_SIZE];
        for (values, own) in targets.coordinates.iter().zip(packet.coordinates) {
            for target_lane in 0..LEAF_SIZE {
                sums[target_lane] +=
                    (values[target_lane] - own[lane]) * (values[target_lane] - own[lane]);
            }
        }
        self.leaf_visits += 1;
        let active_mask = compute_lane_mask(|target_lane| sums[target_lane] <= limit);
        if active_mask == 0 {
            return limit;
        }
        let (norm, coordinate_error) =
            (packet.norms[lane].sqrt(), self.tree.projection.coordinate_error());
        let (mut list, mut floor) = (self.lists.list(lane), 0);
        if let Some(buffer) = self.buffers.get_mut(lane) {
            let active_mask = iter_set_bits(active_mask)
                .filter_map(|target_lane| targets.queries.get(target_lane).copied());
            for target in active_mask.filter(|&target| self.request.allows(query, target)) {
                buffer.insert(target, self.request.squared_distance(query, target));
                self.distance_count += 1;
            }
            return self.tree.compute_limit(buffer.max_key(), norm, coordinate_error);
        }
        // Non-negative floats sort as their bits do. The lowest bits are replaced by the lane.
        let mut keys = [0; LEAF_SIZE];
        (0..LEAF_SIZE).for_each(|target_lane| {
            keys[target_lane] = sums[target_lane].to_bits() & !LANE_MASK | target_lane as u32
        });
        for _ in 0..LEAF_SIZE {
            let key =
                floor + keys.iter().fold(u32::MAX, |least, key| least.min(key.wrapping_sub(floor)));
            if key & !LANE_MASK > limit.to_bits() {
                break;
            }
            floor = key + 1;
            let target = targets.queries.get((key & LANE_MASK) as usize);
            if let Some(&target) = target.filter(|&&target| self.request.allows(query, target)) {
                list.insert(target, self.request.squared_distance(query, target));
                limit = self.tree.compute_limit(list.max_key(), norm, coordinate_error);
                self.distance_count += 1;
            }
        }
        limit
    }
}

/// Sketch indices in the leaf order of a k-d tree on `width` coordinates, `leaf_size` per leaf.
pub(super) fn compute_spatial_order(
    sketches: &Sketches,
    width: usize,
    leaf_size: usize,
) -> Vec<u32> {
    let mut order: Vec<_> = (0..sketches.count() as u32).map(|index| (0.0, index)).collect();
    split_at_median(&mut order, sketches, width, leaf_size);
    order.iter().map(|&(_, index)| index).collect()
}

/// Splits `order` recursively at the median of the coordinate with the largest variance.
fn split_at_median(order: &mut [(f32, u32)], sketches: &Sketches, width: usize, leaf_size: usize) {
    if order.len() <= leaf_size {
        return;
    }
    let mut moments = vec![(0.0, 0.0); width];
    let (origin, step) = (sketches.get(order[0].1 as usize), order.len().div_ceil(64));
    for &(_, index) in order.iter().step_by(step) {
        for ((sums, value), origin) in
            moments.iter_mut().zip(sketches.get(index as usize)).zip(origin)
        {
            *sums = (sums.0 + (value - origin), sums.1 + (value - origin) * (value - origin));
        }
    }
    let count = order.len().div_ceil(step) as f32;
    let variance = |&axis: &usize| moments[axis].1 - moments[axis].0 * moments[axis].0 / count;
    let axis = (0..width).max_by(|a, b| variance(a).total_cmp(&variance(b))).unwrap_or(0);
    let values = &sketches.values[axis..];
    order.iter_mut().for_each(|entry| entry.0 = values[entry.1 as usize * sketches.width]);
    let middle = order.len().div_ceil(leaf_size) / 2 * leaf_size;
    order.select_nth_unstable_by(middle, |a, b| a.0.total_cmp(&b.0));
    let (left, right) = order.split_at_mut(middle);
    rayon::join(
        || split_at_median(left, sketches, width, leaf_size),
        || split_at_median(right, sketches, width, leaf_size),
    );
}

/// Writes the boxes of the subtree whose leaves are `panels`.
fn compute_bounding_boxes(panels: &[[f32; LEAF_SIZE]], boxes: &mut [[f32; 2]], width: usize) {
    let union = |a: [f32; 2], b: [f32; 2]| [a[0].min(b[0]), a[1].max(b[1])];
    let (own, descendants) = boxes.split_at_mut(width);
    if descendants.is_empty() {
        for (bounds, values) in own.iter_mut().zip(panels) {
            *bounds =
                values.iter().fold([values[0]; 2], |bounds, &value| union(bounds, [value; 2]));
        }
        return;
    }
    let half = panels.len() / width / 2;
    let (panels, (left, right)) =
        (panels.split_at(half * width), descendants.split_at_mut((2 * half - 1) * width));
    rayon::join(
        || compute_bounding_boxes(panels.0, left, width),
        || compute_bounding_boxes(panels.1, right, width),
    );
    (0..width).for_each(|axis| own[axis] = union(left[axis], right[axis]));
}
