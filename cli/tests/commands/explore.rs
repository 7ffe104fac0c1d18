//! `memcts explore`, as a user runs it.

use std::fs;
use std::path::Path;
use std::process::Command;

const TARGET: [&str; 2] = ["--target", "reference:soft:0"];

/// The exit code, and both outputs.
fn explore(folder: &Path, arguments: &[&str]) -> (i32, String) {
    // With few descriptors to spare, a leak of them is judged without waiting for caches to fill.
    let output = Command::new("sh")
        .args([
            "-c",
            r#"ulimit -n 400 && exec "$0" "$@""#,
            env!("CARGO_BIN_EXE_memcts"),
        ])
        .current_dir(folder)
        .arg("explore")
        .args(arguments)
        .output()
        .unwrap();
    let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    (output.status.code().unwrap(), text)
}

/// Finds `fault`, checks that the saved history fails with it and passes without, and returns
/// what the search printed and how many calls the history has.
fn hunt(fault: &str) -> (String, usize) {
    let folder = tempfile::tempdir().unwrap();
    let (folder, file) = (folder.path(), "history-reference-soft-0-seed1.json");
    let planted = [&TARGET[..], &["--fault", fault]].concat();
    let (code, found) = explore(folder, &planted);
    assert_eq!(code, 1, "{found}");

    let (code, again) = explore(folder, &[&planted[..], &["--replay", file]].concat());
    assert_eq!(code, 1, "{again}");
    let (code, healthy) = explore(folder, &[&TARGET[..], &["--replay", file]].concat());
    assert_eq!(code, 0, "{healthy}");
    (
        found,
        fs::read_to_string(folder.join(file))
            .unwrap()
            .matches("\"call\"")
            .count(),
    )
}

#[test]
fn the_software_device_is_clean() {
    let folder = tempfile::tempdir().unwrap();
    let (code, text) = explore(folder.path(), &[&TARGET[..], &["--steps", "1500"]].concat());
    assert_eq!(code, 0, "{text}");
    assert!(
        text.starts_with("PASS reference:soft:0 (simulated): 1500 steps"),
        "{text}"
    );
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 0);
}

#[test]
fn close_ignores_retain_shrinks_to_a_few_calls() {
    let (text, calls) = hunt("close-ignores-retain");
    assert!(
        text.contains(" = retain ") && text.contains(": close "),
        "{text}"
    );
    assert!(calls <= 8, "{text}");
}

#[test]
fn a_leaked_descriptor_is_found() {
    let (text, _) = hunt("leaked-descriptor");
    assert!(text.contains("leak 8 descriptors"), "{text}");
}

#[test]
fn a_stale_event_is_found() {
    let (text, _) = hunt("stale-event");
    assert!(text.contains("a closed gate still holds"), "{text}");
}

#[test]
fn a_crash_shrinks_too() {
    let (text, calls) = hunt("release-after-close-frees-twice");
    assert!(calls <= 8, "{text}");
}

#[test]
fn keeping_going_steers_round_a_finding_and_finishes_its_steps() {
    let folder = tempfile::tempdir().unwrap();
    let hunt = [
        "--fault",
        "fill-assumes-a-power-of-two",
        "--keep-going",
        "--steps",
        "2500",
        "--avoid",
        "leaks",
    ];
    let (code, text) = explore(folder.path(), &[&TARGET[..], &hunt].concat());

    assert_eq!(code, 1, "{text}");
    assert!(
        text.contains("-byte value") && text.contains(" of them in 2500 steps"),
        "{text}"
    );
    let saved = fs::read_dir(folder.path()).unwrap().count();
    assert_eq!(saved, text.matches("\n  replay ").count(), "{text}");
}

#[test]
fn a_search_ends_when_its_time_is_up() {
    let folder = tempfile::tempdir().unwrap();
    let (code, text) = explore(folder.path(), &[&TARGET[..], &["--time", "1"]].concat());
    assert!(code == 0 && text.starts_with("PASS"), "{text}");
}

#[test]
fn a_history_of_format_1_replays_and_still_finds_its_fault() {
    let file = concat!(
        env!("CARGO_MANIFEST_DIR"),
        "/../tools/explore/format-1.json"
    );
    for (fault, expected) in [(&[][..], 0), (&["--fault", "close-ignores-retain"], 1)] {
        let (code, text) = explore(
            Path::new("."),
            &[&TARGET[..], &["--replay", file], fault].concat(),
        );
        assert_eq!(code, expected, "{text}");
    }
}

#[test]
fn a_generated_case_is_shrunk() {
    let folder = tempfile::tempdir().unwrap();
    let case =
        "combined::history::host_usm::odd_fill::other_queue::batched::event::ragged::longer::held";
    let (code, text) = explore(
        folder.path(),
        &[
            &TARGET[..],
            &["--case", case, "--fault", "fill-assumes-a-power-of-two"],
        ]
        .concat(),
    );

    assert_eq!(code, 1, "{text}");
    assert!(
        text.contains("shrunk") && text.contains("fill usm") && !text.contains("gate"),
        "{text}"
    );
}

#[test]
fn bad_input_names_its_cause() {
    let folder = tempfile::tempdir().unwrap();
    let invalid =
        r#"{"memcts-history": 1, "count_leaks": false, "steps": [{"call": "put", "of": 9}]}"#;
    fs::write(folder.path().join("invalid.json"), invalid).unwrap();
    let site = r#""site": {"process": "A", "endpoint": "own"}"#;
    let pages = r#"{"call": "pages", "len": 65536, "fenced": false, "new": 1}"#;
    let part = r#""part": {"of": 1, "at": 0, "len": 65536}"#;
    let queue = format!(r#"{{"call": "queue", {site}, "new": 2}}"#);
    let write = format!(r#"{{"call": "enqueue", "queue": 2, "work": {{"do": "write", {part}}}}}"#);
    for (file, steps) in [
        (
            "racing.json",
            format!(r#"{pages}, {queue}, {write}, {{"call": "host-check", {part}}}"#),
        ),
        (
            "native.json",
            format!(r#"{pages}, {{"call": "import", {site}, {part}, "way": "native", "new": 2}}"#),
        ),
    ] {
        let history =
            format!(r#"{{"memcts-history": 2, "count_leaks": false, "steps": [{steps}]}}"#);
        fs::write(folder.path().join(file), history).unwrap();
    }
    let refusals: [(&[&str], &str); 8] = [
        (&["--replay", "missing.json"], "missing.json"),
        (
            &["--replay", "invalid.json"],
            "step 1 of the history is not valid",
        ),
        (&["--fault", "stale-evnt"], "did you mean `stale-event`"),
        (&["--out", "invalid.json/below"], "invalid.json/below"),
        (
            &["--replay", "racing.json"],
            "step 4 of the history is not valid: nothing orders it after step 3",
        ),
        (&["--replay", "native.json"], "step 2: no native-import"),
        (
            &["--case", "combined::history::bufer::kernel"],
            "\"bufer\" in",
        ),
        (&["--steps", "0"], "--steps"),
    ];
    for (arguments, cause) in refusals {
        let (code, text) = explore(folder.path(), &[&TARGET, arguments].concat());
        assert!(
            code == 2 && text.contains(cause),
            "{arguments:?} gave {code}: {text}"
        );
    }
}
