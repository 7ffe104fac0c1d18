//! The cases and libraries of the shipped program.

use std::sync::Arc;

use memcts_harness::{Catalog, Library, Loaded, Product};
use memcts_selftest::Plantable;
use memcts_suites as _;

/// The crate that declares the shipped cases.
pub const SUITES: &str = "memcts_suites";

/// The suites, the linked-in reference, any `--ur` library, and the faults.
pub const PRODUCT: Product = Product {
    catalog: || Catalog::of_crate(SUITES),
    load,
    faults: || {
        memcts_faults::ALL
            .iter()
            .map(|fault| fault.name.to_owned())
            .collect()
    },
    soft_level_zero: crate::soft_level_zero::environment,
};

pub fn plantable_faults() -> Vec<Plantable> {
    let faults = memcts_faults::ALL.iter();
    faults
        .map(|it| Plantable::new(it.name, it.description, it.needs, it.breaks, it.source))
        .collect()
}

fn load(library: &Library) -> Result<Loaded, String> {
    let mut loaded = match &library.path {
        None => Loaded {
            api: memcts_reference::api(),
            file: None,
        },
        Some(path) => {
            let found = match &library.abi {
                Some(abi) => ur_sys::load_as(path, abi),
                None => ur_sys::load(path, library.profile),
            };
            let found = found.map_err(|error| error.to_string())?;
            let found = Arc::new(found);
            Loaded {
                api: found.clone(),
                file: Some(found),
            }
        }
    };
    if let Some(name) = &library.fault {
        let fault = memcts_faults::find(name).map_err(|error| error.to_string())?;
        loaded.api = fault.over(loaded.api);
    }
    Ok(loaded)
}
