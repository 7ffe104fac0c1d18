//! `memcts repro`: scenarios for someone with a bug and no knowledge of this suite.
//!
//! Each runs in workers of its own, and ends in a [`Document`] that shows its steps and a plain
//! [`Verdict`], on a terminal or as Markdown to attach to an issue.

mod c;
mod command;
mod connection;
mod document;
mod ipc;
mod memory;
mod size;
mod steps;
mod zero_import;

use std::time::Duration;

pub use command::ReproCommand;
pub use document::Document;
use memcts_fixtures::Size;
use memcts_harness::{Harness, Job, JobEnd, JobResult, JobSettings, Recorded, Target};
use memcts_reports::Run;
pub use memory::check_room;
pub use size::parse_size;

/// What can be reproduced.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
#[non_exhaustive]
pub enum Scenario {
    /// A kernel reads zeros from imported host memory
    ZeroImport,
    /// How memory gets from one device or context to another, claimed beside measured
    Connection,
    /// An event shared between two processes
    IpcEvent,
    /// Physical memory shared between two processes
    IpcPhysMem,
}

impl Scenario {
    /// How the command line spells it.
    pub fn name(self) -> &'static str {
        match self {
            Self::ZeroImport => "zero-import",
            Self::Connection => "connection",
            Self::IpcEvent => "ipc-event",
            Self::IpcPhysMem => "ipc-phys-mem",
        }
    }
}

/// How a scenario ended on a target. A later variant is the more important finding.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Verdict {
    /// The target or the machine does not allow it.
    NotRun,
    /// Everything that is promised held.
    Kept,
    /// Everything that is promised held, and yet the reported symptom showed.
    Reproduced,
    /// A promise was broken.
    Broken,
}

/// A scenario and how to run it.
#[derive(Clone, Debug)]
pub struct Repro {
    /// What to reproduce.
    pub scenario: Scenario,
    /// How much memory `zero-import` uses.
    pub size: Size,
    /// Whether `connection` also tries more than is claimed.
    pub probe_undefined: bool,
    /// The seed of the data patterns.
    pub seed: u64,
    /// The fault to plant.
    pub fault: Option<String>,
    /// The deadline of each worker.
    pub timeout: Duration,
}

impl Repro {
    /// What the scenario does, and the machine that it runs on.
    pub fn introduction(&self) -> Document {
        let mut document = Document::default();
        document.title(format!("memcts repro {}", self.scenario.name()));
        match self.scenario {
            Scenario::ZeroImport => zero_import::introduce(self, &mut document),
            Scenario::Connection => connection::introduce(self, &mut document),
            Scenario::IpcEvent => document.text(ipc::EVENT_INTRODUCTION),
            Scenario::IpcPhysMem => document.text(ipc::PHYS_MEM_INTRODUCTION),
        }
        let run = Run::begin(self.seed);
        let mut facts = vec![
            ("Command", run.command),
            ("memcts", run.version),
            (
                "Kernel",
                format!("Linux {} ({})", run.kernel, std::env::consts::ARCH),
            ),
        ];
        facts.extend(
            self.fault
                .iter()
                .map(|fault| ("Fault", format!("{fault}, planted on purpose"))),
        );
        document.facts(facts);
        document
    }

    fn job_settings(&self) -> JobSettings {
        let mut settings = JobSettings::within(self.timeout);
        (settings.seed, settings.fault) = (self.seed, self.fault.clone());
        settings
    }

    /// Runs the scenario on `target`.
    pub fn run(&self, harness: &Harness, target: &Target) -> (Document, Verdict) {
        let mut document = describe(target);
        let run = ScenarioRun {
            repro: self,
            harness,
            target,
        };
        let (mut verdict, mut words) = match self.scenario {
            Scenario::ZeroImport => zero_import::run(&run, &mut document),
            Scenario::Connection => connection::run(&run, &mut document),
            Scenario::IpcEvent => steps::run(&run, ipc::IpcScenario::Event, &mut document),
            Scenario::IpcPhysMem => steps::run(&run, ipc::IpcScenario::PhysMem, &mut document),
        };
        for error in target.info().failed_queries.values() {
            verdict = Verdict::Broken;
            words += &format!(" The library fails a query about the device: {error}.");
        }
        document.verdict(words);
        if target.info().simulated && verdict != Verdict::NotRun {
            document.text("This is a simulation: the device is memcts's software model of a GPU, so the result says nothing about your hardware.");
        }
        (document, verdict)
    }
}

fn describe(target: &Target) -> Document {
    let (mut document, about) = (Document::default(), target.describe());
    document.heading(target.id());
    let mut device = about.device.clone();
    device.extend(about.integrated.then_some(", shares the host's memory"));
    device.extend(about.simulated.then_some(", simulated"));
    let library = match about.library.as_str() {
        "" => "memcts's reference implementation",
        file => file,
    };
    let mut facts = vec![
        ("Device", device),
        ("Driver", format!("{}, {}", about.vendor, about.driver)),
        ("Library", format!("{library}, UR {}", about.ur_release)),
    ];
    facts.extend(
        target
            .planted_fault()
            .map(|it| ("Fault", format!("{it}, planted on purpose"))),
    );
    facts.extend(about.pci.clone().map(|pci| ("PCI", pci)));
    document.facts(facts);
    document
}

/// One scenario on one target.
struct ScenarioRun<'a> {
    repro: &'a Repro,
    harness: &'a Harness,
    target: &'a Target,
}

impl ScenarioRun<'_> {
    fn record(&self, job: &impl Job) -> Option<Recorded> {
        self.target.record(job, &self.repro.job_settings()).ok()
    }

    /// Runs `job` in a worker of its own, and collects what it sent.
    fn perform<J: Job>(&self, job: &J) -> (Vec<J::Message>, JobResult) {
        let settings = self.repro.job_settings();
        let mut messages = Vec::new();
        let mut result = self
            .harness
            .run_job(self.target, job, &settings, |sent| messages.push(sent));
        // A second hang would take as long as the first.
        if matches!(result.end, JobEnd::Failed(_) | JobEnd::Crashed(_))
            && let Some(recorded) = self.record(job).filter(Recorded::went_wrong)
        {
            result.diagnosis.calls = recorded.calls();
        }
        (messages, result)
    }
}

/// What went wrong in a job that ran, if anything did.
fn mishap(end: &JobEnd) -> Option<String> {
    match end {
        JobEnd::Failed(text) => Some(text.clone()),
        JobEnd::Crashed(text) => Some(format!("crash: {text}")),
        JobEnd::TimedOut(text) => Some(format!("hang: {text}")),
        JobEnd::Done | JobEnd::Skipped(_) | JobEnd::NotRun(_) => None,
    }
}

/// Why a job did not run, if it did not.
fn excuse(end: &JobEnd) -> Option<&str> {
    match end {
        JobEnd::Skipped(text) | JobEnd::NotRun(text) => Some(text.trim_start_matches("not run: ")),
        _ => None,
    }
}
