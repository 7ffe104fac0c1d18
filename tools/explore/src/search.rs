//! The runner's side: search, then shrink, with every history in a worker.

use std::fmt;
use std::time::{Duration, Instant};

use memcts_harness::{Harness, JobEnd, JobResult, JobSettings, Target, interrupted};

use crate::history::{History, HistoryError, Step};
use crate::jobs::{Beginning, LeakCheck, Replay, Search};
use crate::model::plan_all;
use crate::scope::Scope;
use crate::shrink::shrink;

/// A worker is replaced after this many steps, so that a failure seldom depends on much older ones.
const STEPS_PER_WORKER: usize = 2500;

/// How many fresh workers try a failing history before it counts as not reproducible.
const TRIES: usize = 3;

/// How a history ended badly.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Symptom {
    /// A call failed, or found something that the model does not allow.
    Fail,
    /// The worker died.
    Crash,
    /// It did not finish in time.
    Timeout,
}

impl fmt::Display for Symptom {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&format!("{self:?}").to_uppercase())
    }
}

/// A history that a target gets wrong.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Finding {
    /// The history.
    pub history: History,
    /// How it ends.
    pub symptom: Symptom,
    /// What was found.
    pub found: String,
    /// The first wrong word, the last calls and the worker's output.
    pub result: JobResult,
    /// The index of the step that failed, which may be in the tear-down.
    pub(crate) at: Option<usize>,
}

/// Explores one target.
pub struct Explorer<'a> {
    /// What runs the workers.
    pub harness: &'a Harness,
    /// The target.
    pub target: &'a Target,
    /// The steps that are allowed there.
    pub scope: Scope,
    /// The deadline of each worker, and the fault to plant.
    pub settings: JobSettings,
}

impl Explorer<'_> {
    /// Performs `steps` steps of the histories of `seed`, or fewer if one fails. It calls
    /// `progress` with the number that are done. An error says why the target could not be
    /// explored.
    pub fn search(
        &self,
        seed: u64,
        steps: usize,
        mut progress: impl FnMut(usize),
    ) -> Result<Option<Finding>, HistoryError> {
        let (mut done, mut first) = (0, 0);
        while done < steps {
            let job = Search {
                scope: self.scope.clone(),
                seed,
                first,
                steps: STEPS_PER_WORKER.min(steps - done),
                budget: self.settings.timeout / 10,
            };
            let mut last = None;
            let result =
                self.harness
                    .run_job(self.target, &job, &self.settings, |Beginning(history)| {
                        if !history.count_leaks {
                            progress(done);
                            (done, first) = (done + history.calls(), first + 1);
                        }
                        last = Some(history);
                    });
            let history = last.unwrap_or(History {
                count_leaks: false,
                steps: Vec::new(),
            });
            if let Some(finding) = judge(history, result, None)? {
                return Ok(Some(finding));
            }
        }
        progress(done);
        Ok(None)
    }

    /// Performs `history` in a fresh worker.
    pub fn replay(&self, history: &History) -> Result<Option<Finding>, HistoryError> {
        if let Err(index) = plan_all(&self.scope, &history.steps) {
            return Err(HistoryError(format!(
                "step {} of the history is not valid on {}: it needs a capability or a promise that \
                 the target lacks, or something that no earlier step made",
                index + 1,
                self.target.id()
            )));
        }
        match self.replay_with(history.clone(), LeakCheck::Full, &self.settings)? {
            None if history.steps.is_empty() => Err(HistoryError(
                "the history has no steps, so nothing was tested".to_owned(),
            )),
            found => Ok(found),
        }
    }

    /// Shrinks `finding` for up to `budget`. Returns `None` if the history does not fail again in a
    /// fresh worker, as happens when the failure depends on earlier histories or on timing.
    pub fn shrink(&self, finding: &Finding, budget: Duration) -> Option<Finding> {
        let deadline = Instant::now() + budget;
        let attempt = |history, settings: &_| {
            self.replay_with(history, LeakCheck::Quick, settings)
                .ok()
                .flatten()
        };
        let again = |_| attempt(finding.history.clone(), &self.settings);
        let mut best = (0..TRIES).find_map(again)?;

        // Each candidate that hangs costs its whole deadline. Good ones take milliseconds.
        let mut settings = self.settings.clone();
        if best.symptom == Symptom::Timeout {
            settings.timeout = settings.timeout.min(Duration::from_secs(3));
        }
        let mut steps = best.history.steps.clone();
        steps.truncate(best.at.map_or(usize::MAX, |at| at + 1));
        let (symptom, count_leaks) = (best.symptom, best.history.count_leaks);
        let mut fails = |steps: &[Step]| {
            if Instant::now() >= deadline || interrupted() {
                return false;
            }
            let steps = steps.to_vec();
            let found = attempt(History { count_leaks, steps }, &settings);
            let alike = found.filter(|found| found.symptom == symptom);
            alike.map(|found| best = found).is_some()
        };
        fails(&steps);
        shrink(&self.scope, steps, fails);
        if count_leaks && symptom == Symptom::Fail {
            // The quick check may have led to a cache and away from the leak.
            let proved = self.replay(&best.history).ok().flatten();
            best = proved.unwrap_or_else(|| finding.clone());
        }
        best.history = best.history.renumbered();
        Some(best)
    }

    /// The steps of a finding, a line each, up to the one that failed.
    pub fn narrate(&self, finding: &Finding) -> Vec<String> {
        crate::c::Script::new(&self.scope, &finding.history).narration(finding.at)
    }

    /// A standalone C program that performs `history`, with `about` in its first comment.
    pub fn emit_c(&self, history: &History, about: &str) -> String {
        crate::c::Script::new(&self.scope, history).program(self.target, about)
    }

    fn replay_with(
        &self,
        history: History,
        leak_check: LeakCheck,
        settings: &JobSettings,
    ) -> Result<Option<Finding>, HistoryError> {
        let scope = self.scope.clone();
        let (job, mut at) = (
            Replay {
                scope,
                history,
                leak_check,
            },
            None,
        );
        let result = self
            .harness
            .run_job(self.target, &job, settings, |index| at = Some(index));
        judge(job.history, result, at)
    }
}

fn judge(
    history: History,
    result: JobResult,
    at: Option<usize>,
) -> Result<Option<Finding>, HistoryError> {
    let (symptom, found) = match result.end.clone() {
        JobEnd::Done => return Ok(None),
        JobEnd::Failed(found) => (Symptom::Fail, found),
        JobEnd::Crashed(found) => (Symptom::Crash, found),
        JobEnd::TimedOut(found) => (Symptom::Timeout, found),
        JobEnd::Skipped(why) | JobEnd::NotRun(why) => return Err(HistoryError(why)),
    };
    Ok(Some(Finding {
        history,
        symptom,
        found,
        result,
        at,
    }))
}
