//! Queues and events.

use std::any::Any;
use std::sync::Arc;

use crate::{Advice, Destination, Error, Extent, Kernel, Memory, Pitched, Place, Rect, Result};

/// A marker from [`Queue::record`], or a shared event, which stands for its latest enqueued signal.
///
/// The front may drop its reference while commands still use the event. If the driver does not
/// allow that, the backend must keep the `Arc` that it was given.
pub trait Event: Any + Send + Sync {
    /// Whether the work before it is done. Never blocks.
    fn is_complete(&self) -> Result<bool>;

    /// Blocks until the work before it is done. Fails with
    /// [`ProducerDied`](crate::ErrorKind::ProducerDied) if the process that was to signal it has
    /// died.
    fn wait(&self) -> Result<()>;

    /// The time in nanoseconds at which a timed marker was reached. The marker must be complete.
    fn timestamp(&self) -> Result<u64> {
        Err(Error::unsupported("timestamps"))
    }
}

/// One argument of a kernel.
#[derive(Clone, Copy)]
pub enum Arg<'a> {
    /// Bytes passed by value.
    Value(&'a [u8]),
    /// A pointer, which need not be one that the front knows.
    Pointer(usize),
    /// A buffer that the queue's device can use as it is.
    Buffer(&'a dyn Memory),
    /// An image that the queue's device can use as it is.
    Image(&'a dyn Memory),
}

/// A one-dimensional kernel launch.
#[derive(Clone, Copy)]
pub struct Launch<'a> {
    /// The kernel.
    pub kernel: &'a Arc<dyn Kernel>,
    /// How many work-groups run.
    pub groups: usize,
    /// Work-items in each.
    pub group_size: usize,
    /// Every argument, in order.
    pub args: &'a [Arg<'a>],
    /// Whether the kernel follows pointers to USM that is not among its arguments.
    pub indirect_access: bool,
}

/// An in-order queue. Commands start without a flush, and only [`finish`](Self::finish) should wait
/// for them.
///
/// For a UR command the front calls [`wait`](Self::wait) for each event of the wait list, then the
/// command, then [`record`](Self::record) only if an event was asked for.
// The defaults ignore their arguments, whose names are documentation.
#[allow(unused_variables)]
pub trait Queue: Send + Sync {
    /// Copies between any two places of the context, whatever their devices and the state of peer
    /// access, and to or from another context where the connection is not `None`.
    ///
    /// # Safety
    /// Pointers stay valid for `size` bytes until the command is done.
    unsafe fn copy(&self, to: Place<'_>, from: Place<'_>, size: usize) -> Result<()>;

    /// Copies rows and slices between any two places that [`copy`](Self::copy) takes.
    ///
    /// # Safety
    /// Every row stays valid until the command is done.
    unsafe fn copy_rows(&self, to: Pitched<'_>, from: Pitched<'_>, extent: Extent) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe { self.copy_row_by_row(to, from, extent) }
    }

    /// A [`copy_rows`](Self::copy_rows) for ends that the driver refuses: one copy for each row.
    ///
    /// # Safety
    /// As for [`copy_rows`](Self::copy_rows).
    unsafe fn copy_row_by_row(
        &self,
        to: Pitched<'_>,
        from: Pitched<'_>,
        extent: Extent,
    ) -> Result<()> {
        let (bytes, rows) = match [to.row_pitch, from.row_pitch] == [extent.bytes; 2] {
            true => (extent.bytes * extent.rows, 1),
            false => (extent.bytes, extent.rows),
        };
        for slice in 0..extent.slices {
            for row in 0..rows {
                // SAFETY: the caller vouches for every row.
                unsafe { self.copy(to.row(row, slice), from.row(row, slice), bytes) }?;
            }
        }
        Ok(())
    }

    /// Starts to move part of an allocation of shared USM. By default the hint is ignored.
    fn prefetch(&self, address: usize, size: usize, to: Destination) -> Result<()> {
        Ok(())
    }

    /// Says how part of an allocation of shared USM will be used. By default the hint is ignored.
    fn advise(&self, address: usize, size: usize, advice: Advice) -> Result<()> {
        Ok(())
    }

    /// Repeats `pattern` over `size` bytes, a multiple of its length.
    ///
    /// # Safety
    /// As for [`copy`](Self::copy).
    unsafe fn fill(&self, to: Place<'_>, pattern: &[u8], size: usize) -> Result<()>;

    /// A [`fill`](Self::fill) for patterns or alignments that the driver refuses: it fills the first
    /// repetition byte by byte, and then doubles it with copies.
    ///
    /// # Safety
    /// As for [`copy`](Self::copy).
    unsafe fn fill_by_copies(&self, to: Place<'_>, pattern: &[u8], size: usize) -> Result<()> {
        for (index, byte) in pattern.iter().enumerate() {
            // SAFETY: the pattern is no longer than the range that the caller vouches for.
            unsafe { self.fill(to.plus(index), std::slice::from_ref(byte), 1) }?;
        }
        let mut filled = pattern.len();
        while filled < size {
            let more = filled.min(size - filled);
            // SAFETY: both ends lie in that range.
            unsafe { self.copy(to.plus(filled), to, more) }?;
            filled += more;
        }
        Ok(())
    }

    /// Launches a kernel.
    ///
    /// # Safety
    /// The arguments suit the kernel, and what it reaches stays valid until it is done.
    unsafe fn launch(&self, launch: &Launch<'_>) -> Result<()>;

    /// Copies part of an image to host rows that are `row_pitch` bytes apart.
    ///
    /// # Safety
    /// As for [`copy`](Self::copy).
    unsafe fn read_image(
        &self,
        image: &dyn Memory,
        rect: Rect,
        to: usize,
        row_pitch: usize,
    ) -> Result<()> {
        Err(Error::unsupported("images"))
    }

    /// Copies host rows that are `row_pitch` bytes apart to part of an image.
    ///
    /// # Safety
    /// As for [`copy`](Self::copy).
    unsafe fn write_image(
        &self,
        image: &dyn Memory,
        rect: Rect,
        from: usize,
        row_pitch: usize,
    ) -> Result<()> {
        Err(Error::unsupported("images"))
    }

    /// Copies between equal-sized parts of two images. As for [`copy`](Self::copy), they may be on
    /// any devices of the context, or in two connected contexts.
    fn copy_image(
        &self,
        to: &dyn Memory,
        to_rect: Rect,
        from: &dyn Memory,
        from_rect: Rect,
    ) -> Result<()> {
        Err(Error::unsupported("images"))
    }

    /// Holds later commands until `event`, as it stands now, is complete.
    ///
    /// The event may come from another context of the platform. If the driver cannot wait for that,
    /// answer [`Unsupported`](crate::ErrorKind::Unsupported), and the front waits on the host.
    fn wait(&self, event: &Arc<dyn Event>) -> Result<()>;

    /// Makes a marker that completes with the commands so far. A `timed` one has a timestamp.
    fn record(&self, timed: bool) -> Result<Arc<dyn Event>>;

    /// Makes a shared event incomplete at once, in every process. It completes again when the
    /// commands enqueued so far are done.
    fn signal(&self, event: &Arc<dyn Event>) -> Result<()> {
        Err(Error::unsupported("event IPC"))
    }

    /// Blocks until the commands so far are done, and reports a failure among them. Other threads can
    /// enqueue meanwhile.
    fn finish(&self) -> Result<()>;
}

/// A queue that orders its commands only as their waits and its barriers ask.
pub trait OutOfOrderQueue: Send + Sync {
    /// Makes the in-order queue of one UR command, which may take several steps. It is cheap, and
    /// may be dropped while its steps are pending.
    fn strand(&self) -> Box<dyn Queue + '_>;

    /// Makes a marker that completes with the commands so far, of every strand.
    fn record(&self) -> Result<Arc<dyn Event>>;

    /// Holds every later step until `event`, a marker of this queue, is complete.
    fn barrier(&self, event: &Arc<dyn Event>) -> Result<()>;

    /// As [`Queue::finish`], for every strand.
    fn finish(&self) -> Result<()>;
}
