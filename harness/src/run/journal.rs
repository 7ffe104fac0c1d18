//! The record of a run in progress, from which a killed run continues.
//!
//! It is a line of JSON per entry. A case that has a beginning and no end was running when the
//! runner or the machine died.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::env;
use std::fs::{self, File, TryLockError};
use std::io::{self, BufRead, BufReader, Write};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use memcts_reports::{CaseResult, JOURNAL_END, JOURNAL_FILE, shell_command};
use serde::{Deserialize, Serialize};

use super::judge::{compared, judge};
use super::{Plan, stable_hash};
use crate::worker::End;
use crate::{Case, Error, Target};

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
enum JournalLine {
    Run {
        identity: RunIdentity,
        started: u64,
    },
    Begin(CaseOnTarget),
    /// The user interrupted, which is not the case's doing.
    Withdraw(CaseOnTarget),
    Result(CaseResult),
}

#[derive(PartialEq, Eq, Hash, Serialize, Deserialize)]
struct CaseOnTarget {
    target: String,
    case: String,
}

impl CaseOnTarget {
    fn new(target: &str, case: &str) -> Self {
        Self {
            target: target.to_owned(),
            case: case.to_owned(),
        }
    }
}

/// What two runs must share for their results to belong in one report.
#[derive(Serialize, Deserialize)]
struct RunIdentity {
    version: String,
    options: String,
    targets: String,
    cases: String,
    files: String,
}

impl RunIdentity {
    fn of(plan: &Plan) -> Self {
        let mut options = plan.settings.arguments(&[]);
        options.extend(plan.settings.shard.map(|shard| format!("--shard={shard}")));
        let describe = |target: &&Target| {
            let target = target.describe();
            let parts = [
                &*target.library,
                &target.ur_release,
                &target.device,
                &target.driver,
            ];
            format!("{} ({})", target.id, parts.join(" ").trim())
        };
        let targets: Vec<_> = plan.targets.iter().map(describe).collect();
        let decided = plan.decided.iter().map(|result| result.case.as_bytes());
        let to_run = plan.to_run.iter().map(|(_, case)| case.id().as_bytes());
        let mut cases: Vec<_> = decided.chain(to_run).collect();
        cases.sort_unstable();
        Self {
            version: env!("CARGO_PKG_VERSION").to_owned(),
            options: shell_command(options),
            targets: targets.join(", "),
            cases: format!(
                "{} (digest {:08x})",
                cases.len(),
                stable_hash(&cases) as u32
            ),
            files: files(plan),
        }
    }

    fn difference(&self, now: &Self) -> Option<String> {
        let fields = [
            ("release of memcts", &self.version, &now.version),
            ("options", &self.options, &now.options),
            ("targets", &self.targets, &now.targets),
            ("cases", &self.cases, &now.cases),
            ("files", &self.files, &now.files),
        ];
        let (what, then, now) = fields.into_iter().find(|(_, then, now)| then != now)?;
        Some(format!("its {what}: {then}\n  this run's: {now}"))
    }
}

/// The name, size and time of change of memcts, of each library and of the adapters beside it.
/// Nodes that share a file may see it under another inode or folder, or with a coarser time.
fn files(plan: &Plan) -> String {
    let libraries = plan.targets.iter();
    let libraries = libraries.filter_map(|target| target.launch(None, false).library.path);
    let mut paths: BTreeSet<_> = libraries.collect();
    let beside = paths
        .iter()
        .filter_map(|library| fs::read_dir(library.parent()?).ok());
    let adapters: Vec<_> = beside
        .flatten()
        .flatten()
        .filter(|entry| {
            entry
                .file_name()
                .as_encoded_bytes()
                .starts_with(b"libur_adapter_")
        })
        .map(|entry| entry.path())
        .collect();
    paths.extend(adapters.into_iter().chain(env::current_exe()));
    let stamp = |path: &PathBuf| {
        let (name, file) = (path.file_name()?.display(), fs::metadata(path).ok()?);
        Some(format!(
            "{name} ({} bytes, mtime {})",
            file.len(),
            file.mtime()
        ))
    };
    let stamps: BTreeSet<_> = paths.iter().filter_map(stamp).collect();
    Vec::from_iter(stamps).join(", ")
}

/// `journal.jsonl` in the output folder, locked for one run.
pub struct Journal {
    file: File,
    path: PathBuf,
    resume: bool,
    started: u64,
}

impl Journal {
    /// Opens the journal in `folder` and changes nothing yet. With `resume`, the run takes over
    /// the results that it holds; otherwise the run empties it. `started` is the present time, as
    /// reports give it.
    pub fn open(folder: &Path, resume: bool, started: u64) -> Result<Self, Error> {
        let path = folder.join(JOURNAL_FILE);
        let file = File::options()
            .read(true)
            .append(true)
            .create(true)
            .open(&path);
        let file = file.map_err(|cause| unwritable(&path, &cause))?;
        // Some network file systems have no locks; only a lock that is held is a reason to stop.
        if let Err(TryLockError::WouldBlock) = file.try_lock() {
            return Err(Error::new(
                format!("another run is writing to {folder:?}"),
                "wait for it, or give each run its own --out folder",
            ));
        }
        Ok(Self {
            file,
            path,
            resume,
            started,
        })
    }

    /// When the run began: for one that has been resumed, the first time.
    pub fn started(&self) -> u64 {
        self.started
    }

    /// Notes that the reports beside the journal are now this run's.
    pub fn close(self) -> Result<(), Error> {
        (&self.file)
            .write_all(JOURNAL_END.as_bytes())
            .map_err(|cause| unwritable(&self.path, &cause))
    }

    /// Takes out of `plan` what the journal has settled, and returns those results.
    pub(super) fn recover(&mut self, plan: &mut Plan) -> Result<Vec<CaseResult>, Error> {
        let identity = RunIdentity::of(plan);
        let mut entries = self.entries()?.into_iter();
        match entries.next() {
            Some(JournalLine::Run {
                identity: earlier,
                started,
            }) => {
                self.check_same(&earlier, &identity)?;
                self.started = started;
            }
            _ => {
                self.file
                    .set_len(0)
                    .map_err(|cause| unwritable(&self.path, &cause))?;
                self.write(&JournalLine::Run {
                    identity,
                    started: self.started,
                })?;
                return Ok(Vec::new());
            }
        }
        let (mut finished, mut running) = (HashMap::new(), HashSet::new());
        for entry in entries {
            match entry {
                JournalLine::Run { .. } => {}
                JournalLine::Begin(pair) => drop(running.insert(pair)),
                JournalLine::Withdraw(pair) => drop(running.remove(&pair)),
                JournalLine::Result(result) => {
                    let pair = CaseOnTarget::new(&result.target, &result.case);
                    running.remove(&pair);
                    finished.insert(pair, result);
                }
            }
        }
        // The last line may have been cut short.
        (&self.file)
            .write_all(b"\n")
            .map_err(|cause| unwritable(&self.path, &cause))?;

        let mut blame = "the run was killed, or the machine went down, during this case".to_owned();
        if running.len() > 1 {
            blame += &format!(" ({} cases were running)", running.len());
        }
        let mut results = Vec::new();
        for (target, case) in std::mem::take(&mut plan.to_run) {
            let pair = CaseOnTarget::new(target.id(), case.id());
            if let Some(result) = finished.remove(&pair) {
                results.push(compared(result, target, plan.settings));
            } else if running.contains(&pair) {
                // It is not run again: it might take the machine down at every resume.
                let result = judge(
                    target,
                    case,
                    plan.settings,
                    End::Crashed(blame.clone()).into(),
                );
                self.finish(&result)?;
                results.push(compared(result, target, plan.settings));
            } else {
                plan.to_run.push((target, case));
            }
        }
        Ok(results)
    }

    /// The entries to resume from. A line that a crash damaged costs only itself.
    fn entries(&self) -> Result<Vec<JournalLine>, Error> {
        if !self.resume {
            return Ok(Vec::new());
        }
        let lines = BufReader::new(&self.file).split(b'\n');
        let parsed = lines.map(|line| Ok(serde_json::from_slice(&line?).ok()));
        parsed
            .filter_map(io::Result::transpose)
            .collect::<io::Result<_>>()
            .map_err(|cause| {
                Error::new(
                    format!("cannot read {:?}: {cause}", self.path),
                    "leave out --resume to start again",
                )
            })
    }

    fn check_same(&self, earlier: &RunIdentity, now: &RunIdentity) -> Result<(), Error> {
        earlier.difference(now).map_or(Ok(()), |difference| {
            Err(Error::new(
                format!(
                    "{:?} is the journal of a different run\n  {difference}",
                    self.path
                ),
                "resume with the command and files that began that run, or leave out --resume to start again",
            ))
        })
    }

    pub(super) fn begin(&self, target: &Target, case: &Case) -> Result<(), Error> {
        self.write(&JournalLine::Begin(CaseOnTarget::new(
            target.id(),
            case.id(),
        )))?;
        // Only a real device can take the machine down, and with it what is not yet on disk.
        if !target.info().simulated {
            self.file
                .sync_data()
                .map_err(|cause| unwritable(&self.path, &cause))?;
        }
        Ok(())
    }

    pub(super) fn withdraw(&self, target: &Target, case: &Case) -> Result<(), Error> {
        self.write(&JournalLine::Withdraw(CaseOnTarget::new(
            target.id(),
            case.id(),
        )))
    }

    pub(super) fn finish(&self, result: &CaseResult) -> Result<(), Error> {
        self.write(&JournalLine::Result(result.clone()))
    }

    /// One write to a file opened for appending, so the lanes' lines do not mix.
    fn write(&self, entry: &JournalLine) -> Result<(), Error> {
        let write = || {
            let mut line = serde_json::to_vec(entry)?;
            line.push(b'\n');
            (&self.file).write_all(&line)
        };
        write().map_err(|cause| unwritable(&self.path, &cause))
    }
}

fn unwritable(path: &Path, cause: &io::Error) -> Error {
    Error::new(
        format!("cannot write {path:?}: {cause}"),
        "choose a writable --out folder with free space",
    )
}
