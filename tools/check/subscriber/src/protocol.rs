//! What a watched process and `memcts` say to each other.
//!
//! The process connects for each [`Request`] and waits for the [`Reply`]. It so keeps no descriptor
//! that the program could close or inherit, and a finding is out before the call goes on.

use std::path::PathBuf;

use crate::finding::{Device, Finding, Site, Span};
use crate::wire::{enums, structs};

/// Names the folder that holds the [`SOCKET`] and the [`COUNTERS`].
pub const FOLDER_VARIABLE: &str = "MEMCTS_CHECK_FOLDER";
/// Names the XPTI library.
pub const DISPATCHER_VARIABLE: &str = "XPTI_FRAMEWORK_DISPATCHER";
/// The socket on which `memcts` listens.
pub const SOCKET: &str = "socket";
/// A file of 64-bit counters that every process maps, so that counts survive a crash.
pub const COUNTERS: &str = "counters";

structs! {
    /// The index of one of the [`COUNTERS`].
    #[derive(Copy)]
    Counter {
        index: usize,
    }

    /// A file that is loaded in the process.
    Module {
        path: PathBuf,
        /// What loading added to the addresses in the file.
        bias: usize,
        span: Span,
    }

    /// What the subscriber must know of the release. Functions are addresses in the library's file.
    Abi {
        device_info: usize,
        allocation_info: usize,
        peer_info: Option<usize>,
        granularity_info: Option<usize>,
        /// `urVirtualMemGranularityGetInfo` takes the size of the allocation.
        granularity_has_size: bool,
        /// `urProgramLinkExp` takes flags.
        link_has_flags: bool,
        /// The device query for host registration.
        register_query: Option<u32>,
    }
}

impl Counter {
    /// Kernel launches that were checked.
    pub const LAUNCHES: Self = Self { index: 0 };
    /// Copies and fills that were checked.
    pub const TRANSFERS: Self = Self { index: 1 };
    /// Command buffers that were enqueued. Their commands are not checked.
    pub const COMMAND_BUFFERS: Self = Self { index: 2 };
    /// The first that counts the occurrences of a finding.
    pub const FIRST_FINDING: Self = Self { index: 3 };
    /// How many there are.
    pub const COUNT: usize = 1 << 20;
}

enums! {
    /// From a watched process.
    Request {
        /// It makes its first UR call, through `library`.
        Hello { library: PathBuf },
        /// It exits with `library` loaded, and XPTI never started.
        Unseen { library: PathBuf },
        /// It has made a queue for this device.
        Uses { device: Device },
        Found { finding: Box<Finding>, site: Site, modules: Vec<Module> },
        /// The checker has stopped.
        Stopped { why: String },
    }

    /// From `memcts`.
    Reply {
        Known { abi: Abi },
        /// The finding is written, and this counts its occurrences.
        Counted { counter: Counter },
        Done,
    }
}
