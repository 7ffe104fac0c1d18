//! `memcts report`.

use std::io;
use std::path::PathBuf;

use memcts_harness::{Conclusion, Error, console};
use memcts_reports::Report;
use memcts_reports::terminal::{self, Style};

/// Merge the reports of shards and machines, and show what changed
#[derive(Debug, clap::Args)]
pub struct ReportCommand {
    /// A report.json, or the --out folder that holds one
    #[arg(value_name = "REPORT", required_unless_present = "schema")]
    reports: Vec<PathBuf>,

    /// Write report.json, report.html, junit.xml and summary.md into this folder
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,

    /// List what changed since this report; repeatable, for one that is still in parts
    #[arg(long, value_name = "OLD")]
    against: Vec<PathBuf>,

    /// Count all the reports as one machine's, as for shards that ran on a pool of equal machines
    #[arg(long, value_name = "NAME", conflicts_with = "require_machine")]
    machine: Option<String>,

    /// Fail unless a case ran on this machine; repeatable
    #[arg(long, value_name = "NAME")]
    require_machine: Vec<String>,

    /// Print the JSON schema of report.json
    #[arg(long, exclusive = true)]
    schema: bool,
}

impl ReportCommand {
    pub fn execute(self) -> Result<Conclusion, Error> {
        if self.schema {
            return console::print(Report::json_schema()).map(|()| Conclusion::AsExpected);
        }
        let merge = |paths| Report::merge(paths, self.machine.as_deref()).map_err(Error::plain);
        let mut report = merge(&self.reports)?;
        if !self.against.is_empty() {
            report.compare_with(&merge(&self.against)?);
        }
        report.require_machines(&self.require_machine);
        if let Some(folder) = &self.out {
            report.save(folder)?;
        }
        console::print(terminal::summary(&report, Style::of(&io::stdout())))?;
        let untested = Error::new(
            "no case ran in these reports",
            "name the reports of a run in which some did",
        );
        Conclusion::of(&report, untested)
    }
}
