//! What is tested: rules, and the cases that check them.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A promise that cases check.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Rule {
    /// The rule's name, such as `phys-mem.close-is-release`.
    pub id: String,
    /// Who makes the promise.
    pub basis: Basis,
    /// The promise, in a sentence.
    pub statement: String,
    /// Where it is made: addresses, or names of documents.
    #[serde(default)]
    pub sources: Vec<String>,
}

impl Rule {
    /// A rule with its sources.
    pub fn new(
        id: impl Into<String>,
        basis: Basis,
        statement: impl Into<String>,
        sources: impl IntoIterator<Item = impl Into<String>>,
    ) -> Self {
        Self {
            id: id.into(),
            basis,
            statement: statement.into(),
            sources: sources.into_iter().map(Into::into).collect(),
        }
    }
}

/// Who makes the promise of a rule.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "lowercase")]
pub enum Basis {
    /// UR's specification.
    Spec,
    /// The SYCL extension above UR, or a merged upstream change.
    Design,
    /// No leak, crash or hang in a valid program.
    Hygiene,
    /// Only the reference implementation.
    Reference,
    /// Nobody: the behaviour is recorded and never fails.
    Unspecified,
}

impl fmt::Display for Basis {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Spec => "spec",
            Self::Design => "design",
            Self::Hygiene => "hygiene",
            Self::Reference => "reference",
            Self::Unspecified => "unspecified",
        })
    }
}

/// What a case does.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Case {
    /// `suite::group::name`, with parameters as further segments.
    pub id: String,
    /// The case's own description.
    pub description: String,
    /// For a regression case, the address of its bug.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub source: Option<String>,
}

impl Case {
    /// A case with no source of its own.
    pub fn new(id: impl Into<String>, description: impl Into<String>) -> Self {
        Self {
            id: id.into(),
            description: description.into(),
            source: None,
        }
    }
}
