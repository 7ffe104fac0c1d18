//! An exporter and an importer, step by step.

use memcts_fixtures::ur_sys::UR_EVENT_STATUS_COMPLETE;
use memcts_fixtures::{Capability, Device, Event, Outcome, Size, expect_eq};
use memcts_harness::{Job, job};
use serde::{Deserialize, Serialize};

use crate::steps::Party::{self, Exporter, Importer, Opener};
use crate::steps::{Announcement, Narrator};

pub(crate) const EVENT_INTRODUCTION: &str = "One process exports an event and another opens it. \
    Each in turn signals it behind a kernel that spins until the host lets it go, and the other \
    must see it pending until then. Only the bytes of the handle pass between them.";

pub(crate) const PHYS_MEM_INTRODUCTION: &str = "One process exports physical memory and another \
    opens and maps it. Kernels on each side check what the other wrote. Only the bytes of the \
    handle pass between them.";

/// What two processes share.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) enum IpcScenario {
    Event,
    PhysMem,
}

impl IpcScenario {
    pub fn needs(self) -> [Capability; 2] {
        match self {
            Self::Event => [Capability::IpcEvent, Capability::Gate],
            Self::PhysMem => [Capability::IpcPhysMem, Capability::Kernels],
        }
    }

    pub fn success(self) -> &'static str {
        match self {
            Self::Event => {
                "The event works across processes, in both directions. If your program fails, compare its calls with these steps."
            }
            Self::PhysMem => {
                "The memory is shared across processes, in both directions. If your program fails, compare its calls with these steps."
            }
        }
    }
}

impl Job for IpcScenario {
    type Message = Announcement;

    fn run(self, exporter: &Device, send: &mut dyn FnMut(Announcement)) -> Outcome {
        let tell = &mut |side, what: &str| send(Announcement(side, what.to_owned()));
        tell(Importer, "starts, with a runtime and a context of its own");
        let importer = exporter.peer()?;
        match self {
            Self::Event => share_an_event(tell, exporter, &importer),
            Self::PhysMem => share_physical_memory(tell, exporter, &importer),
        }
    }
}

job!(IpcScenario);

fn share_an_event(tell: Narrator<'_>, exporter: &Device, importer: &Device) -> Outcome {
    tell(Exporter, "make_event with enable_ipc (urEventCreateExp)");
    let source = exporter.ipc_event()?;
    tell(
        Exporter,
        "ipc::event::get (urIPCGetEventHandleExp), and sends the bytes",
    );
    let handle = source.export()?;
    tell(Opener, "ipc::event::open (urIPCOpenEventHandleExp)");
    let opened = importer.open_event(&handle)?;

    signal(tell, (Exporter, &source), (Importer, &opened))?;
    signal(tell, (Importer, &opened), (Exporter, &source))?;

    tell(Exporter, "ipc::event::put (urIPCPutEventHandleExp)");
    handle.put()?;
    tell(Importer, "urEventRelease");
    opened.release()?;
    tell(Exporter, "urEventRelease");
    source.release()
}

fn signal(
    tell: Narrator<'_>,
    (producer, signalled): (Party, &Event),
    (consumer, watched): (Party, &Event),
) -> Outcome {
    let queue = signalled.device().queue();
    tell(producer, "starts a spinning kernel");
    let gate = queue.gate()?;
    tell(
        producer,
        "signals behind it: urEnqueueEventsWaitWithBarrierExt",
    );
    queue.signal(signalled)?;
    tell(consumer, "sees that the event is not complete");
    watched.expect_pending()?;
    tell(consumer, "enqueues a wait for it, and sees that held");
    let marker = watched.device().queue().marker(&[watched])?;
    marker.expect_pending()?;
    tell(producer, "lets the kernel end");
    gate.open()?;
    tell(
        consumer,
        "urEventWait returns, the event is complete, and the queue goes on",
    );
    watched.wait()?;
    expect_eq!(
        watched.status()?,
        UR_EVENT_STATUS_COMPLETE,
        "after a wait, the status"
    );
    marker.wait()
}

fn share_physical_memory(tell: Narrator<'_>, exporter: &Device, importer: &Device) -> Outcome {
    let (there, back) = (exporter.pattern(), exporter.pattern());
    tell(
        Exporter,
        "physical_mem with enable_ipc (urPhysicalMemCreate)",
    );
    let memory = exporter.ipc_phys_mem(Size::HUGE_PAGE)?;
    tell(Exporter, "reserve_virtual_mem and map (urVirtualMemMap)");
    let mapping = memory.map()?;
    tell(Exporter, "fills it with a kernel");
    exporter.kernel_writes(&mapping, there)?;
    tell(
        Exporter,
        "ipc::physical_memory::get (urIPCGetPhysMemHandleExp), and sends the bytes",
    );
    let handle = memory.export()?;

    tell(
        Opener,
        "ipc::physical_memory::open (urIPCOpenPhysMemHandleExp)",
    );
    let opened = importer.open_phys_mem(&handle)?;
    tell(Importer, "urPhysicalMemGetInfo gives the exporter's size");
    expect_eq!(
        opened.reported_size()?,
        memory.reported_size()?,
        "the size of the opened object"
    );
    tell(Importer, "reserve_virtual_mem and map (urVirtualMemMap)");
    let view = opened.map()?;
    tell(Importer, "reads the exporter's data with a kernel");
    importer.kernel_sees(&view, there)?;
    tell(
        Exporter,
        "ipc::physical_memory::put (urIPCPutPhysMemHandleExp)",
    );
    handle.put()?;
    tell(Importer, "writes other data with a kernel");
    importer.kernel_writes(&view, back)?;
    tell(Exporter, "reads the importer's data with a kernel");
    exporter.kernel_sees(&mapping, back)?;

    tell(
        Importer,
        "unmaps, urPhysicalMemRetain, then urIPCClosePhysMemHandleExp",
    );
    view.unmap()?;
    let kept = opened.retain()?;
    opened.close()?;
    tell(Importer, "maps the retained object and reads it again");
    importer.kernel_sees(&kept.map()?, back)?;
    tell(Importer, "urPhysicalMemRelease");
    kept.release()?;
    tell(Exporter, "unmaps, then urPhysicalMemRelease");
    mapping.unmap().and_then(|()| memory.release())
}
