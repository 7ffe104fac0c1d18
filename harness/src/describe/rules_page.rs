//! docs/rules.md.

use std::collections::BTreeMap;

use memcts_text::count;

use super::explain::meaning;
use crate::{Basis, Case, Catalog, Rule};

const INTRODUCTION: &str = "\
# Rules

<!-- Generated from the suites: cargo run -- generate rules > docs/rules.md -->

Every case checks one rule, and every rule states its basis: who makes the promise.
`memcts explain CASE|RULE` prints the same facts for one case or rule.

| Basis | Meaning | Rules |
|---|---|---|
";

const BASES: [Basis; 5] = [
    Basis::Spec,
    Basis::Design,
    Basis::Hygiene,
    Basis::Reference,
    Basis::Unspecified,
];

impl Catalog {
    /// Every rule with its basis, sources and cases, as Markdown.
    pub fn rules_page(&self) -> String {
        let mut page = INTRODUCTION.to_owned();
        for basis in BASES {
            let rules = self.rules().iter().filter(|rule| rule.basis() == basis);
            page += &format!("| `{basis}` | {} | {} |\n", meaning(basis), rules.count());
        }
        let area = |rule: &Rule| rule.id().split('.').next().unwrap_or_default();
        for rules in self.rules().chunk_by(|a, b| area(a) == area(b)) {
            page += &format!("\n## {}\n", area(&rules[0]));
            page.extend(rules.iter().map(|rule| section(self, rule)));
        }
        page
    }
}

fn section(catalog: &Catalog, rule: &Rule) -> String {
    let mut text = format!(
        "\n### {}\n\n{}\n\nBasis: `{}`.",
        rule.id(),
        rule.statement(),
        rule.basis()
    );
    if !rule.sources().is_empty() {
        let sources: Vec<_> = rule.sources().iter().map(|source| link(source)).collect();
        text += &format!(" Source: {}", sources.join(", "));
    }
    text += "\n\n";

    let mut functions = BTreeMap::<String, Vec<&Case>>::new();
    for case in catalog.cases_of(rule) {
        functions.entry(case.function()).or_default().push(case);
    }
    for (function, cases) in functions {
        let (name, variants) = match cases.as_slice() {
            [only] => (only.id(), String::new()),
            _ => (
                function.as_str(),
                format!(" ({})", count(cases.len(), "case")),
            ),
        };
        let bug = cases[0]
            .source()
            .map(|source| format!(" Bug: {}", link(source)));
        text += &format!(
            "- `{name}`{variants}: {}{}\n",
            cases[0].description(),
            bug.unwrap_or_default()
        );
    }
    text
}

fn link(source: &str) -> String {
    if source.starts_with("https://") && !source.contains(' ') {
        format!("<{source}>")
    } else {
        source.to_owned()
    }
}
