//! Finds a shared library that is built and shipped with this program.

use std::env;
use std::path::{self, PathBuf};

/// The library called `file`, or else the places where it is not.
pub fn own_library(file: &str) -> Result<PathBuf, Vec<PathBuf>> {
    let program = env::current_exe().unwrap_or_default();
    let [beside, above] = [1, 2].map(|up| program.ancestors().nth(up).unwrap_or(&program));
    // cargo keeps test programs in `deps`, one folder below the libraries.
    let beside = if beside.ends_with("deps") {
        above
    } else {
        beside
    };
    let places = vec![beside.join(file), above.join("lib").join(file)];
    let found = places.iter().find(|place| place.is_file());
    found
        .and_then(|place| path::absolute(place).ok())
        .ok_or(places)
}
