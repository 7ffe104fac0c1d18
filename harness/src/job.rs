//! Jobs: work other than a case that needs a device, and so must happen in a worker.

use std::collections::BTreeMap;
use std::time::Duration;

use memcts_fixtures::{Device, Outcome, Skip};
use memcts_reports::{Diagnosis, Status};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::worker::{Attempt, End, Task, Worker, WorkerLaunch};
use crate::{Error, Harness, Target};

/// Work that is sent to a fresh worker, and sends messages back while it runs. Register the type
/// with [`job!`](crate::job!).
pub trait Job: Serialize + DeserializeOwned + 'static {
    /// What the job tells the runner. A message that was sent arrives even if the job then crashes.
    type Message: Serialize + DeserializeOwned;

    /// Runs in the worker.
    fn run(self, gpu: &Device, send: &mut dyn FnMut(Self::Message)) -> Outcome;
}

/// Registers a type that implements [`Job`], so that workers can run it.
#[macro_export]
macro_rules! job {
    ($job:ty) => {
        $crate::__private::inventory::submit! { $crate::__private::Registration::of::<$job>() }
    };
}

type Erased = fn(Value, &Device, &mut dyn FnMut(Value)) -> Outcome;

#[doc(hidden)]
pub struct Registration {
    name: fn() -> &'static str,
    run: Erased,
}

inventory::collect!(Registration);

impl Registration {
    pub const fn of<J: Job>() -> Self {
        Self {
            name: std::any::type_name::<J>,
            run: |input, gpu, send| {
                from_value::<J>(input).run(gpu, &mut |sent| send(to_value(&sent)))
            },
        }
    }

    pub(crate) fn find(name: &str) -> Erased {
        let found = inventory::iter::<Self>
            .into_iter()
            .find(|job| (job.name)() == name);
        found
            .unwrap_or_else(|| panic!("{name} is not registered: add `job!({name});`"))
            .run
    }
}

fn to_value(value: &impl Serialize) -> Value {
    serde_json::to_value(value).expect("a job and its messages can be written as JSON")
}

fn from_value<T: DeserializeOwned>(value: Value) -> T {
    serde_json::from_value(value).expect("a job and its messages survive a trip through JSON")
}

/// How to run a job.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct JobSettings {
    /// How long the job may take, the worker's start aside.
    pub timeout: Duration,
    /// The seed of the device's patterns.
    pub seed: u64,
    /// The fault to plant in the worker and its peers.
    pub fault: Option<String>,
    /// Whether UR's parameter validation layer is on.
    pub validation: bool,
}

impl JobSettings {
    /// No fault and no validation.
    pub fn within(timeout: Duration) -> Self {
        Self {
            timeout,
            seed: crate::conditions::DEFAULT_SEED,
            fault: None,
            validation: false,
        }
    }

    pub(crate) fn launch(&self, target: &Target) -> WorkerLaunch {
        target
            .launch(self.fault.as_deref(), self.validation)
            .seeded(self.seed)
    }
}

/// How a job ended, with the evidence.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct JobResult {
    /// How it ended.
    pub end: JobEnd,
    /// Why it was skipped, if it was.
    pub skip: Option<Skip>,
    /// What it attached, by kind.
    pub attachments: BTreeMap<String, Vec<Value>>,
    /// The worker's output, and after a bad end the last UR calls and the kernel log's GPU lines.
    pub diagnosis: Diagnosis,
    /// How long it took, the worker's start aside.
    pub seconds: f64,
}

/// How a job ended. The text says what happened.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum JobEnd {
    /// It returned `Ok`.
    Done,
    /// It returned a skip.
    Skipped(String),
    /// It returned a failure, or panicked.
    Failed(String),
    /// The worker died.
    Crashed(String),
    /// It missed its deadline, and the worker was killed.
    TimedOut(String),
    /// The target did not open, or the user interrupted.
    NotRun(String),
}

impl JobEnd {
    /// The status and the reason, as a case that ended in this way would have them.
    pub fn judged(&self) -> (Status, &str) {
        match self {
            Self::Done => (Status::Pass, ""),
            Self::Skipped(why) => (Status::Skip, why),
            Self::Failed(why) | Self::NotRun(why) => (Status::Fail, why),
            Self::Crashed(why) => (Status::Crash, why),
            Self::TimedOut(why) => (Status::Timeout, why),
        }
    }
}

/// Runs `job` in `worker`, and shuts that down.
pub(crate) fn perform<J: Job>(
    mut worker: Worker,
    job: &J,
    settings: &JobSettings,
    on_message: &mut dyn FnMut(J::Message),
) -> Attempt {
    let task = Task::Job {
        name: std::any::type_name::<J>().to_owned(),
        input: to_value(job),
    };
    let mut receive = |message| on_message(from_value(message));
    let attempt = worker.perform(task, settings.seed, settings.timeout, &mut receive);
    worker
        .shut_down(settings.timeout)
        .map_or_else(|shutdown| *shutdown, |()| attempt)
}

impl Harness {
    /// Runs `job` in a fresh worker on `target`, and passes each message on as it arrives. The
    /// worker and its peers then shut down, and if that goes wrong, so does the job.
    pub fn run_job<J: Job>(
        &self,
        target: &Target,
        job: &J,
        settings: &JobSettings,
        mut on_message: impl FnMut(J::Message),
    ) -> JobResult {
        let attempt = match self.fresh_worker(target, &settings.launch(target), 0, settings.timeout)
        {
            Err(attempt) => *attempt,
            Ok(worker) => perform(worker, job, settings, &mut on_message),
        };
        if let End::NotRun(why) = &attempt.end {
            self.job_not_run
                .get_or_init(|| format!("{}: {why}", target.id()));
        }
        JobResult {
            skip: match attempt.end {
                End::Skipped(skip, _) => Some(skip),
                _ => None,
            },
            attachments: attempt.attachments,
            end: match attempt.end {
                End::Held | End::Observed(_) => JobEnd::Done,
                End::Skipped(_, text) => JobEnd::Skipped(text),
                End::Failed(text) => JobEnd::Failed(text),
                End::Crashed(text) => JobEnd::Crashed(text),
                End::TimedOut(text) => JobEnd::TimedOut(text),
                End::NotRun(text) => JobEnd::NotRun(text),
            },
            diagnosis: attempt.diagnosis,
            seconds: attempt.seconds,
        }
    }

    /// Fails if some job ended as [`JobEnd::NotRun`], for example because its device was gone.
    pub fn expect_all_jobs_ran(&self) -> Result<(), Error> {
        self.job_not_run
            .get()
            .map_or(Ok(()), |why| Err(Error::plain(why)))
    }
}
