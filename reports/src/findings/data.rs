//! The files of the folder `findings`, whose README says what each key means.

use std::sync::LazyLock;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Deserializer};

use super::Finding;
use super::histories::Histories;
use crate::{Status, glob};

macro_rules! load {
    ($name:literal) => {
        parse($name, include_str!(concat!("../../findings/", $name)))
    };
}

pub(super) static DATA: LazyLock<Data> = LazyLock::new(|| Data {
    index: load!("index.toml"),
    sections: vec![
        load!("wrong-data.toml"),
        load!("crashes.toml"),
        load!("refusals.toml"),
        load!("wrong-answers.toml"),
        load!("fixed.toml"),
        load!("opencl.toml"),
        load!("cuda.toml"),
        load!("mixed-only.toml"),
    ],
});

fn parse<T: DeserializeOwned>(name: &str, text: &str) -> T {
    toml_edit::de::from_str(text).unwrap_or_else(|error| panic!("findings/{name}: {error}"))
}

pub(super) struct Data {
    pub index: Index,
    pub sections: Vec<Section>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Index {
    #[serde(rename = "library")]
    pub libraries: Vec<Library>,
    #[serde(rename = "file")]
    pub files: Vec<File>,
}

/// A row of the table that counts the findings.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Library {
    pub id: String,
    pub name: String,
    pub evidence: String,
    pub hardware: bool,
    #[serde(default)]
    pub driver: Patterns,
    #[serde(default)]
    pub device: Patterns,
}

/// An expectation file.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct File {
    pub name: String,
    pub about: String,
    #[serde(default, rename = "run")]
    pub runs: Vec<CombinedRun>,
}

/// A target on which CI runs the suite `combined`.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct CombinedRun {
    pub target: String,
    pub device: Option<String>,
    pub lacks: Vec<String>,
    #[serde(default)]
    pub skips: Vec<Histories>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Section {
    pub heading: String,
    library: String,
    pub intro: Option<String>,
    #[serde(rename = "finding")]
    pub findings: Vec<Finding>,
}

impl Section {
    pub fn library(&self) -> &'static Library {
        let found = DATA.index.libraries.iter().find(|it| it.id == self.library);
        found.unwrap_or_else(|| panic!("findings/index.toml has no library {}", self.library))
    }
}

/// Some cases that a finding makes fail, and how.
#[derive(Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct Failure {
    pub note: Option<String>,
    file: Option<String>,
    #[serde(default)]
    pub overrides: bool,
    #[serde(default)]
    pub ur_release: Patterns,
    pub target: Patterns,
    #[serde(default)]
    pub device: Patterns,
    #[serde(deserialize_with = "one_or_many")]
    pub status: Vec<Status>,
    #[serde(default)]
    pub may_pass: bool,
    pub message: Option<String>,
    #[serde(default, deserialize_with = "one_or_many")]
    pub symptom: Vec<String>,
    pub call: Option<String>,
    #[serde(default)]
    pub case: Patterns,
    #[serde(default, deserialize_with = "one_or_many")]
    pub history: Vec<Histories>,
    #[serde(default, deserialize_with = "one_or_many")]
    pub except: Vec<Histories>,
}

impl Failure {
    pub fn file(&self) -> Option<&'static File> {
        let name = self.file.as_ref()?;
        let found = DATA.index.files.iter().find(|file| file.name == *name);
        Some(found.unwrap_or_else(|| panic!("findings/index.toml has no file {name}")))
    }

    /// False for an entry that only makes an exception to another.
    pub fn is_failure(&self) -> bool {
        self.status.iter().any(|status| status.is_failure())
    }

    pub fn names(&self, case: &str) -> bool {
        let is_in = |sets: &[Histories]| sets.iter().any(|set| set.contains(case));
        self.case.names(case) || (is_in(&self.history) && !is_in(&self.except))
    }
}

/// One [pattern](glob), or a list of them.
#[derive(Debug, Default, Deserialize)]
#[serde(transparent)]
pub(super) struct Patterns(#[serde(deserialize_with = "one_or_many")] pub Vec<String>);

impl Patterns {
    /// Whether one of the patterns matches.
    pub fn names(&self, text: &str) -> bool {
        self.0.iter().any(|pattern| glob::matches(pattern, text))
    }

    /// As [`names`](Self::names), but a key that is left out allows everything.
    pub fn allows(&self, text: &str) -> bool {
        self.0.is_empty() || self.names(text)
    }
}

pub(super) fn one_or_many<'de, D: Deserializer<'de>, T: Deserialize<'de>>(
    from: D,
) -> Result<Vec<T>, D::Error> {
    #[derive(Deserialize)]
    #[serde(untagged, expecting = "a valid value of this key, or a list of them")]
    enum OneOrMany<T> {
        Many(Vec<T>),
        One(T),
    }
    Ok(match OneOrMany::deserialize(from)? {
        OneOrMany::Many(values) => values,
        OneOrMany::One(value) => vec![value],
    })
}
