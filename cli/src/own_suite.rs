//! The `main` of a user's own suite.

use std::env;
use std::path::{self, Path};
use std::process::ExitCode;

use clap::CommandFactory;
use memcts_harness::{Catalog, Product, run_trials};
use memcts_reports::program;

use crate::{Cli, PRODUCT};

/// Defines `main` for a suite of your own. It has every command of `memcts`, and your cases only.
///
/// ```no_run
/// # fn main() {}
/// # mod suite {
/// use memcts::prelude::*;
///
/// rule! {
///     /// A kernel reads what a copy wrote.
///     COPY_IS_SEEN = "mine.copy-is-seen", Hygiene;
/// }
///
/// /// Copies into device memory, and checks it with a kernel.
/// #[case(rule = COPY_IS_SEEN, needs = [DeviceUsm, Kernels])]
/// fn kernel_sees_a_copy(gpu: &Device) -> Outcome {
///     let (memory, pattern) = (gpu.device_usm(Size::SMALL)?, gpu.pattern());
///     gpu.copy_writes(&memory, pattern)?;
///     gpu.kernel_sees(&memory, pattern)
/// }
///
/// memcts::suite_main!();
/// # }
/// ```
///
/// In a target with `harness = false`, `cargo test` and nextest run each case on each target as a
/// test. The commands are there too, as in `cargo test -- run --out results`.
#[macro_export]
macro_rules! suite_main {
    () => {
        fn main() -> ::std::process::ExitCode {
            $crate::own_suite_main(::core::env!("CARGO_CRATE_NAME"), ::core::cfg!(test))
        }
    };
}

const OWN: Product = Product {
    catalog: || Catalog::of_crates(|name| name != crate::product::SUITES),
    ..PRODUCT
};

pub fn own_suite_main(crate_name: &'static str, is_test: bool) -> ExitCode {
    let mut arguments = env::args_os().map(|word| word.to_string_lossy().into_owned());
    let started_as = arguments.next().unwrap_or_default();
    // A name without a slash was found on PATH. A path is made to work from any folder.
    match path::absolute(&started_as) {
        Ok(path) if started_as.contains('/') => program::rename(&path.to_string_lossy()),
        _ => program::rename(&started_as),
    }
    let file = Path::new(&started_as)
        .file_name()
        .and_then(|name| name.to_str());
    let command = Cli::command()
        .name(&*file.unwrap_or(crate_name).to_owned().leak())
        .bin_name(program::name())
        .about(format!("The cases of {crate_name}, run by memcts"))
        .long_about(None);
    let is_command = |word: String| word == "help" || command.find_subcommand(word).is_some();
    match is_test && !arguments.next().is_some_and(is_command) {
        true => run_trials(&OWN),
        false => crate::main_of(command, &OWN),
    }
}
