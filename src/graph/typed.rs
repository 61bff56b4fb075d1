//! Graphs with relations, from sparse matrices or from typed edges.

use std::collections::{HashMap, HashSet};
use std::sync::Mutex;

use sprs::{CsMatViewI, SpIndex};

use super::build::{EdgeStore, Edges, GraphBuilder, drop_loops_and_zeros, encode_key, merge_rows};
use super::build::{concatenate_blocks, merge_relations, transpose};
use super::matrix::load_csr_arrays;
use super::validate::check_node_count;
use super::{Cleaning, CsrView, Direction, Element, Graph, MAX_RELATIONS, Relation, Symmetry};
use crate::util::error::{Error, Result, require, require_node};
use crate::util::progress::Progress;

/// The edges of one type, for [`Graph::from_edge_types`].
#[derive(Debug, Clone)]
pub struct EdgeType {
    /// The name of the relation.
    pub name: String,
    /// `None` is undirected too, but the union takes the edges as they are listed, like
    /// [`Graph::from_edges`]: `u v` of one type and `v u` of another do not add up.
    pub direction: Option<Direction>,
    /// The edges.
    pub edges: GraphBuilder,
}

impl Relation {
    /// The relation of a square sprs matrix, CSR or CSC, whose entry `(u, v)` is the weight of the
    /// edge from `u` to `v`. The matrix of an undirected relation must be symmetric.
    pub fn from_matrix<N: Element, I: Element + SpIndex, P: Element + SpIndex>(
        name: &str,
        matrix: CsMatViewI<'_, N, I, P>,
        direction: Direction,
    ) -> Result<Self> {
        if direction == Direction::Undirected || matrix.rows() != matrix.cols() {
            return Ok(Self::from_graph(name, Graph::from_matrix(matrix, Symmetry::Require)?));
        }
        let is_transposed = matrix.is_csc();
        let (offsets, indices, values) = matrix.into_raw_storage();
        let mut relation = Self::from_csr_arrays(name, offsets, indices, values, direction)?;
        if let Some(backward) = relation.backward.as_mut().filter(|_| is_transposed) {
            std::mem::swap(&mut relation.forward, backward);
        }
        Ok(relation)
    }

    /// [`Relation::from_matrix`] for the three arrays of a CSR matrix, such as SciPy's.
    pub fn from_csr_arrays<N: Element, I: Element, P: Element>(
        name: &str,
        offsets: &[P],
        indices: &[I],
        values: &[N],
        direction: Direction,
    ) -> Result<Self> {
        let symmetry = (direction == Direction::Undirected).then_some(Symmetry::Require);
        let matrix = load_csr_arrays(offsets, indices, values, symmetry)?;
        match direction {
            Direction::Undirected => Ok(Self::from_graph(name, matrix)),
            Direction::Directed => Self::from_directed_matrix(name, matrix),
        }
    }

    /// The undirected relation that has the edges of `graph`.
    pub fn from_graph(name: &str, graph: Graph<'_>) -> Self {
        Self { name: name.into(), forward: graph.into_matrix(), backward: None }
    }

    /// Wraps a stored matrix and, if it is directed, its transpose. `None` if they are invalid.
    #[cfg(feature = "io")]
    pub(crate) fn from_stored(
        name: &str,
        forward: Graph<'static>,
        backward: Option<Graph<'static>>,
    ) -> Option<Self> {
        let is_valid = match &backward {
            None => forward.csr().find_violation().is_none(),
            Some(backward) => forward.csr().is_canonical_transpose_of(backward.csr()),
        };
        let backward = backward.map(Graph::into_matrix);
        is_valid.then(|| Self { backward, ..Self::from_graph(name, forward) })
    }

    fn from_directed_matrix(name: &str, matrix: Graph<'_>) -> Result<Self> {
        let backward = Some(transpose(matrix.csr())?.into_matrix());
        Ok(Self { backward, ..Self::from_graph(name, matrix) })
    }
}

impl Graph<'static> {
    /// The graph that has these `relations`, which are on the same nodes and have distinct names.
    ///
    /// Its own edges are their undirected union: weights add up over the relations, and of two
    /// directions the larger counts. More than [`MAX_RELATIONS`] relations are pooled, which
    /// [`Graph::cleaning`] reports.
    ///
    /// ```
    /// use propagraph::graph::{Direction, Graph, Relation};
    ///
    /// let pays = sprs::CsMat::new((3, 3), vec![0, 1, 1, 1], vec![1], vec![2.5]);
    /// let shares_device = Graph::from_edges(3, [(0, 1, 1.0), (1, 2, 1.0)])?;
    /// let graph = Graph::from_relations([
    ///     Relation::from_matrix("pays", pays.view(), Direction::Directed)?,
    ///     Relation::from_graph("shares_device", shares_device),
    /// ])?;
    /// assert_eq!(graph.relations()[0].edges().collect::<Vec<_>>(), [(0, 1, 2.5)]);
    /// assert_eq!(graph.weight(1, 0), Some(3.5));
    /// # Ok::<(), propagraph::Error>(())
    /// ```
    pub fn from_relations(relations: impl IntoIterator<Item = Relation>) -> Result<Self> {
        let mut relations: Vec<_> = relations.into_iter().collect();
        require(!relations.is_empty(), "the number of relations", 0, "at least 1")?;
        check_relations(&relations, relations[0].node_count())?;
        let pooled = split_off_rare_types(&mut relations, Relation::edge_count);
        if !pooled.is_empty() {
            let name = name_pool(pooled.len(), relations.iter().map(Relation::name));
            relations.push(pool_relations(&name, &pooled)?);
        }
        let cleaning = Cleaning { pooled_types: pooled.len(), ..Cleaning::default() };
        Ok(merge_relations(&relations)?.attach_relations(relations, cleaning))
    }

    /// The graph of `(from, to, type, weight)` edges on nodes `0..node_count`, with one relation for
    /// each type, in order of first appearance. There may be any number of types: see
    /// [`MAX_RELATIONS`]. The union is [`Graph::from_edges`] of the same edges.
    ///
    /// ```
    /// use propagraph::graph::{Direction, Graph};
    ///
    /// let edges = [(0, 1, "pays", 5.0), (1, 0, "pays", 2.0), (1, 2, "refers", 1.0)];
    /// let graph = Graph::from_typed_edges(3, edges, Direction::Directed)?;
    /// assert_eq!((graph.relations()[0].edge_count(), graph.edge_count()), (2, 2));
    /// # Ok::<(), propagraph::Error>(())
    /// ```
    pub fn from_typed_edges<'t>(
        node_count: usize,
        edges: impl IntoIterator<Item = (usize, usize, &'t str, f64)>,
        direction: Direction,
    ) -> Result<Self> {
        let direction = Some(direction).filter(|&direction| direction == Direction::Directed);
        let (mut indices, mut types) = (HashMap::new(), Vec::new());
        for (from, to, name, weight) in edges {
            let index = *indices.entry(name).or_insert_with(|| {
                types.push(EdgeType { name: name.into(), direction, edges: GraphBuilder::new() });
                types.len() - 1
            });
            types[index].edges.add_edge(from, to, weight)?;
        }
        Self::from_edge_types(node_count, types)
    }

    /// Like [`Graph::from_typed_edges`], for edges that are grouped by type, each with its own
    /// direction. If a name is both directed and undirected, the second gets a suffix.
    pub fn from_edge_types(node_count: usize, types: Vec<EdgeType>) -> Result<Self> {
        let last_nodes = types.iter().filter_map(|item| item.edges.node_count.checked_sub(1));
        last_nodes.max().map_or(Ok(()), |node| require_node(node, node_count))?;
        build_typed(node_count, types, &|_| (), &Progress::new())
    }
}

impl Graph<'_> {
    /// Restores a graph from its stored parts: the inverse of [`Graph::without_relations`].
    ///
    /// Fails unless `relations` join exactly the pairs of nodes that this graph joins.
    pub fn with_relations(self, relations: Vec<Relation>) -> Result<Self> {
        let (count, cleaning) = (relations.len(), self.cleaning());
        let range = format_args!("from 1 to {MAX_RELATIONS}");
        require((1..=MAX_RELATIONS).contains(&count), "the number of relations", count, range)?;
        check_relations(&relations, self.node_count())?;
        if !is_union_of(self.csr(), &relations) {
            let problem = "its edges are not the union of its relations".into();
            return Err(Error::Malformed { what: "the graph", problem });
        }
        Ok(self.attach_relations(relations, cleaning))
    }
}

/// Whether each row of `union` has exactly the targets of that row of `relations`.
fn is_union_of(union: CsrView<'_>, relations: &[Relation]) -> bool {
    let backward = relations.iter().filter(|item| item.is_directed()).map(Relation::backward);
    let matrices: Vec<_> = relations.iter().map(Relation::forward).chain(backward).collect();
    let check_row = |node: usize, is_covered: &mut Vec<bool>| {
        let targets = union.targets_of(node);
        is_covered.clear();
        is_covered.resize(targets.len(), false);
        let is_subset = |csr: &CsrView<'_>| {
            let mut entries = targets.iter().zip(is_covered.iter_mut());
            csr.targets_of(node).iter().all(|target| {
                entries.find(|entry| entry.0 == target).map(|entry| *entry.1 = true).is_some()
            })
        };
        matrices.iter().all(is_subset) && !is_covered.contains(&false)
    };
    let results = union.chunks().map(|mut nodes| {
        let mut is_covered = Vec::new();
        nodes.all(|node| check_row(node, &mut is_covered))
    });
    !results.contains(&false)
}

/// Fails unless `relations` have distinct names and `node_count` nodes each.
fn check_relations(relations: &[Relation], node_count: usize) -> Result<()> {
    let mut names = HashSet::new();
    for relation in relations {
        let (name, found) = (relation.name(), relation.node_count());
        let problem = if !names.insert(name) {
            format!("two relations are named {name:?}")
        } else if found != node_count {
            format!("relation {name:?} has {found} nodes, but the graph has {node_count}")
        } else {
            continue;
        };
        return Err(Error::Unsupported(problem.into()));
    }
    Ok(())
}

/// Like [`build`](super::build::build), with one relation for each of `types`.
pub(crate) fn build_typed(
    node_count: usize,
    mut types: Vec<EdgeType>,
    renumber: &(dyn Fn(&mut [[u32; 2]]) + Sync),
    progress: &Progress,
) -> Result<Graph<'static>> {
    check_node_count(node_count)?;
    if types.is_empty() {
        return GraphBuilder::with_nodes(node_count).build();
    }
    let is_directed = |item: &EdgeType| item.direction == Some(Direction::Directed);
    let directed_names: HashSet<_> =
        types.iter().filter(|item| is_directed(item)).map(|item| item.name.clone()).collect();
    for item in &mut types {
        if !is_directed(item) && directed_names.contains(&item.name) {
            item.name += " (undirected)";
        }
    }
    let pooled = split_off_rare_types(&mut types, |item| item.edges.edges.len());
    let mut cleaning = Cleaning { pooled_types: pooled.len(), ..Cleaning::default() };
    if !pooled.is_empty() {
        let name = name_pool(pooled.len(), types.iter().map(|item| item.name.as_str()));
        let direction = pooled.iter().all(is_directed).then_some(Direction::Directed);
        let mut edges = GraphBuilder::new();
        pooled.into_iter().for_each(|item| edges.append(item.edges));
        types.push(EdgeType { name, direction, edges });
    }
    let (mut relations, mut union_terms) = (Vec::new(), Vec::new());
    for EdgeType { name, direction, edges } in types {
        let (matrix, dropped) = build_directed(node_count, edges.edges, renumber, progress)?;
        cleaning += dropped;
        let listed = Relation::from_directed_matrix(&name, matrix)?;
        let mut relation = listed.clone();
        if direction != Some(Direction::Directed) {
            relation = Relation::from_graph(&name, merge_relations(std::slice::from_ref(&listed))?);
            cleaning.both_directions += listed.edge_count() - relation.edge_count();
        }
        union_terms.push(if direction.is_none() { listed } else { relation.clone() });
        relations.push(relation);
    }
    check_relations(&relations, node_count)?;
    Ok(merge_relations(&union_terms)?.attach_relations(relations, cleaning))
}

/// The canonical matrix of `edges`, which need not be symmetric, and what was dropped or merged.
fn build_directed(
    node_count: usize,
    edges: EdgeStore,
    renumber: &(dyn Fn(&mut [[u32; 2]]) + Sync),
    progress: &Progress,
) -> Result<(Graph<'static>, Cleaning)> {
    let (dropped, edge_count) = (Mutex::new(Cleaning::default()), edges.len());
    let encode_targets = |edges: &mut Edges| {
        renumber(&mut edges.pairs);
        let cleaning = drop_loops_and_zeros(edges);
        *dropped.lock().expect("no panic occurs under this lock") += cleaning;
        edges.pairs.iter_mut().for_each(|[_, to]| *to = encode_key(*to, false));
    };
    let blocks = merge_rows(0, node_count, edges.into_chunks(), &encode_targets, progress)?;
    let matrix = concatenate_blocks(blocks, Cleaning::default())?;
    let mut cleaning = dropped.into_inner().expect("no panic occurs under this lock");
    cleaning.repeats =
        edge_count - cleaning.self_loops - cleaning.zero_weights - matrix.csr().targets().len();
    Ok((matrix, cleaning))
}

/// If there are too many `types`, removes and returns all but the largest. The order is kept.
fn split_off_rare_types<T>(types: &mut Vec<T>, count_edges: impl Fn(&T) -> usize) -> Vec<T> {
    if types.len() <= MAX_RELATIONS {
        return Vec::new();
    }
    let mut order: Vec<_> = (0..types.len()).collect();
    order.sort_by_cached_key(|&index| std::cmp::Reverse(count_edges(&types[index])));
    let mut is_rare = (0..).map(|index| !order[..MAX_RELATIONS - 1].contains(&index));
    types.extract_if(.., |_| is_rare.next() == Some(true)).collect()
}

fn name_pool<'n>(type_count: usize, taken: impl Iterator<Item = &'n str> + Clone) -> String {
    let mut name = format!("{type_count} other types");
    while taken.clone().any(|other| other == name) {
        name.push('_');
    }
    name
}

/// The sum of `relations`, which is directed if any of them is.
fn pool_relations(name: &str, relations: &[Relation]) -> Result<Relation> {
    let (node_count, mut edges) = (relations[0].node_count(), EdgeStore::default());
    for csr in relations.iter().map(Relation::forward) {
        for from in 0..node_count {
            csr.neighbours(from).try_for_each(|(to, w)| edges.push([from as u32, to as u32], w))?;
        }
    }
    let (matrix, _) = build_directed(node_count, edges, &|_| (), &Progress::new())?;
    if relations.iter().any(Relation::is_directed) {
        return Relation::from_directed_matrix(name, matrix);
    }
    // Equal terms are added in the same order in both rows, so the sum is symmetric.
    Ok(Relation::from_graph(name, matrix))
}
