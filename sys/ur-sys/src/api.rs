//! The table of entry points, as a trait.

use crate::types::*;

macro_rules! declare_api {
    ($(fn $name:ident($($argument:ident: $type:ty),*);)*) => {
        /// Names one function of [`Api`].
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[non_exhaustive]
        pub enum EntryPoint {
            $(#[doc = concat!("[`Api::", stringify!($name), "`]")] $name,)*
        }

        impl EntryPoint {
            /// Every entry point; `entry as usize` is its index here.
            pub const ALL: &[Self] = &[$(Self::$name),*];

            /// The C symbol.
            pub const fn name(self) -> &'static str {
                match self {
                    $(Self::$name => stringify!($name),)*
                }
            }
        }

        /// The UR entry points, and the three of our extension.
        ///
        /// A method that is not overridden forwards to [`beneath`](Self::beneath), and with nothing
        /// there returns `UR_RESULT_ERROR_UNSUPPORTED_FEATURE`.
        #[allow(clippy::too_many_arguments)]
        pub trait Api: Send + Sync {
            /// The table under this one, if this one is a layer.
            fn beneath(&self) -> Option<&dyn Api> {
                None
            }

            /// Whether `entry` exists. A missing entry point is a missing capability.
            fn provides(&self, entry: EntryPoint) -> bool {
                self.beneath().is_some_and(|api| api.provides(entry))
            }

            /// Why `entry` is not provided although the library exports it, if that is so.
            fn why_switched_off(&self, entry: EntryPoint) -> Option<&str> {
                self.beneath()?.why_switched_off(entry)
            }

            /// If `result` says that the call never reached the library, because the library's
            /// [headers](crate::headers) disagree with what it was given: the reason.
            fn why_withheld(&self, result: ur_result_t) -> Option<&str> {
                self.beneath()?.why_withheld(result)
            }

            $(
                #[doc = concat!("Calls `", stringify!($name), "`.")]
                ///
                /// # Safety
                /// The arguments must meet the C function's contract.
                unsafe fn $name(&self, $($argument: $type),*) -> ur_result_t {
                    match self.beneath() {
                        // SAFETY: the caller's promise covers the same call one layer down.
                        Some(api) => unsafe { api.$name($($argument),*) },
                        None => UR_RESULT_ERROR_UNSUPPORTED_FEATURE,
                    }
                }
            )*
        }
    };
}

crate::for_entry_points!(declare_api);
