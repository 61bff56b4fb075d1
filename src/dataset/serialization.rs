//! serde support for [`Seeds`].

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use super::{Decision, Seeds, Task};

#[derive(Serialize, Deserialize)]
#[serde(rename = "Seeds", deny_unknown_fields)]
struct SeedsRecord {
    labels: Labels,
    #[serde(default)]
    decision: Decision,
    #[serde(default)]
    keep_all_scores: bool,
}

#[derive(Serialize, Deserialize)]
enum Labels {
    Classes(Vec<(usize, usize)>),
    LabelSets(Vec<(usize, Vec<usize>)>),
    Values(Vec<(usize, f64)>),
}

/// Writes, in JSON,
/// `{"labels": {"Classes": [[node, class], ...]}, "decision": ..., "keep_all_scores": ...}`.
/// The key under `labels` is the [`Task`].
impl Serialize for Seeds {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let nodes = self.nodes().iter().copied();
        let labels = match self.task() {
            Task::Classes => Labels::Classes(self.labels().collect()),
            Task::LabelSets => {
                Labels::LabelSets(nodes.map(|n| (n, self.classes_of(n).collect())).collect())
            }
            Task::Values => Labels::Values(nodes.zip(self.values().iter().copied()).collect()),
        };
        let (decision, keep_all_scores) = (self.decision.clone(), self.keeps_all_scores());
        SeedsRecord { labels, decision, keep_all_scores }.serialize(serializer)
    }
}

/// Validates like the constructors and [`Seeds::decided_by`]. Only `labels` is required.
impl<'de> Deserialize<'de> for Seeds {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let record = SeedsRecord::deserialize(deserializer)?;
        let seeds = match record.labels {
            Labels::Classes(pairs) => Self::from_classes(pairs),
            Labels::LabelSets(sets) => Self::from_label_sets(sets),
            Labels::Values(pairs) => Self::from_values(pairs),
        };
        let seeds = seeds.and_then(|seeds| seeds.decided_by(record.decision.clone()));
        let mut seeds = seeds.map_err(de::Error::custom)?;
        // Normalizing priors a second time could change their last bit.
        if let Decision::Priors(priors) = &record.decision
            && priors.is_sorted_by_key(|prior| prior.0)
            && (priors.iter().map(|prior| prior.1).sum::<f64>() - 1.0).abs() < 1e-12
        {
            seeds.decision = record.decision;
        }
        Ok(if record.keep_all_scores { seeds.keep_all_scores() } else { seeds })
    }
}
