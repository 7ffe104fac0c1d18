//! What is measured. A new series is one line here and one function.

use memcts_fixtures::Capability::{self, *};
use memcts_fixtures::{Device, Outcome, Way};
use memcts_reports::Unit;

use crate::host::{
    KernelWork, Timed, copy_to_device, copy_to_host, handover, kernel_on_device, kernel_read,
    kernel_write,
};
use crate::open::Until;
use crate::sample::Sampler;
use crate::{events, open};

/// One benchmark: an operation to time, with a series for each way of doing it.
pub struct Plot {
    /// Its name in reports and on the command line.
    pub id: &'static str,
    pub(crate) title: &'static str,
    pub(crate) unit: Unit,
    pub(crate) needs: &'static [Capability],
    pub(crate) lines: &'static [PlotLine],
}

pub(crate) struct PlotLine {
    pub name: &'static str,
    pub needs: &'static [Capability],
    pub measure: fn(&Device, &mut Sampler) -> Outcome,
}

/// `"name" [needs] => function(its further arguments)`.
macro_rules! lines {
    ($($name:tt [$($need:ident),*] => $($function:ident)::+($($argument:expr),*),)*) => {
        &[$(PlotLine {
            name: $name,
            needs: &[$($need),*],
            measure: |gpu, sampler| $($function)::+(gpu, sampler, $($argument),*),
        }),*]
    };
}

pub(crate) const IMPORT: &str = "import";
pub(crate) const RELEASE: &str = "release";
/// The baseline series. An import pays when it makes copies faster than this one.
pub(crate) const HEAP: &str = "plain heap";

/// Every benchmark. Import and release come first, because the notes on copies use their results.
pub const PLOTS: &[Plot] = &[
    Plot {
        id: IMPORT,
        title: "Importing or registering host memory",
        unit: Unit::Seconds,
        needs: &[DeviceUsm, Kernels],
        lines: lines! {
            "registered" [HostRegister] => handover(Way::Register, Timed::Begin),
            "native import" [NativeImport] => handover(Way::Native, Timed::Begin),
            "imported" [UsmImport] => handover(Way::Import, Timed::Begin),
        },
    },
    Plot {
        id: RELEASE,
        title: "Releasing imported or registered memory",
        unit: Unit::Seconds,
        needs: &[DeviceUsm, Kernels],
        lines: lines! {
            "registered" [HostRegister] => handover(Way::Register, Timed::Release),
            "native import" [NativeImport] => handover(Way::Native, Timed::Release),
            "imported" [UsmImport] => handover(Way::Import, Timed::Release),
        },
    },
    Plot {
        id: "copy-to-device",
        title: "Copying from the host to the device",
        unit: Unit::BytesPerSecond,
        needs: &[DeviceUsm, Kernels],
        lines: lines! {
            "registered" [HostRegister] => copy_to_device(Way::Register),
            "native import" [NativeImport] => copy_to_device(Way::Native),
            "imported" [UsmImport] => copy_to_device(Way::Import),
            "host USM" [HostUsm] => copy_to_device(Way::HostUsm),
            HEAP [] => copy_to_device(Way::Heap),
        },
    },
    Plot {
        id: "copy-to-host",
        title: "Copying from the device to the host",
        unit: Unit::BytesPerSecond,
        needs: &[DeviceUsm, Kernels],
        lines: lines! {
            "registered" [HostRegister] => copy_to_host(Way::Register),
            "native import" [NativeImport] => copy_to_host(Way::Native),
            "imported" [UsmImport] => copy_to_host(Way::Import),
            "host USM" [HostUsm] => copy_to_host(Way::HostUsm),
            HEAP [] => copy_to_host(Way::Heap),
        },
    },
    Plot {
        id: "kernel-read",
        title: "A kernel reading memory in place",
        unit: Unit::BytesPerSecond,
        needs: &[Kernels],
        lines: lines! {
            "registered" [HostRegister] => kernel_read(Way::Register),
            "native import" [NativeImport] => kernel_read(Way::Native),
            "shared USM" [SharedUsm] => kernel_read(Way::SharedUsm),
            "host USM" [HostUsm] => kernel_read(Way::HostUsm),
            "system USM" [SystemUsm] => kernel_read(Way::System),
            "device USM" [DeviceUsm] => kernel_on_device(KernelWork::Read),
        },
    },
    Plot {
        id: "kernel-write",
        title: "A kernel writing memory in place",
        unit: Unit::BytesPerSecond,
        needs: &[Kernels],
        lines: lines! {
            "registered" [HostRegister] => kernel_write(Way::Register),
            "native import" [NativeImport] => kernel_write(Way::Native),
            "shared USM" [SharedUsm] => kernel_write(Way::SharedUsm),
            "host USM" [HostUsm] => kernel_write(Way::HostUsm),
            "system USM" [SystemUsm] => kernel_write(Way::System),
            "device USM" [DeviceUsm] => kernel_on_device(KernelWork::Write),
        },
    },
    Plot {
        id: "ipc-open",
        title: "Opening another process's memory",
        unit: Unit::Seconds,
        needs: &[PeerProcess, Kernels],
        lines: lines! {
            "device USM" [IpcMem] => open::device_usm(),
            "physical" [IpcPhysMem] => open::physical_memory(Until::Opened),
            "physical, mapped" [IpcPhysMem] => open::physical_memory(Until::Mapped),
        },
    },
    Plot {
        id: "ipc-event",
        title: "Opening an IPC event, and a round trip",
        unit: Unit::Seconds,
        needs: &[IpcEvent, Gate, DeviceUsm],
        lines: lines! {
            "open" [PeerProcess] => events::open(),
            "trip between two queues" [] => events::between_queues(),
            "trip between two processes" [PeerProcess] => events::between_processes(),
        },
    },
];
