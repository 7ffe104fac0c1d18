//! Expectation files: what they match, how mistakes read, and what an update leaves.

use std::fs;

use crate::common::{GPU, report, result, target};
use memcts_reports::Status::{self, Crash, Fail, Flaky, Observed, Pass, Skip};
use memcts_reports::{Expectations, Report, Verdict};

const CASES: [&str; 4] = [
    "ipc::open::twice",
    "ipc::open::stale",
    "usm::read::4kib",
    "usm::read::2mib",
];

fn load(content: impl AsRef<[u8]>) -> Result<Expectations, String> {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("known.toml");
    fs::write(&path, content).unwrap();
    let prefix = format!("{}/", folder.path().display());
    Expectations::load(&[path], CASES).map_err(|error| error.to_string().replace(&prefix, ""))
}

fn entry(lines: &str) -> String {
    format!("[[expect]]\ncase = \"ipc::open::twice\"\n{lines}\nreason = \"bug 7\"\n")
}

fn verdict(content: impl AsRef<[u8]>, status: Status, reason: &str) -> Verdict {
    let mut result = result(CASES[0], GPU, status, reason);
    load(content)
        .unwrap()
        .judge(&mut result, &target(GPU, "lab1"));
    result.verdict()
}

/// The file after an update, which must leave nothing unexpected and nothing more to change.
fn updated(content: &str, mut report: Report) -> String {
    let folder = tempfile::tempdir().unwrap();
    let files = [folder.path().join("known.toml")];
    if !content.is_empty() {
        fs::write(&files[0], content).unwrap();
    }
    let update = |report: &mut Report| {
        Expectations::load_or_new(&files, CASES)
            .unwrap()
            .update(report)
            .unwrap()
    };
    assert!(!update(&mut report).is_empty());
    assert_eq!(report.tally().unexpected(), 0);
    assert_eq!(update(&mut report), [""; 0]);
    fs::read_to_string(&files[0]).unwrap()
}

#[test]
fn every_departure_from_a_known_failure_has_its_verdict() {
    let file = entry("status = \"fail\"\nmessage = \"only zeros\"");
    assert_eq!(
        verdict(&file, Fail, "read only zeros here"),
        Verdict::KnownFailure
    );
    assert_eq!(verdict(&file, Fail, "shifted by 4"), Verdict::Different);
    assert_eq!(verdict(&file, Crash, "only zeros"), Verdict::Different);
    assert_eq!(verdict(&file, Pass, ""), Verdict::UnexpectedPass);
    assert_eq!(verdict(&file, Skip, "no ipc"), Verdict::UnexpectedSkip);
}

#[test]
fn other_statuses_can_be_pinned() {
    let observed = entry("status = \"observed\"\nmessage = \"zeros\"");
    assert_eq!(verdict(&observed, Observed, "zeros"), Verdict::AsExpected);
    assert_eq!(verdict(&observed, Observed, "visible"), Verdict::Different);
    assert_eq!(
        verdict(entry("status = \"pass\""), Skip, "gone"),
        Verdict::UnexpectedSkip
    );
    assert_eq!(
        verdict(entry("status = \"pass\""), Fail, "x"),
        Verdict::UnexpectedFailure
    );
    assert_eq!(
        verdict(entry("status = [\"fail\", \"crash\"]"), Crash, "x"),
        Verdict::KnownFailure
    );
    let flaky = entry("status = \"flaky\"");
    assert_eq!(verdict(&flaky, Pass, ""), Verdict::AsExpected);
    assert_eq!(verdict(&flaky, Flaky, "x"), Verdict::KnownFailure);
    assert_eq!(verdict(&flaky, Crash, "x"), Verdict::Different);
}

#[test]
fn entries_select_targets_by_each_property() {
    for (selector, matches) in [
        ("target = \"ur:*\"", true),
        ("target = \"reference:*\"", false),
        ("backend = [\"cuda\", \"level-zero-v2\"]", true),
        ("backend = \"level-zero\"", false),
        ("device = \"*[0x56a0]\"", true),
        ("driver = 1.10", true),
        ("driver = 1.1", false),
        ("ur-release = 2026.2", true),
        ("ur_release = \"2026.2.1\"", true),
        ("ur_release = \"2025.*\"", false),
        ("machine = \"lab1\"\nbackend = \"cuda\"", false),
    ] {
        let found = verdict(entry(&format!("status = \"fail\"\n{selector}")), Fail, "x");
        assert_eq!(found == Verdict::KnownFailure, matches, "{selector}");
    }
}

#[test]
fn the_last_matching_entry_decides() {
    let file = entry("status = \"fail\"") + &entry("status = \"pass\"");
    assert_eq!(verdict(file, Pass, ""), Verdict::AsExpected);
}

#[test]
fn an_entry_that_matches_no_target_is_reported() {
    let file = entry("status = \"fail\"") + &entry("status = \"fail\"\nbackend = \"hip\"");
    let mut report = report("lab1", &[]);
    load(file).unwrap().record(&mut report);
    let [unused] = report.runs[0].unused_expectations.as_slice() else {
        panic!("{report:?}")
    };
    assert!(unused.location.ends_with("known.toml:5"));
    assert_eq!(unused.selects, "case ipc::open::twice, backend hip");
}

#[test]
fn files_from_windows_work() {
    let file = format!(
        "\u{feff}{}",
        entry("Status = \" FAIL \"").replace('\n', "\r\n")
    );
    assert_eq!(verdict(&file, Fail, "x"), Verdict::KnownFailure);
    let utf16: Vec<_> = file.encode_utf16().flat_map(u16::to_le_bytes).collect();
    assert_eq!(verdict(utf16, Fail, "x"), Verdict::KnownFailure);
}

#[test]
fn text_from_a_web_page_works_or_gets_a_cure() {
    let file = entry("status = 'fail'\nmessage = 'wrong\u{a0}data'");
    assert_eq!(verdict(&file, Fail, "wrong data"), Verdict::KnownFailure);
    for (file, cure) in [
        (entry("status\u{a0}= 'fail'"), "no-break space"),
        (format!("```toml\n{file}```\n"), "code fence"),
    ] {
        let error = load(file).unwrap_err();
        assert!(error.contains(cure), "{error}");
    }
}

#[test]
fn a_mistake_gets_its_line_and_a_cure() {
    let good = entry("status = \"fail\"");
    for (from, to, message) in [
        (
            "status",
            "staus",
            "known.toml:3: `staus` is not a key of an entry; did you mean `status`?",
        ),
        (
            "fail",
            "failed",
            "known.toml:3: `failed` is not a status; did you mean `fail`?",
        ),
        (
            "twice",
            "twcie",
            "known.toml:2: no case matches `ipc::open::twcie`; did you mean `ipc::open::twice`?",
        ),
        (
            "ipc::open::twice",
            "usm::read",
            "did you mean `usm::read::*`?",
        ),
        (
            "ipc::open::twice",
            "stale",
            "did you mean `ipc::open::stale`?",
        ),
        (
            "reason = \"bug 7\"",
            "",
            "known.toml:1: this entry has no `reason`",
        ),
        ("bug 7", " ", "known.toml:4: `reason` takes text"),
        (
            "[[expect]]",
            "[expect]",
            "known.toml:1: `expect` is out of place; start each entry with",
        ),
        ("\"fail\"", "fail", "known.toml:3: this is not valid TOML"),
    ] {
        let error = load(good.replace(from, to)).unwrap_err();
        assert!(error.contains(message), "{error}");
    }
    assert!(
        load(b"\n# caf\xe9")
            .unwrap_err()
            .starts_with("known.toml:2: this line is not UTF-8")
    );
    assert!(
        load(vec![b'#'; (8 << 20) + 1])
            .unwrap_err()
            .contains("limit of 8 MiB")
    );
}

#[test]
fn an_update_creates_a_file_and_pins_the_error_code() {
    let run = report(
        "lab1",
        &[(
            CASES[0],
            Fail,
            "urFoo(0x7f00) returned \"INVALID_VALUE\"\nmore",
        )],
    );
    let expected = r#"[[expect]]
case = "ipc::open::twice"
target = "ur:level-zero-v2:0"
ur_release = "2026.2"
status = "fail"
message = "INVALID_VALUE"
reason = 'Not yet explained: urFoo(0x7f00) returned "INVALID_VALUE"'
"#;
    assert_eq!(updated("", run), expected);
}

#[test]
fn an_update_keeps_comments_and_line_endings() {
    let before = r##"# Heading

[[expect]] # one
case = [
  "ipc::open::twice", # two
]
status = "fail"
reason = "#7"

[[expect]]
case = "ipc::open::stale"
status = "fail" # three
reason = "bug 8"

# four
[[expect]]
case = ["usm::read::4kib", "usm::read::2mib"]
status = "fail"
reason = "bug 9"
"##;
    let after = r#"# Heading

 # one
# two

[[expect]]
case = "ipc::open::stale"
status = "crash" # three
reason = "bug 8"

# four
[[expect]]
case = ["usm::read::2mib"]
status = "fail"
reason = "bug 9"
"#;
    let run = report(
        "lab1",
        &[
            (CASES[0], Pass, ""),
            (CASES[1], Crash, "x"),
            (CASES[2], Pass, ""),
        ],
    );
    let windows = |text: &str| format!("\u{feff}{}", text.replace('\n', "\r\n"));
    assert_eq!(updated(before, run.clone()), after);
    assert_eq!(updated(&windows(before), run), windows(after));
}

#[test]
fn an_update_keeps_entries_that_others_may_need() {
    let other_targets = entry("status = \"fail\"\nbackend = \"level-zero-*\"");
    let other_cases = entry("status = \"fail\"").replace("twice", "*");
    for before in [other_targets, other_cases] {
        let after = updated(&before, report("lab1", &[(CASES[0], Pass, "")]));
        let added = after.strip_prefix(&before).unwrap();
        assert!(
            added.contains("driver = \"1.10\"\nstatus = \"pass\""),
            "{added}"
        );
    }
}

#[test]
fn a_message_may_name_an_error_in_full() {
    let of = |message: &str| {
        let file = entry(&format!("status = 'fail'\nmessage = '{message}'"));
        verdict(file, Fail, "urMemRetain returned INVALID_MEM_OBJECT")
    };
    assert_eq!(
        of("UR_RESULT_ERROR_INVALID_MEM_OBJECT"),
        Verdict::KnownFailure
    );
    assert_eq!(of("UR_RESULT_ERROR_INVALID_VALUE"), Verdict::Different);
    assert_eq!(of("UR_RESULT_ERROR_"), Verdict::Different);
}

#[test]
fn a_version_with_two_dots_is_told_to_take_quotes() {
    for value in ["2026.2.1", "[2025.3, 2026.2.1]"] {
        let error = load(entry(&format!("status = 'fail'\nur_release = {value}"))).unwrap_err();
        assert!(error.ends_with("in quotes: \"2026.2.1\""), "{error}");
    }
}

#[test]
fn a_case_that_did_not_run_changes_no_entry() {
    let file = entry("status = \"crash\"");
    let mut run = report(
        "lab1",
        &[(CASES[0], Fail, "wedged"), (CASES[1], Fail, "wedged")],
    );
    run.results
        .iter_mut()
        .for_each(|result| result.not_run = true);
    let folder = tempfile::tempdir().unwrap();
    let files = [folder.path().join("known.toml")];
    fs::write(&files[0], &file).unwrap();
    Expectations::load(&files, CASES)
        .unwrap()
        .update(&mut run)
        .unwrap();
    assert_eq!(fs::read_to_string(&files[0]).unwrap(), file);
    assert_eq!(run.tally().unexpected(), 2);
}

#[test]
fn too_many_patterns_are_refused() {
    let list = format!("[{}]", "'*',".repeat(100_001));
    let file = format!("[[expect]]\nstatus = 'fail'\ncase = {list}\nreason = 'all'");
    let error = load(file).unwrap_err();
    assert!(
        error.starts_with("known.toml:3: the file has more than 100000 patterns"),
        "{error}"
    );
}
