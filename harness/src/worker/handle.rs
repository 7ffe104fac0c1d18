//! A worker, as the runner sees it.

use std::time::{Duration, Instant};

use memcts_fixtures::DeviceAddress;
use memcts_reports::{Connection, Diagnosis};
use rustix::process::Signal;
use serde_json::Value;

use super::protocol::{Discovered, End, FromWorker, Task, ToWorker, encode};
use super::{WorkerLaunch, last_words};
use crate::kernel_log::KernelLog;
use crate::process::{ProcessGroup, Silence};

/// How long a worker gets to say its last words, or to leave by itself.
const FAREWELL: Duration = Duration::from_secs(2);

/// One try at a case or job.
#[derive(Clone, Debug)]
pub(crate) struct Attempt {
    pub end: End,
    pub seconds: f64,
    pub diagnosis: Diagnosis,
    pub connections: Vec<Connection>,
}

impl From<End> for Attempt {
    fn from(end: End) -> Self {
        Self {
            end,
            seconds: 0.0,
            diagnosis: Diagnosis::default(),
            connections: Vec::new(),
        }
    }
}

pub(crate) struct Worker {
    process: ProcessGroup,
    launch: WorkerLaunch,
    kernel_log: KernelLog,
    last_calls: Vec<String>,
    usable: bool,
}

impl Worker {
    /// Starts the process, which loads its library while the caller goes on.
    pub fn spawn(launch: &WorkerLaunch) -> Result<Self, String> {
        let process = ProcessGroup::spawn(launch.worker_command())
            .map_err(|error| format!("cannot start a worker: {error}"))?;
        Ok(Self {
            process,
            launch: launch.clone(),
            kernel_log: KernelLog::open(),
            last_calls: Vec::new(),
            usable: true,
        })
    }

    pub fn launch(&self) -> &WorkerLaunch {
        &self.launch
    }

    /// Whether it can be trusted with another task.
    pub fn is_usable(&self) -> bool {
        self.usable
    }

    /// Lists the library's devices. The error is `Failed` if the library was refused.
    pub fn discover(&mut self, limit: Duration) -> Result<Discovered, Box<Attempt>> {
        match self.ask(&ToWorker::Discover, limit, &mut drop)? {
            FromWorker::Discovered(found) => Ok(found),
            _ => Err(self.lost(Silence::Garbled, limit)),
        }
    }

    pub fn open(
        &mut self,
        device: DeviceAddress,
        peers: usize,
        limit: Duration,
    ) -> Result<(), Box<Attempt>> {
        match self.ask(&ToWorker::Open { device, peers }, limit, &mut drop)? {
            FromWorker::Opened => {
                // What a library prints while it starts belongs to no case.
                self.process.take_output();
                Ok(())
            }
            _ => Err(self.lost(Silence::Garbled, limit)),
        }
    }

    pub fn perform(
        &mut self,
        task: Task,
        seed: u64,
        limit: Duration,
        on_message: &mut dyn FnMut(Value),
    ) -> Attempt {
        self.kernel_log.skip_to_now();
        let started = Instant::now();
        let mut attempt = match self.ask(&ToWorker::Perform { task, seed }, limit, on_message) {
            Ok(FromWorker::Done(done)) => {
                let mut attempt = Attempt::from(done.end);
                attempt.diagnosis = done.diagnosis.unwrap_or_default();
                attempt.connections = done.connections;
                if attempt.end.is_bad() || !done.healthy {
                    self.autopsy(&mut attempt);
                } else {
                    attempt.diagnosis.stderr = self.process.take_output();
                }
                attempt
            }
            Ok(_) => *self.lost(Silence::Garbled, limit),
            Err(attempt) => *attempt,
        };
        attempt.seconds = started.elapsed().as_secs_f64();
        attempt
    }

    /// Lets the worker exit in order, so that a library built for coverage can write its counts.
    pub fn dismiss(mut self) {
        if self.usable {
            self.process.send(&encode(&ToWorker::Quit));
            let _ = self.process.receive(Instant::now() + FAREWELL);
        }
    }

    fn ask(
        &mut self,
        request: &ToWorker,
        limit: Duration,
        on_message: &mut dyn FnMut(Value),
    ) -> Result<FromWorker, Box<Attempt>> {
        self.process.send(&encode(request));
        let deadline = Instant::now() + limit;
        loop {
            match self.next_reply(deadline) {
                Ok(FromWorker::Message(_)) if Instant::now() > deadline + FAREWELL => {
                    return Err(self.lost(Silence::Deadline, limit));
                }
                Ok(FromWorker::Message(message)) => on_message(message),
                Ok(FromWorker::Refused(why)) => {
                    let mut attempt = Attempt::from(End::Failed(why));
                    self.autopsy(&mut attempt);
                    return Err(attempt.into());
                }
                Ok(reply) => return Ok(reply),
                Err(silence) => return Err(self.lost(silence, limit)),
            }
        }
    }

    fn next_reply(&mut self, deadline: Instant) -> Result<FromWorker, Silence> {
        loop {
            let line = self.process.receive(deadline)?;
            match line.strip_prefix(last_words::PREFIX.as_bytes()) {
                Some(call) => self
                    .last_calls
                    .push(String::from_utf8_lossy(call).trim_end().to_owned()),
                None => return serde_json::from_slice(&line).map_err(|_| Silence::Garbled),
            }
        }
    }

    fn lost(&mut self, silence: Silence, limit: Duration) -> Box<Attempt> {
        let mut attempt = Attempt::from(match silence {
            Silence::Ended(exit) => End::Crashed(format!("the worker {exit}")),
            Silence::Garbled => End::Crashed(
                "the worker's reply was garbled: something wrote to a descriptor that it does not own"
                    .to_owned(),
            ),
            Silence::Interrupted => End::NotRun("the run was interrupted".to_owned()),
            Silence::Deadline => {
                self.process.signal(Signal::TERM);
                let farewell = Instant::now() + FAREWELL;
                while Instant::now() < farewell && self.next_reply(farewell).is_ok() {}
                End::TimedOut(format!("no answer within {} s", limit.as_secs_f64()))
            }
        });
        attempt.diagnosis.calls = std::mem::take(&mut self.last_calls);
        self.autopsy(&mut attempt);
        attempt.into()
    }

    /// Ends the worker and its peers, and collects what they left.
    fn autopsy(&mut self, attempt: &mut Attempt) {
        self.usable = false;
        let killed = self.process.kill();
        attempt.diagnosis.stderr = self.process.take_output();
        attempt.diagnosis.kernel_log = self.kernel_log.gpu_lines();
        if let (Err(group), End::Failed(text) | End::Crashed(text) | End::TimedOut(text)) =
            (killed, &mut attempt.end)
        {
            let group = group.as_raw_nonzero();
            *text += &format!("; process group {group} could not be killed and was left behind");
        }
    }
}
