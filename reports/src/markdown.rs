//! The Markdown job summary. Its lists are cut short, because GitHub drops a summary over 1 MiB.

mod causes;

use std::collections::BTreeSet;
use std::io::{self, Write};

use memcts_text::{count, markdown};

use crate::nights::Lasting;
use crate::terminal;
use crate::text::{brief, date_and_time};
use crate::{Change, Report, Status};

const MAX_ROWS: usize = 50;
const MAX_IN_FULL: usize = 20;
const MAX_LINES_IN_FULL: usize = 60;

pub(crate) fn write(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    writeln!(out, "# memcts: {}\n", report.headline().to_lowercase())?;
    writeln!(
        out,
        "{} on {}.\n",
        report.tally(),
        count(report.targets.len(), "target")
    )?;
    if let Some(labels) = report.labels() {
        writeln!(out, "**Labels:** {}\n", markdown::escape(&brief(&labels)))?;
    }
    if let Some(modes) = report.queue_modes() {
        writeln!(out, "**Queues:** {modes}\n")?;
    }
    if let Some(faults) = report.planted_faults() {
        writeln!(
            out,
            "**Planted fault:** {}\n",
            markdown::escape(&brief(&faults))
        )?;
    }
    table(
        out,
        "Missing",
        ["What"],
        report.gaps.iter().map(|gap| [gap]),
    )?;
    let row = |(reason, cases): (&str, usize)| [cases.to_string(), reason.to_owned()];
    let unchecked = report.unchecked().into_iter().map(row);
    table(
        out,
        "Could not be checked",
        ["Results", "Reason"],
        unchecked,
    )?;
    changes(report, out)?;
    for (heading, list) in report.lasting() {
        table(
            out,
            heading,
            Lasting::HEADER,
            list.iter().map(Lasting::cells),
        )?;
    }
    causes::write(report, out)?;

    let header = [
        "Target",
        "Device",
        "Driver",
        "UR",
        "Pass",
        "Unexpected",
        "Known failures",
        "Skip",
        "Observed",
    ];
    let targets = report.tallies().into_iter().map(|(target, tally)| {
        let simulated = if target.simulated { " (simulated)" } else { "" };
        [
            target.id.clone(),
            target.device.clone() + simulated,
            target.driver.clone(),
            target.ur_release.clone(),
            tally.of(Status::Pass).to_string(),
            tally.unexpected().to_string(),
            tally.known_failures().to_string(),
            tally.of(Status::Skip).to_string(),
            tally.of(Status::Observed).to_string(),
        ]
    });
    table(out, "Targets", header, targets)?;
    let builds = BTreeSet::from_iter(report.targets.iter().flat_map(|target| &target.builds));
    let builds = builds
        .into_iter()
        .map(|it| [&it.file, it.kind.name(), &it.id]);
    table(out, "Builds", ["File", "Identified by", "Id"], builds)?;

    let unused = report.unused_expectations().into_iter();
    let unused = unused.map(|entry| [&entry.location, &entry.selects]);
    let heading = "Expectations that match nothing";
    table(out, heading, ["Entry", "Selects"], unused)?;
    let skips = report.skips().into_iter().map(row);
    table(out, "Skipped", ["Results", "Reason"], skips)?;
    for benchmark in report.benchmarks.iter().take(MAX_ROWS) {
        code_block(out, &terminal::benchmark(benchmark))?;
    }
    Ok(())
}

fn changes(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    let Some(comparison) = &report.comparison else {
        return Ok(());
    };
    let since = match comparison.since {
        0 => "the earlier report".to_owned(),
        seconds => date_and_time(seconds),
    };
    writeln!(
        out,
        "{} since {since}.\n",
        count(comparison.changes.len(), "change")
    )?;
    comparison.by_kind().try_for_each(|(kind, changes)| {
        let header = ["What", "Target", "Before", "Now"];
        table(
            out,
            kind.heading(),
            header,
            changes.iter().map(Change::cells),
        )
    })
}

fn rest(out: &mut dyn Write, more: usize) -> io::Result<()> {
    match more {
        0 => Ok(()),
        _ => writeln!(out, "And {more} more in report.html.\n"),
    }
}

fn table<const N: usize>(
    out: &mut dyn Write,
    heading: &str,
    header: [&str; N],
    rows: impl ExactSizeIterator<Item = [impl AsRef<str>; N]>,
) -> io::Result<()> {
    let length = rows.len();
    if length == 0 {
        return Ok(());
    }
    let rows: Vec<_> = rows
        .take(MAX_ROWS)
        .map(|row| row.map(|cell| brief(cell.as_ref())).to_vec())
        .collect();
    writeln!(out, "## {heading}\n\n{}", markdown::table(&header, &rows))?;
    rest(out, length.saturating_sub(MAX_ROWS))
}

/// Writes the first lines of `text` as a fenced block. Its last line is a rerun command, so it is
/// always written, and whole.
fn code_block(out: &mut dyn Write, text: &str) -> io::Result<()> {
    let fence = markdown::backticks(text, 3);
    let mut lines = text.lines();
    let last = lines.next_back().unwrap_or_default();
    writeln!(out, "{fence}text")?;
    lines
        .take(MAX_LINES_IN_FULL)
        .try_for_each(|line| writeln!(out, "{}", brief(line)))?;
    let last = if last.len() > 4096 {
        brief(last)
    } else {
        last.to_owned()
    };
    writeln!(out, "{last}\n{fence}\n")
}
