//! A history as data, as text and as a file.

use std::collections::BTreeMap;
use std::io::Read;
use std::path::Path;

use memcts_fixtures::Size;
use serde::{Deserialize, Serialize};

/// The version of the file format.
const FORMAT: u32 = 1;

/// Far above any history that is worth replaying.
const LARGEST_FILE: u64 = 16 << 20;

/// A is the worker itself; the others are peers, which can exit and be killed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) enum Process {
    A,
    B,
    C,
}

impl Process {
    pub const ALL: [Self; 3] = [Self::A, Self::B, Self::C];
}

/// One thing that a process holds: a reference, a pointer, a mapping or a handle.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Name(pub u32);

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum ObjectKind {
    PhysMem,
    Usm,
    Event,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum SizeClass {
    Small,
    Big,
}

impl SizeClass {
    pub fn size(self) -> Size {
        if self == Self::Small {
            Size::SMALL
        } else {
            Size::HUGE_PAGE
        }
    }
}

/// A kernel that fills a mapping or USM.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct KernelFill {
    pub memory: Name,
    pub seed: u32,
}

/// A step happens in the process that holds `of`, unless it names one.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "call", rename_all = "kebab-case", deny_unknown_fields)]
pub(crate) enum Step {
    Create {
        process: Process,
        kind: ObjectKind,
        extent: SizeClass,
        new: Name,
    },
    Retain {
        of: Name,
        new: Name,
    },
    /// Release, or free for USM.
    Release {
        of: Name,
    },
    Close {
        of: Name,
    },
    Map {
        of: Name,
        new: Name,
    },
    Unmap {
        of: Name,
    },
    Write(KernelFill),
    Check {
        of: Name,
    },
    /// The size, reference count and status, as far as the object has them.
    Query {
        of: Name,
    },
    Get {
        of: Name,
        new: Name,
    },
    Put {
        of: Name,
    },
    Open {
        process: Process,
        of: Name,
        new: Name,
    },
    /// Closes a gate, and enqueues `after` and the signal behind it. A wait opens the gate.
    Signal {
        of: Name,
        after: Option<KernelFill>,
    },
    /// Waits on the host. With `then`, a kernel that checks that memory waits instead.
    Wait {
        of: Name,
        then: Option<Name>,
    },
    Exit {
        process: Process,
    },
    Kill {
        process: Process,
    },
}

impl Step {
    /// Every name in the step, including the one that it creates.
    pub fn names_mut(&mut self) -> Vec<&mut Name> {
        match self {
            Self::Create { new, .. } => vec![new],
            Self::Retain { of, new }
            | Self::Map { of, new }
            | Self::Get { of, new }
            | Self::Open { of, new, .. } => {
                vec![of, new]
            }
            Self::Release { of }
            | Self::Close { of }
            | Self::Unmap { of }
            | Self::Check { of }
            | Self::Query { of }
            | Self::Put { of }
            | Self::Write(KernelFill { memory: of, .. }) => vec![of],
            Self::Signal { of, after } => [of]
                .into_iter()
                .chain(after.as_mut().map(|it| &mut it.memory))
                .collect(),
            Self::Wait { of, then } => [of].into_iter().chain(then).collect(),
            Self::Exit { .. } | Self::Kill { .. } => Vec::new(),
        }
    }
}

/// A sequence of calls. Whatever it leaves alive is released after its last step.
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

    fn parse(bytes: &[u8]) -> Result<Self, String> {
        if bytes.len() as u64 > LARGEST_FILE {
            return Err(format!("it is larger than {} MiB", LARGEST_FILE >> 20));
        }
        let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
        let foreign = |error| format!("it is no history that `memcts explore` saved ({error})");
        let saved: Saved = serde_json::from_slice(bytes).map_err(foreign)?;
        if saved.format != FORMAT {
            return Err(format!(
                "its format is {}, and this memcts reads {FORMAT}; use a newer memcts",
                saved.format
            ));
        }
        serde_json::from_value(saved.rest).map_err(foreign)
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
    use crate::Scope;

    #[test]
    fn a_saved_history_reads_back_even_from_a_windows_editor() {
        let history = crate::generate::history(&Scope::everything(true), 1, 0);
        let text = format!("\u{feff}{}", history.to_json().replace('\n', "\r\n"));
        assert_eq!(History::parse(text.as_bytes()), Ok(history));
    }

    #[test]
    fn other_files_are_refused_with_the_cause() {
        let refusal = |text: &str| History::parse(text.as_bytes()).unwrap_err();
        assert!(refusal(r#"{"schema": 1}"#).contains("no history"));
        assert!(refusal(r#"{"memcts-history": 1, "count_leaks": false, "ste"#).contains("EOF"));
        assert!(refusal(r#"{"memcts-history": 2}"#).contains("newer memcts"));
        let misspelt =
            r#"{"memcts-history": 1, "count_leaks": false, "steps": [{"call": "retian"}]}"#;
        assert!(refusal(misspelt).contains("`retian`"));
    }
}
