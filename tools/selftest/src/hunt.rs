//! Trying cases against one fault.

use std::collections::HashSet;
use std::sync::Mutex;
use std::time::Duration;

use memcts_harness::{Basis, Case, Harness, Lane, Settings};
use memcts_reports::{CaseResult, Status};

use crate::Plantable;
use crate::baseline::{Baseline, Trial, is_aimed_at};

/// A case counts as hung after this long, plus `SLACK` times its time with no fault.
const PATIENCE: Duration = Duration::from_secs(3);
const SLACK: f64 = 10.0;

/// How often the likely cases are tried. A case gives work that should have waited only a moment
/// to get ahead, and on a busy machine that work may not get its turn.
const TRIES: usize = 3;

/// How many cases to try against a fault. Whatever the depth, a fault survives only when every case
/// has passed on every target.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Depth {
    /// The cases of each rule that the fault is meant to break, until one catches it
    Rule,
    /// Each case of those rules, and the regression case of its bug, until one of its parameters catches it
    #[default]
    Case,
    /// Every case, with every parameter
    All,
}

/// What came of planting one fault.
pub struct Hunted {
    pub fault: Plantable,
    /// The failures that it caused, or else why it does not apply.
    pub catches: Result<Vec<CaseResult>, String>,
}

pub struct Hunt<'a> {
    pub harness: &'a Harness,
    pub baseline: &'a Baseline<'a>,
    pub settings: &'a Settings,
    pub depth: Depth,
    /// The results of the cases that could not be started, with any fault.
    pub not_run: Mutex<Vec<CaseResult>>,
}

impl Hunt<'_> {
    /// `None` if the user interrupted.
    pub fn run(&self, fault: &Plantable) -> Option<Hunted> {
        let trials = match self.baseline.trials(fault) {
            Ok(trials) => trials,
            Err(why) => {
                return Some(Hunted {
                    fault: *fault,
                    catches: Err(why),
                });
            }
        };
        let is_likely = |case: &Case| match self.depth {
            Depth::Rule => is_aimed_at(fault, case),
            Depth::Case => {
                is_aimed_at(fault, case)
                    || case.source().is_some_and(|bug| Some(bug) == fault.source)
            }
            Depth::All => true,
        };
        // A case is likely to do on one target what it does on the others.
        let mut seen = HashSet::new();
        let (likely, rest) = trials
            .into_iter()
            .partition(|trial| is_likely(trial.case) && seen.insert(trial.case.id()));

        let group = |case: &Case| match self.depth {
            Depth::Rule => case.rule().id().to_owned(),
            Depth::Case => format!("{} {}", case.function(), case.rule().id()),
            Depth::All => case.id().to_owned(),
        };
        let mut catches = Vec::new();
        for _ in 0..TRIES {
            if catches.is_empty() {
                catches = self.try_each(fault, Vec::clone(&likely), group)?;
            }
        }
        if catches.is_empty() {
            catches = self.try_each(fault, rest, |_| String::new())?;
        }
        catches.sort_by(|a, b| a.case.cmp(&b.case));
        Some(Hunted {
            fault: *fault,
            catches: Ok(catches),
        })
    }

    /// Runs the trials, except those whose `group` has already caught the fault.
    fn try_each(
        &self,
        fault: &Plantable,
        mut trials: Vec<Trial>,
        group: impl Fn(&Case) -> String,
    ) -> Option<Vec<CaseResult>> {
        // A change of either costs a new worker.
        let worker = |trial: &Trial| (trial.target.id().to_owned(), trial.case.needs_validation());
        trials.sort_by_cached_key(worker);
        let (mut catches, mut settled) = (Vec::new(), HashSet::new());
        for batch in trials.chunk_by(|a, b| worker(a) == worker(b)) {
            let slowest = batch.iter().map(|trial| trial.seconds).fold(0.0, f64::max);
            let deadline = PATIENCE + Duration::from_secs((SLACK * slowest).round() as u64);
            let settings = self.settings(Some(fault), Some(deadline));
            let new_lane = || Lane::new(self.harness, batch[0].target, &settings);
            let mut lane = new_lane();
            for trial in batch {
                if settled.contains(&group(trial.case)) {
                    continue;
                }
                let mut result = lane.run(trial.case)?;
                if result.status == Status::Timeout {
                    // The lane would take a few hangs in a row for a wedged device.
                    lane = new_lane();
                    result = self.confirm_hang(fault, trial, deadline, result)?;
                }
                if result.not_run {
                    // That fails a run, but the fault had no part in it.
                    self.not_run.lock().expect("no hunt panics").push(result);
                } else if result.status.is_failure() {
                    settled.insert(group(trial.case));
                    catches.push(result);
                }
            }
        }
        Some(catches)
    }

    /// A short deadline can pass just because the machine is busy. The timeout stands only if the
    /// case now needs a quarter of that time with no fault; else it gets the usual deadline.
    fn confirm_hang(
        &self,
        fault: &Plantable,
        trial: &Trial,
        deadline: Duration,
        timeout: CaseResult,
    ) -> Option<CaseResult> {
        let run =
            |settings: Settings| Lane::new(self.harness, trial.target, &settings).run(trial.case);
        match run(self.settings(None, Some(deadline / 4)))?.status {
            // A leak is watched for thousands of cycles, which takes far longer than a pass.
            Status::Pass if trial.case.rule().basis() != Basis::Hygiene => Some(timeout),
            _ => run(self.settings(Some(fault), None)),
        }
    }

    fn settings(&self, fault: Option<&Plantable>, timeout: Option<Duration>) -> Settings {
        let mut settings = self.settings.clone();
        settings.fault = fault.map(|fault| fault.name.to_owned());
        settings.timeout = timeout.or(settings.timeout);
        settings
    }
}
