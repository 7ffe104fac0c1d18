//! `memcts check` on a stand-in for a runtime. `ci/checks/check.sh` tries it on real ones.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::process::{Command, Output, Stdio};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::{Value, json};
use tempfile::TempDir;

/// A folder that holds the program `app`, built from check.c.
struct App(TempDir);

impl App {
    fn build(flags: &[&str]) -> Self {
        let folder = tempfile::tempdir().unwrap();
        let source = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/commands/check.c");
        let library = ["-g", "-shared", "-fPIC", source, "-o", "libmock.so", "-ldl"];
        let program = ["-o", "app", "-L.", "-lmock", "-Wl,-rpath,$ORIGIN"];
        for arguments in [[&library[..], flags].concat(), program.into()] {
            let mut cc = Command::new("cc");
            let built = cc.args(arguments).current_dir(&folder).output().unwrap();
            assert!(built.status.success(), "{built:?}");
        }
        Self(folder)
    }

    fn command(&self, words: &str) -> Command {
        let mut command = Command::new(env!("CARGO_BIN_EXE_memcts"));
        command.args(["check", "--out", "out", "--"]);
        command.args(words.split(' ')).current_dir(&self.0);
        command.env("XPTI_FRAMEWORK_DISPATCHER", "libmock.so");
        command.env_remove("XPTI_SUBSCRIBERS");
        command.stdin(Stdio::piped()).stdout(Stdio::piped());
        command.stderr(Stdio::piped());
        command
    }

    /// What the check writes to standard error.
    fn ends(&self, code: i32, words: &str) -> String {
        errors(code, self.command(words).output().unwrap())
    }

    fn report(&self) -> Value {
        serde_json::from_slice(&fs::read(self.0.path().join("out/check.json")).unwrap()).unwrap()
    }
}

fn errors(code: i32, output: Output) -> String {
    let text = String::from_utf8(output.stderr).unwrap();
    assert_eq!(output.status.code(), Some(code), "{text}");
    text
}

#[test]
fn a_sound_program_keeps_its_input_and_output() {
    let app = App::build(&[]);
    let mut check = app.command("./app sound echo --out --soft-level-zero a=b");
    let mut check = check.spawn().unwrap();
    check.stdin.take().unwrap().write_all(b"\xffbytes").unwrap();
    let output = check.wait_with_output().unwrap();
    assert_eq!(output.stdout, b"\xffbytes");
    assert!(errors(0, output).starts_with("memcts: nothing found"));
    assert_eq!(app.report()["command"][5], "a=b");

    let text = app.ends(1, "./app sound fail");
    assert!(text.contains("failed with exit code 7"), "{text}");
}

#[test]
fn a_finding_is_written_once_and_its_count_survives_a_crash() {
    let app = App::build(&[]);
    let text = app.ends(1, "./app wrong wrong wrong crash");
    let (before, after) = text.split_once("about to crash").unwrap();
    assert_eq!(before.matches("`free` gives up 4 KiB").count(), 1, "{text}");
    assert!(after.contains("finding 1 occurred 3 times"), "{text}");
    assert!(after.contains("ended by SIGKILL"), "{text}");

    let finding = &app.report()["findings"][0];
    assert_eq!(finding["rule"]["id"], "program.release-before-free");
    let source = finding["used_at"]["source"].as_str().unwrap();
    let line: usize = source.rsplit(':').next().unwrap().parse().unwrap();
    let line = include_str!("check.c").lines().nth(line - 1).unwrap();
    assert!(line.contains("free(block)"), "{source}");
    let markdown = fs::read_to_string(app.0.path().join("out/check.md")).unwrap();
    assert!(markdown.contains("Call `release_from_device_copy` before"));
}

#[test]
fn a_detached_child_with_no_descriptors_is_still_watched() {
    let app = App::build(&[]);
    app.ends(1, "./app sound detach close wrong");
    assert_eq!(app.report()["exit_code"], 0);
    assert_eq!(app.report()["findings"][0]["count"], 1);
}

#[test]
fn a_signal_reaches_the_program() {
    let app = App::build(&[]);
    let mut check = app.command("./app sound wait").spawn().unwrap();
    let mut output = BufReader::new(check.stdout.take().unwrap());
    output.read_line(&mut String::new()).unwrap();
    kill_process(Pid::from_child(&check), Signal::USR1).unwrap();
    errors(1, check.wait_with_output().unwrap());
    assert_eq!(app.report()["signal"], libc::SIGUSR1);
}

#[test]
fn what_cannot_be_watched_is_never_nothing_found() {
    let app = App::build(&["-DUNKNOWN_ABI"]);
    for (words, cause, cure) in [
        ("./missing", "cannot start \"./missing\"", "check the path"),
        ("app", "cannot start \"app\"", "write ./app"),
        ("./out", "cannot start \"./out\"", "that is a folder"),
        ("true", "made no UR call", "a program that uses SYCL or UR"),
        ("false", "made no UR call", "a program that uses SYCL or UR"),
        ("./app wrong", "lacks urIPCGetPhysMemHandleExp", "2026.2"),
    ] {
        let text = app.ends(2, words);
        let (before, after) = text.split_once("help:").unwrap();
        assert!(before.contains(cause) && after.contains(cure), "{text}");
        assert!(!text.contains("nothing found"), "{text}");
    }
    assert_eq!(app.report()["findings"], json!([]));
    assert_eq!(app.report()["problems"].as_array().unwrap().len(), 1);
}

#[test]
fn a_temporary_folder_that_the_linker_would_split_is_passed_over() {
    let app = App::build(&[]);
    let odd = app.0.path().join("a b,c");
    fs::create_dir(&odd).unwrap();
    let output = app.command("./app wrong").env("TMPDIR", odd).output();
    assert!(errors(1, output.unwrap()).contains("1 finding"));
}

#[test]
fn explain_finds_rules_by_either_name_of_a_function() {
    let explain = |name| {
        let mut memcts = Command::new(env!("CARGO_BIN_EXE_memcts"));
        String::from_utf8(memcts.args(["explain", name]).output().unwrap().stdout).unwrap()
    };
    for name in [
        "prepare_for_device_copy",
        "sycl::ext::oneapi::experimental::prepare_for_device_copy",
        "urUSMImportExp",
    ] {
        let text = explain(name);
        assert!(text.contains("rule program.import-is-for-copies"), "{text}");
        assert!(text.contains("rule import.import-kernel"), "{text}");
    }
    assert!(explain("ipc_memory::open").contains("rule ipc-mem.opens-at-home"));
    assert!(explain("program.put-once").contains("at most once"));
}
