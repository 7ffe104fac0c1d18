//! The report in the compact form that `model.js` reads.

use std::collections::{BTreeMap, HashMap};

use serde::Serialize;

use crate::model::nights::{Break, Mark, Marks, Night, TargetNights, Trend};
use crate::{
    Benchmark, Case, CaseResult, Cause, Change, ChangeKind, Connection, Diagnosis, Expected,
    Report, Rule, Run, Status, Target, UnusedExpectation, Verdict,
};

/// A diagnosis can take kilobytes, so the page holds only this many. `report.json` has them all.
const MAX_DIAGNOSES: usize = 3_000;
/// The examples of this many causes keep theirs as well.
const MAX_EXAMPLES: usize = 200;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct PageData<'a> {
    headline: String,
    is_good: bool,
    runs: &'a [Run],
    gaps: &'a [String],
    unchecked: Vec<(&'a str, usize)>,
    unused: Vec<&'a UnusedExpectation>,
    targets: &'a [Target],
    rules: &'a [Rule],
    cases: &'a [Case],
    benchmarks: &'a [Benchmark],
    since: Option<u64>,
    changes: Vec<ChangeGroup>,
    causes: Vec<CauseCard>,
    nights: Vec<PageNights<'a>>,
    rows: Vec<CaseRow<'a>>,
    connections: Vec<(usize, &'a str, &'a [Connection])>,
    texts: Vec<&'a str>,
}

/// A case's id, its rule and its results.
#[derive(Serialize)]
struct CaseRow<'a>(&'a str, Text, Vec<Cell<'a>>);

/// A result: its target, status, microseconds, reason and rerun command, and then the fields that
/// few results have.
#[derive(Serialize)]
struct Cell<'a>(
    usize,
    u8,
    u64,
    Text,
    Text,
    #[serde(skip_serializing_if = "Option::is_none")] Option<Box<Rare<'a>>>,
);

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Rare<'a> {
    verdict: Verdict,
    /// An index into [`PageData::causes`].
    #[serde(skip_serializing_if = "Option::is_none")]
    cause: Option<usize>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    is_example: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    expected: Option<&'a Expected>,
    #[serde(skip_serializing_if = "Option::is_none")]
    diagnosis: Option<&'a Diagnosis>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    diagnosis_omitted: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    unchecked: bool,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    attachments: &'a BTreeMap<String, Vec<serde_json::Value>>,
    /// The rerun command, where it does not end in the case's id.
    #[serde(skip_serializing_if = "Option::is_none")]
    rerun: Option<&'a str>,
}

/// A kind of change, its heading, and each change's subject, target, before, after and benchmark,
/// and whether it is a regression.
#[derive(Serialize)]
struct ChangeGroup(ChangeKind, &'static str, Vec<([Text; 5], bool)>);

/// A cause, without its results: each of those names it.
#[derive(Serialize)]
struct CauseCard {
    id: String,
    title: String,
    known: bool,
    explanation: Option<String>,
    fix: Option<String>,
}

/// The nights of a target, with the record and flake rate of each case that failed on any.
#[derive(Serialize)]
struct PageNights<'a> {
    target: &'a str,
    nights: &'a [Night],
    records: Vec<(&'a str, Marks, Option<f32>)>,
    breaks: &'a [Break],
    trends: &'a [Trend],
}

impl<'a> PageNights<'a> {
    fn all(report: &'a Report) -> Vec<Self> {
        let mut failures = HashMap::<&str, Vec<_>>::new();
        for result in report.results.iter().filter(|it| it.status.is_failure()) {
            failures.entry(&result.target).or_default().push(result);
        }
        let of = |nights: &'a TargetNights| {
            let recorded = nights.records.iter();
            let recorded = recorded.map(|(case, it)| (&**case, it.marks.clone(), it.flake_rate));
            let failures = failures.get(&*nights.target).into_iter().flatten();
            let steady = failures
                .filter(|it| !nights.records.contains_key(&it.case))
                .map(|it| {
                    (
                        &*it.case,
                        Marks(nights.steady(Mark::of(it)).collect()),
                        None,
                    )
                });
            let mut records: Vec<_> = recorded.chain(steady).collect();
            records.retain(|(_, marks, _)| marks.0.iter().any(|it| it.is_failure()));
            Self {
                target: &nights.target,
                nights: &nights.nights,
                records,
                breaks: &nights.breaks,
                trends: &nights.trends,
            }
        };
        report.present_nights().map(of).collect()
    }
}

/// An index into [`PageData::texts`]. Reasons and commands repeat thousands of times.
#[derive(Clone, Copy, Serialize)]
struct Text(usize);

#[derive(Default)]
struct Texts<'a> {
    all: Vec<&'a str>,
    known: HashMap<&'a str, Text>,
}

impl<'a> Texts<'a> {
    fn add(&mut self, text: &'a str) -> Text {
        *self.known.entry(text).or_insert_with(|| {
            self.all.push(text);
            Text(self.all.len() - 1)
        })
    }
}

impl<'a> PageData<'a> {
    pub fn of(report: &'a Report) -> Self {
        let mut texts = Texts::default();
        let columns: HashMap<_, _> = report
            .targets
            .iter()
            .enumerate()
            .map(|(column, target)| (&target.id, column))
            .collect();
        let mut rows = BTreeMap::new();
        let mut connections = Vec::new();
        let mut diagnoses = 0;
        let causes = report.causes();
        let mut cause_of = HashMap::new();
        for (index, cause) in causes.iter().enumerate() {
            for &position in &cause.results {
                let result = &report.results[position];
                let is_example = position == cause.example;
                cause_of.insert((&result.case, &result.target), (index, is_example));
            }
        }
        // Unexpected results come first, so that their diagnoses are the ones that the page keeps.
        let as_expected = report
            .results
            .iter()
            .filter(|result| !result.is_unexpected());
        for result in report.unexpected().into_iter().chain(as_expected) {
            let Some(&column) = columns.get(&result.target) else {
                continue;
            };
            diagnoses += usize::from(result.diagnosis.is_some());
            let cause = cause_of.get(&(&result.case, &result.target)).copied();
            let has_room = diagnoses <= MAX_DIAGNOSES
                || cause.is_some_and(|(index, is_example)| is_example && index < MAX_EXAMPLES);
            let cell = Cell::of(result, column, cause, has_room, &mut texts);
            let row = rows
                .entry(&result.case)
                .or_insert_with(|| CaseRow(&result.case, texts.add(&result.rule), Vec::new()));
            row.2.push(cell);
            if !result.connections.is_empty() {
                connections.push((column, result.case.as_str(), result.connections.as_slice()));
            }
        }
        let groups = report
            .comparison
            .iter()
            .flat_map(|comparison| comparison.by_kind());
        let changes = groups.map(|(kind, changes)| {
            let compact = |change: &'a Change| {
                let [subject, target, before, after] = change.cells();
                let benchmark = change.benchmark.as_deref().unwrap_or_default();
                let cells = [subject, target, before, after, benchmark];
                (cells.map(|text| texts.add(text)), change.regression)
            };
            ChangeGroup(kind, kind.heading(), changes.iter().map(compact).collect())
        });
        Self {
            headline: report.headline(),
            is_good: report.is_good(),
            runs: &report.runs,
            gaps: &report.gaps,
            unchecked: report.unchecked(),
            unused: report.unused_expectations(),
            targets: &report.targets,
            rules: &report.rules,
            cases: &report.cases,
            benchmarks: &report.benchmarks,
            since: report
                .comparison
                .as_ref()
                .map(|comparison| comparison.since),
            changes: changes.collect(),
            causes: causes.into_iter().map(CauseCard::of).collect(),
            nights: PageNights::all(report),
            rows: rows.into_values().collect(),
            connections,
            texts: texts.all,
        }
    }
}

impl CauseCard {
    fn of(cause: Cause) -> Self {
        Self {
            id: cause.id,
            title: cause.title,
            known: cause.known,
            explanation: cause.explanation,
            fix: cause.fix,
        }
    }
}

impl<'a> Cell<'a> {
    fn of(
        result: &'a CaseResult,
        column: usize,
        cause: Option<(usize, bool)>,
        has_room: bool,
        texts: &mut Texts<'a>,
    ) -> Self {
        let rerun_stem = result
            .rerun
            .as_deref()
            .and_then(|command| command.strip_suffix(&result.case));
        let rare = Rare {
            verdict: result.verdict(),
            cause: cause.map(|(index, _)| index),
            is_example: cause.is_some_and(|(_, is_example)| is_example),
            unchecked: result.is_unchecked(),
            attachments: &result.attachments,
            expected: result.expected.as_deref(),
            diagnosis: result.diagnosis.as_deref().filter(|_| has_room),
            diagnosis_omitted: result.diagnosis.is_some() && !has_room,
            rerun: result.rerun.as_deref().filter(|_| rerun_stem.is_none()),
        };
        let is_plain = !Status::is_failure(result.status)
            && rare.expected.is_none()
            && rare.rerun.is_none()
            && !rare.unchecked
            && rare.attachments.is_empty()
            && result.diagnosis.is_none();
        Self(
            column,
            result.status as u8,
            (result.seconds * 1e6) as u64,
            texts.add(result.reason()),
            texts.add(rerun_stem.unwrap_or_default()),
            (!is_plain).then(|| Box::new(rare)),
        )
    }
}
