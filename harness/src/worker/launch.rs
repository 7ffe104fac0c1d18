//! The command line and environment of a worker or peer.

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::{self, Command};
use std::{env, io};

use memcts_fixtures::wrapping::Wrapping;
use memcts_reports::Submission;

use crate::conditions::DEFAULT_SEED;
use crate::stack::snapshot::Role;
use crate::wrap::Wrapper;
use crate::{Environment, Library};

/// The first argument of a worker, and of a peer.
pub(super) const WORKER: &str = "__worker";
pub(super) const PEER: &str = "__peer";

/// The last argument of a worker or peer that its wrapper has started.
const INSIDE: &str = "--inside-wrapper";

/// The role of a process whose command line has this word.
pub(crate) fn role_of(word: &[u8]) -> Option<Role> {
    match str::from_utf8(word) {
        Ok(WORKER) => Some(Role::Worker),
        Ok(PEER) => Some(Role::Peer),
        _ => None,
    }
}

/// Chooses the order in which the software device runs the commands of an out-of-order queue.
const ORDER_SEED_VARIABLE: &str = "MEMCTS_ORDER_SEED";

/// Holds what a library's headers say, which is too long for a command line that people read.
const ABI_VARIABLE: &str = "MEMCTS_WORKER_ABI";

/// Everything that is fixed when a worker starts. Workers with equal launches are interchangeable.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct WorkerLaunch {
    pub library: Library,
    pub validation: bool,
    pub queues: Option<Submission>,
    pub environment: Environment,
    pub wrapper: Option<Wrapper>,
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
            .env("MEMCTS_RUNNER_PID", process::id().to_string())
            .env(
                ABI_VARIABLE,
                serde_json::json!(self.library.abi).to_string(),
            )
            .env_remove(Wrapping::VARIABLE)
            .envs(self.wrapper.iter().flat_map(Wrapper::environment));
        command
    }

    pub(crate) fn wrapping(&self) -> Option<Wrapping> {
        self.wrapper.as_ref().map(Wrapper::kind)
    }

    pub(crate) fn is_under_debugger(&self) -> bool {
        self.wrapping().is_some_and(Wrapping::is_debugger)
    }

    /// Starts this worker or peer anew under its wrapper, unless it has none or is there already.
    pub(super) fn enter_wrapper(&self, role: Role) -> Result<(), String> {
        let is_peer = role == Role::Peer;
        match &self.wrapper {
            Some(wrapper) if is_peer && wrapper.follows_children() => Ok(()),
            Some(wrapper) if !is_inside_wrapper() => {
                let mut arguments = self.arguments(if is_peer { PEER } else { WORKER });
                arguments.push(INSIDE.into());
                Err(wrapper.exec(role, &this_program(), &arguments))
            }
            _ => Ok(()),
        }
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
        arguments.extend(
            self.wrapper
                .iter()
                .flat_map(Wrapper::arguments)
                .map(OsString::from),
        );
        arguments
    }

    /// Reads what `arguments` wrote, apart from the role.
    pub(super) fn parse(mut arguments: impl Iterator<Item = OsString>) -> Result<Self, String> {
        let mut launch = Self::default();
        if let Ok(abi) = env::var(ABI_VARIABLE) {
            launch.library.abi = serde_json::from_str(&abi).map_err(|error| error.to_string())?;
        }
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
                Some("--wrap") => launch.wrapper = Some(text(value()?).parse()?),
                Some("--interactive") if let Some(wrapper) = &mut launch.wrapper => {
                    wrapper.is_forced_interactive = true;
                }
                Some(INSIDE) => {}
                _ => return Err(format!("unknown option {option:?}")),
            }
        }
        Ok(launch)
    }
}

pub(super) fn is_inside_wrapper() -> bool {
    env::args_os()
        .next_back()
        .is_some_and(|last| last == INSIDE)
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
