//! Makes a failing history as short and plain as it can be while it still fails.
//!
//! Proptest shrinks the choices, but dropping one choice changes what all later ones mean. So this
//! works on the steps, and lets the model drop those that an edit has made invalid.

use crate::history::{Name, SizeClass, Step};
use crate::model::repair;
use crate::scope::Scope;

/// Returns steps for which `fails` held, and from which no single step can be taken away.
pub(crate) fn shrink(
    scope: &Scope,
    mut steps: Vec<Step>,
    mut fails: impl FnMut(&[Step]) -> bool,
) -> Vec<Step> {
    let mut adopt = |steps: &mut Vec<Step>, edited: Vec<Step>| {
        let candidate = repair(scope, edited);
        let better = candidate != *steps && !candidate.is_empty() && fails(&candidate);
        if better {
            *steps = candidate;
        }
        better
    };
    loop {
        let before = steps.clone();
        // Starts at the front, because dropping a Create also drops every step that depends on it.
        let mut index = 0;
        while index < steps.len() {
            let without = [&steps[..index], &steps[index + 1..]].concat();
            let mut edits = [without].into_iter().chain(plainer(&steps, index));
            if !edits.any(|edited| adopt(&mut steps, edited)) {
                index += 1;
            }
        }
        if steps == before {
            return steps;
        }
    }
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
    let mut step = steps[index];
    match step {
        Step::Create { ref mut extent, .. } if *extent == SizeClass::Big => {
            *extent = SizeClass::Small;
            vec![replaced(step)]
        }
        Step::Signal { of, after: Some(_) } => vec![replaced(Step::Signal { of, after: None })],
        Step::Wait {
            of,
            then: Some(memory),
        } => vec![
            replaced(Step::Wait { of, then: None }),
            replaced(Step::Check { of: memory }),
        ],
        Step::Retain { of, new } => vec![bypassed(new, of)],
        _ => Vec::new(),
    }
}

#[test]
fn a_bug_in_close_shrinks_to_its_essence() {
    let scope = Scope::everything(true);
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
    let failing = (0..200)
        .map(|nth| crate::generate::history(&scope, 1, nth).steps)
        .filter(|steps| fails(steps));
    let lengths: Vec<_> = failing
        .take(5)
        .map(|steps| shrink(&scope, steps, fails).len())
        .collect();
    assert_eq!(lengths, [6; 5]);
}
