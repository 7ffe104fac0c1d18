//! The run with no fault. A case can catch a fault only where it passes without one.

use memcts_fixtures::Capability;
use memcts_harness::{Basis, Case, Error, Harness, Settings, Target};
use memcts_reports::{CaseResult, Status};

use crate::Plantable;

/// A case, and a target on which it passes.
#[derive(Clone, Copy)]
pub struct Trial<'a> {
    pub case: &'a Case,
    pub target: &'a Target,
    pub seconds: f64,
}

pub struct Baseline<'a> {
    pub targets: &'a [Target],
    cases: Vec<&'a Case>,
    /// By target, then by case.
    pub passes: Vec<Trial<'a>>,
    pub failures: Vec<CaseResult>,
}

impl<'a> Baseline<'a> {
    pub fn run(
        harness: &'a Harness,
        cases: &[&'a Case],
        settings: &'a Settings,
    ) -> Result<Self, Error> {
        let mut cases = cases.to_vec();
        cases.retain(|case| case.rule().basis() != Basis::Unspecified);
        let mut results = harness.run(harness.targets(), &cases, settings)?;
        let mut passes = Vec::new();
        for target in harness.targets() {
            let passed = results
                .iter()
                .filter(|result| result.status == Status::Pass && result.target == target.id());
            passes.extend(passed.filter_map(|result| {
                let case = cases.iter().find(|case| case.id() == result.case)?;
                Some(Trial {
                    case,
                    target,
                    seconds: result.seconds,
                })
            }));
        }
        results.retain(|result| result.status.is_failure());
        Ok(Self {
            targets: harness.targets(),
            cases,
            passes,
            failures: results,
        })
    }

    /// The trials in which `fault` could show, or else why it does not apply.
    pub fn trials(&self, fault: &Plantable) -> Result<Vec<Trial<'a>>, String> {
        let lacked = |target: &Target| {
            let has = |need: &str| match need.parse::<Capability>() {
                Ok(need) => target.info().capabilities.check(need).is_ok(),
                Err(_) => need == Plantable::SIMULATED && target.info().simulated,
            };
            fault.needs.iter().copied().find(|need| !has(need))
        };
        if self.targets.iter().all(|target| lacked(target).is_some()) {
            return Err(format!("no target has {}", fault.needs.join(" with ")));
        }
        let mut trials = self.passes.clone();
        trials.retain(|trial| lacked(trial.target).is_none());

        let was_tried = self.cases.iter().any(|case| is_aimed_at(fault, case));
        if was_tried && !trials.iter().any(|trial| is_aimed_at(fault, trial.case)) {
            return Err(format!(
                "no case of {} passes without it",
                fault.breaks.join(" or ")
            ));
        }
        Ok(trials)
    }
}

/// Whether the case checks a rule that the fault is meant to break.
pub fn is_aimed_at(fault: &Plantable, case: &Case) -> bool {
    fault.breaks.contains(&case.rule().id())
}
