//! `--update-expect`: makes a file agree with a run.
//!
//! The file is edited as text, so comments, order, spacing and line endings stay as they were.

use std::collections::HashMap;
use std::ops::Range;

use memcts_text::one_line;

use super::entry::{Expectation, Glob, Property};
use super::wanted::{Hindsight, Wanted};
use super::{ExpectationError, ExpectationFile, Expectations};
use crate::findings::Finding;
use crate::{CaseResult, Report, Status, Target, write_atomically};

/// Marks where text was taken out, until the lines that this emptied are dropped. TOML has no NUL.
const GAP: &str = "\0";

impl Expectations {
    /// Rewrites the last file so that every result of `report` is expected, and judges the results
    /// again. Returns a line about each change. A case that did not run stays unexpected.
    ///
    /// An entry is changed or removed only when this run saw all that it names. Otherwise a
    /// narrower entry is added after it, since other targets may still need the old one.
    ///
    /// If the report has been compared with earlier nights, a known flake gets an entry that allows
    /// all that it has done, and such an entry goes after 30 nights without a failure.
    pub fn update(&mut self, report: &mut Report) -> Result<Vec<String>, ExpectationError> {
        let Some(path) = self.files.last().map(|file| file.path.clone()) else {
            return Err(ExpectationError::new(
                "--update-expect",
                "there is no file to update; name one with --expect",
            ));
        };
        // The file may have been edited while the cases ran.
        let before = ExpectationFile::read(&path, true)?.text;
        let mut changes = Vec::new();
        let mut next = self.with_last_file(before.clone())?;
        for step in [Self::revise_entries, Self::add_entries] {
            next.record(report);
            next = next.with_last_file(step(&next, report, &mut changes))?;
        }
        if next.last_text() != before || !path.exists() {
            write_atomically(&path, |out| out.write_all(next.last_text().as_bytes()))
                .map_err(|error| ExpectationError(error.to_string()))?;
        }
        *self = next;
        self.record(report);
        Ok(changes
            .iter()
            .map(|change| one_line(change).into_owned())
            .collect())
    }

    fn last_text(&self) -> &str {
        self.files.last().map_or("", |file| &file.text)
    }

    fn with_last_file(&self, text: String) -> Result<Self, ExpectationError> {
        let mut files = self.files.clone();
        if let Some(last) = files.last_mut() {
            last.text = text;
        }
        Self::from_sources(files, self.by_case.keys())
    }

    /// The last file, without the cases that now pass and with the statuses that changed.
    fn revise_entries(&self, report: &Report, changes: &mut Vec<String>) -> String {
        let targets = report.targets_by_id();
        let mut decided = HashMap::<(usize, &str), Vec<&CaseResult>>::new();
        for result in report.results.iter().filter(|result| !result.not_run) {
            let target = targets.get(result.target.as_str());
            if let Some(entry) = target.and_then(|target| self.deciding(&result.case, target)) {
                decided
                    .entry((entry, &result.case))
                    .or_default()
                    .push(result);
            }
        }
        let (text, hindsight) = (self.last_text(), Hindsight::of(report));
        let mut edits = Vec::new();
        for (index, entry) in self.entries.iter().enumerate() {
            if entry.spans.file + 1 != self.files.len() || may_serve_others(entry, &report.targets)
            {
                continue;
            }
            // If every result that a glob matches needs another status, and they all need the same,
            // this gives that status.
            let new_status = |pattern: &Glob| {
                let selected = report
                    .targets
                    .iter()
                    .filter(|target| entry.selects(target))
                    .count();
                let mut statuses = Vec::new();
                for case in pattern.cases_in(&self.by_case) {
                    let results = decided
                        .get(&(index, case.as_str()))
                        .filter(|results| results.len() == selected)?;
                    for result in results {
                        entry.message_fits(result).then_some(())?;
                        statuses.push(hindsight.wanted(result)?);
                    }
                }
                statuses.dedup();
                (statuses.len() == 1).then(|| statuses.remove(0))
            };
            let statuses: Vec<_> = entry.cases.iter().map(new_status).collect();
            let is_shared = statuses.iter().all(|status| *status == statuses[0]);
            match statuses[0].as_ref().filter(|_| is_shared) {
                Some(status) if status.is_pass() => {
                    changes.push(format!("removed, as it passes: {entry}"));
                    let removal = |span: &Range<usize>| {
                        (span.clone(), GAP.to_owned() + &comments(text, span, entry))
                    };
                    edits.extend(entry.spans.statements.iter().map(removal));
                }
                Some(status) => {
                    changes.push(format!("changed to {}: {entry}", status.words()));
                    let span = &entry.spans.status;
                    edits.push((
                        span.clone(),
                        format!("{} {}", status.toml(), comments(text, span, entry))
                            .trim_end()
                            .to_owned(),
                    ));
                }
                None => {
                    let passing = entry
                        .cases
                        .iter()
                        .zip(&statuses)
                        .filter(|(_, status)| status.as_ref().is_some_and(Wanted::is_pass));
                    for (pattern, _) in passing {
                        changes.push(format!(
                            "removed, as it passes: case {} of {}",
                            pattern.text, entry.location
                        ));
                        edits.push((pattern.span.clone(), GAP.to_owned()));
                        edits.extend(
                            comma_after(text, pattern.span.end)
                                .map(|comma| (comma, GAP.to_owned())),
                        );
                    }
                }
            }
        }
        apply(text, edits)
    }

    /// The last file, with an entry for each result that is still unexpected.
    fn add_entries(&self, report: &Report, changes: &mut Vec<String>) -> String {
        let targets = report.targets_by_id();
        let mut text = self.last_text().to_owned();
        let newline = if text.contains("\r\n") { "\r\n" } else { "\n" };
        let hindsight = Hindsight::of(report);
        for result in report.results.iter().filter(|result| !result.not_run) {
            let Some(wanted) = hindsight.wanted(result) else {
                continue;
            };
            // An entry can only name a case, which a result such as an unmet `--require` is not.
            let Some(target) = targets
                .get(result.target.as_str())
                .filter(|_| self.by_case.contains_key(&result.case))
            else {
                continue;
            };
            changes.push(format!(
                "added as {}: {} on {}",
                wanted.words(),
                result.case,
                result.target
            ));
            while !text.is_empty() && !text.ends_with(&newline.repeat(2)) {
                text += newline;
            }
            let entry = new_entry(result, target, &wanted, hindsight.flake_rate(result));
            text += &entry.replace('\n', newline);
        }
        text
    }
}

/// Whether `entry` may match targets that this run did not have.
fn may_serve_others(entry: &Expectation, targets: &[Target]) -> bool {
    let is_here =
        |id: &Glob| id.is_literal() && targets.iter().any(|target| id.matches(target.local_id()));
    let names_targets = |(property, ids): &(Property, Vec<Glob>)| {
        *property == Property::Target && ids.iter().all(is_here)
    };
    !entry.selectors.is_empty() && !entry.selectors.iter().any(names_targets)
}

fn new_entry(
    result: &CaseResult,
    target: &Target,
    wanted: &Wanted,
    flake_rate: Option<f32>,
) -> String {
    let found = result.reason().lines().next().unwrap_or("it passes");
    let reason = match (&result.expected, flake_rate) {
        _ if let Some(finding) = Finding::of(result, target) => {
            format!("{} (finding {})", finding.title, finding.id)
        }
        (_, Some(rate)) => format!(
            "Not yet explained: it fails on {:.0}% of nights",
            rate * 100.0
        ),
        (Some(old), _) if result.status == Status::Pass => {
            format!("Passes here, unlike: {}", old.reason)
        }
        _ => format!("Not yet explained: {found}"),
    };
    let mut fields = vec![("case", toml_edit::Value::from(&result.case))];
    for property in [
        Property::Target,
        Property::Machine,
        Property::UrRelease,
        Property::Driver,
    ] {
        let is_needed = match property {
            Property::Machine => target.id != target.local_id(),
            // A result that contradicts an existing entry is recorded only for the driver that gave
            // it.
            Property::Driver => result.expected.is_some(),
            _ => true,
        };
        if is_needed && !property.of(target).trim().is_empty() {
            fields.push((property.key(), property.of(target).into()));
        }
    }
    fields.push(("status", wanted.toml()));
    // One message cannot fit several ways of failing.
    let message =
        stable_part(found).filter(|_| wanted.0.iter().filter(|it| it.is_failure()).count() < 2);
    fields.extend(message.map(|message| ("message", message.into())));
    fields.push(("reason", reason.into()));
    let lines = fields
        .iter()
        .map(|(key, value)| format!("{key} = {value}\n"));
    "[[expect]]\n".to_owned() + &lines.collect::<String>()
}

/// The last error code or signal that a message names. The rest may vary with addresses and seeds.
fn stable_part(message: &str) -> Option<&str> {
    let words = message.split(|c: char| !(c.is_ascii_alphanumeric() || c == '_'));
    words.rev().find(|word| {
        let is_constant = word.chars().all(|c| c.is_ascii_uppercase() || c == '_');
        is_constant && (word.contains('_') || word.starts_with("SIG"))
    })
}

/// The comments inside a statement, which a list of several lines may have.
fn comments(text: &str, span: &Range<usize>, entry: &Expectation) -> String {
    let (mut found, mut offset) = (Vec::new(), span.start);
    for line in text[span.clone()].split_inclusive('\n') {
        let is_quoted = |at: usize| {
            entry
                .spans
                .strings
                .iter()
                .any(|string| string.contains(&(offset + at)))
        };
        found.extend(
            line.match_indices('#')
                .find(|(at, _)| !is_quoted(*at))
                .map(|(at, _)| &line[at..]),
        );
        offset += line.len();
    }
    found.concat().trim_end().to_owned()
}

/// The comma that follows a list's item, with the spaces after it.
fn comma_after(text: &str, item_end: usize) -> Option<Range<usize>> {
    let mut rest = text[item_end..].trim_start();
    while rest.starts_with('#') {
        rest = rest.split_once('\n')?.1.trim_start();
    }
    let after = rest.strip_prefix(',')?.trim_start_matches(' ');
    Some(text.len() - rest.len()..text.len() - after.len())
}

fn apply(text: &str, mut edits: Vec<(Range<usize>, String)>) -> String {
    edits.sort_by_key(|(span, _)| span.start);
    let (mut edited, mut copied) = (String::new(), 0);
    for (span, replacement) in edits {
        edited += &text[copied..span.start];
        edited += &replacement;
        copied = span.end;
    }
    edited += &text[copied..];

    let mut kept = String::new();
    let (mut after_gap, mut after_blank) = (false, true);
    for line in edited.split_inclusive('\n') {
        let rest = line.replace(GAP, "");
        let is_blank = rest.trim().is_empty();
        if is_blank && line.contains(GAP) {
            after_gap = true;
        } else if !(is_blank && after_gap && after_blank) {
            kept += &rest;
            (after_gap, after_blank) = (false, is_blank);
        }
    }
    kept
}
