//! What the runner asks of workers.

use std::time::{Duration, Instant};

use memcts_fixtures::{Device, Outcome, expect_no_growth, expect_no_leak};
use memcts_harness::{Job, job};
use serde::{Deserialize, Serialize};

use crate::history::{History, Step};
use crate::model::{plan_all, repair};
use crate::perform::Performer;
use crate::scope::{Avoid, Scope};

/// How many repeats of a history make one window of the leak count.
const LEAK_CYCLES: usize = 8;

/// One history in this many is repeated to look for leaks of mappings and heap, which caches make
/// too noisy to judge from one pass. Descriptors are counted after every history.
const REPEAT_ONE_IN: u64 = 32;

/// Performs the histories of `seed`, from the `first`, until `steps` steps are done.
#[derive(Serialize, Deserialize)]
pub(crate) struct Search {
    pub scope: Scope,
    pub seed: u64,
    pub first: u64,
    pub steps: usize,
    /// No history begins after this long, so that a slow target is not taken for one that hangs.
    pub budget: Duration,
}

/// Sent before a history is performed, so that the runner has it even after a crash.
#[derive(Serialize, Deserialize)]
pub(crate) struct Beginning(pub History);

job!(Search);

impl Job for Search {
    type Message = Beginning;

    fn run(self, gpu: &Device, send: &mut dyn FnMut(Beginning)) -> Outcome {
        let (scope, mut performer) = (&self.scope, Performer::new(&self.scope, gpu));
        let (mut done, mut nth) = (0, self.first);
        let start = Instant::now();
        while done < self.steps && (done == 0 || start.elapsed() < self.budget) {
            let mut history = crate::generate::history(scope, self.seed, nth);
            history.steps.truncate(self.steps - done);
            (done, nth) = (done + history.steps.len(), nth + 1);
            let lasting = history
                .steps
                .iter()
                .filter(|it| !matches!(it, Step::Exit { .. } | Step::Kill { .. }));
            let repeated = History {
                count_leaks: true,
                steps: repair(scope, lasting.copied()),
            };
            let counts = scope.allows(Avoid::Leaks) && repeated.steps == history.steps;

            send(Beginning(history.clone()));
            if !counts {
                replay(
                    scope,
                    &mut performer,
                    &history,
                    LeakCheck::Full,
                    &mut |_| {},
                )?;
                continue;
            }
            // A runtime opens some descriptors on first use and keeps them, so only growth in two
            // passes is suspect.
            let suspect = gains_descriptors(scope, &mut performer, &history)?
                && gains_descriptors(scope, &mut performer, &history)?;
            if suspect || nth.is_multiple_of(REPEAT_ONE_IN) {
                send(Beginning(repeated.clone()));
                replay(
                    scope,
                    &mut performer,
                    &repeated,
                    LeakCheck::Full,
                    &mut |_| {},
                )?;
            }
        }
        Ok(())
    }
}

/// Performs `history`, and tells whether some process then has more descriptors than before.
fn gains_descriptors(
    scope: &Scope,
    performer: &mut Performer<'_>,
    history: &History,
) -> Outcome<bool> {
    let devices = performer.devices()?;
    let descriptors = |device: &Device| Ok(device.usage()?.descriptors);
    let count = || devices.iter().map(descriptors).collect::<Outcome<Vec<_>>>();
    let before = count()?;
    replay(scope, performer, history, LeakCheck::Full, &mut |_| {})?;
    Ok(std::iter::zip(before, count()?).any(|(before, after)| after > before))
}

/// How long a history that counts leaks is repeated while something grows.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) enum LeakCheck {
    /// Until any cache would have filled.
    Full,
    /// A few windows, which is enough to choose between candidates while shrinking.
    Quick,
}

/// Performs one valid history, and sends the index of each step before taking it.
#[derive(Serialize, Deserialize)]
pub(crate) struct Replay {
    pub scope: Scope,
    pub history: History,
    pub leak_check: LeakCheck,
}

job!(Replay);

impl Job for Replay {
    type Message = usize;

    fn run(self, gpu: &Device, send: &mut dyn FnMut(usize)) -> Outcome {
        let performer = &mut Performer::new(&self.scope, gpu);
        replay(&self.scope, performer, &self.history, self.leak_check, send)
    }
}

fn replay(
    scope: &Scope,
    performer: &mut Performer<'_>,
    history: &History,
    leak_check: LeakCheck,
    begin: &mut dyn FnMut(usize),
) -> Outcome {
    let (plan, _) = plan_all(scope, &history.steps).expect("only valid histories reach a worker");
    if !history.count_leaks {
        return performer.perform(&plan, begin);
    }
    let devices = performer.devices()?;
    let (watched, cycle) = (Vec::from_iter(&devices), || {
        performer.perform(&plan, &mut |_| {})
    });
    match leak_check {
        LeakCheck::Full => expect_no_leak(&watched, LEAK_CYCLES, cycle),
        LeakCheck::Quick => expect_no_growth(&watched, LEAK_CYCLES, cycle),
    }
}
