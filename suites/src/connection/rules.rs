//! What is promised between two endpoints, and by whom.

use crate::prelude::*;
use crate::sources::{ur_commit, ur_spec};

const PROPOSAL: &str = "https://github.com/oneapi-src/unified-runtime/issues/53";
const GUIDE: &str = ur_spec!("PROG.rst");
const ENQUEUE: &str = ur_spec!("enqueue.yml");
const PEER_CALLS: &str = ur_spec!("exp-usm-p2p.yml");
const CONTEXT_COPY_CALL: &str = ur_spec!("exp-usm-context-memcpy.yml");
/// The conformance tests that use a buffer on a second device after only a host wait.
const MULTI_DEVICE_TESTS: &str = ur_commit!("4f5dc2e83");
const COPY_WITHOUT_PEER_ACCESS: &str = ur_commit!("dbe37fe3277a834e3c868ba0738d54ebcc475370");

rule! {
    /// A buffer or an image reaches another endpoint by the route that its connection class names.
    /// If the library declares no classes, UR's promises give them: UNIFIED within a context, and
    /// NONE between contexts.
    pub CLAIM_HOLDS = "connection.claim-holds", Design, GUIDE, MULTI_DEVICE_TESTS, PROPOSAL;

    /// Device USM reaches another endpoint by the route that its connection class names. If the
    /// library declares no classes, it is UNIFIED with peer access, otherwise MIGRATABLE within a
    /// context, and NONE between contexts.
    pub USM_CLAIM_HOLDS = "connection.usm-claim-holds", Design, PEER_CALLS, COPY_WITHOUT_PEER_ACCESS;

    /// A copy between endpoints waits for its wait list, and its event is done only when the data
    /// has arrived.
    pub MIGRATION_ORDER = "connection.migration-order", Spec, ENQUEUE;

    /// A plain buffer or image works on every device of its context, with or without peer access,
    /// when wait lists order the commands that depend on each other.
    pub CONTEXT_WIDE = "connection.context-wide", Spec, GUIDE,
        ur_commit!("6408d231e1046c2f918937715573f7830ea67e4e");

    /// A plain buffer or image also works on every device of its context when the host waits for
    /// each command before it enqueues the next. The specification asks for a wait list, but UR's
    /// own conformance tests pass none.
    pub CONTEXT_WIDE_AFTER_A_WAIT = "connection.context-wide-after-a-wait", Design,
        MULTI_DEVICE_TESTS;

    /// When a runtime moves a plain buffer or image to another device, it first waits for the wait
    /// list of the command that needs it there.
    pub CONTEXT_WIDE_ORDER = "connection.context-wide-order", Spec, GUIDE,
        ur_commit!("daf52a475e1b7e8ed2c9be603b2f03ecf218a759");

    /// Moving memory between endpoints, and turning peer access on and off, leak nothing.
    pub NO_LEAK = "connection.no-leak", Hygiene;

    /// An endpoint is UNIFIED with itself, and no pair within a context is NONE.
    pub LEAST_CLASS = "connection.least-class", Reference, PROPOSAL;

    /// A declared class depends only on the two endpoints, the kind of memory and peer access.
    pub STABLE = "connection.stable", Reference, PROPOSAL;

    /// Enabling peer access makes device USM UNIFIED for that pair, in that direction, and
    /// disabling it undoes that. Neither call changes any other class.
    pub CLASS_FOLLOWS_PEER_ACCESS = "connection.class-follows-peer-access", Reference, PROPOSAL;

    /// The peer query answers with an `int`, in which 1 means yes and any other value means no. The
    /// answer is the same whether or not access is enabled.
    pub PEER_QUERY = "connection.peer-query", Spec, PEER_CALLS;

    /// Where the peer query says yes, peer access can be enabled. Until it is disabled, kernels on
    /// the command device can read and write the peer's device USM.
    pub PEER_ACCESS = "connection.peer-access", Spec, PEER_CALLS,
        ur_commit!("1858feaa2d4b58dfc2387723ad660f67cfbca12b");

    /// Device USM can be copied between the devices of a context whether or not peer access is on.
    pub COPY_NEEDS_NO_PEER_ACCESS = "connection.copy-needs-no-peer-access", Design, COPY_WITHOUT_PEER_ACCESS;

    /// `urUSMContextMemcpyExp` copies between any USM of its context, and is done when it returns.
    pub CONTEXT_COPY = "connection.context-copy", Spec, CONTEXT_COPY_CALL,
        ur_commit!("01b3ef56a1a673b2b4c34088b78d74492c8b39f1");

    /// With parameter validation on, the peer calls and the context copy refuse null arguments and
    /// wrong sizes with the specified errors.
    pub VALIDATED_ARGUMENTS = "connection.validated-arguments", Spec, PEER_CALLS, CONTEXT_COPY_CALL;

    /// An adapter, platform, device, context, queue, buffer, image, kernel or event reports what it
    /// belongs to and what it was made with. A query for a native handle, a partition or a binary
    /// either stores its answer or gives an error.
    pub SELF_DESCRIPTION = "connection.self-description", Spec, ur_spec!("adapter.yml"),
        ur_spec!("platform.yml"), ur_spec!("device.yml"), ur_spec!("context.yml"),
        ur_spec!("queue.yml"), ur_spec!("memory.yml"), ur_spec!("event.yml"),
        ur_spec!("kernel.yml"), GUIDE;

    /// The loader lists its layers and adapters, an adapter lists its platforms, and a platform has
    /// an API version and a selection of its devices. An unknown layer or flag is refused.
    pub LOADER = "connection.loader", Spec, ur_spec!("loader.yml"), ur_spec!("adapter.yml"),
        ur_spec!("platform.yml"), ur_spec!("device.yml");

    /// A context, queue, buffer, event, program or kernel lives until its last reference is released.
    pub REFERENCES = "connection.references", Spec, GUIDE;

    /// Creating and releasing a context, queue, buffer, allocation, event, program or kernel leaks
    /// nothing.
    pub RELEASE_FREES = "connection.release-frees", Hygiene;

    /// An event that is made from a Level Zero event completes when that is signalled, and no sooner.
    pub NATIVE_EVENT = "connection.native-event", Spec, ur_spec!("event.yml"), GUIDE;

    /// The connection query and the hinted constructors refuse null arguments, an unknown kind of
    /// memory, and a device outside its context.
    pub EXTENSION_ARGUMENTS = "connection.extension-arguments", Reference;

    /// A direct copy between endpoints whose class is NONE is refused, and leaves both objects as
    /// they were.
    pub NONE_IS_REFUSED = "connection.none-is-refused", Reference, PROPOSAL;

    /// A command is refused if it runs past the end of a buffer or an image, names a released
    /// object, or names an object that its queue cannot use. A buffer of an impossible size is
    /// refused. A program made of invalid code fails to build, and has a build log. The adapter
    /// explains each refusal.
    pub MISUSE_REFUSED = "connection.misuse-refused", Reference;

    /// Nothing says what happens when memory is used in a way that its connection class does not
    /// allow.
    pub BEYOND_THE_CLAIM = "connection.beyond-the-claim", Unspecified, PROPOSAL;

    /// Nothing says what Enable returns when peer access is already on or is impossible, or what
    /// Disable returns when it is off.
    pub PEER_STATE = "connection.peer-state", Unspecified, PEER_CALLS;
}

/// The rule that says that the class claimed for `kind` must hold.
pub(crate) fn claim_rule(kind: MemoryKind) -> Rule {
    if kind == MemoryKind::DeviceUsm {
        USM_CLAIM_HOLDS
    } else {
        CLAIM_HOLDS
    }
}
