//! Tests of the harness and the command line.
//!
//! This program is both the tests and what they test: started with `MOCK_ROLE` set, it is memcts
//! with the cases of `mock`, which crash, hang and misbehave on request.

mod bad_input;
mod bisect;
mod causes;
mod debuggers;
mod gates;
mod headers;
mod identity;
mod in_flight;
mod jobs;
mod machine;
mod mock;
mod outcomes;
mod output;
mod planning;
mod processes;
mod reruns;
mod resume;
mod sandbox;
mod seccomp;
mod shutdown;
mod stacks;
mod trials;
mod untested;
mod wrap;

use std::process::ExitCode;

use libtest_mimic::{Arguments, Trial};

/// Lists a module's tests.
macro_rules! tests {
    ($($test:ident),* $(,)?) => {
        pub const TESTS: &[(&str, fn())] = &[$((concat!(module_path!(), "::", stringify!($test)), $test)),*];
    };
}
use tests;

fn main() -> ExitCode {
    if let Some(exit_code) = mock::play_role() {
        return exit_code;
    }
    let modules = [
        bad_input::TESTS,
        bisect::TESTS,
        causes::TESTS,
        debuggers::TESTS,
        in_flight::TESTS,
        gates::TESTS,
        headers::TESTS,
        identity::TESTS,
        jobs::TESTS,
        machine::TESTS,
        outcomes::TESTS,
        output::TESTS,
        planning::TESTS,
        processes::TESTS,
        reruns::TESTS,
        resume::TESTS,
        shutdown::TESTS,
        stacks::TESTS,
        trials::TESTS,
        untested::TESTS,
        wrap::TESTS,
    ];
    let trials = modules.concat().into_iter().map(|(name, test)| {
        Trial::test(name.trim_start_matches("runner::"), move || {
            test();
            Ok(())
        })
        .with_ignored_flag(name.starts_with("runner::debuggers::"))
    });
    libtest_mimic::run(&Arguments::from_args(), trials.collect()).exit_code()
}
