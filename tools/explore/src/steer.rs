//! Keeps new histories from repeating what a known finding did.

use std::mem::{Discriminant, discriminant};

use memcts_histories::{Label, Name, Noun, Plan, Planned, Step, Work};

/// What a step does, apart from names, sizes and manner.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Gist {
    verb: Verb,
    nouns: Vec<Noun>,
    is_on_second_device: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Verb {
    /// Any way of writing new data, and any way of looking at data. They are alike here, since a
    /// bug in another call shows through all of them.
    Write,
    Look,
    Work(Discriminant<Work>),
    Call(Discriminant<Step>),
}

impl Gist {
    /// `None` for a step that nearly every history has.
    pub fn of(step: &Step, label: impl Fn(Name) -> Label) -> Option<Self> {
        let verb = match step {
            Step::Queue {
                out_of_order: false,
                submission: None,
                ..
            }
            | Step::Flush { .. }
            | Step::Finish { .. }
            | Step::Wait { .. }
            | Step::OpenGate => return None,
            Step::HostWrite { .. } => Verb::Write,
            Step::HostCheck { .. } => Verb::Look,
            Step::Enqueue(command) => match command.work {
                Work::Write { .. } => Verb::Write,
                Work::Check { .. } | Work::Compare { .. } => Verb::Look,
                ref work => Verb::Work(discriminant(work)),
            },
            _ => Verb::Call(discriminant(step)),
        };
        let labels = Vec::from_iter(step.names().into_iter().map(label));
        let noun = |label: &Label| match label.noun {
            Noun::Queue | Noun::Event if matches!(step, Step::Enqueue(_)) => None,
            Noun::Image(..) => Some(Noun::Image(0, 0)),
            noun => Some(noun),
        };
        let is_on_second_device = labels.iter().any(|it| it.site.is_second());
        Some(Self {
            verb,
            nouns: labels.iter().filter_map(noun).collect(),
            is_on_second_device,
        })
    }
}

/// How many findings must end in one kind of command before it counts as broken on any memory.
const STRIKES: usize = 3;

/// The gists of a shrunk history's own steps. A history that has them all is likely to fail alike.
pub(crate) struct Hazard {
    gists: Vec<Gist>,
    /// The kind of its last command, if that is to be avoided altogether.
    banned: Option<Verb>,
}

impl Hazard {
    /// One for each of the shrunk `findings`.
    pub fn all_of(findings: impl Iterator<Item = Plan>) -> Vec<Self> {
        let mut last_commands = Vec::new();
        let hazard = |plan: Plan| {
            let own = plan.steps[..plan.own_steps].iter();
            let gists =
                Vec::from_iter(own.filter_map(|it| Gist::of(&it.step, |name| plan.labels[&name])));
            let last = gists.last().map(|it| it.verb);
            let last = last.filter(|it| matches!(it, Verb::Work(_)));
            last_commands.push(last);
            let strikes = last_commands.iter().filter(|it| **it == last).count();
            let banned = last.filter(|_| strikes >= STRIKES);
            Self { gists, banned }
        };
        findings.map(hazard).collect()
    }

    /// Whether a step with the gist `next`, after `steps`, would complete it.
    pub fn is_completed_by(
        &self,
        next: &Gist,
        steps: &[Planned],
        label: impl Fn(Name) -> Label,
    ) -> bool {
        if self.banned == Some(next.verb) {
            return true;
        }
        if !self.gists.contains(next) {
            return false;
        }
        let mut missing = Vec::from_iter(&self.gists);
        for gist in steps
            .iter()
            .filter_map(|it| Gist::of(&it.step, &label))
            .chain([next.clone()])
        {
            if let Some(index) = missing.iter().position(|it| **it == gist) {
                missing.swap_remove(index);
            }
        }
        missing.is_empty()
    }
}
