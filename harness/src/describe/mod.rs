//! The commands that describe cases, rules and targets, and test nothing.

mod devices;
mod explain;
mod list;
mod rules_page;

pub use devices::DevicesCommand;
pub use explain::ExplainCommand;
pub use list::ListCommand;
