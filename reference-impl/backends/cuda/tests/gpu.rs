//! What the backend promises beyond the conformance suites, on a real GPU: that nothing waits for a
//! held queue, and that copies and fills of every shape keep their order. Ignored without a GPU.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};

use libtest_mimic::{Arguments, Trial};
use memcts_backend::{
    Arg, Code, Context, DeviceId, ErrorKind, ImageShape, Import, Kernel, Launch, Memory,
    PIXEL_BYTES, Place, Platform, Queue, Rect, Result, UsmKind,
};
use memcts_kernels::{MEMORY, Report};
use memcts_patterns::{GUARD, POISON, Pattern};

const GPU: DeviceId = DeviceId(0);
/// More than one staging buffer, and no multiple of anything.
const SIZE: usize = (20 << 20) + 5;

macro_rules! tests {
    ($($name:ident),* $(,)?) => { [$((stringify!($name), $name as fn(&Rig) -> Result<()>)),*] };
}

fn main() {
    let platform = (memcts_cuda::BACKEND.load)().map(|mut platforms| platforms.remove(0));
    let trials = tests![
        pageable_copies_keep_their_order_behind_a_gate,
        image_copies_keep_their_order_behind_a_gate,
        a_copy_may_span_imported_ranges,
        fills_take_any_pattern_and_alignment,
        freeing_does_not_wait_for_a_gate,
        a_shared_event_opened_at_home_holds_a_queue,
        allocations_are_aligned_as_asked,
        bad_input_is_refused_with_a_reason,
    ]
    .map(|(name, test)| {
        let (absent, platform) = (platform.is_err(), platform.clone());
        Trial::test(name, move || Ok(test(&Rig::new(&*platform?)?)?)).with_ignored_flag(absent)
    });
    // One test's gate would hold up another's program build.
    let arguments = Arguments {
        test_threads: Some(1),
        ..Arguments::from_args()
    };
    libtest_mimic::run(&arguments, trials.into()).exit();
}

struct Rig {
    queue: Box<dyn Queue>,
    gate: Arc<dyn Kernel>,
    context: Arc<dyn Context>,
}

impl Rig {
    fn new(platform: &dyn Platform) -> Result<Self> {
        let context = platform.create_context(&[GPU])?;
        let program = context.build_program(Code::Binary(MEMORY.ptx.as_bytes()))?;
        Ok(Self {
            queue: context.create_queue(GPU)?,
            gate: program.kernel("memcts_gate")?,
            context,
        })
    }

    fn device_memory(&self, size: usize) -> Result<Box<dyn Memory>> {
        self.context.allocate(UsmKind::Device(GPU), size, 0)
    }

    fn copy(&self, to: usize, from: usize, size: usize) -> Result<()> {
        // SAFETY: each test finishes the queue before its memory goes.
        unsafe { (self.queue).copy(Place::Pointer(to), Place::Pointer(from), size) }
    }

    fn fill(&self, to: usize, pattern: &[u8], size: usize) -> Result<()> {
        // SAFETY: as for `copy`.
        unsafe { self.queue.fill(Place::Pointer(to), pattern, size) }
    }

    /// Runs `work` with the queue held, then finishes it. Fails if `work` waited for the queue.
    fn behind_a_gate(&self, work: impl FnOnce() -> Result<()>) -> Result<()> {
        const POLLS: u64 = 10_000_000;
        let host = self.context.allocate(UsmKind::Host, 128, 0)?;
        let report = host.address() + 64;
        // SAFETY: the allocation is aligned, and outlives the reference.
        let open = unsafe { AtomicU32::from_ptr(host.address() as *mut u32) };
        open.store(0, Ordering::SeqCst);
        let launch = Launch {
            kernel: &self.gate,
            groups: 1,
            group_size: 64,
            args: &[
                Arg::Pointer(host.address()),
                Arg::Value(&POLLS.to_ne_bytes()),
                Arg::Value(&[0; 4]),
                Arg::Pointer(report),
            ],
            indirect_access: false,
        };
        // SAFETY: the arguments are the gate's, and `host` lives until the queue is finished.
        unsafe { self.queue.launch(&launch) }?;
        let outcome = work();
        open.store(1, Ordering::SeqCst);
        self.queue.finish()?;
        // SAFETY: the kernel has written the report.
        let opened = unsafe { (*(report as *const Report)).words };
        assert_eq!(opened, 1, "a call waited until the gate's bound ran out");
        outcome
    }
}

fn address(bytes: &mut [u8]) -> usize {
    bytes.as_mut_ptr() as usize
}

fn pageable_copies_keep_their_order_behind_a_gate(rig: &Rig) -> Result<()> {
    for size in [100, SIZE] {
        let (pattern, device) = (Pattern::new(size as u32), rig.device_memory(size)?);
        let [mut first, mut second, mut third, mut last] = [(); 4].map(|()| vec![POISON; size]);
        pattern.fill(&mut first);
        rig.behind_a_gate(|| {
            rig.copy(address(&mut second), address(&mut first), size)?;
            rig.copy(device.address(), address(&mut second), size)?;
            rig.copy(address(&mut third), device.address(), size)?;
            rig.copy(address(&mut last), address(&mut third), size)
        })?;
        assert_eq!(pattern.check(&last), Ok(()));
    }
    Ok(())
}

fn image_copies_keep_their_order_behind_a_gate(rig: &Rig) -> Result<()> {
    let (width, height, pitch) = (1001, 700, 16384);
    let shape = ImageShape {
        width: width + 9,
        height: height + 9,
    };
    let at = |x, y| Rect {
        x,
        y,
        width,
        height,
    };
    let create = || rig.context.create_image(GPU, shape);
    let (first, second) = (create()?, create()?);
    for gated in [false, true] {
        let [mut from, mut to] = [(); 2].map(|()| vec![GUARD; height * pitch]);
        for (row, bytes) in from.chunks_mut(pitch).enumerate() {
            let pattern = Pattern::new(2 * row as u32 + u32::from(gated));
            pattern.fill(&mut bytes[..width * PIXEL_BYTES]);
        }
        // SAFETY: the queue is finished before the rows go.
        let mut round_trip = || unsafe {
            (rig.queue).write_image(&*first, at(3, 5), address(&mut from), pitch)?;
            (rig.queue).copy_image(&*second, at(7, 1), &*first, at(3, 5))?;
            (rig.queue).read_image(&*second, at(7, 1), address(&mut to), pitch)
        };
        if gated {
            rig.behind_a_gate(round_trip)?;
        } else {
            round_trip().and(rig.queue.finish())?;
        }
        assert!(from == to, "gated: {gated}");
    }
    Ok(())
}

fn a_copy_may_span_imported_ranges(rig: &Rig) -> Result<()> {
    let (mut host, device) = (vec![0; SIZE], rig.device_memory(SIZE)?);
    let start = address(&mut host);
    // SAFETY: the imports are dropped before `host`.
    let _imports = unsafe {
        [
            rig.context.import_host(start + 5, 100)?,
            rig.context.import_host(start + 105, 1 << 20)?,
        ]
    };
    for skip in [0, 5, 200] {
        let (pattern, size) = (Pattern::new(skip as u32), SIZE - skip);
        pattern.fill(&mut host[skip..]);
        rig.copy(device.address(), start + skip, size)?;
        rig.fill(start, &[POISON], SIZE)?;
        rig.copy(start + skip, device.address(), size)?;
        rig.queue.finish()?;
        assert_eq!(pattern.check(&host[skip..]), Ok(()));
    }
    Ok(())
}

fn fills_take_any_pattern_and_alignment(rig: &Rig) -> Result<()> {
    const BYTES: usize = 64 << 10;
    for kind in [UsmKind::Device(GPU), UsmKind::Shared(GPU), UsmKind::Host] {
        let memory = rig.context.allocate(kind, BYTES, 0)?;
        for (len, offset) in [(1, 3), (2, 2), (3, 1), (4, 4), (4, 1), (16, 8), (128, 7)] {
            let pattern: Vec<u8> = (1..=len as u8).collect();
            let mut found = vec![0; BYTES];
            rig.behind_a_gate(|| {
                rig.fill(memory.address(), &[GUARD], BYTES)?;
                rig.fill(memory.address() + offset, &pattern, 333 * len)?;
                rig.copy(address(&mut found), memory.address(), BYTES)
            })?;
            let mut expected = vec![GUARD; BYTES];
            expected[offset..][..333 * len].copy_from_slice(&pattern.repeat(333));
            assert!(found == expected, "{kind:?}, {len} bytes at {offset}");
        }
    }
    Ok(())
}

fn freeing_does_not_wait_for_a_gate(rig: &Rig) -> Result<()> {
    let program = (rig.context).build_program(Code::Binary(MEMORY.ptx.as_bytes()))?;
    rig.behind_a_gate(|| {
        drop(program);
        for kind in [UsmKind::Device(GPU), UsmKind::Shared(GPU), UsmKind::Host] {
            rig.context.allocate(kind, 4 << 20, 0)?;
        }
        let (width, height) = (64, 64);
        (rig.context).create_image(GPU, ImageShape { width, height })?;
        rig.queue.signal(&rig.context.create_shared_event(GPU)?)
    })
}

fn a_shared_event_opened_at_home_holds_a_queue(rig: &Rig) -> Result<()> {
    let event = rig.context.create_shared_event(GPU)?;
    let export = rig.context.export_event(&*event)?;
    let opened = rig.context.open_event(Import {
        descriptor: export.descriptor,
        payload: export.payload,
        size: 0,
        at_home: true,
    })?;
    let consumer = rig.context.create_queue(GPU)?;
    // More rounds than the event has slots.
    for _ in 0..300 {
        rig.behind_a_gate(|| {
            rig.queue.signal(&event)?;
            consumer.wait(&opened)?;
            assert!(!opened.is_complete()? && !consumer.record(false)?.is_complete()?);
            Ok(())
        })?;
        consumer.finish()?;
        assert!(opened.is_complete()?);
    }
    Ok(())
}

fn allocations_are_aligned_as_asked(rig: &Rig) -> Result<()> {
    for kind in [UsmKind::Device(GPU), UsmKind::Shared(GPU), UsmKind::Host] {
        let allocate = |align| rig.context.allocate(kind, 100, align);
        let held = [256, 4096, 1 << 16, 4 << 20].map(|align| (align, allocate(align)));
        for (align, memory) in held {
            assert_eq!(memory?.address() % align, 0, "{kind:?}");
        }
    }
    Ok(())
}

fn bad_input_is_refused_with_a_reason(rig: &Rig) -> Result<()> {
    let refusal = rig.device_memory(1 << 46).err().unwrap();
    assert_eq!(refusal.kind, ErrorKind::OutOfDeviceMemory);

    let broken = MEMORY.ptx.replace("ld.global", "lod.global");
    let built = rig.context.build_program(Code::Binary(broken.as_bytes()));
    let refusal = built.err().unwrap();
    assert_eq!(refusal.kind, ErrorKind::BuildFailed);
    assert!(refusal.message.contains("lod"), "{refusal}");
    Ok(())
}
