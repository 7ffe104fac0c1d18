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
        ("--seed 2", "options"),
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
    for (difference, code) in [
        ("", 0),
        ("--seed 5", 1),
        ("mock::before", 1),
        ("--large", 1),
    ] {
        run(&format!("--shard 2/2 --out 2 {difference}"));
        let merged = sandbox.memcts("report 1 2").exits(code);
        assert_eq!(
            merged.stdout.contains("is missing with the cases"),
            code == 1
        );
    }
}
