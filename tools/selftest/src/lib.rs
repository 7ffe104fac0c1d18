//! `memcts selftest`: plant each fault in turn, and see that some case catches it.

mod baseline;
mod findings;
mod hunt;
mod text;

use std::num::NonZeroUsize;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;
use std::time::Duration;

use clap::{Arg, ArgAction};
use memcts_harness::{
    Conclusion, Conditions, Error, Filter, Harness, Product, Selection, Settings, console,
    interrupted,
};
use memcts_reports::{SCHEMA, program};
use memcts_text::count;
use serde::Serialize;

use baseline::Baseline;
use findings::Findings;
use hunt::{Depth, Hunt, Hunted};

/// What the selftest knows of a fault. The workers plant it by name.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct Plantable {
    name: &'static str,
    description: &'static str,
    needs: &'static [&'static str],
    breaks: &'static [&'static str],
    #[serde(skip_serializing_if = "Option::is_none")]
    source: Option<&'static str>,
}

impl Plantable {
    /// The need of a fault that has an effect only through a trait which the software device is known to have.
    pub const SIMULATED: &str = "simulated";

    /// A fault that `needs` these capabilities, `breaks` these rules and imitates the bug at `source`.
    pub fn new(
        name: &'static str,
        description: &'static str,
        needs: &'static [&'static str],
        breaks: &'static [&'static str],
        source: Option<&'static str>,
    ) -> Self {
        Self {
            name,
            description,
            needs,
            breaks,
            source,
        }
    }
}

fn several_faults(fault: Arg) -> Arg {
    let list = fault.action(ArgAction::Append).value_delimiter(',');
    list.help("Plant only this fault; repeatable")
}

/// Plant faults, and show which cases catch each and which rules none exercises
#[derive(Debug, clap::Args)]
#[command(args(Conditions::options(None)), mut_arg("fault", several_faults))]
pub struct SelftestCommand {
    #[command(flatten)]
    filter: Filter,

    #[arg(from_global)]
    fault: Vec<String>,
    #[arg(from_global)]
    seed: u64,
    #[arg(from_global)]
    timeout: Option<Duration>,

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

    #[command(flatten)]
    selection: Selection,
}

impl SelftestCommand {
    /// Plants the chosen ones of `faults`, which `product` must know by name.
    pub fn execute(
        self,
        product: &Product,
        mut faults: Vec<Plantable>,
    ) -> Result<Conclusion, Error> {
        let named = self.fault.iter().map(|typed| product.fault_named(typed));
        let named = named.collect::<Result<Vec<_>, _>>()?;
        faults.retain(|fault| named.is_empty() || named.iter().any(|name| name == fault.name));
        if self.list {
            match self.json {
                true => {
                    console::print_json(&serde_json::json!({ "schema": SCHEMA, "faults": faults }))?
                }
                false => console::print(text::listing(&faults))?,
            }
            return Ok(Conclusion::AsExpected);
        }
        memcts_harness::catch_interrupts();
        let catalog = (product.catalog)();
        let cases = self.filter.select(&catalog)?;
        let harness = Harness::start(product, &self.selection)?;
        let mut settings = Settings::default();
        (settings.seed, settings.jobs, settings.rerun_failures) = (self.seed, self.jobs, false);
        settings.timeout = self.timeout;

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
            not_run: Default::default(),
        };
        let hunted = self.hunt_all(&hunt, &faults);
        if interrupted() {
            return Ok(Conclusion::Interrupted);
        }

        // Part of the faults, or of the cases, cannot be expected to exercise every rule.
        let is_whole = named.is_empty() && cases.len() == catalog.cases().len();
        let mut findings = Findings::new(&catalog, &baseline, hunted, is_whole);
        let not_run = hunt.not_run.into_inner().expect("no hunt panics");
        let not_run = baseline
            .failures
            .iter()
            .filter(|it| it.not_run)
            .chain(&not_run);
        findings.not_run = not_run.map(Into::into).collect();
        if self.depth == Depth::Rule {
            // At this depth most cases never meet a fault.
            findings.never_failed.clear();
        }
        match self.json {
            true => console::print_json(&findings)?,
            false => console::print(text::summary(&findings, self.verbose))?,
        }
        let untested = Error::new(
            "no fault applies to these targets",
            format!(
                "choose other faults or targets; {} shows what each target can do",
                program::hint("devices")
            ),
        );
        let tested = !findings.faults.is_empty() || !findings.not_run.is_empty();
        Conclusion::new(tested && !findings.is_green(), tested, untested)
    }

    /// The outcome for each fault, in the order given.
    fn hunt_all(&self, hunt: &Hunt, faults: &[Plantable]) -> Vec<Hunted> {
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
            let threads: Vec<_> = (0..jobs.min(faults.len()).min(hunt.harness.most_workers()))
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
