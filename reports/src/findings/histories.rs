//! Sets of cases of the suite `combined`, whose ids spell one value of each dimension.

use std::collections::{BTreeMap, BTreeSet};

use serde::Deserialize;

use super::data::Patterns;
use crate::glob;

const PREFIX: &str = "combined::history::";

/// In the order of an id.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Dimension {
    Memory,
    Action,
    Place,
    Queues,
    Manner,
    Shape,
    Past,
    Meanwhile,
}

const DIMENSIONS: usize = Dimension::Meanwhile as usize + 1;

type Values<'a> = [&'a str; DIMENSIONS];

fn values(case: &str) -> Option<Values<'_>> {
    let mut segments = case.strip_prefix(PREFIX)?.split("::");
    let values = std::array::from_fn(|_| segments.next().unwrap_or_default());
    (!values.contains(&"")).then_some(values)
}

/// The cases that have one of the given values in each given dimension. A value that begins with `!` is
/// ruled out instead.
#[derive(Debug, Deserialize)]
pub(super) struct Histories(BTreeMap<Dimension, Patterns>);

impl Histories {
    pub fn contains(&self, case: &str) -> bool {
        let fits = |patterns: &Patterns, value: &str| {
            let mut unwanted = patterns.0.iter().filter_map(|it| it.strip_prefix('!'));
            let only_rules_out = unwanted.clone().count() == patterns.0.len();
            (only_rules_out || patterns.names(value))
                && !unwanted.any(|it| glob::matches(it, value))
        };
        values(case).is_some_and(|values| {
            let mut given = self.0.iter();
            given.all(|(&dimension, patterns)| fits(patterns, values[dimension as usize]))
        })
    }

    /// The positions in an id of the dimensions that are given.
    pub fn dimensions(&self) -> impl Iterator<Item = usize> {
        self.0.keys().map(|&dimension| dimension as usize)
    }
}

/// Few patterns that match the `chosen` cases and no other of `all`. They fix only some of `dimensions`,
/// or else are whole ids.
pub(super) fn patterns(
    chosen: &BTreeSet<&str>,
    all: &[&str],
    dimensions: &BTreeSet<usize>,
) -> Vec<String> {
    let is_allowed =
        |mask: &u32| (0..DIMENSIONS).all(|it| mask >> it & 1 == 0 || dimensions.contains(&it));
    let mut masks = Vec::from_iter((1..1_u32 << DIMENSIONS).filter(is_allowed));
    masks.sort_by_key(|mask| mask.count_ones());
    let all = Vec::from_iter(all.iter().filter_map(|&id| Some((id, values(id)?))));
    let (mut left, mut patterns) = (chosen.clone(), Vec::new());
    for mask in masks {
        let project = |values: &Values<'_>| -> String {
            let shown = |it: usize| if mask >> it & 1 == 1 { values[it] } else { "*" };
            std::array::from_fn::<_, DIMENSIONS, _>(shown).join("::")
        };
        let mut groups = BTreeMap::<_, Vec<_>>::new();
        for (id, values) in &all {
            groups.entry(project(values)).or_default().push(*id);
        }
        for (pattern, members) in groups {
            let gain = members.iter().filter(|id| left.contains(*id)).count();
            if gain > 1 && members.iter().all(|id| chosen.contains(id)) {
                left.retain(|id| !members.contains(id));
                patterns.push(format!("{PREFIX}{pattern}"));
            }
        }
    }
    patterns.sort();
    patterns.extend(left.into_iter().map(str::to_owned));
    patterns
}
