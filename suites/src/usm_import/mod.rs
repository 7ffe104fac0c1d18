//! Host memory that a device uses: imported, registered, imported through the native driver, or
//! plain heap memory. Host and shared USM serve as controls.

mod backing;
mod buffer;
mod copy;
mod errors;
mod fill;
mod image;
mod in_use;
mod kernel;
mod lifetime;
mod misuse;
mod register;
pub(crate) mod rules;
mod unpromised;

use crate::prelude::*;

/// The sizes for a case that size could matter to, where another case already covers the larger
/// ones.
const LOWER_TIERS: [Size; 3] = [Size::PAGE, Size::SMALL, Size::HUGE_PAGE];

/// Expects the device to get `pattern` from `memory`: by a kernel if `way` serves kernels, else by
/// a copy.
#[track_caller]
fn device_sees(gpu: &Device, way: Way, memory: &HostMemory, pattern: Pattern) -> Outcome {
    if way.serves_kernels() {
        return gpu.kernel_sees(memory, pattern);
    }
    let on_device = gpu.device_usm(memory.size())?;
    gpu.queue().copy(&on_device, memory, &[])?.wait()?;
    gpu.kernel_sees(&on_device, pattern)
}

/// Has the device put `pattern` in `memory`: by a kernel if `way` serves kernels, else by a copy.
#[track_caller]
fn device_writes(gpu: &Device, way: Way, memory: &HostMemory, pattern: Pattern) -> Outcome {
    if way.serves_kernels() {
        return gpu.kernel_writes(memory, pattern);
    }
    let on_device = gpu.device_usm(memory.size())?;
    gpu.kernel_writes(&on_device, pattern)?;
    gpu.queue().copy(memory, &on_device, &[])?.wait()
}

/// Expects data to get from the host to the device through `memory`, and other data back.
#[track_caller]
fn works_both_ways(gpu: &Device, way: Way, memory: &HostMemory) -> Outcome {
    let (there, back) = (gpu.pattern(), gpu.pattern());
    memory.host_writes(there);
    device_sees(gpu, way, memory, there)?;
    device_writes(gpu, way, memory, back)?;
    memory.host_sees(back)
}
