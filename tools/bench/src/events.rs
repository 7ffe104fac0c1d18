//! Events between processes: opening one, and a round trip.

use memcts_fixtures::{Capability, Device, Event, Export, Memory, Outcome, Queue, Size};

use crate::sample::{Sampler, timed};

/// Round trips in one sample. They share the cost of opening the gate and of waking the host.
const TRIPS: u32 = 16;

pub(crate) fn open(gpu: &Device, sampler: &mut Sampler) -> Outcome {
    let exporter = gpu.peer()?;
    sampler.point(None, || {
        let event = exporter.ipc_event()?;
        let export = event.export()?;
        let (opened, time) = timed(|| gpu.open_event(&export))?;

        let gate = exporter.queue().gate()?;
        exporter.queue().signal(&event)?;
        opened.expect_pending()?;
        gate.open()?;
        opened.wait().map(|()| time)
    })
}

/// Round trips between this process's queue and a peer's.
pub(crate) fn between_processes(gpu: &Device, sampler: &mut Sampler) -> Outcome {
    let peer = gpu.peer()?;
    peer.prepare()?;
    let (here, there) = (gpu.queue(), peer.queue());
    if gpu.has(Capability::IpcMem) {
        let shared = gpu.share_usm(Size::PAGE, gpu.pattern())?;
        let opened = peer.open_usm(&shared.export, Size::PAGE)?;
        round_trips(sampler, (&here, &shared.memory), (&there, &opened))
    } else {
        gpu.require(&[Capability::IpcPhysMem])?;
        let shared = gpu.share_phys_mem(Size::PAGE, gpu.pattern())?;
        let opened = peer.open_phys_mem(&shared.export)?;
        let mapping = opened.map()?;
        let page = Size::PAGE.bytes();
        round_trips(
            sampler,
            (&here, &shared.mapping.span().slice(0, page)),
            (&there, &mapping.span().slice(0, page)),
        )
    }
}

/// The same between two queues of this process, which shows what the second process adds.
pub(crate) fn between_queues(gpu: &Device, sampler: &mut Sampler) -> Outcome {
    let memory = gpu.device_usm(Size::PAGE)?;
    round_trips(
        sampler,
        (&gpu.queue(), &memory),
        (&gpu.new_queue()?, &memory),
    )
}

/// An event and its opened copy, for the queue that signals and the queue that waits. The fields
/// are in the order in which they must be released.
struct Hop {
    opened: Event,
    _export: Export<Event>,
    event: Event,
}

impl Hop {
    fn new(from: &Queue, to: &Queue) -> Outcome<Self> {
        let event = from.device().ipc_event()?;
        let export = event.export()?;
        Ok(Self {
            opened: to.device().open_event(&export)?,
            _export: export,
            event,
        })
    }

    fn enqueue(&self, from: &Queue, to: &Queue) -> Outcome {
        from.signal(&self.event)?;
        to.wait_for(&self.opened)
    }
}

/// The whole chain is enqueued behind a gate, so the clock sees the devices' work and none of the
/// messages that tell a peer what to call.
fn round_trips<M: Memory>(
    sampler: &mut Sampler,
    (here, written): (&Queue, &M),
    (there, read): (&Queue, &M),
) -> Outcome {
    let trip = |_| Ok((Hop::new(here, there)?, Hop::new(there, here)?));
    let trips = (0..TRIPS).map(trip).collect::<Outcome<Vec<_>>>()?;
    sampler.point(None, || {
        let pattern = here.device().pattern();
        let gate = here.gate()?;
        let write = here.start_write(written, pattern, &[])?;
        for (out, back) in &trips {
            out.enqueue(here, there)?;
            back.enqueue(there, here)?;
        }
        let home = here.marker(&[])?;
        let check = there.start_check(read, pattern, &[])?;
        check.event().expect_pending()?;

        let ((), time) = timed(|| gate.open().and_then(|()| home.wait()))?;
        write.finish()?;
        check.finish().map(|()| time / TRIPS)
    })
}
