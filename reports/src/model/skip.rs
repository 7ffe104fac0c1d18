//! Why a case was skipped.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// Why a case was skipped.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(tag = "kind", rename_all = "kebab-case")]
#[non_exhaustive]
pub enum SkipCause {
    /// The target lacks a capability.
    Missing {
        /// The capability's name.
        capability: String,
    },
    /// The case does not apply to the target, or the run's options leave it out.
    Inapplicable,
    /// The machine is short of something.
    ShortOf {
        /// What it is short of.
        limit: Limit,
    },
    /// The case applies, but its check could not be made.
    Unchecked,
}

impl SkipCause {
    /// Whether the case does not apply. Any other skip leaves something untested, and is called out.
    pub fn is_ordinary(&self) -> bool {
        matches!(self, Self::Missing { .. } | Self::Inapplicable)
    }
}

/// Something that a machine can be short of.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Limit {
    /// File descriptors.
    Descriptors,
    /// Addresses, because a process may map only so much.
    AddressSpace,
    /// The host's memory.
    Memory,
    /// Room in the folder for temporary files.
    TemporarySpace,
    /// Processes or threads.
    Processes,
}

/// Names the limit and, in brackets, the setting that changes it.
impl fmt::Display for Limit {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Descriptors => "file descriptors (ulimit -n)",
            Self::AddressSpace => "address space (ulimit -v)",
            Self::Memory => "memory",
            Self::TemporarySpace => "temporary space (TMPDIR)",
            Self::Processes => "processes (ulimit -u)",
        })
    }
}
