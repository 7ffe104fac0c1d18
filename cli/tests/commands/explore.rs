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
    let (code, text) = explore(folder.path(), &[&TARGET[..], &["--steps", "3000"]].concat());
    assert_eq!(code, 0, "{text}");
    assert!(
        text.starts_with("PASS reference:soft:0 (simulated): 3000 steps"),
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
fn bad_input_names_its_cause() {
    let folder = tempfile::tempdir().unwrap();
    let invalid =
        r#"{"memcts-history": 1, "count_leaks": false, "steps": [{"call": "put", "of": 9}]}"#;
    fs::write(folder.path().join("invalid.json"), invalid).unwrap();
    let refusals: [(&[&str], &str); 6] = [
        (&["--replay", "missing.json"], "missing.json"),
        (
            &["--replay", "invalid.json"],
            "step 1 of the history is not valid",
        ),
        (&["--fault", "stale-evnt"], "did you mean `stale-event`"),
        (&["--out", "invalid.json/below"], "invalid.json/below"),
        (
            &["--avoid", "phys-mem,usm,events"],
            "no target could be explored",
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
