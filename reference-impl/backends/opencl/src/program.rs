//! Programs and kernels.

use std::ffi::{CStr, CString};
use std::ptr::null_mut;
use std::sync::Arc;

use cl3::kernel::create_kernel;
use cl3::program::*;
use memcts_backend::{self as backend, Arg, Code, Error, ErrorKind, Result};
use opencl3::context::Context;
use parking_lot::{MappedMutexGuard, Mutex, MutexGuard};

use crate::device::Device;
use crate::error::Called;

/// opencl3's own type cannot adopt a handle, which [`ClProgram::from_binaries`] needs.
struct ClProgram(cl_program);

// SAFETY: OpenCL's calls on programs are thread-safe.
unsafe impl Send for ClProgram {}
// SAFETY: as for `Send`.
unsafe impl Sync for ClProgram {}

impl ClProgram {
    fn from_code(context: &Context, code: Code<'_>) -> Result<Self> {
        let malformed = |message| Error::new(ErrorKind::BuildFailed, message);
        let created = match code {
            Code::Spirv(spirv) => {
                create_program_with_il(context.get(), spirv).called("clCreateProgramWithIL")
            }
            Code::Binary(text) => {
                let not_text = |_| malformed("this backend's binary is OpenCL C text".into());
                let text = str::from_utf8(text)
                    .map_err(not_text)?
                    .trim_end_matches('\0');
                create_program_with_source(context.get(), &[text])
                    .called("clCreateProgramWithSource")
            }
        };
        created.map(Self).map_err(|error| malformed(error.message))
    }

    /// Takes one binary for each device of the context. cl3 0.13's wrapper passes slices where
    /// pointers are due, which crashes with more than one.
    fn from_binaries(context: &Context, binaries: &[Arc<[u8]>]) -> Option<Self> {
        let (starts, sizes): (Vec<_>, Vec<_>) =
            binaries.iter().map(|it| (it.as_ptr(), it.len())).unzip();
        let devices = context.devices();
        assert_eq!(devices.len(), binaries.len());
        let program = cl3::load_library()
            .as_ref()
            .ok()?
            .clCreateProgramWithBinary(
                context.get(),
                context.num_devices(),
                devices.as_ptr(),
                sizes.as_ptr(),
                starts.as_ptr(),
                null_mut(),
                null_mut(),
            )?;
        (!program.is_null()).then(|| Self(program))
    }

    fn build(self, context: &Context) -> Result<Program> {
        let built = build_program(self.0, context.devices(), c"", None, null_mut());
        if let Err(error) = built.called("clBuildProgram") {
            let log =
                get_program_build_info(self.0, context.default_device(), CL_PROGRAM_BUILD_LOG);
            let log = log.map(String::from).unwrap_or_default();
            return Err(Error::new(error.kind, format!("{error}\n{log}")));
        }
        Ok(Program(Arc::new(self)))
    }
}

impl Drop for ClProgram {
    fn drop(&mut self) {
        // SAFETY: this is our one reference; each kernel has its own.
        _ = unsafe { release_program(self.0) };
    }
}

#[derive(Clone)]
pub(crate) struct Program(Arc<ClProgram>);

impl Program {
    /// `devices` are the context's, in its order.
    pub(crate) fn build(context: &Context, devices: &[&Device], code: Code<'_>) -> Result<Self> {
        let from_binaries = || {
            let Code::Spirv(spirv) = code else {
                return None;
            };
            let binaries: Option<Vec<_>> = devices.iter().map(|it| it.binaries.of(spirv)).collect();
            ClProgram::from_binaries(context, &binaries?)?
                .build(context)
                .ok()
        };
        from_binaries().map_or_else(|| ClProgram::from_code(context, code)?.build(context), Ok)
    }

    fn create_kernel(&self, name: &CStr) -> Result<opencl3::kernel::Kernel> {
        let kernel = create_kernel(self.0.0, name).called("clCreateKernel")?;
        Ok(opencl3::kernel::Kernel::new(kernel))
    }
}

impl backend::Program for Program {
    fn kernel(&self, name: &str) -> Result<Arc<dyn backend::Kernel>> {
        let name = CString::new(name)
            .map_err(|error| Error::new(ErrorKind::NoSuchKernel, error.to_string()))?;
        // A wrong name must fail now, not at the first launch.
        self.create_kernel(&name)?;
        Ok(Arc::new(Kernel {
            program: self.clone(),
            name,
            instances: Mutex::default(),
        }))
    }
}

/// One OpenCL kernel for each mix of argument kinds. NVIDIA's driver remembers an SVM pointer after
/// a buffer has taken its place, and refuses the launch once that memory is freed.
pub(crate) struct Kernel {
    program: Program,
    name: CString,
    instances: Mutex<Vec<Instance>>,
}

pub(crate) struct Instance {
    pub(crate) handle: opencl3::kernel::Kernel,
    /// Whether any launch has asked for indirect access. A kernel's list of SVM pointers cannot be
    /// cleared, so every later launch must bring it up to date.
    pub(crate) indirect_access: bool,
    /// Which arguments are pointers.
    pointers: Vec<bool>,
}

impl Kernel {
    /// Arguments are state of an OpenCL kernel, so a launch keeps this while it sets and uses them.
    pub(crate) fn lock_for(&self, arguments: &[Arg<'_>]) -> Result<MappedMutexGuard<'_, Instance>> {
        let pointers: Vec<_> = arguments
            .iter()
            .map(|it| matches!(it, Arg::Pointer(_)))
            .collect();
        let mut instances = self.instances.lock();
        let known = instances
            .iter()
            .position(|instance| instance.pointers == pointers);
        let index = known.unwrap_or(instances.len());
        if known.is_none() {
            let handle = self.program.create_kernel(&self.name)?;
            instances.push(Instance {
                handle,
                indirect_access: false,
                pointers,
            });
        }
        Ok(MutexGuard::map(instances, |instances| {
            &mut instances[index]
        }))
    }
}

impl backend::Kernel for Kernel {}
