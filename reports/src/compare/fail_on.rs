//! `--fail-on`: judging a report by what changed, instead of by its results.

use memcts_text::count;

use crate::{Change, ChangeKind, Comparison, FailOn, Report};

impl Change {
    /// Whether `--fail-on` with this value fails on the change.
    pub fn counts_as(&self, what: FailOn) -> bool {
        match what {
            FailOn::Regression => self.regression,
            // A series that now hangs or is skipped cannot be timed, and must not pass for that.
            FailOn::Slowdown => {
                self.kind == ChangeKind::Slowdown || (self.regression && self.benchmark.is_some())
            }
        }
    }
}

impl Comparison {
    /// Whether `--fail-on` fails on `change`.
    pub(crate) fn fails_on(&self, change: &Change) -> bool {
        self.fail_on.iter().any(|&what| change.counts_as(what))
    }
}

impl Report {
    /// The comparison, if `--fail-on` has made it the judge of this report.
    fn deciding_comparison(&self) -> Option<&Comparison> {
        self.comparison.as_ref().filter(|it| !it.fail_on.is_empty())
    }

    /// Whether the report gives exit code 1. With `--fail-on`, that takes one of the changes that it
    /// names, or a required machine that is missing. Without, anything that is not as expected does.
    pub fn fails(&self) -> bool {
        match self.deciding_comparison() {
            Some(it) => {
                it.changes.iter().any(|change| it.fails_on(change)) || self.lacks_machines()
            }
            None => !self.is_as_expected(),
        }
    }

    /// Whether `--fail-on` asked only for slowdowns, and no figure had an earlier one.
    pub fn compared_nothing(&self) -> bool {
        self.deciding_comparison()
            .is_some_and(|it| it.series_compared == 0 && it.fail_on.iter().eq([&FailOn::Slowdown]))
    }

    /// What `--fail-on` found in a few words, such as `2 regressions, no slowdown`.
    pub(crate) fn fail_on_headline(&self) -> Option<String> {
        let comparison = self.deciding_comparison()?;
        if self.is_interrupted() && !self.fails() || self.is_empty() {
            return None;
        }
        let phrase = |&what: &FailOn| {
            let changes = comparison.changes.iter();
            match changes.filter(|it| it.counts_as(what)).count() {
                0 if what == FailOn::Slowdown && comparison.series_compared == 0 => {
                    "no benchmark to compare".to_owned()
                }
                0 => format!("no {what}"),
                found => count(found, &what.to_string()),
            }
        };
        let mut phrases: Vec<_> = comparison.fail_on.iter().map(phrase).collect();
        phrases.extend((!self.gaps.is_empty()).then(|| "incomplete".to_owned()));
        let mut headline = phrases.join(", ");
        headline[..1].make_ascii_uppercase();
        Some(headline)
    }
}
