//! The `#[case]` attribute. Use it through `memcts_harness`, which documents it.
//!
//! The attribute leaves the function as it is, and registers beside it one loop per `#[each]`
//! parameter that builds a `Case` for every combination.

mod expand;
mod options;
mod signature;

use proc_macro::TokenStream;
use quote::quote;

/// Declares a case.
#[proc_macro_attribute]
pub fn case(attribute: TokenStream, item: TokenStream) -> TokenStream {
    expand::case(quote!(::memcts_harness), attribute.into(), item.into()).into()
}

/// Declares a case in a crate that depends on `memcts` alone. The options are those of
/// `memcts::harness::case`.
#[proc_macro_attribute]
pub fn prelude_case(attribute: TokenStream, item: TokenStream) -> TokenStream {
    expand::case(quote!(::memcts::harness), attribute.into(), item.into()).into()
}
