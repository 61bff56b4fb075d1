//! The flags of the decision rule, which turns scores into labels.

use crate::io::Names;
use crate::{Decision, Error, Result, Seeds};
use clap::Args;

#[derive(Args)]
pub struct DecisionOptions {
    /// The known share of every class, such as cat=0.2,dog=0.8
    #[arg(long, value_name = "CLASS=SHARE", value_delimiter = ',', value_parser = parse_prior)]
    #[arg(allow_hyphen_values = true)]
    priors: Vec<(String, f64)>,

    /// Take the largest raw score, without balancing the classes
    #[arg(long, conflicts_with = "priors")]
    raw_maximum: bool,
}

impl DecisionOptions {
    pub fn apply(&self, seeds: Seeds, classes: &Names) -> Result<Seeds> {
        if self.priors.is_empty() {
            return if self.raw_maximum {
                seeds.decided_by(Decision::RawMaximum)
            } else {
                Ok(seeds)
            };
        }
        let mut positions = classes.positions(self.priors.iter().map(|prior| &prior.0));
        let priors = positions.iter().flatten().zip(&self.priors).map(|(&class, p)| (class, p.1));
        let priors = priors.collect();
        positions.sort_unstable();
        if !positions.into_iter().eq((0..classes.len()).map(Some)) {
            let classes = classes.iter().collect::<Vec<_>>().join(", ");
            return Err(Error::Unsupported(
                format!("--priors must name each class once: {classes}").into(),
            ));
        }
        seeds.decided_by(Decision::Priors(priors))
    }
}

fn parse_prior(text: &str) -> Result<(String, f64), &'static str> {
    let (class, share) = text.rsplit_once('=').ok_or("write it as CLASS=SHARE")?;
    Ok((class.to_owned(), share.parse().map_err(|_| "the share is not a number")?))
}
