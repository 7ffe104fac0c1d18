//! What a fault is, and how one is declared.

use std::sync::Arc;

use ur_sys::Api;

use crate::kit::Layer;

/// One planted bug.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Fault {
    /// What `--fault` takes.
    pub name: &'static str,
    /// What goes wrong, in a sentence.
    pub description: &'static str,
    /// The capabilities, by name, without which the fault changes nothing on a target.
    pub needs: &'static [&'static str],
    /// The ids of the rules that it is meant to break. Their cases are tried first.
    pub breaks: &'static [&'static str],
    /// The public bug that it imitates.
    pub source: Option<&'static str>,
    pub(crate) plant: fn(&mut Layer),
}

impl Fault {
    /// A table that behaves like `api`, except for this fault. What the fault remembers is never
    /// freed, so make only one such table in a process.
    pub fn over(&self, api: Arc<dyn Api>) -> Arc<dyn Api> {
        let mut layer = Layer::over(api);
        (self.plant)(&mut layer);
        layer.into_api()
    }
}

/// Declares the `FAULTS` of an area. A function's name, with hyphens, is its fault's name, and its
/// doc comment is the description.
macro_rules! faults {
    ($(
        $(#[doc = $line:literal])+
        #[needs($($need:literal),* $(,)?)]
        #[breaks($($rule:literal),* $(,)?)]
        $(#[source($source:expr)])?
        fn $name:ident($layer:ident: &mut Layer) $body:block
    )*) => {
        pub(super) const FAULTS: &[$crate::Fault] = &[$($crate::Fault {
            name: {
                const NAME: &str = stringify!($name);
                const BYTES: [u8; NAME.len()] = $crate::fault::hyphenated(NAME);
                $crate::fault::text(&BYTES)
            },
            description: concat!($($line),+).trim_ascii(),
            needs: &[$($need),*],
            breaks: &[$($rule),*],
            source: $crate::fault::faults!(@option $($source)?),
            plant: |$layer| $body,
        }),*];
    };
    (@option) => { None };
    (@option $value:expr) => { Some($value) };
}
pub(crate) use faults;

pub(crate) const fn hyphenated<const N: usize>(name: &str) -> [u8; N] {
    let mut bytes = [b'-'; N];
    let mut index = 0;
    while index < N {
        if name.as_bytes()[index] != b'_' {
            bytes[index] = name.as_bytes()[index];
        }
        index += 1;
    }
    bytes
}

pub(crate) const fn text(bytes: &[u8]) -> &str {
    match str::from_utf8(bytes) {
        Ok(text) => text,
        Err(_) => panic!("an identifier is UTF-8"),
    }
}
