//! Summary statistics of a graph, and the edge homophily of its labels.

use std::fmt;

use crate::dataset::{Seeds, Task};
use crate::graph::Graph;
use crate::util::error::Result;
use crate::util::parallel::sum_columns;

/// Summary statistics of a graph and its labels. `Display` prints them as a table.
///
/// ```
/// use propagraph::{Seeds, graph::generate, metrics::Description};
///
/// let labels = Seeds::from_classes((0..6).map(|node| (node, node / 3)))?;
/// let description = Description::of(&generate::bridged_cliques(2, 3, 1.0)?, Some(&labels))?;
/// assert_eq!((description.edge_count, description.component_count), (7, 1));
/// assert_eq!(description.agreement.map(|agreement| agreement.share), Some(6.0 / 7.0));
/// # Ok::<(), propagraph::Error>(())
/// ```
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Description {
    /// The number of nodes.
    pub node_count: usize,
    /// The number of edges.
    pub edge_count: usize,
    /// The minimum, median and maximum number of neighbours.
    pub degrees: [usize; 3],
    /// The number of connected components.
    pub component_count: usize,
    /// The number of nodes in the largest component.
    pub largest_component_size: usize,
    /// The number of nodes without an edge.
    pub isolated_count: usize,
    /// The minimum and maximum weight, or `None` if all weights are 1.
    pub weights: Option<[f32; 2]>,
    /// The number of labelled nodes, if labels were given.
    pub labelled_count: Option<usize>,
    /// The edge homophily, if any edge joins two labelled nodes.
    pub agreement: Option<Agreement>,
}

/// Edge homophily: the fraction of edges whose endpoints have a class in common.
#[doc(alias = "homophily")]
#[derive(Debug, Clone, Copy, PartialEq)]
#[non_exhaustive]
#[cfg_attr(feature = "serde", derive(serde::Serialize, serde::Deserialize))]
pub struct Agreement {
    /// The number of edges with two labelled endpoints.
    pub edge_count: usize,
    /// The fraction of those edges whose endpoints have a class in common.
    pub share: f64,
    /// The expected `share` if the endpoints were paired at random. `None` for label sets.
    pub by_chance: Option<f64>,
}

impl Description {
    /// Computes the statistics of `graph` and, if given, of `labels`.
    pub fn of(graph: &Graph<'_>, labels: Option<&Seeds>) -> Result<Self> {
        labels.map_or(Ok(()), |labels| labels.check_against(graph))?;
        let (csr, components) = (graph.csr(), graph.components());
        let node_count = graph.node_count();
        let mut degrees: Vec<_> =
            (0..node_count).map(|node| csr.entry_range(node).len() as u32).collect();
        Ok(Self {
            node_count,
            edge_count: graph.edge_count(),
            degrees: [0, node_count / 2, node_count - 1]
                .map(|rank| *degrees.select_nth_unstable(rank).1 as usize),
            component_count: components.count(),
            largest_component_size: components.sizes().iter().copied().fold(0, usize::max),
            isolated_count: degrees.iter().filter(|&&degree| degree == 0).count(),
            weights: csr.weight_range(),
            labelled_count: labels.map(|labels| labels.nodes().len()),
            agreement: labels.and_then(|labels| Agreement::of(graph, labels)),
        })
    }
}

impl Agreement {
    fn of(graph: &Graph<'_>, labels: &Seeds) -> Option<Self> {
        let csr = graph.csr();
        let mut indices = vec![u32::MAX; graph.node_count()];
        (0..).zip(labels.nodes()).for_each(|(index, &node)| indices[node] = index);
        let get_columns = |node: usize| {
            (indices[node] != u32::MAX).then(|| labels.columns_at(indices[node] as usize))
        };
        // Per labelled node: the number of labelled neighbours, and of those with a common class.
        let count_neighbours = |node: usize| {
            let (own_columns, mut counts) = (get_columns(node)?, [0.0; 2]);
            for columns in csr.neighbours(node).filter_map(|(other, _)| get_columns(other)) {
                counts[0] += 1.0;
                counts[1] += f64::from(columns.iter().any(|column| own_columns.contains(column)));
            }
            Some(counts)
        };
        let counts =
            csr.chunks().map(|nodes| nodes.filter_map(count_neighbours).collect::<Vec<_>>());
        let counts = counts.concat();
        let totals = sum_columns(&counts, 2);
        let by_chance = (labels.task() == Task::Classes).then(|| {
            let mut class_degrees = vec![0.0; labels.classes().len()];
            for (index, count) in counts.iter().enumerate() {
                class_degrees[labels.columns_at(index)[0] as usize] += count[0];
            }
            class_degrees.iter().map(|degree| (degree / totals[0]).powi(2)).sum()
        });
        let agreement =
            Self { edge_count: totals[0] as usize / 2, share: totals[1] / totals[0], by_chance };
        (agreement.edge_count > 0 && labels.task() != Task::Values).then_some(agreement)
    }
}

impl fmt::Display for Description {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self {
            node_count,
            edge_count,
            component_count,
            largest_component_size,
            isolated_count,
            ..
        } = self;
        let ([min, median, max], mean) =
            (self.degrees, 2.0 * *edge_count as f64 / *node_count as f64);
        writeln!(formatter, "nodes       {node_count}")?;
        writeln!(formatter, "edges       {edge_count}")?;
        writeln!(formatter, "degrees     {min} to {max}, median {median}, mean {mean:.1}")?;
        writeln!(
            formatter,
            "components  {component_count}, the largest with {largest_component_size} nodes"
        )?;
        writeln!(formatter, "isolated    {isolated_count}")?;
        match self.weights {
            Some([min, max]) => writeln!(formatter, "weights     {min:?} to {max:?}")?,
            None => writeln!(formatter, "weights     all 1")?,
        }
        let Some(labelled_count) = self.labelled_count else { return Ok(()) };
        writeln!(formatter, "labelled    {labelled_count}")?;
        let Some(Agreement { edge_count, share, by_chance }) = self.agreement else {
            return writeln!(
                formatter,
                "agreement   unknown: no edge joins two nodes that have classes"
            );
        };
        let percent = 100.0 * share;
        write!(
            formatter,
            "agreement   {percent:.1}% of the {edge_count} edges between labelled nodes"
        )?;
        by_chance
            .map_or(Ok(()), |chance| write!(formatter, " ({:.1}% by chance)", 100.0 * chance))?;
        writeln!(formatter)
    }
}
