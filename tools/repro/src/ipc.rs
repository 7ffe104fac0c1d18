//! An exporter and an importer, step by step.

use memcts_fixtures::ur_sys::UR_EVENT_STATUS_COMPLETE;
use memcts_fixtures::{Capability, Device, Event, Outcome, Size, expect_eq};
use memcts_harness::{Job, job};
use serde::{Deserialize, Serialize};

use crate::steps::Side::{self, Exporter, Importer};
use crate::steps::{Narrator, Step};

pub(crate) const EVENT_INTRODUCTION: &str = "One process exports an event and another opens it. \
    Each in turn signals it behind a kernel that spins until the host lets it go, and the other \
    must see it pending until then. Only the bytes of the handle pass between them.";

pub(crate) const PHYS_MEM_INTRODUCTION: &str = "One process exports physical memory and another \
    opens and maps it. Kernels on each side check what the other wrote. Only the bytes of the \
    handle pass between them.";

/// What two processes share.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) enum Story {
    Event,
    PhysMem,
}

impl Story {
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

impl Job for Story {
    type Message = Step;

    fn run(self, exporter: &Device, send: &mut dyn FnMut(Step)) -> Outcome {
        let mut tell = Narrator(send);
        let importer = tell.step(
            Importer,
            "starts, with a runtime and a context of its own",
            || exporter.peer(),
        )?;
        match self {
            Self::Event => share_an_event(&mut tell, exporter, &importer),
            Self::PhysMem => share_physical_memory(&mut tell, exporter, &importer),
        }
    }
}

job!(Story);

fn share_an_event(tell: &mut Narrator<'_>, exporter: &Device, importer: &Device) -> Outcome {
    let source = tell.step(Exporter, "urEventCreateExp with the IPC flag", || {
        exporter.ipc_event()
    })?;
    let handle = tell.step(
        Exporter,
        "urIPCGetEventHandleExp, and sends the bytes",
        || source.export(),
    )?;
    let opened = tell.step(Importer, "urIPCOpenEventHandleExp", || {
        importer.open_event(&handle)
    })?;

    signal(tell, (Exporter, &source), (Importer, &opened))?;
    signal(tell, (Importer, &opened), (Exporter, &source))?;

    tell.step(Exporter, "urIPCPutEventHandleExp", || handle.put())?;
    tell.step(Importer, "urEventRelease", || opened.release())?;
    tell.step(Exporter, "urEventRelease", || source.release())
}

fn signal(
    tell: &mut Narrator<'_>,
    (producer, signalled): (Side, &Event),
    (consumer, watched): (Side, &Event),
) -> Outcome {
    let queue = signalled.device().queue();
    let gate = tell.step(producer, "starts a spinning kernel", || queue.gate())?;
    tell.step(
        producer,
        "signals behind it: urEnqueueEventsWaitWithBarrierExt",
        || queue.signal(signalled),
    )?;
    tell.step(consumer, "sees that the event is not complete", || {
        watched.expect_pending()
    })?;
    let marker = tell.step(
        consumer,
        "enqueues a wait for it, and sees that held",
        || {
            let marker = watched.device().queue().marker(&[watched])?;
            marker.expect_pending().map(|()| marker)
        },
    )?;
    tell.step(producer, "lets the kernel end", || gate.open())?;
    tell.step(
        consumer,
        "urEventWait returns, the event is complete, and the queue goes on",
        || {
            watched.wait()?;
            expect_eq!(
                watched.status()?,
                UR_EVENT_STATUS_COMPLETE,
                "after a wait, the status"
            );
            marker.wait()
        },
    )
}

fn share_physical_memory(tell: &mut Narrator<'_>, exporter: &Device, importer: &Device) -> Outcome {
    let (there, back) = (exporter.pattern(), exporter.pattern());
    let memory = tell.step(Exporter, "urPhysicalMemCreate with ENABLE_IPC", || {
        exporter.ipc_phys_mem(Size::HUGE_PAGE)
    })?;
    let mapping = tell.step(Exporter, "urVirtualMemReserve and urVirtualMemMap", || {
        memory.map()
    })?;
    tell.step(Exporter, "fills it with a kernel", || {
        exporter.kernel_writes(&mapping, there)
    })?;
    let handle = tell.step(
        Exporter,
        "urIPCGetPhysMemHandleExp, and sends the bytes",
        || memory.export(),
    )?;

    let opened = tell.step(Importer, "urIPCOpenPhysMemHandleExp", || {
        importer.open_phys_mem(&handle)
    })?;
    tell.step(
        Importer,
        "urPhysicalMemGetInfo gives the exporter's size",
        || {
            expect_eq!(
                opened.reported_size()?,
                memory.reported_size()?,
                "the size of the opened object"
            );
            Ok(())
        },
    )?;
    let view = tell.step(Importer, "urVirtualMemReserve and urVirtualMemMap", || {
        opened.map()
    })?;
    tell.step(Importer, "reads the exporter's data with a kernel", || {
        importer.kernel_sees(&view, there)
    })?;
    tell.step(Exporter, "urIPCPutPhysMemHandleExp", || handle.put())?;
    tell.step(Importer, "writes other data with a kernel", || {
        importer.kernel_writes(&view, back)
    })?;
    tell.step(Exporter, "reads the importer's data with a kernel", || {
        exporter.kernel_sees(&mapping, back)
    })?;

    let kept = tell.step(
        Importer,
        "unmaps, urPhysicalMemRetain, then urIPCClosePhysMemHandleExp",
        || {
            view.unmap()?;
            let kept = opened.retain()?;
            opened.close().map(|()| kept)
        },
    )?;
    tell.step(
        Importer,
        "maps the retained object and reads it again",
        || importer.kernel_sees(&kept.map()?, back),
    )?;
    tell.step(Importer, "urPhysicalMemRelease", || kept.release())?;
    tell.step(Exporter, "unmaps, then urPhysicalMemRelease", || {
        mapping.unmap().and_then(|()| memory.release())
    })
}
