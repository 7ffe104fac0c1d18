//! Bugs in the first implementation of physical memory IPC. Review found most of them.

use super::rules::phys_mem::*;
use crate::prelude::*;
use crate::sources::ur_commit;

/// Close destroyed an object that had been retained.
#[case(rule = CLOSE_IS_RELEASE, needs = [IpcPhysMem], source = REVIEW)]
fn close_destroyed_a_retained_object(gpu: &Device, exporter: &Peer) -> Outcome {
    let pattern = gpu.pattern();
    let shared = exporter.share_phys_mem(Size::SMALL, pattern)?;
    let opened = gpu.open_phys_mem(&shared.export)?;
    let kept = opened.retain()?;

    opened.close()?;

    expect_eq!(kept.ref_count()?, 1);
    gpu.kernel_sees(&kept.map()?, pattern)
}

/// An opened object had size 0, and four of its five info queries were unsupported.
#[case(rule = OPENED_INFO, needs = [IpcPhysMem], source = REVIEW)]
fn opened_object_knew_nothing(gpu: &Device, exporter: &Peer) -> Outcome {
    let size = gpu.round_up(Size::SMALL)?;
    let memory = exporter.ipc_phys_mem(size)?;
    let export = memory.export()?;

    let opened = gpu.open_phys_mem(&export)?;

    expect_eq!(opened.reported_size()?, size);
    expect_eq!(opened.reported_context()?, gpu.context());
    expect_eq!(opened.reported_device()?, gpu.handle());
    expect_eq!(opened.properties()?.flags, UR_PHYSICAL_MEM_FLAG_ENABLE_IPC);
    expect_eq!(opened.ref_count()?, 1);
    Ok(())
}

/// Open leaked the descriptor that it had duplicated, and an error leaked the object.
#[case(rule = NO_LEAK, needs = [IpcPhysMem], source = REVIEW)]
fn good_and_failing_opens_leaked(gpu: &Device, exporter: &Peer) -> Outcome {
    let memory = exporter.ipc_phys_mem(Size::SMALL)?;
    let export = memory.export()?;
    let too_short = WrongSize::Shorter.of(&export);

    expect_no_leak(&[gpu, exporter], CYCLES, || {
        gpu.open_phys_mem(&export)?.close()?;
        expect_any_error(gpu.open_phys_mem(&too_short))
    })
}

/// The handle was a bare descriptor number, which meant nothing in another process.
#[case(rule = SHARED_BOTH_WAYS, needs = [IpcPhysMem], source = REVIEW)]
fn handle_opened_only_at_home(gpu: &Device, importer: &Peer) -> Outcome {
    let pattern = gpu.pattern();
    let shared = gpu.share_phys_mem(Size::SMALL, pattern)?;

    let opened = importer.open_phys_mem(&shared.export)?;

    importer.kernel_sees(&opened.map()?, pattern)
}

/// Get duplicated the driver's descriptor, and Put closed only the duplicate.
#[case(
    rule = NO_LEAK,
    needs = [IpcPhysMem],
    source = ur_commit!("1e5996ac3"),
)]
fn each_export_leaked_a_descriptor(gpu: &Device, importer: &Peer) -> Outcome {
    let memory = gpu.ipc_phys_mem(Size::SMALL)?;

    expect_no_leak(&[gpu, importer], CYCLES, || {
        let export = memory.export()?;
        importer.open_phys_mem(&export)?.close()?;
        export.put().map(drop)
    })
}
