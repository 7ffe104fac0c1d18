//! Answers the watched processes, and keeps what they say.

use std::collections::{BTreeSet, HashMap};
use std::ffi::OsString;
use std::fs::File;
use std::io::{self, Read, Write};
use std::os::unix::fs::FileExt;
use std::os::unix::net::{UnixListener, UnixStream};
use std::sync::Arc;
use std::thread;

use memcts_check_subscriber::protocol::{COUNTERS, Counter, Reply, Request, SOCKET};
use memcts_check_subscriber::wire::Wire;
use memcts_harness::{Error, console};
use parking_lot::Mutex;
use rustix::net::sockopt::socket_peercred;
use rustix::process::{Pid, test_kill_process};

use crate::folder::Folder;
use crate::place::Places;
use crate::report::{Entry, Report};
use crate::supervise::End;
use crate::{abi, wording};

/// How the names of our simulated devices begin.
const SIMULATED: &str = "memcts simulated";

pub struct Session {
    log: Arc<Mutex<Log>>,
    counters: File,
}

#[derive(Default)]
struct Log {
    watched: Vec<Pid>,
    releases: BTreeSet<String>,
    devices: BTreeSet<String>,
    findings: Vec<Entry>,
    /// The index in `findings` of each [`Entry::identity`].
    indices: HashMap<String, usize>,
    /// Why some process was not watched.
    problems: Vec<Error>,
}

impl Session {
    pub fn start(folder: &Folder) -> Result<Self, Error> {
        Self::listen(folder).map_err(|error| {
            Error::new(
                format!("cannot set up {:?}: {error}", folder.file("")),
                "set TMPDIR to a folder on a local disk with free space",
            )
        })
    }

    fn listen(folder: &Folder) -> io::Result<Self> {
        let counters = File::create_new(folder.file(COUNTERS))?;
        counters.set_len((Counter::COUNT * size_of::<u64>()) as u64)?;
        // The page that is in use gets its room now, so that a full disk cannot crash the program.
        counters.write_all_at(&[0; 4096], 0)?;
        let listener = UnixListener::bind(folder.file(SOCKET))?;
        let log = Arc::<Mutex<Log>>::default();
        let shared = log.clone();
        thread::Builder::new().spawn(move || {
            for stream in listener.incoming().flatten() {
                // A process that is stopped in mid-request must not hold up the others.
                let log = shared.clone();
                let _ = thread::Builder::new().spawn(move || serve(stream, &log));
            }
        })?;
        Ok(Self { log, counters })
    }

    pub fn has_live_process(&self) -> bool {
        let is_live = |pid: &Pid| test_kill_process(*pid).is_ok();
        self.log.lock().watched.iter().any(is_live)
    }

    fn count(&self, counter: Counter) -> u64 {
        let mut bytes = [0; size_of::<u64>()];
        let offset = (counter.index * bytes.len()) as u64;
        let read = self.counters.read_exact_at(&mut bytes, offset);
        read.map_or(0, |()| u64::from_ne_bytes(bytes))
    }

    pub fn finish(self, command: &[OsString], end: End, wants_simulation: bool) -> Report {
        let mut log = std::mem::take(&mut *self.log.lock());
        for (index, entry) in log.findings.iter_mut().enumerate() {
            // A process may have been killed between the reply and its count.
            entry.count = counter_of(index).map_or(1, |it| self.count(it).max(1));
        }
        if log.watched.is_empty() && log.problems.is_empty() {
            log.problems.push(abi::no_calls());
        }
        let simulated = log.devices.iter().any(|name| name.starts_with(SIMULATED));
        if wants_simulation && !simulated && !log.watched.is_empty() {
            log.problems.push(not_simulated());
        }
        Report {
            processes: log.watched.len(),
            launches: self.count(Counter::LAUNCHES),
            copies_and_fills: self.count(Counter::TRANSFERS),
            unchecked_command_buffers: self.count(Counter::COMMAND_BUFFERS),
            releases: log.releases.into_iter().collect(),
            devices: log.devices.into_iter().collect(),
            simulated,
            findings: log.findings,
            problems: log.problems,
            ..Report::new(command, end)
        }
    }
}

fn not_simulated() -> Error {
    Error::new(
        "the program made no queue on a simulated GPU, although --soft-level-zero was given",
        "put a recent libze_loader.so.1 on LD_LIBRARY_PATH (conda-forge has it as level-zero), and \
         let the program choose a Level Zero device, as with ONEAPI_DEVICE_SELECTOR=level_zero:0",
    )
}

fn counter_of(finding: usize) -> Option<Counter> {
    let index = Counter::FIRST_FINDING.index + finding;
    (index < Counter::COUNT).then_some(Counter { index })
}

fn serve(mut stream: UnixStream, log: &Mutex<Log>) -> Option<()> {
    let mut bytes = Vec::new();
    stream.read_to_end(&mut bytes).ok()?;
    let request = Request::take(&mut &bytes[..])?;
    let pid = socket_peercred(&stream).ok()?.pid;
    let reply = log.lock().answer(pid, request);
    stream.write_all(&reply.to_bytes()).ok()
}

impl Log {
    fn answer(&mut self, pid: Pid, request: Request) -> Reply {
        match request {
            Request::Hello { library } => match abi::recognise(&library) {
                Ok((profile, abi)) => {
                    self.watched.push(pid);
                    self.releases.insert(profile.to_string());
                    return Reply::Known { abi };
                }
                Err(problem) => self.note(Some(problem)),
            },
            Request::Unseen { library } => self.note(abi::missing_xpti(&library)),
            Request::Stopped { why } => self.note(Some(Error::new(
                format!("a process was watched only in part, because {why}"),
                "check that process by itself, and report this if it happens again",
            ))),
            Request::Uses { device } => {
                let is_simulated = |name: &String| name.starts_with(SIMULATED);
                if is_simulated(&device.name) && !self.devices.iter().any(is_simulated) {
                    console::tell("memcts", crate::report::SIMULATION);
                }
                self.devices.insert(device.name);
            }
            Request::Found {
                finding,
                site,
                modules,
            } => {
                let index = self.record(pid, wording::word(&finding, &site, &Places(&modules)));
                return counter_of(index).map_or(Reply::Done, |counter| Reply::Counted { counter });
            }
        }
        Reply::Done
    }

    fn note(&mut self, problem: Option<Error>) {
        let new = problem.filter(|problem| !self.problems.contains(problem));
        self.problems.extend(new);
    }

    /// Prints the finding unless it is a repeat, and returns its index.
    fn record(&mut self, pid: Pid, entry: Entry) -> usize {
        let next = self.findings.len();
        let index = *self.indices.entry(entry.identity()).or_insert(next);
        if index == next {
            entry.print(index + 1, pid);
            self.findings.push(entry);
        }
        self.findings[index].processes.insert(pid.as_raw_pid());
        index
    }
}
