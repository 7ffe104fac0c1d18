//! Running cases one at a time, in the caller's order.

use memcts_reports::CaseResult;

use super::{Executor, WorkerSeat, decide};
use crate::{Case, Harness, Settings, Target};

/// One target and one worker, which is started on demand and replaced as in any run. The caller
/// sees to it that two lanes do not share a real device.
pub struct Lane<'a> {
    executor: Executor<'a>,
    seat: WorkerSeat<'a>,
    target: &'a Target,
    settings: &'a Settings,
}

impl<'a> Lane<'a> {
    /// Starts no process yet. The settings' `jobs` and `shard` play no part.
    pub fn new(harness: &'a Harness, target: &'a Target, settings: &'a Settings) -> Self {
        Self {
            executor: Executor::new(harness, settings),
            seat: WorkerSeat::default(),
            target,
            settings,
        }
    }

    /// The case's result, which may be a skip; `None` if the user interrupted.
    pub fn run(&mut self, case: &'a Case) -> Option<CaseResult> {
        decide(self.target, case, self.settings)
            .or_else(|| self.executor.run(&mut self.seat, self.target, case))
    }
}
