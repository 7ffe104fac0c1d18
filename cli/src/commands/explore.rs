//! `memcts explore`.

use std::io::IsTerminal;
use std::path::{Path, PathBuf};
use std::process::ExitCode;
use std::time::{Duration, Instant};

use indicatif::ProgressBar;
use memcts_explore::{Avoid, Explorer, Finding, History, Scope};
use memcts_harness::{Error, Harness, JobSettings, Product, Selection, Target, interrupted};
use memcts_reports::terminal::one_line;
use memcts_reports::{prepare_folder, shell_command, write_atomically};

use crate::console::{self, count, field};

/// Check random multi-process histories of valid calls against a model of the rules
#[derive(Debug, clap::Args)]
pub struct Args {
    /// The seed of the histories
    #[arg(long, value_name = "N", default_value_t = 1)]
    seed: u64,

    /// How many steps to take on each target
    #[arg(long, value_name = "N", default_value_t = 10_000, value_parser = clap::value_parser!(u32).range(1..))]
    steps: u32,

    /// How many processes a history has
    #[arg(long, value_name = "N", default_value_t = 3, value_parser = clap::value_parser!(u8).range(1..=3))]
    processes: u8,

    /// Leave this out, to get past a known failure; repeatable
    #[arg(long, value_enum, value_delimiter = ',', value_name = "WHAT")]
    avoid: Vec<Avoid>,

    /// Perform this saved history instead of searching
    #[arg(long, value_name = "FILE", conflicts_with_all = ["seed", "steps", "processes", "avoid"])]
    replay: Option<PathBuf>,

    /// Where to save a failing history
    #[arg(long, value_name = "DIR", default_value = ".")]
    out: PathBuf,

    /// Write the first failing history, or the replayed one, as a standalone C program
    #[arg(long, value_name = "FILE")]
    emit_c: Option<PathBuf>,

    /// Plant this fault; `memcts selftest --list` shows them
    #[arg(long, value_name = "NAME")]
    fault: Option<String>,

    /// How long a history may take before it counts as hung, and how long shrinking may take
    #[arg(long, value_name = "SECS", default_value_t = 60, value_parser = clap::value_parser!(u32).range(1..))]
    timeout: u32,

    #[command(flatten)]
    selection: Selection,
}

/// What has happened on the targets so far.
#[derive(Default)]
struct Tally {
    explored: usize,
    failed: usize,
    emitted: bool,
}

impl Args {
    pub fn execute(self, product: &Product) -> Result<ExitCode, Error> {
        self.fault
            .as_deref()
            .map(memcts_faults::find)
            .transpose()
            .map_err(Error::plain)?;
        let saved = self
            .replay
            .as_deref()
            .map(History::read)
            .transpose()
            .map_err(Error::plain)?;
        // Before the search, so that nothing is found only to be lost.
        let c_folder = self
            .emit_c
            .as_deref()
            .and_then(Path::parent)
            .map(|folder| Path::new(".").join(folder));
        let folders = c_folder.iter().chain(saved.is_none().then_some(&self.out));
        folders
            .into_iter()
            .try_for_each(|folder| prepare_folder(folder))
            .map_err(Error::plain)?;

        memcts_harness::catch_interrupts();
        let harness = Harness::start(product, &self.selection)?;
        let mut tally = Tally::default();
        for target in harness.targets() {
            let skipped = self.visit(&harness, target, saved.as_ref(), &mut tally)?;
            if interrupted() {
                return Ok(ExitCode::from(super::INTERRUPTED));
            }
            if let Some(why) = skipped {
                console::print(format!("SKIP {}: {}\n", target.id(), one_line(&why)))?;
            }
        }
        if tally.explored == 0 {
            return Err(Error::new(
                "no target could be explored",
                "`memcts devices -v` says what each one lacks",
            ));
        }
        if let Some(path) = self.emit_c.as_ref().filter(|_| !tally.emitted) {
            console::tell(
                "note",
                format_args!("nothing failed, so {} was not written", path.display()),
            );
        }
        Ok(ExitCode::from(u8::from(tally.failed > 0)))
    }

    /// Explores one target, or says why not.
    fn visit(
        &self,
        harness: &Harness,
        target: &Target,
        saved: Option<&History>,
        tally: &mut Tally,
    ) -> Result<Option<String>, Error> {
        let scope = match Scope::new(target.info(), self.processes.into(), &self.avoid) {
            Ok(scope) => scope,
            Err(why) => return Ok(Some(why)),
        };
        let mut settings = JobSettings::within(Duration::from_secs(self.timeout.into()));
        settings.fault.clone_from(&self.fault);
        let explorer = Explorer {
            harness,
            target,
            scope,
            settings,
        };

        let (start, bar) = (Instant::now(), self.progress_bar());
        let found = match saved {
            Some(history) => explorer
                .replay(history)
                .inspect(|_| bar.set_position(history.calls() as u64)),
            None => explorer.search(self.seed, self.steps as usize, |done| {
                bar.set_position(done as u64)
            }),
        };
        let took = format!(
            "{} in {:.1} s",
            count(bar.position() as usize, "step"),
            start.elapsed().as_secs_f64()
        );
        bar.finish_and_clear();
        let found = match found {
            Ok(found) => found,
            Err(why) => return Ok(Some(why.to_string())),
        };

        tally.explored += 1;
        tally.failed += usize::from(found.is_some());
        let shown = match found {
            Some(finding) => Some(self.report(&explorer, finding, &took)?),
            None => {
                let simulated = if target.info().simulated {
                    " (simulated)"
                } else {
                    ""
                };
                console::print(format!("PASS {}{simulated}: {took}\n", target.id()))?;
                saved.map(|history| {
                    (
                        history.clone(),
                        "A history that memcts performed without a failure.".to_owned(),
                    )
                })
            }
        };
        if let (Some((history, about)), Some(path), false) = (shown, &self.emit_c, tally.emitted) {
            save(path, &explorer.emit_c(&history, &about))?;
            console::print(field("C", &path.display().to_string()))?;
            tally.emitted = true;
        }
        Ok(None)
    }

    /// Shrinks, saves and prints a finding. Returns its history, and a sentence about it.
    fn report(
        &self,
        explorer: &Explorer<'_>,
        mut finding: Finding,
        took: &str,
    ) -> Result<(History, String), Error> {
        let target = explorer.target;
        console::print(format!(
            "{} {} after {took}\n",
            finding.symptom,
            target.id()
        ))?;
        let path = match &self.replay {
            Some(path) => path.clone(),
            None => {
                let (start, before) = (Instant::now(), finding.history.calls());
                let shrunk = explorer
                    .shrink(&finding, explorer.settings.timeout)
                    .map(|shrunk| finding = shrunk);
                let (after, seconds) = (
                    count(finding.history.calls(), "call"),
                    start.elapsed().as_secs_f64(),
                );
                console::print(field("shrunk", &match shrunk {
                    Some(()) => format!("from {before} to {after} in {seconds:.1} s"),
                    None => "not at all: it passes in a fresh worker, so it needs the histories before it, or luck".to_owned(),
                }))?;
                let path = self.out.join(format!(
                    "history-{}-seed{}.json",
                    target.id().replace(':', "-"),
                    self.seed
                ));
                save(&path, &finding.history.to_json())?;
                path
            }
        };

        let diagnosis = &finding.result.diagnosis;
        let mut words = ["memcts", "explore", "--replay", &path.to_string_lossy()]
            .map(str::to_owned)
            .to_vec();
        words.extend_from_slice(target.arguments());
        words.extend(
            self.fault
                .iter()
                .flat_map(|fault| ["--fault".to_owned(), fault.clone()]),
        );
        let fields = [
            ("history", explorer.narrate(&finding)),
            ("found", vec![finding.found.clone()]),
            ("first", Vec::from_iter(diagnosis.first.clone())),
            (
                "stderr",
                diagnosis.stderr.lines().map(str::to_owned).collect(),
            ),
            ("replay", vec![shell_command(words)]),
        ];
        for (label, lines) in fields {
            let labels = std::iter::once(label).chain(std::iter::repeat(""));
            let line =
                |(label, line): (&str, String)| format!("  {label:<8} {}\n", one_line(&line));
            console::print(labels.zip(lines).map(line).collect::<String>())?;
        }
        Ok((
            finding.history,
            format!(
                "A history of valid calls in which memcts found this:\n{}",
                finding.found
            ),
        ))
    }

    fn progress_bar(&self) -> ProgressBar {
        match std::io::stderr().is_terminal() && self.replay.is_none() {
            true => ProgressBar::new(self.steps.into()),
            false => ProgressBar::hidden(),
        }
    }
}

fn save(path: &Path, text: &str) -> Result<(), Error> {
    write_atomically(path, |file| file.write_all(text.as_bytes())).map_err(Error::plain)
}
