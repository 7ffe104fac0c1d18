//! In-order queues, and their markers.

use std::ptr::null;
use std::sync::Arc;
use std::time::Duration;

use cl3::command_queue::*;
use cl3::event::CL_COMPLETE;
use cl3::kernel::set_kernel_arg;
use memcts_backend::{
    self as backend, Arg, Error, ErrorKind, Extent, Launch, Memory, Pitched, Place, Rect, Result,
};
use opencl3::command_queue::CommandQueue;

use crate::context::ClContext;
use crate::error::Called;
use crate::memory::MemObject;
use crate::program::Kernel;
use crate::usm::release;

/// The largest pattern that OpenCL fills with: a `long16`.
const MAX_PATTERN_BYTES: usize = 128;

/// How long a wait on a CPU sleeps between two looks at its event.
const SHORTEST_PAUSE: Duration = Duration::from_micros(10);
const LONGEST_PAUSE: Duration = Duration::from_millis(1);

/// Calls one of cl3's `enqueue_*` functions with the queue first and an empty wait list last, and
/// starts the command. An error names `$function`.
macro_rules! enqueue {
    ($queue:ident, $function:literal => $call:ident($($argument:expr),*)) => {
        $call($queue.handle.get(), $($argument,)* 0, null())
            .map(release)
            .called($function)
            .and_then(|()| $queue.start())
    };
}

pub(crate) struct Queue {
    handle: CommandQueue,
    context: Arc<ClContext>,
}

impl Queue {
    /// `device` is one of the context's.
    pub(crate) fn new(context: &Arc<ClContext>, device: cl_device_id) -> Result<Self> {
        // Any marker may be asked for its time. The newer call needs OpenCL 2.0.
        #[allow(deprecated)]
        // SAFETY: devices are never released.
        let handle =
            unsafe { CommandQueue::create(&context.handle, device, CL_QUEUE_PROFILING_ENABLE) };
        Ok(Self {
            handle: handle.called("clCreateCommandQueue")?,
            context: Arc::clone(context),
        })
    }

    /// A driver may sit on a command until the queue is flushed.
    fn start(&self) -> Result<()> {
        self.handle.flush().called("clFlush")
    }

    /// # Safety
    /// The kernel is live, and no other thread uses it.
    unsafe fn set_argument(&self, kernel: cl_kernel, index: u32, argument: Arg<'_>) -> Result<()> {
        // SAFETY: the caller's promise, and each size is that of its value.
        unsafe {
            let set = match argument {
                Arg::Pointer(address) => {
                    return self.context.usm.set_pointer(kernel, index, address);
                }
                Arg::Value(bytes) => {
                    set_kernel_arg(kernel, index, bytes.len(), bytes.as_ptr().cast())
                }
                Arg::Buffer(memory) | Arg::Image(memory) => {
                    let handle = MemObject::handle(memory)?;
                    let value = (&raw const handle).cast();
                    set_kernel_arg(kernel, index, size_of::<cl_mem>(), value)
                }
            };
            set.called("clSetKernelArg")
        }
    }
}

fn origin(rect: Rect) -> [usize; 3] {
    [rect.x, rect.y, 0]
}

fn region(rect: Rect) -> [usize; 3] {
    [rect.width, rect.height, 1]
}

/// The byte, the row and the slice at which `end` starts in its buffer. A pointer is its own origin.
fn corner(end: Pitched<'_>) -> [usize; 3] {
    let Place::Buffer(_, offset) = end.start else {
        return [0; 3];
    };
    let in_slice = offset % end.slice_pitch;
    [
        in_slice % end.row_pitch,
        in_slice / end.row_pitch,
        offset / end.slice_pitch,
    ]
}

impl backend::Queue for Queue {
    unsafe fn copy(&self, to: Place<'_>, from: Place<'_>, size: usize) -> Result<()> {
        let queue = self.handle.get();
        // SAFETY: the handles are live, and the caller answers for the pointers.
        unsafe {
            match (to, from) {
                (Place::Pointer(to), Place::Pointer(from)) => {
                    self.context.usm.copy(queue, to, from, size)?;
                    self.start()
                }
                (Place::Pointer(to), Place::Buffer(from, at)) => {
                    let from = MemObject::handle(from)?;
                    enqueue!(self, "clEnqueueReadBuffer" =>
                        enqueue_read_buffer(from, CL_NON_BLOCKING, at, size, to as _))
                }
                (Place::Buffer(to, at), Place::Pointer(from)) => {
                    let to = MemObject::handle(to)?;
                    enqueue!(self, "clEnqueueWriteBuffer" =>
                        enqueue_write_buffer(to, CL_NON_BLOCKING, at, size, from as _))
                }
                (Place::Buffer(to, to_at), Place::Buffer(from, from_at)) => {
                    let (to, from) = (MemObject::handle(to)?, MemObject::handle(from)?);
                    enqueue!(self, "clEnqueueCopyBuffer" =>
                        enqueue_copy_buffer(from, to, from_at, to_at, size))
                }
            }
        }
    }

    unsafe fn copy_rows(&self, to: Pitched<'_>, from: Pitched<'_>, extent: Extent) -> Result<()> {
        let triples = [
            corner(to),
            corner(from),
            [extent.bytes, extent.rows, extent.slices],
        ];
        let [to_at, from_at, region] = triples.each_ref().map(|triple| triple.as_ptr());
        let (to_row, to_slice) = (to.row_pitch, to.slice_pitch);
        let (from_row, from_slice) = (from.row_pitch, from.slice_pitch);
        // SAFETY: the handles are live, and the caller answers for the pointers.
        unsafe {
            match (to.start, from.start) {
                (Place::Pointer(host), Place::Buffer(buffer, _)) => {
                    let buffer = MemObject::handle(buffer)?;
                    enqueue!(self, "clEnqueueReadBufferRect" =>
                        enqueue_read_buffer_rect(buffer, CL_NON_BLOCKING, from_at, to_at, region,
                            from_row, from_slice, to_row, to_slice, host as _))
                }
                (Place::Buffer(buffer, _), Place::Pointer(host)) => {
                    let buffer = MemObject::handle(buffer)?;
                    enqueue!(self, "clEnqueueWriteBufferRect" =>
                        enqueue_write_buffer_rect(buffer, CL_NON_BLOCKING, to_at, from_at, region,
                            to_row, to_slice, from_row, from_slice, host as _))
                }
                // PoCL 3.1 crashes in this command if either side is a sub-buffer.
                (Place::Buffer(target, _), Place::Buffer(source, _))
                    if target.native_handle() != source.native_handle()
                        && !MemObject::is_sub_buffer(target)?
                        && !MemObject::is_sub_buffer(source)? =>
                {
                    let (target, source) = (MemObject::handle(target)?, MemObject::handle(source)?);
                    enqueue!(self, "clEnqueueCopyBufferRect" =>
                        enqueue_copy_buffer_rect(source, target, from_at, to_at, region,
                            from_row, from_slice, to_row, to_slice))
                }
                // OpenCL has no such copy between pointers, nor within a buffer at two pitches.
                _ => self.copy_row_by_row(to, from, extent),
            }
        }
    }

    unsafe fn fill(&self, to: Place<'_>, pattern: &[u8], size: usize) -> Result<()> {
        let (queue, length) = (self.handle.get(), pattern.len());
        let (Place::Pointer(at) | Place::Buffer(_, at)) = to;
        let is_native = length.is_power_of_two() && length <= MAX_PATTERN_BYTES && at % length == 0;
        // SAFETY: as for `copy`; the driver copies the pattern before it returns.
        unsafe {
            match to {
                _ if !is_native => self.fill_by_copies(to, pattern, size),
                Place::Pointer(_) => {
                    self.context.usm.fill(queue, at, pattern, size)?;
                    self.start()
                }
                Place::Buffer(buffer, _) => {
                    let (buffer, pattern) = (MemObject::handle(buffer)?, pattern.as_ptr().cast());
                    enqueue!(self, "clEnqueueFillBuffer" =>
                        enqueue_fill_buffer(buffer, pattern, length, at, size))
                }
            }
        }
    }

    unsafe fn launch(&self, launch: &Launch<'_>) -> Result<()> {
        let mut state = launch.kernel.downcast::<Kernel>()?.lock_for(launch.args)?;
        state.indirect_access |= launch.indirect_access;
        let kernel = state.handle.get();
        let (global, local) = (launch.groups * launch.group_size, launch.group_size);
        // SAFETY: we hold the kernel's lock, and the caller answers for the arguments.
        unsafe {
            for (index, &argument) in (0..).zip(launch.args) {
                self.set_argument(kernel, index, argument)?;
            }
            let enqueue = || {
                enqueue!(self, "clEnqueueNDRangeKernel" =>
                    enqueue_nd_range_kernel(kernel, 1, null(), &global, &local))
            };
            if state.indirect_access {
                self.context.usm.with_indirect_access(kernel, enqueue)
            } else {
                enqueue()
            }
        }
    }

    unsafe fn read_image(
        &self,
        image: &dyn Memory,
        rect: Rect,
        to: usize,
        row_pitch: usize,
    ) -> Result<()> {
        let (image, origin, region) = (MemObject::handle(image)?, origin(rect), region(rect));
        let (origin, region) = (origin.as_ptr(), region.as_ptr());
        // SAFETY: as for `copy`.
        unsafe {
            enqueue!(self, "clEnqueueReadImage" =>
                enqueue_read_image(image, CL_NON_BLOCKING, origin, region, row_pitch, 0, to as _))
        }
    }

    unsafe fn write_image(
        &self,
        image: &dyn Memory,
        rect: Rect,
        from: usize,
        row_pitch: usize,
    ) -> Result<()> {
        let (image, origin, region) = (MemObject::handle(image)?, origin(rect), region(rect));
        let (origin, region) = (origin.as_ptr(), region.as_ptr());
        // SAFETY: as for `copy`.
        unsafe {
            enqueue!(self, "clEnqueueWriteImage" =>
                enqueue_write_image(image, CL_NON_BLOCKING, origin, region, row_pitch, 0, from as _))
        }
    }

    fn copy_image(
        &self,
        to: &dyn Memory,
        to_rect: Rect,
        from: &dyn Memory,
        from_rect: Rect,
    ) -> Result<()> {
        let (to, from) = (MemObject::handle(to)?, MemObject::handle(from)?);
        let triples = [origin(from_rect), origin(to_rect), region(to_rect)];
        let [from_at, to_at, region] = triples.each_ref().map(|triple| triple.as_ptr());
        // SAFETY: the handles are live.
        unsafe {
            enqueue!(self, "clEnqueueCopyImage" =>
                enqueue_copy_image(from, to, from_at, to_at, region))
        }
    }

    fn wait(&self, event: &Arc<dyn backend::Event>) -> Result<()> {
        let marker = event.downcast::<Marker>()?;
        if !Arc::ptr_eq(&marker.context, &self.context) {
            return Err(Error::unsupported("waiting for another context's event"));
        }
        // SAFETY: the event is live, and the driver retains it.
        let barrier = unsafe {
            self.handle
                .enqueue_barrier_with_wait_list(&[marker.handle.get()])
        };
        barrier.called("clEnqueueBarrierWithWaitList")?;
        self.start()
    }

    fn record(&self, _timed: bool) -> Result<Arc<dyn backend::Event>> {
        // SAFETY: the wait list is empty.
        let handle = unsafe { self.handle.enqueue_marker_with_wait_list(&[]) };
        let handle = handle.called("clEnqueueMarkerWithWaitList")?;
        self.start()?;
        Ok(Arc::new(Marker {
            handle,
            context: Arc::clone(&self.context),
        }))
    }

    fn finish(&self) -> Result<()> {
        self.handle.finish().called("clFinish")
    }
}

struct Marker {
    handle: opencl3::event::Event,
    context: Arc<ClContext>,
}

impl backend::Event for Marker {
    fn is_complete(&self) -> Result<bool> {
        let status = self.handle.command_execution_status();
        match status.called("clGetEventInfo")?.0 {
            code if code < 0 => {
                let message = format!("a command before the event failed with status {code}");
                Err(Error::new(ErrorKind::DeviceLost, message))
            }
            status => Ok(status == CL_COMPLETE),
        }
    }

    fn wait(&self) -> Result<()> {
        // Intel's CPU runtime puts a thread that waits to work on the queue. It may then take up a
        // later kernel, and not return before that ends.
        let mut pause = SHORTEST_PAUSE;
        while self.context.is_cpu && !self.is_complete()? {
            std::thread::sleep(pause);
            pause = (2 * pause).min(LONGEST_PAUSE);
        }
        self.handle.wait().called("clWaitForEvents")
    }

    fn timestamp(&self) -> Result<u64> {
        self.handle
            .profiling_command_end()
            .called("clGetEventProfilingInfo")
    }
}
