//! `memcts selftest`: plant each fault in turn, and see that some case catches it.

mod baseline;
mod findings;
mod hunt;
mod text;

use std::num::NonZeroUsize;
use std::process::ExitCode;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

use memcts_faults::Fault;
use memcts_harness::{Error, Filter, Harness, Product, Selection, Settings, interrupted};

use crate::console::{self, count};
use baseline::Baseline;
use findings::Findings;
use hunt::{Depth, Hunt, Hunted};

/// Plant faults, and show which cases catch each and which rules none exercises
#[derive(Debug, clap::Args)]
pub struct Args {
    #[command(flatten)]
    filter: Filter,

    /// Plant only this fault; repeatable
    #[arg(long = "fault", value_name = "NAME", value_delimiter = ',')]
    faults: Vec<String>,

    /// List the faults, and run nothing
    #[arg(long)]
    list: bool,

    /// Print JSON
    #[arg(long)]
    json: bool,

    /// Show how each case failed
    #[arg(long, short)]
    verbose: bool,

    /// How many cases to try against each fault
    #[arg(long, value_enum, default_value_t)]
    depth: Depth,

    /// How many faults are planted at once, even on one real device [default: the cores]
    #[arg(long, short, value_name = "N")]
    jobs: Option<NonZeroUsize>,

    /// The seed of the data patterns
    #[arg(long, value_name = "N", default_value_t = Settings::default().seed)]
    seed: u64,

    #[command(flatten)]
    selection: Selection,
}

impl Args {
    pub fn execute(self, product: &Product) -> Result<ExitCode, Error> {
        let faults = self.chosen_faults()?;
        if self.list {
            match self.json {
                true => console::print_json(&findings::listing(&faults))?,
                false => console::print(text::listing(&faults))?,
            }
            return Ok(ExitCode::SUCCESS);
        }
        memcts_harness::catch_interrupts();
        let catalog = (product.catalog)();
        let cases = self.filter.select(&catalog)?;
        let harness = Harness::start(product, &self.selection)?;
        let mut settings = Settings::default();
        (settings.seed, settings.jobs, settings.rerun_failures) = (self.seed, self.jobs, false);

        let (planted, targets) = (
            count(faults.len(), "fault"),
            count(harness.targets().len(), "target"),
        );
        self.say(format!(
            "Planting {planted} on {targets}, after a run with none\n"
        ));
        let baseline = Baseline::run(&harness, &cases, &settings)?;
        let hunt = Hunt {
            harness: &harness,
            baseline: &baseline,
            settings: &settings,
            depth: self.depth,
        };
        let hunted = self.hunt_all(&hunt, &faults);
        if interrupted() {
            return Ok(ExitCode::from(super::INTERRUPTED));
        }

        // Part of the faults, or of the cases, cannot be expected to exercise every rule.
        let is_whole = self.faults.is_empty() && cases.len() == catalog.cases().len();
        let mut findings = Findings::new(&catalog, &baseline, hunted, is_whole);
        if self.depth == Depth::Rule {
            // At this depth most cases never meet a fault.
            findings.never_failed.clear();
        }
        match self.json {
            true => console::print_json(&findings)?,
            false => console::print(text::summary(&findings, self.verbose))?,
        }
        if findings.faults.is_empty() {
            return Err(Error::new(
                "no fault applies to these targets",
                "choose other faults or targets; `memcts devices` shows what each target can do",
            ));
        }
        Ok(ExitCode::from(u8::from(!findings.is_green())))
    }

    fn chosen_faults(&self) -> Result<Vec<&'static Fault>, Error> {
        let named = self
            .faults
            .iter()
            .map(|name| Ok(memcts_faults::find(name)?.name));
        let named = named
            .collect::<Result<Vec<_>, memcts_faults::UnknownFault>>()
            .map_err(Error::plain)?;
        let chosen = |fault: &&Fault| named.is_empty() || named.contains(&fault.name);
        Ok(memcts_faults::ALL.iter().filter(chosen).collect())
    }

    /// The outcome for each fault, in the order given.
    fn hunt_all(&self, hunt: &Hunt, faults: &[&'static Fault]) -> Vec<Hunted> {
        let next = AtomicUsize::new(0);
        let work = || {
            let mut done = Vec::new();
            loop {
                let index = next.fetch_add(1, Ordering::Relaxed);
                let Some(hunted) = faults.get(index).and_then(|fault| hunt.run(fault)) else {
                    return done;
                };
                self.say(text::fault(&hunted, self.verbose));
                done.push((index, hunted));
            }
        };
        let jobs = self
            .jobs
            .or(thread::available_parallelism().ok())
            .map_or(1, usize::from);
        let mut done: Vec<_> = thread::scope(|scope| {
            let threads: Vec<_> = (0..jobs.min(faults.len()))
                .map(|_| scope.spawn(work))
                .collect();
            let ends = threads.into_iter().map(|thread| thread.join());
            ends.flat_map(|end| end.unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
                .collect()
        });
        done.sort_by_key(|(index, _)| *index);
        done.into_iter().map(|(_, hunted)| hunted).collect()
    }

    /// Progress that cannot be written must not stop the run; printing the summary reports it.
    fn say(&self, text: String) {
        if !self.json {
            let _ = console::print(text);
        }
    }
}
