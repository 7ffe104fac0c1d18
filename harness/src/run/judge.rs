//! From what happened to what it means, given who promised what.

use memcts_reports::{CaseResult, Diagnosis, Status};

use crate::worker::{Attempt, End};
use crate::{Basis, Case, Settings, Target};

/// Whether the case checks something that this library promises because it is our reference.
pub(super) fn is_reference_promise(target: &Target, case: &Case) -> bool {
    case.rule().basis() == Basis::Reference && target.info().reference
}

/// Whether the case can fail on this target. If not, whatever happens is an observation.
pub(super) fn is_promised(target: &Target, case: &Case) -> bool {
    match case.rule().basis() {
        Basis::Spec | Basis::Design | Basis::Hygiene => true,
        Basis::Reference => target.info().reference,
        Basis::Unspecified => false,
    }
}

/// Whether the case may leave its worker in a state that no later case should meet.
pub(super) fn spoils_worker(target: &Target, case: &Case) -> bool {
    case.is_undefined() && !is_reference_promise(target, case)
}

pub(super) fn result_of(target: &Target, case: &Case, status: Status) -> CaseResult {
    CaseResult::new(case.id(), target.id(), case.rule().id(), status)
}

pub(super) fn judge(
    target: &Target,
    case: &Case,
    settings: &Settings,
    mut attempt: Attempt,
) -> CaseResult {
    if let End::Skipped(skip, why) = &attempt.end
        && let Some(unmet) = super::plan::forbidden(*skip, why, case, settings)
    {
        attempt.end = End::NotRun(unmet);
    }
    let status = match &attempt.end {
        End::Skipped(..) => Status::Skip,
        End::NotRun(_) => Status::Fail,
        _ if !is_promised(target, case) => Status::Observed,
        End::Held | End::Observed(_) => Status::Pass,
        End::Failed(_) => Status::Fail,
        End::Crashed(_) => Status::Crash,
        End::TimedOut(_) => Status::Timeout,
    };
    let mut result = result_of(target, case, status);
    result.not_run = matches!(attempt.end, End::NotRun(_));
    result.seconds = attempt.seconds;
    result.connections = attempt.connections;
    result.attachments = attempt.attachments;
    if let End::Skipped(skip, _) = attempt.end {
        result.skip = Some(skip.into());
    }
    if status != Status::Pass {
        result.reason = Some(attempt.end.text().to_owned());
        result.rerun = Some(settings.rerun_command(target, &[case]));
    }
    if status.is_failure() && !result.not_run {
        attempt.diagnosis.steps = case.steps();
    }
    if attempt.diagnosis != Diagnosis::default() {
        result.diagnosis = Some(Box::new(attempt.diagnosis));
    }
    result
}

/// Compares a final result with the known failures. Every result that leaves the harness has been
/// through here.
pub(crate) fn compared(mut result: CaseResult, target: &Target, settings: &Settings) -> CaseResult {
    settings.expectations.judge(&mut result, target.describe());
    result
}
