//! A selftest, as people read it.

use std::collections::BTreeSet;

use memcts_reports::terminal::printable;
use memcts_text::count;

use crate::Plantable;
use crate::findings::{Exercise, Findings};
use crate::hunt::Hunted;

/// How many of a fault's catches are named, unless all are asked for.
const NAMED: usize = 3;

pub fn listing(faults: &[Plantable]) -> String {
    let width = faults
        .iter()
        .map(|fault| fault.name.len())
        .max()
        .unwrap_or(0);
    let line = |fault: &Plantable| format!("{:<width$}  {}\n", fault.name, fault.description);
    faults.iter().map(line).collect()
}

pub fn fault(Hunted { fault, catches }: &Hunted, verbose: bool) -> String {
    let name = fault.name;
    let catches = match catches {
        Err(why) => return format!("n/a      {name}: {why}\n"),
        Ok(none) if none.is_empty() => return format!("SURVIVED {name}: {}\n", fault.description),
        Ok(catches) => catches,
    };
    let mut text = format!("caught   {name}\n");
    let named = if verbose { catches.len() } else { NAMED };
    for catch in catches.iter().take(named) {
        text += &format!("           {:<7} {}\n", catch.status, catch.case);
        if verbose {
            text += &format!(
                "                   on {}: {}\n",
                catch.target,
                printable(catch.reason())
            );
        }
    }
    if catches.len() > named {
        text += &format!("           and {} more\n", catches.len() - named);
    }
    if verbose {
        let missed = |rule: &&&str| !catches.iter().any(|catch| catch.rule == **rule);
        for rule in fault.breaks.iter().filter(missed) {
            text += &format!("           no case of {rule} failed\n");
        }
    }
    text
}

pub fn summary(findings: &Findings, verbose: bool) -> String {
    let survivors = findings.survivors();
    let [exercised, unexercised, inapplicable] = [
        Exercise::Exercised,
        Exercise::Unexercised,
        Exercise::NotApplicable,
    ]
    .map(|status| findings.rules_that_are(status));
    let failed = findings.failed_without_fault.iter();
    let mut text = section(
        "These fail with no fault, so they catch nothing",
        failed.map(|failed| format!("{} on {}", failed.case, failed.target)),
    );
    let not_run = findings
        .not_run
        .iter()
        .map(|it| format!("on {}: {}", it.target, printable(&it.reason)));
    text += &section(
        "Some cases were not run, so faults may have escaped them",
        not_run.collect::<BTreeSet<_>>(),
    );
    if verbose {
        text += &section("No fault made these cases fail", &findings.never_failed);
    }
    text += &section(
        "These rules cannot be exercised on these targets",
        &inapplicable,
    );
    text += &section(
        "No fault exercises these rules; plant one for each",
        &unexercised,
    );
    text += &section(
        "These faults survived; add a case that covers the whole kind",
        &survivors,
    );

    let applied = findings.faults.len();
    text += &format!(
        "\n{} of {} caught, {} not applicable",
        applied - survivors.len(),
        count(applied, "fault"),
        findings.not_applicable.len(),
    );
    if !findings.rules.is_empty() {
        let rules = count(exercised.len() + unexercised.len(), "rule");
        text += &format!(
            "; {} of {rules} exercised, {} not applicable",
            exercised.len(),
            inapplicable.len()
        );
    }
    text + "\n"
}

fn section(heading: &str, items: impl IntoIterator<Item = impl std::fmt::Display>) -> String {
    let lines: String = items
        .into_iter()
        .map(|item| format!("  {item}\n"))
        .collect();
    if lines.is_empty() {
        lines
    } else {
        format!("\n{heading}:\n{lines}")
    }
}
