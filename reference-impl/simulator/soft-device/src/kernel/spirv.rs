//! As much of SPIR-V as it takes to list a module's entry points, their parameters and their atomics.

use std::collections::{HashMap, HashSet};
use std::ops::RangeInclusive;

use crate::{Address, Error, Kernel};

const MAGIC: u32 = 0x0723_0203;
const HEADER_WORDS: usize = 5;
const OP_ENTRY_POINT: u32 = 15;
const OP_TYPE_INT: u32 = 21;
const OP_TYPE_FLOAT: u32 = 22;
const OP_TYPE_POINTER: u32 = 32;
const OP_FUNCTION: u32 = 54;
const OP_FUNCTION_PARAMETER: u32 = 55;
const OP_FUNCTION_CALL: u32 = 57;
/// From `OpAtomicLoad` to `OpAtomicXor`.
const OP_ATOMICS: RangeInclusive<u32> = 227..=242;
const CROSS_WORKGROUP: u32 = 5;

/// The entry points of a SPIR-V module.
#[derive(Clone, Debug)]
pub struct Module {
    names: Vec<String>,
    /// The entry points that run an atomic instruction.
    with_atomics: Vec<String>,
    /// For each of `names`, what [`Module::parameter_sizes`] gives.
    sizes: Vec<Vec<Option<usize>>>,
}

impl Module {
    pub fn parse(spirv: &[u8]) -> Result<Self, Error> {
        let (words, []) = spirv.as_chunks::<4>() else {
            return Err(Error::InvalidModule);
        };
        if words.len() < HEADER_WORDS || u32::from_le_bytes(words[0]) != MAGIC {
            return Err(Error::InvalidModule);
        }
        let (mut entries, mut calls) = (Vec::new(), Vec::new());
        let (mut function, mut atomic) = (None, HashSet::new());
        let (mut type_sizes, mut parameters) = (HashMap::new(), HashMap::<_, Vec<_>>::new());
        let mut rest = &words[HEADER_WORDS..];
        while let Some(first) = rest.first().copied().map(u32::from_le_bytes) {
            let length = (first >> 16) as usize;
            let (instruction, next) = rest
                .split_at_checked(length)
                .filter(|_| length > 0)
                .ok_or(Error::InvalidModule)?;
            let operand = |index: usize| instruction.get(index).copied();
            let number = |index| operand(index).map_or(0, u32::from_le_bytes);
            match first & 0xffff {
                OP_TYPE_INT | OP_TYPE_FLOAT => {
                    type_sizes.insert(operand(1), number(2) as usize / 8);
                }
                OP_TYPE_POINTER if number(2) == CROSS_WORKGROUP => {
                    type_sizes.insert(operand(1), size_of::<Address>());
                }
                OP_FUNCTION_PARAMETER => {
                    let size = type_sizes.get(&operand(1)).copied();
                    parameters.entry(function).or_default().push(size);
                }
                OP_ENTRY_POINT => {
                    // The execution model and the function's id come before the name.
                    let text = instruction.get(3..).unwrap_or_default().as_flattened();
                    let name = std::ffi::CStr::from_bytes_until_nul(text)
                        .map_err(|_| Error::InvalidModule)?;
                    entries.push((name.to_string_lossy().into_owned(), operand(2)));
                }
                OP_FUNCTION => function = operand(2),
                OP_FUNCTION_CALL => calls.push((function, operand(3))),
                code if OP_ATOMICS.contains(&code) => _ = atomic.insert(function),
                _ => {}
            }
            rest = next;
        }
        while let Some(&(caller, _)) = calls
            .iter()
            .find(|(caller, callee)| atomic.contains(callee) && !atomic.contains(caller))
        {
            atomic.insert(caller);
        }
        let names = entries.iter().map(|(name, _)| name.clone()).collect();
        let sizes = entries.iter().map(|(_, id)| parameters.get(id).cloned());
        let sizes = sizes.map(Option::unwrap_or_default).collect();
        entries.retain(|(_, function)| atomic.contains(function));
        Ok(Self {
            names,
            sizes,
            with_atomics: entries.into_iter().map(|(name, _)| name).collect(),
        })
    }

    /// Whether the kernel `name`, or a function that it calls, has an atomic instruction.
    pub fn uses_atomics(&self, name: &str) -> bool {
        self.with_atomics.iter().any(|known| known == name)
    }

    /// The bytes that each argument of the kernel `name` takes, if it is a number or a pointer to
    /// global memory.
    pub fn parameter_sizes(&self, name: &str) -> Option<&[Option<usize>]> {
        let index = self.names.iter().position(|known| known == name)?;
        Some(&self.sizes[index])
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
