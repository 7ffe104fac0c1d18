//! Generated cases in which features meet. `docs/combined.md` describes them, and how to add a value.

mod rules;

use memcts_histories::combined::Entry;
use memcts_histories::{Offer, Performer, Plan};

use self::rules::rule_on;
use crate::prelude::*;

fn plan_of(entry: &Entry) -> Plan {
    entry
        .combination
        .plan()
        .expect("a test shows that every listed history is valid")
}

/// One queue writes some memory, an action uses it, and every byte and event is compared with a
/// model. The id spells the memory, action, place, queues, manner, shape and past, and what happens
/// meanwhile. Where several kinds of second device suit, the histories are spread over them.
#[case(rule = rule_on(entry.grounds), steps = move || plan_of(&entry).narration(usize::MAX))]
fn history(
    gpu: &Device,
    #[each(Entry::all_in(include_str!("cases.txt")))] entry: Entry,
) -> Outcome {
    let (plan, offers) = (plan_of(&entry), Offer::all_of(gpu)?);
    let suitable = plan.suitable(&offers)?;
    let offer = suitable[plan.steps.len() % suitable.len()];
    let performed = Performer::new(gpu).perform(&plan, offer, &mut |_| {});
    match offer.second_device().filter(|_| plan.has_second_device()) {
        Some(second) => performed.during(format_args!("with {second} as the second device")),
        None => performed,
    }
}
