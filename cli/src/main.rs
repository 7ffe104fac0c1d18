//! The `memcts` program.

fn main() -> std::process::ExitCode {
    memcts::main(&memcts::PRODUCT)
}
