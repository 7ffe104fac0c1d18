//! Running cases: decide what runs where, run it in workers, and judge what came of it.

mod bisect;
mod command;
mod executor;
mod hangs;
mod identity;
mod journal;
mod judge;
mod lane;
mod plan;
mod progress;
mod recording;
mod schedule;
mod seat;
mod settings;
mod shutdown;

use memcts_reports::CaseResult;

pub use command::RunCommand;
pub(crate) use command::check_targets;
pub(crate) use executor::Executor;
pub use journal::Journal;
pub(crate) use judge::compared;
pub use lane::Lane;
pub use plan::Plan;
pub(crate) use plan::decide;
pub use schedule::Event;
pub(crate) use seat::WorkerSeat;
pub use settings::{Isolation, Settings};
pub(crate) use shutdown::SHUTDOWN;

use crate::{Case, Error, Harness, Target};

impl Harness {
    /// Runs each case on each target, and returns the results by case, then target. To watch the
    /// results arrive, or to keep a journal, use a [`Plan`].
    pub fn run<'a>(
        &'a self,
        targets: impl IntoIterator<Item = &'a Target>,
        cases: &[&'a Case],
        settings: &'a Settings,
    ) -> Result<Vec<CaseResult>, Error> {
        let mut results = Vec::new();
        Plan::new(self, targets, cases, settings)?.execute(None, |event| {
            if let Event::Finished(result) = event {
                results.push(result);
            }
        })?;
        results.sort_by(|a, b| (&a.case, &a.target).cmp(&(&b.case, &b.target)));
        Ok(results)
    }
}

/// FNV-1a with a final mix. Seeds and shards must not change with Rust's release, as its own hash may.
pub(crate) fn stable_hash(parts: &[&[u8]]) -> u64 {
    let bytes = parts.iter().flat_map(|part| part.iter().chain(&[0]));
    let mut hash = bytes.fold(0xcbf2_9ce4_8422_2325_u64, |hash, &byte| {
        (hash ^ u64::from(byte)).wrapping_mul(0x0100_0000_01b3)
    });
    hash = (hash ^ (hash >> 32)).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    hash ^ (hash >> 32)
}
