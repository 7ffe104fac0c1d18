//! The containers of the checker. None grows with the number of calls.

use std::collections::{BTreeMap, HashMap, VecDeque};

use super::{Handle, Range};
use crate::finding::Span;

/// Ranges that do not overlap.
#[derive(Default)]
pub struct Ranges(BTreeMap<usize, Range>);

impl Ranges {
    pub fn at(&self, address: usize) -> Option<&Range> {
        self.overlapping(Span::new(address, 1)).next()
    }

    /// From the highest address down.
    pub fn overlapping(&self, span: Span) -> impl Iterator<Item = &Range> {
        let below = self.0.range(..span.end()).rev();
        let below = below.map(|(_, range)| range);
        below.take_while(move |range| range.span().overlaps(span))
    }

    pub fn starting_at(&mut self, start: usize) -> Option<&mut Range> {
        self.0.get_mut(&start)
    }

    /// Replaces whatever it overlaps.
    pub fn insert(&mut self, range: Range) {
        if range.span().size > 0 {
            self.clear(range.span());
            self.0.insert(range.span().start, range);
        }
    }

    pub fn remove(&mut self, start: usize) -> Option<Range> {
        self.0.remove(&start)
    }

    /// Removes every range that `span` touches, and returns them.
    pub fn clear(&mut self, span: Span) -> Vec<Range> {
        let starts = self.overlapping(span).map(|range| range.span().start);
        let starts: Vec<_> = starts.collect();
        let removed = starts.into_iter().filter_map(|start| self.remove(start));
        removed.collect()
    }

    pub fn retain(&mut self, keep: impl Fn(&Range) -> bool) {
        self.0.retain(|_, range| keep(range));
    }

    #[cfg(test)]
    pub fn len(&self) -> usize {
        self.0.len()
    }
}

/// How many ended ranges, and how many ended handles, the checker remembers.
pub const REMEMBERED: usize = 4096;

/// The ranges that ended last, as long as nothing has taken their addresses.
#[derive(Default)]
pub struct Ended {
    pub ranges: Ranges,
    /// Oldest first. A start that came twice is forgotten at its first turn, which is only early.
    order: VecDeque<usize>,
}

impl Ended {
    pub fn insert(&mut self, range: Range) {
        if self.order.len() == REMEMBERED
            && let Some(oldest) = self.order.pop_front()
        {
            self.ranges.remove(oldest);
        }
        self.order.push_back(range.span().start);
        self.ranges.insert(range);
    }
}

/// Objects that live until their last reference is released.
pub struct Counted<T>(HashMap<Handle, (u32, T)>);

impl<T> Default for Counted<T> {
    fn default() -> Self {
        Self(HashMap::new())
    }
}

impl<T> Counted<T> {
    pub fn insert(&mut self, handle: Handle, value: T) {
        self.0.insert(handle, (1, value));
    }

    pub fn get(&self, handle: Handle) -> Option<&T> {
        self.0.get(&handle).map(|(_, value)| value)
    }

    pub fn get_mut(&mut self, handle: Handle) -> Option<&mut T> {
        self.0.get_mut(&handle).map(|(_, value)| value)
    }

    /// Whether there is such an object.
    pub fn retain(&mut self, handle: Handle) -> bool {
        let entry = self.0.get_mut(&handle);
        entry.map(|(references, _)| *references += 1).is_some()
    }

    /// Returns the object if that was its last reference.
    pub fn release(&mut self, handle: Handle) -> Option<T> {
        let (references, _) = self.0.get_mut(&handle)?;
        *references -= 1;
        let last = (*references == 0).then(|| self.0.remove(&handle))?;
        last.map(|(_, value)| value)
    }

    pub fn forget(&mut self, unwanted: impl Fn(&T) -> bool) {
        self.0.retain(|_, (_, value)| !unwanted(value));
    }

    pub fn values(&self) -> impl Iterator<Item = &T> {
        self.0.values().map(|(_, value)| value)
    }
}
