//! Makes a failing history as short and plain as it can be while it still fails.
//!
//! An edit may make later steps invalid, and the model then drops those too.

use memcts_histories::{Command, Model, Name, Step};

/// Returns steps for which `fails` held, and from which no single step can be taken away.
pub(crate) fn shrink(mut steps: Vec<Step>, mut fails: impl FnMut(&[Step]) -> bool) -> Vec<Step> {
    let mut adopt = |steps: &mut Vec<Step>, edited: Vec<Step>| {
        let candidate = Model::repair(edited);
        let better = candidate != *steps && !candidate.is_empty() && fails(&candidate);
        if better {
            *steps = candidate;
        }
        better
    };
    // Each candidate costs a worker, so long stretches go first.
    let mut stretch = steps.len() / 2;
    loop {
        let (before, mut index) = (steps.clone(), 0);
        // Starts at the front, because dropping what makes a thing also drops every use of it.
        while index < steps.len() {
            let without = without(&steps, index..steps.len().min(index + stretch.max(1)));
            let plainer = if stretch > 1 {
                Vec::new()
            } else {
                plainer(&steps, index)
            };
            if ![without]
                .into_iter()
                .chain(plainer)
                .any(|edited| adopt(&mut steps, edited))
            {
                index += stretch.max(1);
            }
        }
        if stretch <= 1 && steps == before {
            return steps;
        }
        stretch /= 2;
    }
}

/// `steps` without some of them. Their events leave the wait lists that name them.
fn without(steps: &[Step], gone: std::ops::Range<usize>) -> Vec<Step> {
    let is_gone = |event: &Name| {
        steps[gone.clone()]
            .iter()
            .any(|it| matches!(it, Step::Enqueue(it) if it.event == Some(*event)))
    };
    let mut rest = [&steps[..gone.start], &steps[gone.end..]].concat();
    for step in &mut rest {
        if let Step::Enqueue(Command { after: events, .. }) | Step::Wait { events } = step {
            events.retain(|event| !is_gone(event));
        }
    }
    rest
}

/// Histories in which the step at `index` does less, or is bypassed.
fn plainer(steps: &[Step], index: usize) -> Vec<Vec<Step>> {
    let replaced = |step| [&steps[..index], &[step], &steps[index + 1..]].concat();
    let bypassed = |old: Name, by: Name| {
        let mut rest = [&steps[..index], &steps[index + 1..]].concat();
        rest.iter_mut()
            .flat_map(Step::names_mut)
            .filter(|name| **name == old)
            .for_each(|name| *name = by);
        rest
    };
    match steps[index].clone() {
        Step::Queue {
            site,
            out_of_order,
            submission,
            new,
        } => {
            let twins = steps[..index].iter().filter_map(|step| match *step {
                Step::Queue {
                    site: other,
                    new: twin,
                    ..
                } if other == site => Some(bypassed(new, twin)),
                _ => None,
            });
            let kinds = [(false, submission), (out_of_order, None)];
            twins
                .chain(kinds.map(|(out_of_order, submission)| {
                    replaced(Step::Queue {
                        site,
                        out_of_order,
                        submission,
                        new,
                    })
                }))
                .collect()
        }
        Step::Enqueue(command) => {
            let edits = [
                Command {
                    after: Vec::new(),
                    ..command.clone()
                },
                Command {
                    event: None,
                    ..command.clone()
                },
                Command {
                    rehearsals: 0,
                    ..command
                },
            ];
            edits
                .map(|command| replaced(Step::Enqueue(command)))
                .to_vec()
        }
        Step::Retain { of, new } => vec![bypassed(new, of)],
        _ => Vec::new(),
    }
}

#[test]
fn a_bug_in_close_shrinks_to_its_essence() {
    // Stands in for a runtime whose query fails once a retained object has been closed.
    let fails = |steps: &[Step]| {
        let (mut object, mut closed) = (std::collections::BTreeMap::new(), Vec::new());
        steps.iter().any(|step| {
            match *step {
                Step::Open { new, .. } => drop(object.insert(new, new)),
                Step::Retain { of, new } => {
                    object.extend(object.get(&of).copied().map(|it| (new, it)))
                }
                Step::Close { of } => closed.push(object[&of]),
                Step::Query { of } => return object.get(&of).is_some_and(|it| closed.contains(it)),
                _ => {}
            }
            false
        })
    };
    let failing = (0..2000)
        .map(|nth| crate::generate::tests::drawn(&[], 1, nth))
        .filter(|steps| fails(steps));
    let lengths = Vec::from_iter(failing.take(3).map(|steps| shrink(steps, fails).len()));
    assert_eq!(lengths, [6; 3]);
}
