//! `memcts report`.

use std::collections::BTreeSet;
use std::io;
use std::path::PathBuf;

use memcts_harness::{BaselineOptions, Conclusion, Error, Product, console};
use memcts_reports::terminal::{self, Style};
use memcts_reports::{Expectations, Report};

/// Merge the reports of shards and machines, and show what changed
#[derive(Debug, clap::Args)]
pub struct ReportCommand {
    /// A report.json, or the --out folder that holds one
    #[arg(value_name = "REPORT", required_unless_present = "schema")]
    reports: Vec<PathBuf>,

    /// Write report.json, report.html, junit.xml and summary.md into this folder
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,

    /// Judge the results anew by these known failures, instead of those that the runs were given; repeatable
    #[arg(long, value_name = "FILE")]
    expect: Vec<PathBuf>,

    #[command(flatten)]
    baseline: BaselineOptions,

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
    pub fn execute(self, product: &Product) -> Result<Conclusion, Error> {
        if self.schema {
            return console::print(Report::json_schema()).map(|()| Conclusion::AsExpected);
        }
        let machine = self.machine.as_deref();
        let mut report = Report::merge(&self.reports, machine).map_err(Error::plain)?;
        if !self.expect.is_empty() {
            // The reports may come from another release or suite, with cases that this program lacks.
            let catalog = (product.catalog)();
            let reported = report.results.iter().map(|result| result.case.as_str());
            let cases = BTreeSet::from_iter(catalog.ids().chain(reported));
            Expectations::load(&self.expect, cases)?.record(&mut report);
        }
        report.require_machines(&self.require_machine);
        if let Some(baseline) = self.baseline.read(machine)? {
            baseline.check(&report)?;
            baseline.compare(&mut report, None);
        }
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
