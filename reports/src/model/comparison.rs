//! What changed between two reports.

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
    /// The case, capability or property that changed.
    pub subject: String,
    /// What it was, for people to read.
    pub before: String,
    /// What it is now.
    pub after: String,
}

impl Change {
    /// The subject, target, before and after, as tables show them.
    pub(crate) fn cells(&self) -> [&str; 4] {
        [&self.subject, &self.target, &self.before, &self.after]
    }
}

/// The sorts of difference, from worst to best.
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
    /// A target has another device, driver or UR release.
    ChangedTarget,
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
        }
    }
}
