//! Workers: the processes that load a library and run cases, so that the runner never does.

mod handle;
mod last_words;
mod launch;
mod perform;
mod protocol;
mod serve;
mod survey;
mod wrapped;

pub(crate) use handle::{Attempt, Worker};
pub(crate) use launch::{WorkerLaunch, role_of};
pub(crate) use protocol::{Discovered, End, Task};
pub use serve::serve_if_child;
