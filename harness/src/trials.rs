//! The entry for `cargo test` and `cargo nextest run`: one libtest trial per case and target.

use std::env;
use std::path::PathBuf;
use std::process::ExitCode;

use libtest_mimic::{Arguments, Completion, Failed, Trial};
use memcts_reports::findings::Finding;
use memcts_reports::terminal::{self, Style};
use memcts_reports::{CaseResult, Expectations, Status, Tally};
use parking_lot::Mutex;

use crate::run::{Executor, SHUTDOWN, WorkerSeat, check_targets, compared, decide};
use crate::{Case, Catalog, Conclusion, Error, Harness, Product, Selection, Settings, Target};

/// The exit code of a test program that has failed.
const LIBTEST_FAILURE: u8 = 101;

/// The whole `main` of a test target with `harness = false`. A trial is named `case@target`.
///
/// `MEMCTS_UR` and `MEMCTS_TARGET` choose the targets, `MEMCTS_EXPECT` names expectation files,
/// and `MEMCTS_QUEUES` is the submission mode of queues.
pub fn run_trials(product: &Product) -> ExitCode {
    crate::serve_if_child(product);
    run(product, &Arguments::from_args()).unwrap_or_else(|error| {
        crate::console::tell("error", error);
        ExitCode::from(2)
    })
}

fn run(product: &Product, arguments: &Arguments) -> Result<ExitCode, Error> {
    // libtest-mimic wants trials that borrow nothing, and the process ends right after them.
    let catalog: &Catalog = Box::leak(Box::new((product.catalog)()));
    catalog.check()?;
    let mut selection = Selection::from_environment();
    let mut cases = catalog.cases();
    // nextest starts this program once per trial, so look no further than that trial needs.
    let named = arguments.filter.as_deref().filter(|_| arguments.exact);
    if let Some((case, target)) = named.and_then(|name| name.split_once('@'))
        && let Some(case) = catalog.case(case)
    {
        cases = std::slice::from_ref(case);
        selection.targets = vec![target.to_owned()];
    }
    let expectations = match paths_in("MEMCTS_EXPECT").as_slice() {
        [] => Expectations::default(),
        files => Expectations::load(files, catalog.ids())?,
    };
    let queues = env::var_os("MEMCTS_QUEUES").filter(|mode| !mode.is_empty());
    let queues = queues
        .map(|mode| mode.to_string_lossy().parse())
        .transpose();
    let queues =
        queues.map_err(|why: String| Error::new(why, "correct MEMCTS_QUEUES, or unset it"))?;
    let harness: &Harness = Box::leak(Box::new(Harness::start(product, &selection)?));
    if named.is_none() || harness.targets().is_empty() {
        check_targets(harness, &selection)?;
    }
    let settings: &Settings = Box::leak(Box::new(Settings {
        expectations,
        queues,
        ..Settings::default()
    }));
    let shared: &TrialRunner = Box::leak(Box::new(TrialRunner {
        executor: Executor::new(harness, settings),
        settings,
        seats: Mutex::default(),
        tally: Mutex::default(),
        hardware: harness
            .targets()
            .iter()
            .map(|target| (target, Mutex::default()))
            .collect(),
        under_nextest: env::var_os("NEXTEST").is_some(),
    }));

    // In this order a thread seldom has to change its worker.
    let mut trials = Vec::new();
    for target in harness.targets() {
        for validation in [false, true] {
            let alike = cases
                .iter()
                .filter(|case| case.needs_validation() == validation);
            trials.extend(alike.map(|case| shared.trial(target, case, arguments)));
        }
    }
    let mut arguments = arguments.clone();
    let cores = || std::thread::available_parallelism().map_or(1, usize::from);
    let threads = arguments.test_threads.unwrap_or_else(cores);
    arguments.test_threads = Some(threads.min(harness.most_workers()));
    let conclusion = libtest_mimic::run(&arguments, trials);
    let is_clean = shared.shut_down(harness);
    harness.dismiss_spares();
    if !is_clean {
        return Ok(ExitCode::from(LIBTEST_FAILURE));
    }
    // A filter that matches nothing is usual, as cargo gives it to every test program. So is a
    // run of nothing but skips under `--ignored`, or under nextest, which runs one trial at a time.
    let tally = *shared.tally.lock();
    if tally.total() > 0 && !arguments.ignored && !shared.under_nextest {
        Conclusion::new(
            conclusion.has_failed(),
            tally.ran() > 0,
            Error::all_skipped(),
        )?;
    }
    Ok(conclusion.exit_code())
}

/// The paths between the colons of a variable.
pub(crate) fn paths_in(variable: &str) -> Vec<PathBuf> {
    let list = env::var_os(variable).unwrap_or_default();
    env::split_paths(&list)
        .filter(|path| !path.as_os_str().is_empty())
        .collect()
}

struct TrialRunner {
    executor: Executor<'static>,
    settings: &'static Settings,
    /// The workers that no thread is using.
    seats: Mutex<Vec<WorkerSeat<'static>>>,
    /// A real device is held through the lock of the first target that reaches it.
    hardware: Vec<(&'static Target, Mutex<()>)>,
    tally: Mutex<Tally>,
    under_nextest: bool,
}

impl TrialRunner {
    fn trial(
        &'static self,
        target: &'static Target,
        case: &'static Case,
        arguments: &Arguments,
    ) -> Trial {
        let name = format!("{}@{}", case.id(), target.id());
        let decided = decide(target, case, self.settings);
        let decided = decided.or_else(|| self.foretold_skip(target, case));
        // libtest-mimic prints no reason for a flagged trial, so flag only when asked which are.
        let is_flagged = (arguments.list || arguments.ignored)
            && decided
                .as_ref()
                .is_some_and(|result| !result.is_unexpected());
        let run = move || match decided.or_else(|| self.run(target, case)) {
            Some(result) => self.conclude(&result, target, case),
            None => Err("interrupted".into()),
        };
        Trial::ignorable_test(name, run).with_ignored_flag(is_flagged)
    }

    /// nextest cannot hear of a skip once a trial has started, so there an expectation stands in.
    fn foretold_skip(&self, target: &Target, case: &Case) -> Option<CaseResult> {
        if !self.under_nextest {
            return None;
        }
        let skip = CaseResult::new(case.id(), target.id(), case.rule().id(), Status::Skip);
        let expected = compared(skip.clone(), target, self.settings).expected?;
        let skip = skip.because(expected.message.unwrap_or(expected.reason));
        (expected.status == [Status::Skip]).then(|| compared(skip, target, self.settings))
    }

    fn run(&self, target: &'static Target, case: &'static Case) -> Option<CaseResult> {
        let device = self
            .hardware
            .iter()
            .find(|(other, _)| other.shares_hardware_with(target));
        let _held = device.map(|(_, lock)| lock.lock());
        let mut seat = {
            let mut seats = self.seats.lock();
            let index = seats
                .iter()
                .position(|seat| seat.suits(target, case))
                .unwrap_or(0);
            if seats.is_empty() {
                WorkerSeat::default()
            } else {
                seats.remove(index)
            }
        };
        let result = self.executor.run(&mut seat, target, case);
        self.seats.lock().push(seat);
        result
    }

    /// Ends the workers, prints each unexpected failure of that, and says whether there was none.
    fn shut_down(&self, harness: &'static Harness) -> bool {
        let mut seats = std::mem::take(&mut *self.seats.lock());
        (seats.iter_mut()).for_each(|seat| self.executor.begin_to_vacate(seat));
        (seats.iter_mut()).for_each(|seat| self.executor.vacate(seat));
        let (rule, mut is_clean) = (SHUTDOWN.rule().describe(), true);
        for target in harness.targets() {
            let result = self.executor.conclude_shutdown(target, false);
            if let Some(bad) = result.filter(|it| it.status.is_failure() && it.is_unexpected()) {
                eprint!("{}", terminal::failure(&bad, Some(&rule), Style::Plain));
                is_clean = false;
            }
        }
        is_clean
    }

    fn conclude(
        &self,
        result: &CaseResult,
        target: &Target,
        case: &Case,
    ) -> Result<Completion, Failed> {
        self.tally.lock().add(result);
        if result.is_unexpected() {
            let finding = Finding::of(result, target.describe());
            let rule = case.rule().describe();
            return Err(terminal::explained(result, Some(&rule), finding, Style::Plain).into());
        }
        let line = || terminal::line(result, Style::Plain);
        match result.status {
            Status::Skip if self.under_nextest => Err(format!(
                "{}\nnextest would count this skip as a pass. To have it listed as ignored, give \
                 it an entry with status = \"skip\" in the file that MEMCTS_EXPECT names.",
                line()
            )
            .into()),
            Status::Skip => Ok(Completion::ignored_with(terminal::printable(
                result.reason(),
            ))),
            Status::Pass => Ok(Completion::Completed),
            _ => {
                // Only nextest captures a trial's output; elsewhere this would split libtest's line.
                if self.under_nextest {
                    println!("{}", line());
                }
                Ok(Completion::Completed)
            }
        }
    }
}
