//! Which steps a history may use on a target.

use memcts_fixtures::{Capability, DeviceInfo};
use memcts_histories::{Label, Name, Need, Noun, Planned, Process, Promise, Residence, Step};
use serde::{Deserialize, Serialize};

/// Something to leave out, so that the search gets past a known failure.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum)]
#[non_exhaustive]
pub enum Avoid {
    /// Physical memory
    PhysMem,
    /// Device USM
    Usm,
    /// Reusable and shared events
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
    /// Imported and registered host memory
    Imports,
    /// Buffers
    Buffers,
    /// Images
    Images,
    /// Contexts with two devices
    SecondDevice,
    /// Out-of-order queues
    OutOfOrder,
}

/// What the user lets histories use. A worker also leaves out whatever its target lacks.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Scope {
    processes: usize,
    avoided: Vec<Avoid>,
}

impl Scope {
    /// For the device `info`, with up to `processes` processes. It fails, with the reason, if
    /// nothing can be explored there.
    pub fn new(info: &DeviceInfo, processes: usize, avoided: &[Avoid]) -> Result<Self, String> {
        info.capabilities.check(Capability::Kernels)?;
        let has_peers = info.capabilities.has(Capability::PeerProcess);
        Ok(Self {
            processes: if has_peers { processes } else { 1 },
            avoided: avoided.to_vec(),
        })
    }

    /// What the device `info` keeps out of every history, each with the reason.
    pub(crate) fn left_out(info: &DeviceInfo) -> impl Iterator<Item = (&'static str, &str)> {
        use Capability::*;
        let parts = [
            ("USM", DeviceUsm),
            ("sharing USM", IpcMem),
            ("physical memory", VirtualMemory),
            ("sharing physical memory", IpcPhysMem),
            ("sharing events", IpcEvent),
            ("gates", Gate),
            ("imports", UsmImport),
            ("registration", HostRegister),
            ("images", Images),
            ("out-of-order queues", OutOfOrder),
            ("a second device", SecondDevice),
            ("other processes", PeerProcess),
        ];
        parts
            .into_iter()
            .filter_map(|(part, need)| Some((part, info.capabilities.check(need).err()?)))
    }

    #[cfg(test)]
    pub(crate) fn everything() -> Self {
        Self {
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

    /// Whether a history may take this step.
    pub(crate) fn admits(&self, planned: &Planned, label: impl Fn(Name) -> Label) -> bool {
        let names = |wanted: fn(Label) -> bool| {
            planned.step.names().into_iter().any(|it| wanted(label(it)))
        };
        let leans_on = |promise| planned.needs.contains(&Need::Promise(promise));
        let does = |&what: &Avoid| match what {
            Avoid::PhysMem => names(|it| matches!(it.noun, Noun::Physical | Noun::Range)),
            Avoid::Usm => names(|it| {
                matches!(
                    it.noun,
                    Noun::Usm(Residence::Device) | Noun::QueueOrderedUsm
                )
            }),
            Avoid::Events => matches!(planned.step, Step::Event { .. }),
            Avoid::SecondGet => leans_on(Promise::SecondHandle),
            Avoid::OpenAtHome => leans_on(Promise::OpensAtHome),
            Avoid::ImporterSignal => leans_on(Promise::ImporterSignals),
            Avoid::Aliases => leans_on(Promise::Aliases),
            Avoid::Exits => matches!(planned.step, Step::Exit { .. } | Step::Kill { .. }),
            Avoid::Leaks => false,
            Avoid::Imports => names(|it| matches!(it.noun, Noun::Import(_))),
            Avoid::Buffers => names(|it| it.noun.is_buffer()),
            Avoid::Images => names(|it| it.noun.is_image()),
            Avoid::SecondDevice => names(|it| it.site.sibling().is_some()),
            Avoid::OutOfOrder => matches!(
                planned.step,
                Step::Queue {
                    out_of_order: true,
                    ..
                }
            ),
        };
        self.processes().contains(&planned.process) && !self.avoided.iter().any(does)
    }
}
