//! `run --bisect` gives an answer only where it has one.

use crate::sandbox::*;

crate::tests![
    against_a_baseline_only_a_worse_result_is_bad,
    only_a_case_that_ran_makes_a_commit_good_or_bad,
    expectations_excuse_failures_and_forbid_skips,
    a_library_that_cannot_be_tested_is_skipped,
    a_mistake_in_the_command_stops_the_search,
];

const BISECT: &str = "run --bisect --target reference:soft:0";

fn only_a_case_that_ran_makes_a_commit_good_or_bad() {
    for (arguments, code, why) in [
        ("mock::before", 0, "good: no selected case failed"),
        (
            "mock::before mock::harm::fail",
            1,
            "bad: a failure of mock::harm::fail",
        ),
        (
            "mock::harm::segfault",
            1,
            "bad: a failure of mock::harm::segfault",
        ),
        (
            "mock::unspecified::sees",
            125,
            "skip: no case passed or failed",
        ),
        (
            "mock::needs::memory::2gib",
            125,
            "skip: no case passed or failed",
        ),
        ("mock::needs::memory", 0, "good"),
        (
            "--exact mock::before mock::needs::memory::2gib",
            125,
            "skip: could not run mock::needs::memory::2gib",
        ),
        (
            "mock::before --require system-usm",
            125,
            "skip: could not run require::system-usm",
        ),
    ] {
        let finished = Sandbox::new().memcts(&format!("{BISECT} {arguments}"));
        assert_has(&finished.exits(code).stderr, &format!("bisect: {why}"));
    }
}

fn expectations_excuse_failures_and_forbid_skips() {
    for (case, status, code) in [
        ("mock::harm::fail", "fail", 0),
        // A commit from before another bug is not bad for that.
        ("mock::needs::memory::0gib", "fail", 0),
        ("mock::needs::memory::2gib", "pass", 125),
    ] {
        let sandbox = Sandbox::new();
        let entry = format!("[[expect]]\ncase = {case:?}\nstatus = {status:?}\nreason = 'r'");
        sandbox.write("known.toml", entry);
        let command = format!("{BISECT} --expect known.toml mock::before {case}");
        sandbox.memcts(&command).exits(code);
    }
}

fn a_library_that_cannot_be_tested_is_skipped() {
    let sandbox = Sandbox::new();
    sandbox.write("broken.so", "not a library");
    for library in ["missing.so", "broken.so"] {
        let finished = sandbox.memcts(&format!("run --bisect --ur {library} mock::before"));
        assert_has(&finished.exits(125).stderr, library);
    }
    // The reference passes, and that says nothing about a library that cannot list its devices.
    crate::bad_input::compile(&sandbox, "libur.so", "int f(void) { return 1; }", "");
    let sandbox = sandbox.with("MOCK_LIBRARY", "loses-the-file");
    let finished = sandbox.memcts("run --bisect --ur libur.so mock::before");
    assert_has(
        &finished.exits(125).stdout,
        "PASS mock::before  on reference:soft:0",
    );

    let sandbox = sandbox.with("MOCK_LIBRARY", "any-file");
    let command = format!("{BISECT} --ur libur.so mock::before");
    assert_has(
        &sandbox.memcts(&command).exits(125).stderr,
        "no case passed",
    );
}

fn a_mistake_in_the_command_stops_the_search() {
    for mistake in ["no::such::case", "--expect missing.toml", "--no-such-flag"] {
        Sandbox::new()
            .memcts(&format!("{BISECT} {mistake}"))
            .exits(128);
    }
    Sandbox::new().memcts("run --bisect --help").exits(0);
}

fn against_a_baseline_only_a_worse_result_is_bad() {
    let sandbox = Sandbox::new();
    let mut baseline = sandbox.run("mock::harm::fail", 1);
    let bisect = |baseline: &memcts_reports::Report, code| {
        sandbox.write("old.json", serde_json::to_vec(baseline).unwrap());
        let command =
            format!("{RUN} mock::harm::fail --bisect --against old.json --fail-on regression");
        sandbox.memcts(&command).exits(code);
    };
    bisect(&baseline, 0);
    baseline.targets[0]
        .capabilities
        .insert("system-usm".to_owned());
    bisect(&baseline, 125);
    baseline.results[0].status = memcts_reports::Status::Pass;
    bisect(&baseline, 1);
}
