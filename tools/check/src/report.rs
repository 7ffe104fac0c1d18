//! What a check found, for the terminal, as Markdown and as JSON.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::io::{self, Write};
use std::mem::Discriminant;
use std::os::unix::process::ExitStatusExt;
use std::path::Path;

use memcts_check_subscriber::finding::{Kind, Mistake};
use memcts_harness::console::{self, field};
use memcts_harness::{Conclusion, Error, signal_name};
use memcts_reports::{shell_command, write_atomically};
use memcts_text::markdown::{code, escape};
use memcts_text::{count, one_line};
use rustix::process::Pid;
use serde::{Serialize, Serializer};

use crate::place::Place;
use crate::rules::Rule;
use crate::supervise::End;

pub const SIMULATION: &str = "this is a simulated GPU. It checks the arguments of the program's \
    kernels but does not run them, so whatever they should compute is wrong";

/// A finding in words.
#[derive(Serialize)]
pub struct Entry {
    pub rule: &'static Rule,
    pub message: String,
    pub cure: String,
    pub in_ur: String,
    pub kernel: Option<String>,
    pub argument: Option<u32>,
    pub byte_in_argument: Option<u32>,
    pub used_at: Option<Place>,
    pub made_at: Option<Place>,
    pub ended_at: Option<Place>,
    pub device: Option<String>,
    /// How often it occurred.
    pub count: u64,
    pub processes: BTreeSet<i32>,
    #[serde(skip)]
    pub variety: (Discriminant<Mistake>, Kind),
}

impl Entry {
    /// Equal for repeats, even if their sizes, addresses, callers or processes differ.
    pub fn identity(&self) -> String {
        let places = [&self.used_at, &self.made_at].map(|it| it.as_ref().map(Place::in_full));
        let argument = (&self.kernel, self.argument, self.byte_in_argument);
        format!("{:?}", (self.rule.id, self.variety, argument, places))
    }

    fn details(&self) -> Vec<(&'static str, String)> {
        let places = [
            ("at", &self.used_at),
            ("made", &self.made_at),
            ("ended", &self.ended_at),
        ];
        let places = places.map(|(label, it)| Some((label, it.as_ref()?.in_full())));
        let mut details = vec![("cure", self.cure.clone())];
        details.extend(places.into_iter().flatten());
        details.extend(self.device.clone().map(|name| ("device", name)));
        details.push(("in UR", self.in_ur.clone()));
        details.push(("rule", format!("{}: {}", self.rule.id, self.rule.statement)));
        details
    }

    /// In one write, so that the program's own output cannot split it.
    pub fn print(&self, number: usize, pid: Pid) {
        let (message, pid) = (one_line(&self.message), pid.as_raw_pid());
        let mut text = format!("memcts: finding {number}, in process {pid}: {message}\n");
        text.extend(self.details().iter().map(|(label, it)| field(label, it)));
        text.extend(self.rule.sources.iter().map(|it| field("source", it)));
        let _ = io::stderr().write_all(text.as_bytes());
    }
}

/// The whole of a check. Its fields are those of check.json.
#[derive(Default, Serialize)]
pub struct Report {
    pub schema: u32,
    pub memcts: &'static str,
    pub command: Vec<String>,
    pub exit_code: Option<i32>,
    pub signal: Option<i32>,
    pub left_processes: bool,
    pub releases: Vec<String>,
    pub devices: Vec<String>,
    /// The program's kernels did not run.
    pub simulated: bool,
    pub processes: usize,
    pub launches: u64,
    pub copies_and_fills: u64,
    pub unchecked_command_buffers: u64,
    /// Why the program, or a part of it, was not watched.
    #[serde(serialize_with = "as_text")]
    pub problems: Vec<Error>,
    pub findings: Vec<Entry>,
}

fn as_text<S: Serializer>(problems: &[Error], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(problems.iter().map(Error::to_string))
}

impl Report {
    pub fn new(command: &[OsString], end: End) -> Self {
        let words = command
            .iter()
            .map(|word| word.to_string_lossy().into_owned());
        Self {
            schema: 1,
            memcts: env!("CARGO_PKG_VERSION"),
            command: words.collect(),
            exit_code: end.status.code(),
            signal: end.status.signal(),
            left_processes: end.left_processes,
            ..Self::default()
        }
    }

    /// A finding outranks a process that was not watched, and that outranks the program's own end.
    pub fn conclusion(&self) -> Result<Conclusion, Error> {
        match (
            self.problems.last(),
            self.findings.is_empty(),
            self.exit_code,
        ) {
            (Some(problem), true, _) => Err(problem.clone()),
            (None, true, Some(0)) => Ok(Conclusion::AsExpected),
            _ => Ok(Conclusion::Unexpected),
        }
    }

    /// A sentence each for what was found, what was watched, and how the program ended.
    fn summary(&self) -> Vec<String> {
        let repeats = (1..).zip(&self.findings).filter(|(_, it)| it.count > 1);
        let repeats = repeats.map(|(n, it)| format!("finding {n} occurred {} times", it.count));
        let mut lines: Vec<_> = repeats.collect();
        let watched = format!(
            "{} kernel {} and {} {} of {} {}",
            self.launches,
            if self.launches == 1 {
                "launch"
            } else {
                "launches"
            },
            self.copies_and_fills,
            if self.copies_and_fills == 1 {
                "copy or fill"
            } else {
                "copies or fills"
            },
            self.processes,
            if self.processes == 1 {
                "process"
            } else {
                "processes"
            },
        );
        match self.findings.len() {
            0 if !self.problems.is_empty() => {}
            0 => lines.push(format!("nothing found in {watched}")),
            found => lines.push(format!("{} in {watched}", count(found, "finding"))),
        }
        if self.unchecked_command_buffers > 0 {
            let graphs = count(self.unchecked_command_buffers as usize, "submission");
            lines.push(format!(
                "the commands in {graphs} of a graph were not checked"
            ));
        }
        if self.left_processes {
            lines.push("the program left processes running, which are no longer watched".into());
        }
        if self.simulated {
            lines.push("the GPU was simulated, and the program's kernels did not run".into());
        }
        match (self.exit_code, self.signal) {
            (Some(code @ 1..), _) => {
                lines.push(format!("the program failed with exit code {code}"))
            }
            (_, Some(it)) => lines.push(format!("the program was ended by {}", signal_name(it))),
            _ => {}
        }
        lines
    }

    pub fn print_summary(&self) {
        (self.summary().iter()).for_each(|line| console::tell("memcts", line));
        // The caller prints the problem that is the conclusion.
        let printed_later = usize::from(self.conclusion().is_err());
        let problems = &self.problems[..self.problems.len() - printed_later];
        problems.iter().for_each(|it| console::tell("error", it));
    }

    pub fn save(&self, folder: &Path) -> Result<(), Error> {
        write_atomically(&folder.join("check.json"), |file| {
            serde_json::to_writer_pretty(&mut *file, self)?;
            writeln!(file)
        })?;
        let markdown = self.markdown();
        write_atomically(&folder.join("check.md"), |it| {
            it.write_all(markdown.as_bytes())
        })?;
        Ok(())
    }

    fn markdown(&self) -> String {
        let mut text = format!(
            "# memcts check\n\n{}\n\n",
            code(&shell_command(&self.command))
        );
        let problems = self
            .problems
            .iter()
            .map(|it| format!("error: {it}").replace("\n ", ";"));
        let setup = [("UR", &self.releases), ("devices", &self.devices)];
        let setup = setup.iter().filter(|(_, names)| !names.is_empty());
        let setup = setup.map(|(label, names)| format!("{label}: {}", names.join(", ")));
        for line in problems.chain(self.summary()).chain(setup) {
            text += &format!("- {}\n", escape(&line));
        }
        for (number, entry) in (1..).zip(&self.findings) {
            text += &format!("\n## Finding {number}\n\n{}\n\n", prose(&entry.message));
            for (label, detail) in entry.details() {
                text += &format!("- **{label}:** {}\n", prose(&detail));
            }
            let sources = entry.rule.sources.iter();
            text.extend(sources.map(|source| format!("- **source:** <{source}>\n")));
        }
        text
    }
}

/// Keeps what stands between backticks as code. Any other markup is the user's text.
fn prose(text: &str) -> String {
    let parts = text.split('`').enumerate();
    let parts = parts.map(|(index, part)| match index % 2 {
        1 if !part.is_empty() => code(part),
        _ => escape(part),
    });
    parts.collect()
}

#[test]
fn a_users_names_stay_text_in_markdown() {
    assert_eq!(
        prose("kernel `Add<int>` at [a](b)<i>.cpp:3 `x"),
        r"kernel `Add<int>` at \[a\](b)\<i\>.cpp:3 `x`"
    );
}
