//! `memcts run`.

mod progress;

use std::io;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::Instant;

use memcts_harness::{
    Case, Catalog, Error, Event, Filter, Harness, Journal, Plan, Product, Rule, Selection, Settings,
};
use memcts_reports::terminal::{self, Style};
use memcts_reports::{CaseResult, Expectations, Report, Run, prepare_folder};

use crate::console::{self, count};
use progress::{Progress, Verbosity};

/// Run the cases on the targets
#[derive(Debug, clap::Args)]
pub struct Args {
    #[command(flatten)]
    filter: Filter,

    /// Write the reports, and a journal while running, into this folder
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,

    /// Continue the run whose journal is in the --out folder
    #[arg(long, requires = "out")]
    resume: bool,

    /// Known failures, in TOML; repeatable
    #[arg(long, value_name = "FILE")]
    expect: Vec<PathBuf>,

    /// Rewrite the last --expect file so that this run's results are the expected ones
    #[arg(long, requires = "expect")]
    update_expect: bool,

    #[command(flatten)]
    verbosity: Verbosity,

    #[command(flatten)]
    selection: Selection,

    #[command(flatten)]
    settings: Settings,
}

impl Args {
    pub fn execute(mut self, product: &Product) -> Result<ExitCode, Error> {
        let started = Instant::now();
        let run = Run::begin(self.settings.seed);
        memcts_harness::catch_interrupts();

        // Everything that can be refused is refused before a file changes, the quickest first.
        let catalog = (product.catalog)();
        let cases = self.filter.select(&catalog)?;
        let mut expectations = self.expectations(&catalog)?;
        self.settings.expectations = expectations.clone();
        let harness = Harness::start(product, &self.selection)?;
        check_targets(&harness, &self.selection)?;
        let plan = Plan::new(&harness, harness.targets(), &cases, &self.settings)?;
        let mut journal = self.open_journal(run.started)?;

        let mut report = self.empty_report(run, &harness, &catalog, &cases);
        report.runs[0].selection = self.settings.shard.map(|_| plan.digest());
        let planned = plan.results();
        let mut progress = Progress::new(planned, self.verbosity);
        progress.say(&self.heading(cases.len(), harness.targets().len()));
        let mut resumed = 0;
        let executed = plan.execute(journal.as_mut(), |event| match event {
            Event::Started(target, case) => progress.started(target, case),
            Event::Resumed(result) => {
                resumed += 1;
                record(result, &expectations, &mut report, &mut progress);
            }
            Event::Finished(result) => record(result, &expectations, &mut report, &mut progress),
            _ => {}
        });
        drop(progress);
        executed?;

        let interrupted = report.results.len() < planned;
        report.runs[0].interrupted = interrupted;
        report.runs[0].seconds = started.elapsed().as_secs_f64();
        if let Some(journal) = &journal {
            report.runs[0].started = journal.started();
        }
        report.sort();
        expectations.record(&mut report);
        // Whatever cannot be written, the rest still is.
        let updated =
            (self.update_expect && !interrupted).then(|| expectations.update(&mut report));
        let saved = self.out.as_ref().zip(journal).map(|(folder, journal)| {
            report.save(folder)?;
            journal.close()
        });
        let printed = console::print(format!(
            "\n{}",
            terminal::summary(&report, Style::of(&io::stdout()))
        ));
        for change in updated.transpose()?.unwrap_or_default() {
            console::print(change + "\n")?;
        }
        saved.transpose()?;
        printed?;
        if self.resume {
            console::tell(
                "note",
                format!("{} came from the journal", count(resumed, "result")),
            );
        }
        self.exit_code(&report)
    }

    fn expectations(&self, catalog: &Catalog) -> Result<Expectations, Error> {
        let ids = catalog.cases().iter().map(Case::id);
        if self.update_expect && self.settings.fault.is_some() {
            return Err(Error::new(
                "--update-expect would record the failures that --fault plants as known ones",
                "leave out one of the two",
            ));
        }
        if let Some(file) = self.expect.last().filter(|_| self.update_expect) {
            check_can_be_replaced(file)?;
        }
        Ok(match self.update_expect {
            true => Expectations::load_or_new(&self.expect, ids)?,
            false => Expectations::load(&self.expect, ids)?,
        })
    }

    fn open_journal(&self, started: u64) -> Result<Option<Journal>, Error> {
        let Some(folder) = &self.out else {
            return Ok(None);
        };
        prepare_folder(folder)?;
        Journal::open(folder, self.resume, started).map(Some)
    }

    fn empty_report(
        &self,
        mut run: Run,
        harness: &Harness,
        catalog: &Catalog,
        cases: &[&Case],
    ) -> Report {
        run.shard = self.settings.shard;
        run.fault.clone_from(&self.settings.fault);
        run.absences = harness.absences().to_vec();
        let mut report = Report::new(run);
        report.targets = harness
            .targets()
            .iter()
            .map(|target| target.describe().clone())
            .collect();
        report.rules = catalog.rules().iter().map(Rule::describe).collect();
        report.cases = cases.iter().map(|case| case.describe()).collect();
        report
    }

    fn heading(&self, cases: usize, targets: usize) -> String {
        let (cases, targets, seed) = (
            count(cases, "case"),
            count(targets, "target"),
            self.settings.seed,
        );
        let mut heading = format!("Running {cases} on {targets}, seed {seed}");
        heading.extend(self.settings.shard.map(|shard| format!(", shard {shard}")));
        heading.extend(
            self.settings
                .fault
                .iter()
                .map(|fault| format!(", with the fault {fault}")),
        );
        heading + "\n"
    }

    fn exit_code(&self, report: &Report) -> Result<ExitCode, Error> {
        let tally = report.tally();
        if report.runs[0].interrupted {
            if self.out.is_some() {
                console::tell("note", "the same command with --resume continues this run");
            }
            Ok(ExitCode::from(super::INTERRUPTED))
        } else if tally.unexpected() > 0 {
            Ok(ExitCode::FAILURE)
        } else if tally.total() == 0 {
            Err(Error::new(
                "no case ran: this shard is empty",
                "use fewer shards, or a wider filter",
            ))
        } else if tally.ran() == 0 {
            Err(Error::new(
                "no case ran: every one was skipped, for the reasons above",
                "choose other cases or targets; `memcts devices` shows what each target can do",
            ))
        } else {
            Ok(ExitCode::SUCCESS)
        }
    }
}

fn record(
    mut result: CaseResult,
    expectations: &Expectations,
    report: &mut Report,
    progress: &mut Progress,
) {
    if let Some(target) = report.target(&result.target) {
        expectations.judge(&mut result, target);
    }
    progress.finished(&result, report.rule(&result.rule));
    report.results.push(result);
}

/// Refuses a run with no target, and speaks up when a library that the user named brought none.
fn check_targets(harness: &Harness, selection: &Selection) -> Result<(), Error> {
    let library = |id: &str| id.split(':').next().unwrap_or_default().to_owned();
    let tested: Vec<_> = harness
        .targets()
        .iter()
        .map(|target| library(target.id()))
        .collect();
    if selection.targets.is_empty() {
        for absence in harness
            .absences()
            .iter()
            .filter(|a| !tested.contains(&library(&a.runtime)))
        {
            console::tell(
                "warning",
                format!("{} has no target: {}", absence.runtime, absence.reason),
            );
        }
    } else {
        for library in selection.libraries_without(harness.targets()) {
            console::tell(
                "warning",
                format!("no --target selects the library {library:?}, so it is not tested"),
            );
        }
    }
    if tested.is_empty() {
        return Err(Error::new(
            "there is no target",
            "`memcts devices` says why each runtime is absent",
        ));
    }
    Ok(())
}

/// Finds out before the run, not after it, that `file` cannot be written.
fn check_can_be_replaced(file: &Path) -> Result<(), Error> {
    let folder = file
        .parent()
        .filter(|folder| !folder.as_os_str().is_empty());
    let folder = folder.unwrap_or(Path::new("."));
    if !folder.is_dir() {
        return Err(Error::new(
            format!("cannot write {file:?}: there is no folder {folder:?}"),
            "check the path, or create the folder",
        ));
    }
    Ok(prepare_folder(folder)?)
}
