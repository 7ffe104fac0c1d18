//! What `--update-expect` should make an entry say of a result, in the light of earlier nights.

use std::collections::{BTreeSet, HashMap};

use crate::model::nights::{Mark, TargetNights};
use crate::nights::NIGHTS;
use crate::{CaseResult, Report, Status};

/// The statuses that an entry should allow.
#[derive(Clone, Debug, PartialEq)]
pub(super) struct Wanted(pub Vec<Status>);

impl Wanted {
    pub fn is_pass(&self) -> bool {
        self.0 == [Status::Pass]
    }

    pub fn words(&self) -> String {
        Vec::from_iter(self.0.iter().map(|it| it.name())).join(" or ")
    }

    pub fn toml(&self) -> toml_edit::Value {
        match self.0[..] {
            [status] => status.name().into(),
            _ => self.0.iter().map(|it| it.name()).collect(),
        }
    }
}

/// The nights of a report's targets, by id.
pub(super) struct Hindsight<'a>(HashMap<&'a str, &'a TargetNights>);

impl<'a> Hindsight<'a> {
    pub fn of(report: &'a Report) -> Self {
        Self(HashMap::from_iter(
            report.present_nights().map(|it| (&*it.target, it)),
        ))
    }

    /// The share of nights on which the case failed, if it is a known flake.
    pub fn flake_rate(&self, result: &CaseResult) -> Option<f32> {
        self.0.get(&*result.target)?.flake_rate(&result.case)
    }

    /// What the entry of `result` should say, unless it is right as it is.
    pub fn wanted(&self, result: &CaseResult) -> Option<Wanted> {
        let nights = self.0.get(&*result.target);
        let record = nights.and_then(|it| it.records.get(&result.case));
        let allowed = result.expected.as_ref().map_or(&[][..], |it| &it.status);
        if let Some(record) = record.filter(|it| it.flake_rate.is_some())
            && result.status != Status::Skip
        {
            let seen = record.marks.0.iter().filter_map(|mark| mark.status());
            let mut seen: BTreeSet<_> = seen.filter(|&it| it != Status::Skip).collect();
            if seen.remove(&Status::Fail) || seen.contains(&Status::Flaky) {
                seen.remove(&Status::Pass);
                seen.insert(Status::Flaky);
            }
            let is_allowed = |it: &Status| match it {
                Status::Pass if allowed.contains(&Status::Flaky) => true,
                Status::Flaky
                    if allowed.contains(&Status::Pass) && allowed.contains(&Status::Fail) =>
                {
                    true
                }
                status => allowed.contains(status),
            };
            let is_right = seen.iter().all(is_allowed) && !result.is_unexpected();
            return (!is_right).then(|| Wanted(Vec::from_iter(seen)));
        }
        // An entry that allows both is never contradicted by a pass, so only a full record retires it.
        let is_cured = result.status == Status::Pass
            && allowed.iter().any(|it| it.is_failure())
            && nights.is_some_and(|it| it.nights.len() >= NIGHTS)
            && record.is_none_or(|it| has_long_passed(&it.marks.0));
        (result.is_unexpected() || is_cured).then(|| Wanted(vec![result.status]))
    }
}

/// Whether a case never failed, and passed on most nights.
fn has_long_passed(marks: &[Mark]) -> bool {
    let passes = marks.iter().filter(|it| it.status() == Some(Status::Pass));
    passes.count() > marks.len() / 2 && !marks.iter().any(|it| it.is_failure())
}
