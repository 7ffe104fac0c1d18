//! The subcommands. Each has an `Args` with an `execute`; an `Err` is exit code 2.

mod bench;
mod devices;
mod explain;
mod explore;
mod generate;
mod list;
mod report;
mod repro;
mod run;
mod selftest;

use std::process::ExitCode;

use memcts_harness::{Error, Product};

/// The exit code after Ctrl-C, as a shell would report it.
pub const INTERRUPTED: u8 = 130;

#[derive(Debug, clap::Subcommand)]
pub enum Command {
    Devices(devices::Args),
    List(list::Args),
    Run(Box<run::Args>),
    Repro(repro::Args),
    Explain(explain::Args),
    Selftest(selftest::Args),
    Explore(explore::Args),
    Report(report::Args),
    Bench(bench::Args),
    Generate(generate::Args),
}

impl Command {
    pub fn execute(self, product: &Product) -> Result<ExitCode, Error> {
        match self {
            Self::Devices(args) => args.execute(product),
            Self::List(args) => args.execute(product),
            Self::Run(args) => args.execute(product),
            Self::Repro(args) => args.execute(product),
            Self::Explain(args) => args.execute(product),
            Self::Selftest(args) => args.execute(product),
            Self::Report(args) => args.execute(),
            Self::Bench(args) => args.execute(product),
            Self::Explore(args) => args.execute(product),
            Self::Generate(args) => args.execute(product),
        }
    }
}
