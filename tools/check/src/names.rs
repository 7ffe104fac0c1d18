//! What SYCL calls each kind of object.

use memcts_check_subscriber::finding::Kind;

pub struct Names {
    /// The function that makes it.
    pub make: &'static str,
    /// The function that ends it.
    pub end: &'static str,
    /// What it is once it has ended.
    pub ended: &'static str,
}

pub fn of(kind: Kind) -> Names {
    let (make, end, ended) = match kind {
        Kind::HostUsm => ("malloc_host", "sycl::free", "freed"),
        Kind::DeviceUsm => ("malloc_device", "sycl::free", "freed"),
        Kind::SharedUsm => ("malloc_shared", "sycl::free", "freed"),
        Kind::Imported => (
            "prepare_for_device_copy",
            "release_from_device_copy",
            "released",
        ),
        Kind::Registered => (
            "register_host_memory",
            "unregister_host_memory",
            "unregistered",
        ),
        Kind::Reserved => ("reserve_virtual_mem", "free_virtual_mem", "freed"),
        Kind::Mapped => ("physical_mem::map", "unmap", "unmapped"),
        Kind::Physical => ("physical_mem", "~physical_mem", "destroyed"),
        Kind::Buffer => ("buffer", "~buffer", "destroyed"),
        Kind::MemoryHandle => ("ipc::memory::get", "ipc::memory::put", "put"),
        Kind::PhysicalHandle => (
            "ipc::physical_memory::get",
            "ipc::physical_memory::put",
            "put",
        ),
        Kind::EventHandle => ("ipc::event::get", "ipc::event::put", "put"),
        Kind::OpenedMemory => ("ipc::memory::open", "ipc::memory::close", "closed"),
        Kind::OpenedPhysical => ("ipc::physical_memory::open", "~physical_mem", "closed"),
        Kind::OpenedEvent => ("ipc::event::open", "~event", "released"),
    };
    Names { make, end, ended }
}
