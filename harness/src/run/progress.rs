//! Showing a run as it goes: a bar on a terminal, a line per result elsewhere.

use std::io::{self, IsTerminal};
use std::time::Duration;

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};
use memcts_reports::terminal::{self, Style};
use memcts_reports::{CaseResult, Rule};

use crate::{Case, Target, console};

const BAR: &str = "{elapsed:>4} [{bar:24}] {pos}/{len}{prefix:.red.bold}  {wide_msg}";

#[derive(Clone, Copy, Debug, clap::Args)]
pub struct Verbosity {
    /// Print only unexpected results and the summary
    #[arg(long, short)]
    quiet: bool,

    /// Print a line for every result, even on a terminal
    #[arg(long, short, conflicts_with = "quiet")]
    verbose: bool,
}

pub struct Progress {
    bar: Option<ProgressBar>,
    style: Style,
    every_result: bool,
    unexpected: usize,
}

impl Progress {
    pub fn new(results: usize, verbosity: Verbosity) -> Self {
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
            bar,
            style: Style::of(&io::stdout()),
            unexpected: 0,
        }
    }

    pub fn started(&self, target: &Target, case: &Case) {
        if let Some(bar) = &self.bar {
            bar.set_message(format!("{}  {}", target.id(), case.id()));
        }
    }

    pub fn finished(&mut self, result: &CaseResult, rule: Option<&Rule>) {
        if result.is_unexpected() {
            self.unexpected += 1;
            self.say(&terminal::failure(result, rule, self.style));
        } else if self.every_result {
            self.say(&(terminal::line(result, self.style) + "\n"));
        }
        if let Some(bar) = &self.bar {
            bar.inc(1);
            if result.is_unexpected() {
                bar.set_prefix(format!(", {} unexpected", self.unexpected));
            }
        }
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
