//! To save time, `cargo test` leaves out the targets that have no test. It must leave out no other.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;

/// The one file whose tests `main.rs` takes in from a package that `cargo test` does not build.
const TAKEN_IN: &str = "benchmarks/src/target.rs";

fn rust_files(path: PathBuf) -> Vec<PathBuf> {
    match fs::read_dir(&path) {
        Ok(entries) => entries
            .flat_map(|it| rust_files(it.unwrap().path()))
            .collect(),
        Err(_) => Vec::from_iter(
            path.extension()
                .is_some_and(|it| it == "rs")
                .then_some(path),
        ),
    }
}

fn has_unit_test(source: &str) -> bool {
    let starts = ["#[test]", "#[rstest", "#[cfg(test)]", "#![cfg(test)]"];
    (source.lines()).any(|line| starts.iter().any(|it| line.trim_start().starts_with(it)))
}

fn has_doc_test(source: &str) -> bool {
    let fences = source.lines().filter_map(|line| {
        let line = line.trim_start();
        let doc = line.strip_prefix("///").or(line.strip_prefix("//!"))?;
        doc.trim_start().strip_prefix("```")
    });
    let is_rust = |language: &str| {
        let starts = ["rust", "no_run", "should_panic", "compile_fail", "edition"];
        language.is_empty() || starts.iter().any(|it| language.starts_with(it))
    };
    fences.step_by(2).any(is_rust)
}

#[test]
fn cargo_test_leaves_out_no_test() {
    let metadata = Command::new(env!("CARGO"))
        .args(["metadata", "--format-version=1", "--no-deps", "--offline"])
        .current_dir(env!("CARGO_MANIFEST_DIR").to_owned() + "/..")
        .output()
        .unwrap();
    assert!(metadata.status.success(), "{metadata:?}");
    let metadata: Value = serde_json::from_slice(&metadata.stdout).unwrap();
    let defaults = metadata["workspace_default_members"].as_array().unwrap();

    for package in metadata["packages"].as_array().unwrap() {
        let manifest = package["manifest_path"].as_str().unwrap();
        let is_default = defaults.contains(&package["id"]);
        assert!(
            is_default || package["name"] == "memcts-benchmarks",
            "add the package of {manifest} to the workspace's default-members"
        );
        for target in package["targets"].as_array().unwrap() {
            let kind = target["kind"][0].as_str().unwrap();
            if kind == "custom-build" || (kind == "test" && is_default) {
                continue;
            }
            let is_run = |key: &str| is_default && target[key] == true;
            let root = Path::new(target["src_path"].as_str().unwrap());
            for file in rust_files(root.parent().unwrap().to_owned()) {
                let source = fs::read_to_string(&file).unwrap();
                let cure = |key| match is_default {
                    true => format!("remove `{key} = false` from {manifest}"),
                    false => format!("move it to {TAKEN_IN}"),
                };
                assert!(
                    is_run("test") || !has_unit_test(&source) || file.ends_with(TAKEN_IN),
                    "a test in {file:?} never runs; {}",
                    cure("test")
                );
                assert!(
                    is_run("doctest") || !kind.ends_with("lib") || !has_doc_test(&source),
                    "an example in {file:?} is never tested; {}",
                    cure("doctest")
                );
            }
        }
    }
}

#[test]
fn tests_are_told_from_other_text() {
    assert!(has_unit_test("mod tests {\n    #[test]\n    fn f() {}\n}"));
    assert!(!has_unit_test("/// Unlike `#[test]`, it takes a device."));
    assert!(has_doc_test("/// ```c\n/// ```\n    /// ```\n    /// ```"));
    assert!(has_doc_test("//! ```no_run\n//! ```"));
    assert!(!has_doc_test("/// ```text\n/// ```"));
}
