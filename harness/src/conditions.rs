//! `--seed`, `--fault` and `--timeout`, which every command that starts workers takes.

use std::time::Duration;

use clap::{Arg, Args, Command};

use crate::{Error, JobSettings, Product};

pub(crate) const DEFAULT_SEED: u64 = 1;

/// The conditions under which workers run.
#[derive(Clone, Debug, Args)]
pub struct Conditions {
    /// The seed of the data patterns, of simulated out-of-order queues, and of explore's histories
    #[arg(long, value_name = "N", default_value_t = DEFAULT_SEED)]
    seed: u64,

    /// Plant this fault in the library; `selftest --list` shows the faults
    #[arg(long, value_name = "NAME")]
    fault: Option<String>,

    /// The deadline of each case [default: 60, and 600 for a large one]
    #[arg(long, value_name = "SECS", value_parser = parse_timeout)]
    timeout: Option<Duration>,
}

impl Conditions {
    /// The three options, for a command that keeps their values in fields of its own. It declares
    /// them with `#[command(args(..))]` and reads each with `#[arg(from_global)]`.
    pub fn options(heading: Option<&'static str>) -> Vec<Arg> {
        let command = Self::augment_args(
            Command::new("")
                .next_help_heading(heading)
                .next_display_order(100),
        );
        command.get_arguments().cloned().collect()
    }

    /// The settings of a job whose deadline is `timeout` unless the user gave another.
    pub fn for_jobs(&self, product: &Product, timeout: Duration) -> Result<JobSettings, Error> {
        let fault = self.fault.as_ref().map(|typed| product.fault_named(typed));
        Ok(JobSettings {
            seed: self.seed,
            fault: fault.transpose()?,
            ..JobSettings::within(self.timeout.unwrap_or(timeout))
        })
    }
}

fn parse_timeout(text: &str) -> Result<Duration, String> {
    const YEAR: f64 = 365.0 * 24.0 * 3600.0;
    match text.parse::<f64>() {
        Ok(seconds) if seconds > 0.0 => Ok(Duration::from_secs_f64(seconds.min(YEAR))),
        _ => Err("give a number of seconds above zero, such as 60 or 2.5".to_owned()),
    }
}
