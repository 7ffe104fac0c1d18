//! 2,000 cases that do nothing, so that all their time is the harness's or nextest's.
//!
//! With `run` as its first argument this is memcts; otherwise it is a test program. If
//! `EMPTY_CASES_PLAIN` is set, its trials start no worker, which is the least that nextest can do.

use std::env;
use std::process::ExitCode;

use libtest_mimic::{Arguments, Trial};
use memcts_fixtures::Outcome;
use memcts_harness::{Catalog, Product, case, rule};

const CASES: usize = 2000;

const EMPTY: Product = Product {
    catalog: || Catalog::of_crate("empty_cases"),
    ..memcts::PRODUCT
};

rule! {
    /// Doing nothing works.
    NOTHING = "empty.nothing", Hygiene;
}

/// Does nothing.
#[case(rule = NOTHING)]
fn empty(#[each(0..CASES)] _number: usize) -> Outcome {
    Ok(())
}

fn main() -> ExitCode {
    if env::args().nth(1).is_some_and(|first| first == "run") {
        memcts::main(&EMPTY)
    } else if env::var_os("EMPTY_CASES_PLAIN").is_some() {
        let trials = (0..CASES).map(|number| Trial::test(format!("empty::{number}"), || Ok(())));
        libtest_mimic::run(&Arguments::from_args(), trials.collect()).exit_code()
    } else {
        memcts_harness::run_trials(&EMPTY)
    }
}
