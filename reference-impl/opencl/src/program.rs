//! Programs and kernels.

use std::sync::Arc;

use memcts_backend::{self as backend, Code, Error, ErrorKind, Result};
use parking_lot::Mutex;

use crate::error::During;

pub(crate) struct Program(opencl3::program::Program);

impl Program {
    pub(crate) fn build(context: &opencl3::context::Context, code: Code<'_>) -> Result<Self> {
        let malformed = |error: Error| Error::new(ErrorKind::BuildFailed, error.message);
        let mut program = match code {
            Code::Spirv(il) => opencl3::program::Program::create_from_il(context, il)
                .during("clCreateProgramWithIL")
                .map_err(malformed)?,
            Code::Binary(text) => {
                let text = str::from_utf8(text).map_err(|_| {
                    Error::new(
                        ErrorKind::BuildFailed,
                        "this backend's binary is OpenCL C text",
                    )
                })?;
                opencl3::program::Program::create_from_source(context, text.trim_end_matches('\0'))
                    .during("clCreateProgramWithSource")?
            }
        };
        if let Err(error) = program
            .build(context.devices(), "")
            .during("clBuildProgram")
        {
            let log = program
                .get_build_log(context.default_device())
                .unwrap_or_default();
            return Err(Error::new(error.kind, format!("{error}\n{log}")));
        }
        Ok(Self(program))
    }
}

impl backend::Program for Program {
    fn kernel(&self, name: &str) -> Result<Arc<dyn backend::Kernel>> {
        let handle = opencl3::kernel::Kernel::create(&self.0, name).during("clCreateKernel")?;
        Ok(Arc::new(Kernel(Mutex::new(KernelState {
            handle,
            indirect_access: false,
        }))))
    }
}

/// Arguments are state of an OpenCL kernel, so a launch holds the lock while it sets and uses them.
pub(crate) struct Kernel(pub(crate) Mutex<KernelState>);

pub(crate) struct KernelState {
    pub(crate) handle: opencl3::kernel::Kernel,
    /// A list of SVM pointers cannot be taken back, so once given it must be kept current.
    pub(crate) indirect_access: bool,
}

impl backend::Kernel for Kernel {}
