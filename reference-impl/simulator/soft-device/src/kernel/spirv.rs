//! As much of SPIR-V as it takes to list a module's entry points.

use crate::{Error, Kernel};

const MAGIC: u32 = 0x0723_0203;
const HEADER_WORDS: usize = 5;
const OP_ENTRY_POINT: u32 = 15;

/// The entry points of a SPIR-V module.
#[derive(Clone, Debug)]
pub struct Module {
    names: Vec<String>,
}

impl Module {
    pub fn parse(spirv: &[u8]) -> Result<Self, Error> {
        let (words, []) = spirv.as_chunks::<4>() else {
            return Err(Error::InvalidModule);
        };
        if words.len() < HEADER_WORDS || u32::from_le_bytes(words[0]) != MAGIC {
            return Err(Error::InvalidModule);
        }
        let mut names = Vec::new();
        let mut rest = &words[HEADER_WORDS..];
        while let Some(first) = rest.first().copied().map(u32::from_le_bytes) {
            let length = (first >> 16) as usize;
            let (instruction, next) = rest
                .split_at_checked(length)
                .filter(|_| length > 0)
                .ok_or(Error::InvalidModule)?;
            if first & 0xffff == OP_ENTRY_POINT {
                // The execution model and the function's id come before the name.
                let text = instruction.get(3..).unwrap_or_default().as_flattened();
                let name =
                    std::ffi::CStr::from_bytes_until_nul(text).map_err(|_| Error::InvalidModule)?;
                names.push(name.to_string_lossy().into_owned());
            }
            rest = next;
        }
        Ok(Self { names })
    }

    pub fn kernel_names(&self) -> &[String] {
        &self.names
    }

    pub fn kernel(&self, name: &str) -> Result<Kernel, Error> {
        if !self.names.iter().any(|known| known == name) {
            return Err(Error::NoSuchKernel(name.into()));
        }
        let native = Kernel::ALL.into_iter().find(|kernel| kernel.name() == name);
        native.ok_or_else(|| Error::UnsupportedKernel(name.into()))
    }
}
