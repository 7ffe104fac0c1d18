//! A mistake of the program, as facts. `memcts` puts them into words.

use std::path::PathBuf;
use std::sync::Arc;

use crate::wire::{enums, structs};

structs! {
    /// A range of addresses.
    #[derive(Copy, Default)]
    Span {
        start: usize,
        size: usize,
    }

    /// A line of the program's source.
    Line {
        file: PathBuf,
        number: u32,
    }

    /// Where the program made a call.
    #[derive(Default)]
    Site {
        /// The UR function, or the C library's.
        call: String,
        /// The return addresses, innermost first.
        stack: Vec<usize>,
        /// SYCL's own note of the caller, which it keeps even without debug information.
        line: Option<Line>,
    }

    /// What a device allows.
    #[derive(Default)]
    Device {
        name: String,
        /// The handle of the device that this one was partitioned from, or else its own.
        root: usize,
        /// Kernels may use any host memory.
        system_usm: bool,
        shared_usm: bool,
        host_usm: bool,
        registers: bool,
    }

    /// A range or handle of the program.
    Object {
        kind: Kind,
        /// A handle is its own start, and has the size of the memory that it names.
        span: Span,
        made: Arc<Site>,
        ended: Option<Arc<Site>>,
    }

    /// What the program did, and why that is wrong.
    Finding {
        action: Action,
        mistake: Mistake,
        /// The object that the mistake is about, if the checker knows one.
        object: Option<Object>,
        /// The device of the command.
        device: Option<Arc<Device>>,
    }
}

enums! {
    /// How an object was made.
    #[derive(Copy)]
    Kind {
        HostUsm,
        DeviceUsm,
        SharedUsm,
        Imported,
        Registered,
        Reserved,
        Mapped,
        Physical,
        Buffer,
        MemoryHandle,
        PhysicalHandle,
        EventHandle,
        OpenedMemory,
        OpenedPhysical,
        OpenedEvent,
    }

    /// The part that memory plays in a copy or a fill.
    #[derive(Copy)]
    Role {
        Source,
        Destination,
        Filled,
    }

    /// What the program is doing.
    Action {
        /// `member` is the pointer's offset in an argument that is passed by value.
        Launch { kernel: String, argument: u32, member: Option<u32> },
        Transfer { role: Role, size: usize },
        Make { kind: Kind, span: Span },
        /// It undoes the making of a `kind`.
        End { kind: Kind },
        /// It frees USM.
        Free,
        /// It gives memory back to the C library or to Linux.
        HostFree,
        Exit,
    }

    /// What is wrong with an action.
    Mistake {
        /// An import serves only copies.
        Imported,
        Plain { address: usize },
        /// The address was host memory, and nothing is there now.
        GivenUp { address: usize },
        /// The object has ended.
        Ended,
        /// Nothing is mapped in the reservation.
        NotMapped,
        /// The mapping's access mode is `none`.
        NoAccess,
        OtherContext,
        OtherDevice { owner: String, can_enable: bool },
        /// The action starts at `offset` in the object, and runs past its end.
        PastEnd { offset: usize },
        /// The object is an import or a registration that is still in force.
        StillLent,
        Overlap,
        Misaligned { unit: usize },
        /// The call does not end an object of this kind.
        WrongCall,
        /// The pointer is not the start of an object, or the range is not the whole of one.
        NoMatch,
        Left,
        /// `pidfd_getfd` on the exporter gives this error.
        Forbidden { exporter: i32, errno: i32 },
    }
}

impl Span {
    /// The `size` bytes from `start`.
    pub fn new(start: usize, size: usize) -> Self {
        Self { start, size }
    }

    pub(crate) fn end(self) -> usize {
        self.start.saturating_add(self.size)
    }

    /// Whether `address` lies in it.
    pub fn contains(self, address: usize) -> bool {
        (self.start..self.end()).contains(&address)
    }

    pub(crate) fn overlaps(self, other: Self) -> bool {
        self.start.max(other.start) < self.end().min(other.end())
    }
}
