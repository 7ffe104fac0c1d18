//! The options that say how cases run.

use std::num::{NonZeroU32, NonZeroUsize};
use std::str::FromStr;
use std::thread;
use std::time::Duration;

use memcts_fixtures::Capability;
use memcts_fixtures::wrapping::Wrapping;
use memcts_reports::{Expectations, Shard, Submission};

use crate::conditions::DEFAULT_SEED;
use crate::worker::WorkerLaunch;
use crate::{Case, Conditions, Selection, Target};

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(60);
const DEFAULT_LARGE_TIMEOUT: Duration = Duration::from_secs(600);

/// Beyond this, workers on the software devices only compete for memory bandwidth.
const MOST_DEFAULT_JOBS: usize = 8;

/// How to run cases.
#[derive(Clone, Debug, clap::Args)]
#[command(
    next_help_heading = "Running",
    args(Conditions::options(Some("Running")))
)]
#[non_exhaustive]
pub struct Settings {
    /// Also run the cases of 2 GiB and more
    #[arg(long)]
    pub large: bool,

    /// Also do on real devices what their library leaves undefined; this may fault the device
    #[arg(long)]
    pub probe_undefined: bool,

    /// Fail a target that lacks this capability, instead of skipping; repeatable
    #[arg(long, value_name = "CAP", value_delimiter = ',')]
    pub require: Vec<Capability>,

    /// The submission mode of the queues that cases do not choose themselves: immediate or batched [default: the library's]
    #[arg(long, value_name = "MODE")]
    pub queues: Option<Submission>,

    /// The deadline of each case, if not the default.
    #[arg(from_global)]
    pub timeout: Option<Duration>,

    /// Run each case N times, with consecutive seeds; mixed results are flaky
    #[arg(long, value_name = "N", default_value_t = NonZeroU32::MIN, value_parser = parse_count::<NonZeroU32>)]
    pub repeat: NonZeroU32,

    /// The seed of the data patterns.
    #[arg(from_global)]
    pub seed: u64,

    /// How many workers run at once; a real device never gets two [default: the cores, up to 8]
    #[arg(long, short, value_name = "N", value_parser = parse_count::<NonZeroUsize>)]
    pub jobs: Option<NonZeroUsize>,

    /// How long a worker lives
    #[arg(long, value_enum, value_name = "WHAT", default_value_t)]
    pub isolate: Isolation,

    /// Run only part I of N; the parts of one command cover every case once
    #[arg(long, value_name = "I/N")]
    pub shard: Option<Shard>,

    /// Print every call of each case, with the library's own output; each case gets a fresh worker
    #[arg(long)]
    pub trace: bool,

    /// Whether the recordings of failures are kept for [`Harness::record_failure`](crate::Harness::record_failure).
    #[arg(skip)]
    pub(crate) keeps_recordings: bool,

    /// The fault to plant in the library.
    #[arg(from_global)]
    pub fault: Option<String>,

    /// Whether a failure is rerun in a fresh worker, to tell if it needs its predecessors or is flaky.
    #[arg(skip = true)]
    pub rerun_failures: bool,

    /// The known failures. A known timeout is no sign of a wedged device.
    #[arg(skip)]
    pub expectations: Expectations,

    #[arg(skip)]
    pub(crate) wrapping: Option<Wrapping>,
}

/// How long a worker lives.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum Isolation {
    /// A worker serves one target until something goes wrong
    #[default]
    Target,
    /// A fresh worker for each case
    Case,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            large: false,
            probe_undefined: false,
            require: Vec::new(),
            queues: None,
            timeout: None,
            repeat: NonZeroU32::MIN,
            seed: DEFAULT_SEED,
            jobs: None,
            isolate: Isolation::default(),
            shard: None,
            trace: false,
            keeps_recordings: false,
            fault: None,
            rerun_failures: true,
            expectations: Expectations::default(),
            wrapping: None,
        }
    }
}

impl Settings {
    pub(super) fn timeout_of(&self, case: &Case) -> Duration {
        let usual = match case.is_large() {
            true => DEFAULT_LARGE_TIMEOUT,
            false => DEFAULT_TIMEOUT,
        };
        self.timeout
            .unwrap_or(self.wrapping.map_or(usual, |it| it.stretch(usual)))
    }

    /// Allows for the wrapper of `selection`. Each rerun would be one more session of a debugger.
    pub(super) fn allow_for_wrapper(&mut self, selection: &Selection) {
        self.wrapping = selection.wrapper().map(|wrapper| wrapper.kind());
        self.rerun_failures &= !self.is_under_debugger();
    }

    pub(super) fn is_under_debugger(&self) -> bool {
        self.wrapping.is_some_and(Wrapping::is_debugger)
    }

    /// How to start a worker for cases on `target`.
    pub(super) fn launch(&self, target: &Target, validation: bool) -> WorkerLaunch {
        WorkerLaunch {
            queues: self.queues,
            ..target.launch(self.fault.as_deref(), validation)
        }
        .seeded(self.seed)
    }

    pub(super) fn job_count(&self) -> usize {
        let cores = || thread::available_parallelism().map_or(1, usize::from);
        self.jobs
            // One more, because many cases sleep while a gate is closed or a peer answers.
            .map_or_else(|| (cores() + 1).min(MOST_DEFAULT_JOBS), usize::from)
    }

    /// The options that decide the results of `cases`, or of any case if there is none; not yet quoted.
    pub(super) fn arguments(&self, cases: &[&Case]) -> Vec<String> {
        let matters =
            |to: &dyn Fn(&Case) -> bool| cases.is_empty() || cases.iter().any(|case| to(case));
        let mut words = Vec::new();
        let mut option = |name: &str, value: String| words.extend([name.to_owned(), value]);
        if let Some(fault) = &self.fault {
            option("--fault", fault.clone());
        }
        if let Some(mode) = self.queues {
            option("--queues", mode.to_string());
        }
        for capability in &self.require {
            if matters(&|case| case.needs().contains(capability)) {
                option("--require", capability.to_string());
            }
        }
        if self.repeat.get() > 1 {
            option("--repeat", self.repeat.to_string());
        }
        option("--seed", self.seed.to_string());
        if self.large && matters(&Case::is_large) {
            words.push("--large".to_owned());
        }
        if self.probe_undefined && matters(&Case::is_undefined) {
            words.push("--probe-undefined".to_owned());
        }
        words
    }

    /// The command that runs `cases` again, in one worker.
    pub(super) fn rerun_command(&self, target: &Target, cases: &[&Case]) -> String {
        let mut words = [&["run".to_owned()], target.arguments()].concat();
        if let Some(timeout) = self.timeout {
            words.extend(["--timeout".to_owned(), timeout.as_secs_f64().to_string()]);
        }
        words.extend(self.arguments(cases));
        if cases.len() > 1 {
            words.extend(["--jobs", "1"].map(str::to_owned));
        }
        words.extend((!cases.is_empty()).then(|| "--exact".to_owned()));
        words.extend(cases.iter().map(|case| case.id().to_owned()));
        target.command(&words)
    }
}

fn parse_count<T: FromStr>(text: &str) -> Result<T, &'static str> {
    text.parse().map_err(|_| "give a whole number, at least 1")
}
