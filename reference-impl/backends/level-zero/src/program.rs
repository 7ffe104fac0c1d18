//! Programs and kernels. Level Zero's belong to one device, so ours hold one of those per device.

use std::ffi::CString;
use std::ptr::null_mut;
use std::sync::Arc;

use level_zero_sys::*;
use memcts_backend::{self as backend, Arg, Code, DeviceId, Error, ErrorKind, Launch, Result};
use parking_lot::Mutex;

use crate::context::ZeContext;
use crate::driver::{narrow, output, text, ze, ze_append, ze_get};
use crate::image::Image;

struct Module {
    handle: ze_module_handle_t,
    device: DeviceId,
    /// A queue may hold a kernel, and so this, after the front has let the program go.
    _context: Arc<ZeContext>,
}

impl Module {
    fn build(context: &Arc<ZeContext>, device: DeviceId, code: Code<'_>) -> Result<Self> {
        let (format, bytes) = match code {
            Code::Spirv(bytes) => (ZE_MODULE_FORMAT_IL_SPIRV, bytes),
            Code::Binary(bytes) => (ZE_MODULE_FORMAT_NATIVE, bytes),
        };
        let description = ze_module_desc_t {
            format,
            inputSize: bytes.len(),
            pInputModule: bytes.as_ptr(),
            pBuildFlags: c"".as_ptr(),
            ..Default::default()
        };
        let (owner, on) = (context.handle, context.machine.handle(device));
        let mut log = ze_module_build_log_handle_t::NULL;
        // SAFETY: the handles and the code are live.
        let built =
            output(|out| unsafe { ze!(zeModuleCreate(owner, on, &description, out, &mut log)) });
        // SAFETY: the log is ours to take.
        let log = unsafe { take_log(log) };
        let handle = built.map_err(|error| Error::new(error.kind, format!("{error}\n{log}")))?;
        Ok(Self {
            handle,
            device,
            _context: Arc::clone(context),
        })
    }
}

/// # Safety
/// `log` is null or live, and is not used again.
unsafe fn take_log(log: ze_module_build_log_handle_t) -> String {
    if log.is_null() {
        return String::new();
    }
    let mut size = 0;
    // SAFETY: the caller's promise, and the buffer has the size asked for.
    unsafe {
        _ = ze!(zeModuleBuildLogGetString(log, &mut size, null_mut()));
        let mut buffer = vec![0; size];
        let start = buffer.as_mut_ptr();
        _ = ze!(zeModuleBuildLogGetString(log, &mut size, start));
        _ = ze!(zeModuleBuildLogDestroy(log));
        text(&buffer)
    }
}

impl Drop for Module {
    fn drop(&mut self) {
        // SAFETY: this is the one owner, and each kernel held a reference to it.
        _ = unsafe { ze!(zeModuleDestroy(self.handle)) };
    }
}

pub(crate) struct Program(Vec<Arc<Module>>);

impl Program {
    pub(crate) fn build(context: &Arc<ZeContext>, code: Code<'_>) -> Result<Self> {
        let build = |&device| Module::build(context, device, code).map(Arc::new);
        context
            .devices
            .iter()
            .map(build)
            .collect::<Result<_>>()
            .map(Self)
    }
}

impl backend::Program for Program {
    fn kernel(&self, name: &str) -> Result<Arc<dyn backend::Kernel>> {
        let name = CString::new(name)
            .map_err(|_| Error::new(ErrorKind::NoSuchKernel, "the name holds a NUL"))?;
        let description = ze_kernel_desc_t {
            pKernelName: name.as_ptr(),
            ..Default::default()
        };
        let create = |module: &Arc<Module>| {
            // SAFETY: the module and the name are live.
            let handle = unsafe { ze_get!(zeKernelCreate(module.handle, &description)) }?;
            Ok(Instance {
                handle: Mutex::new(handle),
                module: Arc::clone(module),
            })
        };
        Ok(Arc::new(Kernel(
            self.0.iter().map(create).collect::<Result<_>>()?,
        )))
    }
}

/// A kernel on one device.
struct Instance {
    /// Arguments are state of the kernel, so a launch holds the lock while it sets and uses them.
    handle: Mutex<ze_kernel_handle_t>,
    module: Arc<Module>,
}

impl Drop for Instance {
    fn drop(&mut self) {
        // SAFETY: this is the one owner, and queues hold the kernel until its launches are done.
        _ = unsafe { ze!(zeKernelDestroy(*self.handle.get_mut())) };
    }
}

pub(crate) struct Kernel(Vec<Instance>);

impl backend::Kernel for Kernel {}

/// # Safety
/// The caller has `list`, of `device`, to itself, and answers for the arguments.
pub(crate) unsafe fn append_launch(
    list: ze_command_list_handle_t,
    device: DeviceId,
    launch: &Launch<'_>,
) -> Result<()> {
    const ALL_USM: ze_kernel_indirect_access_flags_t = ZE_KERNEL_INDIRECT_ACCESS_FLAG_HOST
        | ZE_KERNEL_INDIRECT_ACCESS_FLAG_DEVICE
        | ZE_KERNEL_INDIRECT_ACCESS_FLAG_SHARED;

    let instances = &launch.kernel.downcast::<Kernel>()?.0;
    let instance = instances
        .iter()
        .find(|instance| instance.module.device == device);
    let foreign = || Error::invalid("the kernel was not built for the device");
    let kernel = instance.ok_or_else(foreign)?.handle.lock();
    let groups = ze_group_count_t {
        groupCountX: narrow(launch.groups)?,
        groupCountY: 1,
        groupCountZ: 1,
    };
    let group_size = narrow(launch.group_size)?;
    let indirect = if launch.indirect_access { ALL_USM } else { 0 };
    // SAFETY: we hold the kernel's lock, and the rest is the caller's promise.
    unsafe {
        for (index, argument) in (0..).zip(launch.args) {
            let word = |word: usize| word.to_ne_bytes();
            let bytes: &[u8] = match *argument {
                Arg::Value(bytes) => bytes,
                Arg::Pointer(address) => &word(address),
                Arg::Buffer(buffer) => &word(buffer.address()),
                Arg::Image(image) => &word(image.downcast::<Image>()?.handle.0 as usize),
            };
            let (size, value) = (bytes.len(), bytes.as_ptr().cast());
            ze!(zeKernelSetArgumentValue(*kernel, index, size, value))?;
        }
        ze!(zeKernelSetGroupSize(*kernel, group_size, 1, 1))?;
        ze!(zeKernelSetIndirectAccess(*kernel, indirect))?;
        ze_append!(zeCommandListAppendLaunchKernel(list, *kernel, &groups))
    }
}
