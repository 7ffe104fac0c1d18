//! Which target of the earlier report each target of the later one is, and whether the two reports
//! belong together at all.

use std::collections::{BTreeMap, BTreeSet};

use memcts_text::{count, one_line};

use crate::nights::TargetView;
use crate::text::date_and_time;
use crate::{Report, Target};

/// An earlier report is not the one that came before this report.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum BaselineError {
    /// It was made later.
    #[error("it is from {}, which is later than these results by {}", date_and_time(*old), span(old - new))]
    #[non_exhaustive]
    Later {
        /// When its last run began, in seconds since 1970-01-01 UTC.
        old: u64,
        /// When this report's did.
        new: u64,
    },
    /// It shares no machine and no device with this report.
    #[error(
        "it is from other machines and devices: it has {}, and these results have {}",
        one_line(old),
        one_line(new)
    )]
    #[non_exhaustive]
    Foreign {
        /// Its first machines and devices.
        old: String,
        /// This report's.
        new: String,
    },
}

impl Report {
    /// Checks that `old` can be the night before this report. Only the runs and the targets count,
    /// so a run can ask before it has a result.
    pub fn check_baseline(&self, old: &Report) -> Result<(), BaselineError> {
        let (before, after) = (TargetView::all(old), TargetView::all(self));
        let machines = |views: &[TargetView]| {
            BTreeSet::from_iter(views.iter().map(|it| it.target.machine.clone()))
        };
        // Every machine has the same software devices, so they prove nothing beside a real one.
        let has_hardware = |views: &[TargetView]| views.iter().any(|it| !it.target.simulated);
        let needs_hardware = has_hardware(&before) && has_hardware(&after);
        let is_same_device = |pair: &Succession| match pair {
            (Some(old), Some(new)) => {
                old.target.device == new.target.device && !(needs_hardware && new.target.simulated)
            }
            _ => false,
        };
        if !before.is_empty()
            && !after.is_empty()
            && machines(&before).is_disjoint(&machines(&after))
            && !pair_targets(&before, &after).iter().any(is_same_device)
        {
            let [old, new] = [&before, &after].map(|it| devices(it));
            return Err(BaselineError::Foreign { old, new });
        }
        let latest = |report: &Report| report.runs.iter().map(|it| it.started).max().unwrap_or(0);
        match (latest(old), latest(self)) {
            (old, new) if new != 0 && new < old => Err(BaselineError::Later { old, new }),
            _ => Ok(()),
        }
    }
}

/// `seconds` in the largest unit that fits, rounded down.
fn span(seconds: u64) -> String {
    let units = [(86_400, "day"), (3_600, "hour"), (60, "minute")];
    let unit = units.into_iter().find(|(length, _)| seconds >= *length);
    let (length, name) = unit.unwrap_or((1, "second"));
    count((seconds / length) as usize, name)
}

/// Names the first few devices, the real ones first.
fn devices(views: &[TargetView]) -> String {
    const NAMED: usize = 3;
    let name = |it: &Target| (it.simulated, format!("{} on {}", it.device, it.machine));
    let all: BTreeSet<_> = views.iter().map(|it| name(it.target)).collect();
    let more = all.len().saturating_sub(NAMED);
    let mut names: Vec<_> = all.into_iter().take(NAMED).map(|it| it.1).collect();
    names.extend((more > 0).then(|| format!("and {more} more")));
    names.join(", ")
}

/// A target in the earlier report and in the later one.
pub(super) type Succession<'a> = (Option<&'a TargetView<'a>>, Option<&'a TargetView<'a>>);

/// Pairs each old target with its new one. Targets that agree in everything are paired first, and
/// then those that agree in less and less. A target that finds no partner was lost or is new.
pub(super) fn pair_targets<'a>(
    old: &'a [TargetView<'a>],
    new: &'a [TargetView<'a>],
) -> Vec<Succession<'a>> {
    let (mut old, mut new) = (
        Vec::from_iter(old),
        Vec::from_iter(new.iter().filter(|it| !it.is_absent())),
    );
    let only_machine = |views: &[&'a TargetView]| {
        let mut present = views.iter().filter(|it| !it.is_absent());
        let machine = &present.next()?.target.machine;
        present
            .all(|it| it.target.machine == *machine)
            .then_some(machine)
    };
    let mut likenesses: Vec<fn(&Target) -> Vec<&str>> = vec![
        |target| target.identity().to_vec(),
        |target| vec![&target.machine, target.local_id(), &target.ur_release],
        |target| vec![&target.machine, target.local_id()],
    ];
    // A hosted runner gets a new name for every run, so a single machine's name is ignored, unless
    // the earlier report remembers that machine as another one.
    let has_returned = |absent: &&TargetView| {
        let place = |it: &'a TargetView| (&it.target.machine, it.target.local_id());
        let (machine, id) = (&absent.target.machine, absent.target.local_id());
        absent.is_absent() && new.iter().any(|it| place(it) == (machine, id))
    };
    let (was, is) = (only_machine(&old), only_machine(&new));
    if was.is_some() && is.is_some() && !old.iter().any(has_returned) {
        likenesses.push(|target| vec![target.local_id(), &target.ur_release]);
        likenesses.push(|target| vec![target.local_id()]);
    }
    let mut pairs = Vec::new();
    for likeness in likenesses {
        let mut groups = BTreeMap::<_, (Vec<_>, Vec<_>)>::new();
        for view in old.drain(..) {
            groups
                .entry(likeness(view.target))
                .or_default()
                .0
                .push(view);
        }
        for view in new.drain(..) {
            groups
                .entry(likeness(view.target))
                .or_default()
                .1
                .push(view);
        }
        for (mut before, after) in groups.into_values() {
            // A target that the earlier report had goes before one that it only remembers.
            before.sort_by_key(|it| it.is_absent());
            let is_clear = match before[..] {
                [] => false,
                [_] => true,
                [first, second, ..] => !first.is_absent() && second.is_absent(),
            };
            match after[..] {
                [after] if is_clear => pairs.push((Some(before.remove(0)), Some(after))),
                _ => new.extend(after),
            }
            old.extend(before);
        }
    }
    pairs.extend(old.into_iter().map(|lost| (Some(lost), None)));
    pairs.extend(new.into_iter().map(|added| (None, Some(added))));
    pairs
}
