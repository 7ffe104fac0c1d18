//! Which device holds the current contents of each part of a buffer or an image.
//!
//! Parts move separately, because two devices may work on two sub-buffers of one buffer at once.

use std::ops::Range;
use std::sync::Arc;

use memcts_backend::{self as backend, DeviceId};

/// Bytes that are current on one device.
#[derive(Clone)]
pub struct Segment {
    pub range: Range<usize>,
    pub home: DeviceId,
    /// Complete once the contents have arrived there. Other commands must wait for this, because the
    /// application cannot know of a migration and so cannot order them behind it.
    pub arrived: Option<Arc<dyn backend::Event>>,
}

/// Segments that cover an object, lowest first.
pub struct Placement(Vec<Segment>);

impl Placement {
    pub fn new(size: usize, home: DeviceId) -> Self {
        Self(vec![Segment {
            range: 0..size,
            home,
            arrived: None,
        }])
    }

    /// The segments that make up `range` exactly.
    pub fn within(&mut self, range: &Range<usize>) -> &mut [Segment] {
        let (first, end) = (self.cut(range.start), self.cut(range.end));
        &mut self.0[first..end]
    }

    /// Makes a segment start at `offset`, and returns its index.
    fn cut(&mut self, offset: usize) -> usize {
        let index = self
            .0
            .partition_point(|segment| segment.range.end <= offset);
        match self.0.get_mut(index) {
            Some(lower) if lower.range.start < offset => {
                let mut upper = lower.clone();
                (lower.range.end, upper.range.start) = (offset, offset);
                self.0.insert(index + 1, upper);
                index + 1
            }
            _ => index,
        }
    }
}

#[test]
fn a_part_moves_without_its_neighbours() {
    let mut placement = Placement::new(100, DeviceId(0));
    placement.within(&(20..50))[0].home = DeviceId(1);
    let describe = |segment: &Segment| (segment.range.clone(), segment.home.0);
    let found: Vec<_> = placement.within(&(10..100)).iter().map(describe).collect();
    assert_eq!(found, [(10..20, 0), (20..50, 1), (50..100, 0)]);
}
