//! One `[[expect]]` entry, and what it matches.

use std::collections::BTreeMap;
use std::fmt;
use std::ops::{Bound, Range};

use crate::{CaseResult, Expected, Status, Target, Verdict, glob};

#[derive(Clone, Debug, Default)]
pub(super) struct Expectation {
    pub cases: Vec<Glob>,
    pub selectors: Vec<(Property, Vec<Glob>)>,
    pub status: Vec<Status>,
    pub message: Option<String>,
    pub reason: String,
    pub location: String,
    pub spans: Spans,
}

/// Where an entry's parts lie in its file, so that an update can leave all else as it is.
#[derive(Clone, Debug, Default)]
pub(super) struct Spans {
    pub file: usize,
    /// The header and each `key = value`.
    pub statements: Vec<Range<usize>>,
    /// Each string value. Outside these, a `#` starts a comment.
    pub strings: Vec<Range<usize>>,
    pub status: Range<usize>,
}

impl Expectation {
    pub fn selects(&self, target: &Target) -> bool {
        self.selectors.iter().all(|(property, patterns)| {
            patterns
                .iter()
                .any(|pattern| property.matches(pattern, target))
        })
    }

    pub fn allows(&self, status: Status) -> bool {
        // A flaky case may happen to pass every time, or to fail every time.
        self.status.contains(&status)
            || (self.status.contains(&Status::Flaky)
                && matches!(status, Status::Pass | Status::Fail))
    }

    pub fn message_fits(&self, result: &CaseResult) -> bool {
        result.status == Status::Pass
            || self
                .message
                .as_ref()
                .is_none_or(|message| mentions(result.reason(), message))
    }

    pub fn compare(&self, result: &CaseResult) -> Expected {
        let fits = !result.not_run && self.allows(result.status) && self.message_fits(result);
        let expects_failure = self.status.iter().any(|status| status.is_failure());
        let verdict = match result.status {
            status if fits && status.is_failure() => Verdict::KnownFailure,
            _ if fits => Verdict::AsExpected,
            status if status.is_failure() && !expects_failure => Verdict::UnexpectedFailure,
            Status::Pass => Verdict::UnexpectedPass,
            Status::Skip if !self.allows(Status::Skip) => Verdict::UnexpectedSkip,
            _ => Verdict::Different,
        };
        Expected {
            verdict,
            status: self.status.clone(),
            message: self.message.clone(),
            reason: self.reason.clone(),
            location: self.location.clone(),
        }
    }
}

/// Whether `reason` contains `message`. A reason leaves the prefix off UR's result codes, so
/// `message` matches with or without it.
fn mentions(reason: &str, message: &str) -> bool {
    let short = message
        .replace("UR_RESULT_ERROR_", "")
        .replace("UR_RESULT_", "");
    reason.contains(message) || (!short.is_empty() && reason.contains(&short))
}

impl Expectation {
    /// As it prints, but the cases are cut short. An entry can list hundreds, with long ids.
    pub fn outline(&self) -> String {
        const WIDTH: usize = 48;
        let first = &self.cases[0].text;
        let cut = if first.chars().count() > WIDTH {
            "..."
        } else {
            ""
        };
        let more = match self.cases.len() - 1 {
            0 => String::new(),
            more => format!(" and {more} more"),
        };
        format!("case {first:.WIDTH$}{cut}{more}{}", self.targets())
    }

    fn targets(&self) -> String {
        let key = |(property, patterns): &(Property, Vec<Glob>)| {
            format!(", {} {}", property.key(), any_of(patterns))
        };
        self.selectors.iter().map(key).collect()
    }
}

impl fmt::Display for Expectation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "case {}{}", any_of(&self.cases), self.targets())
    }
}

fn any_of(patterns: &[Glob]) -> String {
    Vec::from_iter(patterns.iter().map(|pattern| pattern.text.as_str())).join(" or ")
}

/// Something about a target by which an entry can select it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Property {
    Target,
    Backend,
    Device,
    Driver,
    UrRelease,
    Machine,
}

impl Property {
    pub const ALL: [Self; 6] = [
        Self::Target,
        Self::Backend,
        Self::Device,
        Self::Driver,
        Self::UrRelease,
        Self::Machine,
    ];

    pub fn key(self) -> &'static str {
        match self {
            Self::Target => "target",
            Self::Backend => "backend",
            Self::Device => "device",
            Self::Driver => "driver",
            Self::UrRelease => "ur_release",
            Self::Machine => "machine",
        }
    }

    pub fn of(self, target: &Target) -> &str {
        match self {
            Self::Target => target.local_id(),
            Self::Backend => &target.backend,
            Self::Device => &target.device,
            Self::Driver => &target.driver,
            Self::UrRelease => &target.ur_release,
            Self::Machine => &target.machine,
        }
    }

    fn matches(self, pattern: &Glob, target: &Target) -> bool {
        let value = self.of(target);
        pattern.matches(value.trim())
            || match self {
                Self::Target => [&target.uuid, &target.pci]
                    .into_iter()
                    .flatten()
                    .any(|name| pattern.matches(name)),
                // A library shows its release, such as 2026.2, but not its patch level.
                Self::UrRelease => pattern
                    .text
                    .rsplit_once('.')
                    .is_some_and(|(release, _)| release == value),
                _ => false,
            }
    }
}

/// A [pattern](glob), and its place in its file.
#[derive(Clone, Debug)]
pub(super) struct Glob {
    pub text: String,
    pub span: Range<usize>,
}

impl Glob {
    pub fn is_literal(&self) -> bool {
        !self.text.contains('*')
    }

    pub fn matches(&self, text: &str) -> bool {
        glob::matches(&self.text, text)
    }

    /// The keys of `cases` that match.
    pub fn cases_in<'a, T>(
        &'a self,
        cases: &'a BTreeMap<String, T>,
    ) -> impl Iterator<Item = &'a String> {
        let head = self.text.split('*').next().unwrap_or_default();
        let from_head = cases.range::<str, _>((Bound::Included(head), Bound::Unbounded));
        from_head
            .map(|(id, _)| id)
            .take_while(move |id| id.starts_with(head))
            .filter(|id| self.matches(id))
    }
}
