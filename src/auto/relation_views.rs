//! Each relation of a graph in each of its directions.

use std::sync::LazyLock;

use super::hyperparameters::PARAMS;
use crate::graph::{CsrView, Graph, Relation};

/// The kinds of score that a view supplies.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum RelationScore {
    /// The labels one hop away.
    OneHop,
    /// The labels one hop there and back.
    RoundTrip,
    Features,
    Degree,
}

const KINDS: [RelationScore; 4] = [
    RelationScore::OneHop,
    RelationScore::RoundTrip,
    RelationScore::Features,
    RelationScore::Degree,
];

/// The names of each view's scores in a stack, which needs static names.
static SCORE_NAMES: LazyLock<Vec<[String; 4]>> = LazyLock::new(|| {
    (0..PARAMS.max_relation_views)
        .map(|index| KINDS.map(|kind| format!("{kind:?} of view {index}")))
        .collect()
});

pub(super) struct RelationView<'a> {
    pub relation: &'a Relation,
    score_names: &'static [String; 4],
    /// Empty for an undirected relation.
    pub direction: &'static str,
    /// Row u lists the nodes that u reads from.
    pub forward: CsrView<'a>,
    pub backward: CsrView<'a>,
}

impl<'a> RelationView<'a> {
    /// The views of the largest relations. One undirected relation is the graph itself, so has none.
    pub fn list_all(graph: &'a Graph<'_>) -> Vec<Self> {
        let mut relations: Vec<_> =
            graph.relations().iter().filter(|r| r.edge_count() > 0).collect();
        if matches!(relations[..], [only] if !only.is_directed()) {
            return Vec::new();
        }
        relations.sort_by_key(|relation| std::cmp::Reverse(relation.edge_count()));
        let views = relations.into_iter().flat_map(|relation| {
            let directions: &[_] =
                if relation.is_directed() { &[" (outgoing)", " (incoming)"] } else { &[""] };
            let (forward, backward) = (relation.forward(), relation.backward());
            directions
                .iter()
                .zip([(forward, backward), (backward, forward)])
                .map(move |view| (relation, view))
        });
        let build =
            |((relation, (&direction, (forward, backward))), name): (_, &'static [String; 4])| {
                Self { relation, score_names: name, direction, forward, backward }
            };
        views.zip(&*SCORE_NAMES).map(build).collect()
    }

    pub fn get_score_name(&self, kind: RelationScore) -> &'static str {
        &self.score_names[kind as usize]
    }
}

/// The view and the kind of the score `name`, if it belongs to a relation.
pub(super) fn find_relation_score<'v, 'a>(
    views: &'v [RelationView<'a>],
    name: &str,
) -> Option<(&'v RelationView<'a>, RelationScore)> {
    let mut scores = views.iter().flat_map(|view| KINDS.map(|kind| (view, kind)));
    scores.find(|(view, kind)| view.get_score_name(*kind) == name)
}
