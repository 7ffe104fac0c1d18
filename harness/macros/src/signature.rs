//! The parameters and documentation of a case's function.

use syn::{Error, Expr, FnArg, Ident, ItemFn, Meta, Pat, PatType, ReturnType, Type};

/// What the harness passes for one parameter.
pub enum CaseParameter {
    Device,
    Peer,
    Each(Box<Each>),
}

/// A parameter that multiplies the case.
pub struct Each {
    pub name: Ident,
    pub ty: Type,
    pub values: Expr,
}

/// Classifies the parameters and removes their `#[each]` attributes, which rustc does not know.
pub fn take_parameters(function: &mut ItemFn) -> syn::Result<Vec<CaseParameter>> {
    // Every attribute must go even when one parameter is wrong, or rustc adds errors of its own.
    let parameters: Vec<_> = function.sig.inputs.iter_mut().map(take_parameter).collect();
    let signature = &function.sig;
    if signature.asyncness.is_some() || !signature.generics.params.is_empty() {
        let message = "a case is a plain function; to vary it, add an `#[each(..)]` parameter";
        return Err(Error::new_spanned(signature, message));
    }
    if matches!(signature.output, ReturnType::Default) {
        let message = "a case returns `Outcome` or `Outcome<Observation>`";
        return Err(Error::new_spanned(signature, message));
    }
    parameters.into_iter().collect()
}

fn take_parameter(argument: &mut FnArg) -> syn::Result<CaseParameter> {
    let FnArg::Typed(PatType { attrs, pat, ty, .. }) = argument else {
        return Err(Error::new_spanned(argument, "a case is a free function"));
    };
    if let Some(index) = attrs.iter().position(|each| each.path().is_ident("each")) {
        let values = attrs.remove(index).parse_args()?;
        let Pat::Ident(name) = &**pat else {
            let message = "give this parameter a plain name, so that the options can use it";
            return Err(Error::new_spanned(pat, message));
        };
        let (name, ty) = (name.ident.clone(), (**ty).clone());
        return Ok(CaseParameter::Each(Box::new(Each { name, ty, values })));
    }
    match referent(ty) {
        Some(name) if name == "Device" => Ok(CaseParameter::Device),
        Some(name) if name == "Peer" => Ok(CaseParameter::Peer),
        _ => Err(Error::new_spanned(
            ty,
            "a case takes `&Device`, `&Peer`, or a parameter marked `#[each(values)]`",
        )),
    }
}

/// The `T` of `&T` or `&path::T`.
fn referent(ty: &Type) -> Option<&Ident> {
    let Type::Reference(reference) = ty else {
        return None;
    };
    match &*reference.elem {
        Type::Path(ty) => ty.path.segments.last().map(|segment| &segment.ident),
        _ => None,
    }
}

/// The lines of the function's doc comment.
pub fn documentation(function: &ItemFn) -> syn::Result<Vec<&Expr>> {
    let lines: Vec<_> = function
        .attrs
        .iter()
        .filter_map(|attribute| match &attribute.meta {
            Meta::NameValue(doc) if doc.path.is_ident("doc") => Some(&doc.value),
            _ => None,
        })
        .collect();
    if lines.is_empty() {
        let message = "say what this case does in a `///` comment; `memcts explain` prints it";
        return Err(Error::new_spanned(&function.sig.ident, message));
    }
    Ok(lines)
}
