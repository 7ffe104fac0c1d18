//! Expectation files: the results that are known not to be passes, and why.

mod entry;
mod parse;
mod update;
mod wanted;

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::{fmt, io};

use memcts_text::printable;

use crate::input::{from_utf16, read_at_most};
use crate::{CaseResult, Report, Target, UnusedExpectation};
use entry::Expectation;

const MAX_FILE_BYTES: u64 = 8 << 20;

/// An expectation file cannot be read, understood or updated.
#[derive(Debug, thiserror::Error)]
#[error("{}", printable(.0))]
pub struct ExpectationError(String);

impl ExpectationError {
    fn new(place: impl fmt::Display, problem: impl fmt::Display) -> Self {
        Self(format!("{place}: {problem}"))
    }
}

/// The entries of some expectation files. Where several match a result, the last one decides.
#[derive(Clone, Debug, Default)]
pub struct Expectations {
    files: Vec<ExpectationFile>,
    entries: Vec<Expectation>,
    /// For every case that exists, the entries that name it, in order.
    by_case: BTreeMap<String, Vec<usize>>,
}

#[derive(Clone, Debug)]
struct ExpectationFile {
    path: PathBuf,
    text: String,
}

impl ExpectationFile {
    fn read(path: &Path, may_be_missing: bool) -> Result<Self, ExpectationError> {
        let bytes = match read_at_most(path, MAX_FILE_BYTES) {
            Ok(bytes) => bytes,
            Err(cause) if cause.kind() == io::ErrorKind::NotFound && may_be_missing => Vec::new(),
            Err(cause) => {
                let cure = match cause.kind() {
                    io::ErrorKind::NotFound => {
                        "check the path, or add --update-expect to a run to create it"
                    }
                    _ => "name a TOML file of [[expect]] entries",
                };
                let problem = format!("cannot read this expectation file: {cause}; {cure}");
                return Err(ExpectationError::new(path.display(), problem));
            }
        };
        let text = from_utf16(&bytes).map_or_else(|| String::from_utf8(bytes), Ok);
        let text = text.map_err(|bad| {
            let valid = &bad.as_bytes()[..bad.utf8_error().valid_up_to()];
            let line = valid.split(|&byte| byte == b'\n').count();
            let place = format!("{}:{line}", path.display());
            ExpectationError::new(place, "this line is not UTF-8; save the file as UTF-8")
        })?;
        Ok(Self {
            path: path.to_owned(),
            text,
        })
    }
}

impl Expectations {
    /// Reads `files`. `cases` are the ids of all cases that exist, selected or not: an entry that
    /// names none of them is an error.
    pub fn load(
        files: &[PathBuf],
        cases: impl IntoIterator<Item = impl Into<String>>,
    ) -> Result<Self, ExpectationError> {
        let sources = files.iter().map(|path| ExpectationFile::read(path, false));
        Self::from_sources(sources.collect::<Result<_, _>>()?, cases)
    }

    /// As [`load`](Self::load), but the last file need not exist: [`update`](Self::update) will
    /// create it.
    pub fn load_or_new(
        files: &[PathBuf],
        cases: impl IntoIterator<Item = impl Into<String>>,
    ) -> Result<Self, ExpectationError> {
        let sources = (1..)
            .zip(files)
            .map(|(nth, path)| ExpectationFile::read(path, nth == files.len()));
        Self::from_sources(sources.collect::<Result<_, _>>()?, cases)
    }

    fn from_sources(
        files: Vec<ExpectationFile>,
        cases: impl IntoIterator<Item = impl Into<String>>,
    ) -> Result<Self, ExpectationError> {
        let mut by_case: BTreeMap<_, _> = cases
            .into_iter()
            .map(|id| (id.into(), Vec::new()))
            .collect();
        let mut entries = Vec::new();
        for (file, source) in files.iter().enumerate() {
            entries.extend(parse::entries(source, file, &by_case)?);
        }
        for (index, entry) in entries.iter().enumerate() {
            let named = entry.cases.iter().flat_map(|case| case.cases_in(&by_case));
            let named: BTreeSet<_> = named.collect();
            for id in named.into_iter().cloned().collect::<Vec<_>>() {
                by_case.entry(id).or_default().push(index);
            }
        }
        Ok(Self {
            files,
            entries,
            by_case,
        })
    }

    /// Compares `result` with the entry that matches it, and notes the verdict in the result.
    pub fn judge(&self, result: &mut CaseResult, target: &Target) {
        let entry = self.deciding(&result.case, target);
        result.expected = entry.map(|index| Box::new(self.entries[index].compare(result)));
    }

    /// Whether an entry says that `case` runs on `target`, so that skipping it is unexpected.
    pub fn expects_to_run(&self, case: &str, target: &Target) -> bool {
        let entry = self
            .deciding(case, target)
            .map(|index| &self.entries[index]);
        entry.is_some_and(|entry| !entry.allows(crate::Status::Skip))
    }

    /// Judges every result of `report`, and notes in its runs the entries that match nothing.
    pub fn record(&self, report: &mut Report) {
        let targets: HashMap<_, _> = report
            .targets
            .iter()
            .map(|target| (target.id.as_str(), target))
            .collect();
        for result in &mut report.results {
            if let Some(target) = targets.get(result.target.as_str()) {
                self.judge(result, target);
            }
        }
        // Loading has checked that every entry names a case, so an entry is unused only if it
        // selects no target. Filters and shards cannot change that.
        let unused = self
            .entries
            .iter()
            .filter(|entry| !report.targets.iter().any(|target| entry.selects(target)));
        let unused: Vec<_> = unused
            .map(|entry| UnusedExpectation {
                location: entry.location.clone(),
                selects: entry.outline(),
            })
            .collect();
        for run in &mut report.runs {
            run.expectation_files = self
                .files
                .iter()
                .map(|file| file.path.display().to_string())
                .collect();
            run.unused_expectations.clone_from(&unused);
        }
    }

    fn deciding(&self, case: &str, target: &Target) -> Option<usize> {
        let candidates = self.by_case.get(case)?.iter().copied();
        candidates
            .rev()
            .find(|&index| self.entries[index].selects(target))
    }
}
