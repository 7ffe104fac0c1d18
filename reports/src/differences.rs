//! Naming what differs between two sets of options.

use std::collections::{BTreeMap, BTreeSet};

/// Each name whose value differs, with what `first` and `second` say of it.
pub fn differences<'a>(
    first: &'a BTreeMap<String, String>,
    second: &'a BTreeMap<String, String>,
) -> impl Iterator<Item = (&'a str, [&'a str; 2])> {
    let names: BTreeSet<_> = first.keys().chain(second.keys()).collect();
    let said = move |name| {
        [first, second].map(|options| match options.get(name).map(String::as_str) {
            None => "(absent)",
            Some("") => "(present)",
            Some(value) => value,
        })
    };
    let differing = names
        .into_iter()
        .filter(|&name| first.get(name) != second.get(name));
    differing.map(move |name| (name.as_str(), said(name)))
}
