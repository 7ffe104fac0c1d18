//! What `memcts bench` measures.

use std::collections::BTreeSet;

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

    /// The medians as a table, with a header and a row for each size. A benchmark that has no sizes
    /// gets a row for each series instead.
    pub(crate) fn table(&self) -> Vec<Vec<String>> {
        let measured: Vec<_> = self
            .series
            .iter()
            .filter(|series| !series.points.is_empty())
            .collect();
        let sizes: BTreeSet<_> = measured
            .iter()
            .flat_map(|series| &series.points)
            .map(|point| point.bytes)
            .collect();
        if sizes.iter().all(|&bytes| bytes == 0) {
            let row = |series: &&Series| {
                vec![series.name.clone(), self.unit.show(series.points[0].median)]
            };
            return measured.iter().map(row).collect();
        }
        let header = ["size".to_owned()]
            .into_iter()
            .chain(measured.iter().map(|series| series.name.clone()));
        let rows = sizes.into_iter().map(|bytes| {
            let cells = measured.iter().map(|series| {
                let point = series.points.iter().find(|point| point.bytes == bytes);
                point.map_or_else(|| "-".to_owned(), |point| self.unit.show(point.median))
            });
            [memcts_text::size(bytes)]
                .into_iter()
                .chain(cells)
                .collect()
        });
        [header.collect()].into_iter().chain(rows).collect()
    }

    /// The lines below the table: why each missing series is missing, and then the notes.
    pub(crate) fn remarks(&self) -> impl Iterator<Item = String> {
        let missing = self.series.iter().filter_map(|series| {
            let reason = series.reason.as_ref()?;
            Some(format!("{}: {}: {reason}", series.name, series.status))
        });
        missing.chain(self.notes.iter().cloned())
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

impl Unit {
    /// A value to three digits with its unit, such as `12.3 us` or `4.56 GB/s`.
    pub fn show(self, value: f64) -> String {
        let scales: &[(f64, &str)] = match self {
            Self::Seconds => &[(1e-9, "ns"), (1e-6, "us"), (1e-3, "ms"), (1.0, "s")],
            Self::BytesPerSecond => &[(1e3, "kB/s"), (1e6, "MB/s"), (1e9, "GB/s")],
        };
        let (scale, unit) = scales
            .iter()
            .rfind(|(scale, _)| value >= *scale)
            .unwrap_or(&scales[0]);
        let scaled = value / scale;
        let decimals = usize::from(scaled < 100.0) + usize::from(scaled < 10.0);
        format!("{scaled:.decimals$} {unit}")
    }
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
