//! The result of explaining a node, and its text form.

use std::fmt::Write;

use crate::propagator::Status;

/// Why one node has its label or its ranking score.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Explanation {
    /// The explained node.
    pub node: usize,
    /// Its number of neighbours.
    pub neighbour_count: usize,
    /// Whether it is a seed, is inferred, or has no evidence at all.
    pub status: Status,
    /// Its class. It is `None` in a ranking, and for an unreached node.
    pub class: Option<usize>,
    /// The confidence in that class, or the ranking score.
    pub score: Option<f64>,
    /// The share of features, neighbours, long range, degree and each relation, largest first.
    /// Evidence against the result is negative, and the absolute values sum to one.
    pub sources: Vec<(String, f64)>,
    /// The seeds that support the result most, largest share first.
    pub seeds: Vec<SeedContribution>,
}

/// The support of one seed for an [`Explanation`].
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct SeedContribution {
    /// The seed.
    pub node: usize,
    /// Its class, or `None` in a ranking.
    pub class: Option<usize>,
    /// Its fraction of the support from all seeds, including those that are not listed.
    pub share: f64,
    /// The part of `share` that comes from feature similarity.
    pub feature_share: f64,
    /// The most probable random walk that was found from the explained node to the seed. It is
    /// empty if the seed contributes through features alone.
    pub path: Vec<PathStep>,
}

/// One edge of a path.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct PathStep {
    /// The node that the edge leads to.
    pub node: usize,
    /// That node's number of neighbours.
    pub neighbour_count: usize,
    /// The edge's relation, if the graph has relations. Of parallel edges, it is the heaviest.
    pub relation: Option<String>,
    /// The edge's direction.
    pub direction: StepDirection,
}

/// The direction of an edge relative to the path.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum StepDirection {
    /// The edge is undirected.
    Undirected,
    /// The edge points toward the seed.
    Forward,
    /// The edge points toward the explained node.
    Backward,
}

/// The display names of nodes and classes.
#[derive(Clone, Copy)]
pub struct DisplayNames<'a> {
    /// Returns the name of a node.
    pub node: &'a dyn Fn(usize) -> String,
    /// Returns the name of a class.
    pub class: &'a dyn Fn(usize) -> String,
}

impl Explanation {
    /// The node and its result, in one line.
    pub(super) fn format_heading(&self, names: DisplayNames<'_>) -> String {
        let result = match (self.status, self.class.map(names.class), self.score.unwrap_or(0.0)) {
            (Status::Unreached, ..) => "unreached: no features and no path to a seed".into(),
            (Status::Seed, Some(class), _) => format!("{class}, given as a seed"),
            (Status::Seed, None, _) => "a known positive".into(),
            (_, Some(class), confidence) => format!("{class}, confidence {confidence:.3}"),
            (_, None, score) => format!("score {score:.3}"),
        };
        format!("{}: {result}", (names.node)(self.node))
    }

    /// The path to `seed`, such as `a -[pays]-> m <-[pays]- b`, or `a -- b` without relations.
    pub fn format_path(&self, seed: &SeedContribution, names: DisplayNames<'_>) -> String {
        let format_step = |step: &PathStep| {
            let relation = step.relation.as_ref().map_or(String::new(), |name| format!("[{name}]"));
            let (tail, head) = match step.direction {
                StepDirection::Undirected => ("", ""),
                StepDirection::Forward => ("", ">"),
                StepDirection::Backward => ("<", ""),
            };
            format!(" {tail}-{relation}-{head} {}", (names.node)(step.node))
        };
        let steps: String = seed.path.iter().map(format_step).collect();
        if steps.is_empty() { steps } else { (names.node)(self.node) + &steps }
    }

    /// A few lines of text: the result, the sources, and one line for each seed.
    pub fn to_text(&self, names: DisplayNames<'_>) -> String {
        let mut lines = vec![self.format_heading(names)];
        let sources = self.sources.iter().filter(|(_, share)| share.abs() >= 0.005);
        let sources: Vec<_> =
            sources.map(|(name, share)| format!("{name} {:.0}%", 100.0 * share)).collect();
        lines.extend((!sources.is_empty()).then(|| format!("  sources: {}", sources.join(", "))));
        for seed in &self.seeds {
            let mut line = format!("  {:5.1}%  {}", 100.0 * seed.share, (names.node)(seed.node));
            _ = seed.class.map(|class| write!(line, " ({})", (names.class)(class)));
            let mut reasons = vec![self.format_path(seed, names)];
            reasons.extend(seed.has_similar_features().then(|| "similar features".into()));
            reasons.retain(|reason| !reason.is_empty());
            lines.push(format!("{line}: {}", reasons.join("; ")));
        }
        // Ids can hold line breaks and terminal escape sequences.
        lines.iter().map(|line| line.replace(char::is_control, "\u{fffd}") + "\n").collect()
    }
}

impl SeedContribution {
    /// Whether features give enough of the share to be mentioned.
    pub(super) fn has_similar_features(&self) -> bool {
        self.feature_share > 0.25 * self.share || self.path.is_empty()
    }
}
