//! Counts of results.

use std::fmt;

use super::{CaseResult, Status, Verdict};

/// Counts of results. It prints as `410 pass, 2 fail, 31 skip (2 known failures)`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Tally {
    by_status: [usize; Status::ALL.len()],
    known: usize,
    unexpected: usize,
}

impl Tally {
    /// Counts one more result.
    pub fn add(&mut self, result: &CaseResult) {
        self.by_status[result.status as usize] += 1;
        self.known += usize::from(result.verdict() == Verdict::KnownFailure);
        self.unexpected += usize::from(result.is_unexpected());
    }

    /// How many results have this status.
    pub fn of(&self, status: Status) -> usize {
        self.by_status[status as usize]
    }

    /// How many results there are.
    pub fn total(&self) -> usize {
        self.by_status.iter().sum()
    }

    /// How many cases were not skipped.
    pub fn ran(&self) -> usize {
        self.total() - self.of(Status::Skip)
    }

    /// How many failures an expectation names.
    pub fn known_failures(&self) -> usize {
        self.known
    }

    /// How many results were not as expected.
    pub fn unexpected(&self) -> usize {
        self.unexpected
    }
}

impl<'a> FromIterator<&'a CaseResult> for Tally {
    fn from_iter<I: IntoIterator<Item = &'a CaseResult>>(results: I) -> Self {
        let mut tally = Self::default();
        results.into_iter().for_each(|result| tally.add(result));
        tally
    }
}

impl fmt::Display for Tally {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} pass", self.of(Status::Pass))?;
        for status in Status::ALL {
            if status != Status::Pass && self.of(status) > 0 {
                write!(f, ", {} {status}", self.of(status))?;
            }
        }
        if self.known > 0 {
            write!(f, " ({})", memcts_text::count(self.known, "known failure"))?;
        }
        Ok(())
    }
}
