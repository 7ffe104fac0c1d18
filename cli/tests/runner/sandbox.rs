//! A temporary folder in which a test runs the mock memcts.

use std::path::PathBuf;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};
use std::{env, fs, thread};

use memcts_reports::{CaseResult, Report, Status};
use tempfile::TempDir;

/// Runs on one software device with one worker, so that cases meet in the order of their ids.
pub const RUN: &str = "run --target reference:soft:0 --jobs 1 --out out";

pub struct Sandbox {
    folder: TempDir,
    variables: Vec<(&'static str, String)>,
}

impl Sandbox {
    pub fn new() -> Self {
        Self {
            folder: TempDir::new().unwrap(),
            variables: Vec::new(),
        }
    }

    pub fn with(mut self, variable: &'static str, value: &str) -> Self {
        self.variables.push((variable, value.to_owned()));
        self
    }

    /// With a driver that has these habits; see `mock::driver`.
    pub fn with_driver(habits: &str) -> Self {
        Self::new().with("MOCK_DRIVER", habits)
    }

    /// Lets a minute pass at once whenever a mock hangs; see `mock::clock`.
    pub fn with_leaping_clock(self) -> Self {
        self.with("MOCK_CLOCK", "leaps")
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn write(&self, name: &str, content: impl AsRef<[u8]>) {
        fs::write(self.path(name), content).unwrap();
    }

    /// The file's text; nothing if there is no such file.
    pub fn read(&self, name: &str) -> String {
        fs::read_to_string(self.path(name)).unwrap_or_default()
    }

    /// `program`, in the sandbox, where the mock memcts sees only the software devices.
    pub fn command(&self, program: impl Into<PathBuf>) -> Command {
        let mut command = Command::new(program.into());
        for (name, _) in env::vars_os() {
            if ["MEMCTS_", "NEXTEST"]
                .iter()
                .any(|prefix| name.to_string_lossy().starts_with(prefix))
            {
                command.env_remove(name);
            }
        }
        command
            .current_dir(self.folder.path())
            .envs([
                ("MOCK_ROLE", "memcts"),
                ("MEMCTS_REFERENCE_BACKENDS", "soft"),
            ])
            .env("RUST_BACKTRACE", "0")
            .envs(self.variables.iter().cloned())
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        command
    }

    pub fn memcts_command(&self, arguments: &str) -> Command {
        let mut command = self.command(env::current_exe().unwrap());
        command.args(arguments.split_whitespace());
        command
    }

    pub fn start(&self, arguments: &str) -> Child {
        self.memcts_command(arguments).spawn().unwrap()
    }

    /// Runs memcts to its end. Every test thereby checks that it leaves no process.
    pub fn memcts(&self, arguments: &str) -> Finished {
        let finished = Finished::of(self.start(arguments));
        assert_eq!(self.live_processes(), [0; 0], "after memcts {arguments}");
        finished
    }

    /// Runs the cases that `arguments` select in one worker, and reads the report.
    pub fn run(&self, arguments: &str, exit_code: i32) -> Report {
        self.memcts(&format!("{RUN} {arguments}")).exits(exit_code);
        self.report()
    }

    pub fn report(&self) -> Report {
        Report::read(&self.path("out/report.json")).unwrap()
    }

    /// The ids of the processes that were started in a role such as `__worker`, in order.
    pub fn started(&self, role: &str) -> Vec<i32> {
        let log = self.read("processes");
        let entries = log.lines().filter_map(|line| line.split_once(' '));
        let in_role = entries.filter(|(_, started)| started.starts_with(role));
        in_role.map(|(pid, _)| pid.parse().unwrap()).collect()
    }

    /// The keepers, workers, peers and strays that still run. A zombie does not.
    pub fn live_processes(&self) -> Vec<i32> {
        let is_live = |&pid: &i32| !matches!(state_of(pid), None | Some('Z' | 'X'));
        let started = [self.started("keeper"), self.started("__")].concat();
        started.into_iter().filter(is_live).collect()
    }

    /// Waits until a mock case has begun to hang.
    pub fn wait_for_hang(&self) {
        wait_until("a case hangs", || self.path("hanging").exists());
    }
}

/// The letter that `ps` shows for a process.
pub fn state_of(pid: i32) -> Option<char> {
    let stat = fs::read_to_string(format!("/proc/{pid}/stat")).ok()?;
    stat.rsplit_once(") ")?.1.chars().next()
}

pub fn wait_until(what: &str, condition: impl Fn() -> bool) {
    let deadline = Instant::now() + Duration::from_secs(120);
    while !condition() {
        assert!(Instant::now() < deadline, "gave up waiting until {what}");
        thread::sleep(Duration::from_millis(10));
    }
}

#[derive(Debug)]
pub struct Finished {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Finished {
    pub fn of(child: Child) -> Self {
        let output = child.wait_with_output().unwrap();
        Self {
            code: output.status.code(),
            stdout: String::from_utf8(output.stdout).unwrap(),
            stderr: String::from_utf8(output.stderr).unwrap(),
        }
    }

    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, Some(code), "{}{}", self.stdout, self.stderr);
        self
    }
}

/// The statuses in the order of the cases' ids.
pub fn statuses(report: &Report) -> Vec<Status> {
    report.results.iter().map(|result| result.status).collect()
}

#[track_caller]
pub fn result<'a>(report: &'a Report, case: &str) -> &'a CaseResult {
    let found = report
        .results
        .iter()
        .find(|result| result.case.ends_with(case));
    found.unwrap_or_else(|| panic!("no result of {case} in {:#?}", report.results))
}

#[track_caller]
pub fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "{part:?} is not in:\n{text}");
}
