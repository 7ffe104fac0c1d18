//! Spreading a plan over workers.
//!
//! The cases that one kind of worker can run form a queue. Each lane, a thread with one worker,
//! stays with its queue until that is empty, because changing queues costs a process.

use std::collections::{HashSet, VecDeque};
use std::thread;

use memcts_reports::CaseResult;
use parking_lot::Mutex;

use super::judge::spoils_worker;
use super::shutdown::{SHUTDOWN, is_shutdown};
use super::{Executor, Journal, Plan, WorkerSeat};
use crate::{Case, Error, Harness, Isolation, Settings, Target, interrupted};

/// A second worker on a simulated device pays for its start only if this many cases await it.
const CASES_WORTH_A_WORKER: usize = 4;

/// What happens during a run.
#[derive(Debug)]
#[non_exhaustive]
pub enum Event<'a> {
    /// A case is about to run.
    Started(&'a Target, &'a Case),
    /// A result was taken from the journal of an earlier, unfinished run.
    Resumed(CaseResult),
    /// A result is in.
    Finished(CaseResult),
}

struct Backlog<'a> {
    target: &'a Target,
    validation: bool,
    cases: VecDeque<&'a Case>,
    lanes: usize,
    warm_peers: usize,
}

/// What the lanes share, apart from the executor.
struct Board<'a, F> {
    queues: Vec<Backlog<'a>>,
    on_event: F,
    stopped: bool,
}

impl<'a> Plan<'a> {
    /// Runs the cases, and reports each event as it happens. After an interrupt, some cases have no result.
    pub fn execute(
        mut self,
        mut journal: Option<&mut Journal>,
        mut on_event: impl FnMut(Event<'a>) + Send,
    ) -> Result<(), Error> {
        // The shutdown of every target is checked, and journalled like a case.
        let named = self.take_shutdowns();
        let is_shown = |result: &CaseResult| {
            result.case != SHUTDOWN.id()
                || result.status.is_failure()
                || named.iter().any(|target| target.id() == result.target)
        };
        let shutdowns = self.targets.iter().map(|&target| (target, &*SHUTDOWN));
        self.to_run.extend(shutdowns);
        let mut resumed_targets = HashSet::new();
        if let Some(journal) = &mut journal {
            for result in journal.recover(&mut self)?.into_iter().filter(is_shown) {
                resumed_targets.insert(result.target.clone());
                on_event(Event::Resumed(result));
            }
        }
        let to_conclude = self.take_shutdowns();
        for result in self.decided {
            on_event(Event::Finished(result));
        }
        let jobs = self.settings.job_count().min(self.harness.most_workers());
        let lanes = jobs.min(self.to_run.len());
        let executor = Executor::new(self.harness, self.settings);
        let mut queues = queues(self.to_run);
        if self.settings.isolate != Isolation::Case {
            start_early(&mut queues, self.harness, self.settings);
        }
        let board = Mutex::new(Board {
            queues,
            on_event,
            stopped: false,
        });

        let run_one = |target, case, run: &mut dyn FnMut() -> Option<CaseResult>| {
            journal
                .iter()
                .try_for_each(|journal| journal.begin(target, case))?;
            let Some(result) = run() else {
                return journal
                    .iter()
                    .try_for_each(|journal| journal.withdraw(target, case));
            };
            let written = journal
                .iter()
                .try_for_each(|journal| journal.finish(&result));
            if is_shown(&result) {
                (board.lock().on_event)(Event::Finished(result));
            }
            written
        };
        let lane = || {
            let mut seat = WorkerSeat::default();
            let mut current = None;
            loop {
                let Some((target, case)) = board.lock().next(&mut current, &mut seat) else {
                    executor.vacate(&mut seat);
                    return Ok::<_, Error>(());
                };
                run_one(target, case, &mut || executor.run(&mut seat, target, case))
                    .inspect_err(|_| board.lock().stopped = true)?;
            }
        };
        thread::scope(|scope| {
            let lanes: Vec<_> = (0..lanes).map(|_| scope.spawn(lane)).collect();
            let mut ends = lanes.into_iter().map(|lane| lane.join());
            ends.try_for_each(|end| end.unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
        })?;
        to_conclude.into_iter().try_for_each(|target| {
            // The workers of a run that did not finish were killed, so their end is still unknown.
            let try_one_more = resumed_targets.contains(target.id())
                || named.iter().any(|named| named.id() == target.id());
            run_one(target, &SHUTDOWN, &mut || {
                executor.conclude_shutdown(target, try_one_more)
            })
        })
    }

    /// Takes the shutdown case out of the work, and returns the targets that it was planned for.
    fn take_shutdowns(&mut self) -> Vec<&'a Target> {
        let taken = self.to_run.extract_if(.., |(_, case)| is_shutdown(case));
        taken.map(|(target, _)| target).collect()
    }
}

fn queues<'a>(mut work: Vec<(&'a Target, &'a Case)>) -> Vec<Backlog<'a>> {
    // Undefined behaviour goes last, because it may harm the device for the other cases.
    work.sort_by_key(|(target, case)| spoils_worker(target, case));
    let mut queues = Vec::<Backlog>::new();
    for (target, case) in work {
        let validation = case.needs_validation();
        let is_its = |queue: &&mut Backlog| {
            queue.target.id() == target.id() && queue.validation == validation
        };
        match queues.iter_mut().rfind(is_its) {
            Some(queue) => queue.cases.push_back(case),
            None => queues.push(Backlog {
                target,
                validation,
                cases: [case].into(),
                lanes: 0,
                warm_peers: 0,
            }),
        }
    }
    queues
}

/// A process on a real GPU takes longer to start than most cases take to run, so those that are
/// sure to be needed start while other cases run.
fn start_early(queues: &mut [Backlog], harness: &Harness, settings: &Settings) {
    for queue in queues
        .iter_mut()
        .filter(|queue| !queue.target.info().simulated)
    {
        queue.warm_peers = queue
            .cases
            .iter()
            .map(|case| case.peers())
            .max()
            .unwrap_or(0);
        if queue.validation {
            harness.prestart(&settings.launch(queue.target, true));
        }
    }
}

impl<'a, F: FnMut(Event<'a>)> Board<'a, F> {
    /// The next case for the lane that is on queue `current`. A lane that gets none can end. If a
    /// queue is still waiting for a busy device, the lane that is using the device will take it.
    fn next(
        &mut self,
        current: &mut Option<usize>,
        seat: &mut WorkerSeat,
    ) -> Option<(&'a Target, &'a Case)> {
        if self.stopped || interrupted() {
            return None;
        }
        if let Some(emptied) = current.take_if(|&mut index| self.queues[index].cases.is_empty()) {
            self.queues[emptied].lanes -= 1;
        }
        if current.is_none() {
            let index = self.best_queue()?;
            self.queues[index].lanes += 1;
            *current = Some(index);
        }
        let queue = &mut self.queues[(*current)?];
        let case = queue.cases.pop_front()?;
        // Only for the queue's first worker: a later one may be there for a single case.
        seat.warm_peers = std::mem::take(&mut queue.warm_peers);
        (self.on_event)(Event::Started(queue.target, case));
        Some((queue.target, case))
    }

    fn best_queue(&self) -> Option<usize> {
        let is_open = |queue: &Backlog| match queue.target.info().simulated {
            true => queue.cases.len() > queue.lanes * CASES_WORTH_A_WORKER,
            false => {
                let busy = |other: &Backlog| {
                    other.lanes > 0 && other.target.shares_hardware_with(queue.target)
                };
                !queue.cases.is_empty() && !self.queues.iter().any(busy)
            }
        };
        // Real devices first: their work cannot be split, so it decides when the run ends.
        let urgency = |queue: &Backlog| {
            let share = queue.cases.len() / (queue.lanes + 1);
            (!queue.target.info().simulated, queue.lanes == 0, share)
        };
        let open = self
            .queues
            .iter()
            .enumerate()
            .filter(|(_, queue)| is_open(queue));
        open.rev()
            .max_by_key(|(_, queue)| urgency(queue))
            .map(|(index, _)| index)
    }
}
