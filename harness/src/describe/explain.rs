//! `memcts explain`.

use memcts_fixtures::Capability;
use memcts_reports::findings::Finding;
use memcts_reports::program::hint;
use memcts_reports::terminal;

use crate::console::{self, field};
use crate::{Basis, Case, Catalog, Error, Product, Rule, closest};

/// Say what a case or rule checks, where the rule comes from, and which known bugs break it
#[derive(Debug, clap::Args)]
pub struct ExplainCommand {
    /// The id of a case (its parameters may be left off), of a rule or of a finding; or a SYCL or UR function
    #[arg(value_name = "CASE|RULE|FINDING|FUNCTION")]
    name: String,
}

impl ExplainCommand {
    /// What the user asks about.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Prints the explanation.
    pub fn execute(self, product: &Product) -> Result<(), Error> {
        let catalog = (product.catalog)();
        // A trial's name under `cargo test` ends in its target.
        let name = self.name.split('@').next().unwrap_or_default();
        let text = if let Some(rule) = catalog.rules().iter().find(|rule| rule.id() == name) {
            let findings = Finding::all().filter(|it| it.rules.iter().any(|id| id == name));
            let cases = list("cases", catalog.cases_of(rule).map(Case::id));
            explain_rule(rule) + &cases + &titles(findings)
        } else if let Some(finding) = Finding::named(name) {
            terminal::finding(finding)
        } else {
            let cases = find_cases(&catalog, name)?;
            explain_cases(&cases) + &findings_of(&cases)
        };
        console::print(text)
    }
}

/// The case called `name`, or the cases of the one function that it points to.
fn find_cases<'a>(catalog: &'a Catalog, name: &str) -> Result<Vec<&'a Case>, Error> {
    let matching = |test: &dyn Fn(&Case) -> bool| {
        let cases: Vec<_> = catalog.cases().iter().filter(|case| test(case)).collect();
        (!cases.is_empty()).then_some(cases)
    };
    let cases = catalog
        .case(name)
        .map(|case| vec![case])
        .or_else(|| matching(&|case| case.function() == name))
        .or_else(|| matching(&|case| case.id().contains(name)))
        .unwrap_or_default();
    let mut functions: Vec<_> = cases.iter().map(|case| case.function()).collect();
    functions.dedup();
    match functions.as_slice() {
        [_] => Ok(cases),
        [] => {
            let functions: Vec<_> = catalog.cases().iter().map(Case::function).collect();
            let cases = catalog
                .cases()
                .iter()
                .map(Case::id)
                .chain(functions.iter().map(String::as_str));
            let rules = catalog.rules().iter().map(|rule| -> &str { rule.id() });
            let findings = Finding::all().map(|finding| -> &str { &finding.id });
            let near = closest(name, cases.chain(rules).chain(findings));
            let guess = near
                .map(|near| format!("did you mean `{near}`? "))
                .unwrap_or_default();
            Err(Error::new(
                format!("there is no case or rule {name:?}"),
                guess + &hint("list") + " shows both",
            ))
        }
        [first, second, ..] => Err(Error::new(
            format!(
                "{name:?} could mean {} things, such as {first} and {second}",
                functions.len()
            ),
            format!(
                "give more of the id; {} shows what matches",
                hint("list FILTER")
            ),
        )),
    }
}

fn explain_cases(cases: &[&Case]) -> String {
    let first = cases[0];
    let name = if cases.len() == 1 {
        first.id().to_owned()
    } else {
        first.function()
    };
    let mut text = format!("case {name}\n{}", field("does", &first.description()));
    let shared = |of: fn(&Case) -> &[Capability]| {
        let by_all = of(first)
            .iter()
            .filter(|c| cases.iter().all(|case| of(case).contains(c)));
        let names: Vec<_> = by_all.map(|capability| capability.name()).collect();
        (!names.is_empty()).then(|| names.join(", "))
    };
    text.extend(shared(Case::needs).map(|names| field("needs", &names)));
    text.extend(
        shared(Case::lacks).map(|names| field("needs", &format!("a target without {names}"))),
    );
    let mut note = |holds: fn(&Case) -> bool, note| {
        text.extend(
            cases
                .iter()
                .all(|case| holds(case))
                .then(|| field("runs", note)),
        );
    };
    note(Case::is_large, "only under --large");
    note(
        Case::needs_validation,
        "with UR's parameter validation layer on",
    );
    note(
        Case::is_undefined,
        "on a real device only under --probe-undefined, unless the library promises the outcome",
    );
    text.extend(first.source().map(|source| field("bug", source)));
    let (file, line) = first.location();
    text += &field("code", &format!("{file}:{line}"));
    if cases.len() > 1 {
        text += &list("cases", cases.iter().map(|case| case.id()));
    } else {
        text += &list("steps", first.steps().iter().map(String::as_str));
    }

    let mut rules: Vec<_> = cases.iter().map(|case| case.rule()).collect();
    rules.sort_by_key(|rule| rule.id());
    rules.dedup();
    rules
        .into_iter()
        .fold(text, |text, rule| text + "\n" + &explain_rule(rule))
}

/// The findings that make these cases fail on some library: in full, unless that would take pages.
fn findings_of(cases: &[&Case]) -> String {
    const MOST_IN_FULL: usize = 5;
    let concerns = |it: &&Finding| cases.iter().any(|case| it.concerns(case.id()));
    let findings = Vec::from_iter(Finding::all().filter(concerns));
    if findings.len() > MOST_IN_FULL {
        return titles(findings.into_iter());
    }
    let in_full = |finding| format!("\n{}", terminal::finding(finding));
    findings.into_iter().map(in_full).collect()
}

fn titles<'a>(findings: impl Iterator<Item = &'a Finding>) -> String {
    let lines = Vec::from_iter(findings.map(|it| format!("{}: {}", it.id, it.title)));
    list("findings", lines.iter().map(String::as_str))
}

fn explain_rule(rule: &Rule) -> String {
    let basis = format!("{}: {}", rule.basis(), meaning(rule.basis()));
    format!("rule {}\n", rule.id())
        + &field("says", &rule.statement())
        + &field("basis", &basis)
        + &list("source", rule.sources().iter().copied())
}

/// An item per line, with the label on the first.
fn list<'a>(mut label: &str, items: impl Iterator<Item = &'a str>) -> String {
    items
        .map(|item| field(std::mem::take(&mut label), item))
        .collect()
}

/// Who promises a rule of this basis, and what comes of breaking it.
pub fn meaning(basis: Basis) -> &'static str {
    match basis {
        Basis::Spec => "UR's specification says so; breaking it fails",
        Basis::Design => {
            "the SYCL extension above UR, or a merged upstream change, says so; breaking it fails"
        }
        Basis::Hygiene => "a valid program meets no leak, crash or hang; breaking it fails",
        Basis::Reference => {
            "only the reference implementation promises it; it fails there, and is observed elsewhere"
        }
        Basis::Unspecified => {
            "nobody promises it; it is observed and compared between runs, never failed"
        }
    }
}
