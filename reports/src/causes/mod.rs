//! Grouping failures by what went wrong.

mod symptom;

use std::cmp::Reverse;
use std::collections::HashMap;

use crate::{CaseResult, Cause, Report, Status};
use symptom::Symptom;

impl Report {
    /// The failures, grouped by what went wrong. Causes with an unexpected result come first; among
    /// them, new ones come before known ones, and common ones before rare ones.
    ///
    /// The positions in a cause hold until `results` changes.
    pub fn causes(&self) -> Vec<Cause> {
        let mut groups = HashMap::<_, Vec<usize>>::new();
        for (position, result) in self.results.iter().enumerate() {
            if result.status.is_failure() {
                groups
                    .entry(Symptom::of(result))
                    .or_default()
                    .push(position);
            }
        }
        let cause = |(symptom, results): (Symptom, Vec<usize>)| {
            let all = || results.iter().map(|&position| &self.results[position]);
            let example = results.iter().min_by_key(|&&it| toil(&self.results[it]));
            Cause {
                id: symptom.id(),
                title: symptom.title,
                count: results.len(),
                known: false,
                unexpected: all().filter(|it| it.is_unexpected()).count(),
                explanation: None,
                fix: None,
                example: *example.expect("a group has a result"),
                results,
            }
        };
        let mut causes: Vec<_> = groups.into_iter().map(cause).collect();
        causes.sort_by_key(|it| {
            (
                it.unexpected == 0,
                it.known,
                Reverse(it.count),
                it.results[0],
            )
        });
        causes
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
    )
}
