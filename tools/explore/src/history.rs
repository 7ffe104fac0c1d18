//! A history as data and as a file.

use std::collections::BTreeMap;
use std::io::Read;
use std::path::Path;

use memcts_histories::combined::Combination;
use memcts_histories::{Name, Plan, Step};
use serde::{Deserialize, Serialize};

/// The version of the file format. `format1` reads the one before.
const FORMAT: u32 = 2;

/// Far above any history that is worth replaying.
const LARGEST_FILE: u64 = 16 << 20;
const MOST_STEPS: usize = 5000;

/// A valid sequence of calls. Whatever it leaves alive is released after its last step.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct History {
    /// Whether it is repeated many times, and must leak nothing.
    pub(crate) count_leaks: bool,
    pub(crate) steps: Vec<Step>,
}

#[derive(Deserialize)]
struct Saved {
    #[serde(rename = "memcts-history")]
    format: u32,
    #[serde(flatten)]
    rest: serde_json::Value,
}

/// Why a history cannot be replayed.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct HistoryError(pub(crate) String);

impl History {
    /// How many steps it has.
    pub fn calls(&self) -> usize {
        self.steps.len()
    }

    /// The file's text: JSON, with a line for each step.
    pub fn to_json(&self) -> String {
        let json = |step| serde_json::to_string(step).expect("a step is plain data");
        let steps = Vec::from_iter(self.steps.iter().map(|step| format!("    {}", json(step))));
        format!(
            "{{\n  \"memcts-history\": {FORMAT},\n  \"count_leaks\": {},\n  \"steps\": [\n{}\n  ]\n}}\n",
            self.count_leaks,
            steps.join(",\n")
        )
    }

    /// Reads a file that [`to_json`](Self::to_json) wrote.
    pub fn read(path: &Path) -> Result<Self, HistoryError> {
        let mut bytes = Vec::new();
        let read = std::fs::File::open(path)
            .and_then(|file| file.take(LARGEST_FILE + 1).read_to_end(&mut bytes));
        let parsed = read
            .map_err(|error| error.to_string())
            .and_then(|_| Self::parse(&bytes));
        parsed.map_err(|why| HistoryError(format!("cannot replay {}: {why}", path.display())))
    }

    /// The history of a case of the suite `combined`. Any valid combination of values will do.
    pub(crate) fn of_case(id: &str) -> Result<Self, HistoryError> {
        let values = id
            .split('@')
            .next()
            .unwrap_or_default()
            .trim_start_matches("combined::history::");
        let plan = values
            .parse()
            .and_then(|it: Combination| it.plan().map_err(|why| why.to_string()));
        let plan = plan.map_err(|why| {
            HistoryError(format!("{id} is no history of the suite `combined`: {why}"))
        })?;
        let steps = plan
            .steps
            .into_iter()
            .take(plan.own_steps)
            .map(|it| it.step)
            .collect();
        Ok(Self {
            count_leaks: false,
            steps,
        })
    }

    fn parse(bytes: &[u8]) -> Result<Self, String> {
        if bytes.len() as u64 > LARGEST_FILE {
            return Err(format!("it is larger than {} MiB", LARGEST_FILE >> 20));
        }
        let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
        let foreign = |error| format!("it is no history that `memcts explore` saved ({error})");
        let saved: Saved = serde_json::from_slice(bytes).map_err(foreign)?;
        let steps = saved.rest["steps"]
            .as_array()
            .map_or(&[][..], Vec::as_slice);
        if steps.len() > MOST_STEPS {
            return Err(format!("it has more than {MOST_STEPS} steps"));
        }
        let history = match saved.format {
            1 => {
                let old: crate::format1::History =
                    serde_json::from_value(saved.rest).map_err(foreign)?;
                let steps = old.translated().map_err(|invalid| invalid.to_string())?;
                Self {
                    count_leaks: old.count_leaks,
                    steps,
                }
            }
            FORMAT => {
                for (index, step) in steps.iter().enumerate() {
                    Step::deserialize(step)
                        .map_err(|error| format!("step {} is malformed: {error}", index + 1))?;
                }
                serde_json::from_value(saved.rest).map_err(foreign)?
            }
            other => {
                return Err(format!(
                    "its format is {other}, and this memcts reads up to {FORMAT}; use a newer memcts"
                ));
            }
        };
        history.check().map(|()| history)
    }

    /// Says which step is not valid, and why.
    pub(crate) fn check(&self) -> Result<(), String> {
        Plan::of(&self.steps).map_err(|invalid| invalid.to_string())?;
        let ending = self
            .steps
            .iter()
            .position(|it| matches!(it, Step::Exit { .. } | Step::Kill { .. }));
        match ending.filter(|_| self.count_leaks) {
            Some(index) => Err(format!(
                "step {} ends a process, whose leaks cannot be counted then",
                index + 1
            )),
            None => Ok(()),
        }
    }

    /// The plan of a history that has been checked.
    pub(crate) fn plan(&self) -> Plan {
        Plan::of(&self.steps).expect("the history is valid")
    }

    /// Numbers the names from 1, in the order in which they appear.
    pub(crate) fn renumbered(mut self) -> Self {
        let mut numbers = BTreeMap::new();
        for name in self.steps.iter_mut().flat_map(Step::names_mut) {
            let next = Name(numbers.len() as u32 + 1);
            *name = *numbers.entry(*name).or_insert(next);
        }
        self
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_saved_history_reads_back_even_from_a_windows_editor() {
        for nth in 0..20 {
            let history = History {
                count_leaks: false,
                steps: crate::generate::tests::drawn(&[], 1, nth),
            };
            let text = format!("\u{feff}{}", history.to_json().replace('\n', "\r\n"));
            assert_eq!(History::parse(text.as_bytes()), Ok(history));
        }
    }

    #[test]
    fn other_files_are_refused_with_the_cause() {
        let refusal = |text: &str| History::parse(text.as_bytes()).unwrap_err();
        assert!(refusal(r#"{"schema": 1}"#).contains("no history"));
        assert!(refusal(r#"{"memcts-history": 1, "count_leaks": false, "ste"#).contains("EOF"));
        assert!(refusal(r#"{"memcts-history": 3}"#).contains("newer memcts"));
        let with = |format, step| {
            refusal(&format!(
                r#"{{"memcts-history": {format}, "count_leaks": false, "steps": [{step}]}}"#
            ))
        };
        assert!(with(1, r#"{"call": "retian"}"#).contains("`retian`"));
        assert!(
            with(2, r#"{"call": "open-gate"}, {"call": "retian"}"#)
                .starts_with("step 2 is malformed: unknown variant `retian`")
        );
        assert_eq!(
            with(2, r#"{"call": "open-gate"}"#),
            "step 1 of the history is not valid: no gate is closed"
        );
    }

    /// An edit by hand may change any number. The model must answer, and never panic.
    #[test]
    fn edited_numbers_are_accepted_or_refused() {
        let (mut random, mut refused) = (fastrand::Rng::with_seed(1), 0);
        for nth in 0..150 {
            let mut text = History {
                count_leaks: false,
                steps: crate::generate::tests::drawn(&[], 2, nth % 15),
            }
            .to_json();
            let digits = Vec::from_iter(
                text.match_indices(|it: char| it.is_ascii_digit())
                    .map(|it| it.0)
                    .skip(1),
            );
            let (at, new) = (
                random.choice(digits).unwrap(),
                random
                    .choice(["0", "1", "7", "4294967295", "18446744073709551615"])
                    .unwrap(),
            );
            text.replace_range(at..=at, new);
            refused += usize::from(History::parse(text.as_bytes()).is_err());
        }
        assert!((50..150).contains(&refused), "{refused}");
    }
}
