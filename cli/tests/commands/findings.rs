//! The documented findings agree with the catalog, and the files that follow from them are current.

use std::collections::BTreeSet;
use std::path::Path;
use std::process::Command;
use std::{env, fs};

use memcts_reports::findings::{self, Finding};

const REWRITE: &str = "MEMCTS_REWRITE";

/// Checks that `update` would leave the repository's file at `path` as it is, or rewrites it on request.
fn keep_current(path: &str, update: impl Fn(&str) -> String) {
    let file = Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(path);
    let committed = fs::read_to_string(&file).unwrap_or_default();
    let current = update(&committed);
    if env::var_os(REWRITE).is_some() {
        return fs::write(file, current).unwrap();
    }
    assert!(
        committed == current,
        "{path} is stale; edit reports/findings instead, and run `{REWRITE}=1 cargo test -p memcts --test commands findings`"
    );
}

fn generate(arguments: &[&str]) -> String {
    let mut memcts = Command::new(env!("CARGO_BIN_EXE_memcts"));
    let output = memcts.arg("generate").args(arguments).output().unwrap();
    assert!(output.status.success(), "{output:?}");
    String::from_utf8(output.stdout).unwrap()
}

/// `page` with `text` between the two comments that mark the block called `name`.
fn with_block(page: &str, name: &str, text: &str) -> String {
    let begin = format!("<!-- begin {name}, generated from reports/findings -->");
    let end = format!("<!-- end {name} -->");
    let (before, rest) = page.split_once(&begin).expect("the block's first comment");
    let (_, after) = rest.split_once(&end).expect("the block's last comment");
    format!("{before}{begin}\n\n{text}\n{end}{after}")
}

#[test]
fn the_page_is_current() {
    keep_current("docs/findings.md", |page| {
        let page = with_block(page, "overview", &findings::overview());
        with_block(&page, "list", &generate(&["findings"]))
    });
}

#[test]
fn the_expectation_files_are_current() {
    for name in findings::expectation_files() {
        let path = format!("ci/expectations/{name}.toml");
        keep_current(&path, |_| generate(&["expectations", name]));
    }
}

#[test]
fn each_has_its_own_id_and_names_rules_and_cases_that_exist() {
    let catalog = (memcts::PRODUCT.catalog)();
    let mut names = BTreeSet::new();
    for finding in Finding::all() {
        let (id, case) = (&finding.id, &finding.example.case);
        let is_plain = |c: char| c.is_ascii_lowercase() || c.is_ascii_digit() || c == '-';
        assert!(id.chars().all(is_plain), "{id}");
        assert!(names.insert(id) && names.insert(&finding.title), "{id}");
        for rule in &finding.rules {
            let exists = catalog.rules().iter().any(|it| it.id() == rule);
            assert!(exists, "{id} names the rule {rule}");
        }
        assert!(catalog.case(case).is_some(), "{id} names the case {case}");
        assert!(finding.concerns(case), "{id} has no failure of {case}");
    }
}
