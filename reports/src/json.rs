//! Reading and writing `report.json`.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use crate::Report;

/// A file is not a report that this release can use.
#[derive(Debug, thiserror::Error)]
#[error("{}: {problem}", path.display())]
pub struct ReadError {
    path: PathBuf,
    problem: String,
}

impl Report {
    /// Reads a `report.json`.
    pub fn read(path: &Path) -> Result<Self, ReadError> {
        let read = || Ok(serde_json::from_slice(&std::fs::read(path)?)?);
        read().map_err(|cause: io::Error| ReadError {
            path: path.to_owned(),
            problem: cause.to_string(),
        })
    }

    /// Writes the report as JSON.
    pub fn write_json(&self, out: &mut dyn Write) -> io::Result<()> {
        serde_json::to_writer_pretty(&mut *out, self)?;
        writeln!(out)
    }
}
