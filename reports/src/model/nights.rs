//! What a report remembers of the reports before it.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{CaseResult, Status, Target};

/// The last nights of one target. Each report in a chain of `--against` is one night.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub(crate) struct TargetNights {
    /// The id of one of the report's targets. For an absent target, the id that it last had.
    pub target: String,
    /// Present if the report does not have the target.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub absent: Option<Absent>,
    /// At most 30 nights on which the target was tested, oldest first. Unless the target is absent,
    /// the last is this report's.
    pub nights: Vec<Night>,
    /// The records of cases, by id. A case has none if it ended as it does in this report on every
    /// night on which cases ran.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub records: BTreeMap<String, Record>,
    /// When the present failures began, oldest first. One that failed from the target's first night
    /// on is not listed.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub breaks: Vec<Break>,
    /// The figures of each benchmark series over the nights.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub trends: Vec<Trend>,
}

/// A target that earlier reports had. It is forgotten after 30 nights.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Absent {
    /// How many nights it has missed.
    pub missed: usize,
    /// The target as it last was.
    pub target: Target,
}

/// One night of one target.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Night {
    /// When the target's first run began, in seconds since 1970-01-01 UTC; 0 if unknown.
    pub started: u64,
    /// What was tested, by name: the labels, each library's build id, the device, the driver, the UR
    /// release and a planted fault.
    #[serde(default)]
    pub build: BTreeMap<String, String>,
    /// Whether no case had a result, as when only benchmarks ran.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub no_cases: bool,
}

/// How one case ended on each night.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Record {
    /// A letter for each night: `p`ass, `f`ail, `c`rash, `t`imeout, `~` for flaky, `s`kip,
    /// `o`bserved, `n` for a failure of a case that was not run, and `.` for no result.
    #[schemars(with = "String")]
    pub marks: Marks,
    /// For a known flake, the share of the nights on which it failed, from 0 to 1.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub flake_rate: Option<f32>,
}

/// The night on which something began. It is kept for as long as that lasts, even beyond 30 nights.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Onset {
    /// The first night that showed it.
    pub first: Night,
    /// The last night before that on which it was checked; absent if there was none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub before: Option<Night>,
}

/// Cases that began to fail on one night, and have not stopped.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Break {
    /// When they began.
    pub onset: Onset,
    /// Their ids.
    pub cases: Vec<String>,
}

/// One series of a benchmark over the nights.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Trend {
    /// The benchmark's id.
    pub benchmark: String,
    /// The name of the series.
    pub series: String,
    /// The figures at each size, by rising size.
    pub sizes: Vec<SizeTrend>,
    /// How many of the first nights came before the series last became slower or faster. The
    /// nights after them give the level with which the next night is compared.
    #[serde(default)]
    pub level_from: usize,
    /// The earlier `level_from`, while only one night has shown that the series became faster.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub unconfirmed_from: Option<usize>,
    /// The slowdown from which the series has not recovered.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub slowdown: Option<Slowdown>,
}

/// One point of a series over the nights.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub(crate) struct SizeTrend {
    /// The size of the memory; 0 where size plays no part.
    pub bytes: u64,
    /// The median of each night, in the benchmark's unit, or null where it was not measured.
    pub medians: Vec<Option<f32>>,
    /// The third quartile of the latest measurement, divided by its first.
    pub spread: f32,
}

/// A series became slower.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub(crate) struct Slowdown {
    /// When it did.
    pub onset: Onset,
    /// The size that shows it most clearly.
    pub bytes: u64,
    /// The level at that size before, in the benchmark's unit.
    pub before: f32,
    /// How many times as long it took on that night.
    pub factor: f32,
}

/// How a case ended on one night.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Mark {
    Ended(Status),
    NotRun,
    Missing,
}

const LETTERS: [(Mark, char); 9] = [
    (Mark::Ended(Status::Pass), 'p'),
    (Mark::Ended(Status::Fail), 'f'),
    (Mark::Ended(Status::Crash), 'c'),
    (Mark::Ended(Status::Timeout), 't'),
    (Mark::Ended(Status::Flaky), '~'),
    (Mark::Ended(Status::Skip), 's'),
    (Mark::Ended(Status::Observed), 'o'),
    (Mark::NotRun, 'n'),
    (Mark::Missing, '.'),
];

impl Mark {
    pub fn of(result: &CaseResult) -> Self {
        match result.not_run {
            true => Self::NotRun,
            false => Self::Ended(result.status),
        }
    }

    /// The status, if the case came to one of its own.
    pub fn status(self) -> Option<Status> {
        match self {
            Self::Ended(status) => Some(status),
            Self::NotRun | Self::Missing => None,
        }
    }

    /// Whether the case ran and failed.
    pub fn is_failure(self) -> bool {
        self.status().is_some_and(Status::is_failure)
    }
}

/// A mark for each night, oldest first.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(into = "String", from = "String")]
pub(crate) struct Marks(pub Vec<Mark>);

impl From<Marks> for String {
    fn from(marks: Marks) -> Self {
        let letter = |mark: &Mark| LETTERS.iter().find(|(it, _)| it == mark).map(|it| it.1);
        marks.0.iter().filter_map(letter).collect()
    }
}

/// A letter of a later release counts as no result.
impl From<String> for Marks {
    fn from(letters: String) -> Self {
        let mark = |letter| LETTERS.iter().find(|(_, it)| *it == letter);
        let marks = letters.chars().map(mark);
        Self(Vec::from_iter(
            marks.map(|it| it.map_or(Mark::Missing, |it| it.0)),
        ))
    }
}
