//! What is promised of sub-buffers, pools, queue-ordered allocation and native buffers, and by whom.

use crate::prelude::*;
use crate::sources::{ur_commit, ur_spec};

const MEMORY: &str = ur_spec!("memory.yml");
const USM: &str = ur_spec!("usm.yml");
const ASYNC_ALLOC: &str = ur_spec!("exp-async-alloc.yml");

rule! {
    /// A sub-buffer is its region of its parent: it has that size, and what is written through it,
    /// its parent or another sub-buffer shows through the others.
    pub SUB_BUFFER_IS_A_REGION = "allocation.sub-buffer-is-a-region", Spec, MEMORY;

    /// A region that is empty, or that ends after its parent, gives INVALID_BUFFER_SIZE.
    pub SUB_BUFFER_SIZES = "allocation.sub-buffer-sizes", Spec, MEMORY;

    /// A sub-buffer stays usable after its parent is released.
    pub SUB_BUFFER_KEEPS_PARENT = "allocation.sub-buffer-keeps-parent", Reference;

    /// The devices of a context may write to separate sub-buffers of one parent at the same time.
    pub SUB_BUFFERS_ON_TWO_DEVICES = "allocation.sub-buffers-on-two-devices", Reference;

    /// USM from a pool works as any other, and names its pool if that optional query is answered.
    pub POOL_SERVES = "allocation.pool-serves", Spec, USM;

    /// Allocations from different pools do not share a page.
    pub POOLS_ARE_ISOLATED = "allocation.pools-are-isolated", Spec, USM;

    /// A pool that is asked to zero the blocks that it takes from the driver does so.
    pub POOL_ZEROES = "allocation.pool-zeroes", Spec, USM;

    /// A pool names its context, and counts the references that Retain and Release take and give up.
    pub POOL_INFO = "allocation.pool-info", Spec, USM;

    /// Creating a pool with an unknown flag gives INVALID_ENUMERATION.
    pub POOL_FLAGS = "allocation.pool-flags", Spec, USM;

    /// Memory that a command allocates serves the commands of its queue up to the one that frees it,
    /// with no wait on the host. Both commands complete only after their wait lists.
    pub QUEUE_ORDERED = "allocation.queue-ordered", Spec, ASYNC_ALLOC;

    /// A buffer that is made from the native handle of another has that buffer's memory. Unless it
    /// was given ownership, its release leaves the memory alone.
    pub NATIVE_BUFFER = "allocation.native-buffer", Spec, MEMORY;

    /// A buffer that is made from Level Zero's host memory starts with that memory's contents.
    pub NATIVE_HOST_MEMORY = "allocation.native-host-memory", Design, ur_commit!("12f57b54f");

    /// Sub-buffers, pools, queue-ordered allocations and native buffers leak nothing, and the
    /// release of their events does no harm.
    pub NO_LEAK = "allocation.no-leak", Hygiene;

    /// A sub-buffer of a sub-buffer, a misaligned origin, a pool of another context and a second
    /// queue-ordered free are refused, and change nothing.
    pub MISUSE_REFUSED = "allocation.misuse-refused", Reference;
}
