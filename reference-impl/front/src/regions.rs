//! The address ranges that a context knows.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use memcts_backend::{Memory, UsmKind};
use parking_lot::RwLock;
use ur_sys::*;

use crate::error::{OrCode, Result, ensure};
use crate::stream::{Ticket, Users};

/// The kind of call that made a region, which decides the call that may end it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Source {
    Allocated,
    Imported,
    Registered,
    Reserved,
    Opened,
}

/// A range of addresses, and the backend's object behind it.
pub struct Region {
    pub range: Range<usize>,
    pub source: Source,
    /// The kind of USM that `urUSMGetMemAllocInfo` reports for it.
    pub usm: Option<UsmKind>,
    pub memory: Box<dyn Memory>,
    /// The pool that it was allocated from, or null.
    pub pool: ur_usm_pool_handle_t,
    users: Users,
}

impl Region {
    pub fn new(
        range: Range<usize>,
        source: Source,
        usm: Option<UsmKind>,
        memory: Box<dyn Memory>,
    ) -> Arc<Self> {
        Self::pooled(range, source, usm, memory, ur_usm_pool_handle_t::NULL)
    }

    pub fn pooled(
        range: Range<usize>,
        source: Source,
        usm: Option<UsmKind>,
        memory: Box<dyn Memory>,
        pool: ur_usm_pool_handle_t,
    ) -> Arc<Self> {
        Arc::new(Self {
            pool,
            range,
            source,
            usm,
            memory,
            users: Users::default(),
        })
    }
}

/// `size` bytes from `start`, unless that is empty or wraps around.
pub fn span(start: usize, size: usize) -> Option<Range<usize>> {
    Some(start..start.checked_add(size)?).filter(|range| !range.is_empty())
}

/// Whether all of `inner` lies in `outer`.
pub fn covers(outer: &Range<usize>, inner: &Range<usize>) -> bool {
    outer.start <= inner.start && inner.end <= outer.end
}

#[derive(Default)]
struct Known {
    /// By start. They do not overlap.
    owned: BTreeMap<usize, Arc<Region>>,
    /// By the pointer that Open returned. A driver may give several openings one address.
    opened: Vec<(usize, Arc<Region>)>,
}

impl Known {
    fn overlaps(&self, range: &Range<usize>) -> bool {
        self.owned
            .range(..range.end)
            .next_back()
            .is_some_and(|(_, region)| region.range.end > range.start)
    }
}

/// The regions of one context.
#[derive(Default)]
pub struct Regions {
    known: RwLock<Known>,
    /// Kernels that follow stored pointers, and so may use any region.
    pub indirect_users: Users,
}

impl Regions {
    /// Adds a region whose address the backend chose.
    pub fn add(&self, region: Arc<Region>) {
        self.known.write().owned.insert(region.range.start, region);
    }

    /// Adds a region of the application's own memory, which `pin` hands to the backend.
    pub fn adopt(&self, range: &Range<usize>, pin: impl FnOnce() -> Result<Arc<Region>>) -> Result {
        let vacant = |known: &Known| {
            let message = "the range overlaps memory that the context already has";
            ensure(
                !known.overlaps(range),
                UR_RESULT_ERROR_INVALID_VALUE,
                message,
            )
        };
        vacant(&self.known.read())?;
        // Pinning gigabytes is slow, so other threads run meanwhile, and we look again.
        let region = pin()?;
        let mut known = self.known.write();
        vacant(&known)?;
        known.owned.insert(range.start, region);
        Ok(())
    }

    pub fn add_opened(&self, pointer: usize, region: Arc<Region>) {
        self.known.write().opened.push((pointer, region));
    }

    /// The region that holds `address`.
    pub fn find(&self, address: usize) -> Option<Arc<Region>> {
        let known = self.known.read();
        let below = known
            .owned
            .range(..=address)
            .next_back()
            .map(|(_, region)| region);
        let opened = known.opened.iter().map(|(_, region)| region);
        below
            .into_iter()
            .chain(opened)
            .find(|region| region.range.contains(&address))
            .cloned()
    }

    /// Forgets the region from `source` at `pointer`, and waits for the commands that use it.
    pub fn remove(&self, pointer: usize, source: Source) -> Option<Arc<Region>> {
        self.forget(pointer, source)
            .inspect(|region| self.wait_for_users(region))
    }

    /// The same, without the wait.
    pub fn forget(&self, pointer: usize, source: Source) -> Option<Arc<Region>> {
        let mut known = self.known.write();
        if source == Source::Opened {
            let index = known.opened.iter().rposition(|(at, _)| *at == pointer)?;
            return Some(known.opened.remove(index).1);
        }
        known
            .owned
            .get(&pointer)
            .filter(|region| region.source == source)?;
        known.owned.remove(&pointer)
    }

    pub fn wait_for_users(&self, region: &Region) {
        region.users.wait();
        self.indirect_users.wait();
    }

    /// Whatever a command reaches through `address`.
    pub fn at(&self, address: usize) -> Touched {
        Touched(self.find(address))
    }

    /// Checks that a copy or a fill stays inside its allocation. The application's own memory, imported
    /// or not, has no bounds that we could know.
    pub fn access(&self, address: usize, size: usize) -> Result<Touched> {
        let range = span(address, size).or_code(
            UR_RESULT_ERROR_INVALID_SIZE,
            "the size is zero or too large",
        )?;
        let region = self.find(address);
        if let Some(region) = &region
            && matches!(region.source, Source::Allocated | Source::Opened)
        {
            let message = "the range runs past the end of its allocation";
            ensure(
                covers(&region.range, &range),
                UR_RESULT_ERROR_INVALID_SIZE,
                message,
            )?;
        }
        Ok(Touched(region))
    }
}

/// The region, if any, that a command is about to use.
pub struct Touched(pub Option<Arc<Region>>);

impl Touched {
    pub fn by(&self, ticket: &Ticket) {
        if let Some(region) = &self.0 {
            region.users.add(ticket);
        }
    }
}
