//! Virtual memory: device addresses into which physical memory is mapped piece by piece.

use std::ops::Range;

use crate::page_table::Mapping;
use crate::{Access, Address, Error, Machine, Memory, granularity};

/// A range of device-only addresses. Dropping it unmaps whatever is left in it.
///
/// Addresses, sizes and offsets are multiples of the smallest [`granularity`].
pub struct Reservation {
    machine: Machine,
    range: Range<Address>,
}

fn is_granular(value: u64) -> bool {
    value.is_multiple_of(granularity(1) as u64)
}

fn checked_size(size: usize) -> Result<u64, Error> {
    Some(size as u64)
        .filter(|&size| size > 0 && is_granular(size))
        .ok_or(Error::InvalidSize)
}

impl Machine {
    /// Reserves `size` bytes, at `hint` if that range was given out before and is free again.
    pub fn reserve(&self, hint: Option<Address>, size: usize) -> Result<Reservation, Error> {
        let len = checked_size(size)?;
        let start = self
            .page_table()
            .write()
            .reserve(hint, len, granularity(size) as u64)?;
        Ok(Reservation {
            machine: self.clone(),
            range: start..start + len,
        })
    }
}

impl Reservation {
    pub fn address(&self) -> Address {
        self.range.start
    }

    pub fn size(&self) -> usize {
        (self.range.end - self.range.start) as usize
    }

    /// Maps `size` bytes of `memory`, from `offset` on, at `address`.
    pub fn map(
        &self,
        address: Address,
        size: usize,
        memory: &Memory,
        offset: usize,
        access: Access,
    ) -> Result<(), Error> {
        let range = self.part(address, size)?;
        if !is_granular(offset as u64) {
            return Err(Error::Misaligned);
        }
        if offset
            .checked_add(size)
            .is_none_or(|end| end > memory.size())
        {
            return Err(Error::OutOfRange);
        }
        let len = range.end - range.start;
        let mut table = self.machine.page_table().write();
        if table.find(address).is_some() || table.gap(address) < len {
            return Err(Error::AlreadyMapped);
        }
        table.mappings.insert(
            address,
            Mapping {
                len,
                memory: memory.clone(),
                offset: offset as u64,
                access,
            },
        );
        Ok(())
    }

    /// Unmaps whatever is mapped in a range, be it part of one mapping or several.
    pub fn unmap(&self, address: Address, size: usize) -> Result<(), Error> {
        let range = self.part(address, size)?;
        let removed = self.machine.page_table().write().unmap(range);
        if removed.is_empty() {
            Err(Error::NotMapped)
        } else {
            Ok(())
        }
    }

    /// Changes the access of a range, all of which must be mapped.
    pub fn set_access(&self, address: Address, size: usize, access: Access) -> Result<(), Error> {
        let range = self.part(address, size)?;
        let mut table = self.machine.page_table().write();
        table.split_around(&range);
        let mapped: u64 = table
            .mappings
            .range(range.clone())
            .map(|(_, mapping)| mapping.len)
            .sum();
        if mapped != size as u64 {
            return Err(Error::NotMapped);
        }
        for (_, mapping) in table.mappings.range_mut(range) {
            mapping.access = access;
        }
        Ok(())
    }

    /// The access at `address` and for how many bytes it holds, or `None` where nothing is mapped.
    pub fn access(&self, address: Address) -> Option<(Access, usize)> {
        if !self.range.contains(&address) {
            return None;
        }
        let table = self.machine.page_table().read();
        let access = table.find(address)?.0.access;
        let mut end = address;
        while end < self.range.end
            && let Some((mapping, into)) = table.find(end)
            && mapping.access == access
        {
            end += mapping.len - into;
        }
        Some((access, (end - address) as usize))
    }

    fn part(&self, address: Address, size: usize) -> Result<Range<Address>, Error> {
        let len = checked_size(size)?;
        if !is_granular(address) {
            return Err(Error::Misaligned);
        }
        match address.checked_add(len) {
            Some(end) if address >= self.range.start && end <= self.range.end => Ok(address..end),
            _ => Err(Error::OutOfRange),
        }
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        let _unmapped = self
            .machine
            .page_table()
            .write()
            .release(self.range.clone());
    }
}
