//! Host memory and a device: handing it over, copying it, and kernels on it.

use std::time::Duration;

use memcts_fixtures::{Device, Launch, Memory, Outcome, Pattern, Way};

use crate::sample::{Sampler, timed};

/// Which end of an import to time.
#[derive(Clone, Copy)]
pub(crate) enum Timed {
    Begin,
    Release,
}

/// Gives touched heap memory to the device and takes it back. A copy between the two shows that the
/// range was usable.
pub(crate) fn handover(gpu: &Device, sampler: &mut Sampler, way: Way, end: Timed) -> Outcome {
    let prepare = |size| Ok((gpu.heap(size)?, gpu.device_usm(size)?));
    sampler.each_size(prepare, |(heap, on_device)| {
        let pattern = gpu.pattern();
        heap.host_writes(pattern);
        let (range, to_begin) = timed(|| gpu.import_by(way, heap))?;
        copy(gpu, on_device, &range)?;
        gpu.kernel_sees(on_device, pattern)?;
        let ((), to_release) = timed(|| range.release())?;
        heap.host_sees(pattern)?;
        Ok(match end {
            Timed::Begin => to_begin,
            Timed::Release => to_release,
        })
    })
}

pub(crate) fn copy_to_device(gpu: &Device, sampler: &mut Sampler, way: Way) -> Outcome {
    let prepare = |size| Ok((gpu.obtain(way, size)?, gpu.device_usm(size)?));
    sampler.each_size(prepare, |(on_host, on_device)| {
        let pattern = gpu.pattern();
        on_host.host_writes(pattern);
        let time = copy(gpu, on_device, on_host)?;
        gpu.kernel_sees(on_device, pattern).map(|()| time)
    })
}

pub(crate) fn copy_to_host(gpu: &Device, sampler: &mut Sampler, way: Way) -> Outcome {
    let prepare = |size| Ok((gpu.obtain(way, size)?, gpu.device_usm(size)?));
    sampler.each_size(prepare, |(on_host, on_device)| {
        let pattern = gpu.pattern();
        gpu.kernel_writes(on_device, pattern)?;
        let time = copy(gpu, on_host, on_device)?;
        on_host.host_sees(pattern).map(|()| time)
    })
}

/// A kernel checks what the host has just written, so shared USM pays for its migration.
pub(crate) fn kernel_read(gpu: &Device, sampler: &mut Sampler, way: Way) -> Outcome {
    let prepare = |size| gpu.obtain(way, size);
    sampler.each_size(prepare, |memory| {
        let pattern = gpu.pattern();
        memory.host_writes(pattern);
        check(gpu, memory, pattern)
    })
}

pub(crate) fn kernel_write(gpu: &Device, sampler: &mut Sampler, way: Way) -> Outcome {
    let prepare = |size| gpu.obtain(way, size);
    sampler.each_size(prepare, |memory| {
        let pattern = gpu.pattern();
        let time = write(gpu, memory, pattern)?;
        memory.host_sees(pattern).map(|()| time)
    })
}

/// Which kernel to time on device USM, the yardstick for zero-copy access.
#[derive(Clone, Copy)]
pub(crate) enum KernelWork {
    Read,
    Write,
}

pub(crate) fn kernel_on_device(gpu: &Device, sampler: &mut Sampler, kernel: KernelWork) -> Outcome {
    let prepare = |size| gpu.device_usm(size);
    sampler.each_size(prepare, |memory| {
        let pattern = gpu.pattern();
        let to_write = write(gpu, memory, pattern)?;
        let to_read = check(gpu, memory, pattern)?;
        Ok(match kernel {
            KernelWork::Read => to_read,
            KernelWork::Write => to_write,
        })
    })
}

fn copy(gpu: &Device, to: &impl Memory, from: &impl Memory) -> Outcome<Duration> {
    let start_and_wait = || {
        gpu.queue()
            .copy(to, from, &[])
            .and_then(|done| done.wait().map(|()| done))
    };
    timed(start_and_wait).map(|(_event, time)| time)
}

fn check(gpu: &Device, memory: &impl Memory, pattern: Pattern) -> Outcome<Duration> {
    kernel(|| gpu.queue().start_check(memory, pattern, &[]))
}

fn write(gpu: &Device, memory: &impl Memory, pattern: Pattern) -> Outcome<Duration> {
    kernel(|| gpu.queue().start_write(memory, pattern, &[]))
}

/// From launch to completion. The kernel's report is read after the clock has stopped.
fn kernel<'a>(start: impl FnOnce() -> Outcome<Launch<'a>>) -> Outcome<Duration> {
    let (launch, time) =
        timed(|| start().and_then(|launch| launch.event().wait().map(|()| launch)))?;
    launch.finish().map(|()| time)
}
