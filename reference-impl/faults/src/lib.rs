//! Planted bugs, for showing that the suites turn red when a runtime is broken.
//!
//! A fault is a layer over a UR table. It uses only UR calls and the operating system, so it
//! works on any target, and a case cannot tell which one is on.
//!
//! ```
//! # struct Library;
//! # impl ur_sys::Api for Library {}
//! # let library = std::sync::Arc::new(Library);
//! let fault = memcts_faults::find("close-ignores-retain")?;
//! let broken = fault.over(library);
//! # Ok::<(), memcts_faults::UnknownFault>(())
//! ```

mod areas;
mod fault;
mod kit;
mod no_ops;

use std::sync::LazyLock;

pub use fault::Fault;

/// Every fault, area by area, and then those in which an entry point does nothing.
pub static ALL: LazyLock<Vec<Fault>> = LazyLock::new(|| {
    let mut all = areas::ALL.concat();
    all.extend(no_ops::FAULTS.iter().flatten());
    all
});

/// No fault has the name that was asked for.
#[derive(Debug, thiserror::Error)]
#[error("there is no fault {name:?}; {}`memcts selftest --list` shows them all", self.hint())]
pub struct UnknownFault {
    name: String,
    nearest: Option<&'static str>,
}

impl UnknownFault {
    fn hint(&self) -> String {
        let ask = |name| format!("did you mean `{name}`? ");
        self.nearest.map(ask).unwrap_or_default()
    }
}

/// The fault with this name, in any letter case and with `_` for `-`.
pub fn find(name: &str) -> Result<&'static Fault, UnknownFault> {
    let wanted = name.trim().to_lowercase().replace('_', "-");
    if let Some(fault) = ALL
        .iter()
        .find(|fault| fault.name.eq_ignore_ascii_case(&wanted))
    {
        return Ok(fault);
    }
    Err(UnknownFault {
        name: name.to_owned(),
        nearest: memcts_text::closest(&wanted, ALL.iter().map(|fault| fault.name)),
    })
}
