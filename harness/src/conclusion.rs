//! How a command ends: its report, and what its results amount to.

use std::time::Instant;

use memcts_reports::program::hint;
use memcts_reports::{Report, Run};

use crate::builds::Builds;
use crate::{Error, Harness, Target, catch_interrupts, interrupted};

/// What the results of a command amount to. A command that tested nothing ends in an [`Error`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Conclusion {
    /// Every result is as expected.
    AsExpected,
    /// Some result is not.
    Unexpected,
    /// The user stopped the command.
    Interrupted,
    /// Under `--bisect`: the run says nothing about this build of the library.
    Untestable,
    /// Under `--bisect`: the command is wrong, so no other build would fare better.
    Abandoned,
}

impl Conclusion {
    /// Concludes a command that has come to its end. It needs `tested` to succeed, since finding
    /// nothing wrong proves nothing unless something was tested.
    pub fn new(unexpected: bool, tested: bool, untested: Error) -> Result<Self, Error> {
        match (unexpected, tested) {
            (true, _) => Ok(Self::Unexpected),
            (false, true) => Ok(Self::AsExpected),
            (false, false) => Err(untested),
        }
    }

    /// Concludes from a report. `untested` is the error for one in which nothing ran.
    pub fn of(report: &Report, untested: Error) -> Result<Self, Error> {
        match interrupted() && report.runs.iter().any(|run| run.interrupted) {
            true => Ok(Self::Interrupted),
            false if report.compared_nothing() && !report.fails() => Err(Error::new(
                "--fail-on slowdown had nothing to compare: no benchmark was measured in both reports",
                format!(
                    "name a baseline that holds the results of {}",
                    hint("bench")
                ),
            )),
            false => Self::new(report.fails(), !report.is_empty(), untested),
        }
    }
}

/// The report of a command that is under way.
pub struct Draft {
    /// What is known so far. The command adds its results or benchmarks.
    pub report: Report,
    started: Instant,
}

impl Draft {
    /// Starts the clock. From now on Ctrl-C leaves time to finish the report.
    pub fn begin(seed: u64, fault: Option<String>) -> Self {
        catch_interrupts();
        let mut run = Run::begin(seed);
        run.fault = fault;
        Self {
            report: Report::new(run),
            started: Instant::now(),
        }
    }

    /// Records the targets that are tested, their builds, a fault that their library plants, and the runtimes that have none.
    pub fn describe<'a>(
        &mut self,
        harness: &Harness,
        targets: impl IntoIterator<Item = &'a Target>,
    ) {
        let (run, targets) = (&mut self.report.runs[0], Vec::from_iter(targets));
        run.absences = harness.absences().to_vec();
        run.unlisted = harness.unlisted.clone();
        let planted = targets.iter().find_map(|target| target.planted_fault());
        let faults: Vec<_> = run.fault.as_deref().into_iter().chain(planted).collect();
        run.fault = (!faults.is_empty()).then(|| faults.join(", "));
        self.report.gaps = run.unlisted_gaps().collect();
        let mut builds = Builds::default();
        let describe = |target: &Target| {
            let mut description = target.describe().clone();
            description.builds = builds.of(target);
            description
        };
        self.report.targets = targets.into_iter().map(describe).collect();
    }

    /// Stops the clock, and puts the results in order.
    pub fn finish(mut self, interrupted: bool) -> Report {
        self.report.runs[0].interrupted = interrupted;
        self.report.runs[0].seconds = self.started.elapsed().as_secs_f64();
        self.report.sort();
        self.report
    }
}
