//! Memory with an address of its own: USM, and the storage of buffers and images.

use crate::page_table::Mapping;
use crate::{Access, Address, DeviceId, Error, Machine, Memory, granularity};

/// Where an allocation lives.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Placement {
    /// At an address that the host cannot dereference.
    Device(DeviceId),
    /// At one address for the host and every device. Shared USM is this too: nothing migrates.
    Host,
}

/// Memory that is mapped whole, and unmapped on drop. Work that touches it afterwards faults.
pub struct Allocation {
    machine: Machine,
    address: Address,
    memory: Memory,
}

impl Machine {
    /// At least page-aligned, with arbitrary contents. `alignment` is zero or a power of two.
    pub fn allocate(
        &self,
        placement: Placement,
        size: usize,
        alignment: usize,
    ) -> Result<Allocation, Error> {
        let alignment = alignment.max(1);
        if !alignment.is_power_of_two() {
            return Err(Error::Misaligned);
        }
        let memory = match placement {
            Placement::Device(device) => self.create_memory(Some(device), size)?,
            Placement::Host => self.create_aligned_memory(None, size, alignment)?,
        };
        self.place(memory, alignment)
    }

    /// Gives imported memory an address.
    pub fn adopt(&self, memory: Memory) -> Result<Allocation, Error> {
        self.place(memory, 1)
    }

    fn place(&self, memory: Memory, alignment: usize) -> Result<Allocation, Error> {
        let len = memory.size() as u64;
        let mut table = self.page_table().write();
        let address = match memory.owner() {
            Some(_) => {
                table.reserve(None, len, alignment.max(granularity(memory.size())) as u64)?
            }
            None => memory.as_ptr() as Address,
        };
        let mapping = Mapping {
            len,
            memory: memory.clone(),
            offset: 0,
            access: Access::ReadWrite,
        };
        table.mappings.insert(address, mapping);
        Ok(Allocation {
            machine: self.clone(),
            address,
            memory,
        })
    }
}

impl Allocation {
    pub fn address(&self) -> Address {
        self.address
    }

    /// The pages behind it, which any allocation can export.
    pub fn memory(&self) -> &Memory {
        &self.memory
    }
}

impl Drop for Allocation {
    fn drop(&mut self) {
        let range = self.address..self.address + self.memory.size() as u64;
        self.machine.page_table().write().release(range);
    }
}
