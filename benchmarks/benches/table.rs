//! `cargo bench -p memcts-benchmarks --bench table [GROUP..]`: each result beside its baseline and its target.

use std::process::ExitCode;

fn main() -> ExitCode {
    memcts_benchmarks::serve_if_peer();
    let (bench, groups): (Vec<_>, Vec<_>) =
        (std::env::args().skip(1)).partition(|argument| argument == "--bench");
    // Without that flag this is `cargo test --all-targets`, where timings mean nothing.
    if bench.is_empty() {
        return ExitCode::SUCCESS;
    }
    memcts_benchmarks::print_table(&groups)
}
