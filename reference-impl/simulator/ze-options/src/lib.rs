//! The behaviours in which real Level Zero drivers differ, as options of the software driver.
//!
//! They are a crate of their own so that the command line can check them without linking the driver.

mod machines;

use std::str::FromStr;

pub use machines::{Machine, Product, Traits};

/// The environment variable from which the driver reads its options.
pub const VARIABLE: &str = "MEMCTS_ZE_OPTIONS";

/// Parsed from a list such as `machine=battlemage,descriptors=fresh`. The machine gives the
/// defaults, and the other options override them wherever they stand in the list.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Options {
    pub machine: Machine,
    /// Each export of memory opens a new descriptor, instead of repeating the first number.
    pub fresh_descriptors: bool,
    /// An event's IPC handle names the signal that was latest when it was taken, and nothing more.
    pub one_way_events: bool,
    /// Physical memory that is mapped cannot be mapped again.
    pub refuse_aliases: bool,
    /// Where one device reaches another's memory, the reverse holds too.
    pub two_way_peers: bool,
    /// No device reaches another's memory.
    pub no_peers: bool,
    /// A command list without the in-order flag runs its copies, fills and kernels in any order.
    pub reordering_lists: bool,
    /// Advice that Level Zero does not define is ignored, instead of refused.
    pub ignore_unknown_advice: bool,
    /// A kernel that is not one of memcts's has its arguments checked, and does nothing.
    pub skip_foreign_kernels: bool,
}

impl Options {
    fn of(machine: Machine) -> Self {
        Self {
            machine,
            refuse_aliases: machine.traits().refuse_aliases,
            two_way_peers: machine.traits().two_way_peers,
            ignore_unknown_advice: machine != Machine::Mixed,
            ..Self::default()
        }
    }
}

/// An option's name, its values, and how to apply the value at an index.
type Choice = (
    &'static str,
    &'static [&'static str],
    fn(&mut Options, usize),
);

const CHOICES: [Choice; 7] = [
    ("descriptors", &["cached", "fresh"], |o, index| {
        o.fresh_descriptors = index == 1
    }),
    ("events", &["two-way", "one-way"], |o, index| {
        o.one_way_events = index == 1
    }),
    ("aliases", &["allowed", "refused"], |o, index| {
        o.refuse_aliases = index == 1
    }),
    ("peers", &["one-way", "two-way", "none"], |o, index| {
        (o.two_way_peers, o.no_peers) = (index == 1, index == 2);
    }),
    ("lists", &["in-order", "reordering"], |o, index| {
        o.reordering_lists = index == 1
    }),
    ("advice", &["checked", "unchecked"], |o, index| {
        o.ignore_unknown_advice = index == 1
    }),
    ("foreign-kernels", &["refused", "skipped"], |o, index| {
        o.skip_foreign_kernels = index == 1
    }),
];

const MACHINE: &str = "machine";

/// An item of the list that names no option.
#[derive(Debug, thiserror::Error)]
#[error("{0:?} is not an option of the software Level Zero driver; it has {all}", all = all_choices())]
pub struct UnknownOption(String);

fn all_choices() -> String {
    let machines = Machine::ALL.map(|machine| machine.traits().name).join("|");
    let others = CHOICES.map(|(name, values, _)| format!("{name}={}", values.join("|")));
    format!("{MACHINE}={machines}, {}", others.join(", "))
}

impl FromStr for Options {
    type Err = UnknownOption;

    fn from_str(list: &str) -> Result<Self, UnknownOption> {
        let is = |known: &str, given: &str| known.eq_ignore_ascii_case(given.trim());
        let (mut machine, mut overrides) = (Machine::default(), Vec::new());
        for item in list.split(',').filter(|item| !item.trim().is_empty()) {
            let (name, value) = item.split_once('=').unwrap_or((item, ""));
            let unknown = || UnknownOption(item.into());
            if is(MACHINE, name) {
                let named = |machine: &Machine| is(machine.traits().name, value);
                machine = Machine::ALL.into_iter().find(named).ok_or_else(unknown)?;
            } else {
                let choice = CHOICES.iter().find(|(known, ..)| is(known, name));
                let (_, values, apply) = choice.ok_or_else(unknown)?;
                let index = values.iter().position(|known| is(known, value));
                overrides.push((apply, index.ok_or_else(unknown)?));
            }
        }
        let mut options = Self::of(machine);
        for (apply, index) in overrides {
            apply(&mut options, index);
        }
        Ok(options)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn options_that_share_a_value_stay_apart() {
        let parsed: Options = " Events = One-Way, peers=one-way,".parse().unwrap();
        assert_eq!(
            parsed,
            Options {
                one_way_events: true,
                ..Options::default()
            }
        );
    }

    #[test]
    fn an_option_overrides_its_machine_from_either_side() {
        for list in [
            "aliases=allowed,machine=battlemage",
            "Machine=Battlemage,aliases=allowed",
        ] {
            let parsed: Options = list.parse().unwrap();
            assert_eq!(parsed.machine, Machine::Battlemage);
            assert!(parsed.two_way_peers && !parsed.refuse_aliases, "{list}");
        }
    }

    #[test]
    fn an_unknown_machine_is_named_with_the_known_ones() {
        let message = "machine=pvc".parse::<Options>().unwrap_err().to_string();
        assert!(message.starts_with("\"machine=pvc\" is not"), "{message}");
        assert!(
            message.contains("machine=mixed|battlemage|meteor-lake|ponte-vecchio"),
            "{message}"
        );
    }

    #[test]
    fn a_misspelt_option_is_named_with_the_choices() {
        let message = "events=two-way,descriptors=new"
            .parse::<Options>()
            .unwrap_err()
            .to_string();
        assert!(
            message.starts_with("\"descriptors=new\" is not an option"),
            "{message}"
        );
        assert!(message.contains("descriptors=cached|fresh"), "{message}");
    }
}
