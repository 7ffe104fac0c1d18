//! Macros for each kind of C declaration. Each also records what it declared, for the header check.

macro_rules! handles {
    ($($name:ident,)*) => {$(
        #[repr(transparent)]
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
        pub struct $name(pub *mut std::ffi::c_void);

        // SAFETY: a handle is an opaque name; what may be done with it is each call's contract.
        unsafe impl Send for $name {}
        // SAFETY: as above.
        unsafe impl Sync for $name {}

        impl $name {
            pub const NULL: Self = Self(std::ptr::null_mut());

            pub fn is_null(self) -> bool {
                self.0.is_null()
            }
        }
    )*};
}

macro_rules! lengths {
    ($($name:ident = $value:expr,)*) => {
        $(pub const $name: usize = $value;)*

        pub(crate) const LENGTHS: &[$crate::Belief] =
            &[$($crate::Belief::Value(stringify!($name), $name as u64)),*];
    };
}

macro_rules! flags {
    ($($type:ident { $($name:ident = $value:expr,)* })*) => {
        $(
            pub type $type = u32;
            $(pub const $name: $type = $value;)*
        )*

        pub(crate) const FLAGS: &[$crate::Belief] =
            &[$($($crate::Belief::Value(stringify!($name), $name as u64),)*)*];
    };
}

macro_rules! enumerations {
    ($($type:ident { $($name:ident = $value:expr,)* })*) => {
        $(
            #[repr(transparent)]
            #[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
            pub struct $type(pub u32);

            $(pub const $name: $type = $type($value);)*

            impl std::fmt::Debug for $type {
                fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                    match *self {
                        $($name => f.write_str(stringify!($name)),)*
                        Self(other) => write!(f, "{}({other:#x})", stringify!($type)),
                    }
                }
            }
        )*

        pub(crate) const ENUMERATIONS: &[$crate::Belief] =
            &[$($($crate::Belief::Value(stringify!($name), $name.0 as u64),)*)*];
    };
}

/// `name = STYPE { .. }` declares a structure whose default is zeroed but for its `stype`.
macro_rules! structures {
    ($($(#[$doc:meta])* $type:ident $(= $stype:ident)? { $($field:ident: $field_type:ty,)* })*) => {
        $(
            $(#[$doc])*
            #[repr(C)]
            #[derive(Clone, Copy, Debug)]
            pub struct $type {
                $(pub $field: $field_type,)*
            }

            $(impl $crate::Tagged for $type {
                const STYPE: $crate::ze_structure_type_t = $stype;
            })?

            impl Default for $type {
                fn default() -> Self {
                    // SAFETY: every field is an integer, a raw pointer or an aggregate of them.
                    Self { $(stype: $stype,)? ..unsafe { std::mem::zeroed() } }
                }
            }
        )*

        pub(crate) const STRUCTURES: &[$crate::Belief] = &[$(
            $crate::Belief::Value(concat!("sizeof(", stringify!($type), ")"), size_of::<$type>() as u64),
            $(
                $crate::Belief::Value(
                    concat!("offsetof(", stringify!($type), ", ", stringify!($field), ")"),
                    std::mem::offset_of!($type, $field) as u64,
                ),
                $crate::Belief::Field(stringify!($type), stringify!($field), stringify!($field_type)),
            )*
        )*];
    };
}
