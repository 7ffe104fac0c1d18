//! What changed between two reports.

use std::collections::BTreeSet;
use std::fmt;
use std::str::FromStr;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// What changed since an earlier report.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[non_exhaustive]
pub struct Comparison {
    /// When the earlier report's first run began, in seconds since 1970-01-01 UTC; 0 if unknown.
    pub since: u64,
    /// The changes, worst kind first.
    pub changes: Vec<Change>,
    /// What `--fail-on` named. If it named anything, only such changes fail the report.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub fail_on: BTreeSet<FailOn>,
    /// How many benchmark series were compared with earlier figures.
    #[serde(skip_serializing_if = "is_zero")]
    pub series_compared: usize,
}

fn is_zero(number: &usize) -> bool {
    *number == 0
}

/// The changes that `--fail-on` can name.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum FailOn {
    /// Any change that is marked as a regression.
    Regression,
    /// A benchmark series has become slower, or can no longer be measured.
    Slowdown,
}

impl FailOn {
    /// Every value, as the command line spells it.
    pub const NAMES: [&str; 2] = ["regression", "slowdown"];
}

impl fmt::Display for FailOn {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(Self::NAMES[*self as usize])
    }
}

impl FromStr for FailOn {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let mut values = [Self::Regression, Self::Slowdown].into_iter();
        let found = values.find(|value| value.to_string() == text);
        found.ok_or_else(|| format!("{text:?} is neither {}", Self::NAMES.join(" nor ")))
    }
}

impl Comparison {
    /// The changes, in one group for each kind that occurs.
    pub fn by_kind(&self) -> impl Iterator<Item = (ChangeKind, &[Change])> {
        let groups = self.changes.chunk_by(|a, b| a.kind == b.kind);
        groups.map(|changes| (changes[0].kind, changes))
    }
}

/// One difference between two reports.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Change {
    /// What sort of difference it is.
    pub kind: ChangeKind,
    /// The target's id; for a lost target, its id in the earlier report.
    pub target: String,
    /// The case, capability, property or benchmark series that changed.
    pub subject: String,
    /// What it was, for people to read.
    pub before: String,
    /// What it is now.
    pub after: String,
    /// Whether `--fail-on regression` fails on it.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub regression: bool,
    /// If the subject is a series, the id of its benchmark.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub benchmark: Option<String>,
}

impl Change {
    /// The subject, target, before and after, as tables show them.
    pub(crate) fn cells(&self) -> [&str; 4] {
        [&self.subject, &self.target, &self.before, &self.after]
    }

    /// Sorts changes from the worst kind to the best, and regressions first within a kind.
    pub(crate) fn order(&self) -> impl Ord {
        // The order of the released kinds is fixed, so each later one follows one of them.
        let follows = match self.kind {
            ChangeKind::Slowdown => ChangeKind::LostResult,
            ChangeKind::Flake => ChangeKind::ChangedObservation,
            ChangeKind::Speedup => ChangeKind::Fix,
            kind => kind,
        };
        (
            follows,
            self.kind,
            !self.regression,
            &self.subject,
            &self.target,
        )
    }
}

/// The sorts of difference.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum ChangeKind {
    /// A case fails that did not.
    NewFailure,
    /// A target is gone.
    LostTarget,
    /// A target no longer has a capability.
    LostCapability,
    /// A case is skipped that ran.
    NewSkip,
    /// A case that ran has no result.
    LostResult,
    /// A case still fails, with another status or no longer as its expectation says.
    ChangedFailure,
    /// An observation reads differently, began or ended.
    ChangedObservation,
    /// A case that failed no longer does.
    Fix,
    /// A case runs that was skipped.
    NoLongerSkipped,
    /// A target has a capability that it lacked.
    NewCapability,
    /// A target has appeared.
    NewTarget,
    /// A target has another device, driver, UR release or build of a library.
    ChangedTarget,
    /// A benchmark series is slower, by more than its noise.
    Slowdown,
    /// A benchmark series is faster, by more than its noise.
    Speedup,
    /// A known flake went the other way. That is neither a new failure nor a fix.
    Flake,
}

impl ChangeKind {
    /// The heading of a list of such changes.
    pub fn heading(self) -> &'static str {
        match self {
            Self::NewFailure => "New failures",
            Self::LostTarget => "Lost targets",
            Self::LostCapability => "Lost capabilities",
            Self::NewSkip => "New skips",
            Self::LostResult => "Lost results",
            Self::ChangedFailure => "Changed failures",
            Self::ChangedObservation => "Changed observations",
            Self::Fix => "Fixes",
            Self::NoLongerSkipped => "No longer skipped",
            Self::NewCapability => "New capabilities",
            Self::NewTarget => "New targets",
            Self::ChangedTarget => "Changed targets",
            Self::Slowdown => "Slowdowns",
            Self::Speedup => "Speedups",
            Self::Flake => "Flakes that flipped",
        }
    }
}
