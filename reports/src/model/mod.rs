//! Schema 1 of `report.json`.
//!
//! Every later release must open a schema 1 report. So a field is never renamed, removed or given
//! another meaning, a new field has a default, and a reader ignores fields that it does not know.
//! The doc comments here are the descriptions in the published JSON schema.

mod benchmark;
mod connection;
mod result;
mod rule;
mod run;
mod tally;
mod target;

pub use benchmark::{Benchmark, Point, Series, Unit};
pub use connection::{Claim, Connection, ConnectionClass};
pub use result::{CaseResult, Diagnosis, Expected, Status, Strip, Verdict};
pub use rule::{Basis, Case, Rule};
pub use run::{Absence, Run, Shard, UnusedExpectation, machine_name};
pub use tally::Tally;
pub use target::Target;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The version of `report.json` that this release writes, and the newest that it reads.
pub const SCHEMA: u32 = 1;

/// The results of one run of memcts, or of several merged.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Report {
    /// The version of this format.
    #[schemars(extend("const" = SCHEMA))]
    pub schema: u32,
    /// The invocations that produced the results: one, or one for each merged shard and machine.
    #[serde(default)]
    pub runs: Vec<Run>,
    /// The devices that were tested. Ids are unique within a report.
    pub targets: Vec<Target>,
    /// The rules of the suites, whether or not a case of theirs ran.
    #[serde(default)]
    pub rules: Vec<Rule>,
    /// What the cases do.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub cases: Vec<Case>,
    /// What `memcts bench` measured.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub benchmarks: Vec<Benchmark>,
    /// One result for each case on each target.
    pub results: Vec<CaseResult>,
}

impl Report {
    /// The report of `run`, with no target or result yet.
    pub fn new(run: Run) -> Self {
        Self {
            runs: vec![run],
            ..Self::default()
        }
    }

    /// The target with this id.
    pub fn target(&self, id: &str) -> Option<&Target> {
        self.targets.iter().find(|target| target.id == id)
    }

    /// The rule with this id.
    pub fn rule(&self, id: &str) -> Option<&Rule> {
        self.rules.iter().find(|rule| rule.id == id)
    }

    /// Counts the results.
    pub fn tally(&self) -> Tally {
        self.results.iter().collect()
    }

    /// Orders the results by case, then target, so that reports do not depend on scheduling.
    pub fn sort(&mut self) {
        self.results
            .sort_by(|a, b| (&a.case, &a.target).cmp(&(&b.case, &b.target)));
    }
}

impl Default for Report {
    fn default() -> Self {
        Self {
            schema: SCHEMA,
            runs: Vec::new(),
            targets: Vec::new(),
            rules: Vec::new(),
            cases: Vec::new(),
            benchmarks: Vec::new(),
            results: Vec::new(),
        }
    }
}
