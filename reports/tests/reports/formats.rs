//! The four files of a report, the terminal's text, and what is refused as a report.

use std::fs;
use std::path::Path;

use memcts_reports::terminal::{self, Style};
use memcts_reports::{Report, Status};
use serde_json::Value;

const SAMPLE: &str = include_str!("../schema-1/report.json");

fn read(content: impl AsRef<[u8]>) -> Result<Report, String> {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("report.json"), content).unwrap();
    Report::read(folder.path()).map_err(|error| error.to_string())
}

fn saved(report: &Report, name: &str) -> String {
    let folder = tempfile::tempdir().unwrap();
    report.save(folder.path()).unwrap();
    fs::read_to_string(folder.path().join(name)).unwrap()
}

fn all_text(report: &Report) -> String {
    let failures = report
        .results
        .iter()
        .filter(|result| result.is_unexpected());
    let failures =
        failures.map(|result| terminal::failure(result, report.rule(&result.rule), Style::Plain));
    let benchmarks = report.benchmarks.iter().map(terminal::benchmark);
    let parts: Vec<_> = failures
        .chain(benchmarks)
        .chain([terminal::summary(report, Style::Plain)])
        .collect();
    parts.join("\n")
}

#[test]
fn schema_1_is_read_and_written_without_loss() {
    let written = saved(&read(SAMPLE).unwrap(), "report.json");
    let value = |text| serde_json::from_str::<Value>(text).unwrap();
    let mut written = value(&written);
    assert!(written.as_object_mut().unwrap().remove("causes").is_some());
    assert_eq!(written, value(SAMPLE));
}

#[test]
fn only_the_promised_fields_are_required_and_unknown_ones_are_ignored() {
    let least = r#"{"schema": 1, "later": {}, "targets": [{"id": "a:b:0", "simulated": true}],
        "results": [{"case": "c", "target": "a:b:0", "status": "pass", "rule": "r", "seconds": 1, "later": 2}]}"#;
    assert_eq!(
        read(format!("\u{feff}{least}"))
            .unwrap()
            .tally()
            .of(Status::Pass),
        1
    );
}

#[test]
fn the_published_schema_is_current() {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../docs/report.schema.json");
    let cure = "run `cargo run -- report --schema > docs/report.schema.json`";
    assert!(
        fs::read_to_string(path).unwrap() == Report::json_schema(),
        "{cure}"
    );
}

#[test]
fn what_is_no_usable_report_is_named_and_refused() {
    for (content, message) in [
        ("", "is cut short"),
        (&SAMPLE[..SAMPLE.len() / 2], "is cut short"),
        (
            "<testsuites/>",
            "not a memcts report (it is not a JSON object)",
        ),
        (
            r#"{"faults": []}"#,
            "not a memcts report (missing field `schema`",
        ),
        (r#"{"schema": 2, "results": "elsewhere"}"#, "has schema 2"),
        (&SAMPLE.replacen(":1,", ":2,", 1), "has schema 2"),
        (
            &SAMPLE.replace("\"id\":\"reference", "\"id\":\"other"),
            "which it does not list",
        ),
        (
            &SAMPLE.replace("\"count\":2", "\"count\":4000000000"),
            "at most 100000",
        ),
    ] {
        let error = read(content).unwrap_err();
        assert!(
            error.contains("report.json: ") && error.contains(message),
            "{error}"
        );
    }
}

#[test]
fn an_oversized_report_is_refused_unread() {
    let file = tempfile::NamedTempFile::new().unwrap();
    file.as_file().set_len(1 << 40).unwrap();
    assert!(
        Report::read(file.path())
            .unwrap_err()
            .to_string()
            .contains("limit of 1024 MiB")
    );
}

#[test]
fn a_failed_save_leaves_the_earlier_report() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("report.json"), "earlier").unwrap();
    fs::create_dir(folder.path().join("summary.md")).unwrap();
    let error = read(SAMPLE)
        .unwrap()
        .save(folder.path())
        .unwrap_err()
        .to_string();
    assert!(
        error.contains("summary.md: it exists and is not a regular file"),
        "{error}"
    );
    assert_eq!(
        fs::read_to_string(folder.path().join("report.json")).unwrap(),
        "earlier"
    );
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 2);
}

#[test]
fn saving_shows_no_temporary_file_and_removes_those_of_a_killed_run() {
    let folder = tempfile::tempdir().unwrap();
    let names = || {
        let entries = std::fs::read_dir(folder.path()).unwrap();
        let mut names: Vec<_> = entries.map(|entry| entry.unwrap().file_name()).collect();
        names.sort();
        names
    };
    let create = |name| std::fs::File::create(folder.path().join(name)).unwrap();
    let [_, _, in_use] = [".memcts-Ab12Cd", ".memcts-config", ".memcts-InUse1"].map(create);
    in_use.lock().unwrap();
    let others = [".memcts-InUse1", ".memcts-config"];
    let write = |_: &mut dyn std::io::Write| {
        // This is all that a kill would leave.
        assert_eq!(names(), others);
        Ok(())
    };
    memcts_reports::write_atomically(&folder.path().join("new"), write).unwrap();
    assert_eq!(names(), [&others[..], &["new"]].concat());
}

#[test]
fn the_sample_in_each_format() {
    let report = read(SAMPLE).unwrap();
    insta::assert_snapshot!("terminal", all_text(&report));
    insta::assert_snapshot!("markdown", saved(&report, "summary.md"));
    insta::assert_snapshot!("junit", saved(&report, "junit.xml"));
}

#[test]
fn a_drivers_text_stays_text() {
    let hostile = r"</script><b>&]]>|```[x](y)\u001b[31m\u0000\u202e\uffff INVALID";
    let sample = SAMPLE
        .replace("Example GPU", hostile)
        .replace("SIGSEGV", hostile);
    let pieces: Vec<_> = sample.split("INVALID").map(str::as_bytes).collect();
    let report = read(pieces.join(&0xff)).unwrap();
    let spelt = "\\u{1b}[31m\\u{0}\\u{202e}\\u{ffff} \u{fffd}";
    let [junit, markdown, page] =
        ["junit.xml", "summary.md", "report.html"].map(|name| saved(&report, name));

    for text in [&all_text(&report), &junit, &markdown] {
        assert!(text.contains(spelt), "{text}");
        assert!(!text.contains(['\x1b', '\0', '\u{202e}', '\u{ffff}']));
    }
    assert!(junit.contains("&lt;/script&gt;&lt;b&gt;&amp;]]&gt;") && !junit.contains("<b>"));
    assert!(markdown.contains(r"| \</script\>\<b\>\&\]\]\>\|\`\`\`\[x\](y)"));
    assert!(markdown.contains("````text\nCRASH"));
    assert_eq!(page.matches("</script>").count(), 2);
}

#[test]
fn the_summary_of_a_disaster_fits_in_a_github_job() {
    let mut report = read(SAMPLE).unwrap();
    let reason = "<".repeat(2_000) + &"\nline".repeat(200);
    let failure = |index| {
        crate::common::result(
            &format!("case::{index}"),
            &report.targets[0].id,
            Status::Fail,
            &reason,
        )
    };
    report.results = (0..1_000).map(failure).collect();
    report.compare_with(&read(SAMPLE).unwrap());
    assert!(saved(&report, "summary.md").len() < 1 << 20);
}

#[test]
fn each_format_names_a_planted_fault() {
    let mut report = crate::common::report("lab1", &[("x", Status::Fail, "bad")]);
    report.runs[0].fault = Some("stale-event".into());
    for text in [
        all_text(&report),
        saved(&report, "summary.md"),
        saved(&report, "junit.xml"),
    ] {
        assert!(text.contains("stale-event"), "{text}");
    }
}
