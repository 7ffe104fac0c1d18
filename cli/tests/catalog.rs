//! The shipped cases and rules are consistent, and documented as they are.

use std::fs;
use std::process::Command;

#[test]
fn ids_are_unique_and_every_rule_has_a_case() {
    let catalog = (memcts::PRODUCT.catalog)();
    assert!(!catalog.cases().is_empty(), "the suites are not linked");
    assert_eq!(catalog.problems(), [""; 0]);
}

#[test]
fn the_rules_page_is_current() {
    let generated = Command::new(env!("CARGO_BIN_EXE_memcts"))
        .args(["generate", "rules"])
        .output()
        .unwrap();
    let committed = fs::read(concat!(env!("CARGO_MANIFEST_DIR"), "/../docs/rules.md")).unwrap();
    assert!(
        generated.stdout == committed,
        "docs/rules.md is stale; run `cargo run -- generate rules > docs/rules.md`"
    );
}

#[test]
fn each_suite_declares_its_rules_in_one_file() {
    let suites = fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/../suites/src")).unwrap();
    let suites = suites.map(|entry| entry.unwrap().path());
    for suite in suites.filter(|path| path.is_dir()) {
        assert!(suite.join("rules.rs").exists(), "{suite:?} has no rules.rs");
        for file in fs::read_dir(suite).unwrap().map(|it| it.unwrap().path()) {
            let declares = fs::read_to_string(&file).unwrap().contains("rule! {");
            assert!(
                !declares || file.ends_with("rules.rs"),
                "move the rules of {file:?} to its suite's rules.rs"
            );
        }
    }
}
