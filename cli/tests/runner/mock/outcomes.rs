//! Cases that meet the machine's limits, or hand something to the report.

use memcts_fixtures::{Backing, Device, Failure, Outcome, Peer, Size};
use memcts_harness::case;
use rustix::process::{Pid, Resource, getrlimit, prlimit};

use super::PROMISE;

fn lower(pid: u32, resource: Resource, to: u64) {
    let mut limit = getrlimit(resource);
    limit.current = Some(to);
    prlimit(Pid::from_raw(pid as i32), resource, limit).unwrap();
}

/// Cannot make its check.
#[case(rule = PROMISE, needs = [Kernels])]
fn unchecked() -> Outcome {
    // Only the type counts, however much the text looks like a missing capability's.
    Err(Failure::unchecked("no gate: it gave up"))
}

/// Maps a temporary file.
#[case(rule = PROMISE)]
fn file(gpu: &Device) -> Outcome {
    gpu.host_memory(Backing::File, Size::SMALL).map(drop)
}

/// Asks for more memory than the process may map.
#[case(rule = PROMISE)]
fn addresses(gpu: &Device) -> Outcome {
    lower(std::process::id(), Resource::As, 1 << 36);
    gpu.host_memory(Backing::Anonymous, Size(1 << 37)).map(drop)
}

/// Has the runtime run out of descriptors.
#[case(rule = PROMISE)]
fn descriptors(gpu: &Device, peer: &Peer) -> Outcome {
    lower(std::process::id(), Resource::Nofile, 64);
    let shared = peer.share_phys_mem(Size::SMALL, gpu.pattern())?;
    let open = |_| gpu.open_phys_mem(&shared.export);
    (0..64).map(open).collect::<Outcome<Vec<_>>>().map(drop)
}

/// Attaches three things, and then finds wrong data.
#[case(rule = PROMISE)]
fn attaches(gpu: &Device) -> Outcome {
    gpu.attach("latency", &1)?;
    gpu.attach("note", &"<b>")?;
    gpu.attach("latency", &2)?;
    gpu.kernel_sees(&gpu.device_usm(Size::SMALL)?, gpu.pattern())
}
