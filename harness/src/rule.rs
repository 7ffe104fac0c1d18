//! Rules: what a runtime must do, and who says so.

use memcts_reports::Basis;

/// One promise that cases check. Declare it with [`rule!`](crate::rule!).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Rule {
    id: &'static str,
    basis: Basis,
    documentation: &'static str,
    sources: &'static [&'static str],
}

impl Rule {
    #[doc(hidden)]
    pub const fn new(
        id: &'static str,
        basis: Basis,
        documentation: &'static str,
        sources: &'static [&'static str],
    ) -> Self {
        assert!(
            is_well_formed(id.as_bytes()),
            "a rule's id is lower-case words joined by `-` and `.`, as in `phys-mem.close-is-release`"
        );
        assert!(
            !documentation.is_empty(),
            "state the rule in a `///` comment above its name"
        );
        assert!(
            !sources.is_empty() || !matches!(basis, Basis::Spec | Basis::Design),
            "a rule of basis Spec or Design needs its source, after the basis"
        );
        Self {
            id,
            basis,
            documentation,
            sources,
        }
    }

    /// The stable name, such as `phys-mem.close-is-release`.
    pub const fn id(&self) -> &'static str {
        self.id
    }

    /// Who promises it, which decides whether breaking it is a failure.
    pub const fn basis(&self) -> Basis {
        self.basis
    }

    /// The promise, on one line.
    pub fn statement(&self) -> String {
        one_line(self.documentation)
    }

    /// Where the promise is written down.
    pub const fn sources(&self) -> &'static [&'static str] {
        self.sources
    }

    /// The rule as reports describe it.
    pub fn describe(&self) -> memcts_reports::Rule {
        memcts_reports::Rule::new(
            self.id,
            self.basis,
            self.statement(),
            self.sources.iter().copied(),
        )
    }
}

const fn is_well_formed(id: &[u8]) -> bool {
    let mut index = 0;
    while index < id.len() {
        if !matches!(id[index], b'a'..=b'z' | b'0'..=b'9' | b'-' | b'.') {
            return false;
        }
        index += 1;
    }
    !id.is_empty()
}

/// Joins the lines of a doc comment.
pub(crate) fn one_line(documentation: &str) -> String {
    let words: Vec<_> = documentation.split_whitespace().collect();
    words.join(" ")
}

/// A rule, and the module that declares it.
#[doc(hidden)]
pub struct Declaration {
    pub module: &'static str,
    pub rule: Rule,
}

inventory::collect!(Declaration);

/// Declares rules, each as a constant of type [`Rule`]. The doc comment is the rule's statement;
/// then come its id, its [`Basis`] and its sources.
///
/// ```
/// memcts_harness::rule! {
///     /// Close gives up one reference; it does not destroy a retained object.
///     pub CLOSE_IS_RELEASE = "phys-mem.close-is-release", Design,
///         "https://github.com/intel/llvm/pull/22092";
///
///     /// Cycles of get, open, close and put leak nothing.
///     pub NO_LEAK = "phys-mem.no-leak", Hygiene;
/// }
/// assert_eq!(NO_LEAK.statement(), "Cycles of get, open, close and put leak nothing.");
/// ```
///
/// A vendor must be able to look up what it is held to, so this does not compile:
///
/// ```compile_fail,E0080
/// memcts_harness::rule! {
///     /// Close gives up one reference.
///     pub CLOSE_IS_RELEASE = "phys-mem.close-is-release", Spec;
/// }
/// ```
#[macro_export]
macro_rules! rule {
    ($(
        $(#[doc = $line:expr])*
        $visibility:vis $name:ident = $id:literal, $basis:ident $(, $source:expr)* $(,)?;
    )*) => {$(
        $(#[doc = $line])*
        $visibility const $name: $crate::Rule = $crate::Rule::new(
            $id,
            $crate::Basis::$basis,
            ::core::concat!($($line, "\n"),*),
            &[$($source),*],
        );
        $crate::__private::inventory::submit! {
            $crate::__private::Declaration { module: ::core::module_path!(), rule: $name }
        }
    )*};
}
