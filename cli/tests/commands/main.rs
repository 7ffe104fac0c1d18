//! The real `memcts` program as users run it, its catalog, and the workspace that builds it. These
//! tests are one program, so that it is linked once.

// `cargo test` does not build the benchmarks, so their tests run here.
#[allow(dead_code)]
#[path = "../../../benchmarks/src/target.rs"]
mod benchmark_target;
mod catalog;
mod check;
mod emit_c;
mod explore;
mod findings;
mod reports;
mod repro;
mod selftest;
mod workspace;
