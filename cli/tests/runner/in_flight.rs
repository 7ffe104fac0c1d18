//! Safe code cannot take memory away from a command, or reach outside it.

use std::mem::forget;
use std::panic::{AssertUnwindSafe, catch_unwind};

use memcts_fixtures::*;
use ur_sys::{UR_EVENT_STATUS_COMPLETE, UR_MAP_FLAG_READ};

crate::tests! {
    every_memory_waits_for_every_command,
    operands_images_and_maps_wait,
    what_memory_rests_on_waits,
    memory_that_is_not_in_use_leaves_the_gate_closed,
    bounds_do_not_wrap,
}

const SIZE: Size = Size::SMALL;

pub fn on_the_device(test: impl FnOnce(&Device) -> Outcome) {
    test(&Standalone::begin(memcts_reference::api).unwrap()).unwrap();
}

/// Starts a command on `memory` behind a gate, and expects it to be complete after `give_up`.
fn waits<M, T>(
    gpu: &Device,
    memory: M,
    start: impl FnOnce(&Queue, &M) -> Outcome,
    give_up: impl FnOnce(M) -> T,
) -> Outcome {
    let queue = gpu.new_queue()?;
    let gate = queue.gate()?;
    start(&queue, &memory)?;
    let after = queue.marker(&[])?;

    let _rest = give_up(memory);

    expect_eq!(after.status()?, UR_EVENT_STATUS_COMPLETE);
    gate.open()
}

fn fill(queue: &Queue, memory: &impl Memory) -> Outcome {
    queue.fill(memory, 1)
}

fn waits_for_every_command<M: Memory>(gpu: &Device, make: impl Fn() -> Outcome<M>) -> Outcome {
    let (other, pattern) = (make()?, gpu.pattern());
    let check =
        |name, start: &dyn Fn(&Queue, &M) -> Outcome| waits(gpu, make()?, start, drop).during(name);
    check("fill", &|queue, it| fill(queue, it))?;
    check("copy to", &|queue, it| {
        queue.copy(it, &other, &[]).map(drop)
    })?;
    check("copy from", &|queue, it| {
        queue.copy(&other, it, &[]).map(forget)
    })?;
    check("kernel", &|queue, it| {
        let part = it.span().slice(4, 4);
        queue.start_write(&part, pattern, &[]).map(forget)
    })?;
    if other.span().pointer().is_none() {
        return Ok(());
    }
    check("fill_with", &|queue, it| {
        queue.fill_with(it, &[1, 2], &[]).map(drop)
    })
}

fn every_memory_waits_for_every_command() {
    on_the_device(|gpu| {
        // The software device lets kernels use plain host memory only if it is registered.
        for backing in Backing::ALL {
            let make = || gpu.host_memory(backing, SIZE);
            let source = gpu.device_usm(SIZE)?;
            let copy = |queue: &Queue, it: &HostMemory| queue.copy(it, &source, &[]).map(drop);
            waits(gpu, make()?, copy, drop).during(backing.id())?;
            waits_for_every_command(gpu, || gpu.register(&make()?)).during(backing.id())?;
        }
        let over_host = || gpu.buffer_from(&gpu.heap(SIZE)?, HostPointer::Use);
        waits_for_every_command(gpu, over_host).during("host pointer")?;
        waits_for_every_command(gpu, || gpu.obtain(Way::HostUsm, SIZE)).during("obtained")?;

        let peer = gpu.peer()?;
        for gpu in [gpu, &*peer] {
            for kind in UsmKind::ALL {
                waits_for_every_command(gpu, || gpu.usm(kind, SIZE)).during(kind.id())?;
            }
            waits_for_every_command(gpu, || gpu.buffer(SIZE)).during("buffer")?;
            let memory = gpu.phys_mem(SIZE)?;
            waits_for_every_command(gpu, || memory.map()).during("mapping")?;
        }
        Ok(())
    });
}

fn operands_images_and_maps_wait() {
    on_the_device(|gpu| {
        for command in Command::ALL {
            let start = |queue: &Queue, it: &_| queue.start_command(command, it, &[]).map(drop);
            waits(gpu, gpu.operands()?, start, drop).during(command.id())?;
        }
        let (shape, pattern) = (Shape(8, 8), gpu.pattern());
        let paint = |queue: &Queue, it: &_| queue.start_paint(it, pattern, &[]).map(forget);
        waits(gpu, gpu.image(shape)?, paint, Image::release).during("paint")?;
        let other = gpu.image(shape)?;
        let copy = |queue: &Queue, it: &_| {
            let copied = queue.copy_image((&other, (0, 0)), (it, (0, 0)), shape, &[]);
            copied.map(drop)
        };
        waits(gpu, gpu.image(shape)?, copy, drop).during("image copy")?;
        let map = |queue: &Queue, it: &_| queue.start_map(it, UR_MAP_FLAG_READ, &[]).map(forget);
        waits(gpu, gpu.buffer(SIZE)?, map, drop).during("map")
    });
}

fn what_memory_rests_on_waits() {
    on_the_device(|gpu| {
        let (pages, source) = (
            gpu.host_memory(Backing::Anonymous, SIZE)?,
            gpu.device_usm(SIZE)?,
        );
        let copy = |queue: &Queue, it: &&HostMemory| queue.copy(*it, &source, &[]).map(drop);
        waits(gpu, &pages, copy, HostMemory::remap).during("remap")?;
        waits(
            gpu,
            gpu.import(&pages)?,
            |queue, _| copy(queue, &&pages),
            drop,
        )
        .during("import")?;
        waits(gpu, &pages, copy, HostMemory::make_read_only).during("protect")?;

        let memory = gpu.phys_mem(SIZE)?;
        let size = memory.size()?;
        let range = gpu.reserve(size)?;
        let map = |memory| range.map(0, memory, 0, size, Access::ReadWrite);
        waits(gpu, map(&memory)?, |queue, _| fill(queue, &range), drop).during("reservation")?;
        let mapping = map(&memory)?;
        waits(gpu, memory.retain()?, |queue, _| fill(queue, &range), drop).during("object")?;
        waits(
            gpu,
            memory.retain()?,
            |queue, _| fill(queue, &mapping),
            PhysMem::release,
        )?;

        let (peer, shared) = (gpu.peer()?, gpu.share_usm(SIZE, gpu.pattern())?);
        let view = peer.open_usm(&shared.export, SIZE)?;
        waits(&peer, shared, |queue, _| fill(queue, &view), drop).during("exporter")
    });
}

fn memory_that_is_not_in_use_leaves_the_gate_closed() {
    on_the_device(|gpu| {
        let (used, busy) = (gpu.heap(SIZE)?, gpu.device_usm(SIZE)?);
        let queue = gpu.new_queue()?;
        queue.copy(&used, &busy, &[])?.wait()?;
        let gate = queue.gate()?;
        fill(&queue, &busy)?;

        drop(used);

        gate.event().expect_pending()?;
        gate.open()
    });
}

fn bounds_do_not_wrap() {
    // A debug build panics on any overflow, so only the message shows that the check caught it.
    fn exceeds<T>(slice: impl FnOnce() -> T) {
        let panic = catch_unwind(AssertUnwindSafe(|| drop(slice()))).unwrap_err();
        assert!(panic.downcast_ref::<String>().unwrap().contains("exceed"));
    }
    on_the_device(|gpu| {
        let (memory, huge) = (gpu.heap(SIZE)?, Size(usize::MAX - 8));
        exceeds(|| memory.part(usize::MAX, 2));
        exceeds(|| memory.span().slice(2, usize::MAX));
        exceeds(|| memory.span().inside_guards(1 << 63));
        exceeds(|| memory.span().inside_guards(SIZE.bytes() / 2 + 1));
        assert!(gpu.heap(huge).is_err() && gpu.obtain(Way::Heap, huge).is_err());
        assert!(gpu.device_usm(huge).is_err() && gpu.buffer(huge).is_err());
        assert!(gpu.round_up(huge).is_err());

        let object = gpu.phys_mem(SIZE)?;
        let size = object.size()?;
        let at = size.bytes().wrapping_neg();
        assert!(
            gpu.reserve(size)?
                .map(at, &object, 0, size, Access::None)
                .is_err()
        );
        let image = gpu.image(Shape(8, 8))?;
        let (far, near) = ((&image, (u32::MAX, 0)), (&image, (0, 0)));
        let refused = gpu.queue().copy_image(far, near, Shape(2, 2), &[]).err();
        expect_eq!(refused.map(|it| it.kind), Some(FailureKind::Failed));
        Ok(())
    });
}
