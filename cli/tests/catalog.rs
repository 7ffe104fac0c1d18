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
