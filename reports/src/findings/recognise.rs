//! Telling which finding a failure is.
//!
//! An expectation holds for the very setups that CI runs. A finding must also be recognised on real
//! hardware, on another device of a machine and in the releases in between. So the case and the symptom
//! must fit exactly, and the target only as far as the finding is known to depend on it.

use std::cmp::Reverse;

use super::Finding;
use super::data::{DATA, Failure, Library};
use crate::causes::unfinished_call;
use crate::{CaseResult, Status, Target, glob};

/// The findings that one target can have.
pub(crate) struct Recogniser(Vec<(&'static Finding, &'static Failure)>);

impl Recogniser {
    pub fn new(target: &Target) -> Self {
        // Our reference shares the names of its backends with the vendors' adapters, and none of their code.
        if target.library.is_empty() || target.capabilities.contains("reference-promises") {
            return Self(Vec::new());
        }
        let mut candidates = Vec::new();
        for section in &DATA.sections {
            let library = section.library();
            let findings = section.findings.iter();
            for finding in findings.filter(|it| it.can_occur_on(target, library)) {
                let failures = finding.failures.iter();
                let failures = failures.filter(|it| it.can_occur_on(target));
                candidates.extend(failures.map(|failure| (finding, failure)));
            }
        }
        // Where several fit, the one that says most about this very target decides.
        candidates.sort_by_key(|(_, failure)| {
            Reverse((
                failure.file().is_some(),
                failure.ur_release.allows(&target.ur_release) && failure.is_for_index_of(target),
                !failure.may_pass,
                failure.overrides,
            ))
        });
        Self(candidates)
    }

    pub fn finding_of(&self, result: &CaseResult) -> Option<&'static Finding> {
        let mut candidates = self.0.iter();
        let found = candidates.find(|(_, it)| it.names(&result.case) && it.ends_as(result));
        found.map(|(finding, _)| *finding)
    }
}

impl Finding {
    /// The finding that explains `result`, which is of `target`. Only a failure has one.
    pub fn of(result: &CaseResult, target: &Target) -> Option<&'static Self> {
        let is_failure = result.status.is_failure();
        is_failure.then(|| Recogniser::new(target).finding_of(result))?
    }

    /// Whether this finding can make the case with this id hang on `target`.
    pub fn hangs(&self, case: &str, target: &Target) -> bool {
        let mut failures = self.failures.iter();
        failures.any(|it| {
            it.status.contains(&Status::Timeout) && it.can_occur_on(target) && it.names(case)
        })
    }

    fn can_occur_on(&self, target: &Target, library: &Library) -> bool {
        let number =
            |release: &str| Vec::from_iter(release.split('.').map(|it| it.parse::<u32>().ok()));
        let release = number(&target.ur_release);
        (library.hardware || target.simulated)
            && library.device.allows(&target.device)
            && library.driver.allows(&target.driver)
            && self
                .first_release
                .iter()
                .all(|first| number(first) <= release)
            && self.last_release.iter().all(|last| release <= number(last))
    }
}

impl Failure {
    fn can_occur_on(&self, target: &Target) -> bool {
        let is_of_backend =
            |id: &String| glob::matches(id.split(':').nth(1).unwrap_or(id), &target.backend);
        // The devices are those of the software driver, and say nothing about hardware.
        let is_of_device = self.device.allows(&target.device);
        self.target.0.iter().any(is_of_backend) && (is_of_device || !target.simulated)
    }

    /// A second `--ur` gives its targets other ids, so the library's label is not compared.
    fn is_for_index_of(&self, target: &Target) -> bool {
        let (_, device) = target.local_id().split_once(':').unwrap_or_default();
        self.target.names(&format!("ur:{device}"))
    }

    fn ends_as(&self, result: &CaseResult) -> bool {
        let allows = |status| self.status.contains(&status);
        let symptoms = match self.symptom.as_slice() {
            [] => self.message.as_slice(),
            symptoms => symptoms,
        };
        let call = unfinished_call(result);
        let status_fits = match result.status {
            _ if result.not_run || !result.status.is_failure() || !self.is_failure() => false,
            Status::Fail => allows(Status::Fail) || allows(Status::Flaky),
            // A failure that does not recur keeps its reason, but no longer says how it ended.
            Status::Flaky => self.status != [Status::Timeout] || call.is_some(),
            status => allows(status),
        };
        let shows = |symptom: &String| glob::matches(&format!("*{symptom}*"), result.reason());
        status_fits
            && (symptoms.is_empty() || symptoms.iter().any(shows))
            && self
                .call
                .as_deref()
                .is_none_or(|wanted| call == Some(wanted))
    }
}
