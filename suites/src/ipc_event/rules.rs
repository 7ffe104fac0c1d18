//! What is promised of reusable events and of events shared between processes, and by whom.

use crate::prelude::*;
use crate::sources::ur_spec;

const IPC_CALLS: &str = ur_spec!("exp-inter-process-communication.yml");
const IPC_TEXT: &str = ur_spec!("EXP-INTER-PROCESS-COMMUNICATION.rst");
const REUSE_CALLS: &str = ur_spec!("exp-reusable-events.yml");
const REUSE_TEXT: &str = ur_spec!("EXP-REUSABLE-EVENTS.rst");
/// The implementation, whose conformance tests also open a handle in the exporting process.
const IMPLEMENTATION: &str = "https://github.com/intel/llvm/pull/22445";

rule! {
    /// A new reusable event has one reference and belongs to its context. Each barrier that is
    /// given the event signals it again.
    pub REUSABLE = "ipc-event.reusable", Spec, REUSE_TEXT, REUSE_CALLS;

    /// A reusable event has timestamps if profiling is on for the event or for the queue that
    /// signals it. Otherwise the query gives PROFILING_INFO_NOT_AVAILABLE.
    pub PROFILING = "ipc-event.profiling", Spec, REUSE_CALLS;

    /// Get returns the handle's bytes and their size. Until the handle is put, a copy of those
    /// bytes opens in another process, any number of times.
    pub HANDLE_OPENS = "ipc-event.handle-opens", Spec, IPC_CALLS, IMPLEMENTATION;

    /// A handle also opens in the process that got it, and the opened event then works as it does
    /// in another process. The specification speaks only of another process, but UR's own
    /// conformance tests do this.
    pub OPENS_AT_HOME = "ipc-event.opens-at-home", Design, IMPLEMENTATION;

    /// An opened event is an ordinary event with one reference: it can be retained, released and
    /// queried.
    pub OPENED_IS_ORDINARY = "ipc-event.opened-is-ordinary", Spec, IPC_TEXT;

    /// Put harms neither the source event nor the events that are already opened.
    pub PUT_IS_HARMLESS = "ipc-event.put-is-harmless", Spec, IPC_CALLS;

    /// The status of a shared event is not complete until the work before its signal is done, and
    /// is complete afterwards.
    pub STATUS_IS_SHARED = "ipc-event.status-is-shared", Spec, IPC_TEXT;

    /// A host wait on a shared event blocks until the work before its signal is done.
    pub WAIT_BLOCKS = "ipc-event.wait-blocks", Spec, IPC_TEXT;

    /// A command that waits for a shared event starts after the work before its signal, and sees
    /// that work's data.
    pub ORDERS_WORK = "ipc-event.orders-work", Spec, IPC_TEXT, REUSE_TEXT;

    /// The importer can signal an opened event, and the exporter sees it.
    pub TWO_WAY = "ipc-event.two-way", Spec, IPC_TEXT;

    /// An opened event follows every later signal of its source, not just the one before the export.
    pub FOLLOWS_EVERY_SIGNAL = "ipc-event.follows-every-signal", Spec, IPC_TEXT, IMPLEMENTATION;

    /// A null handle gives INVALID_NULL_HANDLE and a null pointer INVALID_NULL_POINTER.
    pub NULL_ARGUMENT = "ipc-event.null-argument", Spec, IPC_CALLS, REUSE_CALLS;

    /// Open with a size that is not the handle's gives INVALID_VALUE.
    pub WRONG_SIZE = "ipc-event.wrong-size", Spec, IPC_CALLS;

    /// Creating an event with an unknown flag gives INVALID_ENUMERATION.
    pub UNKNOWN_FLAG = "ipc-event.unknown-flag", Spec, REUSE_CALLS;

    /// Creating an event with both the IPC and the profiling flag gives INVALID_VALUE.
    pub NO_PROFILING = "ipc-event.no-profiling", Design, IMPLEMENTATION, IPC_CALLS;

    /// Get gives INVALID_EVENT for an event that was created without the IPC flag, and for an
    /// opened event. For a profiling event it may give UNSUPPORTED_FEATURE instead.
    pub NOT_EXPORTABLE = "ipc-event.not-exportable", Spec, IPC_CALLS;

    /// Where the device reports no event IPC, Get and Open give UNSUPPORTED_FEATURE.
    pub UNSUPPORTED = "ipc-event.unsupported", Spec, IPC_CALLS;

    /// Creating, exporting, opening and releasing events leaks nothing, on either side.
    pub NO_LEAK = "ipc-event.no-leak", Hygiene;

    /// Threads, each in its own context, may export, open and signal events at once.
    pub THREADS = "ipc-event.threads", Hygiene;

    /// Creating an event on a device outside the context is refused.
    pub FOREIGN_DEVICE = "ipc-event.foreign-device", Reference;

    /// Open refuses a handle that was put, and bytes that never were one.
    pub STALE_REFUSED = "ipc-event.stale-refused", Reference;

    /// An opened event stays usable after its source is released or its exporter has gone.
    pub OUTLIVES_SOURCE = "ipc-event.outlives-source", Reference;

    /// If a process dies while its signal is pending, every wait for that event ends with an error.
    pub DEATH_ENDS_WAITS = "ipc-event.death-ends-waits", Reference;

    /// Nobody says what state an event is in before its first signal.
    pub NEVER_SIGNALLED = "ipc-event.never-signalled", Unspecified;
}

/// `between_processes` if the other side is in a peer, and otherwise [`OPENS_AT_HOME`].
pub(super) fn rule_at(place: Place, between_processes: Rule) -> Rule {
    match place {
        Place::Peer => between_processes,
        _ => OPENS_AT_HOME,
    }
}
