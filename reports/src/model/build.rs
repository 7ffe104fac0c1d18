//! Which build of a library was tested.

use std::collections::BTreeSet;
use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Identifies one file of code, wherever it was copied to. It prints as the file's name and the
/// first twelve digits.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Build {
    /// The file's name, without its folder.
    pub file: String,
    /// Where the digits come from.
    pub kind: BuildIdKind,
    /// The id, in hexadecimal digits.
    pub id: String,
}

/// What identifies a build.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum BuildIdKind {
    /// The id that the linker gave the file, as `readelf -n` prints it.
    BuildId,
    /// The hash of a file that has no such id, as `sha256sum` prints it.
    Sha256,
}

impl BuildIdKind {
    pub(crate) fn name(self) -> &'static str {
        match self {
            Self::BuildId => "build id",
            Self::Sha256 => "SHA-256",
        }
    }
}

impl Build {
    /// The build of the file with this name.
    pub fn new(file: impl Into<String>, kind: BuildIdKind, id: impl Into<String>) -> Self {
        Self {
            file: file.into(),
            kind,
            id: id.into(),
        }
    }
}

impl super::Report {
    /// The labels of all the runs, as in `build=12, commit=4f2a91c`.
    pub(crate) fn labels(&self) -> Option<String> {
        let labels = BTreeSet::from_iter(self.runs.iter().flat_map(|run| &run.labels));
        let labels = Vec::from_iter(labels.iter().map(|(key, value)| format!("{key}={value}")));
        (!labels.is_empty()).then(|| labels.join(", "))
    }
}

impl fmt::Display for Build {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {:.12}", self.file, self.id)
    }
}
