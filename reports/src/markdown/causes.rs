//! The causes in the job summary: a table of them all, then one example of each in full.

use std::io::{self, Write};

use super::{MAX_IN_FULL, code_block, rest, table};
use crate::findings::Finding;
use crate::terminal::{self, Style};
use crate::{Cause, Report};

pub(super) fn write(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    let causes = report.causes();
    let row = |cause: &Cause| {
        let example = report.example(cause);
        [
            cause.count.to_string(),
            cause.unexpected.to_string(),
            cause.title.clone(),
            if cause.known { "yes" } else { "no" }.to_owned(),
            format!("{} on {}", example.case, example.target),
        ]
    };
    let header = [
        "Failures",
        "Unexpected",
        "Cause",
        "Known finding",
        "Example",
    ];
    table(out, "Causes", header, causes.iter().map(row))?;

    // A pass or a skip that an expectation forbids has no cause.
    let others = report.unexpected().into_iter();
    let others = others
        .filter(|it| !it.status.is_failure())
        .map(|it| (it, None));
    let unexpected = causes.iter().filter(|cause| cause.unexpected > 0);
    let (known, new): (Vec<_>, Vec<_>) = unexpected.partition(|cause| cause.known);
    let example = |cause: &Cause| {
        let finding = cause.known.then(|| Finding::named(&cause.id)).flatten();
        (report.example(cause), finding)
    };
    let results = new.into_iter().map(example).chain(others);
    let results = Vec::from_iter(results.chain(known.into_iter().map(example)));
    if !results.is_empty() {
        writeln!(out, "## Unexpected results, one for each cause\n")?;
    }
    for &(result, finding) in results.iter().take(MAX_IN_FULL) {
        let rule = report.rule(&result.rule);
        code_block(
            out,
            &terminal::explained(result, rule, finding, Style::Plain),
        )?;
    }
    rest(out, results.len().saturating_sub(MAX_IN_FULL))
}
