//! Grouping failures by what went wrong.

mod symptom;

use std::cmp::Reverse;
use std::collections::HashMap;

use crate::findings::{Finding, Recogniser};
use crate::{CaseResult, Cause, Report, Status};
use symptom::Symptom;
pub(crate) use symptom::unfinished_call;

/// What the failures of one cause share.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Kinship {
    /// The id of a documented finding.
    Known(&'static str),
    New(Symptom),
}

impl Kinship {
    pub fn of(result: &CaseResult, finding: Option<&'static Finding>) -> Self {
        finding.map_or_else(|| Self::New(Symptom::of(result)), |it| Self::Known(&it.id))
    }
}

impl Report {
    /// The failures, grouped by what went wrong. Causes with an unexpected result come first; among
    /// them, new ones come before known ones, and common ones before rare ones.
    ///
    /// The positions in a cause hold until `results` changes.
    pub fn causes(&self) -> Vec<Cause> {
        let (targets, mut recognisers) = (self.targets_by_id(), HashMap::new());
        let mut groups = HashMap::<_, Vec<usize>>::new();
        let failures = self.results.iter().enumerate();
        for (position, result) in failures.filter(|(_, it)| it.status.is_failure()) {
            let finding = targets.get(result.target.as_str()).and_then(|target| {
                let recogniser = recognisers.entry(&target.id);
                let recogniser = recogniser.or_insert_with(|| Recogniser::new(target));
                recogniser.finding_of(result)
            });
            let group = groups.entry(Kinship::of(result, finding));
            group.or_default().push(position);
        }
        let cause = |(kinship, results)| self.cause(kinship, results);
        let mut causes: Vec<_> = groups.into_iter().map(cause).collect();
        causes.sort_by_key(|cause| {
            let example = self.example(cause);
            // Cases that never ran, or fail only now and then, are often the victims of another cause.
            let is_echo = !cause.known && (example.not_run || example.status == Status::Flaky);
            let rank = (cause.unexpected == 0, cause.known, is_echo);
            (rank, Reverse(cause.count), cause.results[0])
        });
        causes
    }

    fn cause(&self, kinship: Kinship, results: Vec<usize>) -> Cause {
        let all = || results.iter().map(|&it| (it, &self.results[it]));
        let (example, _) = (all().min_by_key(|(_, it)| toil(it))).expect("a group has a result");
        let unexpected = all().filter(|(_, it)| it.is_unexpected()).count();
        let (id, title, finding) = match kinship {
            Kinship::New(symptom) => (symptom.id(), symptom.title, None),
            Kinship::Known(id) => {
                let finding = Finding::named(id).expect("the id is a finding's");
                (id.to_owned(), finding.title.clone(), Some(finding))
            }
        };
        Cause {
            id,
            title,
            count: results.len(),
            known: finding.is_some(),
            unexpected,
            explanation: finding.map(|it| Vec::from_iter(it.paragraphs()).join("\n\n")),
            fix: finding.map(|it| it.fix.to_string()),
            example,
            results,
        }
    }

    /// The result to look at first for `cause`, which must come from [`causes`](Self::causes).
    pub fn example(&self, cause: &Cause) -> &CaseResult {
        &self.results[cause.example]
    }
}

/// Ranks results as examples: the best fails unexpectedly, every time, alone and in few steps.
fn toil(result: &CaseResult) -> impl Ord + use<> {
    let diagnosis = result.diagnosis.as_deref();
    (
        !result.is_unexpected(),
        result.status == Status::Flaky,
        diagnosis.is_some_and(|it| it.needs_predecessors == Some(true)),
        diagnosis.map_or(0, |it| it.steps.len()),
        result.case.len(),
    )
}
