//! From TOML to entries. Every mistake is reported with its line.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::ops::Range;

use memcts_text::closest;
use toml_edit::{Document, Item, Table, Value};

use super::entry::{Expectation, Glob, Property};
use super::{ExpectationError, ExpectationFile};
use crate::Status;

const MAX_ENTRIES: usize = 20_000;
/// Each case with a `*` is compared with every id, and each value that selects targets with every result.
const MAX_PATTERNS: usize = 100_000;
/// Text that is copied from a web page has these, and they look like spaces.
const NO_BREAK_SPACE: char = '\u{a0}';
const MAX_PROBLEMS: usize = 10;
const OTHER_KEYS: [&str; 4] = ["case", "status", "message", "reason"];

/// A mistake, and the offset at which it is.
type Problem = (usize, String);

pub(super) fn entries<T>(
    source: &ExpectationFile,
    file: usize,
    cases: &BTreeMap<String, T>,
) -> Result<Vec<Expectation>, ExpectationError> {
    let line_ends = source
        .text
        .match_indices('\n')
        .map(|(offset, _)| offset)
        .collect();
    let parser = Parser {
        source,
        file,
        cases,
        line_ends,
        patterns: Cell::new(0),
    };
    parser.document().map_err(|problems| {
        let describe =
            |(offset, problem): &Problem| format!("{}: {problem}", parser.location(*offset));
        ExpectationError(problems.iter().map(describe).collect::<Vec<_>>().join("\n"))
    })
}

struct Parser<'a, T> {
    source: &'a ExpectationFile,
    file: usize,
    cases: &'a BTreeMap<String, T>,
    line_ends: Vec<usize>,
    /// How many of the values so far count towards `MAX_PATTERNS`.
    patterns: Cell<usize>,
}

impl<T> Parser<'_, T> {
    fn location(&self, offset: usize) -> String {
        let line = self.line_ends.partition_point(|&end| end < offset) + 1;
        format!("{}:{line}", self.source.path.display())
    }

    fn document(&self) -> Result<Vec<Expectation>, Vec<Problem>> {
        let document = Document::parse(self.source.text.as_str()).map_err(|error| {
            let offset = error.span().unwrap_or_default().start;
            let mut problem = format!("this is not valid TOML: {}", error.message().trim());
            if let Some(version) = bare_version(&self.source.text, offset) {
                problem += &format!("; put the version in quotes: \"{version}\"");
            } else if let Some(cure) = pasted_by_mistake(&self.source.text, offset) {
                problem += &format!("; {cure}");
            }
            vec![(offset, problem)]
        })?;
        let (mut entries, mut problems) = (Vec::new(), Vec::new());
        for (name, item) in document.iter() {
            let offset = key_span(&document, name).start;
            let tables = match item.as_array_of_tables() {
                Some(tables) if name.eq_ignore_ascii_case("expect") => tables,
                _ => {
                    problems.push((
                        offset,
                        format!(
                            "`{name}` is out of place; start each entry with the line [[expect]]"
                        ),
                    ));
                    continue;
                }
            };
            if tables.len() > MAX_ENTRIES {
                let problem = format!(
                    "there are more than {MAX_ENTRIES} entries; join some with `*` or with a list of cases"
                );
                return Err(vec![(offset, problem)]);
            }
            for table in tables {
                match self.entry(table) {
                    Ok(entry) => entries.push(entry),
                    Err(problem) => problems.push(problem),
                }
                if problems.len() >= MAX_PROBLEMS || self.patterns.get() > MAX_PATTERNS {
                    break;
                }
            }
        }
        problems.truncate(MAX_PROBLEMS);
        entries.sort_by_key(|entry| entry.spans.status.start);
        if problems.is_empty() {
            Ok(entries)
        } else {
            Err(problems)
        }
    }

    fn entry(&self, table: &Table) -> Result<Expectation, Problem> {
        let header = table.span().unwrap_or_default();
        let start = header.start;
        let header_end = self.source.text[start..]
            .find("]]")
            .map_or(header.end, |end| start + end + 2);
        let mut entry = Expectation::default();
        (entry.location, entry.spans.file) = (self.location(start), self.file);
        entry.spans.statements.push(start..header_end);
        let mut seen = Vec::new();
        for (written, item) in table {
            let offset = key_span(table, written).start;
            let key = known_key(written).map_err(|problem| (offset, problem))?;
            if seen.contains(&key) {
                return Err((
                    offset,
                    format!("`{key}` is given twice; use one list, as in [\"a\", \"b\"]"),
                ));
            }
            seen.push(key);
            let span = item.span().unwrap_or_default();
            let values = self.texts(item).ok_or_else(|| {
                (offset, format!("`{key}` takes text in quotes, or a list of such texts, and none may be empty"))
            })?;
            let patterns = match key {
                "case" => values.iter().filter(|case| !case.is_literal()).count(),
                "message" | "reason" => 0,
                "status" => values.len().saturating_sub(Status::ALL.len()),
                _ => values.len(),
            };
            self.patterns.update(|so_far| so_far + patterns);
            if self.patterns.get() > MAX_PATTERNS {
                let problem = format!(
                    "the file has more than {MAX_PATTERNS} patterns; use fewer and broader ones"
                );
                return Err((offset, problem));
            }
            entry.spans.statements.push(offset..span.end);
            entry
                .spans
                .strings
                .extend(values.iter().map(|value| value.span.clone()));
            match (key, values.as_slice()) {
                ("case", _) => {
                    values
                        .iter()
                        .try_for_each(|pattern| self.check_case(pattern))?;
                    entry.cases = values;
                }
                ("status", _) => {
                    entry.status = values.iter().map(status).collect::<Result<_, _>>()?;
                    entry.spans.status = span;
                }
                ("message", [message]) => entry.message = Some(message.text.clone()),
                ("reason", [reason]) => entry.reason.clone_from(&reason.text),
                _ => match Property::ALL
                    .into_iter()
                    .find(|property| property.key() == key)
                {
                    Some(property) => entry.selectors.push((property, values)),
                    None => return Err((offset, format!("`{key}` takes one text, not a list"))),
                },
            }
        }
        for (key, purpose) in [
            ("case", "the id of a case, in which `*` stands for anything"),
            ("status", "how the case ends, such as \"fail\""),
            (
                "reason",
                "why this result is expected, best with a link to the bug",
            ),
        ] {
            if !seen.contains(&key) {
                return Err((start, format!("this entry has no `{key}`; add {purpose}")));
            }
        }
        Ok(entry)
    }

    fn texts(&self, item: &Item) -> Option<Vec<Glob>> {
        let text = |value: &Value| {
            let span = value.span()?;
            let text = match value {
                Value::String(text) => text.value().trim(),
                // A version without quotes means what was written: 550.10 is not 550.1.
                Value::Integer(_) | Value::Float(_) => &self.source.text[span.clone()],
                _ => "",
            };
            (!text.is_empty()).then(|| Glob {
                text: text.replace(NO_BREAK_SPACE, " "),
                span,
            })
        };
        match item.as_value()? {
            Value::Array(values) if !values.is_empty() => values.iter().map(text).collect(),
            value => Some(vec![text(value)?]),
        }
    }

    fn check_case(&self, pattern: &Glob) -> Result<(), Problem> {
        if pattern.cases_in(self.cases).next().is_some() {
            return Ok(());
        }
        // The suggestion can be a whole id, or a glob for a suite, a group or a case's parameters.
        let candidates = self.cases.keys().flat_map(|id| {
            let groups = id
                .match_indices("::")
                .map(|(end, _)| format!("{}::*", &id[..end]));
            groups.chain([id.clone()])
        });
        let candidates: std::collections::BTreeSet<_> = candidates.collect();
        let written = &pattern.text;
        let (with_parameters, in_some_group) = (format!("{written}::*"), format!("::{written}"));
        let suggestion = candidates
            .get(&with_parameters)
            .or_else(|| {
                candidates
                    .iter()
                    .find(|id| id.trim_end_matches("::*").ends_with(&in_some_group))
            })
            .map(String::as_str)
            .or_else(|| closest(written, candidates.iter().map(String::as_str)));
        let cure = did_you_mean(
            suggestion,
            &(crate::program::hint("list") + " shows the cases"),
        );
        Err((
            pattern.span.start,
            format!("no case matches `{written}`; {cure}"),
        ))
    }
}

/// The word at `offset`, if it is a version such as 2026.2.1, which TOML takes for a bad number.
fn bare_version(text: &str, offset: usize) -> Option<&str> {
    let is_part = |c: char| c.is_ascii_alphanumeric() || ".*+-".contains(c);
    let start = text.get(..offset)?.trim_end_matches(is_part).len();
    let word = text[start..].split(|c| !is_part(c)).next()?;
    (word.starts_with(|c: char| c.is_ascii_digit()) && word.contains('.')).then_some(word)
}

/// The cure, if the line at `offset` holds something that came along from a web page or a chat.
fn pasted_by_mistake(text: &str, offset: usize) -> Option<&'static str> {
    let start = text.get(..offset)?.rfind('\n').map_or(0, |end| end + 1);
    let line = text[start..].lines().next()?;
    if line.trim_start().starts_with("```") {
        return Some("remove the lines of the code fence");
    }
    line.contains(NO_BREAK_SPACE)
        .then_some("replace the no-break space (U+00A0) in this line with a plain one")
}

fn key_span(table: &Table, key: &str) -> Range<usize> {
    table
        .key(key)
        .and_then(|key| key.span())
        .unwrap_or_default()
}

fn known_key(written: &str) -> Result<&'static str, String> {
    let keys = || {
        OTHER_KEYS
            .into_iter()
            .chain(Property::ALL.map(Property::key))
    };
    let normal = written.trim().to_ascii_lowercase().replace(['-', ' '], "_");
    keys().find(|key| *key == normal).ok_or_else(|| {
        let all = format!("the keys are {}", keys().collect::<Vec<_>>().join(", "));
        format!(
            "`{written}` is not a key of an entry; {}",
            did_you_mean(closest(&normal, keys()), &all)
        )
    })
}

fn status(written: &Glob) -> Result<Status, Problem> {
    let known = Status::ALL
        .into_iter()
        .find(|status| status.name().eq_ignore_ascii_case(&written.text));
    known.ok_or_else(|| {
        let names = Status::ALL.map(Status::name);
        let cure = did_you_mean(
            closest(&written.text, names),
            &format!("use one of {}", names.join(", ")),
        );
        (
            written.span.start,
            format!("`{}` is not a status; {cure}", written.text),
        )
    })
}

fn did_you_mean(suggestion: Option<&str>, otherwise: &str) -> String {
    suggestion.map_or_else(
        || otherwise.to_owned(),
        |name| format!("did you mean `{name}`?"),
    )
}
