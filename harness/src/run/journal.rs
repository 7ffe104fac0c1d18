//! The record of a run in progress, from which a killed run continues.
//!
//! It is a line of JSON per entry. A case that has a beginning and no end was running when the
//! runner or the machine died.

use std::collections::{HashMap, HashSet};
use std::fs::{File, TryLockError};
use std::io::{self, BufRead, BufReader, Write};
use std::path::{Path, PathBuf};

use memcts_reports::{CaseResult, JOURNAL_END, JOURNAL_FILE};
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};

use super::Plan;
use super::identity::RunIdentity;
use super::judge::{compared, judge};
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

#[derive(Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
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

/// `journal.jsonl` in the output folder, locked for one run.
pub struct Journal {
    file: File,
    path: PathBuf,
    resume: bool,
    started: u64,
    writing: Mutex<Writing>,
}

// Released programs may rely on this. After a panic, the journal reads like that of a killed run.
impl std::panic::RefUnwindSafe for Journal {}

#[derive(Default)]
struct Writing {
    /// The running cases, each with the offset of the line that began it.
    running: HashMap<CaseOnTarget, u64>,
    /// Why a write failed. Nothing is written after that.
    failure: Option<Error>,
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
            writing: Mutex::default(),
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
        match earlier.differences(now).as_str() {
            "" => Ok(()),
            differences => Err(Error::new(
                format!(
                    "{:?} is the journal of a different run{differences}",
                    self.path
                ),
                "resume with the command, variables and files that began that run, or leave out --resume to start again",
            )),
        }
    }

    pub(super) fn begin(&self, target: &Target, case: &Case) -> Result<(), Error> {
        self.write(&JournalLine::Begin(CaseOnTarget::new(
            target.id(),
            case.id(),
        )))?;
        // Only a real device can take the machine down, and with it what is not yet on disk.
        if !target.info().simulated {
            let synced = self.file.sync_data();
            synced.map_err(|cause| self.give_up(&mut self.writing.lock(), &cause))?;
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

    fn write(&self, entry: &JournalLine) -> Result<(), Error> {
        let writing = &mut *self.writing.lock();
        writing.failure.clone().map_or(Ok(()), Err)?;
        let mut write = || {
            if let JournalLine::Begin(pair) = entry {
                writing
                    .running
                    .insert(pair.clone(), self.file.metadata()?.len());
            }
            let mut line = serde_json::to_vec(entry)?;
            line.push(b'\n');
            (&self.file).write_all(&line)
        };
        write().map_err(|cause| self.give_up(writing, &cause))?;
        match entry {
            JournalLine::Withdraw(pair) => writing.running.remove(pair),
            JournalLine::Result(it) => writing
                .running
                .remove(&CaseOnTarget::new(&it.target, &it.case)),
            JournalLine::Run { .. } | JournalLine::Begin(_) => None,
        };
        Ok(())
    }

    /// Cuts the journal back to before the running cases began, which works on a full disk too.
    /// Their ends cannot be recorded, and a resumed run would otherwise take them for crashes.
    fn give_up(&self, writing: &mut Writing, cause: &io::Error) -> Error {
        if let Some(&offset) = writing.running.values().min() {
            let _ = self.file.set_len(offset);
        }
        let error = Error::new(
            format!("cannot write {:?}: {cause}", self.path),
            "make room there; the same command with --resume then continues this run",
        );
        writing.failure.insert(error).clone()
    }
}

fn unwritable(path: &Path, cause: &io::Error) -> Error {
    Error::new(
        format!("cannot write {path:?}: {cause}"),
        "choose a writable --out folder with free space",
    )
}
