//! Grouping failures by what went wrong.

mod symptom;

use std::cmp::Reverse;
use std::collections::{HashMap, HashSet};

use crate::findings::{Finding, Recogniser};
use crate::{CaseResult, Cause, ChangeKind, Report, Status};
use symptom::Symptom;
pub(crate) use symptom::unfinished_call;

/// What the failures of one cause share.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
enum Kinship {
    /// The id of a documented finding.
    Known(&'static str),
    New(Symptom),
}

impl Kinship {
    fn of(result: &CaseResult, finding: Option<&'static Finding>) -> Self {
        finding.map_or_else(|| Self::New(Symptom::of(result)), |it| Self::Known(&it.id))
    }
}

impl Cause {
    /// The id of the cause of one failure, given the finding that [explains](Finding::of) it, if any does.
    pub fn id_of(failure: &CaseResult, finding: Option<&Finding>) -> String {
        finding.map_or_else(|| Symptom::of(failure).id(), |it| it.id.clone())
    }
}

impl Report {
    /// The failures, grouped by what went wrong. Causes with an unexpected result come first; among
    /// them, new ones come before known ones, then those that broke a case since the
    /// baseline, then common ones.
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
        let changes = self.comparison.iter().flat_map(|it| &it.changes);
        let changes = changes.filter(|it| it.kind == ChangeKind::NewFailure);
        let recent = HashSet::<_>::from_iter(changes.map(|it| (&it.subject, &it.target)));
        let is_recent = |it: &CaseResult| recent.contains(&(&it.case, &it.target));
        let cause = |(kinship, results)| self.cause(kinship, results, is_recent);
        let mut causes: Vec<_> = groups.into_iter().map(cause).collect();
        causes.sort_by_key(|cause| {
            let example = self.example(cause);
            // Cases that never ran, or fail only now and then, are often the victims of another cause.
            let is_echo = !cause.known && (example.not_run || example.status == Status::Flaky);
            let rank = (
                cause.unexpected == 0,
                cause.known,
                !is_recent(example),
                is_echo,
            );
            (rank, Reverse(cause.count), cause.results[0])
        });
        causes
    }

    fn cause(
        &self,
        kinship: Kinship,
        results: Vec<usize>,
        is_recent: impl Fn(&CaseResult) -> bool,
    ) -> Cause {
        let all = || results.iter().map(|&it| (it, &self.results[it]));
        let (example, _) =
            (all().min_by_key(|(_, it)| toil(it, is_recent(it)))).expect("a group has a result");
        let unexpected = all().filter(|(_, it)| it.is_unexpected()).count();
        let (id, title, finding) = match kinship {
            Kinship::New(symptom) => {
                // Numbers that all the failures share are worth showing.
                let exact = Symptom::exact_title(&self.results[example]);
                let is_shared = all().all(|(_, it)| Symptom::exact_title(it) == exact);
                (
                    symptom.id(),
                    if is_shared { exact } else { symptom.title },
                    None,
                )
            }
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

/// Ranks results as examples: the best fails unexpectedly, since the baseline, every time, alone and in few steps.
fn toil(result: &CaseResult, is_recent: bool) -> impl Ord + use<> {
    let diagnosis = result.diagnosis.as_deref();
    (
        !result.is_unexpected(),
        !is_recent,
        result.status == Status::Flaky,
        diagnosis.is_some_and(|it| it.needs_predecessors == Some(true)),
        diagnosis.map_or(0, |it| it.steps.len()),
        result.case.len(),
    )
}
