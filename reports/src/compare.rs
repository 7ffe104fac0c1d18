//! `--against`: what changed between two reports.

use std::collections::{BTreeMap, HashMap};

use crate::text::brief;
use crate::{CaseResult, Change, ChangeKind, Comparison, Report, Status, Target, Verdict};

impl Report {
    /// Notes in [`comparison`](Self::comparison) what changed since `old`.
    pub fn compare_with(&mut self, old: &Report) {
        let pairs = pair_targets(&old.targets, &self.targets);
        let mut changes = Vec::new();
        for (before, after) in &pairs {
            changes.extend(target_changes(*before, *after));
        }
        let successors = pairs
            .iter()
            .filter_map(|(before, after)| Some(((*before)?.id.as_str(), (*after)?.id.as_str())));
        let successors: HashMap<_, _> = successors.collect();
        let mut earlier = HashMap::with_capacity(old.results.len());
        for result in &old.results {
            if let Some(&target) = successors.get(result.target.as_str()) {
                earlier.insert((result.case.as_str(), target), result);
            }
        }
        for after in &self.results {
            let (case, target) = (after.case.as_str(), after.target.as_str());
            let before = earlier.remove(&(case, target));
            if let Some(kind) = kind_of_change(before, after) {
                let states = [before, Some(after)].map(describe);
                changes.push(change(kind, target, case, states));
            }
        }
        for ((case, target), before) in earlier {
            if before.status != Status::Skip {
                let states = [Some(before), None].map(describe);
                changes.push(change(ChangeKind::LostResult, target, case, states));
            }
        }
        changes
            .sort_by(|a, b| (a.kind, &a.subject, &a.target).cmp(&(b.kind, &b.subject, &b.target)));
        let since = old.runs.iter().map(|run| run.started).min().unwrap_or(0);
        self.comparison = Some(Comparison { since, changes });
    }
}

fn change(kind: ChangeKind, target: &str, subject: &str, states: [impl Into<String>; 2]) -> Change {
    let [before, after] = states.map(Into::into);
    Change {
        kind,
        target: target.to_owned(),
        subject: subject.to_owned(),
        before,
        after,
    }
}

fn kind_of_change(before: Option<&CaseResult>, after: &CaseResult) -> Option<ChangeKind> {
    let Some(before) = before else {
        return after.status.is_failure().then_some(ChangeKind::NewFailure);
    };
    Some(match (before.status, after.status) {
        (Status::Observed, Status::Observed) if before.reason != after.reason => {
            ChangeKind::ChangedObservation
        }
        (old, new) if old == new && is_known(before) && after.is_unexpected() => {
            ChangeKind::ChangedFailure
        }
        // The message of a failure varies with addresses and seeds; an expectation can pin it.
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

fn describe(result: Option<&CaseResult>) -> String {
    match result {
        None => "no result".to_owned(),
        Some(result) if result.reason().is_empty() => result.status.to_string(),
        Some(result) if is_known(result) => {
            format!("known {}: {}", result.status, brief(result.reason()))
        }
        Some(result) => format!("{}: {}", result.status, brief(result.reason())),
    }
}

fn target_changes(before: Option<&Target>, after: Option<&Target>) -> Vec<Change> {
    use ChangeKind::*;
    let whole = |kind, target: &Target, states| change(kind, &target.id, &target.device, states);
    let (before, after) = match (before, after) {
        (Some(before), Some(after)) => (before, after),
        (Some(lost), None) => return vec![whole(LostTarget, lost, ["present", "absent"])],
        (None, Some(new)) => return vec![whole(NewTarget, new, ["absent", "present"])],
        (None, None) => return Vec::new(),
    };
    let mut changes = Vec::new();
    for name in before
        .capabilities
        .symmetric_difference(&after.capabilities)
    {
        let is_new = after.capabilities.contains(name);
        let kind = if is_new {
            NewCapability
        } else {
            LostCapability
        };
        let state = |target: &Target| match target.lacks.get(name) {
            _ if target.capabilities.contains(name) => "present".to_owned(),
            Some(why) => brief(why),
            None => "absent".to_owned(),
        };
        changes.push(change(kind, &after.id, name, [before, after].map(state)));
    }
    for (name, old, new) in [
        ("device", &before.device, &after.device),
        ("driver", &before.driver, &after.driver),
        ("UR release", &before.ur_release, &after.ur_release),
    ] {
        changes.extend((old != new).then(|| change(ChangedTarget, &after.id, name, [old, new])));
    }
    changes
}

type Succession<'a> = (Option<&'a Target>, Option<&'a Target>);

/// Pairs each old target with its new one. Targets that agree in everything are paired first, and
/// then those that agree in less and less. A target that finds no partner was lost or is new.
fn pair_targets<'a>(old: &'a [Target], new: &'a [Target]) -> Vec<Succession<'a>> {
    let one_machine = |targets: &[Target]| {
        targets
            .windows(2)
            .all(|pair| pair[0].machine == pair[1].machine)
    };
    let mut likenesses: Vec<fn(&Target) -> Vec<&str>> = vec![
        |target| target.identity().to_vec(),
        |target| vec![&target.machine, target.local_id(), &target.ur_release],
        |target| vec![&target.machine, target.local_id()],
    ];
    // A hosted runner gets a new name for every run, so a single machine's name is ignored.
    if one_machine(old) && one_machine(new) {
        likenesses.push(|target| vec![target.local_id(), &target.ur_release]);
        likenesses.push(|target| vec![target.local_id()]);
    }
    let (mut old, mut new) = (Vec::from_iter(old), Vec::from_iter(new));
    let mut pairs = Vec::new();
    for likeness in likenesses {
        let mut groups = BTreeMap::<_, (Vec<_>, Vec<_>)>::new();
        old.drain(..)
            .for_each(|target| groups.entry(likeness(target)).or_default().0.push(target));
        new.drain(..)
            .for_each(|target| groups.entry(likeness(target)).or_default().1.push(target));
        for (before, after) in groups.into_values() {
            if let ([before], [after]) = (&before[..], &after[..]) {
                pairs.push((Some(*before), Some(*after)));
            } else {
                old.extend(before);
                new.extend(after);
            }
        }
    }
    pairs.extend(old.into_iter().map(|lost| (Some(lost), None)));
    pairs.extend(new.into_iter().map(|added| (None, Some(added))));
    pairs
}
