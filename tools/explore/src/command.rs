//! The command: search or replay on each target, and show and save what is found.

use std::io::IsTerminal;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use indicatif::ProgressBar;
use memcts_harness::console::{self, field};
use memcts_harness::{Conclusion, Conditions, Error, Harness, Product, Selection, interrupted};
use memcts_reports::terminal::one_line;
use memcts_reports::{prepare_file, prepare_folder, write_atomically};
use memcts_text::count;

use crate::search::Hunt;
use crate::{Avoid, Explorer, Finding, History, Scope};

const PATTERN_SEED: u64 = 1;
const DEFAULT_STEPS: usize = 10_000;
const TIMEOUT_HELP: &str = "How long a history may take before it counts as hung, and how long shrinking may take [default: 60]";

/// Check long random histories of valid calls against a model of the rules
#[derive(Debug, clap::Args)]
#[command(mut_arg("timeout", |arg| arg.help(TIMEOUT_HELP)))]
pub struct ExploreCommand {
    /// How many steps to take on each target [default: 10000, or with --time no limit]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    steps: Option<u32>,

    /// How long to search on each target
    #[arg(long, value_name = "SECS", value_parser = clap::value_parser!(u32).range(1..))]
    time: Option<u32>,

    /// After a finding, shrink it, steer round it and go on
    #[arg(long)]
    keep_going: bool,

    /// How many processes a history has
    #[arg(long, value_name = "N", default_value_t = 3, value_parser = clap::value_parser!(u8).range(1..=3))]
    processes: u8,

    /// Leave this out, to get past a known failure; repeatable
    #[arg(long, value_enum, value_delimiter = ',', value_name = "WHAT")]
    avoid: Vec<Avoid>,

    /// Perform this saved history instead of searching
    #[arg(long, value_name = "FILE", conflicts_with_all = ["seed", "steps", "processes", "avoid", "time", "keep_going"])]
    replay: Option<PathBuf>,

    /// Perform the history of this case of the suite `combined`, and shrink it if it fails
    #[arg(long, value_name = "ID", conflicts_with_all = ["replay", "seed", "steps", "processes", "avoid", "time", "keep_going"])]
    case: Option<String>,

    /// Where to save a failing history
    #[arg(long, value_name = "DIR", default_value = ".")]
    out: PathBuf,

    /// Write the first failing history, or the replayed one, as a standalone C program
    #[arg(long, value_name = "FILE")]
    emit_c: Option<PathBuf>,

    #[command(flatten)]
    conditions: Conditions,

    #[command(flatten)]
    selection: Selection,
}

/// What has happened on the targets so far.
#[derive(Default)]
struct SoFar {
    explored: bool,
    failed: bool,
    emitted: bool,
}

impl ExploreCommand {
    /// Explores each target in turn.
    pub fn execute(self, product: &Product) -> Result<Conclusion, Error> {
        let mut settings = self.conditions.for_jobs(product, Duration::from_secs(60))?;
        // The seed draws the histories. The data patterns keep theirs, so that a replay has them too.
        let seed = std::mem::replace(&mut settings.seed, PATTERN_SEED);
        let saved = self.replay.as_deref().map(History::read);
        let saved = saved.or(self.case.as_deref().map(History::of_case));
        let saved = saved.transpose().map_err(Error::plain)?;
        // Before the search, so that nothing is found only to be lost.
        self.emit_c.as_deref().map(prepare_file).transpose()?;
        if self.replay.is_none() {
            prepare_folder(&self.out)?;
        }

        memcts_harness::catch_interrupts();
        let harness = &Harness::start_within(product, &self.selection, settings.timeout)?;
        let mut so_far = SoFar::default();
        for target in harness.targets() {
            for error in target.info().failed_queries.values() {
                so_far.failed = true;
                console::print(format!("FAIL {}: {}\n", target.id(), one_line(error)))?;
            }
            let skipped = match Scope::new(target.info(), self.processes.into(), &self.avoid) {
                Ok(scope) => {
                    let settings = settings.clone();
                    let explorer = Explorer {
                        harness,
                        target,
                        scope,
                        settings,
                    };
                    self.visit(&explorer, seed, saved.as_ref(), &mut so_far)?
                }
                Err(why) => Some(why),
            };
            if interrupted() {
                return Ok(Conclusion::Interrupted);
            }
            if let Some(why) = skipped {
                console::print(format!("SKIP {}: {}\n", target.id(), one_line(&why)))?;
            }
        }
        if let Some(path) = self
            .emit_c
            .as_ref()
            .filter(|_| so_far.explored && !so_far.emitted && !so_far.failed)
        {
            console::tell(
                "note",
                format_args!("nothing failed, so {} was not written", path.display()),
            );
        }
        if !so_far.failed {
            harness.expect_all_jobs_ran()?;
        }
        let untested = Error::see(
            "no target could be explored",
            "devices -v",
            "says what each one lacks",
        );
        Conclusion::new(so_far.failed, so_far.explored, untested)
    }

    /// Explores one target, or says why not.
    fn visit(
        &self,
        explorer: &Explorer<'_>,
        seed: u64,
        saved: Option<&History>,
        so_far: &mut SoFar,
    ) -> Result<Option<String>, Error> {
        let (target, start) = (explorer.target, Instant::now());
        let took = |steps| {
            format!(
                "{} in {:.1} s",
                count(steps, "step"),
                start.elapsed().as_secs_f64()
            )
        };
        let time = self.time.map(|it| Duration::from_secs(it.into()));
        let steps = self
            .steps
            .map_or(time.map_or(DEFAULT_STEPS, |_| usize::MAX), |it| it as usize);
        let (mut hunt, mut seen, mut repeats) = (Hunt::new(seed, steps, time), Vec::new(), 0);
        while !interrupted() {
            let bar = self.progress_bar(steps);
            let found = match saved {
                Some(history) => explorer
                    .replay(history)
                    .inspect(|_| hunt.done = history.calls()),
                None => explorer.go_on(&mut hunt, |done| bar.set_position(done as u64)),
            };
            bar.finish_and_clear();
            let finding = match found {
                Ok(Some(finding)) => finding,
                Ok(None) => break,
                Err(why) => return Ok(Some(why.to_string())),
            };
            (so_far.explored, so_far.failed) = (true, true);
            let headline = format!(
                "{} {} after {}\n",
                finding.symptom,
                target.id(),
                took(hunt.done)
            );
            let (finding, shrinking) = match self.replay {
                Some(_) => (finding, String::new()),
                None => shrunk(explorer, finding, &mut hunt),
            };
            if seen.contains(&finding.likeness()) {
                repeats += 1;
                continue;
            }
            seen.push(finding.likeness());
            console::print(headline + &shrinking)?;
            self.report(explorer, &finding, seed, seen.len())?;
            let about = format!(
                "A history of valid calls in which memcts found this:\n{}",
                finding.found
            );
            self.emit(so_far, explorer, &finding.history, &about)?;
            if !self.keep_going {
                break;
            }
        }

        so_far.explored = true;
        let simulated = if target.info().simulated {
            " (simulated)"
        } else {
            ""
        };
        if seen.is_empty() && !interrupted() {
            console::print(format!(
                "PASS {}{simulated}: {}\n",
                target.id(),
                took(hunt.done)
            ))?;
        } else if self.keep_going {
            let (findings, repeats) = (count(seen.len(), "finding"), count(repeats, "repeat"));
            console::print(format!(
                "FAIL {}{simulated}: {findings} and {repeats} of them in {}\n",
                target.id(),
                took(hunt.done)
            ))?;
        }
        for (part, why) in Scope::left_out(target.info()) {
            console::print(format!("  without {part}: {}\n", one_line(why)))?;
        }
        if let Some(history) = saved {
            let about = "A history that memcts performed without a failure.";
            self.emit(so_far, explorer, history, about)?;
        }
        Ok(None)
    }

    /// Writes the C program, if one is wanted and none has been written.
    fn emit(
        &self,
        so_far: &mut SoFar,
        explorer: &Explorer<'_>,
        history: &History,
        about: &str,
    ) -> Result<(), Error> {
        let Some(path) = self.emit_c.as_ref().filter(|_| !so_far.emitted) else {
            return Ok(());
        };
        let (program, tried) = match explorer.in_c(history, about) {
            Ok(written) => written,
            Err(why) => return console::print(field("no C", &why)),
        };
        save(path, &program)?;
        so_far.emitted = true;
        console::print(field("C", &path.display().to_string()))?;
        tried.map_or(Ok(()), |it| console::print(field("tried", &it.to_string())))
    }

    /// Saves and prints the `nth` finding on a target, counted from 1.
    fn report(
        &self,
        explorer: &Explorer<'_>,
        finding: &Finding,
        seed: u64,
        nth: usize,
    ) -> Result<(), Error> {
        let target = explorer.target;
        let path = match &self.replay {
            Some(path) => path.clone(),
            None => {
                let suffix = if nth == 1 {
                    String::new()
                } else {
                    format!("-{nth}")
                };
                let path = self.out.join(format!(
                    "history-{}-seed{seed}{suffix}.json",
                    target.id().replace(':', "-")
                ));
                save(&path, &finding.history.to_json())?;
                path
            }
        };

        let diagnosis = &finding.result.diagnosis;
        let mut words = ["explore", "--replay", &path.to_string_lossy()]
            .map(str::to_owned)
            .to_vec();
        words.extend_from_slice(target.arguments());
        if let Some(fault) = &explorer.settings.fault {
            words.extend(["--fault".to_owned(), fault.clone()]);
        }
        let fields = [
            ("history", explorer.narrate(finding)),
            ("found", vec![finding.found.clone()]),
            ("first", Vec::from_iter(diagnosis.first.clone())),
            ("checker", diagnosis.checker.clone()),
            ("stack", memcts_reports::Stack::lines(&diagnosis.stacks)),
            (
                "stderr",
                diagnosis.stderr.lines().map(str::to_owned).collect(),
            ),
            ("replay", vec![target.command(&words)]),
        ];
        for (label, lines) in fields {
            let labels = std::iter::once(label).chain(std::iter::repeat(""));
            let line =
                |(label, line): (&str, String)| format!("  {label:<8} {}\n", one_line(&line));
            console::print(labels.zip(lines).map(line).collect::<String>())?;
        }
        Ok(())
    }

    fn progress_bar(&self, steps: usize) -> ProgressBar {
        match std::io::stderr().is_terminal() && self.replay.is_none() && self.case.is_none() {
            false => ProgressBar::hidden(),
            true if steps == usize::MAX => ProgressBar::new_spinner(),
            true => ProgressBar::new(steps as u64),
        }
    }
}

/// Shrinks `finding`, and has `hunt` steer round the result. Also returns a line on how that went.
fn shrunk(explorer: &Explorer<'_>, finding: Finding, hunt: &mut Hunt) -> (Finding, String) {
    let (start, before) = (Instant::now(), finding.history.calls());
    let Some(shrunk) = explorer.shrink(&finding, explorer.settings.timeout) else {
        let why =
            "not at all: it passes in a fresh worker, so it needs the histories before it, or luck";
        return (finding, field("shrunk", why));
    };
    hunt.known.push(shrunk.history.clone());
    let (after, seconds) = (
        count(shrunk.history.calls(), "call"),
        start.elapsed().as_secs_f64(),
    );
    (
        shrunk,
        field(
            "shrunk",
            &format!("from {before} to {after} in {seconds:.1} s"),
        ),
    )
}

fn save(path: &Path, text: &str) -> Result<(), Error> {
    write_atomically(path, |file| file.write_all(text.as_bytes())).map_err(Error::plain)
}
