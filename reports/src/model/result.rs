//! How one case ended on one target.

use std::collections::BTreeMap;
use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Connection, SkipCause, Stack};

/// How one case ended on one target.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct CaseResult {
    /// The case's id.
    pub case: String,
    /// The id of one of the report's targets.
    pub target: String,
    /// How the case ended.
    pub status: Status,
    /// Whether this is a `fail` of a case that never ran: a required capability is missing, or the
    /// target is wedged or did not open. No expectation excuses it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub not_run: bool,
    /// Why the case was skipped. Absent unless it was, and in the reports of the first release.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub skip: Option<SkipCause>,
    /// The id of the rule that the case checks.
    pub rule: String,
    /// How long the case took.
    pub seconds: f64,
    /// What was found, why the case was skipped, or what was observed. Absent on a pass.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// The shell command that runs this case again, on the target's machine.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub rerun: Option<String>,
    /// The evidence of a failure.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub diagnosis: Option<Box<Diagnosis>>,
    /// The expectation that matched, if one did.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub expected: Option<Box<Expected>>,
    /// The cells of the connection matrix that the case measured.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub connections: Vec<Connection>,
    /// Whatever else the case attached, by kind, in the order in which it did.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub attachments: BTreeMap<String, Vec<serde_json::Value>>,
}

impl CaseResult {
    /// A result that took no time and has no reason yet.
    pub fn new(
        case: impl Into<String>,
        target: impl Into<String>,
        rule: impl Into<String>,
        status: Status,
    ) -> Self {
        Self {
            case: case.into(),
            target: target.into(),
            status,
            not_run: false,
            skip: None,
            rule: rule.into(),
            seconds: 0.0,
            reason: None,
            rerun: None,
            diagnosis: None,
            expected: None,
            connections: Vec::new(),
            attachments: BTreeMap::new(),
        }
    }

    /// Sets the reason.
    #[must_use]
    pub fn because(mut self, reason: impl Into<String>) -> Self {
        self.reason = Some(reason.into());
        self
    }

    /// The reason, or an empty string.
    pub fn reason(&self) -> &str {
        self.reason.as_deref().unwrap_or_default()
    }

    /// The diagnosis, which is created empty if there was none.
    pub fn diagnosis_mut(&mut self) -> &mut Diagnosis {
        self.diagnosis.get_or_insert_default()
    }

    /// How the result compares with what was expected of it.
    pub fn verdict(&self) -> Verdict {
        match &self.expected {
            Some(expected) => expected.verdict,
            None if self.status.is_failure() => Verdict::UnexpectedFailure,
            None => Verdict::AsExpected,
        }
    }

    /// Whether the case applies to the target, and was skipped because the machine is short of
    /// something or the check could not be made.
    pub fn is_unchecked(&self) -> bool {
        self.skip.as_ref().is_some_and(|skip| !skip.is_ordinary())
    }

    /// Whether this result makes the run exit with code 1.
    pub fn is_unexpected(&self) -> bool {
        !matches!(self.verdict(), Verdict::AsExpected | Verdict::KnownFailure)
    }
}

/// How a case ended.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    /// The rule held.
    Pass,
    /// The rule was broken, or the case could not be run on a target that had to run it.
    Fail,
    /// The worker died.
    Crash,
    /// The case did not end in time.
    Timeout,
    /// The case both passed and failed.
    Flaky,
    /// The case did not run, and `skip` says why.
    Skip,
    /// Nobody promises a behaviour; the reason says what happened.
    Observed,
}

impl Status {
    /// Every status, in the order of summaries.
    pub const ALL: [Self; 7] = [
        Self::Pass,
        Self::Fail,
        Self::Crash,
        Self::Timeout,
        Self::Flaky,
        Self::Skip,
        Self::Observed,
    ];

    /// The status as reports and expectation files spell it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Pass => "pass",
            Self::Fail => "fail",
            Self::Crash => "crash",
            Self::Timeout => "timeout",
            Self::Flaky => "flaky",
            Self::Skip => "skip",
            Self::Observed => "observed",
        }
    }

    /// Whether this is `fail`, `crash`, `timeout` or `flaky`.
    pub fn is_failure(self) -> bool {
        matches!(self, Self::Fail | Self::Crash | Self::Timeout | Self::Flaky)
    }
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(self.name())
    }
}

/// The evidence of a failure.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[non_exhaustive]
pub struct Diagnosis {
    /// The first difference between the expected and the actual data.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub first: Option<String>,
    /// Where in the buffer the data was wrong.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub strip: Option<Strip>,
    /// The file and line of the check that failed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub location: Option<String>,
    /// The steps of a generated case, a line each.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub steps: Vec<String>,
    /// After a crash or a timeout, the stacks of the threads concerned, the most telling first.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub stacks: Vec<Stack>,
    /// The first error that valgrind or a sanitizer reported, with its stacks, a line each.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub checker: Vec<String>,
    /// The calls that concern the failure, oldest first. If it was not recorded, the last UR calls.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub calls: Vec<String>,
    /// With `--trace`, every call and check of the case, and the library's output after a `|`.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub trace: Vec<String>,
    /// What the worker and its peers wrote to stderr during the case.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub stderr: String,
    /// The GPU lines that the kernel logged during the case.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub kernel_log: Vec<String>,
    /// True if the case passed when rerun alone in a fresh worker, false if it failed there too.
    /// Absent if it was not rerun.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub needs_predecessors: Option<bool>,
}

/// Where in a buffer the data was wrong.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
pub struct Strip {
    /// The length of the checked range; 0 if it is not known.
    #[serde(default)]
    pub bytes: u64,
    /// The percentage of wrong words in each of up to 64 equal parts of the range, rounded up.
    pub wrong_percent: Vec<u8>,
}

/// The entry of an expectation file that matched a result.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Expected {
    /// How the result compares with the entry.
    pub verdict: Verdict,
    /// The statuses that the entry allows.
    pub status: Vec<Status>,
    /// The text that the entry requires in the result's reason.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub message: Option<String>,
    /// Why the entry exists.
    pub reason: String,
    /// The entry's file and line.
    pub location: String,
}

/// How a result compares with what was expected of it.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "kebab-case")]
pub enum Verdict {
    /// It did not fail, and no entry says otherwise.
    AsExpected,
    /// It failed in the way that an entry names.
    KnownFailure,
    /// It failed, and no entry expects a failure.
    UnexpectedFailure,
    /// An entry names another status or another message.
    Different,
    /// It passed, and an entry says that it does not.
    UnexpectedPass,
    /// It was skipped, and an entry says that it runs.
    UnexpectedSkip,
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::AsExpected => "as expected",
            Self::KnownFailure => "known failure",
            Self::UnexpectedFailure => "unexpected failure",
            Self::Different => "not the expected result",
            Self::UnexpectedPass => "unexpected pass",
            Self::UnexpectedSkip => "unexpected skip",
        })
    }
}
