//! Every crash and timeout comes with the stack of the process concerned.

use memcts_reports::{Stack, Status};

use crate::mock::planted::{self, LIBRARY, line_of};
use crate::sandbox::*;

crate::tests![
    every_report_names_the_function_and_line_of_a_crash,
    a_crash_in_a_peer_has_the_peers_stack,
    each_way_to_end_leads_with_its_function,
    a_crash_that_a_drivers_handler_takes_first_has_its_own_stack,
    a_recursion_is_folded,
    a_stripped_function_gets_no_wrong_name,
    a_separate_debug_file_gives_the_lines,
    a_hang_shows_its_thread_first_and_then_the_librarys_own,
    a_hang_in_a_peer_leads_with_the_peer,
    a_thread_that_blocks_signals_still_has_a_stack,
    a_crash_while_loading_has_a_stack,
    a_crash_at_exit_has_a_stack,
    without_a_stack_the_result_says_how_to_get_one,
    a_failed_check_has_no_stack,
];

/// As a vendor builds: optimised, and with no frame pointers.
const RELEASE: &str = "-g -O2 -fomit-frame-pointer -fno-optimize-sibling-calls";

#[track_caller]
fn stacks(sandbox: Sandbox, case: &str, status: Status) -> Vec<Stack> {
    let report = sandbox.with_leaping_clock().run(case, 1);
    assert_eq!(statuses(&report), [status]);
    report.results[0].diagnosis.clone().unwrap().stacks
}

fn functions(stack: &Stack) -> Vec<&str> {
    let frames = stack.frames.iter();
    frames
        .map(|it| it.function.as_deref().unwrap_or("??"))
        .collect()
}

fn every_report_names_the_function_and_line_of_a_crash() {
    let sandbox = planted::sandbox("segfault", RELEASE);
    let run = sandbox
        .memcts(&format!("{RUN} planted::in_worker"))
        .exits(1);

    let report = sandbox.report();
    let stacks = &report.results[0].diagnosis.as_ref().unwrap().stacks;
    assert_eq!(stacks.len(), 1);
    assert_eq!(stacks[0].title, "the worker, at SIGSEGV on address 0x8");
    let names = functions(&stacks[0]);
    assert_eq!(
        names[..3],
        ["inlined_store", "store_to_nowhere", "planted_call"]
    );
    assert!(
        names.contains(&"runner::mock::planted::in_worker"),
        "{names:?}"
    );
    assert!(!names.iter().any(|it| it.starts_with("std::")), "{names:?}");
    assert_eq!(stacks[0].frames[0].library.as_deref(), Some(LIBRARY));

    let files = ["summary.md", "junit.xml", "report.html"];
    let texts = files.map(|file| sandbox.read(&format!("out/{file}")));
    for text in texts.iter().chain([&run.stdout]) {
        assert_has(text, "store_to_nowhere");
        assert_has(text, &line_of("the bad store"));
    }
}

fn a_crash_in_a_peer_has_the_peers_stack() {
    let stacks = stacks(
        planted::sandbox("segfault", RELEASE),
        "planted::in_peer",
        Status::Fail,
    );
    assert_eq!(stacks.len(), 1);
    assert_has(&stacks[0].title, "peer ");
    assert_eq!(functions(&stacks[0])[1], "store_to_nowhere");
}

fn each_way_to_end_leads_with_its_function() {
    for (defect, title, innermost) in [
        ("abort", "SIGABRT", ["abort", "give_up"]),
        ("exit", "called exit", ["exit", "give_up"]),
        (
            "null-call",
            "SIGSEGV on address 0x0",
            ["??", "call_nothing"],
        ),
    ] {
        let stacks = stacks(
            planted::sandbox(defect, RELEASE),
            "planted::in_worker",
            Status::Crash,
        );
        assert_has(&stacks[0].title, title);
        assert_eq!(
            functions(&stacks[0])[..3],
            [innermost[0], innermost[1], "planted_call"]
        );
    }
}

fn a_crash_that_a_drivers_handler_takes_first_has_its_own_stack() {
    let sandbox = Sandbox::new().with("MOCK_LIBRARY", "raises-sigsegv-again");
    let stacks = stacks(sandbox, "mock::harm::segfault", Status::Crash);
    assert_eq!(functions(&stacks[0])[0], "runner::mock::harm::segfault");
}

fn a_recursion_is_folded() {
    for (case, status) in [
        ("planted::in_worker", Status::Crash),
        ("planted::in_peer", Status::Fail),
    ] {
        let frames = stacks(planted::sandbox("overflow", "-g"), case, status)
            .remove(0)
            .frames;
        let last = frames.last().unwrap();
        assert!(frames.len() <= 2 && last.repeats > 100, "{frames:?}");
        assert_eq!(last.function.as_deref(), Some("descend"));
    }
}

fn a_stripped_function_gets_no_wrong_name() {
    let sandbox = planted::sandbox("segfault", &format!("{RELEASE} -s"));
    let stack = stacks(sandbox, "planted::in_worker", Status::Crash).remove(0);
    assert_eq!(functions(&stack)[..2], ["??", "planted_call"]);
    assert_has(&stack.frames[0].to_string(), "?? (libplanted.so+0x");
}

fn a_separate_debug_file_gives_the_lines() {
    let sandbox = planted::sandbox("segfault", RELEASE);
    let split = format!(
        "objcopy --only-keep-debug --compress-debug-sections {LIBRARY} planted.debug
         objcopy --strip-all --add-gnu-debuglink=planted.debug {LIBRARY}"
    );
    planted::shell(&sandbox, &split);
    let stack = stacks(sandbox, "planted::in_worker", Status::Crash).remove(0);
    assert_has(&stack.frames[0].to_string(), &line_of("the bad store"));
}

fn a_hang_shows_its_thread_first_and_then_the_librarys_own() {
    let stacks = stacks(
        planted::sandbox("spin", "-g"),
        "planted::in_worker",
        Status::Timeout,
    );
    assert_eq!(stacks[0].title, "the worker, at the deadline");
    assert!(functions(&stacks[0]).contains(&"spin"), "{stacks:#?}");
    let is_helper = |stack: &Stack| stack.background && functions(stack).contains(&"idle_helper");
    assert!(stacks[1..].iter().any(is_helper), "{stacks:#?}");
}

fn a_hang_in_a_peer_leads_with_the_peer() {
    let stacks = stacks(
        planted::sandbox("spin", RELEASE),
        "planted::in_peer",
        Status::Timeout,
    );
    assert_has(&stacks[0].title, "peer ");
    assert!(functions(&stacks[0]).contains(&"spin"), "{stacks:#?}");
    assert!(
        functions(&stacks[1]).contains(&"runner::mock::planted::in_peer"),
        "{stacks:#?}"
    );
}

fn a_thread_that_blocks_signals_still_has_a_stack() {
    let stacks = stacks(
        planted::sandbox("blocked", RELEASE),
        "planted::in_worker",
        Status::Timeout,
    );
    assert!(
        functions(&stacks[0]).contains(&"sleep_with_signals_blocked"),
        "{stacks:#?}"
    );
}

fn a_crash_while_loading_has_a_stack() {
    let devices = planted::sandbox("segfault-at-load", RELEASE).memcts("devices");
    assert_has(&devices.stdout, &line_of("the bad store"));
}

fn a_crash_at_exit_has_a_stack() {
    let report = planted::sandbox("segfault-at-exit", RELEASE).run("planted::in_worker", 1);
    let stacks = &result(&report, "process::shutdown")
        .diagnosis
        .as_ref()
        .unwrap()
        .stacks;
    assert_eq!(functions(&stacks[0])[1..3], ["store_to_nowhere", "unload"]);
}

fn without_a_stack_the_result_says_how_to_get_one() {
    let run = planted::sandbox("kill", "").memcts(&format!("{RUN} planted::in_worker"));
    assert_has(&run.exits(1).stdout, "add --wrap gdb to the rerun command");
}

fn a_failed_check_has_no_stack() {
    assert_eq!(stacks(Sandbox::new(), "harm::fail", Status::Fail), []);
}
