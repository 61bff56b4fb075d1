//! serde support for [`Graph`].

use std::borrow::Cow;

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use super::{Direction, Graph, Relation, Symmetry};

#[derive(Serialize, Deserialize)]
#[serde(rename = "Graph", deny_unknown_fields)]
struct GraphFields<'a> {
    offsets: Cow<'a, [usize]>,
    indices: Cow<'a, [u32]>,
    weights: Option<Cow<'a, [f32]>>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    relations: Option<Vec<RelationFields<'a>>>,
}

#[derive(Serialize, Deserialize)]
#[serde(rename = "Relation", deny_unknown_fields)]
struct RelationFields<'a> {
    name: Cow<'a, str>,
    directed: bool,
    offsets: Cow<'a, [usize]>,
    indices: Cow<'a, [u32]>,
    weights: Option<Cow<'a, [f32]>>,
}

impl<'a> From<&'a Relation> for RelationFields<'a> {
    fn from(relation: &'a Relation) -> Self {
        let (offsets, indices, weights) = relation.as_csr_arrays();
        let (name, directed) = (relation.name().into(), relation.is_directed());
        let weights = weights.map(Cow::from);
        Self { name, directed, offsets: offsets.into(), indices: indices.into(), weights }
    }
}

impl RelationFields<'_> {
    fn validate(self) -> crate::util::error::Result<Relation> {
        let weights = self.weights.unwrap_or_else(|| vec![1.0; self.indices.len()].into());
        let direction = if self.directed { Direction::Directed } else { Direction::Undirected };
        Relation::from_csr_arrays(&self.name, &self.offsets, &self.indices, &weights, direction)
    }
}

/// Writes [`Graph::as_csr_arrays`] as the fields `offsets`, `indices` and `weights`, and then
/// `relations`, each with a `name`, `directed` and the same three fields.
impl Serialize for Graph<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let (offsets, indices, weights) = self.as_csr_arrays();
        let weights = weights.map(Cow::from);
        // A binary format may not be self-describing, so it cannot omit a field.
        let relations = (!self.relations().is_empty() || !serializer.is_human_readable())
            .then(|| self.relations().iter().map(RelationFields::from).collect());
        GraphFields { offsets: offsets.into(), indices: indices.into(), weights, relations }
            .serialize(serializer)
    }
}

/// Validates like [`Graph::from_csr_arrays`] with [`Symmetry::Require`]. Weights default to one,
/// and relations to none.
impl<'de> Deserialize<'de> for Graph<'_> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let GraphFields { offsets, indices, weights, relations } =
            GraphFields::deserialize(deserializer)?;
        let weights = weights.unwrap_or_else(|| vec![1.0; indices.len()].into());
        let relations = relations.unwrap_or_default();
        let build_graph = || {
            let graph = Graph::from_csr_arrays(&offsets, &indices, &weights, Symmetry::Require)?;
            if relations.is_empty() {
                return Ok(graph.into_owned());
            }
            let relations = relations.into_iter().map(RelationFields::validate);
            graph.into_owned().with_relations(relations.collect::<Result<_, _>>()?)
        };
        build_graph().map_err(de::Error::custom)
    }
}
