//! Which words of its arguments a kernel follows as pointers.
//!
//! A structure may hold padding, numbers that look like addresses, and pointers that only the host
//! uses. A kernel may also just compare a pointer. None of that is a mistake, and only the kernel's
//! code tells it from one.

mod flow;
mod module;
#[cfg(test)]
mod tests;

use std::collections::HashMap;

/// Whether a kernel reads or writes through a word, on some path through its code.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Follows {
    Never,
    /// The code is not known, or it cannot be told from its neighbours, as in an array.
    Perhaps,
    Yes,
}

/// The words that a kernel follows, by argument and by offset in it.
#[derive(Debug, Default)]
pub struct Followed(HashMap<(u32, u32), Follows>);

impl Followed {
    /// Returns nothing if `spirv` lacks the kernel, or cannot be understood.
    pub fn analyse(spirv: &[u8], kernel: &str) -> Option<Self> {
        let words = spirv.as_chunks().0.iter();
        let words: Vec<_> = words.map(|bytes| u32::from_le_bytes(*bytes)).collect();
        flow::followed(&module::Module::parse(&words)?, kernel)
    }

    pub fn of(&self, argument: u32, offset: u32) -> Follows {
        let found = self.0.get(&(argument, offset));
        found.copied().unwrap_or(Follows::Never)
    }
}
