//! `--label`.

use std::collections::BTreeMap;

use crate::Error;

/// A label is repeated in every night of a history, which must stay small.
const MOST_BYTES: usize = 200;
const MOST_LABELS: usize = 20;

/// What the user says of a run.
#[derive(Clone, Debug, Default, clap::Args)]
pub struct Labels {
    /// Record this in the report, such as commit=4f2a91c or build=1207; repeatable
    #[arg(long = "label", value_name = "KEY=VALUE", value_parser = parse)]
    labels: Vec<(String, String)>,
}

impl Labels {
    /// The labels by key, for [`Run::labels`](memcts_reports::Run::labels).
    pub fn by_key(&self) -> Result<BTreeMap<String, String>, Error> {
        let mut labels = BTreeMap::new();
        for (key, value) in &self.labels {
            let earlier = labels.insert(key.clone(), value.clone());
            if let Some(earlier) = earlier.filter(|earlier| earlier != value) {
                return Err(Error::new(
                    format!("the label {key:?} is both {earlier:?} and {value:?}"),
                    "leave one out, or give it another key",
                ));
            }
        }
        if labels.len() > MOST_LABELS {
            return Err(Error::new(
                format!("there are {} labels", labels.len()),
                format!("give at most {MOST_LABELS}"),
            ));
        }
        Ok(labels)
    }
}

fn parse(text: &str) -> Result<(String, String), String> {
    let parts = text
        .split_once('=')
        .map(|(key, value)| (key.trim(), value.trim()));
    match parts {
        _ if text.len() > MOST_BYTES => Err(format!("a label has at most {MOST_BYTES} bytes")),
        None | Some(("", _)) => Err("a label is KEY=VALUE, such as commit=4f2a91c".to_owned()),
        Some((_, "")) => {
            Err("its value is empty; check the variable or command that should give it".to_owned())
        }
        Some((key, value)) => Ok((key.to_owned(), value.to_owned())),
    }
}
