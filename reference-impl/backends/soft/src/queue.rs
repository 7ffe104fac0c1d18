//! Queues.

use std::sync::Arc;

use memcts_backend::{
    self as backend, Arg, Error, Extent, Launch, Memory, PIXEL_BYTES, Pitched, Place, Rect, Result,
};
use memcts_soft_device::{
    self as device, Argument, Fence, Parameter, Status, Strided, Submission, Work,
};

use crate::error::{faulted, refused};
use crate::objects::{Event, Image, Kernel};
use crate::order::Order;

pub struct Queue<O>(pub O);

impl<O: Order> Queue<O> {
    /// # Safety
    /// Host memory that the work names stays valid until it is done.
    unsafe fn run(&self, work: Work) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe { self.0.submit(work.into()) };
        Ok(())
    }

    /// Submits signals with no work before them.
    fn mark(&self, signals: Vec<device::Signal>) -> Fence {
        // SAFETY: no work names no memory.
        unsafe {
            self.0.submit(Submission {
                signals,
                ..Submission::default()
            })
        }
    }
}

fn corner(image: &dyn Memory, rect: Rect) -> Result<Strided> {
    Ok(image.downcast::<Image>()?.0.at([rect.x, rect.y, 0]))
}

fn rows(address: usize, row_pitch: usize) -> Strided {
    Strided {
        address: address as u64,
        row_pitch,
        slice_pitch: 0,
    }
}

fn copy_region(to: Strided, from: Strided, rect: Rect) -> Work {
    Work::CopyRegion {
        to,
        from,
        extent: [rect.width * PIXEL_BYTES, rect.height, 1],
    }
}

fn argument(given: &Arg<'_>, parameter: Parameter) -> Result<Argument> {
    match (*given, parameter) {
        (Arg::Pointer(address), Parameter::Pointer) => Ok(Argument::Value(address as u64)),
        (Arg::Buffer(buffer), Parameter::Pointer) => Ok(Argument::Value(buffer.address() as u64)),
        (Arg::Image(image), Parameter::Image) => Ok(image.downcast::<Image>()?.0.argument()),
        (Arg::Value(bytes), Parameter::Pointer | Parameter::U32 | Parameter::U64)
            if bytes.len() == parameter.size() =>
        {
            let mut value = [0; 8];
            value[..bytes.len()].copy_from_slice(bytes);
            Ok(Argument::Value(u64::from_le_bytes(value)))
        }
        _ => Err(Error::invalid(
            "a kernel argument is of the wrong kind or size",
        )),
    }
}

impl<O: Order> backend::Queue for Queue<O> {
    unsafe fn copy(&self, to: Place<'_>, from: Place<'_>, size: usize) -> Result<()> {
        let (to, from) = (to.address() as u64, from.address() as u64);
        // SAFETY: the caller's promise.
        unsafe { self.run(Work::Copy { to, from, size }) }
    }

    unsafe fn copy_rows(&self, to: Pitched<'_>, from: Pitched<'_>, extent: Extent) -> Result<()> {
        let [to, from] = [to, from].map(|end| Strided {
            address: end.start.address() as u64,
            row_pitch: end.row_pitch,
            slice_pitch: end.slice_pitch,
        });
        let extent = [extent.bytes, extent.rows, extent.slices];
        // SAFETY: the caller's promise.
        unsafe { self.run(Work::CopyRegion { to, from, extent }) }
    }

    unsafe fn fill(&self, to: Place<'_>, pattern: &[u8], size: usize) -> Result<()> {
        let (to, pattern) = (to.address() as u64, pattern.to_vec());
        // SAFETY: the caller's promise.
        unsafe { self.run(Work::Fill { to, pattern, size }) }
    }

    unsafe fn launch(&self, launch: &Launch<'_>) -> Result<()> {
        let &Kernel(kernel) = launch.kernel.downcast()?;
        let parameters = kernel.parameters();
        if launch.args.len() > parameters.len() {
            return Err(refused(device::Error::InvalidArgument(parameters.len())));
        }
        let arguments = launch
            .args
            .iter()
            .zip(parameters)
            .map(|(given, &parameter)| argument(given, parameter));
        let launch = device::Launch::new(
            kernel,
            arguments.collect::<Result<_>>()?,
            launch.groups as u64,
            launch.indirect_access,
        );
        // SAFETY: the caller's promise.
        unsafe { self.run(Work::Launch(launch.map_err(refused)?)) }
    }

    unsafe fn read_image(
        &self,
        image: &dyn Memory,
        rect: Rect,
        to: usize,
        row_pitch: usize,
    ) -> Result<()> {
        // SAFETY: the caller's promise.
        unsafe { self.run(copy_region(rows(to, row_pitch), corner(image, rect)?, rect)) }
    }

    unsafe fn write_image(
        &self,
        image: &dyn Memory,
        rect: Rect,
        from: usize,
        row_pitch: usize,
    ) -> Result<()> {
        let work = copy_region(corner(image, rect)?, rows(from, row_pitch), rect);
        // SAFETY: the caller's promise.
        unsafe { self.run(work) }
    }

    fn copy_image(
        &self,
        to: &dyn Memory,
        to_rect: Rect,
        from: &dyn Memory,
        from_rect: Rect,
    ) -> Result<()> {
        let work = copy_region(corner(to, to_rect)?, corner(from, from_rect)?, to_rect);
        // SAFETY: both ends are the device's own allocations.
        unsafe { self.run(work) }
    }

    fn wait(&self, event: &Arc<dyn backend::Event>) -> Result<()> {
        let fence = event.downcast::<Event>()?.fence();
        if fence.status() != Status::Complete {
            self.0.wait(fence);
        }
        Ok(())
    }

    fn record(&self, timed: bool) -> Result<Arc<dyn backend::Event>> {
        // The last command's fence will do, unless it would pass on an old time.
        let last = self.0.last().filter(|_| !timed);
        let fence = last.unwrap_or_else(|| self.mark(Vec::new()));
        Ok(Arc::new(Event::Marker(fence)))
    }

    fn signal(&self, event: &Arc<dyn backend::Event>) -> Result<()> {
        let signal = event
            .downcast::<Event>()?
            .shared()?
            .arm()
            .map_err(refused)?;
        self.mark(vec![signal]);
        Ok(())
    }

    fn finish(&self) -> Result<()> {
        self.0.finish().map_err(faulted)
    }
}
