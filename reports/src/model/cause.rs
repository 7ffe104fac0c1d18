//! Failures that went wrong in the same way.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The failures of a report that went wrong in one way. Every failure has exactly one cause.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Cause {
    /// The finding's id if the cause is known, and otherwise a name that is made from the symptom.
    /// It holds only lower-case letters, digits and hyphens, and no other cause of the report has it.
    pub id: String,
    /// What went wrong, in one line.
    pub title: String,
    /// How many results failed in this way.
    pub count: usize,
    /// Whether this is a documented finding. That excuses nothing: only an expectation does.
    pub known: bool,
    /// How many of the results no expectation excuses.
    pub unexpected: usize,
    /// For a known cause, why it happens, in Markdown.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub explanation: Option<String>,
    /// For a known cause, the commit that fixed it or the change that should, in Markdown.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub fix: Option<String>,
    /// The position in the report's `results`, from 0, of the result to look at first. It is an
    /// unexpected one if any is.
    pub example: usize,
    /// The positions of all its results, in ascending order.
    pub results: Vec<usize>,
}
