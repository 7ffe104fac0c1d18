//! Programs, which are PTX that the driver compiles for each GPU, and their kernels.

use std::ffi::{CString, c_void};
use std::ptr;
use std::sync::Arc;

use cudarc::driver::sys::{CUfunc_st, CUjit_option, CUmod_st};
use memcts_backend::{Arg, DeviceId, Error, ErrorKind, Kernel, Launch, Program, Result};

use crate::driver::{CuHandle, api, cu};
use crate::gpu::{Gpu, up_to_nul};
use crate::image::Image;
use crate::retire::retire;
use crate::stream::Stream;

pub(crate) struct CudaProgram(Arc<[Module]>);

impl CudaProgram {
    /// Loading a module waits for every stream of its GPU.
    pub(crate) fn build(gpus: &[&'static Gpu], code: &[u8]) -> Result<Self> {
        let terminated = [code, &[0]].concat();
        let modules = gpus.iter().map(|gpu| Module::load(gpu, &terminated));
        modules.collect::<Result<_>>().map(Self)
    }
}

impl Program for CudaProgram {
    fn kernel(&self, name: &str) -> Result<Arc<dyn Kernel>> {
        let name = CString::new(name)
            .map_err(|_| Error::new(ErrorKind::NoSuchKernel, "the kernel's name holds a NUL"))?;
        let find = |module: &Module| {
            let (mut function, handle) = (ptr::null_mut(), module.handle.0);
            module.gpu.enter()?;
            // SAFETY: the module is loaded, the name is terminated, and the call writes one handle.
            unsafe { cu!(cuModuleGetFunction(&mut function, handle, name.as_ptr())) }?;
            Ok((module.gpu.id, CuHandle(function)))
        };
        Ok(Arc::new(CudaKernel {
            functions: self.0.iter().map(find).collect::<Result<_>>()?,
            _modules: self.0.clone(),
        }))
    }
}

struct Module {
    gpu: &'static Gpu,
    handle: CuHandle<CUmod_st>,
}

impl Module {
    fn load(gpu: &'static Gpu, terminated: &[u8]) -> Result<Self> {
        let mut log = [0_u8; 4096];
        let mut options = [
            CUjit_option::CU_JIT_ERROR_LOG_BUFFER,
            CUjit_option::CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES,
        ];
        let mut values = [log.as_mut_ptr().cast(), log.len() as *mut c_void];
        let mut module = ptr::null_mut();
        gpu.enter()?;
        // SAFETY: the code is terminated, and each option has its value.
        let loaded = unsafe {
            cu!(cuModuleLoadDataEx(
                &mut module,
                terminated.as_ptr().cast(),
                options.len() as u32,
                options.as_mut_ptr(),
                values.as_mut_ptr(),
            ))
        };
        loaded.map_err(|error| {
            let message = format!("{error}\n{}", up_to_nul(&log));
            Error::new(error.kind, message.trim_end().to_owned())
        })?;
        Ok(Self {
            gpu,
            handle: CuHandle(module),
        })
    }
}

impl Drop for Module {
    fn drop(&mut self) {
        let module = self.handle.0 as usize;
        // SAFETY: no kernel refers to the module now, and none is running.
        retire(self.gpu, move || unsafe {
            api::cuModuleUnload(module as *mut CUmod_st);
        });
    }
}

struct CudaKernel {
    functions: Vec<(DeviceId, CuHandle<CUfunc_st>)>,
    _modules: Arc<[Module]>,
}

impl Kernel for CudaKernel {}

/// Launches on `stream`, whose GPU has been entered.
///
/// # Safety
/// The arguments suit the kernel, and what it reaches stays valid until it is done.
pub(crate) unsafe fn launch(stream: &Stream, launch: &Launch<'_>) -> Result<()> {
    let mut functions = launch.kernel.downcast::<CudaKernel>()?.functions.iter();
    let (_, function) = functions
        .find(|(device, _)| *device == stream.gpu.id)
        .ok_or_else(|| Error::invalid("the kernel is not built for the queue's device"))?;
    let [Ok(groups), Ok(group_size)] = [launch.groups, launch.group_size].map(u32::try_from) else {
        return Err(Error::invalid("the launch is too large for CUDA"));
    };

    // The driver takes a pointer to each argument, so addresses must be stored somewhere first.
    let address_of = |arg: &Arg<'_>| match *arg {
        Arg::Value(_) => Ok(0),
        Arg::Pointer(address) => Ok(address as u64),
        Arg::Buffer(buffer) => Ok(buffer.address() as u64),
        Arg::Image(image) => image.downcast().map(Image::surface),
    };
    let addresses: Vec<u64> = launch.args.iter().map(address_of).collect::<Result<_>>()?;
    let mut arguments: Vec<*mut c_void> = (launch.args.iter().zip(&addresses))
        .map(|(arg, address)| match arg {
            Arg::Value(bytes) => bytes.as_ptr().cast_mut().cast(),
            _ => ptr::from_ref(address).cast_mut().cast(),
        })
        .collect();

    let (function, stream, arguments) = (function.0, stream.raw(), arguments.as_mut_ptr());
    let no_extra = ptr::null_mut();
    // SAFETY: the caller vouches for the arguments, which the driver copies before it returns.
    unsafe {
        cu!(cuLaunchKernel(
            function, groups, 1, 1, group_size, 1, 1, 0, stream, arguments, no_extra
        ))
    }
}
