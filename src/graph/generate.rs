//! Seeded graphs for examples, tests and benchmarks.

use rand::RngExt;
use rand_distr::Distribution;
use rand_distr::weighted::WeightedAliasIndex;

use super::build::GraphBuilder;
use super::csr::Graph;
use super::validate::check_node_count;
use crate::util::error::{Error, Result, require, require_positive};
use crate::util::parallel::Chunks;
use crate::util::random::{self, Generator};

/// A planted partition model with heavy-tailed degrees, in random node order.
///
/// This is a degree-corrected stochastic block model. Class sizes fall as rank^-0.7, and degrees
/// follow a Pareto law of shape 1.6 in expectation, capped at √nodes times the smallest. Edges
/// have weight one.
///
/// ```
/// use propagraph::graph::generate::Planted;
///
/// let (graph, classes) = Planted::new(1000, 8000).classes(3).seed(7).generate()?;
/// assert_eq!((graph.node_count(), classes.len()), (1000, 1000));
/// # Ok::<(), propagraph::Error>(())
/// ```
#[derive(Debug, Clone)]
#[doc(alias = "StochasticBlockModel")]
pub struct Planted {
    node_count: usize,
    edge_count: usize,
    class_count: usize,
    mixing: f64,
    seed: u64,
}

impl Planted {
    /// A model that samples `edge_count` edges. Duplicates and self-loops among them are dropped.
    pub fn new(node_count: usize, edge_count: usize) -> Self {
        Self { node_count, edge_count, class_count: 10, mixing: 0.3, seed: 0 }
    }

    /// The number of communities. The default is 10.
    #[must_use]
    pub fn classes(self, classes: usize) -> Self {
        Self { class_count: classes, ..self }
    }

    /// The fraction of edges that ignore the communities. The default is 0.3.
    #[must_use]
    pub fn mixing(self, mixing: f64) -> Self {
        Self { mixing, ..self }
    }

    /// The random seed. The default is 0.
    #[must_use]
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// The graph, and the community of each node.
    pub fn generate(&self) -> Result<(Graph<'static>, Vec<usize>)> {
        check_node_count(self.node_count)?;
        let is_class_count_valid = (1..=self.node_count).contains(&self.class_count);
        require(
            is_class_count_valid,
            "classes",
            self.class_count,
            "from 1 to the number of nodes",
        )?;
        require((0.0..=1.0).contains(&self.mixing), "mixing", self.mixing, "from 0 to 1")?;

        let mut generator = random::create_generator(self.seed, 0);
        let class_sampler =
            AliasSampler::new((0..self.class_count).map(|c| (c, (c as f64 + 1.0).powf(-0.7))))?;
        let mut members = vec![Vec::new(); self.class_count];
        let labels: Vec<usize> =
            (0..self.node_count).map(|_| class_sampler.sample(&mut generator)).collect();
        for (node, &class) in labels.iter().enumerate() {
            let expected_degree = (1.0 - generator.random::<f64>()).powf(-1.0 / 1.6);
            members[class].push((node, expected_degree.min((self.node_count as f64).sqrt())));
        }
        members.retain(|class| !class.is_empty());
        let compute_volume = |class: &Vec<(usize, f64)>| class.iter().map(|member| member.1).sum();
        let volume_sampler = AliasSampler::new(members.iter().map(compute_volume).enumerate())?;
        let members = members.into_iter().map(AliasSampler::new).collect::<Result<Vec<_>>>()?;

        let batches = Chunks::uniform(self.edge_count, 1 << 18).map(|edges| {
            let mut generator = random::create_generator(self.seed, 1 + edges.start as u64);
            let mut batch = GraphBuilder::new();
            for _ in edges {
                let class = volume_sampler.sample(&mut generator);
                let is_mixed = generator.random_bool(self.mixing);
                let other = if is_mixed { volume_sampler.sample(&mut generator) } else { class };
                let from = members[class].sample(&mut generator);
                batch.add_edge(from, members[other].sample(&mut generator), 1.0)?;
            }
            Ok(batch)
        });
        let mut builder = GraphBuilder::with_nodes(self.node_count);
        for batch in batches {
            builder.append(batch?);
        }
        Ok((builder.build()?.unweighted(), labels))
    }
}

/// Alias sampling (Walker's method): draws items in proportion to their weights in O(1) time.
struct AliasSampler {
    items: Vec<u32>,
    alias_table: WeightedAliasIndex<f32>,
}

impl AliasSampler {
    fn new(weighted: impl IntoIterator<Item = (usize, f64)>) -> Result<Self> {
        let (items, weights) = weighted.into_iter().map(|(i, w)| (i as u32, w as f32)).unzip();
        let alias_table = WeightedAliasIndex::new(weights);
        let alias_table = alias_table.map_err(|cause| Error::Numerical(cause.to_string()))?;
        Ok(Self { items, alias_table })
    }

    fn sample(&self, generator: &mut Generator) -> usize {
        self.items[self.alias_table.sample(generator)] as usize
    }
}

/// A 4-connected grid whose nodes are numbered `row * column_count + column`.
///
/// A grid of one row is a path.
pub fn grid(row_count: usize, column_count: usize) -> Result<Graph<'static>> {
    let node_count = row_count.saturating_mul(column_count);
    let horizontal =
        (0..node_count).filter(|node| node % column_count != 0).map(|node| (node - 1, node, 1.0));
    let vertical = (column_count..node_count).map(|node| (node - column_count, node, 1.0));
    Graph::from_edges(node_count, horizontal.chain(vertical))
}

/// A chain of cliques of `size` nodes, with one edge of `bridge_weight` from the last node of each
/// to the first of the next.
pub fn bridged_cliques(
    clique_count: usize,
    size: usize,
    bridge_weight: f64,
) -> Result<Graph<'static>> {
    require_positive("bridge_weight", bridge_weight)?;
    let node_count = clique_count.saturating_mul(size);
    let clique_edges =
        (0..node_count).flat_map(|to| (to - to % size..to).map(move |from| (from, to, 1.0)));
    let bridges = (1..clique_count).map(|clique| (clique * size - 1, clique * size, bridge_weight));
    Graph::from_edges(node_count, clique_edges.chain(bridges))
}
