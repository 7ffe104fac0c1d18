//! What the runner and a worker say to each other: a line of JSON per message.

use std::collections::BTreeMap;

use memcts_fixtures::{DeviceAddress, DeviceInfo, Identity, Skip};
use memcts_reports::{Connection, Diagnosis};
use serde::{Deserialize, Serialize};
use serde_json::Value;

#[derive(Debug, Serialize, Deserialize)]
pub(super) enum ToWorker {
    Discover,
    /// Opens the device, if the worker has the devices and files that discovery `found`.
    Open {
        device: DeviceAddress,
        found: Identity,
        peers: usize,
    },
    Perform {
        task: Task,
        seed: u64,
    },
    ShutDown,
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) enum Task {
    Case(String),
    Job { name: String, input: Value },
}

#[derive(Debug, Serialize, Deserialize)]
pub(super) enum FromWorker {
    /// The library did not load, or the device did not open.
    Refused(String),
    /// The task could not be tried, through no fault of its own.
    NotRun(String),
    Discovered(Discovered),
    Opened,
    /// From a job that is still running.
    Message(Value),
    Done(Box<Done>),
    /// How shutting down the library and the peers went. The worker exits next.
    ShutDown(End),
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Discovered {
    pub file: Option<String>,
    pub release: String,
    /// Whether the library exports our extension.
    pub reference: bool,
    pub devices: Vec<DeviceInfo>,
    pub identity: Identity,
    /// Backends without a device, each with the reason.
    pub absences: Vec<(String, String)>,
    /// Those of them that gave an error when asked for their devices.
    pub unlisted: Vec<String>,
}

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Done {
    pub end: End,
    pub diagnosis: Option<Diagnosis>,
    pub connections: Vec<Connection>,
    pub attachments: Attachments,
    pub healthy: bool,
}

/// What a case attached, by kind.
pub(crate) type Attachments = BTreeMap<String, Vec<Value>>;

/// How one attempt at a task ended, before any rule's basis is considered.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum End {
    Held,
    Observed(String),
    Skipped(Skip, String),
    Failed(String),
    Crashed(String),
    TimedOut(String),
    /// No worker got as far as the task.
    NotRun(String),
}

impl End {
    pub fn is_bad(&self) -> bool {
        !matches!(self, Self::Held | Self::Observed(_) | Self::Skipped(..))
    }

    /// The text of an end in which the worker went wrong.
    pub fn complaint_mut(&mut self) -> Option<&mut String> {
        match self {
            Self::Failed(text) | Self::Crashed(text) | Self::TimedOut(text) => Some(text),
            _ => None,
        }
    }

    pub fn text(&self) -> &str {
        match self {
            Self::Held => "holds",
            Self::Observed(text)
            | Self::Skipped(_, text)
            | Self::Failed(text)
            | Self::Crashed(text)
            | Self::TimedOut(text)
            | Self::NotRun(text) => text,
        }
    }
}

pub(super) fn encode(message: &impl Serialize) -> Vec<u8> {
    let mut line = serde_json::to_vec(message).expect("messages have only strings as keys");
    line.push(b'\n');
    line
}
