//! Reading and writing `report.json`.

use std::collections::HashSet;
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use memcts_text::one_line;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::ser::{Formatter, Serializer};

use crate::input::{BOM, from_utf16, read_at_most};
use crate::{Cause, Report, SCHEMA};

/// About four million results.
const MAX_REPORT_BYTES: u64 = 1 << 30;
const MAX_SHARDS: u32 = 100_000;

/// A file is not a report that this release can use.
#[derive(Debug, thiserror::Error)]
#[error("{}: {}", path.display(), one_line(problem))]
pub struct ReadError {
    path: PathBuf,
    problem: String,
}

/// The results of one run of memcts, or of several merged.
#[derive(Serialize, JsonSchema)]
#[schemars(rename = "Report")]
struct Document<'a> {
    #[serde(flatten)]
    report: &'a Report,
    /// The failures, grouped by what went wrong, with new causes first. They follow from the results,
    /// so memcts works them out anew for a report that it reads.
    #[serde(default)]
    causes: Vec<Cause>,
}

impl Report {
    /// Reads a `report.json`, or the one in a folder that `--out` named.
    pub fn read(path: &Path) -> Result<Self, ReadError> {
        let path = if path.is_dir() {
            path.join("report.json")
        } else {
            path.to_owned()
        };
        read_at_most(&path, MAX_REPORT_BYTES)
            .map_err(|cause| {
                format!("cannot read it: {cause}; name a report.json that `memcts run --out` wrote, or its folder")
            })
            .and_then(|bytes| parse(&bytes))
            .map_err(|problem| ReadError { path, problem })
    }

    /// Writes the report as JSON, with one result on each line.
    pub fn write_json(&self, out: &mut dyn Write) -> io::Result<()> {
        let mut serializer = Serializer::with_formatter(&mut *out, RecordPerLine::default());
        let document = Document {
            report: self,
            causes: self.causes(),
        };
        document.serialize(&mut serializer)?;
        writeln!(out)
    }

    /// The JSON schema of `report.json`.
    pub fn json_schema() -> String {
        format!("{:#}\n", schemars::schema_for!(Document).as_value())
    }
}

fn parse(bytes: &[u8]) -> Result<Report, String> {
    let text = from_utf16(bytes).map_or_else(|| String::from_utf8_lossy(bytes), Into::into);
    let text = text.trim_start_matches(BOM);
    let foreign = |why: &str| {
        format!(
            "this is not a memcts report ({why}); name a report.json that `memcts run --out` wrote"
        )
    };
    let truncated =
        || "the report is cut short; copy it again, or repeat the run that wrote it".to_owned();
    match text.trim_start().chars().next() {
        None => return Err(truncated()),
        Some('{') => {}
        Some(_) => return Err(foreign("it is not a JSON object")),
    }
    match serde_json::from_str::<Report>(text) {
        Ok(report) => {
            check_schema(report.schema.into())?;
            check_consistency(&report).map_err(|why| {
                format!("the report is damaged: {why}; repeat the run that wrote it")
            })?;
            Ok(report)
        }
        Err(cause) if cause.is_eof() => Err(truncated()),
        Err(cause) => {
            // A newer schema need not parse as this one, and is the better explanation.
            #[derive(Deserialize)]
            struct Versioned {
                schema: u64,
            }
            if let Ok(Versioned { schema }) = serde_json::from_str(text) {
                check_schema(schema)?;
            }
            Err(foreign(&cause.to_string()))
        }
    }
}

fn check_schema(schema: u64) -> Result<(), String> {
    if (1..=u64::from(SCHEMA)).contains(&schema) {
        return Ok(());
    }
    Err(format!(
        "the report has schema {schema}, and memcts {} reads schema {SCHEMA}; use the memcts that wrote it, or a newer one",
        env!("CARGO_PKG_VERSION")
    ))
}

fn check_consistency(report: &Report) -> Result<(), String> {
    let mut ids = HashSet::new();
    if let Some(twin) = report.targets.iter().find(|target| !ids.insert(&target.id)) {
        return Err(format!("it lists the target {} twice", twin.id));
    }
    let of_results = report.results.iter().map(|result| &result.target);
    let of_benchmarks = report.benchmarks.iter().map(|benchmark| &benchmark.target);
    let of_runs = report.runs.iter().flat_map(|run| &run.targets);
    let of_nights = report.present_nights().map(|nights| &nights.target);
    if let Some(id) = of_results
        .chain(of_benchmarks)
        .chain(of_runs)
        .chain(of_nights)
        .find(|id| !ids.contains(id))
    {
        return Err(format!(
            "it refers to the target {id}, which it does not list"
        ));
    }
    report.nights.iter().try_for_each(|it| it.check())?;
    let mut shards = report.runs.iter().filter_map(|run| run.shard);
    match shards.find(|shard| !(1..=shard.count).contains(&shard.index) || shard.count > MAX_SHARDS)
    {
        Some(shard) => Err(format!("shard {shard} is not one of at most {MAX_SHARDS}")),
        None => Ok(()),
    }
}

/// Starts a line for each top-level key and each of its records: half the size of indented JSON,
/// and `grep` and `diff` see whole results.
#[derive(Default)]
struct RecordPerLine {
    depth: usize,
}

impl Formatter for RecordPerLine {
    fn begin_object<W: ?Sized + Write>(&mut self, out: &mut W) -> io::Result<()> {
        self.depth += 1;
        out.write_all(b"{")
    }

    fn end_object<W: ?Sized + Write>(&mut self, out: &mut W) -> io::Result<()> {
        self.depth -= 1;
        out.write_all(b"}")
    }

    fn begin_object_key<W: ?Sized + Write>(&mut self, out: &mut W, first: bool) -> io::Result<()> {
        match (first, self.depth) {
            (true, _) => Ok(()),
            (false, 1) => out.write_all(b",\n"),
            (false, _) => out.write_all(b","),
        }
    }

    fn begin_array_value<W: ?Sized + Write>(&mut self, out: &mut W, first: bool) -> io::Result<()> {
        if !first {
            out.write_all(b",")?;
        }
        if self.depth == 1 {
            out.write_all(b"\n  ")?;
        }
        Ok(())
    }
}
