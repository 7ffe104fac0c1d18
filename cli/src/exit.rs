//! The exit codes.

use std::process::ExitCode;

use memcts_harness::{Conclusion, Error, console, interrupted};

/// Each conclusion's code, and its meaning in the help. `None` stands for an error.
const CODES: [(Option<Conclusion>, u8, &str); 4] = [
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

pub fn help() -> String {
    let codes = CODES.map(|(_, code, meaning)| format!("{code} {meaning}"));
    format!("Exit code: {}.", codes.join(", "))
}
