//! What `memcts bench` measures.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// One plot: the cost of something on one target, done in one or more ways.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Benchmark {
    /// A stable name, such as `copy-bandwidth`.
    pub id: String,
    /// The id of one of the report's targets.
    pub target: String,
    /// What was measured, in a few words.
    pub title: String,
    /// The unit of the points' values.
    pub unit: Unit,
    /// One series for each way.
    pub series: Vec<Series>,
    /// What follows from the figures, such as the size at which import pays.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub notes: Vec<String>,
}

impl Benchmark {
    /// A benchmark with no series yet.
    pub fn new(
        id: impl Into<String>,
        target: impl Into<String>,
        title: impl Into<String>,
        unit: Unit,
    ) -> Self {
        Self {
            id: id.into(),
            target: target.into(),
            title: title.into(),
            unit,
            series: Vec::new(),
            notes: Vec::new(),
        }
    }
}

/// The unit of a benchmark's values.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Unit {
    /// A duration; less is better.
    Seconds,
    /// A bandwidth; more is better.
    BytesPerSecond,
}

/// One way of doing what a benchmark measures.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Series {
    /// The way, such as `registered`.
    pub name: String,
    /// `pass` if it was measured and the data was right. Otherwise it has no points.
    pub status: super::Status,
    /// Why it was not measured.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// The measurements, by rising size.
    #[serde(default)]
    pub points: Vec<Point>,
}

impl Series {
    /// A series that was measured.
    pub fn measured(name: impl Into<String>, points: Vec<Point>) -> Self {
        Self {
            name: name.into(),
            status: super::Status::Pass,
            reason: None,
            points,
        }
    }

    /// A series that was skipped, or that failed.
    pub fn missing(
        name: impl Into<String>,
        status: super::Status,
        reason: impl Into<String>,
    ) -> Self {
        Self {
            name: name.into(),
            status,
            reason: Some(reason.into()),
            points: Vec::new(),
        }
    }
}

/// The samples of one measurement.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Point {
    /// The size of the memory; 0 where size plays no part.
    pub bytes: u64,
    /// The median sample.
    pub median: f64,
    /// The first quartile.
    pub low: f64,
    /// The third quartile.
    pub high: f64,
    /// How many samples were taken.
    pub samples: u32,
}
