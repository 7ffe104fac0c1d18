//! Results as text, for a terminal or a log.

mod causes;

use std::borrow::Cow;
use std::io::IsTerminal;

use memcts_text::{Align, columns, count};

use crate::findings::Finding;
use crate::{Benchmark, CaseResult, Report, Rule, Stack, Status, Strip, Verdict};
pub use causes::finding;

/// How many calls, and lines of each log, a failure shows. The report has them all.
const LOG_LINES: usize = 12;

/// How many items a list of the summary shows.
const SHOWN: usize = 25;

/// `text` with control characters spelt out, so that it can neither steer a terminal nor break
/// XML. Line feeds and tabs stay.
pub fn printable(text: &str) -> Cow<'_, str> {
    memcts_text::printable(text)
}

/// As [`printable`], for a place that has room for one line.
pub fn one_line(text: &str) -> Cow<'_, str> {
    memcts_text::one_line(text)
}

/// Whether text carries ANSI colours.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Style {
    /// No escape sequences.
    Plain,
    /// Statuses in colour.
    Colour,
}

impl Style {
    /// Colour if `stream` is a terminal and `NO_COLOR` is not set.
    pub fn of(stream: &impl IsTerminal) -> Self {
        let refused = std::env::var_os("NO_COLOR").is_some_and(|value| !value.is_empty());
        if stream.is_terminal() && !refused {
            Self::Colour
        } else {
            Self::Plain
        }
    }

    fn paint(self, colour: Colour, text: &str) -> String {
        match self {
            Self::Plain => text.to_owned(),
            Self::Colour => format!("\x1b[1;{}m{text}\x1b[0m", colour as u8),
        }
    }
}

#[derive(Clone, Copy)]
enum Colour {
    Red = 31,
    Green = 32,
    Yellow = 33,
    Cyan = 36,
}

fn headline(result: &CaseResult, style: Style) -> String {
    let colour = match result.status {
        _ if result.is_unexpected() => Colour::Red,
        Status::Pass => Colour::Green,
        Status::Observed => Colour::Cyan,
        _ => Colour::Yellow,
    };
    let status = style.paint(colour, &result.status.name().to_uppercase());
    let (case, target) = (one_line(&result.case), one_line(&result.target));
    match result.verdict() {
        Verdict::AsExpected | Verdict::UnexpectedFailure => format!("{status} {case}  on {target}"),
        verdict => format!("{status} {case}  on {target}  ({verdict})"),
    }
}

/// A result in one line, without a line feed: its status, case, target and reason.
pub fn line(result: &CaseResult, style: Style) -> String {
    match result.reason().lines().next() {
        Some(reason) => format!("{}: {}", headline(result, style), one_line(reason)),
        None => headline(result, style),
    }
}

/// A result in full, ending in a line feed: the broken rule, the evidence and the rerun command.
pub fn failure(result: &CaseResult, rule: Option<&Rule>, style: Style) -> String {
    explained(result, rule, None, style)
}

/// As [`failure`], with the documented finding that explains it, if one does.
pub fn explained(
    result: &CaseResult,
    rule: Option<&Rule>,
    finding: Option<&Finding>,
    style: Style,
) -> String {
    let mut text = headline(result, style) + "\n";
    let mut field = |label: &str, value: &str| text += &labelled(label, value);
    match rule {
        Some(rule) => field(
            "rule",
            &format!("{} ({}): {}", rule.id, rule.basis, rule.statement),
        ),
        None => field("rule", &result.rule),
    }
    field("found", result.reason());
    for (label, value) in finding.into_iter().flat_map(causes::fields) {
        field(label, &value);
    }
    if let Some(expected) = &result.expected {
        let statuses: Vec<_> = expected.status.iter().map(|status| status.name()).collect();
        let mut wanted = statuses.join(" or ");
        if let Some(message) = &expected.message {
            wanted += &format!(" with \"{message}\"");
        }
        field(
            "expected",
            &format!("{wanted} ({}): {}", expected.location, expected.reason),
        );
    }
    if let Some(diagnosis) = &result.diagnosis {
        field("first", diagnosis.first.as_deref().unwrap_or_default());
        field(
            "where",
            &diagnosis.strip.as_ref().map(draw).unwrap_or_default(),
        );
        field("at", diagnosis.location.as_deref().unwrap_or_default());
        field("checker", &diagnosis.checker.join("\n"));
        field("stack", &Stack::lines(&diagnosis.stacks).join("\n"));
        field("steps", &diagnosis.steps.join("\n"));
        field("calls", &last_lines(&diagnosis.calls.join("\n")));
        // After a checker's report, the last lines are only its legend.
        if diagnosis.checker.is_empty() {
            field("stderr", &last_lines(&diagnosis.stderr));
        }
        field("kernel", &last_lines(&diagnosis.kernel_log.join("\n")));
        match diagnosis.needs_predecessors {
            Some(true) => field(
                "alone",
                "passes in a fresh worker: it needs the cases before it",
            ),
            Some(false) => field("alone", "fails in a fresh worker too"),
            None => {}
        }
    }
    field("rerun", result.rerun.as_deref().unwrap_or_default());
    text
}

/// The lines of `value`, indented, with `label` before the first.
fn labelled(mut label: &str, value: &str) -> String {
    let line = |line| {
        format!("  {:<8} {line}", std::mem::take(&mut label))
            .trim_end()
            .to_owned()
            + "\n"
    };
    printable(value).lines().map(line).collect()
}

fn draw(strip: &Strip) -> String {
    let cell = |percent: &u8| match percent {
        0 => '.',
        1..100 => '+',
        _ => '#',
    };
    let cells: String = strip.wrong_percent.iter().map(cell).collect();
    format!("[{cells}]  . right  + partly wrong  # wrong")
}

fn last_lines(log: &str) -> String {
    let lines: Vec<_> = log.lines().collect();
    match lines.len().checked_sub(LOG_LINES) {
        None | Some(0) => log.to_owned(),
        Some(cut) => format!(
            "({})\n{}",
            count(cut, "earlier line"),
            lines[cut..].join("\n")
        ),
    }
}

/// The end of a run, ending in a line feed: why cases were skipped, a line for each target, what
/// changed, the causes of the failures, and the totals.
pub fn summary(report: &Report, style: Style) -> String {
    let mut lines = Vec::new();
    let skip = |(reason, cases)| format!("{cases:>5}  {reason}");
    let causes = causes::lines(report, &report.causes(), style);
    // The end of a run should fit on one screen, and its causes matter more than its skips.
    let room = if causes.len() > 10 { 3 } else { SHOWN };
    let skips = report.skips().into_iter().map(skip);
    list(
        &mut lines,
        "Skipped",
        room,
        skips.map(|it| one_line(&it).into_owned()),
    );

    let width = report
        .targets
        .iter()
        .map(|target| target.id.len())
        .max()
        .unwrap_or(0)
        .min(80);
    lines.push("Targets".to_owned());
    lines.extend(report.tallies().iter().map(|(target, tally)| {
        let simulated = if target.simulated { ", simulated" } else { "" };
        let (id, device) = (one_line(&target.id), one_line(&target.device));
        format!("  {id:<width$}  {tally}  [{device}{simulated}]")
    }));

    add_changes(&mut lines, report);
    let unused = report.unused_expectations().into_iter();
    let unused =
        unused.map(|it| one_line(&format!("{}: {}", it.location, it.selects)).into_owned());
    list(&mut lines, "Expectations that match nothing", 5, unused);
    section(&mut lines, "Could not be checked", report.unchecked(), skip);
    section(&mut lines, "Missing", &report.gaps, String::clone);
    // A pass or a skip that an expectation forbids has no cause.
    let unexpected = report.unexpected().into_iter();
    let unexpected = unexpected.filter(|result| !result.status.is_failure());
    list(
        &mut lines,
        "Unexpected",
        SHOWN,
        unexpected.map(|it| headline(it, style)),
    );
    lines.extend(causes);
    lines.extend(
        report
            .labels()
            .map(|it| format!("Labels: {}", one_line(&it))),
    );
    if let Some(faults) = report.planted_faults() {
        lines.push(format!("Planted fault: {}", one_line(&faults)));
    }
    lines.extend(report.queue_modes().map(|modes| format!("Queues: {modes}")));

    let colour = if report.is_good() {
        Colour::Green
    } else {
        Colour::Red
    };
    let headline = style.paint(colour, &report.headline());
    let seconds = report.runs.iter().fold(0.0, |sum, run| sum + run.seconds);
    lines.push(format!(
        "{headline}: {} in {seconds:.1} s\n",
        report.tally()
    ));
    lines.join("\n")
}

/// What `--against` found and what the nights say, in lines that each end in a line feed.
pub fn changes(report: &Report) -> String {
    let mut lines = Vec::new();
    add_changes(&mut lines, report);
    lines.extend(report.fail_on_headline());
    lines.into_iter().map(|line| line + "\n").collect()
}

fn add_changes(lines: &mut Vec<String>, report: &Report) {
    if let Some(comparison) = &report.comparison {
        for (kind, changes) in comparison.by_kind() {
            let heading = format!("{} ({})", kind.heading(), changes.len());
            section(lines, &heading, changes, |change| {
                let [subject, target, before, after] = change.cells();
                format!("{subject}  on {target}: {before} -> {after}")
            });
        }
        if comparison.changes.is_empty() {
            lines.push("Nothing changed".to_owned());
        }
    }
    for (heading, list) in report.lasting() {
        section(lines, heading, list, |lasting| {
            let [what, target, record] = lasting.cells();
            format!("{what}  on {target}: {record}")
        });
    }
}

/// A benchmark as a table, ending in a line feed: a row for each size, a column for each series.
pub fn benchmark(benchmark: &Benchmark) -> String {
    let mut text = format!(
        "{}  on {}\n",
        one_line(&benchmark.title),
        one_line(&benchmark.target)
    );
    text += &columns(&benchmark.table(), Align::Right);
    for remark in benchmark.remarks() {
        text += &format!("  {}\n", one_line(&remark));
    }
    text
}

/// As [`list`], for items whose text, which `show` gives, may hold control characters.
fn section<T>(
    lines: &mut Vec<String>,
    heading: &str,
    items: impl IntoIterator<Item = T>,
    show: impl Fn(T) -> String,
) {
    let line = |item| one_line(&show(item)).into_owned();
    list(lines, heading, SHOWN, items.into_iter().map(line));
}

/// Adds a heading and its first items, or nothing if there are none.
fn list(
    lines: &mut Vec<String>,
    heading: &str,
    most: usize,
    mut items: impl Iterator<Item = String>,
) {
    let shown: Vec<_> = items.by_ref().take(most).collect();
    if shown.is_empty() {
        return;
    }
    lines.push(heading.to_owned());
    lines.extend(shown.iter().map(|item| format!("  {item}")));
    match items.count() {
        0 => {}
        more => lines.push(format!("  and {more} more")),
    }
}
