//! The code that registers a case.

use proc_macro2::{Span, TokenStream};
use quote::{quote, quote_spanned};
use syn::ext::IdentExt;
use syn::spanned::Spanned;
use syn::{Expr, Ident, ItemFn};

use crate::options::CaseOptions;
use crate::signature::{self, CaseParameter, Each};

/// `harness` is the path by which the author's crate reaches `memcts_harness`.
pub fn case(harness: TokenStream, attribute: TokenStream, item: TokenStream) -> TokenStream {
    let mut function: ItemFn = match syn::parse2(item) {
        Ok(function) => function,
        Err(error) => return error.into_compile_error(),
    };
    match registration(harness, attribute, &mut function) {
        Ok(registration) => quote!(#function #registration),
        Err(error) => {
            let error = error.into_compile_error();
            quote!(#[allow(dead_code)] #function #error)
        }
    }
}

fn registration(
    harness: TokenStream,
    attribute: TokenStream,
    function: &mut ItemFn,
) -> syn::Result<TokenStream> {
    let parameters = signature::take_parameters(function)?;
    let options = CaseOptions::parse(attribute)?;
    let documentation = signature::documentation(function)?;
    let each: Vec<&Each> = parameters
        .iter()
        .filter_map(|parameter| match parameter {
            CaseParameter::Each(each) => Some(&**each),
            _ => None,
        })
        .collect();
    let names: Vec<_> = each.iter().map(|each| &each.name).collect();

    let [definition, cases, value] = ["definition", "cases", "value"].map(hidden);
    let rule = with_copies(&names, options.rule()?);
    let body = body(function, &parameters, &names);
    let peers = parameters
        .iter()
        .filter(|p| matches!(p, CaseParameter::Peer))
        .count();
    let peers = (peers > 0).then(|| quote!(.peers(#peers)));
    let settings = options.iter().filter_map(|(name, value)| {
        let value = with_copies(&names, value);
        match name.to_string().as_str() {
            "rule" | "when" => None,
            "needs" | "lacks" => Some(quote!(.#name({ use __memcts::Capability::*; #value }))),
            _ => Some(quote!(.#name(#value))),
        }
    });
    let mut code = quote! {
        #cases.push(#definition.case(#rule, #body) #(.param(&#names))* #(#settings)* #peers.build());
    };
    if let Some(when) = options.get("when") {
        let when = with_copies(&names, when);
        code = quote!(if (#when) { #code });
    }
    for (outer, Each { name, ty, values }) in each.iter().enumerate().rev() {
        let values = with_copies(&names[..outer], values);
        let owned = quote_spanned!(ty.span()=> __memcts::owned::<#ty>(#value));
        code = quote!(for #value in (#values) { let #name = #owned; #code });
    }

    let ident = &function.sig.ident;
    let name = ident.unraw().to_string();
    let line = quote_spanned!(ident.span()=> ::core::line!());
    Ok(quote! {
        #[allow(unused_imports, unused_variables, unused_parens, unused_braces, clippy::all)]
        const _: () = {
            use #harness::__private as __memcts;
            __memcts::inventory::submit! {
                __memcts::Definition {
                    module: ::core::module_path!(),
                    name: #name,
                    documentation: ::core::concat!(#(#documentation, "\n"),*),
                    file: ::core::file!(),
                    line: #line,
                    expand: |#definition, #cases| { #code },
                }
            }
        };
    })
}

/// The closure that starts the peers and calls the function.
fn body(function: &ItemFn, parameters: &[CaseParameter], names: &[&Ident]) -> TokenStream {
    let device = hidden("device");
    let arguments = parameters.iter().map(|parameter| match parameter {
        CaseParameter::Device => quote!(#device),
        CaseParameter::Peer => quote!(&#device.peer()?),
        CaseParameter::Each(each) => {
            let name = &each.name;
            quote!(::core::clone::Clone::clone(&#name))
        }
    });
    let name = &function.sig.ident;
    let call = quote_spanned! {function.sig.output.span()=>
        __memcts::CaseReturn::into_observation(self::#name(#(#arguments),*))
    };
    quote!({
        #(let #names = ::core::clone::Clone::clone(&#names);)*
        move |#device: &__memcts::Device| #call
    })
}

/// Evaluates `expression` on copies of the parameters, so that it may consume them.
fn with_copies(names: &[&Ident], expression: &Expr) -> TokenStream {
    if names.is_empty() {
        return quote!(#expression);
    }
    quote!({ #(let #names = ::core::clone::Clone::clone(&#names);)* #expression })
}

/// A variable that the author's expressions cannot see or shadow.
fn hidden(name: &str) -> Ident {
    Ident::new(name, Span::mixed_site())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn mistakes_get_one_error_that_names_the_cure() {
        let good = "#[doc = \"x\"] fn f(gpu: &Device) -> Outcome {}";
        for (attribute, item, cure) in [
            ("", good, "every case checks a rule"),
            ("rule = R, need = [A]", good, "a case takes rule, needs"),
            ("rule = R, rule = S", good, "given twice"),
            ("rule = R, needs", good, "as in `needs = [IpcEvent]`"),
            ("rule = R", "fn f() -> Outcome {}", "`///` comment"),
            ("rule = R", "fn f(gpu: &Device) {}", "returns `Outcome`"),
            ("rule = R", "fn f<T>() -> Outcome {}", "plain function"),
            (
                "rule = R",
                "fn f(n: u32, #[each(A)] a: A) -> Outcome {}",
                "marked `#[each(values)]`",
            ),
            (
                "rule = R",
                "fn f(#[each(A)] (a, b): A) -> Outcome {}",
                "plain name",
            ),
        ] {
            let code =
                case(quote!(), attribute.parse().unwrap(), item.parse().unwrap()).to_string();
            assert_eq!(code.matches("compile_error").count(), 1, "{code}");
            assert!(code.contains(cure), "{code}");
            assert!(!code.contains("# [each"), "{code}");
        }
    }
}
