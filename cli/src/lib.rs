//! The wiring of memcts: its command line, and the cases and libraries that the harness is given.
//!
//! This is a library so that test targets can run the same command line on other cases.

mod commands;
mod console;
mod product;
mod soft_level_zero;

use std::process::ExitCode;

use clap::Parser;
use memcts_harness::Product;

pub use product::PRODUCT;

/// A conformance and regression suite for memory sharing in GPU runtimes
///
/// memcts tests memory that crosses a boundary (host to device, context to context, process to
/// process) through the oneAPI Unified Runtime (UR) C API. With no option it tests its own
/// reference implementation, which needs no GPU.
#[derive(Debug, Parser)]
#[command(
    name = "memcts",
    bin_name = "memcts",
    version,
    after_help = "Exit code: 0 when every result is as expected, 1 on any unexpected result, \
                  2 on a usage or set-up error or when no case ran."
)]
struct Cli {
    #[command(subcommand)]
    command: commands::Command,
}

/// The whole program: a worker or a peer if the harness started it, and otherwise the command line.
pub fn main(product: &Product) -> ExitCode {
    memcts_harness::serve_if_child(product);
    Cli::parse_from(soft_level_zero::join_options(std::env::args_os()))
        .command
        .execute(product)
        .unwrap_or_else(|error| {
            console::tell("error", error);
            ExitCode::from(if memcts_harness::interrupted() {
                commands::INTERRUPTED
            } else {
                2
            })
        })
}
