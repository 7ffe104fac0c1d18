//! In-order queues, and their markers.

use std::ptr::null;
use std::sync::Arc;

use cl3::command_queue::*;
use cl3::event::CL_COMPLETE;
use cl3::kernel::set_kernel_arg;
use memcts_backend::{self as backend, Arg, Error, ErrorKind, Launch, Memory, Place, Rect, Result};
use opencl3::command_queue::CommandQueue;

use crate::context::Shared;
use crate::error::During;
use crate::memory::Object;
use crate::program::Kernel;
use crate::usm::release;

/// The largest pattern that OpenCL fills with: a `long16`.
const MAX_PATTERN_BYTES: usize = 128;

pub(crate) struct Queue {
    handle: CommandQueue,
    context: Arc<Shared>,
}

impl Queue {
    /// `device` is one of the context's.
    pub(crate) fn new(context: &Arc<Shared>, device: cl_device_id) -> Result<Self> {
        // Any marker may be asked for its time. The newer call needs OpenCL 2.0.
        #[allow(deprecated)]
        // SAFETY: devices are never released.
        let handle =
            unsafe { CommandQueue::create(&context.handle, device, CL_QUEUE_PROFILING_ENABLE) };
        Ok(Self {
            handle: handle.during("clCreateCommandQueue")?,
            context: Arc::clone(context),
        })
    }

    /// A driver may sit on a command until the queue is flushed.
    fn start(&self) -> Result<()> {
        self.handle.flush().during("clFlush")
    }

    fn start_command(&self, function: &str, enqueued: Result<cl_event, cl_int>) -> Result<()> {
        enqueued.map(release).during(function)?;
        self.start()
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
                    let handle = Object::handle(memory)?;
                    set_kernel_arg(
                        kernel,
                        index,
                        size_of::<cl_mem>(),
                        (&raw const handle).cast(),
                    )
                }
            };
            set.during("clSetKernelArg")
        }
    }
}

fn origin(rect: Rect) -> [usize; 3] {
    [rect.x, rect.y, 0]
}

fn region(rect: Rect) -> [usize; 3] {
    [rect.width, rect.height, 1]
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
                    let from = Object::handle(from)?;
                    let read = enqueue_read_buffer(
                        queue,
                        from,
                        CL_NON_BLOCKING,
                        at,
                        size,
                        to as _,
                        0,
                        null(),
                    );
                    self.start_command("clEnqueueReadBuffer", read)
                }
                (Place::Buffer(to, at), Place::Pointer(from)) => {
                    let to = Object::handle(to)?;
                    let write = enqueue_write_buffer(
                        queue,
                        to,
                        CL_NON_BLOCKING,
                        at,
                        size,
                        from as _,
                        0,
                        null(),
                    );
                    self.start_command("clEnqueueWriteBuffer", write)
                }
                (Place::Buffer(to, to_at), Place::Buffer(from, from_at)) => {
                    let (to, from) = (Object::handle(to)?, Object::handle(from)?);
                    let copy =
                        enqueue_copy_buffer(queue, from, to, from_at, to_at, size, 0, null());
                    self.start_command("clEnqueueCopyBuffer", copy)
                }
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
                    let (buffer, pattern) = (Object::handle(buffer)?, pattern.as_ptr().cast());
                    let fill =
                        enqueue_fill_buffer(queue, buffer, pattern, length, at, size, 0, null());
                    self.start_command("clEnqueueFillBuffer", fill)
                }
            }
        }
    }

    unsafe fn launch(&self, launch: &Launch<'_>) -> Result<()> {
        let mut state = launch.kernel.downcast::<Kernel>()?.lock_for(launch.args)?;
        state.indirect_access |= launch.indirect_access;
        let (queue, kernel) = (self.handle.get(), state.handle.get());
        let (global, local) = (launch.groups * launch.group_size, launch.group_size);
        // SAFETY: we hold the kernel's lock, and the caller answers for the arguments.
        unsafe {
            for (index, &argument) in (0..).zip(launch.args) {
                self.set_argument(kernel, index, argument)?;
            }
            let enqueue = || {
                let run =
                    enqueue_nd_range_kernel(queue, kernel, 1, null(), &global, &local, 0, null());
                self.start_command("clEnqueueNDRangeKernel", run)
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
        let (queue, image) = (self.handle.get(), Object::handle(image)?);
        let (origin, region) = (origin(rect), region(rect));
        let (origin, region) = (origin.as_ptr(), region.as_ptr());
        // SAFETY: as for `copy`.
        let read = unsafe {
            enqueue_read_image(
                queue,
                image,
                CL_NON_BLOCKING,
                origin,
                region,
                row_pitch,
                0,
                to as _,
                0,
                null(),
            )
        };
        self.start_command("clEnqueueReadImage", read)
    }

    unsafe fn write_image(
        &self,
        image: &dyn Memory,
        rect: Rect,
        from: usize,
        row_pitch: usize,
    ) -> Result<()> {
        let (queue, image) = (self.handle.get(), Object::handle(image)?);
        let (origin, region) = (origin(rect), region(rect));
        let (origin, region) = (origin.as_ptr(), region.as_ptr());
        // SAFETY: as for `copy`.
        let write = unsafe {
            enqueue_write_image(
                queue,
                image,
                CL_NON_BLOCKING,
                origin,
                region,
                row_pitch,
                0,
                from as _,
                0,
                null(),
            )
        };
        self.start_command("clEnqueueWriteImage", write)
    }

    fn copy_image(
        &self,
        to: &dyn Memory,
        to_rect: Rect,
        from: &dyn Memory,
        from_rect: Rect,
    ) -> Result<()> {
        let (queue, to, from) = (
            self.handle.get(),
            Object::handle(to)?,
            Object::handle(from)?,
        );
        let triples = [origin(from_rect), origin(to_rect), region(to_rect)];
        let [from_at, to_at, region] = triples.each_ref().map(|triple| triple.as_ptr());
        // SAFETY: the handles are live.
        let copy =
            unsafe { enqueue_copy_image(queue, from, to, from_at, to_at, region, 0, null()) };
        self.start_command("clEnqueueCopyImage", copy)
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
        barrier.during("clEnqueueBarrierWithWaitList")?;
        self.start()
    }

    fn record(&self, _timed: bool) -> Result<Arc<dyn backend::Event>> {
        // SAFETY: the wait list is empty.
        let handle = unsafe { self.handle.enqueue_marker_with_wait_list(&[]) };
        let handle = handle.during("clEnqueueMarkerWithWaitList")?;
        self.start()?;
        Ok(Arc::new(Marker {
            handle,
            context: Arc::clone(&self.context),
        }))
    }

    fn finish(&self) -> Result<()> {
        self.handle.finish().during("clFinish")
    }
}

struct Marker {
    handle: opencl3::event::Event,
    context: Arc<Shared>,
}

impl backend::Event for Marker {
    fn is_complete(&self) -> Result<bool> {
        match self
            .handle
            .command_execution_status()
            .during("clGetEventInfo")?
            .0
        {
            code if code < 0 => {
                let message = format!("a command before the event failed with status {code}");
                Err(Error::new(ErrorKind::DeviceLost, message))
            }
            status => Ok(status == CL_COMPLETE),
        }
    }

    fn wait(&self) -> Result<()> {
        self.handle.wait().during("clWaitForEvents")
    }

    fn timestamp(&self) -> Result<u64> {
        self.handle
            .profiling_command_end()
            .during("clGetEventProfilingInfo")
    }
}
