//! What changed in the results of one target.

use super::change;
use crate::merge::SHUTDOWN_CASE;
use crate::model::nights::{Mark, TargetNights};
use crate::nights::TargetView;
use crate::text::brief;
use crate::{CaseResult, Change, ChangeKind, Status, Verdict};

/// A target as the earlier report has it, and its nights up to then.
type Past<'a> = (&'a TargetView<'a>, &'a TargetNights);

/// The changes in the cases that have a result `tonight`, the last of `nights`.
pub(super) fn changes(
    past: Option<Past>,
    tonight: &TargetView,
    nights: &TargetNights,
) -> Vec<Change> {
    let results = tonight.results.values();
    let changes = results.filter_map(|after| change_of(past, after, nights));
    changes.collect()
}

/// The cases that had a result and have none. That is a regression if the report `has_gaps`, since
/// a shard that died may hide anything.
pub(super) fn lost(last: &TargetView, tonight: &TargetView, has_gaps: bool) -> Vec<Change> {
    let is_lost =
        |it: &&&CaseResult| it.status != Status::Skip && !tonight.results.contains_key(&*it.case);
    let lost = last.results.values().filter(is_lost).map(|before| {
        let states = [describe(before), "no result".to_owned()];
        Change {
            regression: has_gaps && before.case != SHUTDOWN_CASE,
            ..change(
                ChangeKind::LostResult,
                &tonight.target.id,
                &before.case,
                states,
            )
        }
    });
    lost.collect()
}

fn change_of(past: Option<Past>, after: &CaseResult, nights: &TargetNights) -> Option<Change> {
    use ChangeKind::*;
    let case = after.case.as_str();
    let before = past.and_then(|(last, _)| last.results.get(case).copied());
    let marks = || past.map_or_else(Vec::new, |(last, earlier)| last.marks(earlier, case));
    // After a night without the case, or with its machine down, the last result on record counts.
    let status = match before {
        Some(before) if !before.not_run || after.not_run => Some(before.status),
        _ => marks().iter().rev().find_map(|mark| mark.status()),
    };
    let mut kind = match before {
        Some(before) if before.not_run && !after.status.is_failure() => {
            kind_of_change(Some(before.status), after.status)
        }
        Some(before) if status == Some(after.status) => match after.status {
            Status::Observed if !before.not_run && before.reason != after.reason => {
                Some(ChangedObservation)
            }
            // The message of a failure varies with addresses and seeds; an expectation can pin it.
            _ => (is_known(before) && after.is_unexpected()).then_some(ChangedFailure),
        },
        _ => kind_of_change(status, after.status),
    };
    let mut was = match (before, status) {
        _ if kind.is_none() && !after.status.is_failure() => return None,
        (Some(before), _) => describe(before),
        (None, Some(status)) => format!("{status}, when it last had a result"),
        (None, None) => "no result".to_owned(),
    };
    let was_flake = past.is_some_and(|(_, earlier)| earlier.flake_rate(case).is_some());
    let is_flake = nights.flake_rate(case).is_some();
    let flipped = matches!(kind, Some(NewFailure | Fix))
        || (kind == Some(ChangedFailure) && after.verdict() != Verdict::Different);
    if is_flake && flipped && is_familiar(Mark::of(after), &marks()) {
        kind = Some(Flake);
    } else if was_flake && !is_flake && after.status.is_failure() && kind != Some(NewFailure) {
        was = "a known flake, which has now failed too many nights in a row".to_owned();
        kind = Some(NewFailure);
    }
    let kind = kind?;
    let regression = match kind {
        NewFailure => after.is_unexpected(),
        NewSkip => after.expected.is_none() || after.is_unexpected(),
        // The entry that excused the old failure does not excuse this one.
        ChangedFailure => before.is_some_and(is_known) && after.verdict() == Verdict::Different,
        _ => false,
    };
    Some(Change {
        regression,
        ..change(kind, &after.target, case, [was, describe(after)])
    })
}

/// Whether a flake has ended like this before. One that has only ever failed may not start to crash.
fn is_familiar(mark: Mark, earlier: &[Mark]) -> bool {
    use Status::{Fail, Flaky};
    match mark.status() {
        None => false,
        Some(Fail | Flaky) => [Fail, Flaky]
            .iter()
            .any(|&it| earlier.contains(&Mark::Ended(it))),
        Some(status) => !status.is_failure() || earlier.contains(&mark),
    }
}

pub(super) fn kind_of_change(before: Option<Status>, after: Status) -> Option<ChangeKind> {
    let Some(before) = before else {
        return after.is_failure().then_some(ChangeKind::NewFailure);
    };
    Some(match (before, after) {
        (old, new) if old == new => return None,
        (old, new) if old.is_failure() && new.is_failure() => ChangeKind::ChangedFailure,
        (_, new) if new.is_failure() => ChangeKind::NewFailure,
        (_, Status::Skip) => ChangeKind::NewSkip,
        (old, _) if old.is_failure() => ChangeKind::Fix,
        (Status::Skip, _) => ChangeKind::NoLongerSkipped,
        _ => ChangeKind::ChangedObservation,
    })
}

fn is_known(result: &CaseResult) -> bool {
    result.verdict() == Verdict::KnownFailure
}

fn describe(result: &CaseResult) -> String {
    match result.reason() {
        "" => result.status.to_string(),
        reason if is_known(result) => format!("known {}: {}", result.status, brief(reason)),
        reason => format!("{}: {}", result.status, brief(reason)),
    }
}
