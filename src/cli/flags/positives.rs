//! The flag that selects the positives among the labels.

use crate::util::message::message;
use crate::{Decision, Error, Result, Task};
use clap::Args;

use super::source::LoadedSeeds;

/// The most classes that an error lists.
const MAX_LISTED_CLASSES: usize = 5;

#[derive(Args)]
pub struct PositiveClasses {
    /// The label of the positives, if --labels has several classes. Repeat it for several
    #[arg(long, value_name = "LABEL")]
    positive: Vec<String>,
}

impl PositiveClasses {
    /// Whether the labels are positives to rank by, and not classes to predict.
    pub fn selects_ranking(&self, loaded: &LoadedSeeds) -> bool {
        let seeds = &loaded.seeds;
        !self.positive.is_empty() || (seeds.task() == Task::Classes && seeds.classes().len() == 1)
    }

    /// The positives, and the other labelled nodes.
    pub fn split_seeds(&self, loaded: &LoadedSeeds) -> Result<(Vec<usize>, Vec<usize>)> {
        let (seeds, names) = (&loaded.seeds, loaded.labels.classes());
        if *seeds.decision() != Decision::Balanced {
            let problem =
                message!("--priors and --raw-maximum do not apply to a ranking from positives");
            return Err(Error::Unsupported(problem));
        }
        let listed = names.iter().take(MAX_LISTED_CLASSES).map(|name| format!("{name:?}"));
        let rest = (names.len() > MAX_LISTED_CLASSES).then(|| "…".into());
        let listed = listed.chain(rest).collect::<Vec<_>>().join(", ");
        if self.positive.is_empty() && names.len() > 1 {
            return Err(Error::Unsupported(message!(
                "the labels have {} classes ({}): name that of the positives with --positive, or \
                 give a file with one column of ids",
                names.len(),
                listed
            )));
        }
        let find_class = |label: &String| {
            let problem = || {
                message!("--positive is {}, but the labels are {}", format!("{label:?}"), listed)
            };
            names.position(label).ok_or_else(|| Error::Unsupported(problem()))
        };
        let classes = self.positive.iter().map(find_class).collect::<Result<Vec<_>>>()?;
        let is_selected = |class| classes.is_empty() || classes.contains(&class);
        Ok(seeds.nodes().iter().partition(|&&node| seeds.classes_of(node).any(is_selected)))
    }
}
