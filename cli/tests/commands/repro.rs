//! `memcts repro`, as a user runs it. `ci/checks/repro.sh` covers the C programs and Intel's adapters.

#[path = "../runner/seccomp.rs"]
mod seccomp;

use std::fs;
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;

use tempfile::tempdir;

const DISCRETE: &str = "--target reference:soft:0";
const INTEGRATED: &str = "--target reference:soft:2";

fn command(folder: &Path, arguments: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_memcts"));
    command
        .current_dir(folder)
        .arg("repro")
        .args(arguments.split(' '));
    command
}

/// Expects the exit code, and gives both outputs.
#[track_caller]
fn ends(code: i32, command: &mut Command) -> String {
    let output = command.output().unwrap();
    let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    assert_eq!(output.status.code(), Some(code), "{text}");
    text
}

#[track_caller]
fn repro(code: i32, arguments: &str) -> String {
    ends(code, &mut command(tempdir().unwrap().path(), arguments))
}

/// Expects each of `phrases`, however the text is folded and its columns are padded.
#[track_caller]
fn says(text: &str, phrases: &[&str]) {
    let unfolded = text.split_whitespace().collect::<Vec<_>>().join(" ");
    for phrase in phrases {
        assert!(unfolded.contains(phrase), "no {phrase:?} in:\n{text}");
    }
}

/// The part about the target, which holds nothing of this machine.
fn section(text: &str) -> String {
    text[text.find("\nreference:soft:").unwrap() + 1..]
        .replace(env!("CARGO_PKG_VERSION"), "VERSION")
}

#[test]
fn the_integrated_device_shows_the_reported_symptom() {
    insta::assert_snapshot!(section(&repro(
        0,
        &format!("zero-import --size 1m {INTEGRATED}")
    )));
}

#[test]
fn the_matrix_has_claimed_beside_measured() {
    insta::assert_snapshot!(section(&repro(0, &format!("connection {INTEGRATED}"))));
}

#[test]
fn a_device_fault_is_a_row_and_the_run_goes_on() {
    let text = repro(0, &format!("zero-import --size 64k {DISCRETE}"));
    says(
        &text,
        &[
            "urUSMImportExp device fault no,",
            "plain heap device fault no,",
            "DEVICE_LOST",
        ],
    );
}

#[test]
fn a_broken_promise_blames_the_library_and_suggests_what_worked() {
    let text = repro(
        1,
        &format!("zero-import --size 64k --fault register-reads-zeros {INTEGRATED}"),
    );
    says(
        &text,
        &[
            "urUSMHostAllocRegisterExp all zeros yes malloc_host ",
            "A bug in the library",
        ],
    );
}

#[test]
fn one_broken_claim_leaves_the_other_cells_measured() {
    let text = repro(
        1,
        &format!("connection --fault migratable-claimed-unified {DISCRETE}"),
    );
    says(
        &text,
        &[
            "UNIFIED / only MIGRATABLE",
            "soft:3 own soft:0 own NONE / NONE",
            "did not hold",
        ],
    );
}

#[test]
fn probing_measures_more_than_is_claimed() {
    let text = repro(0, "connection --probe-undefined --target reference:soft:3");
    says(
        &text,
        &[
            "soft:3 own soft:3 second MIGRATABLE / MIGRATABLE MIGRATABLE / MIGRATABLE NONE / UNIFIED",
        ],
    );
}

#[test]
fn sharing_stops_at_the_step_that_fails() {
    for (scenario, fault, step) in [
        (
            "ipc-event",
            "events-share-one-way",
            "exporter sees that the event is not complete FAILED",
        ),
        (
            "ipc-phys-mem",
            "opened-size-is-zero",
            "gives the exporter's size FAILED Verdict",
        ),
    ] {
        says(
            &repro(0, &format!("{scenario} {DISCRETE}")),
            &["in both directions", "simulation"],
        );
        says(
            &repro(1, &format!("{scenario} --fault {fault} {DISCRETE}")),
            &[step],
        );
    }
}

#[test]
fn a_forbidden_pidfd_getfd_blames_the_machine() {
    for scenario in ["ipc-event", "ipc-phys-mem"] {
        let folder = tempdir().unwrap();
        let mut command = command(folder.path(), &format!("{scenario} {DISCRETE}"));
        // SAFETY: between fork and exec it only makes system calls.
        unsafe { command.pre_exec(seccomp::forbid_pidfd_getfd) };
        let cause = "pidfd_getfd is forbidden by a seccomp filter";
        says(
            &ends(2, &mut command),
            &[
                "HandleExp) FAILED",
                "The machine is the cause",
                cause,
                "SYS_PTRACE",
            ],
        );
    }
}

#[test]
fn the_report_has_the_versions_and_the_calls() {
    let folder = tempdir().unwrap();
    let kernel = fs::read_to_string("/proc/sys/kernel/osrelease").unwrap();
    for (out, file) in [
        ("new/folder", "new/folder/repro-zero-import.md"),
        ("bug.md", "bug.md"),
    ] {
        ends(
            0,
            &mut command(
                folder.path(),
                &format!("zero-import --size 64 KB --out {out} {INTEGRATED}"),
            ),
        );
        says(
            &fs::read_to_string(folder.path().join(file)).unwrap(),
            &[
                kernel.trim(),
                "- Device: `memcts simulated integrated GPU",
                "- Driver: `memcts,",
                "UR 2026.2`",
                "| urUSMImportExp | all zeros |",
                "call urUSMImportExp(",
                ", 65536) -> SUCCESS",
                "This is a simulation",
            ],
        );
    }
}

#[test]
fn bad_input_gets_a_reason_and_spares_an_earlier_report() {
    let folder = tempdir().unwrap();
    fs::write(folder.path().join("bug.md"), "earlier").unwrap();
    for (arguments, reason) in [
        ("zero-import --size 2GiX --out bug.md", "unknown unit"),
        ("zero-import --size -2g --out bug.md", "positive number"),
        ("zero-import --size 0 --out bug.md", "is zero"),
        (
            "zero-import --size 900 TB --out bug.md",
            "there is no room for 921600 GiB",
        ),
        ("zero-import --ur missing.so --out bug.md", "missing.so"),
        ("zero-import --target nothing --out bug.md", "nothing"),
        (
            "zero-import --fault register-reads-zero --out bug.md",
            "did you mean",
        ),
        ("zero-import --out bug.md/below", "bug.md/below"),
        ("zero-import --emit-c .", "is a folder"),
        ("zero-imprt", "zero-import"),
        ("connection --size 2g", "takes no --size"),
        ("ipc-event --target reference:soft:3", "no ipc-event"),
    ] {
        says(&ends(2, &mut command(folder.path(), arguments)), &[reason]);
    }
    assert_eq!(
        fs::read_to_string(folder.path().join("bug.md")).unwrap(),
        "earlier"
    );
}

#[test]
fn c_is_written_for_the_target_that_shows_the_symptom() {
    let folder = tempdir().unwrap();
    ends(
        0,
        &mut command(
            folder.path(),
            "zero-import --size 64k --emit-c bug.c --target reference:soft:*",
        ),
    );
    says(
        &fs::read_to_string(folder.path().join("bug.c")).unwrap(),
        &[
            "#define DEVICE_INDEX 2",
            "urUSMImportExp(context1, host1, 65536)",
        ],
    );
}
