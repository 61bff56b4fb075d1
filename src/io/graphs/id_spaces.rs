//! Bipartite edge list detection: two columns of ids of different entities, like users and movies.
//!
//! In one id space, user 2 and movie 2 would be merged into one node.

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicU8, Ordering};

use super::collector::CollectedEdges;
use crate::io::spelling::is_integer;
use crate::io::table::{Layout, Role, split_words};
use crate::util::error::Result;
use crate::util::message::{Message, message};

/// Describes the two id spaces, if the names of the `ends` declare them.
pub(super) fn describe_id_spaces(layout: &Layout, ends: [usize; 2]) -> Option<Message> {
    are_different_entities(layout, ends).then(|| {
        message!(
            "{} and {} name different kinds of node, and equal ids in them would be merged: pass \
             --bipartite to keep them apart, or --source-column and --target-column \
             if an id is the same node in both",
            layout.describe_column(ends[0]),
            layout.describe_column(ends[1])
        )
    })
}

/// Whether the names of the `ends`, without their role words, are unrelated nouns. Integer ids
/// collide by chance, so any nouns count for them. Other ids need known entities or `<noun>_id`.
fn are_different_entities(layout: &Layout, ends: [usize; 2]) -> bool {
    let names = ends.map(|column| layout.name(column));
    // Neo4j declares the id space: `:START_ID(Person)`.
    if let [Some((_, first)), Some((_, second))] = names.map(|name| name.split_once("_ID(")) {
        return first != second;
    }
    let stems = names.map(|name| Vec::from_iter(split_words(name).iter().filter_map(get_stem)));
    let entities = stems
        .each_ref()
        .map(|stems| BTreeSet::from_iter(stems.iter().filter(|stem| Role::Entity.has_word(stem))));
    if entities.iter().all(|entities| !entities.is_empty()) {
        return entities[0] != entities[1];
    }
    let holds_ids = |column: usize| {
        split_words(layout.name(column)).iter().any(|word| word.ends_with("id"))
            || (layout.sample.len() > 1 && layout.cells(column).all(is_integer))
    };
    let [first, second] = &stems;
    ends.into_iter().all(|column| layout.has_name(column) && holds_ids(column))
        && stems.iter().all(|stems| !stems.is_empty() && !stems.iter().any(|stem| is_role(stem)))
        && !first.iter().any(|a| second.iter().any(|b| are_related(a, b)))
}

/// `user` for `user2`, `userid`, `users` or `uid`. Short and non-ASCII words have no stem.
fn get_stem(word: impl AsRef<str>) -> Option<String> {
    let stem = match word.as_ref().trim_end_matches(|c: char| c.is_ascii_digit()) {
        "uid" => "user",
        "iid" | "pid" => "item",
        word => word.strip_suffix("id").unwrap_or(word),
    };
    let stem = stem.strip_suffix('s').filter(|stem| Role::Entity.has_word(stem)).unwrap_or(stem);
    let is_word = stem.len() > 2 || Role::Entity.has_word(stem) || is_role(stem);
    (is_word && stem.is_ascii()).then(|| stem.into())
}

/// Whether `stem` is like `source`, `manager`, `callee` or `blocked`.
fn is_role(stem: &str) -> bool {
    let is_passive = stem.len() > 4 && (stem.ends_with("ee") || stem.ends_with("ed"));
    [Role::Source, Role::Target, Role::Endpoint].iter().any(|role| role.has_word(stem))
        || (is_passive && !Role::Entity.has_word(stem))
}

/// Whether two stems are like `author` and `coauthor`, `qseq` and `sseq`, or `debtor` and `lessor`.
fn are_related(a: &str, b: &str) -> bool {
    let suffix_length = a.bytes().rev().zip(b.bytes().rev()).take_while(|(a, b)| a == b).count();
    let is_agent = |stem: &str| stem.ends_with("er") || stem.ends_with("or");
    a.contains(b)
        || b.contains(a)
        || (suffix_length >= 3 && suffix_length + 2 >= a.len().min(b.len()))
        || (is_agent(a) && is_agent(b))
}

/// A node that is both the source of an edge and the target of one.
pub(super) fn find_shared_node(collected: &mut CollectedEdges) -> Result<Option<usize>> {
    Ok(find_end_masks(collected)?.into_iter().position(|mask| mask == 3))
}

/// For each node, 1 if it is a source plus 2 if it is a target.
pub(super) fn find_end_masks(collected: &mut CollectedEdges) -> Result<Vec<u8>> {
    let CollectedEdges { log, numbering, names } = collected;
    let sides: Vec<_> = (0..names.len()).map(|_| AtomicU8::new(0)).collect();
    log.visit_pairs(&|pairs| {
        let mut pairs = pairs.to_vec();
        numbering.apply(&mut pairs);
        for (&node, side) in pairs.as_flattened().iter().zip([1, 2].into_iter().cycle()) {
            if sides[node as usize].load(Ordering::Relaxed) & side == 0 {
                sides[node as usize].fetch_or(side, Ordering::Relaxed);
            }
        }
    })?;
    Ok(sides.into_iter().map(AtomicU8::into_inner).collect())
}
