//! Which steps a history may use on a target.

use memcts_fixtures::{Capability, DeviceInfo};
use serde::{Deserialize, Serialize};

use crate::history::{ObjectKind, Process};

/// Something to leave out, so that the search gets past a known failure.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[non_exhaustive]
pub enum Avoid {
    /// Physical memory
    PhysMem,
    /// Device USM
    Usm,
    /// Events
    Events,
    /// Getting a second handle of one object
    SecondGet,
    /// Opening a handle in the process that got it
    OpenAtHome,
    /// Signalling an opened event
    ImporterSignal,
    /// Two mappings of the same memory in one process
    Aliases,
    /// Processes that exit or are killed
    Exits,
    /// Counting leaks
    Leaks,
}

/// The steps that a history may use: those that the target supports and the user has not avoided.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Scope {
    capabilities: Vec<Capability>,
    /// Whether the library makes the reference's promises, which allow many more orders.
    pub(crate) reference: bool,
    processes: usize,
    avoided: Vec<Avoid>,
}

impl Scope {
    /// For the device `info`, with up to `processes` processes. It fails, with the reason, if
    /// nothing is left to explore.
    pub fn new(info: &DeviceInfo, processes: usize, avoided: &[Avoid]) -> Result<Self, String> {
        let capabilities = &info.capabilities;
        let scope = Self {
            capabilities: capabilities.present().collect(),
            reference: info.reference,
            processes: if capabilities.has(Capability::PeerProcess) {
                processes
            } else {
                1
            },
            avoided: avoided.to_vec(),
        };
        capabilities.check(Capability::Kernels)?;
        if ![ObjectKind::PhysMem, ObjectKind::Usm, ObjectKind::Event]
            .into_iter()
            .any(|kind| scope.creates(kind))
        {
            return Err(
                "it has no virtual memory, USM IPC or event IPC that is not avoided".to_owned(),
            );
        }
        Ok(scope)
    }

    /// What the device `info` keeps out of every history, each with the reason.
    pub(crate) fn left_out(info: &DeviceInfo) -> impl Iterator<Item = (&'static str, &str)> {
        use Capability::*;
        let parts: [(_, &[_]); 5] = [
            ("physical memory", &[VirtualMemory]),
            ("sharing physical memory", &[IpcPhysMem]),
            ("USM", &[IpcMem]),
            ("events", &[IpcEvent, Gate]),
            ("other processes", &[PeerProcess]),
        ];
        parts.into_iter().filter_map(|(part, needs)| {
            let why = needs
                .iter()
                .find_map(|&it| info.capabilities.check(it).err())?;
            Some((part, why))
        })
    }

    #[cfg(test)]
    pub(crate) fn everything(reference: bool) -> Self {
        Self {
            capabilities: Capability::ALL.to_vec(),
            reference,
            processes: 3,
            avoided: Vec::new(),
        }
    }

    pub(crate) fn allows(&self, what: Avoid) -> bool {
        !self.avoided.contains(&what)
    }

    pub(crate) fn processes(&self) -> &'static [Process] {
        &Process::ALL[..self.processes.clamp(1, Process::ALL.len())]
    }

    pub(crate) fn creates(&self, kind: ObjectKind) -> bool {
        match kind {
            ObjectKind::PhysMem => {
                self.allows(Avoid::PhysMem) && self.has(Capability::VirtualMemory)
            }
            ObjectKind::Usm => self.allows(Avoid::Usm) && self.exports(kind),
            ObjectKind::Event => {
                self.allows(Avoid::Events) && self.exports(kind) && self.has(Capability::Gate)
            }
        }
    }

    pub(crate) fn exports(&self, kind: ObjectKind) -> bool {
        self.has(match kind {
            ObjectKind::PhysMem => Capability::IpcPhysMem,
            ObjectKind::Usm => Capability::IpcMem,
            ObjectKind::Event => Capability::IpcEvent,
        })
    }

    fn has(&self, capability: Capability) -> bool {
        self.capabilities.contains(&capability)
    }
}
