//! What stands between the brackets of `#[case(..)]`.

use proc_macro2::{Span, TokenStream};
use syn::parse::Parser;
use syn::{Error, Expr, Ident, Token, parse_quote};

/// Options that need a value, each with an example of one.
const VALUED: [(&str, &str); 6] = [
    ("rule", "CLOSE_IS_RELEASE"),
    ("needs", "[IpcEvent]"),
    ("lacks", "[IpcEvent]"),
    ("steps", "move || history.lines()"),
    ("when", "size.is_large()"),
    ("source", "\"https://..\""),
];

/// Options that mean `true` when they stand alone.
const FLAGS: [&str; 3] = ["validation", "undefined", "large"];

/// The options of one case, in the order written.
pub struct CaseOptions(Vec<(Ident, Expr)>);

impl CaseOptions {
    pub fn parse(tokens: TokenStream) -> syn::Result<Self> {
        let mut options = Self(Vec::new());
        syn::meta::parser(|meta| {
            let name = meta.path.require_ident()?.clone();
            let example = VALUED.iter().find(|(known, _)| name == known);
            if example.is_none() && !FLAGS.iter().any(|known| name == known) {
                let known: Vec<_> = VALUED.iter().map(|(name, _)| *name).chain(FLAGS).collect();
                let known = known.join(", ");
                return Err(meta.error(format!("unknown option `{name}`; a case takes {known}")));
            }
            if options.get(&name.to_string()).is_some() {
                return Err(meta.error(format!("`{name}` is given twice")));
            }
            let value = match example {
                _ if meta.input.peek(Token![=]) => meta.value()?.parse()?,
                None => parse_quote!(true),
                Some((_, example)) => {
                    let cure = format!("`{name}` needs a value, as in `{name} = {example}`");
                    return Err(meta.error(cure));
                }
            };
            options.0.push((name, value));
            Ok(())
        })
        .parse2(tokens)?;
        Ok(options)
    }

    pub fn get(&self, name: &str) -> Option<&Expr> {
        self.iter()
            .find(|(key, _)| key == name)
            .map(|(_, value)| value)
    }

    pub fn rule(&self) -> syn::Result<&Expr> {
        self.get("rule").ok_or_else(|| {
            Error::new(
                Span::call_site(),
                "every case checks a rule: write `#[case(rule = NAME)]`, and declare NAME with `rule!`",
            )
        })
    }

    pub fn iter(&self) -> impl Iterator<Item = &(Ident, Expr)> {
        self.0.iter()
    }
}
