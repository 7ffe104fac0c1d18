//! The behaviours in which real Level Zero drivers differ, as options of the software driver.
//!
//! They are a crate of their own so that the command line can check them without linking the driver.

use std::str::FromStr;

/// The environment variable from which the driver reads its options.
pub const VARIABLE: &str = "MEMCTS_ZE_OPTIONS";

/// Parsed from a list such as `descriptors=fresh,events=one-way`. Everything is off by default.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Options {
    /// Each export of memory opens a new descriptor, instead of repeating the first number.
    pub fresh_descriptors: bool,
    /// An event's IPC handle names the signal that was latest when it was taken, and nothing more.
    pub one_way_events: bool,
    /// Physical memory that is mapped cannot be mapped again.
    pub refuse_aliases: bool,
    /// Where one device reaches another's memory, the reverse holds too.
    pub two_way_peers: bool,
}

/// An option's name, its values for off and on, and its field.
type Choice = (
    &'static str,
    [&'static str; 2],
    fn(&mut Options) -> &mut bool,
);

const CHOICES: [Choice; 4] = [
    ("descriptors", ["cached", "fresh"], |o| {
        &mut o.fresh_descriptors
    }),
    ("events", ["two-way", "one-way"], |o| &mut o.one_way_events),
    ("aliases", ["allowed", "refused"], |o| &mut o.refuse_aliases),
    ("peers", ["one-way", "two-way"], |o| &mut o.two_way_peers),
];

/// An item of the list that names no option.
#[derive(Debug, thiserror::Error)]
#[error("{0:?} is not an option of the software Level Zero driver; it has {all}", all = all_choices())]
pub struct UnknownOption(String);

fn all_choices() -> String {
    CHOICES
        .map(|(name, values, _)| format!("{name}={}", values.join("|")))
        .join(", ")
}

impl FromStr for Options {
    type Err = UnknownOption;

    fn from_str(list: &str) -> Result<Self, UnknownOption> {
        let mut options = Self::default();
        for item in list.split(',').filter(|item| !item.trim().is_empty()) {
            let (name, value) = item.split_once('=').unwrap_or((item, ""));
            let chosen = CHOICES.iter().find_map(|(known, values, field)| {
                let index = values
                    .iter()
                    .position(|known| known.eq_ignore_ascii_case(value.trim()))?;
                known
                    .eq_ignore_ascii_case(name.trim())
                    .then_some((field, index == 1))
            });
            let (field, on) = chosen.ok_or_else(|| UnknownOption(item.into()))?;
            *field(&mut options) = on;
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
