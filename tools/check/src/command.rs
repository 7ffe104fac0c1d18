//! The command line, and the course of a check.

use std::ffi::OsString;
use std::io::{self, ErrorKind};
use std::path::PathBuf;
use std::process::Command;

use memcts_harness::{Conclusion, Error, Product};
use memcts_reports::prepare_folder;

use crate::folder::Folder;
use crate::session::Session;
use crate::supervise::Supervisor;

/// Find the sharing bugs in your own SYCL, Python or UR program
///
/// It runs the program unchanged, watches its UR calls and those of its children, and writes each
/// mistake to standard error before the call goes on. Build with -g to get every source line.
#[derive(Debug, clap::Args)]
#[command(
    after_help = "Exit code: 0 when nothing was found and the program succeeded, 1 on a finding or \
                  when the program failed, 2 when it could not be watched."
)]
pub struct CheckCommand {
    /// Use the simulated GPUs, which accept the program's kernels but do not run them; for example with machine=battlemage
    #[arg(long, value_name = "OPTIONS", num_args = 0..=1, require_equals = true, default_missing_value = "")]
    soft_level_zero: Option<String>,

    /// Save check.md and check.json in this folder
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,

    /// The program and its arguments
    #[arg(value_name = "PROGRAM", required = true, trailing_var_arg = true)]
    command: Vec<OsString>,
}

impl CheckCommand {
    /// Runs the program to its end.
    pub fn execute(self, product: &Product) -> Result<Conclusion, Error> {
        let mut program = Command::new(&self.command[0]);
        program.args(&self.command[1..]);
        if let Some(options) = &self.soft_level_zero {
            let options = format!("foreign-kernels=skipped,{options}");
            program.envs((product.soft_level_zero)(&options)?);
        }
        if let Some(out) = &self.out {
            prepare_folder(out)?;
        }
        let folder = Folder::create()?;
        program.envs(folder.environment());

        // It blocks signals, which must happen before the session starts a thread.
        let supervisor = Supervisor::new();
        let session = Session::start(&folder)?;
        let child = supervisor.spawn(&mut program);
        let child = child.map_err(|error| self.not_started(&error))?;
        let end = supervisor.wait(child, || session.has_live_process());

        let report = session.finish(&self.command, end, self.soft_level_zero.is_some());
        report.print_summary();
        if let Some(out) = &self.out {
            report.save(out)?;
        }
        report.conclusion()
    }

    fn not_started(&self, error: &io::Error) -> Error {
        let name = PathBuf::from(&self.command[0]);
        let is_path = name.components().count() > 1;
        let cure = match error.kind() {
            ErrorKind::NotFound if !is_path && name.is_file() => {
                format!("it is not on PATH; write ./{}", name.display())
            }
            ErrorKind::NotFound if name.is_file() => {
                "it exists, so its interpreter is missing; check its first line".to_owned()
            }
            ErrorKind::NotFound if is_path => "check the path, or build it first".to_owned(),
            ErrorKind::NotFound => "give its path, or add its folder to PATH".to_owned(),
            _ if name.is_dir() => "that is a folder; name the program in it".to_owned(),
            _ => "name a program that you may execute, as in `-- ./app` or `-- python3 app.py`"
                .to_owned(),
        };
        Error::new(format!("cannot start {name:?}: {error}"), cure)
    }
}
