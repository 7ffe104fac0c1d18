//! One device, reached through one backend of one library.

use std::path::{Path, PathBuf};

use memcts_fixtures::{Capability, DeviceInfo, Identity};
use memcts_reports::{program, shell_command};

use super::setup::FAULT_VARIABLE;
use crate::worker::WorkerLaunch;

/// A device that cases can run on.
#[derive(Clone, Debug)]
pub struct Target {
    pub(super) description: memcts_reports::Target,
    pub(super) info: DeviceInfo,
    pub(super) identity: Identity,
    pub(super) launch: WorkerLaunch,
    pub(super) arguments: Vec<String>,
    pub(super) header: Option<PathBuf>,
}

impl Target {
    /// `library:backend:index`.
    pub fn id(&self) -> &str {
        &self.description.id
    }

    /// What the device says of itself.
    pub fn info(&self) -> &DeviceInfo {
        &self.info
    }

    /// The options of `memcts` that select this target and no other, not yet quoted.
    pub fn arguments(&self) -> &[String] {
        &self.arguments
    }

    /// The `ur_api.h` of its library, if `--ur-include` has named it.
    pub fn header(&self) -> Option<&Path> {
        self.header.as_deref()
    }

    /// The fault that `MEMCTS_REFERENCE_FAULT` plants, if this is a target of our shared library.
    pub fn planted_fault(&self) -> Option<&str> {
        let fault = self.description.setup.as_ref()?.get(FAULT_VARIABLE)?;
        (self.info.reference && self.launch.library.path.is_some()).then_some(fault)
    }

    /// The shell command that runs this program with `words`, and with the same fault planted.
    pub fn command(&self, words: &[String]) -> String {
        let planting = |fault| format!("{FAULT_VARIABLE}={} ", shell_command([fault]));
        let variable = self.planted_fault().map(planting).unwrap_or_default();
        format!("{variable}{} {}", program::name(), shell_command(words))
    }

    /// The target as reports describe it, with its library and UR release.
    pub fn describe(&self) -> &memcts_reports::Target {
        &self.description
    }

    /// The devices and library files that discovery found, which each later worker must find too.
    pub(crate) fn identity(&self) -> &Identity {
        &self.identity
    }

    /// Whether both are one real device, perhaps through different backends or libraries.
    pub(crate) fn shares_hardware_with(&self, other: &Self) -> bool {
        let (a, b) = (&self.info, &other.info);
        if a.simulated || b.simulated {
            return false;
        }
        let same = |a: &Option<String>, b: &Option<String>| {
            Some(a.as_ref()?.eq_ignore_ascii_case(b.as_ref()?))
        };
        match (same(&a.pci, &b.pci), same(&a.uuid, &b.uuid)) {
            // A sub-device has no address, and its name extends its parent's.
            (None, None) => a.name.starts_with(&b.name) || b.name.starts_with(&a.name),
            (pci, uuid) => pci == Some(true) || uuid == Some(true),
        }
    }

    pub(crate) fn launch(&self, fault: Option<&str>, validation: bool) -> WorkerLaunch {
        let mut launch = self.launch.clone();
        launch.library.fault = fault.map(str::to_owned);
        launch.validation = validation;
        launch
    }
}

pub(super) fn describe(id: String, info: &DeviceInfo) -> memcts_reports::Target {
    let mut target = memcts_reports::Target::new(id, info.simulated);
    target.device = info.name.clone();
    target.vendor = info.vendor.clone();
    target.driver = info.driver.clone();
    target.uuid = info.uuid.clone();
    target.pci = info.pci.clone();
    target.integrated = info.integrated;
    for &capability in Capability::ALL.iter() {
        let name = capability.name().to_owned();
        match info.capabilities.check(capability) {
            Ok(()) => drop(target.capabilities.insert(name)),
            Err(why) => drop(target.lacks.insert(name, why.to_owned())),
        }
    }
    target
}
