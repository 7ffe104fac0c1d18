//! `memcts list`.

use memcts_fixtures::Capability;
use memcts_reports::{Rule, SCHEMA};
use serde::Serialize;

use crate::console;
use crate::{Basis, Case, Error, Filter, Product};

/// List the cases and their rules; needs no device
#[derive(Debug, clap::Args)]
pub struct ListCommand {
    #[command(flatten)]
    filter: Filter,

    /// Print JSON
    #[arg(long)]
    json: bool,
}

#[derive(Serialize)]
struct Listing<'a> {
    schema: u32,
    cases: Vec<Listed<'a>>,
    rules: Vec<Rule>,
}

#[derive(Serialize)]
struct Listed<'a> {
    id: &'a str,
    rule: &'a str,
    basis: Basis,
    description: String,
    needs: Vec<&'a str>,
    lacks: Vec<&'a str>,
    large: bool,
    undefined: bool,
    validation: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    source: Option<&'a str>,
}

impl ListCommand {
    /// Prints the cases.
    pub fn execute(self, product: &Product) -> Result<(), Error> {
        let catalog = (product.catalog)();
        let cases = self.filter.select(&catalog)?;
        if self.json {
            let rules = catalog.rules().iter();
            let used = rules.filter(|rule| cases.iter().any(|case| case.rule().id() == rule.id()));
            console::print_json(&Listing {
                schema: SCHEMA,
                cases: cases.iter().map(|case| listed(case)).collect(),
                rules: used.map(|rule| rule.describe()).collect(),
            })
        } else {
            let width = cases.iter().map(|case| case.id().len()).max().unwrap_or(0);
            console::print(
                cases
                    .iter()
                    .map(|case| line(case, width))
                    .collect::<String>(),
            )
        }
    }
}

fn listed(case: &Case) -> Listed<'_> {
    let names = |all: &[Capability]| all.iter().map(|capability| capability.name()).collect();
    Listed {
        id: case.id(),
        rule: case.rule().id(),
        basis: case.rule().basis(),
        description: case.description(),
        needs: names(case.needs()),
        lacks: names(case.lacks()),
        large: case.is_large(),
        undefined: case.is_undefined(),
        validation: case.needs_validation(),
        source: case.source(),
    }
}

fn line(case: &Case, width: usize) -> String {
    let (id, rule) = (case.id(), case.rule());
    let large = if case.is_large() { "  [large]" } else { "" };
    let undefined = if case.is_undefined() {
        "  [undefined]"
    } else {
        ""
    };
    format!(
        "{id:<width$}  {} ({}){large}{undefined}\n",
        rule.id(),
        rule.basis()
    )
}
