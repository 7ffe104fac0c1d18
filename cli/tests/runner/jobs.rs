//! Jobs, on which `repro`, `explore` and `bench` are built.

use crate::sandbox::*;

crate::tests![messages_arrive_however_a_job_ends];

fn messages_arrive_however_a_job_ends() {
    let printed = Sandbox::new()
        .with("MOCK_ROLE", "jobs")
        .with_leaping_clock()
        .memcts("")
        .exits(0)
        .stdout;
    let expected = "\
Return: [0, 1, 2] Done
Fail: [0, 1, 2] Failed(\"on request\")
Abort: [0, 1, 2] Crashed(\"the worker died of SIGABRT (abort)\")
Hang: [0, 1, 2] TimedOut(\"no answer within 60 s\")
";
    assert_eq!(printed, expected);
}
