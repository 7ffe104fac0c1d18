//! Showing a run as it goes: a bar on a terminal, a line per result elsewhere.

use std::collections::HashMap;
use std::io::{self, IsTerminal};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};
use memcts_reports::findings::Finding;
use memcts_reports::terminal::{self, Style};
use memcts_reports::{CaseResult, Cause, Report};

use crate::{Case, Target, console};

const BAR: &str = "{elapsed:>4} [{bar:24}] {pos}/{len}{prefix:.red.bold}  {wide_msg}";

/// A run with no more results than this prints each of its failures in full.
const FEW_RESULTS: usize = 20;

/// How many failures of one cause a larger run prints in full.
const IN_FULL_PER_CAUSE: usize = 3;

#[derive(Clone, Copy, Debug, clap::Args)]
pub struct Verbosity {
    /// Print only unexpected results and the summary
    #[arg(long, short)]
    quiet: bool,

    /// Print a line for every result, even on a terminal, and every unexpected one in full
    #[arg(long, short, conflicts_with = "quiet")]
    verbose: bool,
}

pub struct Progress {
    bar: Option<ProgressBar>,
    style: Style,
    every_result: bool,
    every_failure: bool,
    has_expectations: bool,
    unexpected: usize,
    /// How many unexpected failures each cause has had, by its id.
    causes: HashMap<String, usize>,
}

impl Progress {
    pub fn new(results: usize, verbosity: Verbosity, has_expectations: bool) -> Self {
        let wants_bar = io::stdout().is_terminal() && !verbosity.quiet;
        let bar = ProgressBar::with_draw_target(Some(results as u64), ProgressDrawTarget::stdout());
        let bar = (wants_bar && !bar.is_hidden())
            .then_some(bar)
            .inspect(|bar| {
                let style = ProgressStyle::with_template(BAR).expect("the template is valid");
                bar.set_style(style.progress_chars("=> "));
                // The clock runs on while a case hangs.
                bar.enable_steady_tick(Duration::from_millis(200));
            });
        Self {
            every_result: verbosity.verbose || (bar.is_none() && !verbosity.quiet),
            every_failure: verbosity.verbose || results <= FEW_RESULTS,
            has_expectations,
            causes: HashMap::new(),
            bar,
            style: Style::of(&io::stdout()),
            unexpected: 0,
        }
    }

    /// Takes the bar away, which would draw over a debugger's prompt.
    pub fn give_up_the_terminal(&mut self) {
        if let Some(bar) = self.bar.take() {
            bar.finish_and_clear();
            self.every_result = true;
        }
    }

    pub fn started(&self, target: &Target, case: &Case) {
        if let Some(bar) = &self.bar {
            bar.set_message(format!("{}  {}", target.id(), case.id()));
        }
    }

    /// Shows `result`, whose target and rule are in `report`.
    /// Prints the result's trace, if it has one.
    pub fn trace(&self, result: &CaseResult) {
        let lines = result.diagnosis.iter().flat_map(|it| &it.trace);
        let lines =
            String::from_iter(lines.map(|line| format!("  {}\n", memcts_text::one_line(line))));
        if !lines.is_empty() {
            self.say(&format!(
                "TRACE {}  on {}\n{lines}",
                result.case, result.target
            ));
        }
    }

    pub fn finished(&mut self, result: &CaseResult, report: &Report) {
        let target = report.target(&result.target);
        let finding = target.and_then(|target| Finding::of(result, target));
        // A first run on a vendor's library meets hundreds of these, and the summary says it all.
        let is_old_news = finding.is_some() && !self.has_expectations && !self.every_failure;
        let is_news = result.is_unexpected() && !is_old_news;
        self.unexpected += usize::from(result.is_unexpected());
        if is_news && self.deserves_full(result, finding) {
            let rule = report.rule(&result.rule);
            self.say(&terminal::explained(result, rule, finding, self.style));
        } else if is_news || self.every_result {
            let known = finding.map(|it| format!(" [known: {}]", it.id));
            let line = terminal::line(result, self.style);
            self.say(&format!("{line}{}\n", known.unwrap_or_default()));
        }
        if let Some(bar) = &self.bar {
            bar.inc(1);
            if result.is_unexpected() {
                bar.set_prefix(format!(", {} unexpected", self.unexpected));
            }
        }
    }

    fn deserves_full(&mut self, result: &CaseResult, finding: Option<&'static Finding>) -> bool {
        if self.every_failure || !result.status.is_failure() {
            return true;
        }
        let seen = self
            .causes
            .entry(Cause::id_of(result, finding))
            .or_default();
        *seen += 1;
        *seen <= IN_FULL_PER_CAUSE
    }

    /// Output that cannot be written must not stop the run; printing the summary reports it.
    pub fn say(&self, text: &str) {
        let _ = match &self.bar {
            Some(bar) => bar.suspend(|| console::print(text)),
            None => console::print(text),
        };
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        if let Some(bar) = &self.bar {
            bar.finish_and_clear();
        }
    }
}
