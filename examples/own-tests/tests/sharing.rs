//! Ordinary `#[test]` functions on the memcts fixtures.
//!
//! They run on the reference implementation, or on the library that `MEMCTS_UR` names. The peer is
//! an installed `memcts`.

use memcts_fixtures::{Capability, Outcome, Size, Standalone, UsmKind, expect_no_leak};

fn gpu() -> Standalone {
    Standalone::begin(memcts_reference::api).unwrap()
}

fn a_kernel_reads_what_the_host_wrote(kind: UsmKind, size: Size) -> Outcome {
    let gpu = gpu();
    let (mut memory, pattern) = (gpu.usm(kind, size)?, gpu.pattern());

    memory.host_writes(pattern)?;

    gpu.kernel_sees(&memory, pattern)
}

#[test]
fn a_kernel_reads_a_page_of_host_usm() -> Outcome {
    a_kernel_reads_what_the_host_wrote(UsmKind::Host, Size::PAGE)
}

#[test]
fn a_kernel_reads_a_huge_page_of_host_usm() -> Outcome {
    a_kernel_reads_what_the_host_wrote(UsmKind::Host, Size::HUGE_PAGE)
}

#[test]
fn a_kernel_reads_a_page_of_shared_usm() -> Outcome {
    a_kernel_reads_what_the_host_wrote(UsmKind::Shared, Size::PAGE)
}

#[test]
fn a_kernel_reads_a_huge_page_of_shared_usm() -> Outcome {
    a_kernel_reads_what_the_host_wrote(UsmKind::Shared, Size::HUGE_PAGE)
}

#[test]
fn a_wrong_buffer_is_diagnosed() -> Outcome {
    let gpu = gpu();
    let (memory, old, new) = (gpu.device_usm(Size::SMALL)?, gpu.pattern(), gpu.pattern());
    gpu.kernel_writes(&memory, old)?;

    let failure = gpu.kernel_sees(&memory, new).unwrap_err();

    assert!(failure.found.contains("an earlier round's"), "{failure}");
    Ok(())
}

#[test]
fn another_process_opens_and_closes_without_a_leak() -> Outcome {
    let gpu = gpu();
    // libtest has no skip, so a device that lacks these fails the test, with the reason.
    gpu.require(&[Capability::IpcMem, Capability::PeerProcess])?;
    let (importer, pattern) = (gpu.peer()?, gpu.pattern());
    let shared = gpu.share_usm(Size::SMALL, pattern)?;

    expect_no_leak(&[&importer], 32, || {
        importer.kernel_sees(&importer.open_usm(&shared.export, Size::SMALL)?, pattern)
    })
}
