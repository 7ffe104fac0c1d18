//! A suite of your own. Try `cargo run -- run`, `cargo run -- help` and `cargo test`.

use memcts::prelude::*;

rule! {
    /// A kernel reads what was last written to device memory.
    WRITES_ARE_SEEN = "mine.writes-are-seen", Hygiene;
}

param! {
    /// What writes the memory.
    enum Writer { Copy, Kernel }
}

/// Writes device memory, and checks it with a kernel.
#[case(rule = WRITES_ARE_SEEN, needs = [DeviceUsm, Kernels])]
fn kernel_sees_a_write(gpu: &Device, #[each(Writer::ALL)] writer: Writer) -> Outcome {
    let (memory, pattern) = (gpu.device_usm(Size::SMALL)?, gpu.pattern());
    match writer {
        Writer::Copy => gpu.copy_writes(&memory, pattern)?,
        Writer::Kernel => gpu.kernel_writes(&memory, pattern)?,
    }
    gpu.kernel_sees(&memory, pattern)
}

/// Another process writes the memory, and this one opens it.
#[case(rule = WRITES_ARE_SEEN, needs = [IpcPhysMem, Kernels])]
fn kernel_sees_another_process(gpu: &Device, exporter: &Peer) -> Outcome {
    let pattern = gpu.pattern();
    let shared = exporter.share_phys_mem(Size::SMALL, pattern)?;
    let opened = gpu.open_phys_mem(&shared.export)?;
    gpu.kernel_sees(&opened.map()?, pattern)
}

memcts::suite_main!();
