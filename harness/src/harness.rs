//! The targets of one command, and the workers that wait to serve them.

use std::collections::HashMap;
use std::sync::OnceLock;
use std::time::Duration;

use memcts_reports::Absence;
use parking_lot::Mutex;

use crate::process::limits;
use crate::targets::{Discovery, discover};
use crate::worker::{Attempt, End, Worker, WorkerLaunch};
use crate::{Error, Product, Selection, Target};

/// A library gets as long to load, and a device to open, as a case gets to run, but at least this.
pub(crate) const START_LIMIT: Duration = Duration::from_secs(60);

/// The way to run cases ([`run`](Self::run)) and jobs ([`run_job`](Self::run_job)) on targets.
/// Threads may share it.
pub struct Harness {
    product: Product,
    targets: Vec<Target>,
    absences: Vec<Absence>,
    pub(crate) unlisted: Vec<Absence>,
    /// Workers that have loaded a library and opened no device yet.
    spares: Mutex<Vec<Worker>>,
    most_workers: usize,
    /// Why the first job that could not be run could not.
    pub(crate) job_not_run: OnceLock<String>,
    /// By case and target, if the settings ask to keep them.
    pub(crate) recorded_failures: Mutex<HashMap<(String, String), crate::Recorded>>,
}

impl Harness {
    /// Finds the selected targets, in worker processes. The program's `main` must begin with
    /// [`serve_if_child`](crate::serve_if_child).
    pub fn start(product: &Product, selection: &Selection) -> Result<Self, Error> {
        Self::start_within(product, selection, START_LIMIT)
    }

    /// Like [`start`](Self::start), but a library may take `timeout` to load if that is more than
    /// the usual minute.
    pub fn start_within(
        product: &Product,
        selection: &Selection,
        timeout: Duration,
    ) -> Result<Self, Error> {
        let mut most_workers = limits::make_room()?;
        if selection
            .wrapper()
            .is_some_and(|it| it.kind().is_debugger())
        {
            most_workers = 1;
        }
        let Discovery {
            targets,
            absences,
            unlisted,
            spares,
        } = discover(product, selection, timeout.max(START_LIMIT))?;
        Ok(Self {
            product: *product,
            targets,
            absences,
            unlisted,
            spares: Mutex::new(spares),
            most_workers,
            job_not_run: OnceLock::new(),
            recorded_failures: Mutex::default(),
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

    /// How many workers the machine's limits on descriptors and processes allow at once. Under
    /// a debugger, that is one.
    pub fn most_workers(&self) -> usize {
        self.most_workers
    }

    pub(crate) fn product(&self) -> &Product {
        &self.product
    }

    /// Starts a worker that will be needed later. If it cannot start, the error comes when it is needed.
    pub(crate) fn prestart(&self, launch: &WorkerLaunch) {
        if !launch.is_under_debugger() {
            self.spares.lock().extend(Worker::spawn(launch));
        }
    }

    pub(crate) fn dismiss_spares(&self) {
        self.spares.lock().clear();
    }

    /// A worker that has opened `target`, is starting `peers` peers, and has run nothing yet.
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
        let least = launch
            .wrapping()
            .map_or(START_LIMIT, |it| it.stretch(START_LIMIT));
        match worker.open(target, peers, timeout.max(least)) {
            Ok(()) => Ok(worker),
            Err(attempt) if matches!(attempt.end, End::NotRun(_)) => Err(attempt),
            Err(mut attempt) => {
                let why = attempt.end.text();
                attempt.end = End::NotRun(format!("not run: the target did not open: {why}"));
                Err(attempt)
            }
        }
    }
}
