//! The command: a scenario on each target, and the files to attach to an issue.

use std::cmp::Reverse;
use std::path::{Path, PathBuf};
use std::time::Duration;

use memcts_fixtures::Size;
use memcts_harness::{Conclusion, Conditions, Error, Harness, Product, Selection, Target, console};
use memcts_reports::{prepare_file, program, write_atomically};

use crate::{Repro, Scenario, Verdict, check_room, parse_size};

/// Find out whether a bug is yours or the driver's, and get a report to attach
///
/// Without --target it tries every device of the --ur libraries, or with no --ur every device of
/// the reference. It exits with 1 if a promise was broken.
#[derive(Debug, clap::Args)]
#[command(mut_arg("timeout", |arg| arg.help("The deadline of each worker [default: 120]")))]
pub struct ReproCommand {
    /// What to reproduce
    scenario: Scenario,

    /// The unit of `--size 2 GB`, typed without quotes.
    #[arg(hide = true, requires = "size")]
    unit: Option<String>,

    /// How much memory zero-import uses, such as 2GiB, 2g or '2 GB' [default: 64MiB]
    #[arg(long, allow_hyphen_values = true)]
    size: Option<String>,

    /// Save a Markdown report as repro-SCENARIO.md in this folder, or as this file if it ends in .md
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,

    /// Write the scenario as a standalone C program, for the target with the most to show
    #[arg(long, value_name = "FILE")]
    emit_c: Option<PathBuf>,

    /// Have connection also try more than is claimed, which may fault the device
    #[arg(long)]
    probe_undefined: bool,

    #[command(flatten)]
    conditions: Conditions,

    #[command(flatten)]
    selection: Selection,
}

impl ReproCommand {
    /// Runs the scenario, shows each verdict and saves what was asked for.
    pub fn execute(self, product: &Product) -> Result<Conclusion, Error> {
        memcts_harness::catch_interrupts();
        let settings = self
            .conditions
            .for_jobs(product, Duration::from_secs(120))?;
        let repro = Repro {
            scenario: self.scenario,
            size: self.size()?,
            probe_undefined: self.probe_undefined,
            seed: settings.seed,
            fault: settings.fault,
            timeout: settings.timeout,
        };
        let harness = Harness::start_within(product, &self.selection, repro.timeout)?;
        let targets = self.targets(&harness)?;
        let report = self.out.as_deref().map(|out| self.report_file(out));
        report
            .iter()
            .chain(&self.emit_c)
            .try_for_each(|file| prepare_file(file))?;

        let mut document = repro.introduction();
        console::print(document.for_terminal())?;
        let mut verdicts = Vec::new();
        for target in targets {
            let (section, verdict) = repro.run(&harness, target);
            if memcts_harness::interrupted() {
                return Ok(Conclusion::Interrupted);
            }
            console::print(section.for_terminal())?;
            document.append(section);
            verdicts.push((target, verdict));
        }
        let verdict = verdicts
            .iter()
            .map(|&(_, verdict)| verdict)
            .max()
            .unwrap_or(Verdict::NotRun);

        match &report {
            Some(file) => {
                write_atomically(file, |out| out.write_all(document.as_markdown().as_bytes()))?;
                console::tell("saved", file.display());
            }
            None if verdict == Verdict::Broken => {
                console::tell(
                    "note",
                    "--out DIR saves this, with the last UR calls, to attach to an issue",
                );
            }
            None => {}
        }
        if let Some((file, target)) = self.emit_c.as_ref().zip(most_telling(&verdicts)) {
            let program = repro.in_c(target)?;
            write_atomically(file, |out| out.write_all(program.as_bytes()))?;
            console::tell("saved", format!("{}, for {}", file.display(), target.id()));
        }
        if verdict != Verdict::Broken {
            harness.expect_all_jobs_ran()?;
        }
        let untested = Error::new(
            format!("{} could not run on any target", self.scenario.name()),
            format!(
                "each verdict above says why; {} shows what each target can do",
                program::hint("devices")
            ),
        );
        Conclusion::new(
            verdict == Verdict::Broken,
            verdict != Verdict::NotRun,
            untested,
        )
    }

    fn size(&self) -> Result<Size, Error> {
        let words: Vec<_> = self
            .size
            .iter()
            .chain(&self.unit)
            .map(String::as_str)
            .collect();
        let size = match (self.scenario, words.is_empty()) {
            (Scenario::ZeroImport, true) => Size::BIG,
            (Scenario::ZeroImport, false) => parse_size(&words.join(" "))?,
            (_, true) => return Ok(Size::BIG),
            (other, false) => {
                let cause = format!("{} takes no --size", other.name());
                return Err(Error::new(
                    cause,
                    "leave it out; only zero-import has a size",
                ));
            }
        };
        check_room(size).map(|()| size)
    }

    /// Someone who names a library has a bug there, not in the reference. Real devices come first.
    fn targets<'a>(&self, harness: &'a Harness) -> Result<Vec<&'a Target>, Error> {
        let mut targets: Vec<_> = harness.targets().iter().collect();
        if self.selection.targets.is_empty() && !self.selection.libraries.is_empty() {
            targets.retain(|target| !target.describe().library.is_empty());
        }
        targets.sort_by_key(|target| target.info().simulated);
        if targets.is_empty() {
            let absences = harness
                .absences()
                .iter()
                .filter(|it| !it.runtime.starts_with("reference"));
            let reasons: String = absences
                .map(|it| format!("\n  {}: {}", it.runtime, it.reason))
                .collect();
            return Err(Error::new(
                format!("the library has no device{reasons}"),
                "install a driver for it, or add --soft-level-zero to try it on a simulated GPU",
            ));
        }
        Ok(targets)
    }

    fn report_file(&self, out: &Path) -> PathBuf {
        match out
            .extension()
            .is_some_and(|it| it.eq_ignore_ascii_case("md"))
            && !out.is_dir()
        {
            true => out.to_owned(),
            false => out.join(format!("repro-{}.md", self.scenario.name())),
        }
    }
}

/// The target to write C for: the first with a broken promise, else a real device, else one that
/// showed the symptom.
fn most_telling<'a>(verdicts: &[(&'a Target, Verdict)]) -> Option<&'a Target> {
    let ran = verdicts
        .iter()
        .filter(|(_, verdict)| *verdict != Verdict::NotRun);
    let best = ran.min_by_key(|(target, verdict)| {
        (
            *verdict != Verdict::Broken,
            target.info().simulated,
            Reverse(*verdict),
        )
    });
    best.map(|&(target, _)| target)
}
