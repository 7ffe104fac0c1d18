//! What the driver knows about each pointer.

use std::collections::BTreeMap;
use std::os::fd::OwnedFd;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use level_zero_sys::*;
use memcts_soft_device::{Address, Allocation, Fence, HostRange, Memory, Reservation, Status};
use parking_lot::{Mutex, RwLock};

use crate::api::PhysicalMemory;
use crate::driver::Device;
use crate::handle::Handle;
use crate::ipc::ExternalDescriptor;
use crate::refusal::Outcome;

/// What makes a block reachable for devices.
pub enum Backing {
    Allocated(Allocation),
    /// The application's own memory.
    Adopted(#[expect(dead_code, reason = "held to be dropped")] HostRange),
    /// Its reservation holds the mapping.
    Mapped(Handle<PhysicalMemory>),
}

/// A range that `zeMemGetAllocProperties` knows.
pub struct Block {
    pub start: Address,
    pub size: usize,
    pub id: u64,
    pub kind: ze_memory_type_t,
    pub device: Option<Handle<Device>>,
    pub backing: Backing,
    /// The descriptor in its IPC handles, and how many of those have not been put.
    pub exported: Mutex<Option<(OwnedFd, usize)>>,
    pub external: ExternalDescriptor,
    users: Mutex<Vec<Fence>>,
}

impl Block {
    /// What an export shares. Only the driver's own allocations have it.
    pub fn memory(&self) -> Outcome<&Memory> {
        match &self.backing {
            Backing::Allocated(allocation) => Ok(allocation.memory()),
            Backing::Adopted(_) | Backing::Mapped(_) => {
                Err(ZE_RESULT_ERROR_INVALID_ARGUMENT.into())
            }
        }
    }

    pub fn used_by(&self, fence: &Fence) {
        let mut users = self.users.lock();
        // Not on every call: an adapter makes a fill of an odd width from thousands of copies.
        if users.len() == users.capacity() {
            users.retain(|user| user.status() == Status::Pending);
            let pending = users.len();
            users.reserve(pending);
        }
        users.push(fence.clone());
    }

    /// Waits for the submitted work that names this block.
    pub fn wait_until_idle(&self) {
        let users = std::mem::take(&mut *self.users.lock());
        for user in users {
            // Failed work is over too, and its queue reports the failure.
            let _ = user.wait();
        }
    }
}

pub fn new_id() -> u64 {
    static NEXT: AtomicU64 = AtomicU64::new(1);
    NEXT.fetch_add(1, Ordering::Relaxed)
}

/// The entry of `map` that holds `address`.
pub fn holding<T>(
    map: &BTreeMap<Address, T>,
    address: Address,
    size: impl Fn(&T) -> usize,
) -> Option<(Address, &T)> {
    let (&start, entry) = map.range(..=address).next_back()?;
    (address - start < size(entry) as u64).then_some((start, entry))
}

/// Reserved addresses.
pub struct Reserved {
    pub range: Reservation,
    /// The mode that was last given to any part, for a driver that keeps only one.
    pub mode: ze_memory_access_attribute_t,
}

/// Each table is keyed by the first address.
#[derive(Default)]
pub struct Usm {
    pub blocks: RwLock<BTreeMap<Address, Arc<Block>>>,
    pub reservations: Mutex<BTreeMap<Address, Reserved>>,
    /// From `zexDriverImportExternalPointer`, with their sizes. These are not USM.
    pub imports: Mutex<BTreeMap<Address, (usize, HostRange)>>,
}

impl Usm {
    /// A second block at the same address replaces the first.
    pub fn add(
        &self,
        start: Address,
        size: usize,
        kind: ze_memory_type_t,
        device: Option<Handle<Device>>,
        backing: Backing,
    ) {
        let block = Block {
            start,
            size,
            id: new_id(),
            kind,
            device,
            backing,
            exported: Mutex::default(),
            external: ExternalDescriptor::default(),
            users: Mutex::default(),
        };
        self.blocks.write().insert(start, Arc::new(block));
    }

    pub fn find(&self, address: Address) -> Option<Arc<Block>> {
        holding(&self.blocks.read(), address, |block| block.size).map(|(_, block)| block.clone())
    }
}
