//! The devices under test.

use std::collections::{BTreeMap, BTreeSet};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// One device, reached through one backend of one UR library.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[non_exhaustive]
pub struct Target {
    /// `library:backend:index`, such as `ur:level-zero-v2:0`. In a report of several machines,
    /// `@machine` follows.
    pub id: String,
    /// Whether the device is software that stands in for hardware.
    pub simulated: bool,
    /// The name of the machine that holds the device.
    #[serde(default)]
    pub machine: String,
    /// The path of the UR library; empty for the linked-in reference.
    #[serde(default)]
    pub library: String,
    /// The builds that were loaded: the library first, then its adapters and the drivers beneath them.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub builds: Vec<super::Build>,
    /// The library's UR release, such as `2026.2`.
    #[serde(default)]
    pub ur_release: String,
    /// The backend, as in the id.
    #[serde(default)]
    pub backend: String,
    /// The device's name.
    #[serde(default)]
    pub device: String,
    /// The device's vendor.
    #[serde(default)]
    pub vendor: String,
    /// The driver's version.
    #[serde(default)]
    pub driver: String,
    /// The device's UUID.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub uuid: Option<String>,
    /// The device's PCI address.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub pci: Option<String>,
    /// Whether the device shares the host's physical memory.
    #[serde(default)]
    pub integrated: bool,
    /// The capabilities that the target has.
    #[serde(default)]
    pub capabilities: BTreeSet<String>,
    /// The capabilities that it lacks, each with the reason.
    #[serde(default)]
    pub lacks: BTreeMap<String, String>,
    /// How the library was set up, by name: its files, and the options and variables that change
    /// what it does. Absent in the reports of releases that did not record it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub setup: Option<BTreeMap<String, String>>,
}

impl Target {
    /// A target on this machine. The caller fills in what the device says of itself.
    pub fn new(id: impl Into<String>, simulated: bool) -> Self {
        let id = id.into();
        Self {
            backend: id.split(':').nth(1).unwrap_or_default().to_owned(),
            id,
            simulated,
            machine: super::machine_name(),
            ..Self::default()
        }
    }

    /// What makes two targets the same one: the machine, id, UR release, device and driver. Paths
    /// are left out, because each shard may unpack its own copy of a library.
    pub(crate) fn identity(&self) -> [&str; 5] {
        let (machine, id) = (&self.machine, self.local_id());
        [machine, id, &self.ur_release, &self.device, &self.driver]
    }

    /// The id that `--target` takes on the target's own machine.
    pub fn local_id(&self) -> &str {
        self.id.split_once('@').map_or(&self.id, |(id, _)| id)
    }
}
