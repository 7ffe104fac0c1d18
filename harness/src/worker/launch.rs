//! The command line and environment of a worker or peer.

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::{self, Command};
use std::{env, io};

use memcts_reports::Submission;

use crate::conditions::DEFAULT_SEED;
use crate::{Environment, Library};

/// The first argument of a worker, and of a peer.
pub(super) const WORKER: &str = "__worker";
pub(super) const PEER: &str = "__peer";

/// Chooses the order in which the software device runs the commands of an out-of-order queue.
const ORDER_SEED_VARIABLE: &str = "MEMCTS_ORDER_SEED";

/// Everything that is fixed when a worker starts. Workers with equal launches are interchangeable.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct WorkerLaunch {
    pub library: Library,
    pub validation: bool,
    pub queues: Option<Submission>,
    pub environment: Environment,
}

impl WorkerLaunch {
    /// Passes the run's seed on to the software device. The default seed is the device's default
    /// too, and is left out so that the workers of discovery can go on to run cases.
    pub(crate) fn seeded(mut self, seed: u64) -> Self {
        if seed != DEFAULT_SEED {
            let variable = (ORDER_SEED_VARIABLE.into(), seed.to_string().into());
            self.environment.push(variable);
        }
        self
    }

    pub(super) fn worker_command(&self) -> Command {
        let mut command = Command::new(this_program());
        command
            .args(self.arguments(WORKER))
            .envs(self.environment.iter().cloned())
            .env("MEMCTS_RUNNER_PID", process::id().to_string());
        command
    }

    pub(super) fn arguments(&self, role: &str) -> Vec<OsString> {
        let mut arguments = vec![role.into()];
        if let Some(path) = &self.library.path {
            arguments.extend(["--ur".into(), path.into()]);
        }
        if let Some(profile) = self.library.profile {
            arguments.extend(["--abi".into(), profile.name().into()]);
        }
        if let Some(fault) = &self.library.fault {
            arguments.extend(["--fault".into(), fault.into()]);
        }
        if let Some(mode) = self.queues {
            arguments.extend(["--queues".into(), mode.to_string().into()]);
        }
        if self.validation {
            arguments.push("--validation".into());
        }
        arguments
    }

    /// Reads what `arguments` wrote, apart from the role.
    pub(super) fn parse(mut arguments: impl Iterator<Item = OsString>) -> Result<Self, String> {
        let mut launch = Self::default();
        while let Some(option) = arguments.next() {
            let mut value = || arguments.next().ok_or(format!("{option:?} needs a value"));
            let text = |value: OsString| value.to_string_lossy().into_owned();
            match option.to_str() {
                Some("--ur") => launch.library.path = Some(value()?.into()),
                Some("--abi") => {
                    let profile = text(value()?).parse::<ur_sys::Profile>();
                    launch.library.profile = Some(profile.map_err(|error| error.to_string())?);
                }
                Some("--fault") => launch.library.fault = Some(text(value()?)),
                Some("--queues") => launch.queues = Some(text(value()?).parse()?),
                Some("--validation") => launch.validation = true,
                _ => return Err(format!("unknown option {option:?}")),
            }
        }
        Ok(launch)
    }
}

/// Says that a worker could not be started, and which limit may be the cause.
pub(super) fn cannot_start(error: &io::Error) -> String {
    let limit = match error.raw_os_error() {
        Some(libc::EMFILE | libc::ENFILE) => "; see ulimit -n",
        Some(libc::EAGAIN) => "; see ulimit -u and the cgroup's pids.max",
        Some(libc::ENOMEM) => "; see ulimit -v and the machine's free memory",
        _ => "",
    };
    format!("not run: cannot start a worker: {error}{limit}")
}

/// This executable, even after a build has replaced the file.
pub(super) fn this_program() -> PathBuf {
    let path = env::current_exe().ok().filter(|path| path.exists());
    path.unwrap_or_else(|| "/proc/self/exe".into())
}
