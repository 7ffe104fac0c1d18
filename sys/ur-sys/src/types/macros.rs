//! How each kind of C declaration is spelt in Rust.

/// A C enum is a number with named values: a library may return, and a case may pass, any other.
macro_rules! enums {
    ($($(#[$doc:meta])* $name:ident { $($constant:ident = $value:expr,)* })*) => {$(
        $(#[$doc])*
        #[repr(transparent)]
        #[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
        pub struct $name(pub u32);

        $(
            #[doc = concat!("A value of [`", stringify!($name), "`].")]
            pub const $constant: $name = $name($value);
        )*

        impl $name {
            /// Every value that the header names.
            pub const ALL: &[Self] = &[$($constant),*];

            /// The C name of this value, if the header gives it one.
            pub fn name(self) -> Option<&'static str> {
                const NAMES: &[&str] = &[$(stringify!($constant)),*];
                Self::ALL.iter().position(|known| *known == self).map(|index| NAMES[index])
            }
        }

        impl std::fmt::Debug for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                match self.name() {
                    Some(name) => f.write_str(name),
                    None => write!(f, "{}({:#x})", stringify!($name), self.0),
                }
            }
        }
    )*};
}

macro_rules! flags {
    ($(
        $(#[$doc:meta])*
        $name:ident, unknown: $mask:ident = $unknown:literal { $($flag:ident = $value:expr,)* }
    )*) => {$(
        $(#[$doc])*
        pub type $name = u32;

        #[doc = concat!("The bits that are invalid in [`", stringify!($name), "`].")]
        pub const $mask: $name = $unknown;

        $(
            #[doc = concat!("A bit of [`", stringify!($name), "`].")]
            pub const $flag: $name = $value;
        )*
    )*};
}

macro_rules! handles {
    ($($name:ident,)*) => {$(
        /// An opaque handle, which only the library that made it can interpret.
        #[repr(transparent)]
        #[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
        pub struct $name(pub *mut c_void);

        // SAFETY: a handle is only a value here; every use of it goes through an unsafe call.
        unsafe impl Send for $name {}
        // SAFETY: as for `Send`.
        unsafe impl Sync for $name {}

        impl $name {
            /// The null handle.
            pub const NULL: Self = Self(std::ptr::null_mut());

            /// Whether this is the null handle.
            pub fn is_null(self) -> bool {
                self.0.is_null()
            }
        }

        impl std::fmt::Debug for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                write!(f, "{:p}", self.0)
            }
        }
    )*};
}

/// `name: TAG { .. }` is an extensible structure, whose `Default` sets `stype` to `TAG`.
macro_rules! structs {
    ($($(#[$doc:meta])* $name:ident $(: $tag:ident)? { $($field:ident: $type:ty,)* })*) => {$(
        $(#[$doc])*
        #[repr(C)]
        #[derive(Clone, Copy, Debug)]
        pub struct $name {
            $(pub $field: $type,)*
        }

        impl Default for $name {
            fn default() -> Self {
                // SAFETY: every field is a number, a raw pointer or an aggregate of those.
                Self { $(stype: $tag,)? ..unsafe { std::mem::zeroed() } }
            }
        }
    )*};
}

macro_rules! unions {
    ($($(#[$doc:meta])* $name:ident { $($field:ident: $type:ty,)* })*) => {$(
        $(#[$doc])*
        #[repr(C)]
        #[derive(Clone, Copy)]
        pub union $name {
            $(pub $field: $type,)*
        }

        impl Default for $name {
            fn default() -> Self {
                // SAFETY: every member is a number, a raw pointer or an aggregate of those.
                unsafe { std::mem::zeroed() }
            }
        }

        impl std::fmt::Debug for $name {
            fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                f.debug_struct(stringify!($name)).finish_non_exhaustive()
            }
        }
    )*};
}
