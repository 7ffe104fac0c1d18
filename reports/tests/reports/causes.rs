//! Grouping failures by what went wrong.

use memcts_reports::{Report, Status};

use crate::common::report;

/// The title, the count and the example's case of each cause.
fn outline(report: &Report) -> Vec<String> {
    let line = |it| (report.example(it).case.clone(), it);
    let causes = report.causes();
    let lines = causes.iter().map(line);
    lines
        .map(|(case, it)| format!("{} x {}, as {case}", it.count, it.title))
        .collect()
}

#[test]
fn failures_are_grouped_whatever_their_steps_and_numbers() {
    let mut report = report(
        "m",
        &[
            ("a", Status::Fail, "urX returned INVALID_SIZE"),
            (
                "b",
                Status::Flaky,
                "round 1: urX returned INVALID_VALUE (a rerun passed)",
            ),
            ("c", Status::Fail, "step 12: urX returned INVALID_VALUE"),
            ("d", Status::Timeout, "no answer within 2 s"),
            ("e", Status::Timeout, "no answer within 2 s"),
            ("f", Status::Skip, "no images"),
            ("g", Status::Pass, ""),
        ],
    );
    report.results[3].diagnosis_mut().calls = vec!["peer 7: urY(0x10) did not return".into()];
    assert_eq!(
        outline(&report),
        [
            "2 x urX returned INVALID_VALUE, as c",
            "1 x urX returned INVALID_SIZE, as a",
            "1 x A hang in urY, as d",
            "1 x A hang, as e",
        ]
    );
}
