//! Asking workers which devices each library has.
//!
//! Each backend of a reference library gets a worker of its own, so that they start in parallel
//! and a broken driver hides only its own devices. A worker that found a wanted target is kept,
//! and becomes that target's first worker.

use std::path::PathBuf;
use std::time::Duration;
use std::{env, thread};

use memcts_reports::{Absence, Stack};
use parking_lot::Mutex;
use ur_sys::headers::Abi;

use super::pattern::TargetGlob;
use crate::worker::{Attempt, Discovered, End, Worker, WorkerLaunch};
use crate::wrap::Wrapper;
use crate::{Environment, Error, Library, Product, Selection, Target};

const BACKENDS_VARIABLE: &str = "MEMCTS_REFERENCE_BACKENDS";
const SOFT: &str = "soft";
const REFERENCE_BACKENDS: [&str; 4] = [SOFT, "cuda", "opencl", "level-zero"];
const VENDOR_BACKENDS: [&str; 7] = [
    "level-zero-v1",
    "level-zero-v2",
    "cuda",
    "hip",
    "opencl",
    "native-cpu",
    "other",
];

/// Intel's loader gives a process either its first or its second Level Zero adapter.
const V2_VARIABLES: [&str; 2] = ["UR_LOADER_USE_LEVEL_ZERO_V2", "SYCL_UR_USE_LEVEL_ZERO_V2"];

#[derive(Default)]
pub(crate) struct Discovery {
    pub targets: Vec<Target>,
    pub absences: Vec<Absence>,
    /// The absences that are errors.
    pub unlisted: Vec<Absence>,
    pub spares: Vec<Worker>,
}

impl Discovery {
    fn merge(&mut self, other: Self) {
        self.targets.extend(other.targets);
        self.absences.extend(other.absences);
        self.unlisted.extend(other.unlisted);
        self.spares.extend(other.spares);
    }
}

pub(crate) fn discover(
    product: &Product,
    selection: &Selection,
    limit: Duration,
) -> Result<Discovery, Error> {
    let patterns = selection
        .globs()
        .into_iter()
        .map(|text| TargetGlob::new(&text));
    let patterns = patterns.collect::<Result<Vec<_>, _>>()?;
    let files = selection
        .libraries
        .iter()
        .map(|path| ur_sys::locate(path).map_err(Error::plain));
    let files = files.collect::<Result<Vec<_>, _>>()?;
    selection
        .wrapper()
        .as_ref()
        .map_or(Ok(()), Wrapper::check)
        .map_err(Error::whatever_the_library)?;
    let abis = selection.abis()?;
    let environment = match &selection.soft_level_zero {
        Some(options) => (product.soft_level_zero)(options)?,
        None => Environment::new(),
    };
    let search = |patterns| {
        TargetSearch {
            selection,
            files: &files,
            abis: &abis,
            patterns,
            environment: &environment,
            limit,
        }
        .run()
    };

    let found = search(&patterns)?;
    let is_unmatched =
        |pattern: &&TargetGlob| !found.targets.iter().any(|target| pattern.matches(target));
    let is_soft_level_zero =
        |target: &Target| target.info.simulated && target.id().contains(":level-zero");
    match patterns.iter().find(is_unmatched) {
        None if selection.soft_level_zero.is_some()
            && patterns.is_empty()
            && !found.targets.iter().any(is_soft_level_zero) =>
        {
            Err(no_level_zero(&found))
        }
        None => Ok(found),
        Some(pattern) => {
            drop(found);
            Err(no_such_target(pattern, &search(&[])?))
        }
    }
}

fn no_level_zero(found: &Discovery) -> Error {
    let mut cause = "--soft-level-zero brought no Level Zero target".to_owned();
    for absence in found
        .absences
        .iter()
        .filter(|absence| absence.runtime.contains(":level-zero"))
    {
        cause += &format!("\n  {} is absent: {}", absence.runtime, absence.reason);
    }
    Error::new(
        cause,
        "put libze_loader.so.1, release 1.20 or later, on LD_LIBRARY_PATH; ci/install-runtimes.sh installs one",
    )
}

fn no_such_target(pattern: &TargetGlob, everything: &Discovery) -> Error {
    let mut cause = format!("no target matches {:?}", pattern.text);
    for absence in &everything.absences {
        let (library, backend) = absence.runtime.split_once(':').unwrap_or_default();
        if pattern.may_match(library, backend) {
            cause += &format!("\n  {} is absent: {}", absence.runtime, absence.reason);
        }
    }
    let ids: Vec<_> = everything.targets.iter().map(Target::id).collect();
    let devices = memcts_reports::program::hint("devices");
    let mut cure = match ids.is_empty() {
        true => format!("there is no target at all; {devices} says why"),
        false => format!("the targets are {}; {devices} says more", ids.join(", ")),
    };
    if pattern.text.starts_with("ur") && !ids.iter().any(|id| id.starts_with("ur")) {
        cure += ", and --ur PATH adds a library's targets";
    }
    Error::new(cause, cure)
}

struct TargetSearch<'a> {
    selection: &'a Selection,
    files: &'a [PathBuf],
    abis: &'a [Option<Abi>],
    patterns: &'a [TargetGlob],
    environment: &'a Environment,
    limit: Duration,
}

/// The linked-in reference is library 0; the first `--ur` is library 1.
#[derive(Clone, Copy)]
pub(super) struct LibraryNumber(pub usize);

impl LibraryNumber {
    pub fn label(self) -> String {
        match self.0 {
            0 => "reference".to_owned(),
            1 => "ur".to_owned(),
            number => format!("ur{number}"),
        }
    }
}

impl TargetSearch<'_> {
    fn run(&self) -> Result<Discovery, Error> {
        let libraries = (0..=self.selection.libraries.len()).map(LibraryNumber);
        let mut all = Discovery::default();
        for found in in_parallel(libraries, |library| match library.0 {
            0 => self.reference_backends(library, &REFERENCE_BACKENDS),
            _ => self.named_library(library),
        }) {
            all.merge(found?);
        }
        match crate::interrupted() {
            true => Err(Error::plain("interrupted")),
            false => Ok(all),
        }
    }

    fn wants(&self, library: LibraryNumber, backend: &str) -> bool {
        let label = library.label();
        self.patterns.is_empty() || self.patterns.iter().any(|p| p.may_match(&label, backend))
    }

    /// A library given with `--ur`. Only loading it tells whether it is a vendor's or ours.
    fn named_library(&self, library: LibraryNumber) -> Result<Discovery, Error> {
        let mut backends = REFERENCE_BACKENDS.iter().chain(&VENDOR_BACKENDS);
        if !backends.any(|backend| self.wants(library, backend)) {
            return Ok(Discovery::default());
        }
        let look = |launch: WorkerLaunch| {
            self.look(&launch)
                .map_err(|attempt| unloadable(&launch, &attempt))
        };
        let launch = self.launch(library, SOFT);
        let both_adapters = self.selection.soft_level_zero.is_some();
        let with_v2 = |on: &str| {
            let mut launch = launch.clone();
            launch
                .environment
                .extend(V2_VARIABLES.map(|name| (name.into(), on.into())));
            launch
        };

        let (worker, found) = look(if both_adapters {
            with_v2("1")
        } else {
            launch.clone()
        })?;
        if found.reference {
            let mut all = self.keep(library, worker, found, |b| b == SOFT && is_allowed(b));
            all.merge(self.reference_backends(library, &REFERENCE_BACKENDS[1..])?);
            return Ok(all);
        }
        let is_v1 = |backend: &str| backend == "level-zero-v1";
        let mut all = self.keep(library, worker, found, |b| !(both_adapters && is_v1(b)));
        if both_adapters && self.wants(library, "level-zero-v1") {
            let (worker, found) = look(with_v2("0"))?;
            all.merge(self.keep(library, worker, found, is_v1));
        }
        if all.targets.is_empty() && all.absences.is_empty() && self.patterns.is_empty() {
            all.absences.push(Absence {
                runtime: library.label(),
                reason: "the library loaded no adapter; check that its adapters and their drivers are installed".to_owned(),
            });
        }
        // The order of a vendor's adapters is not fixed.
        all.targets
            .sort_by_key(|t| (t.info.address.backend.name(), t.info.address.index));
        Ok(all)
    }

    fn reference_backends(
        &self,
        library: LibraryNumber,
        backends: &[&str],
    ) -> Result<Discovery, Error> {
        let wanted = backends
            .iter()
            .filter(|b| self.wants(library, b) && is_allowed(b));
        let mut all = Discovery::default();
        for (backend, looked) in in_parallel(wanted, |&b| (b, self.look(&self.launch(library, b))))
        {
            match looked {
                Ok((worker, found)) => {
                    all.merge(self.keep(library, worker, found, |b| b == backend))
                }
                // That says nothing about the backend, which may well have devices.
                Err(attempt) if matches!(attempt.end, End::NotRun(_)) => {
                    return Err(Error::plain(attempt.end.text()));
                }
                Err(attempt) => all.absences.push(Absence {
                    runtime: format!("{}:{backend}", library.label()),
                    reason: format!("listing its devices failed: {}", explain(&attempt)),
                }),
            }
        }
        Ok(all)
    }

    fn launch(&self, library: LibraryNumber, backend: &str) -> WorkerLaunch {
        // The software devices cost nothing, and some cases need a device of a second backend.
        let backends = if backend == SOFT {
            SOFT.to_owned()
        } else {
            format!("{backend},{SOFT}")
        };
        let mut environment = self.environment.clone();
        environment.push((BACKENDS_VARIABLE.into(), backends.into()));
        let path = library.0.checked_sub(1).map(|index| &self.files[index]);
        if let Some(file) = path {
            let folders = ur_sys::library_path(file, env::var_os("LD_LIBRARY_PATH"));
            environment.push(("LD_LIBRARY_PATH".into(), folders));
        }
        WorkerLaunch {
            library: Library {
                path: path.cloned(),
                profile: path.and(self.selection.abi),
                abi: library
                    .0
                    .checked_sub(1)
                    .and_then(|index| self.abis[index].clone()),
                fault: None,
            },
            validation: false,
            queues: None,
            environment,
            wrapper: self.selection.wrapper(),
        }
    }

    /// A checker may change what a process sees, so discovery runs under it too. A debugger would
    /// only be in the way, unless this is where the library goes wrong.
    fn look(&self, launch: &WorkerLaunch) -> Result<(Worker, Discovered), Box<Attempt>> {
        let look = |launch: &WorkerLaunch| -> Result<_, Box<Attempt>> {
            let mut worker =
                Worker::spawn(launch).map_err(|why| Attempt::from(End::NotRun(why)))?;
            let limit = launch
                .wrapping()
                .map_or(self.limit, |it| it.stretch(self.limit));
            let found = worker.discover(limit)?;
            Ok((worker, found))
        };
        if !launch.is_under_debugger() {
            return look(launch);
        }
        let bare = WorkerLaunch {
            wrapper: None,
            ..launch.clone()
        };
        look(&bare).inspect_err(|attempt| {
            static ONE_AT_A_TIME: Mutex<()> = Mutex::new(());
            if matches!(attempt.end, End::Crashed(_) | End::TimedOut(_)) {
                let _alone = ONE_AT_A_TIME.lock();
                let _ = look(launch);
            }
        })
    }

    /// Keeps the targets that the user wants among those that one worker found. Only the backends
    /// for which `is_asked` holds count, because other workers answer for the rest.
    fn keep(
        &self,
        library: LibraryNumber,
        worker: Worker,
        found: Discovered,
        is_asked: impl Fn(&str) -> bool,
    ) -> Discovery {
        let label = library.label();
        let mut kept = Discovery::default();
        let include = library
            .0
            .checked_sub(1)
            .and_then(|index| self.selection.headers_of(index));
        let header = include.and_then(|path| ur_sys::headers::find(path).ok());
        for info in found.devices {
            let backend = info.address.backend.name();
            let id = format!("{label}:{backend}:{}", info.address.index);
            let mut arguments = self.selection.arguments(library.0);
            arguments.extend(["--target".to_owned(), id.clone()]);
            let mut description = super::target::describe(id, &info);
            description.library = found.file.clone().unwrap_or_default();
            description.ur_release = found.release.clone();
            description.setup = Some(super::setup::of(
                self.selection,
                &label,
                &worker.launch().library,
            ));
            let target = Target {
                description,
                info,
                identity: found.identity.clone(),
                launch: WorkerLaunch {
                    wrapper: self.selection.wrapper(),
                    ..worker.launch().clone()
                },
                arguments,
                header: header.clone(),
            };
            let is_wanted =
                self.patterns.is_empty() || self.patterns.iter().any(|p| p.matches(&target));
            if is_asked(backend) && is_wanted {
                kept.targets.push(target);
            }
        }
        for (backend, reason) in found.absences {
            if is_asked(&backend) && self.wants(library, &backend) {
                let runtime = format!("{label}:{backend}");
                let absence = Absence { runtime, reason };
                if found.unlisted.contains(&backend) {
                    kept.unlisted.push(absence.clone());
                }
                kept.absences.push(absence);
            }
        }
        if kept.targets.iter().any(|it| it.launch == *worker.launch()) {
            kept.spares.push(worker);
        }
        kept
    }
}

/// Whether `MEMCTS_REFERENCE_BACKENDS`, if the user has set it, lists this backend.
fn is_allowed(backend: &str) -> bool {
    match env::var(BACKENDS_VARIABLE) {
        Ok(list) if !list.is_empty() => list.split(',').any(|name| name.trim() == backend),
        _ => true,
    }
}

fn unloadable(launch: &WorkerLaunch, attempt: &Attempt) -> Error {
    if let End::Failed(refusal) | End::NotRun(refusal) = &attempt.end {
        return Error::plain(refusal);
    }
    let path = launch.library.path.clone().unwrap_or_default();
    let (what, if_slow) = match attempt.end {
        End::TimedOut(_) => (
            "hung",
            "if it is only slow, give a longer --timeout; otherwise ",
        ),
        _ => ("crashed", ""),
    };
    Error::new(
        format!(
            "the UR library {path:?} {what} while it was loading: {}",
            explain(attempt)
        ),
        format!(
            "{if_slow}check that the library, its adapters and the drivers beneath them come from \
             compatible releases; UR_LOG_LOADER='level:debug;output:stderr' shows how far it gets"
        ),
    )
}

fn explain(attempt: &Attempt) -> String {
    let mut text = attempt.end.text().to_owned();
    if let Some(call) = attempt.diagnosis.calls.last() {
        text += &format!("\n  last call: {call}");
    }
    let (checker, stacks) = (&attempt.diagnosis.checker, &attempt.diagnosis.stacks);
    for line in checker.iter().chain(&Stack::lines(stacks)) {
        text += &format!("\n  {line}");
    }
    let printed = attempt.diagnosis.stderr.lines();
    let lines: Vec<_> = printed.filter(|_| checker.is_empty()).collect();
    for line in &lines[lines.len().saturating_sub(10)..] {
        text += &format!("\n  it printed: {line}");
    }
    text
}

fn in_parallel<T: Send, R: Send>(
    inputs: impl Iterator<Item = T>,
    work: impl Fn(T) -> R + Sync,
) -> Vec<R> {
    thread::scope(|scope| {
        let work = &work;
        let threads: Vec<_> = inputs
            .map(|input| scope.spawn(move || work(input)))
            .collect();
        let results = threads.into_iter().map(|thread| thread.join());
        results
            .map(|result| result.unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
            .collect()
    })
}
