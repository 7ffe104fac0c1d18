//! What a selftest found, as `--json` prints it.

use std::collections::BTreeSet;

use memcts_harness::{Basis, Catalog, Rule};
use memcts_reports::{CaseResult, SCHEMA, Status};
use serde::Serialize;

use crate::Plantable;
use crate::baseline::Baseline;
use crate::hunt::Hunted;

#[derive(Serialize)]
pub struct Findings {
    schema: u32,
    targets: Vec<String>,
    /// The faults that apply. One that nothing caught has survived.
    pub faults: Vec<Planted>,
    pub not_applicable: Vec<Inapplicable>,
    /// The rules that can fail. Empty unless every fault and every case was chosen.
    pub rules: Vec<Coverage>,
    /// The cases, without their parameters, that pass and that no fault made fail. Empty when
    /// `rules` is, and at `--depth rule`.
    pub never_failed: BTreeSet<String>,
    pub failed_without_fault: Vec<Failed>,
    /// The cases that could not be started. They catch nothing, and they fail the selftest.
    pub not_run: Vec<Failed>,
}

#[derive(Serialize)]
pub struct Planted {
    #[serde(flatten)]
    pub fault: Plantable,
    pub caught_by: Vec<String>,
    failures: Vec<Failed>,
}

#[derive(Serialize)]
pub struct Inapplicable {
    name: &'static str,
    reason: String,
}

#[derive(Serialize)]
pub struct Failed {
    pub case: String,
    pub target: String,
    rule: String,
    status: Status,
    pub reason: String,
}

#[derive(Serialize)]
pub struct Coverage {
    pub id: &'static str,
    pub status: Exercise,
    exercised_by: Vec<&'static str>,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Exercise {
    Exercised,
    Unexercised,
    /// None of its cases passes on these targets, or none of its faults applies to them.
    NotApplicable,
}

impl Findings {
    pub fn new(
        catalog: &Catalog,
        baseline: &Baseline,
        hunted: Vec<Hunted>,
        is_whole: bool,
    ) -> Self {
        let aimed_at: Vec<_> = hunted
            .iter()
            .flat_map(|it| it.fault.breaks)
            .copied()
            .collect();
        let mut findings = Self {
            schema: SCHEMA,
            targets: baseline
                .targets
                .iter()
                .map(|target| target.id().to_owned())
                .collect(),
            faults: Vec::new(),
            not_applicable: Vec::new(),
            rules: Vec::new(),
            never_failed: BTreeSet::new(),
            failed_without_fault: baseline.failures.iter().map(Failed::from).collect(),
            not_run: Vec::new(),
        };
        for Hunted { fault, catches } in hunted {
            match catches {
                Ok(catches) => findings.faults.push(Planted {
                    fault,
                    caught_by: catches.iter().map(|catch| catch.case.clone()).collect(),
                    failures: catches.iter().map(Failed::from).collect(),
                }),
                Err(reason) => findings.not_applicable.push(Inapplicable {
                    name: fault.name,
                    reason,
                }),
            }
        }
        if is_whole {
            let can_fail = catalog
                .rules()
                .iter()
                .filter(|rule| rule.basis() != Basis::Unspecified);
            findings.rules = can_fail
                .map(|rule| findings.coverage(rule, baseline, aimed_at.contains(&rule.id())))
                .collect();
            findings.never_failed = baseline
                .passes
                .iter()
                .map(|trial| trial.case.function())
                .collect();
            for id in findings
                .faults
                .iter()
                .flat_map(|planted| &planted.caught_by)
            {
                catalog
                    .case(id)
                    .map(|case| findings.never_failed.remove(&case.function()));
            }
        }
        findings
    }

    fn coverage(&self, rule: &Rule, baseline: &Baseline, has_fault: bool) -> Coverage {
        let id = rule.id();
        let broke_it =
            |planted: &&Planted| planted.failures.iter().any(|failure| failure.rule == id);
        let exercised_by: Vec<_> = self
            .faults
            .iter()
            .filter(broke_it)
            .map(|planted| planted.fault.name)
            .collect();
        let passes = baseline
            .passes
            .iter()
            .any(|trial| trial.case.rule().id() == id);
        let fault_applies = self
            .faults
            .iter()
            .any(|planted| planted.fault.breaks.contains(&id));
        let status = if !exercised_by.is_empty() {
            Exercise::Exercised
        } else if has_fault && !(passes && fault_applies) {
            Exercise::NotApplicable
        } else {
            Exercise::Unexercised
        };
        Coverage {
            id,
            status,
            exercised_by,
        }
    }

    pub fn survivors(&self) -> Vec<&'static str> {
        let survivors = self
            .faults
            .iter()
            .filter(|planted| planted.caught_by.is_empty());
        survivors.map(|planted| planted.fault.name).collect()
    }

    pub fn rules_that_are(&self, status: Exercise) -> Vec<&'static str> {
        self.rules
            .iter()
            .filter(|rule| rule.status == status)
            .map(|rule| rule.id)
            .collect()
    }

    pub fn is_green(&self) -> bool {
        self.not_run.is_empty()
            && self.survivors().is_empty()
            && self.rules_that_are(Exercise::Unexercised).is_empty()
    }
}

impl From<&CaseResult> for Failed {
    fn from(result: &CaseResult) -> Self {
        Self {
            case: result.case.clone(),
            target: result.target.clone(),
            rule: result.rule.clone(),
            status: result.status,
            reason: result.reason().to_owned(),
        }
    }
}
