//! How a report came about: the machine, the command and its share of the cases.

use std::collections::BTreeMap;
use std::str::FromStr;
use std::time::{SystemTime, UNIX_EPOCH};
use std::{env, fmt, fs};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// One invocation of memcts.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[non_exhaustive]
pub struct Run {
    /// The machine's name: `MEMCTS_MACHINE`, or else the host name.
    pub machine: String,
    /// The release of the operating system's kernel.
    pub kernel: String,
    /// The release of memcts.
    pub version: String,
    /// The command line, as a shell would take it.
    pub command: String,
    /// What `--label` said of the run, such as a commit or a build number.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub labels: BTreeMap<String, String>,
    /// When the run began, in seconds since 1970-01-01 UTC.
    pub started: u64,
    /// How long the run took.
    pub seconds: f64,
    /// The seed of the patterns.
    pub seed: u64,
    /// The run's share of the cases, if it did not have them all.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub shard: Option<Shard>,
    /// For a shard, a digest of the selected cases and of the options that change results. The
    /// shards of one command share it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub selection: Option<String>,
    /// The options that change results, by name, unless they were left out. Shards complete each
    /// other only if these agree.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub options: BTreeMap<String, String>,
    /// The fault that was planted with `--fault` or `MEMCTS_REFERENCE_FAULT`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fault: Option<String>,
    /// The submission mode that `--queues` asked for.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub queues: Option<Submission>,
    /// Whether the run was stopped before every case had a result.
    pub interrupted: bool,
    /// In a merged report, whether a later run had begun in this one's folder and not finished.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub superseded: bool,
    /// In a merged report, the ids of this run's targets.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub targets: Vec<String>,
    /// The runtimes that offered no target.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub absences: Vec<Absence>,
    /// Those of them that gave an error when asked for their devices. Each is a gap in the report.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub unlisted: Vec<Absence>,
    /// The expectation files that were applied.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub expectation_files: Vec<String>,
    /// The entries of those files that matched nothing.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub unused_expectations: Vec<UnusedExpectation>,
}

/// When a queue hands its commands to the device. UR takes either as a hint that changes no result.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Submission {
    /// Each command as it is enqueued.
    Immediate,
    /// Several at a time, at the latest when the queue is flushed.
    Batched,
}

impl fmt::Display for Submission {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Immediate => "immediate",
            Self::Batched => "batched",
        })
    }
}

impl FromStr for Submission {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let mut modes = [Self::Immediate, Self::Batched].into_iter();
        let found = modes.find(|mode| mode.to_string() == text);
        found.ok_or_else(|| format!("{text:?} is no submission mode; choose immediate or batched"))
    }
}

impl Run {
    /// Describes each runtime that could not list its devices.
    pub fn unlisted_gaps(&self) -> impl Iterator<Item = String> {
        self.unlisted.iter().map(|Absence { runtime, reason }| {
            format!(
                "{runtime} on {} could not list its devices: {reason}",
                self.machine
            )
        })
    }

    /// Describes this process, starting now.
    pub fn begin(seed: u64) -> Self {
        let arguments = env::args_os().map(|word| word.to_string_lossy().into_owned());
        let since_1970 = SystemTime::now().duration_since(UNIX_EPOCH);
        Self {
            machine: machine_name(),
            kernel: kernel_setting("osrelease"),
            version: env!("CARGO_PKG_VERSION").to_owned(),
            command: crate::shell_command(arguments),
            started: since_1970.unwrap_or_default().as_secs(),
            seed,
            ..Self::default()
        }
    }
}

/// This machine's name in reports: `MEMCTS_MACHINE`, or else the host name.
pub fn machine_name() -> String {
    match env::var_os("MEMCTS_MACHINE") {
        Some(name) if !name.is_empty() => name.to_string_lossy().into_owned(),
        _ => kernel_setting("hostname"),
    }
}

fn kernel_setting(name: &str) -> String {
    let value = fs::read_to_string(format!("/proc/sys/kernel/{name}"));
    value.map_or_else(|_| "unknown".to_owned(), |text| text.trim().to_owned())
}

/// Part `index` of a run that was split into `count` parts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Shard {
    /// Which part, from 1.
    pub index: u32,
    /// How many parts there are.
    pub count: u32,
}

impl FromStr for Shard {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let numbers = text
            .split_once('/')
            .and_then(|(index, count)| Some((index.parse().ok()?, count.parse().ok()?)));
        match numbers {
            Some((index, count)) if (1..=count).contains(&index) => Ok(Self { index, count }),
            _ => Err("a shard is I/N with I from 1 to N, such as 2/4".to_owned()),
        }
    }
}

impl fmt::Display for Shard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.index, self.count)
    }
}

/// A runtime that offered no target.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Absence {
    /// The library and backend, such as `reference:cuda`.
    pub runtime: String,
    /// Why it has no device.
    pub reason: String,
}

/// An entry of an expectation file that matched nothing.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
pub struct UnusedExpectation {
    /// The entry's file and line.
    pub location: String,
    /// The cases and targets that the entry asks for.
    pub selects: String,
}
