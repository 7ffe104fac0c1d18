//! `memcts check`: watches the UR calls of a user's own program, and says what is wrong with them.
//!
//! The checker itself runs inside the program, in the crate `memcts-check-subscriber`. This crate
//! starts the program with it, answers its requests, and puts its findings into words.

mod abi;
mod command;
mod explain;
mod folder;
mod names;
mod place;
mod report;
mod rules;
mod session;
mod supervise;
mod wording;

pub use command::CheckCommand;
pub use explain::explain;
