//! `--soft-level-zero`: finding our Level Zero driver, and naming it to the loader.

use std::env;
use std::ffi::OsString;
use std::path::{self, PathBuf};

use memcts_harness::{Environment, Error};

const DRIVER: &str = "libmemcts_ze_driver.so";
const DRIVER_VARIABLE: &str = "MEMCTS_ZE_DRIVER";

/// Lets the driver's options follow `--soft-level-zero` after a space. The parser needs an `=`
/// there, to tell them from a filter; but only options hold an `=` themselves. What follows `--` is
/// another program's.
pub fn join_options(mut arguments: impl Iterator<Item = OsString>) -> Vec<OsString> {
    let mut joined = Vec::<OsString>::new();
    while let Some(word) = arguments.next() {
        if word == "--" {
            joined.extend([word].into_iter().chain(arguments));
            break;
        }
        let bytes = word.as_encoded_bytes();
        let is_options = bytes.contains(&b'=') && !bytes.starts_with(b"-");
        match joined.last_mut() {
            Some(flag) if is_options && flag == "--soft-level-zero" => {
                flag.push("=");
                flag.push(word);
            }
            _ => joined.push(word),
        }
    }
    joined
}

pub fn environment(options: &str) -> Result<Environment, Error> {
    options
        .parse::<memcts_ze_options::Options>()
        .map_err(Error::plain)?;
    let driver = find_driver()?;
    if driver.as_os_str().as_encoded_bytes().contains(&b',') {
        return Err(Error::new(
            format!("the Level Zero loader would split the path {driver:?} at its comma"),
            format!("copy the driver to a path without one, and set {DRIVER_VARIABLE} to it"),
        ));
    }
    Ok(vec![
        ("ZE_ENABLE_ALT_DRIVERS".into(), driver.into()),
        (memcts_ze_options::VARIABLE.into(), options.into()),
    ])
}

fn find_driver() -> Result<PathBuf, Error> {
    let found = match env::var_os(DRIVER_VARIABLE).filter(|path| !path.is_empty()) {
        Some(named) => path::absolute(&named)
            .ok()
            .filter(|it| it.is_file())
            .ok_or(vec![named.into()]),
        None => memcts_harness::own_library(DRIVER),
    };
    found.map_err(|places| {
        let places: Vec<_> = places.iter().map(|place| format!("{place:?}")).collect();
        Error::new(
            format!(
                "the software Level Zero driver is not at {}",
                places.join(" or ")
            ),
            format!(
                "`cargo build --release` builds {DRIVER}, and the tarball has it in lib/ \
                 (`cargo install` installs no library); {DRIVER_VARIABLE} names it anywhere else"
            ),
        )
    })
}
