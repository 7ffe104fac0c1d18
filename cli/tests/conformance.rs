//! The suites under `cargo test` and `cargo nextest run`: one trial per case and target.

fn main() -> std::process::ExitCode {
    memcts_harness::run_trials(&memcts::PRODUCT)
}
