//! The groups of base scores that summaries and explanations report.

pub(super) const FEATURES: &str = "features";
pub(super) const BASE_PREDICTIONS: &str = "base predictions";
pub(super) const NEIGHBOURS: &str = "neighbours";
pub(super) const LONG_RANGE: &str = "long range";
pub(super) const DEGREE: &str = "degree";

/// Each group, with the suffixes of its scores' names.
pub(super) const GROUPS: [(&str, &[&str]); 4] = [
    (FEATURES, &["own", "smoothed", "aggregates", "kernel", "trees", "forest"]),
    (BASE_PREDICTIONS, &["base"]),
    (NEIGHBOURS, &["one hop", "two hops"]),
    (LONG_RANGE, &["many hops", "even hops", "long range"]),
];

/// The group of the score or input `name`. A name outside [`GROUPS`] is its own group.
pub(super) fn find_group(name: &str) -> &str {
    let group = GROUPS.iter().find(|(_, suffixes)| suffixes.iter().any(|end| name.ends_with(end)));
    group.map_or(if name.ends_with(DEGREE) { DEGREE } else { name }, |group| group.0)
}

/// Sums `values` by group and scales the sums to an absolute total of one, largest first. Groups
/// whose sum is zero are omitted.
pub(super) fn compute_group_shares<'a>(
    values: impl IntoIterator<Item = (&'a str, f64)>,
) -> Vec<(&'a str, f64)> {
    let mut sums = std::collections::BTreeMap::new();
    values.into_iter().for_each(|(group, value)| *sums.entry(group).or_insert(0.0) += value);
    sums.retain(|_, sum: &mut f64| *sum != 0.0);
    let total: f64 = sums.values().map(|sum| sum.abs()).sum();
    let mut shares: Vec<_> = sums.into_iter().map(|(group, sum)| (group, sum / total)).collect();
    shares.sort_by(|a, b| b.1.total_cmp(&a.1));
    shares
}
