//! The devices' address space, and translation from it to host pages.

use std::collections::BTreeMap;
use std::ops::Range;

use crate::host_range::{self, HostAccess};
use crate::{DeviceId, Error, Fault, Machine, Memory};

/// An address as a device sees it. Host memory has the same address on both sides.
pub type Address = u64;

/// Device-only addresses lie in the half of the address space that Linux never gives to a process,
/// so they collide with no host pointer, and the host faults on them.
const DEVICE_ONLY: Range<Address> = 0xff80_0000_0000_0000..0xffff_0000_0000_0000;

/// What a device may do with a range.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Access {
    None,
    ReadOnly,
    ReadWrite,
}

#[derive(Clone)]
pub(crate) struct Mapping {
    pub len: u64,
    pub memory: Memory,
    pub offset: u64,
    pub access: Access,
}

pub(crate) struct PageTable {
    /// Start and length of the device-only ranges in use.
    reserved: BTreeMap<Address, u64>,
    /// Addresses are not used again unless asked for, so a stale pointer faults.
    next_free: Address,
    pub mappings: BTreeMap<Address, Mapping>,
    /// These may overlap and repeat.
    pub host_ranges: Vec<(Range<Address>, HostAccess)>,
}

impl Default for PageTable {
    fn default() -> Self {
        Self {
            reserved: BTreeMap::new(),
            // A pointer that is wrongly passed between processes should not work by luck.
            next_free: DEVICE_ONLY.start + (u64::from(std::process::id() & 0xfff) << 40),
            mappings: BTreeMap::new(),
            host_ranges: Vec::new(),
        }
    }
}

impl PageTable {
    pub fn reserve(
        &mut self,
        hint: Option<Address>,
        len: u64,
        alignment: u64,
    ) -> Result<Address, Error> {
        let start = match hint {
            Some(hint) if hint.is_multiple_of(alignment) && self.was_freed(hint, len) => hint,
            _ => {
                let start = self
                    .next_free
                    .checked_next_multiple_of(alignment)
                    .ok_or(Error::OutOfMemory)?;
                let end = start
                    .checked_add(len)
                    .filter(|end| DEVICE_ONLY.contains(end));
                // The gap makes an overrun fault instead of reaching a neighbour.
                self.next_free = end.ok_or(Error::OutOfMemory)? + 1;
                start
            }
        };
        self.reserved.insert(start, len);
        Ok(start)
    }

    fn was_freed(&self, start: Address, len: u64) -> bool {
        start.checked_add(len).is_some_and(|end| {
            let before = self.reserved.range(..end).next_back();
            start >= DEVICE_ONLY.start
                && end <= self.next_free
                && before.is_none_or(|(other, len)| other + len <= start)
        })
    }

    /// Forgets a range and what is mapped in it. The caller drops that after unlocking the table.
    pub fn release(&mut self, range: Range<Address>) -> Vec<Mapping> {
        self.reserved.remove(&range.start);
        self.unmap(range)
    }

    pub fn unmap(&mut self, range: Range<Address>) -> Vec<Mapping> {
        self.split_around(&range);
        let removed = self.mappings.extract_if(range, |_, _| true);
        removed.map(|(_, mapping)| mapping).collect()
    }

    /// Cuts the mappings that straddle either end of `range`.
    pub fn split_around(&mut self, range: &Range<Address>) {
        for cut in [range.start, range.end] {
            if let Some((&start, head)) = self.mappings.range_mut(..cut).next_back()
                && cut - start < head.len
            {
                let kept = cut - start;
                let tail = Mapping {
                    len: head.len - kept,
                    offset: head.offset + kept,
                    ..head.clone()
                };
                head.len = kept;
                self.mappings.insert(cut, tail);
            }
        }
    }

    /// The mapping that holds `address`, and how far into it that is.
    pub fn find(&self, address: Address) -> Option<(&Mapping, u64)> {
        let (start, mapping) = self.mappings.range(..=address).next_back()?;
        (address - start < mapping.len).then(|| (mapping, address - start))
    }

    /// How many bytes from `address` on come before the next mapping.
    pub fn gap(&self, address: Address) -> u64 {
        let next = self.mappings.range(address..).next();
        next.map_or(u64::MAX, |(start, _)| start - address)
    }
}

/// The part of a device that touches memory.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Engine {
    /// Reaches every device's memory and all of the host's.
    Copy,
    /// Reaches what is mapped for it.
    Compute,
    /// A kernel that follows a pointer to memory that nobody made resident.
    NotResident,
}

/// One engine's view of memory.
#[derive(Clone, Copy)]
pub(crate) struct Bus<'a> {
    pub machine: &'a Machine,
    pub device: DeviceId,
    pub engine: Engine,
}

/// Consecutive device addresses that translate alike.
pub(crate) struct Span {
    pub len: usize,
    /// `None` on an integrated device's scratch page, which reads as zeros and drops writes.
    host: Option<*mut u8>,
    memory: Option<Memory>,
}

impl Span {
    /// Calls `touch` with the span's host address, which is valid during the call.
    pub fn with<T>(&self, touch: impl FnOnce(Option<*mut u8>) -> T) -> T {
        let _held = self.memory.as_ref().map(Memory::hold);
        touch(self.host)
    }
}

impl Bus<'_> {
    /// The first span of a range that is not empty. A fault loses the device.
    pub fn translate(&self, address: Address, len: usize, needed: Access) -> Result<Span, Fault> {
        let span = self.look_up(address, len as u64, needed);
        if span.host.is_some() || self.machine.spec(self.device).integrated {
            return Ok(span);
        }
        let fault = Fault::PageFault {
            device: self.device,
            address,
            write: needed == Access::ReadWrite,
        };
        Err(self.machine.lose(self.device, fault))
    }

    /// Calls `touch` with the offset, length and host address of each span of a range.
    pub fn walk(
        &self,
        address: Address,
        len: usize,
        needed: Access,
        mut touch: impl FnMut(usize, usize, Option<*mut u8>),
    ) -> Result<(), Fault> {
        let mut done = 0;
        while done < len {
            let span = self.translate(address.wrapping_add(done as u64), len - done, needed)?;
            span.with(|host| touch(done, span.len, host));
            done += span.len;
        }
        Ok(())
    }

    fn look_up(&self, address: Address, len: u64, needed: Access) -> Span {
        let system_memory = self.machine.spec(self.device).system_memory;
        let table = self.machine.page_table().read();
        if let Some((mapping, into)) = table.find(address) {
            let reachable = match (self.engine, mapping.memory.owner()) {
                (Engine::Copy, _) | (Engine::Compute, None) => true,
                (Engine::Compute, Some(owner)) => self.machine.reaches(self.device, owner),
                (Engine::NotResident, owner) => owner.is_none() && system_memory,
            };
            let host = mapping
                .memory
                .as_ptr()
                .wrapping_add((mapping.offset + into) as usize);
            return Span {
                len: len.min(mapping.len - into) as usize,
                host: (reachable && mapping.access >= needed).then_some(host),
                memory: Some(mapping.memory.clone()),
            };
        }
        let (registered, run) = host_range::access_at(&table.host_ranges, address);
        let len = len.min(run).min(table.gap(address)) as usize;
        drop(table);
        let allowed = match registered {
            Some(access) => {
                access >= needed && (self.engine != Engine::NotResident || system_memory)
            }
            None => {
                (self.engine == Engine::Copy || system_memory)
                    && host_range::is_mapped(address, len)
            }
        };
        Span {
            len,
            host: allowed.then_some(address as *mut u8),
            memory: None,
        }
    }
}
