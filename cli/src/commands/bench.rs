//! `memcts bench`.

use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Instant;

use memcts_bench::{Bench, PLOTS, Plot, Tier};
use memcts_harness::{Error, Harness, Product, Selection, Target};
use memcts_reports::{Benchmark, Report, Run, prepare_folder, terminal};

use crate::console;

/// Measure what import and IPC cost on a target
///
/// Without --target, it measures every real device, or one simulated device if there is none.
#[derive(Debug, clap::Args)]
pub struct Args {
    /// Only the benchmarks whose name contains this
    #[arg(value_name = "FILTER")]
    filters: Vec<String>,

    /// Write the reports into this folder; the page has the plots
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,

    /// Print the report as JSON, instead of tables
    #[arg(long)]
    json: bool,

    /// Go on from 64 MiB to 1 GiB
    #[arg(long)]
    large: bool,

    /// Stop at 256 KiB and take few samples, to see that everything works
    #[arg(long, conflicts_with = "large")]
    quick: bool,

    /// The seed of the data patterns
    #[arg(long, value_name = "N", default_value_t = 1)]
    seed: u64,

    /// Plant this fault in the library, to see that wrong data is not timed
    #[arg(long, value_name = "NAME")]
    fault: Option<String>,

    #[command(flatten)]
    selection: Selection,
}

impl Args {
    pub fn execute(self, product: &Product) -> Result<ExitCode, Error> {
        let (started, mut run) = (Instant::now(), Run::begin(self.seed));
        memcts_harness::catch_interrupts();
        let plots = self.plots()?;
        self.fault
            .iter()
            .try_for_each(|fault| product.check_fault(fault))?;
        let harness = Harness::start(product, &self.selection)?;
        self.out.as_deref().map(claim_folder).transpose()?;

        let tier = match (self.quick, self.large) {
            (true, _) => Tier::Quick,
            (_, true) => Tier::Large,
            _ => Tier::Default,
        };
        let bench = Bench::new(&harness, tier, self.seed, self.fault.clone());
        let mut report = Report::default();
        for target in self.targets(&harness) {
            if target.info().simulated {
                console::tell(
                    "note",
                    format!(
                        "{} is simulated: its figures say nothing about hardware",
                        target.id()
                    ),
                );
            }
            report.targets.push(target.describe().clone());
            report
                .benchmarks
                .extend(bench.measure(target, &plots, |benchmark| self.show(benchmark)));
        }
        run.fault.clone_from(&self.fault);
        run.absences = harness.absences().to_vec();
        run.interrupted = memcts_harness::interrupted();
        run.seconds = started.elapsed().as_secs_f64();
        report.runs.push(run);

        let saved = self.out.as_ref().map(|folder| report.save(folder));
        if self.json {
            console::print_json(&report)?;
        }
        saved.transpose()?;
        if memcts_harness::interrupted() {
            return Ok(ExitCode::from(super::INTERRUPTED));
        }
        super::report::exit_code(
            &report,
            "nothing was measured",
            "`memcts devices` shows what each target can do",
        )
    }

    fn plots(&self) -> Result<Vec<&'static Plot>, Error> {
        let matches = |filter: &String, plot: &Plot| plot.id.contains(filter.as_str());
        if let Some(filter) = self
            .filters
            .iter()
            .find(|filter| !PLOTS.iter().any(|plot| matches(filter, plot)))
        {
            let ids: Vec<_> = PLOTS.iter().map(|plot| plot.id).collect();
            return Err(Error::new(
                format!("no benchmark matches {filter:?}"),
                format!("choose from {}", ids.join(", ")),
            ));
        }
        let is_wanted = |plot: &&Plot| {
            self.filters.is_empty() || self.filters.iter().any(|filter| matches(filter, plot))
        };
        Ok(PLOTS.iter().filter(is_wanted).collect())
    }

    fn targets<'a>(&self, harness: &'a Harness) -> Vec<&'a Target> {
        let all = harness.targets().iter();
        if !self.selection.targets.is_empty() {
            return all.collect();
        }
        let real: Vec<_> = all
            .clone()
            .filter(|target| !target.info().simulated)
            .collect();
        // Someone who names a library wants its figures, not the reference's.
        let simulated = all.min_by_key(|target| target.describe().library.is_empty());
        if real.is_empty() {
            simulated.into_iter().collect()
        } else {
            real
        }
    }

    fn show(&self, benchmark: &Benchmark) {
        if !self.json {
            // A closed pipe must not cost the measurements that `--out` will save.
            let _ = console::print(terminal::benchmark(benchmark) + "\n");
        }
    }
}

/// Refuses a folder that is unwritable, or that holds the results of a run.
fn claim_folder(folder: &Path) -> Result<(), Error> {
    prepare_folder(folder)?;
    if Report::read(folder).is_ok_and(|earlier| !earlier.results.is_empty()) {
        return Err(Error::new(
            format!("{folder:?} holds the results of a run, which would be lost"),
            "choose another folder; `memcts report` then joins the two in one page",
        ));
    }
    Ok(())
}
