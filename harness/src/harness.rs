//! The targets of one command, and the workers that wait to serve them.

use std::time::Duration;

use memcts_reports::Absence;
use parking_lot::Mutex;

use crate::targets::{Discovery, discover};
use crate::worker::{Attempt, End, Worker, WorkerLaunch};
use crate::{Error, Product, Selection, Target};

/// How long a library may take to load, or a device to open, however short the cases' deadline.
const START_LIMIT: Duration = Duration::from_secs(60);

/// The way to run cases ([`run`](Self::run)) and jobs ([`run_job`](Self::run_job)) on targets.
/// Threads may share it.
pub struct Harness {
    product: Product,
    targets: Vec<Target>,
    absences: Vec<Absence>,
    /// Workers that have loaded a library and opened no device yet.
    spares: Mutex<Vec<Worker>>,
}

impl Harness {
    /// Finds the selected targets, in worker processes. The program's `main` must begin with
    /// [`serve_if_child`](crate::serve_if_child).
    pub fn start(product: &Product, selection: &Selection) -> Result<Self, Error> {
        let Discovery {
            targets,
            absences,
            spares,
        } = discover(product, selection, START_LIMIT)?;
        Ok(Self {
            product: *product,
            targets,
            absences,
            spares: Mutex::new(spares),
        })
    }

    /// The selected targets: the reference's, then each library's.
    pub fn targets(&self) -> &[Target] {
        &self.targets
    }

    /// The runtimes that have no device, and why.
    pub fn absences(&self) -> &[Absence] {
        &self.absences
    }

    pub(crate) fn product(&self) -> &Product {
        &self.product
    }

    /// Has a worker load its library now, for later. If it cannot start, that shows then.
    pub(crate) fn prestart(&self, launch: &WorkerLaunch) {
        self.spares.lock().extend(Worker::spawn(launch));
    }

    pub(crate) fn dismiss_spares(&self) {
        self.spares.lock().clear();
    }

    /// A worker that has opened `target` and done nothing else, but to start `peers` peers.
    pub(crate) fn fresh_worker(
        &self,
        target: &Target,
        launch: &WorkerLaunch,
        peers: usize,
        timeout: Duration,
    ) -> Result<Worker, Box<Attempt>> {
        let spare = self
            .spares
            .lock()
            .extract_if(.., |spare| spare.launch() == launch)
            .next();
        let worker = spare.map_or_else(|| Worker::spawn(launch), Ok);
        let mut worker = worker.map_err(|why| Attempt::from(End::NotRun(why)))?;
        match worker.open(target.info().address, peers, timeout.max(START_LIMIT)) {
            Ok(()) => Ok(worker),
            Err(mut attempt) => {
                let why = attempt.end.text();
                attempt.end = End::NotRun(format!("not run: the target did not open: {why}"));
                Err(attempt)
            }
        }
    }
}
