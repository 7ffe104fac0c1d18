//! The tests of the crate's public interface. They are one program, so that it is linked once.

mod causes;
mod common;
mod expectations;
mod formats;
mod merge;
mod nights;
