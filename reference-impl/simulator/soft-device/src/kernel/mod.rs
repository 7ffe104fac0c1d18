//! The suite's kernels, which the device runs natively instead of interpreting SPIR-V.

mod native;
mod spirv;
mod words;

pub use spirv::Module;

use crate::{Address, Error, ImageShape};

/// A kernel that the device can run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kernel {
    Fill,
    Check,
    CheckIndirect,
    Gate,
    FillImage,
    CheckImage,
}

/// The type of a kernel's parameter.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Parameter {
    Pointer,
    U32,
    U64,
    Image,
}

impl Parameter {
    /// The bytes that an argument takes in a C API, where an image is a handle.
    pub fn size(self) -> usize {
        match self {
            Self::U32 => 4,
            Self::Pointer | Self::U64 | Self::Image => 8,
        }
    }
}

/// A kernel's argument.
#[derive(Clone, Copy, Debug)]
pub enum Argument {
    /// A pointer or an integer.
    Value(u64),
    /// Dense rows of pixels.
    Image { address: Address, shape: ImageShape },
}

impl Kernel {
    const ALL: [Self; 6] = [
        Self::Fill,
        Self::Check,
        Self::CheckIndirect,
        Self::Gate,
        Self::FillImage,
        Self::CheckImage,
    ];

    /// The name of its SPIR-V entry point.
    pub fn name(self) -> &'static str {
        match self {
            Self::Fill => "memcts_fill",
            Self::Check => "memcts_check",
            Self::CheckIndirect => "memcts_check_indirect",
            Self::Gate => "memcts_gate",
            Self::FillImage => "memcts_fill_image",
            Self::CheckImage => "memcts_check_image",
        }
    }

    pub fn parameters(self) -> &'static [Parameter] {
        use Parameter::{Image, Pointer, U32, U64};
        match self {
            Self::Fill | Self::Check | Self::CheckIndirect => &[Pointer, U64, U64, U32, Pointer],
            Self::Gate => &[Pointer, U64, U32, Pointer],
            Self::FillImage | Self::CheckImage => &[Image, U32, U32, U32, Pointer],
        }
    }
}

/// A kernel with its arguments, ready to submit.
#[derive(Clone, Debug)]
pub struct Launch {
    kernel: Kernel,
    arguments: Vec<Argument>,
    groups: u64,
    indirect_access: bool,
}

/// The only pixel that the image kernels handle: four 32-bit channels.
const PIXEL_BYTES: usize = 16;

impl Launch {
    /// Without `indirect_access`, memory that the kernel reaches only through a stored pointer is
    /// not resident.
    pub fn new(
        kernel: Kernel,
        arguments: Vec<Argument>,
        groups: u64,
        indirect_access: bool,
    ) -> Result<Self, Error> {
        let parameters = kernel.parameters();
        let suits = |index: usize| match (parameters.get(index), arguments.get(index)) {
            (Some(Parameter::Image), Some(Argument::Image { shape, .. })) => {
                shape.pixel_bytes == PIXEL_BYTES
            }
            (Some(parameter), Some(Argument::Value(_))) => *parameter != Parameter::Image,
            _ => false,
        };
        match (0..parameters.len().max(arguments.len())).find(|&index| !suits(index)) {
            Some(index) => Err(Error::InvalidArgument(index)),
            None => Ok(Self {
                kernel,
                arguments,
                groups,
                indirect_access,
            }),
        }
    }
}
