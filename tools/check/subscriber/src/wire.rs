//! Values as bytes. Both ends come from one build, so the format need not be stable.

use std::ffi::OsString;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::PathBuf;
use std::sync::Arc;

/// A value that can be sent.
pub trait Wire: Sized {
    /// Appends the value to `output`.
    fn put(&self, output: &mut Vec<u8>);

    /// Takes a value off the front of `input`, unless that is cut short or garbled.
    fn take(input: &mut &[u8]) -> Option<Self>;

    /// The value alone.
    fn to_bytes(&self) -> Vec<u8> {
        let mut bytes = Vec::new();
        self.put(&mut bytes);
        bytes
    }
}

macro_rules! numbers {
    ($($type:ty),*) => {$(
        impl Wire for $type {
            fn put(&self, output: &mut Vec<u8>) {
                output.extend(self.to_ne_bytes());
            }

            fn take(input: &mut &[u8]) -> Option<Self> {
                let bytes;
                (bytes, *input) = input.split_first_chunk()?;
                Some(Self::from_ne_bytes(*bytes))
            }
        }
    )*};
}
numbers!(u8, u32, i32, usize);

impl Wire for bool {
    fn put(&self, output: &mut Vec<u8>) {
        u8::from(*self).put(output);
    }

    fn take(input: &mut &[u8]) -> Option<Self> {
        Some(u8::take(input)? != 0)
    }
}

fn put_all<T: Wire>(items: &[T], output: &mut Vec<u8>) {
    items.len().put(output);
    items.iter().for_each(|item| item.put(output));
}

impl<T: Wire> Wire for Vec<T> {
    fn put(&self, output: &mut Vec<u8>) {
        put_all(self, output);
    }

    fn take(input: &mut &[u8]) -> Option<Self> {
        (0..usize::take(input)?).map(|_| T::take(input)).collect()
    }
}

impl<T: Wire> Wire for Option<T> {
    fn put(&self, output: &mut Vec<u8>) {
        put_all(self.as_slice(), output);
    }

    fn take(input: &mut &[u8]) -> Option<Self> {
        Some(Vec::take(input)?.pop())
    }
}

macro_rules! pointers {
    ($($pointer:ident),*) => {$(
        impl<T: Wire> Wire for $pointer<T> {
            fn put(&self, output: &mut Vec<u8>) {
                T::put(self, output);
            }

            fn take(input: &mut &[u8]) -> Option<Self> {
                T::take(input).map(Self::new)
            }
        }
    )*};
}
pointers!(Arc, Box);

impl Wire for String {
    fn put(&self, output: &mut Vec<u8>) {
        put_all(self.as_bytes(), output);
    }

    fn take(input: &mut &[u8]) -> Option<Self> {
        Self::from_utf8(Vec::take(input)?).ok()
    }
}

impl Wire for PathBuf {
    fn put(&self, output: &mut Vec<u8>) {
        put_all(self.as_os_str().as_bytes(), output);
    }

    fn take(input: &mut &[u8]) -> Option<Self> {
        Some(OsString::from_vec(Vec::take(input)?).into())
    }
}

/// Declares structures that are [`Wire`].
macro_rules! structs {
    ($($(#[$meta:meta])* $name:ident { $($(#[$doc:meta])* $field:ident: $type:ty,)* })*) => {$(
        $(#[$meta])*
        #[derive(Clone, Debug, PartialEq, Eq, Hash)]
        pub struct $name {
            $($(#[$doc])* pub $field: $type,)*
        }

        impl $crate::wire::Wire for $name {
            fn put(&self, output: &mut Vec<u8>) {
                $(self.$field.put(output);)*
            }

            fn take(input: &mut &[u8]) -> Option<Self> {
                Some(Self { $($field: $crate::wire::Wire::take(input)?,)* })
            }
        }
    )*};
}

/// Declares enumerations that are [`Wire`].
macro_rules! enums {
    ($($(#[$meta:meta])* $name:ident {
        $($(#[$doc:meta])* $variant:ident $({ $($field:ident: $type:ty),* })?,)*
    })*) => {$(
        $(#[$meta])*
        #[derive(Clone, Debug, PartialEq, Eq, Hash)]
        pub enum $name {
            $($(#[$doc])* $variant $({ $($field: $type),* })?,)*
        }

        impl $crate::wire::Wire for $name {
            fn put(&self, output: &mut Vec<u8>) {
                match self {
                    $(Self::$variant $({ $($field),* })? => {
                        stringify!($variant).to_owned().put(output);
                        $($($field.put(output);)*)?
                    })*
                }
            }

            fn take(input: &mut &[u8]) -> Option<Self> {
                Some(match String::take(input)?.as_str() {
                    $(stringify!($variant) => {
                        Self::$variant $({ $($field: $crate::wire::Wire::take(input)?),* })?
                    })*
                    _ => return None,
                })
            }
        }
    )*};
}
pub(crate) use {enums, structs};

#[cfg(test)]
mod tests {
    use super::*;
    use crate::protocol::Request;

    #[test]
    fn a_value_comes_back_whole_or_not_at_all() {
        let sent = Request::Hello {
            library: OsString::from_vec(b"/opt/\xff/libsycl.so".into()).into(),
        };
        let bytes = sent.to_bytes();
        assert_eq!(Request::take(&mut &bytes[..]), Some(sent));
        for length in 0..bytes.len() {
            assert_eq!(Request::take(&mut &bytes[..length]), None);
        }
    }
}
