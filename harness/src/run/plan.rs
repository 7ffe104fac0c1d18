//! Which cases run on which targets. No worker takes part, so a skip is known while listing.

use std::collections::BTreeMap;

use memcts_fixtures::{Capability, Failure, Skip};
use memcts_reports::{CaseResult, Status};

use super::judge::{compared, is_reference_promise, result_of};
use super::stable_hash;
use crate::{Case, Error, Harness, Settings, Target};

/// The rule named by the failure of a `--require` that no selected case stands for.
const REQUIRE_RULE: &str = "require";

/// The rule named by the failure of a query that asks what a target is and can do.
const PROBE_RULE: &str = "probe";

/// The work of one run: a result to come for each case on each target.
pub struct Plan<'a> {
    pub(super) harness: &'a Harness,
    pub(super) settings: &'a Settings,
    pub(super) targets: Vec<&'a Target>,
    /// Results that need no worker.
    pub(super) decided: Vec<CaseResult>,
    pub(super) to_run: Vec<(&'a Target, &'a Case)>,
    /// The cases and the options that change results, by name.
    pub(super) options: BTreeMap<String, String>,
}

impl<'a> Plan<'a> {
    /// Plans `cases` on `targets`, or this shard of them.
    pub fn new(
        harness: &'a Harness,
        targets: impl IntoIterator<Item = &'a Target>,
        cases: &[&'a Case],
        settings: &'a Settings,
    ) -> Result<Self, Error> {
        if let Some(fault) = &settings.fault {
            harness.product().check_fault(fault)?;
        }
        if settings.large {
            crate::process::limits::check_room_for_large_cases()?;
        }
        let targets: Vec<_> = targets.into_iter().collect();
        let is_mine = |target: &str, case: &str| {
            settings.shard.is_none_or(|shard| {
                let hash = stable_hash(&[target.as_bytes(), case.as_bytes()]);
                hash % u64::from(shard.count) + 1 == u64::from(shard.index)
            })
        };
        let (mut decided, mut to_run) = (Vec::new(), Vec::new());
        for &target in &targets {
            for &case in cases.iter().filter(|case| is_mine(target.id(), case.id())) {
                match decide(target, case, settings) {
                    Some(result) => decided.push(result),
                    None => to_run.push((target, case)),
                }
            }
            let unmet =
                unmet_requirements(target, cases, settings).chain(failed_queries(target, settings));
            let unmet = unmet.filter(|result| is_mine(&result.target, &result.case));
            decided.extend(unmet.map(|result| compared(result, target, settings)));
        }
        Ok(Self {
            harness,
            settings,
            targets,
            decided,
            to_run,
            options: super::identity::options(settings, cases),
        })
    }

    /// How many results there will be, if no shutdown fails.
    pub fn results(&self) -> usize {
        self.decided.len() + self.to_run.len()
    }

    /// A digest of the selected cases and of the options that change results. The shards of one
    /// command share it.
    pub fn digest(&self) -> String {
        let words = self.options.iter().flat_map(|(name, value)| [name, value]);
        let words: Vec<_> = words.map(String::as_bytes).collect();
        format!("{:016x}", stable_hash(&words))
    }
}

/// The result of a case that is not to run on this target.
pub(crate) fn decide(target: &Target, case: &Case, settings: &Settings) -> Option<CaseResult> {
    let capabilities = &target.info().capabilities;
    let held_back = held_back(target, case, settings);
    let needed = case.needs().iter().map(|&it| capabilities.require(it));
    let unwanted = case
        .lacks()
        .iter()
        .map(|&it| capabilities.offers(it).map(drop));
    let obstacles: Vec<_> = needed.chain(unwanted).filter_map(Result::err).collect();
    // A case that could not have run anyway is an ordinary skip, whatever else stands in its way.
    let ordinary = obstacles
        .iter()
        .find(|it| it.skip_cause().is_some_and(Skip::is_ordinary));

    let is_required = |capability: &&Capability| settings.require.contains(capability);
    let failure = |obstacle: &Failure| match obstacle.skip_cause() {
        // A capability for sharing is of no use where no other process can take part.
        Some(Skip::Missing(peers @ Capability::PeerProcess))
            if obstacles.len() == 1 && !is_required(&&peers) =>
        {
            let required = case.needs().iter().find(is_required)?;
            Some(format!(
                "the required capability {required} cannot be tested across processes: {obstacle}"
            ))
        }
        Some(skip) if skip.is_ordinary() || ordinary.is_none() => {
            forbidden(skip, &obstacle.found, case, settings)
        }
        None if ordinary.is_none() => Some(obstacle.found.clone()),
        _ => None,
    };
    if let (Some(why), None) = (obstacles.iter().find_map(failure), &held_back) {
        let mut result = result_of(target, case, Status::Fail).because(why);
        result.not_run = true;
        result.rerun = Some(settings.rerun_command(target, &[case]));
        return Some(compared(result, target, settings));
    }
    let held_back = held_back.map(Failure::inapplicable);
    let skip = ordinary.or(held_back.as_ref()).or(obstacles.first())?;
    let mut result = result_of(target, case, Status::Skip).because(&skip.found);
    result.skip = skip.skip_cause().map(Into::into);
    Some(compared(result, target, settings))
}

/// Why `--require` makes a failure of this skip, if it does.
pub(super) fn forbidden(skip: Skip, why: &str, case: &Case, settings: &Settings) -> Option<String> {
    match skip {
        Skip::Missing(capability) if settings.require.contains(&capability) => {
            Some(unmet(capability, why))
        }
        _ if skip.is_ordinary() => None,
        _ => {
            let required = settings
                .require
                .iter()
                .find(|it| case.needs().contains(it))?;
            Some(format!(
                "the required capability {required} could not be tested: {why}"
            ))
        }
    }
}

/// A failure for each query that the target answered with an error, whichever cases are selected.
fn failed_queries<'a>(
    target: &'a Target,
    settings: &'a Settings,
) -> impl Iterator<Item = CaseResult> + 'a {
    target.info().failed_queries.iter().map(|(query, error)| {
        let mut result = CaseResult::new(
            format!("{PROBE_RULE}::{query}"),
            target.id(),
            PROBE_RULE,
            Status::Fail,
        );
        result.not_run = true;
        result.rerun = Some(settings.rerun_command(target, &[]));
        result.because(error)
    })
}

/// Why a case does not run although the target may have all that it needs.
fn held_back(target: &Target, case: &Case, settings: &Settings) -> Option<String> {
    let info = target.info();
    let is_harmless = info.simulated || is_reference_promise(target, case);
    if let Some(present) = case
        .lacks()
        .iter()
        .find(|&&c| info.capabilities.check(c).is_ok())
    {
        Some(format!(
            "applies only to a target without the capability {}",
            present.name()
        ))
    } else if case.is_large() && !settings.large {
        Some("belongs to the large tier; --large runs it".to_owned())
    } else if case.is_undefined() && !is_harmless && !settings.probe_undefined {
        Some("undefined behaviour that may fault the device; --probe-undefined runs it".to_owned())
    } else {
        None
    }
}

/// A failure for each required capability that the target lacks and no case would fail for.
fn unmet_requirements<'a>(
    target: &'a Target,
    cases: &'a [&Case],
    settings: &'a Settings,
) -> impl Iterator<Item = CaseResult> + 'a {
    let required = Capability::ALL
        .iter()
        .filter(|c| settings.require.contains(c));
    required.filter_map(move |&capability| {
        let why = target.info().capabilities.check(capability).err()?;
        let stands_for_it = |case: &&Case| {
            case.needs().contains(&capability) && held_back(target, case, settings).is_none()
        };
        if cases.iter().any(stands_for_it) {
            return None;
        }
        let id = format!("{REQUIRE_RULE}::{}", capability.name());
        let mut result = CaseResult::new(id, target.id(), REQUIRE_RULE, Status::Fail);
        result.not_run = true;
        result.rerun = Some(settings.rerun_command(target, &[]));
        Some(result.because(unmet(capability, why)))
    })
}

fn unmet(capability: Capability, why: &str) -> String {
    format!(
        "the required capability {} is missing: {why}",
        capability.name()
    )
}
