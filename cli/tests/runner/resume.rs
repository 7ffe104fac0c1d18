//! The journal, and shards.

use std::fs::File;
use std::io::Write;

use memcts_reports::Report;
use memcts_reports::Status::{self, *};
use rustix::process::{Pid, Signal, kill_process};

use crate::bad_input::compile;
use crate::sandbox::*;

crate::tests![
    a_killed_run_resumes_and_blames_the_running_case,
    an_interrupted_run_resumes_and_blames_nobody,
    a_different_run_is_not_resumed,
    a_run_is_not_resumed_with_another_library,
    a_resumed_run_keeps_its_start,
    a_killed_run_makes_the_earlier_report_stale,
    shards_of_different_commands_are_not_one_run,
    two_runs_do_not_share_a_folder,
    four_shards_merged_equal_one_run,
    another_setup_is_neither_resumed_nor_merged,
    a_fault_from_the_environment_is_treated_as_one_from_the_option,
    a_full_disk_blames_no_case,
];

const CASES: &str = "mock::before mock::harm::hang_once mock::many";

fn stopped_midway(signal: Signal) -> Sandbox {
    let sandbox = Sandbox::new();
    let runner = sandbox.start(&format!("{RUN} {CASES} --resume"));
    sandbox.wait_for_hang();
    kill_process(Pid::from_child(&runner), signal).unwrap();
    Finished::of(runner);
    wait_until("no process is left", || sandbox.live_processes().is_empty());
    sandbox
}

fn a_killed_run_resumes_and_blames_the_running_case() {
    let sandbox = stopped_midway(Signal::KILL);
    let mut journal = File::options()
        .append(true)
        .open(sandbox.path("out/journal.jsonl"))
        .unwrap();
    journal
        .write_all(b"{\"result\":{\"case\":\"torn by a power cut\0\0\xff")
        .unwrap();

    // The second time finds a finished journal, and runs nothing.
    for _ in 0..2 {
        let report = sandbox.run(&format!("{CASES} --resume"), 1);
        assert_eq!(
            statuses(&report),
            [&[Pass, Crash][..], &[Pass; 12]].concat()
        );
        assert_has(result(&report, "hang_once").reason(), "during this case");
        assert_eq!(
            sandbox.read("patterns").lines().count(),
            13,
            "each case ran once"
        );
    }
}

fn an_interrupted_run_resumes_and_blames_nobody() {
    let report = stopped_midway(Signal::TERM).run(&format!("{CASES} --resume"), 0);
    assert_eq!(statuses(&report), [Pass; 14]);
}

fn a_different_run_is_not_resumed() {
    let sandbox = Sandbox::new();
    sandbox.run("mock::before", 0);
    let journal = sandbox.read("out/journal.jsonl");
    for (change, what) in [
        ("--seed 2", "options: --seed 1"),
        ("--timeout 300", "options: --timeout (absent)"),
        ("--isolate case", "options: --isolate target"),
        ("mock::later", "cases"),
        ("--target *:soft:1", "targets"),
    ] {
        let refused = sandbox
            .memcts(&format!("{RUN} mock::before --resume {change}"))
            .exits(2);
        assert_has(&refused.stderr, &format!("its {what}"));
        assert_eq!(sandbox.read("out/journal.jsonl"), journal);
    }
}

fn two_runs_do_not_share_a_folder() {
    let sandbox = Sandbox::new();
    let mut first = sandbox.start(&format!("{RUN} {CASES}"));
    sandbox.wait_for_hang();
    let second = Finished::of(sandbox.start(&format!("{RUN} mock::before")));
    first.kill().unwrap();
    first.wait().unwrap();
    assert_has(&second.exits(2).stderr, "another run is writing");
}

fn four_shards_merged_equal_one_run() {
    let sandbox = Sandbox::new();
    let run = |options: &str| {
        let cases = "mock::many mock::needs mock::harm::fail";
        sandbox.memcts(&format!("run --require ipc-event {cases} {options}"));
    };
    let results = |folder: &str| -> Vec<(String, String, Status, Option<String>)> {
        let results = Report::read(&sandbox.path(folder))
            .unwrap()
            .results
            .into_iter();
        results
            .map(|r| (r.case, r.target, r.status, r.reason))
            .collect()
    };
    run("--out whole");
    for shard in 1..=4 {
        run(&format!("--shard {shard}/4 --out {shard}"));
        assert!(results(&shard.to_string()).len() < results("whole").len() / 2);
    }
    sandbox.memcts("report 1 2 3 4 --out merged").exits(1);
    assert_eq!(results("merged"), results("whole"));
}

fn a_run_is_not_resumed_with_another_library() {
    let sandbox = Sandbox::new().with("MOCK_LIBRARY", "any-file");
    let run = "run mock::before --ur ./lib.so --target ur:soft:0 --out out --resume";
    compile(&sandbox, "built.so", "int f(void) { return 1; }", "");
    let built = std::fs::read(sandbox.path("built.so")).unwrap();
    for changed in ["lib.so", "libur_adapter_cuda.so.0"] {
        sandbox.write("lib.so", &built);
        sandbox.write("libur_adapter_cuda.so.0", &built);
        sandbox.memcts(run.trim_end_matches("--resume")).exits(0);
        sandbox.memcts(run).exits(0);
        sandbox.write(changed, [&built[..], b"!"].concat());
        assert_has(
            &sandbox.memcts(run).exits(2).stderr,
            &format!("{changed} ({} bytes", built.len() + 1),
        );
    }
}

fn a_resumed_run_keeps_its_start() {
    let sandbox = Sandbox::new();
    let started = sandbox.run("mock::before", 0).runs[0].started;
    let journal = sandbox.read("out/journal.jsonl");
    sandbox.write(
        "out/journal.jsonl",
        journal.replace(&format!("\"started\":{started}"), "\"started\":7"),
    );
    assert_eq!(sandbox.run("mock::before --resume", 0).runs[0].started, 7);
}

fn a_killed_run_makes_the_earlier_report_stale() {
    let sandbox = Sandbox::new();
    sandbox.run("mock::before", 0);
    sandbox.memcts("report out").exits(0);
    let mut runner = sandbox.start(&format!("{RUN} {CASES}"));
    sandbox.wait_for_hang();
    runner.kill().unwrap();
    runner.wait().unwrap();
    wait_until("no process is left", || sandbox.live_processes().is_empty());
    for arguments in ["out/report.json", "out --out merged", "merged"] {
        let merged = sandbox.memcts(&format!("report {arguments}")).exits(1);
        assert_has(&merged.stdout, "is stale");
    }
}

fn shards_of_different_commands_are_not_one_run() {
    let sandbox = Sandbox::new();
    let run = |arguments: &str| {
        sandbox
            .memcts(&format!("run --target *:soft:0 mock::many {arguments}"))
            .exits(0)
    };
    run("--shard 1/2 --out 1");
    for (difference, named) in [
        ("--seed 5", "--seed: 1 against 5"),
        ("mock::before", "cases: 12"),
        ("--large", "--large"),
        ("--timeout 300", "--timeout"),
    ] {
        run(&format!("--shard 2/2 --out 2 {difference}"));
        let merged = sandbox.memcts("report 1 2").exits(1);
        assert_has(&merged.stdout, "is missing with the cases");
        assert_has(&merged.stdout, &format!("differ in {named}"));
    }
    run("--shard 2/2 --out 2 --jobs 3");
    sandbox.memcts("report 1 2").exits(0);
}

/// A sandbox in which `--ur ./lib.so` loads the reference.
fn with_library() -> Sandbox {
    let sandbox = Sandbox::new().with("MOCK_LIBRARY", "any-file");
    compile(&sandbox, "lib.so", "int f(void) { return 1; }", "");
    sandbox
}

fn another_setup_is_neither_resumed_nor_merged() {
    const SHARD: &str = "run mock::many --ur ./lib.so --target ur:soft:0";
    let sandbox = with_library().with("MEMCTS_ZE_DRIVER", "lib.so");
    let first = format!("{SHARD} --soft-level-zero --shard 1/2 --out 1");
    sandbox.memcts(&first).exits(0);
    let refuses = |options: &str, variable: Option<(&str, &str)>, named: &str| {
        let run = |rest: &str| {
            let mut command = sandbox.memcts_command(&format!("{SHARD} {options} {rest}"));
            Finished::of(command.envs(variable).spawn().unwrap())
        };
        assert_has(&run("--shard 1/2 --out 1 --resume").exits(2).stderr, named);
        run("--shard 2/2 --out 2").exits(0);
        assert_has(&sandbox.memcts("report 1 2").exits(2).stderr, named);
    };
    refuses(
        "--soft-level-zero=descriptors=fresh",
        None,
        "descriptors=fresh",
    );
    refuses(
        "--soft-level-zero",
        Some(("UR_L0_BATCH_SIZE", "4")),
        "UR_L0_BATCH_SIZE",
    );
    // As large as before, and only its build id tells it apart.
    compile(
        &sandbox,
        "lib.so",
        "int f(void) { return 2; }",
        "-Wl,--build-id",
    );
    refuses("--soft-level-zero", None, "library ur");
}

fn a_fault_from_the_environment_is_treated_as_one_from_the_option() {
    let sandbox = with_library().with("MEMCTS_REFERENCE_FAULT", "stale-event");
    let run = "run mock::harm::fail --ur ./lib.so --target ur:soft:0 --out out";
    assert_has(
        &sandbox.memcts(run).exits(1).stdout,
        "Planted fault: stale-event",
    );
    let rerun = sandbox.report().results[0].rerun.clone().unwrap();
    assert!(
        rerun.starts_with("MEMCTS_REFERENCE_FAULT=stale-event memcts run"),
        "{rerun}"
    );

    let refused = sandbox.memcts(&format!("{run} --expect new.toml --update-expect"));
    assert_has(&refused.exits(2).stderr, "MEMCTS_REFERENCE_FAULT plants");
    assert!(!sandbox.path("new.toml").exists());
    // The linked-in reference does not read the variable.
    assert_eq!(sandbox.run("mock::before", 0).runs[0].fault, None);
}

fn a_full_disk_blames_no_case() {
    let sandbox = Sandbox::new();
    sandbox.run("mock::many", 0);
    let journal = sandbox.read("out/journal.jsonl");
    let (third_result, _) = journal.match_indices("{\"result\"").nth(2).unwrap();
    let mut cut_short = sandbox.memcts_command(&format!("{RUN} mock::many"));
    cut_short
        .env("MOCK_LIBRARY", "fills-the-disk")
        .env("MOCK_ROOM", (third_result + 40).to_string());
    assert_has(
        &Finished::of(cut_short.spawn().unwrap()).exits(2).stderr,
        "--resume",
    );

    let resumed = sandbox
        .memcts(&format!("{RUN} mock::many --resume"))
        .exits(0);
    assert_has(&resumed.stderr, "2 results came from the journal");
    assert_eq!(statuses(&sandbox.report()), [Pass; 12]);
}
