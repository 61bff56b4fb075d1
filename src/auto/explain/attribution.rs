//! Divides the terms of a node's score among the seeds.

use super::explanation::{Explanation, PathStep, SeedContribution, StepDirection};
use super::walk::{Frontier, LocalWalk};
use crate::auto::graph_stats::GraphStats;
use crate::auto::hyperparameters::PARAMS;
use crate::auto::score_groups::compute_group_shares;
use crate::graph::{CsrView, Graph};
use crate::propagator::Status;
use crate::util::error::Result;
use crate::util::progress::Progress;

/// How a term depends on each seed.
pub enum Influence<'a> {
    None,
    /// Through walks of exactly this many hops in the graph.
    Hops(usize),
    /// Through walks of any length.
    Diffusion,
    /// Through a walk that takes one step in each of these matrices.
    Steps(Vec<CsrView<'a>>),
    /// Through features: the similarity to each seed.
    Similarity(Vec<f64>),
}

/// One base score's part of a node's logit.
pub struct Term<'a> {
    pub group: &'a str,
    pub contribution: f64,
    /// The stacking weight. If it is negative, seeds of the other classes are the support.
    pub weight: f64,
    pub influence: Influence<'a>,
}

/// The seeds, and the buffers that the explanations of all nodes share.
pub struct Attribution<'a> {
    stats: &'a GraphStats<'a>,
    /// Ascending.
    seed_nodes: &'a [usize],
    /// Each seed's class, or nothing in a ranking.
    seed_classes: Vec<usize>,
    /// One more than each node's index into `seed_nodes`, or zero.
    seed_indices: Vec<u32>,
    max_seed_count: usize,
    edge_budget: usize,
    walk: LocalWalk,
}

impl<'a> Attribution<'a> {
    pub fn new(
        stats: &'a GraphStats<'a>,
        seed_nodes: &'a [usize],
        seed_classes: Vec<usize>,
        max_seed_count: usize,
    ) -> Self {
        let node_count = stats.graph.node_count();
        let mut seed_indices = vec![0; node_count];
        (1..).zip(seed_nodes).for_each(|(index, &node)| seed_indices[node] = index);
        let edge_budget = (PARAMS.explain_seeds_per_hop * node_count / seed_nodes.len())
            .clamp(PARAMS.explain_min_edge_budget, PARAMS.explain_max_edge_budget);
        let walk = LocalWalk::new(node_count);
        Self { stats, seed_nodes, seed_classes, seed_indices, max_seed_count, edge_budget, walk }
    }

    /// Explains a node's result by `terms`, which are ignored unless it is inferred.
    pub fn explain_node(
        &mut self,
        node: usize,
        (status, class, score): (Status, Option<usize>, Option<f64>),
        mut terms: Vec<Term<'_>>,
        progress: &Progress,
    ) -> Result<Explanation> {
        progress.check()?;
        terms.retain(|_| status == Status::Inferred);
        let shares = compute_group_shares(terms.iter().map(|term| (term.group, term.contribution)));
        Ok(Explanation {
            node,
            neighbour_count: self.stats.graph.neighbours(node).len(),
            status,
            class,
            score,
            sources: shares.into_iter().map(|(group, share)| (group.into(), share)).collect(),
            seeds: if terms.is_empty() { Vec::new() } else { self.rank_seeds(node, class, &terms) },
        })
    }

    fn rank_seeds(
        &mut self,
        node: usize,
        class: Option<usize>,
        terms: &[Term<'_>],
    ) -> Vec<SeedContribution> {
        self.walk.restart(node);
        let ([one_hop, two_hops], diffusion) = self.walk_graph(node, class);
        // Each seed's support, and the part of it that comes from features.
        let mut support = vec![[0.0; 2]; self.seed_nodes.len()];
        for term in terms {
            let mut kernel = match &term.influence {
                Influence::None => continue,
                Influence::Hops(1) => one_hop.clone(),
                Influence::Hops(_) => two_hops.clone(),
                Influence::Diffusion => diffusion.clone(),
                Influence::Steps(steps) => {
                    let take_step = |frontier: Frontier, &csr| {
                        self.walk.step(csr, &frontier, PARAMS.explain_near_edge_budget)
                    };
                    let frontier = steps.iter().fold(vec![(node as u32, 1.0)], take_step);
                    self.collect_seeds(&frontier, |_| 1.0)
                }
                Influence::Similarity(values) => values.iter().copied().enumerate().collect(),
            };
            let is_supporting = |index| self.has_class(index, class) == (term.weight >= 0.0);
            kernel.retain(|&(index, value)| value > 0.0 && is_supporting(index));
            // Seeds still raise a term that is below its average over the nodes.
            let amount =
                term.contribution.max(0.0) + PARAMS.explain_min_support * term.weight.max(0.0);
            let scale = amount / kernel.iter().map(|entry| entry.1).sum::<f64>();
            let is_similarity = matches!(term.influence, Influence::Similarity(_));
            for (index, value) in kernel {
                support[index][0] += scale * value;
                support[index][1] += scale * value * f64::from(is_similarity);
            }
        }
        let total: f64 = support.iter().map(|entry| entry[0]).sum();
        let mut order: Vec<_> =
            (0..support.len()).filter(|&index| support[index][0] > 0.0).collect();
        let compare =
            |a: &usize, b: &usize| support[*b][0].total_cmp(&support[*a][0]).then(a.cmp(b));
        if self.max_seed_count < order.len() {
            order.select_nth_unstable_by(self.max_seed_count, compare);
            order.truncate(self.max_seed_count);
        }
        order.sort_unstable_by(compare);
        let describe_seed = |index: usize| SeedContribution {
            node: self.seed_nodes[index],
            class: self.seed_classes.get(index).copied(),
            share: support[index][0] / total,
            feature_share: support[index][1] / total,
            path: (self.walk.trace_path(self.seed_nodes[index]).windows(2))
                .map(|edge| describe_step(self.stats.graph, edge[0], edge[1]))
                .collect(),
        };
        order.into_iter().map(describe_seed).collect()
    }

    /// The density that each seed gives `node` after one hop and two, and by personalised PageRank.
    /// The graph is symmetric, so that is the mass of a walk from `node` over the seed's degree.
    fn walk_graph(&mut self, node: usize, class: Option<usize>) -> ([SeedValues; 2], SeedValues) {
        let (stats, mut frontier) = (self.stats, vec![(node as u32, 1.0)]);
        let mut by_hop = Vec::new();
        for hop in 1..=PARAMS.explain_step_count {
            let near_budget = if hop <= 2 { PARAMS.explain_near_edge_budget } else { 0 };
            frontier =
                self.walk.step(stats.adjacency, &frontier, self.edge_budget.max(near_budget));
            let discount = PARAMS.rank_damping.powi(hop as i32);
            by_hop.push(self.collect_seeds(&frontier, |seed| discount / stats.degrees[seed]));
        }
        let mut diffusion = by_hop.concat();
        let (components, seed_nodes) = (stats.components.labels(), self.seed_nodes);
        let is_reachable = |index: usize| components[seed_nodes[index]] == components[node];
        if !diffusion.iter().any(|entry| self.has_class(entry.0, class))
            && (0..seed_nodes.len())
                .any(|index| is_reachable(index) && self.has_class(index, class))
        {
            // No seed of the class is within the walk's budget, so the nearest stands for them all.
            let (indices, classes) = (&self.seed_indices, &self.seed_classes);
            let is_target = |node: usize| {
                indices[node] > 0 && classes.get(indices[node] as usize - 1).copied() == class
            };
            let nearest = self.walk.search(stats.adjacency, is_target);
            diffusion.extend(nearest.map(|seed| (indices[seed] as usize - 1, 1.0)));
        }
        ([by_hop[0].clone(), by_hop[1].clone()], diffusion)
    }

    fn collect_seeds(
        &self,
        frontier: &[(u32, f32)],
        get_scale: impl Fn(usize) -> f32,
    ) -> SeedValues {
        let find_seed = |&(node, mass): &(u32, f32)| {
            let index = self.seed_indices[node as usize].checked_sub(1)?;
            Some((index as usize, f64::from(mass) * f64::from(get_scale(node as usize))))
        };
        frontier.iter().filter_map(find_seed).collect()
    }

    fn has_class(&self, seed_index: usize, class: Option<usize>) -> bool {
        self.seed_classes.get(seed_index).copied() == class
    }
}

/// Pairs of a seed's index and a value. A seed can occur several times.
type SeedValues = Vec<(usize, f64)>;

fn describe_step(graph: &Graph<'_>, from: usize, to: usize) -> PathStep {
    let (mut best_weight, mut name, mut best_direction) = (0.0, None, StepDirection::Undirected);
    for relation in graph.relations() {
        for (csr, direction) in [
            (relation.forward(), StepDirection::Forward),
            (relation.backward(), StepDirection::Backward),
        ] {
            if let Some(weight) = csr.find_weight(from, to).filter(|&weight| weight > best_weight) {
                (best_weight, name) = (weight, Some(relation.name().to_owned()));
                best_direction =
                    if relation.is_directed() { direction } else { StepDirection::Undirected };
            }
        }
    }
    PathStep {
        node: to,
        neighbour_count: graph.neighbours(to).len(),
        relation: name,
        direction: best_direction,
    }
}
