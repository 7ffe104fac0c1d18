//! The `memcts` command line, and all that a suite of your own needs: see [`suite_main!`].
//!
//! This crate only wires things together. It gives the harness the cases and libraries, turns
//! arguments into calls, and turns their outcomes into exit codes.

mod exit;
mod generate;
mod own_suite;
mod product;
mod report;
mod soft_level_zero;

use std::process::ExitCode;

use clap::{CommandFactory, FromArgMatches, Parser};
use memcts_harness::{Conclusion, Error, Product};

/// The harness, for a program that needs more than the [`prelude`].
pub use memcts_harness as harness;
#[doc(hidden)]
pub use own_suite::own_suite_main;
pub use product::PRODUCT;

/// Everything that a file of cases uses: the fixtures, UR's declarations and the macros.
pub mod prelude {
    pub use memcts_fixtures::ur_sys::*;
    pub use memcts_fixtures::*;
    pub use memcts_harness::__private::prelude_case as case;
    pub use memcts_harness::{Job, Rule, job, rule};
    /// For a [`Job`]: derive with `#[serde(crate = "memcts::prelude::serde")]`.
    pub use serde::{self, Deserialize, Serialize};
}

/// A conformance and regression suite for memory sharing in GPU runtimes
///
/// memcts tests memory that crosses a boundary (host to device, context to context, process to
/// process) through the oneAPI Unified Runtime (UR) C API. With no option it tests its own
/// reference implementation, which needs no GPU.
#[derive(Debug, Parser)]
#[command(name = "memcts", bin_name = "memcts", version, after_help = exit::help())]
enum Cli {
    Devices(harness::DevicesCommand),
    List(harness::ListCommand),
    Run(Box<harness::RunCommand>),
    Check(memcts_check::CheckCommand),
    Repro(memcts_repro::ReproCommand),
    Explain(harness::ExplainCommand),
    Selftest(memcts_selftest::SelftestCommand),
    Explore(memcts_explore::ExploreCommand),
    Report(report::ReportCommand),
    Bench(memcts_bench::BenchCommand),
    /// Print shell completions, the man page, the rules, the findings, or their expectations
    #[command(subcommand)]
    Generate(generate::Generated),
}

impl Cli {
    fn execute(self, product: &Product, program: clap::Command) -> Result<Conclusion, Error> {
        let shown = |()| Conclusion::AsExpected;
        match self {
            Self::Devices(command) => command.execute(product).map(shown),
            Self::List(command) => command.execute(product).map(shown),
            Self::Run(command) => command
                .measuring_with(memcts_bench::remeasure)
                .emitting_with(memcts_emit_c::for_causes)
                .execute(product),
            Self::Check(command) => command.execute(product),
            Self::Repro(command) => command.execute(product),
            Self::Explain(command) => {
                match memcts_check::explain(command.name(), &(product.catalog)()) {
                    Some(text) => harness::console::print(text).map(shown),
                    None => command.execute(product).map(shown),
                }
            }
            Self::Selftest(command) => command.execute(product, product::plantable_faults()),
            Self::Explore(command) => command.execute(product),
            Self::Report(command) => command.execute(product),
            Self::Bench(command) => command.execute(product),
            Self::Generate(what) => what.print(product, program).map(shown),
        }
    }
}

/// The whole program: a worker or a peer if the harness started it, and otherwise the command line.
pub fn main(product: &Product) -> ExitCode {
    main_of(Cli::command(), product)
}

fn main_of(program: clap::Command, product: &Product) -> ExitCode {
    memcts_harness::serve_if_child(product);
    let arguments = soft_level_zero::join_options(std::env::args_os());
    let matches = program.clone().try_get_matches_from(arguments);
    match matches.and_then(|matches| Cli::from_arg_matches(&matches)) {
        Ok(cli) => exit::code(cli.execute(product, program)),
        Err(error) => exit::refuse(error),
    }
}
