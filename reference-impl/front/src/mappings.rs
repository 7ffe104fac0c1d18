//! Physical memory, and where a context has mapped it.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use memcts_backend::{self as backend, Access, Memory};
use parking_lot::Mutex;
use ur_sys::*;

use crate::context::Context;
use crate::error::{OrCode, Result, ensure};
use crate::handle::Ref;
use crate::platform::Device;
use crate::regions::covers;

/// A physical memory object, created or opened.
pub struct Physical {
    /// Shared with its mappings, which outlast the handle.
    pub memory: Arc<dyn Memory>,
    pub size: usize,
    pub flags: ur_physical_mem_flags_t,
    pub device: Ref<Device>,
    pub context: Ref<Context>,
}

impl Physical {
    pub fn ensure_in(&self, context: &Ref<Context>) -> Result {
        let message = "the physical memory belongs to another context";
        ensure(
            Arc::ptr_eq(&self.context, context),
            UR_RESULT_ERROR_INVALID_CONTEXT,
            message,
        )
    }
}

struct Mapping {
    range: Range<usize>,
    /// The access modes given first to the whole mapping and then to its parts. Later entries win.
    access: Vec<(Range<usize>, Access)>,
    _memory: Arc<dyn Memory>,
}

/// The mappings of one context, by start. They do not overlap.
pub struct Mappings {
    by_start: Mutex<BTreeMap<usize, Mapping>>,
    driver: Arc<dyn backend::Context>,
}

/// The whole ranges of the mappings that overlap `range`, lowest first.
fn overlapping(by_start: &BTreeMap<usize, Mapping>, range: &Range<usize>) -> Vec<Range<usize>> {
    let below_end = by_start
        .range(..range.end)
        .rev()
        .map(|(_, mapping)| mapping.range.clone());
    let mut found: Vec<_> = below_end
        .take_while(|mapped| mapped.end > range.start)
        .collect();
    found.reverse();
    found
}

fn common(a: &Range<usize>, b: &Range<usize>) -> Range<usize> {
    a.start.max(b.start)..a.end.min(b.end)
}

/// Like [`overlapping`], but fails if the mappings leave a gap in `range`.
fn filling(by_start: &BTreeMap<usize, Mapping>, range: &Range<usize>) -> Result<Vec<Range<usize>>> {
    let found = overlapping(by_start, range);
    let mapped: usize = found.iter().map(|mapped| common(mapped, range).len()).sum();
    ensure(
        mapped == range.len(),
        UR_RESULT_ERROR_INVALID_VALUE,
        "part of the range is not mapped",
    )?;
    Ok(found)
}

impl Mappings {
    pub fn new(driver: Arc<dyn backend::Context>) -> Self {
        Self {
            by_start: Mutex::default(),
            driver,
        }
    }

    pub fn map(
        &self,
        range: Range<usize>,
        physical: &Physical,
        offset: usize,
        access: Access,
    ) -> Result {
        let mut by_start = self.by_start.lock();
        let vacant = overlapping(&by_start, &range).is_empty();
        ensure(
            vacant,
            UR_RESULT_ERROR_INVALID_VALUE,
            "part of the range is already mapped",
        )?;
        self.driver
            .map(range.start, range.len(), &*physical.memory, offset, access)?;
        let access = vec![(range.clone(), access)];
        by_start.insert(
            range.start,
            Mapping {
                range,
                access,
                _memory: Arc::clone(&physical.memory),
            },
        );
        Ok(())
    }

    /// Removes the mappings that make up `range` exactly.
    pub fn unmap(&self, range: &Range<usize>) -> Result {
        let mut by_start = self.by_start.lock();
        let found = filling(&by_start, range)?;
        let whole = found.iter().all(|mapped| covers(range, mapped));
        ensure(
            whole,
            UR_RESULT_ERROR_INVALID_VALUE,
            "a mapping can only be unmapped whole",
        )?;
        self.remove(&mut by_start, found)
    }

    /// Removes whatever is mapped in `range`.
    pub fn clear(&self, range: &Range<usize>) -> Result {
        let mut by_start = self.by_start.lock();
        let found = overlapping(&by_start, range);
        self.remove(&mut by_start, found)
    }

    fn remove(&self, by_start: &mut BTreeMap<usize, Mapping>, ranges: Vec<Range<usize>>) -> Result {
        for range in ranges {
            self.driver.unmap(range.start, range.len())?;
            by_start.remove(&range.start);
        }
        Ok(())
    }

    pub fn set_access(&self, range: &Range<usize>, access: Access) -> Result {
        let mut by_start = self.by_start.lock();
        for mapped in filling(&by_start, range)? {
            let part = common(&mapped, range);
            self.driver.set_access(part.start, part.len(), access)?;
            by_start.entry(mapped.start).and_modify(|mapping| {
                mapping
                    .access
                    .retain(|(earlier, _)| !covers(&part, earlier));
                mapping.access.push((part, access));
            });
        }
        Ok(())
    }

    pub fn access_at(&self, address: usize) -> Result<Access> {
        let by_start = self.by_start.lock();
        let below = by_start.range(..=address).next_back();
        below
            .and_then(|(_, mapping)| {
                mapping
                    .access
                    .iter()
                    .rfind(|(part, _)| part.contains(&address))
            })
            .map(|(_, access)| *access)
            .or_code(UR_RESULT_ERROR_INVALID_VALUE, "the address is not mapped")
    }
}

impl Drop for Mappings {
    fn drop(&mut self) {
        // The context is going, and nobody is left to hear of a failure.
        let _ = self.clear(&(0..usize::MAX));
    }
}
