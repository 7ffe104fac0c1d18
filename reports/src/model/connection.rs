//! The cells of the connection matrix.

use std::fmt;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// A cell of the connection matrix as reports hold it, with the kind of memory as a word.
pub type Connection = ConnectionOf<String>;

/// What memory placed on one endpoint is to another. An endpoint is a context and a device.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[schemars(rename = "Connection")]
pub struct ConnectionOf<Kind> {
    /// The endpoint that holds the memory, by a short label that is the same in every case.
    pub from: String,
    /// The endpoint that wants to use it.
    pub to: String,
    /// The kind of memory: `buffer`, `image` or `device-usm`.
    pub memory: Kind,
    /// The class that the runtime claims.
    pub claimed: ConnectionClass,
    /// Where that claim comes from.
    pub claim: Claim,
    /// The best class for which the data arrived; absent if it did not arrive at all.
    #[serde(default)]
    pub measured: Option<ConnectionClass>,
}

/// How well two endpoints are connected, from worst to best.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "lowercase")]
pub enum ConnectionClass {
    /// The data has to go through the host.
    None,
    /// The runtime can copy the data across.
    Migratable,
    /// The memory is usable as it is.
    Unified,
}

impl ConnectionClass {
    /// Every class, best first.
    pub const ALL: [Self; 3] = [Self::Unified, Self::Migratable, Self::None];
}

impl fmt::Display for ConnectionClass {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::None => "NONE",
            Self::Migratable => "MIGRATABLE",
            Self::Unified => "UNIFIED",
        })
    }
}

/// Where a claimed class comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Claim {
    /// The library answered the connection query.
    Declared,
    /// It follows from what UR promises.
    Derived,
}

impl fmt::Display for Claim {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Declared => "declared",
            Self::Derived => "derived",
        })
    }
}
