//! `run --bisect`: what a run says about one commit.
//!
//! `git bisect` believes every answer, and one wrong answer makes it blame an innocent commit. So a commit
//! is bad only if a selected case ran and failed, and good only if the cases ran on the library that was
//! built from it. Everything else is left open.

use memcts_reports::{CaseResult, ChangeKind, Comparison, FailOn, Report, Status, Verdict};
use memcts_text::one_line;

use super::SHUTDOWN;
use crate::{Conclusion, Error, Filter, console};

/// Turns how a command ended into a conclusion that `git bisect run` understands, and prints its error.
pub(super) fn settle(outcome: Result<Conclusion, Error>) -> Conclusion {
    outcome.unwrap_or_else(|error| {
        console::tell("error", &error);
        match error.is_about_the_library() {
            _ if crate::interrupted() => Conclusion::Interrupted,
            true => say(Conclusion::Untestable, "skip: the library cannot be tested"),
            false => say(
                Conclusion::Abandoned,
                "stop: this would go wrong for every commit",
            ),
        }
    })
}

/// Concludes a run that came to its end. With `named_library`, the linked-in reference plays no part.
pub(super) fn conclude(report: &Report, filter: &Filter, named_library: bool) -> Conclusion {
    let is_built = |result: &&CaseResult| {
        let target = report.target(&result.target);
        !named_library || target.is_some_and(|target| !target.library.is_empty())
    };
    let results = || report.results.iter().filter(is_built);
    let find = |test: &dyn Fn(&CaseResult) -> bool| results().find(|result| test(result));
    let about = |what: &str, result: &CaseResult| {
        format!(
            "{what} {} on {}",
            one_line(&result.case),
            one_line(&result.target)
        )
    };

    // Every run checks the shutdown, but whoever names cases is looking for another bug.
    let is_named = filter.include.is_empty() || filter.include.iter().any(|it| it == SHUTDOWN.id());
    let is_selected = |it: &CaseResult| is_named || it.case != SHUTDOWN.id();
    let fails = |it: &CaseResult| it.status.is_failure() && it.is_unexpected();
    let failure = find(&|it| fails(it) && !it.not_run && is_selected(it));
    let has_baseline = (report.comparison.iter()).any(|it| !it.fail_on.is_empty());
    let could_run = failure.is_some() || (!report.is_empty() && find(&|it| it.not_run).is_none());
    if could_run && report.comparison.as_ref().is_some_and(has_worse_results) {
        return say(Conclusion::Unexpected, "bad: a change that --fail-on names");
    }
    if let Some(failure) = failure.filter(|_| !has_baseline) {
        return say(Conclusion::Unexpected, &about("bad: a failure of", failure));
    }

    let is_missed = |it: &CaseResult| {
        it.not_run
            || it.is_unchecked()
            || it.verdict() == Verdict::UnexpectedSkip
            || (filter.exact && it.status == Status::Skip && it.expected.is_none())
    };
    let doubt = if let Some(gap) = report.gaps.first() {
        one_line(gap).into_owned()
    } else if let Some(result) = find(&is_missed) {
        about("could not run", result)
    } else if let Some(result) = find(&fails).filter(|_| !has_baseline) {
        about(
            "the selected cases did not fail, but there is a failure of",
            result,
        )
    } else if has_baseline && report.fails() {
        "it lacks something that the baseline had, but no result is worse".to_owned()
    } else if report.compared_nothing() {
        "no benchmark was measured in both reports".to_owned()
    } else if find(&|it| it.status == Status::Pass || it.status.is_failure()).is_none() {
        "no case passed or failed on the library".to_owned()
    } else {
        let why = match has_baseline {
            true => "good: no change that --fail-on names",
            false => "good: no selected case failed unexpectedly",
        };
        return say(Conclusion::AsExpected, why);
    };
    say(Conclusion::Untestable, &format!("skip: {doubt}"))
}

/// A lost capability is a regression too, but says nothing about the bug that is looked for.
fn has_worse_results(comparison: &Comparison) -> bool {
    comparison.changes.iter().any(|change| match change.kind {
        ChangeKind::NewFailure | ChangeKind::ChangedFailure => {
            change.regression && comparison.fail_on.contains(&FailOn::Regression)
        }
        ChangeKind::Slowdown => comparison.fail_on.contains(&FailOn::Slowdown),
        _ => false,
    })
}

fn say(conclusion: Conclusion, why: &str) -> Conclusion {
    console::tell("bisect", why);
    conclusion
}
