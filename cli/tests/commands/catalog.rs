//! The shipped cases and rules are consistent, and documented as they are.

use std::fs;
use std::path::PathBuf;
use std::process::Command;

use memcts_fixtures::Capability;
use memcts_harness::Basis;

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

/// Each file of each suite, with its text.
fn suite_files() -> Vec<(PathBuf, String)> {
    let entries = |folder: PathBuf| fs::read_dir(folder).unwrap().map(|it| it.unwrap().path());
    let suites = entries(concat!(env!("CARGO_MANIFEST_DIR"), "/../suites/src").into());
    let files = suites.filter(|path| path.is_dir()).flat_map(entries);
    files
        .map(|file| (file.clone(), fs::read_to_string(file).unwrap()))
        .collect()
}

#[test]
fn each_suite_declares_its_rules_in_one_file() {
    for (file, text) in suite_files() {
        let rules = file.with_file_name("rules.rs");
        assert!(rules.exists(), "{rules:?} is missing");
        assert!(
            file == rules || !text.contains("rule! {"),
            "move the rules of {file:?} to {rules:?}"
        );
    }
}

#[test]
fn no_case_asks_whose_library_it_tests() {
    for (file, text) in suite_files() {
        // Those are the ids of rules.
        let text = text.replace("connection.references", "");
        let text = text.replace("combined.reference", "");
        for question in [".reference", ".simulated", ".backend", "Backend::"] {
            assert!(
                !text.contains(question),
                "{file:?} uses {question}; ask for a capability"
            );
        }
    }
}

#[test]
fn misuse_is_tried_only_where_the_references_promises_hold() {
    let catalog = (memcts::PRODUCT.catalog)();
    let mut misuses = catalog
        .cases()
        .iter()
        .filter(|case| case.id().contains("::misuse::"))
        .peekable();
    assert!(misuses.peek().is_some());
    for case in misuses {
        assert!(
            case.needs().contains(&Capability::ReferencePromises),
            "{}",
            case.id()
        );
    }
}

/// The statement of each rule says how far its sources go.
#[test]
fn cases_have_the_basis_that_their_sources_give() {
    use Basis::{Design, Reference, Spec};
    let catalog = (memcts::PRODUCT.catalog)();
    for (start, basis) in [
        ("phys_mem::map::twice_as_aliases", Reference),
        ("phys_mem::map::alias_survives_its_twin", Reference),
        ("phys_mem::share::opened_as_an_alias", Reference),
        ("phys_mem::map::kernels_use_it", Spec),
        ("phys_mem::map::copies_use_it", Design),
        ("phys_mem::map::mode_spares_the_neighbour", Spec),
        ("phys_mem::map::mode_changes_at_an_offset", Spec),
        ("phys_mem::part::mode_of_half_a_mapping", Design),
        ("ipc_event::handle::opens_after_a_signal::peer", Spec),
        (
            "ipc_event::handle::opens_after_a_signal::same_context",
            Design,
        ),
        ("usm_import::errors::register_nothing", Spec),
        ("usm_import::errors::register_part_of_a_page", Design),
        (
            "regression::host_memory::register_misjudged_a_range",
            Design,
        ),
        ("usm_import::copy::there_and_back::import", Spec),
        ("usm_import::fill::covers_the_range::import", Reference),
        (
            "connection::context_wide::kernel_reads_on_another_device",
            Spec,
        ),
        (
            "connection::context_wide::host_reads_through_another_queue",
            Design,
        ),
        ("connection::matrix::claim_holds", Design),
    ] {
        let cases = catalog
            .cases()
            .iter()
            .filter(|case| case.id().starts_with(start));
        let mut bases: Vec<_> = cases.map(|case| case.rule().basis()).collect();
        bases.dedup();
        assert_eq!(bases, [basis], "{start}");
    }
}

#[test]
fn opening_in_the_exporting_process_has_a_rule_of_its_own() {
    let catalog = (memcts::PRODUCT.catalog)();
    let at_home = catalog.cases().iter().filter(|case| {
        let is_at = |place| case.id().split("::").any(|segment| segment == place);
        (is_at("same_context") || is_at("other_context")) && case.rule().basis() != Basis::Reference
    });
    let mut rules: Vec<_> = at_home.map(|case| case.rule().id()).collect();
    rules.sort_unstable();
    rules.dedup();
    assert_eq!(
        rules,
        [
            // A generated case has the rule of its weakest promise, which is never the specification's here.
            "combined.designed",
            "ipc-event.opens-at-home",
            "ipc-mem.opens-at-home",
            "phys-mem.opens-at-home"
        ]
    );
}

/// The results of `memcts run WORDS` on the first software device.
fn results(words: &str) -> Vec<serde_json::Value> {
    let folder = tempfile::tempdir().unwrap();
    let mut run = Command::new(env!("CARGO_BIN_EXE_memcts"));
    run.args(["run", "--target", "reference:soft:0", "--out"])
        .arg(folder.path());
    run.args(words.split(' ')).output().unwrap();
    let report = fs::read(folder.path().join("report.json")).unwrap();
    let report: serde_json::Value = serde_json::from_slice(&report).unwrap();
    report["results"].as_array().unwrap().clone()
}

#[test]
fn no_negative_case_depends_on_opening_in_the_exporting_process() {
    for (fault, suite, at_home) in [
        (
            "event-never-opens-at-home",
            "ipc_event",
            "handle::opens_after_a_signal::same_context",
        ),
        (
            "never-opens-at-home",
            "phys_mem",
            "share::both_ways::same_context::64kib",
        ),
    ] {
        let at_home = format!("{suite}::{at_home}");
        let mut failed = results(&format!("--fault {fault} {suite}::errors:: {at_home}"));
        failed.retain(|result| result["status"] != "pass" && result["status"] != "skip");
        let failed: Vec<_> = failed.iter().map(|result| &result["case"]).collect();
        assert_eq!(failed, [at_home.as_str()]);
    }
}

#[test]
fn an_observation_names_the_call_that_failed() {
    let observed = &results("phys_mem::map::kernel_writes_read_only")[0];
    let reason = observed["reason"].as_str().unwrap();
    assert!(
        reason.contains("urEventWait returned DEVICE_LOST"),
        "{reason}"
    );
}

#[test]
fn native_imports_fail_where_they_are_required_and_missing() {
    let case = "usm_import::copy::there_and_back::native::4kib";
    let skipped = &results(case)[0];
    assert_eq!(skipped["skip"]["capability"], "native-import");
    let required = &results(&format!("--require native-import {case}"))[0];
    assert_eq!(required["status"], "fail");
}
