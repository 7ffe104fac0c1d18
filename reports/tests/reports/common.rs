//! Small reports for the tests.

use memcts_reports::{CaseResult, Report, Run, Status, Target};

pub const GPU: &str = "ur:level-zero-v2:0";

pub fn target(id: &str, machine: &str) -> Target {
    let mut target = Target::new(id, false);
    target.machine = machine.into();
    target.device = "Intel(R) Graphics [0x56a0]".into();
    target.driver = "1.10".into();
    target.ur_release = "2026.2".into();
    target
}

pub fn result(case: &str, target: &str, status: Status, reason: &str) -> CaseResult {
    let result = CaseResult::new(case, target, "some.rule", status);
    if reason.is_empty() {
        result
    } else {
        result.because(reason)
    }
}

/// A run on `machine` whose one target is [`GPU`].
pub fn report(machine: &str, results: &[(&str, Status, &str)]) -> Report {
    let mut run = Run::default();
    run.machine = machine.into();
    let mut report = Report::new(run);
    report.targets.push(target(GPU, machine));
    let results = results
        .iter()
        .map(|&(case, status, reason)| result(case, GPU, status, reason));
    report.results.extend(results);
    report
}
