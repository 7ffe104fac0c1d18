//! JUnit XML, for the test tabs of CI systems: a suite for each target.

use std::collections::HashMap;
use std::io::{self, Write};
use std::time::Duration;

use memcts_text::{one_line, printable};
use quick_junit::{NonSuccessKind, Property, TestCase, TestCaseStatus, TestSuite};

use crate::terminal::{self, Style};
use crate::text::brief;
use crate::{CaseResult, Report, Rule, Status, Target, Verdict};

pub(crate) fn write(report: &Report, out: &mut dyn Write) -> io::Result<()> {
    let rules: HashMap<_, _> = report.rules.iter().map(|rule| (&rule.id, rule)).collect();
    let mut suites: HashMap<_, _> = report
        .targets
        .iter()
        .map(|target| (&target.id, suite(target)))
        .collect();
    for run in &report.runs {
        let Some(fault) = &run.fault else { continue };
        for (id, suite) in &mut suites {
            let is_its = run.targets.is_empty() || run.targets.contains(id);
            let property = Property::new("planted_fault", one_line(fault).as_ref());
            if is_its && !suite.properties.contains(&property) {
                suite.add_property(property);
            }
        }
    }
    for result in &report.results {
        if let Some(suite) = suites.get_mut(&result.target) {
            suite.add_test_case(test_case(result, rules.get(&result.rule).copied()));
        }
    }
    let mut junit = quick_junit::Report::new("memcts");
    junit.add_test_suites(
        report
            .targets
            .iter()
            .filter_map(|target| suites.remove(&target.id)),
    );
    junit.add_test_suites(problems_beyond_results(report));
    junit.serialize(out).map_err(io::Error::other)
}

fn suite(target: &Target) -> TestSuite {
    let mut suite = TestSuite::new(one_line(&target.id).as_ref());
    for (name, value) in [
        ("machine", target.machine.as_str()),
        ("device", &target.device),
        ("driver", &target.driver),
        ("ur_release", &target.ur_release),
        ("simulated", if target.simulated { "true" } else { "false" }),
    ] {
        suite.add_property((name, one_line(value).as_ref()));
    }
    suite
}

fn test_case(result: &CaseResult, rule: Option<&Rule>) -> TestCase {
    let found = brief(result.reason());
    let (mut status, message) = match (result.verdict(), &result.expected) {
        // JUnit has no expected failure, and a pass would claim too much.
        (Verdict::KnownFailure, Some(known)) => (
            TestCaseStatus::skipped(),
            format!("known failure: {}", brief(&known.reason)),
        ),
        (Verdict::AsExpected, _) if result.status == Status::Skip => {
            (TestCaseStatus::skipped(), found)
        }
        (Verdict::AsExpected, _) => (TestCaseStatus::success(), found),
        (verdict, _) => {
            let kind = match result.status {
                Status::Crash | Status::Timeout => NonSuccessKind::Error,
                _ => NonSuccessKind::Failure,
            };
            let mut status = TestCaseStatus::non_success(kind);
            status.set_type(result.status.name());
            status.set_description(terminal::failure(result, rule, Style::Plain));
            let message = match verdict {
                Verdict::UnexpectedFailure => found,
                _ if found.is_empty() => verdict.to_string(),
                _ => format!("{verdict}: {found}"),
            };
            (status, message)
        }
    };
    status.set_message(one_line(&message).as_ref());
    let mut case = TestCase::new(one_line(&result.case).as_ref(), status);
    case.set_classname(one_line(&result.target).as_ref());
    case.set_time(Duration::try_from_secs_f64(result.seconds).unwrap_or_default());
    if result.status == Status::Observed {
        case.set_system_out(format!("observed: {}", printable(result.reason())));
    }
    case
}

/// A suite of errors for missing shards, interruptions and failed benchmarks. None of these is a
/// case's result, but each must keep the file from looking green.
fn problems_beyond_results(report: &Report) -> Option<TestSuite> {
    let mut problems = report.gaps.clone();
    if problems.is_empty() && report.is_interrupted() {
        problems.push("the run was interrupted".to_owned());
    }
    for benchmark in &report.benchmarks {
        let failed = benchmark
            .series
            .iter()
            .filter(|series| series.status.is_failure());
        problems.extend(failed.map(|series| {
            format!(
                "{} ({}) failed on {}",
                benchmark.id, series.name, benchmark.target
            )
        }));
    }
    let mut suite = TestSuite::new("memcts");
    for problem in &problems {
        let mut status = TestCaseStatus::non_success(NonSuccessKind::Error);
        status.set_message(one_line(problem).as_ref());
        suite.add_test_case(TestCase::new(one_line(problem).as_ref(), status));
    }
    (!problems.is_empty()).then_some(suite)
}
