//! Programs, kernels, and the words of their arguments that could be pointers.

use std::sync::OnceLock;

use super::*;
use crate::spirv::{Followed, Follows};

/// The SPIR-V of a program. There is none if the program came as a binary.
pub type Modules = Vec<Arc<[u8]>>;

pub struct Kernel {
    pub code: Arc<Code>,
    /// From the arguments that were set one by one.
    pub words: Vec<Word>,
}

pub struct Code {
    pub name: String,
    modules: Modules,
    /// Worked out when a word first looks wrong.
    followed: OnceLock<Option<Followed>>,
}

/// A kernel's argument.
#[derive(Clone, Copy)]
pub enum Argument<'a> {
    Pointer(usize),
    Value(&'a [u8]),
    /// A buffer, an image, a sampler or local memory.
    Other,
}

/// A pointer argument, or an aligned word of an argument that is passed by value.
#[derive(Clone, Copy)]
pub struct Word {
    pub argument: u32,
    pub member: Option<u32>,
    pub value: usize,
}

impl Argument<'_> {
    /// The words of argument number `argument` that could be addresses.
    pub fn words(self, argument: u32) -> impl Iterator<Item = Word> {
        let (pointer, bytes) = match self {
            Self::Pointer(pointer) => (Some((None, pointer)), &[][..]),
            Self::Value(bytes) => (None, bytes),
            Self::Other => (None, &[][..]),
        };
        let offsets = (0..).step_by(size_of::<usize>()).map(Some);
        let values = bytes.as_chunks().0.iter();
        let members = offsets.zip(values.map(|bytes| usize::from_ne_bytes(*bytes)));
        let all = pointer.into_iter().chain(members);
        all.filter(|(_, value)| could_be_an_address(*value))
            .map(move |(member, value)| Word {
                argument,
                member,
                value,
            })
    }
}

/// Linux maps nothing in the first 64 KiB, and GPUs also use the top of the address space.
fn could_be_an_address(word: usize) -> bool {
    word >= 1 << 16 && matches!((word as u64) >> 56, 0 | 0xff)
}

impl Code {
    /// Whether the kernel follows the word, if that has been worked out.
    pub fn known(&self, word: Word) -> Option<Follows> {
        Some(match self.followed.get()? {
            Some(followed) => followed.of(word.argument, word.member.unwrap_or(0)),
            None => Follows::Perhaps,
        })
    }

    pub fn follows(&self, word: Word) -> Follows {
        let analyse = |module: &Arc<[u8]>| Followed::analyse(module, &self.name);
        (self.followed).get_or_init(|| self.modules.iter().find_map(analyse));
        self.known(word).unwrap_or(Follows::Perhaps)
    }
}

impl Checker {
    pub fn program_made(&self, program: Handle, spirv: &[u8]) {
        let modules = vec![spirv.into()];
        self.state().programs.insert(program, modules);
    }

    pub fn program_linked(&self, program: Handle, parts: &[Handle]) {
        let programs = &mut self.state().programs;
        let parts = parts.iter().filter_map(|part| programs.get(*part));
        let modules = parts.flatten().cloned().collect();
        programs.insert(program, modules);
    }

    pub fn kernel_made(&self, kernel: Handle, program: Handle, name: String) {
        let mut state = self.state();
        let code = Arc::new(Code {
            name,
            modules: state.programs.get(program).cloned().unwrap_or_default(),
            followed: OnceLock::new(),
        });
        let words = Vec::new();
        state.kernels.insert(kernel, Kernel { code, words });
    }

    pub fn set_argument(&self, kernel: Handle, index: u32, argument: Argument<'_>) {
        if let Some(kernel) = self.state().kernels.get_mut(kernel) {
            kernel.words.retain(|word| word.argument != index);
            kernel.words.extend(argument.words(index));
        }
    }
}
