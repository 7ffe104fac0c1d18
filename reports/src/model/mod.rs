//! Schema 1 of `report.json`.
//!
//! Every later release must open a schema 1 report. So a field is never renamed, removed or given
//! another meaning, a new field has a default, and a reader ignores fields that it does not know.
//! The doc comments here are the descriptions in the published JSON schema.

mod benchmark;
mod build;
mod cause;
mod comparison;
mod connection;
pub(crate) mod nights;
mod result;
mod rule;
mod run;
mod skip;
mod stack;
mod tally;
mod target;

pub use benchmark::{Benchmark, Point, Series, Unit};
pub use build::{Build, BuildIdKind};
pub use cause::Cause;
pub use comparison::{Change, ChangeKind, Comparison, FailOn};
pub use connection::{Claim, Connection, ConnectionClass, ConnectionOf};
pub use result::{CaseResult, Diagnosis, Expected, Status, Strip, Verdict};
pub use rule::{Basis, Case, Rule};
pub use run::{Absence, Run, Shard, Submission, UnusedExpectation, machine_name};
pub use skip::{Limit, SkipCause};
pub use stack::{Frame, Stack};
pub use tally::Tally;
pub use target::Target;

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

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
    /// In a merged report, what is missing from it, such as a shard.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub gaps: Vec<String>,
    /// In a merged report, the machines that `--require-machine` named. Each later merge checks them again.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub required_machines: BTreeSet<String>,
    /// What changed since the report that `--against` named.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub comparison: Option<Comparison>,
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
    /// The last nights of each target, carried over from the report that `--against` named.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(crate) nights: Vec<nights::TargetNights>,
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

    /// The targets, for many look-ups.
    pub(crate) fn targets_by_id(&self) -> HashMap<&str, &Target> {
        self.targets
            .iter()
            .map(|target| (target.id.as_str(), target))
            .collect()
    }

    /// The rule with this id.
    pub fn rule(&self, id: &str) -> Option<&Rule> {
        self.rules.iter().find(|rule| rule.id == id)
    }

    /// Counts the results.
    pub fn tally(&self) -> Tally {
        self.results.iter().collect()
    }

    /// Whether every run ended, nothing is missing, and every result is as expected.
    pub fn is_as_expected(&self) -> bool {
        self.gaps.is_empty()
            && !self.is_interrupted()
            && !self.results.iter().any(CaseResult::is_unexpected)
            && !self.series_statuses().any(Status::is_failure)
    }

    /// Whether no case ran and nothing was measured.
    pub fn is_empty(&self) -> bool {
        let results = self.results.iter().map(|result| result.status);
        let mut statuses = results.chain(self.series_statuses());
        statuses.all(|status| status == Status::Skip)
    }

    /// Whether the report is shown in green: something was tested, and the report does not fail.
    pub(crate) fn is_good(&self) -> bool {
        !(self.fails() || self.is_empty() || self.is_interrupted() || self.compared_nothing())
    }

    pub(crate) fn is_interrupted(&self) -> bool {
        self.runs.iter().any(|run| run.interrupted)
    }

    fn series_statuses(&self) -> impl Iterator<Item = Status> {
        let series = self.benchmarks.iter().flat_map(|it| &it.series);
        series.map(|series| series.status)
    }

    /// The state of the report in a few words, such as `3 unexpected results`.
    pub(crate) fn headline(&self) -> String {
        if let Some(headline) = self.fail_on_headline() {
            return headline;
        }
        match self.tally().unexpected() {
            0 if self.is_interrupted() => "Interrupted".to_owned(),
            0 if !self.gaps.is_empty() => "Incomplete".to_owned(),
            0 if !self.is_as_expected() => "A benchmark failed".to_owned(),
            0 if self.is_empty() => "No case ran".to_owned(),
            0 => match self.results.iter().filter(|it| it.is_unchecked()).count() {
                0 => "As expected".to_owned(),
                cases => format!("As expected, but {cases} could not be checked"),
            },
            unexpected => memcts_text::count(unexpected, "unexpected result"),
        }
    }

    /// The faults that `--fault` planted in any run, separated by commas.
    pub(crate) fn planted_faults(&self) -> Option<String> {
        let faults: BTreeSet<_> = self
            .runs
            .iter()
            .filter_map(|run| run.fault.as_deref())
            .collect();
        (!faults.is_empty()).then(|| Vec::from_iter(faults).join(", "))
    }

    /// The modes that `--queues` asked for in any run, between commas.
    pub(crate) fn queue_modes(&self) -> Option<String> {
        let modes: BTreeSet<_> = self.runs.iter().filter_map(|run| run.queues).collect();
        let modes: Vec<_> = modes.iter().map(ToString::to_string).collect();
        (!modes.is_empty()).then(|| modes.join(", "))
    }

    /// The entries that matched nothing in any run that read their file.
    pub fn unused_expectations(&self) -> Vec<&UnusedExpectation> {
        let mut unused_in = BTreeMap::<_, usize>::new();
        for entry in self.runs.iter().flat_map(|run| &run.unused_expectations) {
            *unused_in.entry(entry).or_default() += 1;
        }
        let readers = |entry: &UnusedExpectation| {
            let file = entry.location.rsplit_once(':').map_or("", |(file, _)| file);
            let has_read = |run: &&Run| run.expectation_files.iter().any(|read| read == file);
            self.runs.iter().filter(has_read).count()
        };
        unused_in.retain(|entry, runs| *runs >= readers(entry));
        let mut unused = Vec::from_iter(unused_in.into_keys());
        unused.sort_by_key(|entry| {
            let (file, line) = entry.location.rsplit_once(':').unwrap_or_default();
            (file, line.parse::<u32>().ok())
        });
        unused
    }

    /// The tally of each target, in the order of `targets`.
    pub(crate) fn tallies(&self) -> Vec<(&Target, Tally)> {
        let mut by_id = BTreeMap::<&str, Tally>::new();
        for result in &self.results {
            by_id.entry(&result.target).or_default().add(result);
        }
        let tally = |id: &str| by_id.get(id).copied().unwrap_or_default();
        self.targets
            .iter()
            .map(|target| (target, tally(&target.id)))
            .collect()
    }

    /// The reasons of ordinary skips and how many cases each has, commonest first.
    pub(crate) fn skips(&self) -> Vec<(&str, usize)> {
        self.reasons(|result| result.status == Status::Skip && !result.is_unchecked())
    }

    /// The same for the cases that apply and were skipped all the same.
    pub(crate) fn unchecked(&self) -> Vec<(&str, usize)> {
        self.reasons(CaseResult::is_unchecked)
    }

    fn reasons(&self, wanted: fn(&CaseResult) -> bool) -> Vec<(&str, usize)> {
        let mut counts = BTreeMap::<&str, usize>::new();
        for result in self.results.iter().filter(|result| wanted(result)) {
            *counts.entry(result.reason()).or_default() += 1;
        }
        let mut counts: Vec<_> = counts.into_iter().collect();
        counts.sort_by_key(|&(_, cases)| std::cmp::Reverse(cases));
        counts
    }

    /// The unexpected results, new failures first.
    pub(crate) fn unexpected(&self) -> Vec<&CaseResult> {
        let changes = self
            .comparison
            .iter()
            .flat_map(|comparison| &comparison.changes);
        let new: HashSet<_> = changes
            .filter(|change| change.kind == ChangeKind::NewFailure)
            .map(|change| (&change.subject, &change.target))
            .collect();
        let unexpected = self.results.iter().filter(|result| result.is_unexpected());
        let (mut first, rest): (Vec<_>, Vec<_>) =
            unexpected.partition(|result| new.contains(&(&result.case, &result.target)));
        first.extend(rest);
        first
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
            gaps: Vec::new(),
            required_machines: BTreeSet::new(),
            comparison: None,
            targets: Vec::new(),
            rules: Vec::new(),
            cases: Vec::new(),
            benchmarks: Vec::new(),
            nights: Vec::new(),
            results: Vec::new(),
        }
    }
}
