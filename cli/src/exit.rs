//! The exit codes.

use std::process::ExitCode;

use memcts_harness::{Conclusion, Error, console, interrupted};

/// Each conclusion's code, and its meaning in the help. `None` stands for an error.
const CODES: [(Option<Conclusion>, u8, &str); 6] = [
    (
        Some(Conclusion::AsExpected),
        0,
        "when every result is as expected",
    ),
    (
        Some(Conclusion::Unexpected),
        1,
        "on any unexpected result, or with --fail-on on such a change",
    ),
    (None, 2, "on a usage or set-up error or when no case ran"),
    (
        Some(Conclusion::Untestable),
        125,
        "under --bisect when the library cannot be tested",
    ),
    (
        Some(Conclusion::Abandoned),
        128,
        "under --bisect on a usage error",
    ),
    (Some(Conclusion::Interrupted), 130, "when interrupted"),
];

/// The code for `outcome`. An error is printed here.
pub fn code(outcome: Result<Conclusion, Error>) -> ExitCode {
    let conclusion = outcome.inspect_err(|error| console::tell("error", error));
    let conclusion = conclusion
        .ok()
        .or(interrupted().then_some(Conclusion::Interrupted));
    let row = CODES.iter().find(|(it, ..)| *it == conclusion);
    ExitCode::from(row.expect("every conclusion has a code").1)
}

/// Ends the program for arguments that were refused, or that asked for the help.
pub fn refuse(error: clap::Error) -> ExitCode {
    // `git bisect run` would take the usual code for a bad commit.
    if error.use_stderr() && std::env::args_os().any(|word| word == "--bisect") {
        let _ = error.print();
        return code(Ok(Conclusion::Abandoned));
    }
    error.exit()
}

pub fn help() -> String {
    let codes = CODES.map(|(_, code, meaning)| format!("{code} {meaning}"));
    format!("Exit code: {}.", codes.join(", "))
}
