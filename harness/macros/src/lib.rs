//! The `#[case]` attribute. Use it through `memcts_harness`, which documents it.
//!
//! The attribute leaves the function as it is, and registers beside it one loop per `#[each]`
//! parameter that builds a `Case` for every combination.

mod expand;
mod options;
mod signature;

use proc_macro::TokenStream;

/// Declares a case.
#[proc_macro_attribute]
pub fn case(attribute: TokenStream, item: TokenStream) -> TokenStream {
    expand::case(attribute.into(), item.into()).into()
}
