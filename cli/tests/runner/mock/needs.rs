//! Cases that pass wherever they run.

use memcts_fixtures::{Failure, Outcome, Param, Peer, expect};
use memcts_harness::case;

use super::{PROMISE, use_the_device};

#[derive(Clone, Copy)]
struct Gibibytes(u32);

impl Param for Gibibytes {
    fn id(&self) -> String {
        format!("{}gib", self.0)
    }

    fn is_large(&self) -> bool {
        self.0 >= 2
    }
}

/// Pretends to need memory.
#[case(rule = PROMISE, needs = [Kernels], source = "https://example.org/bug")]
fn memory(#[each(&[Gibibytes(0), Gibibytes(2)])] _size: Gibibytes) -> Outcome {
    Ok(())
}

/// Needs IPC of physical memory.
#[case(rule = PROMISE, needs = [IpcPhysMem])]
fn phys_mem_ipc() -> Outcome {
    Ok(())
}

/// Needs IPC of USM.
#[case(rule = PROMISE, needs = [IpcMem])]
fn usm_ipc() -> Outcome {
    Ok(())
}

/// Needs a device without event IPC.
#[case(rule = PROMISE, lacks = [IpcEvent])]
fn no_events() -> Outcome {
    Ok(())
}

/// Needs two other processes.
#[case(rule = PROMISE)]
fn peer(first: &Peer, second: &Peer) -> Outcome {
    expect!(first.pid() != second.pid(), "the peers are one process");
    use_the_device(second)
}

/// Needs event IPC, and another process.
#[case(rule = PROMISE, needs = [IpcEvent])]
fn both_ends(importer: &Peer) -> Outcome {
    use_the_device(importer)
}

/// Needs the validation layer.
#[case(rule = PROMISE, validation)]
fn validation() -> Outcome {
    expect!(
        std::env::args().any(|word| word == "--validation"),
        "the layer is off"
    );
    Ok(())
}

/// Finds out only while running that it cannot.
#[case(rule = PROMISE)]
#[allow(deprecated)]
fn luck() -> Outcome {
    Err(Failure::skip("no gate: out of luck"))
}
