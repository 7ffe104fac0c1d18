//! The findings as expectation files.

use std::collections::{BTreeMap, BTreeSet};

use memcts_text::fold;
use toml_edit::Value;

use super::data::{CombinedRun, DATA, Failure, File};
use super::{Finding, histories};
use crate::Status;

/// The names of the expectation files that follow from the findings.
pub fn expectation_files() -> impl Iterator<Item = &'static str> {
    DATA.index.files.iter().map(|file| file.name.as_str())
}

/// The text of the expectation file called `name`. `cases` gives the id of every case, with the
/// capabilities that it needs.
pub fn expectation_file(name: &str, cases: &[(&str, Vec<&str>)]) -> Option<String> {
    let file = DATA.index.files.iter().find(|file| file.name == name)?;
    let is_here = |it: &&Failure| it.file().is_some_and(|it| it.name == name);
    let failures = Finding::all().flat_map(|finding| {
        let failures = finding.failures.iter().filter(is_here);
        failures.map(move |failure| (finding, failure))
    });
    let mut failures = Vec::from_iter(failures);
    failures.sort_by_key(|(_, failure)| failure.overrides);
    let entries = match file.runs.is_empty() {
        true => failures.into_iter().map(Entry::listed).collect(),
        false => derived(file, &failures, cases),
    };
    let head = format!(
        "Generated from reports/findings by: memcts generate expectations {name}\n\
         Each reason is the title of a finding in docs/findings.md.\n\n{}",
        file.about
    );
    let entries = entries.iter().map(Entry::text);
    Some(entries.fold(comment(&head), |text, entry| text + "\n" + &entry))
}

type Known<'a> = (&'a Finding, &'a Failure);

/// One `[[expect]]`.
#[derive(Clone, Default, PartialEq)]
struct Entry {
    note: Option<String>,
    reason: String,
    ur_release: Vec<String>,
    target: Vec<String>,
    device: Vec<String>,
    status: Vec<Status>,
    message: Option<String>,
    case: Vec<String>,
}

impl Entry {
    fn listed((finding, failure): Known) -> Self {
        Self {
            note: failure.note.clone(),
            reason: finding.title.clone(),
            ur_release: failure.ur_release.0.clone(),
            target: failure.target.0.clone(),
            device: failure.device.0.clone(),
            status: failure.status.clone(),
            message: failure.message.clone(),
            case: failure.case.0.clone(),
        }
    }

    fn text(&self) -> String {
        let quoted = |text: &String| Value::from(text).to_string();
        let line = |key: &str, values: &[String]| match values {
            [] => String::new(),
            [value] => format!("{key} = {}\n", quoted(value)),
            _ => format!(
                "{key} = [{}]\n",
                Vec::from_iter(values.iter().map(quoted)).join(", ")
            ),
        };
        let status = Vec::from_iter(self.status.iter().map(Status::to_string));
        let cases = self
            .case
            .iter()
            .map(|case| format!("  {},\n", quoted(case)));
        [
            self.note
                .iter()
                .map(|note| comment(&fold("", note)))
                .collect(),
            "[[expect]]\n".to_owned(),
            line("reason", std::slice::from_ref(&self.reason)),
            line("ur_release", &self.ur_release),
            line("target", &self.target),
            line("device", &self.device),
            line("status", &status),
            line("message", self.message.as_slice()),
            format!("case = [\n{}]\n", String::from_iter(cases)),
        ]
        .concat()
    }
}

fn comment(text: &str) -> String {
    let line = |line| format!("# {line}").trim_end().to_owned() + "\n";
    text.lines().map(line).collect()
}

/// The entries for the suite `combined`, in which one case may be exposed to several findings.
fn derived(file: &File, failures: &[Known], cases: &[(&str, Vec<&str>)]) -> Vec<Entry> {
    let all = Vec::from_iter(cases.iter().map(|(id, _)| *id));
    let mut entries = Vec::<(usize, Entry)>::new();
    for run in &file.runs {
        let mut groups = BTreeMap::<_, BTreeSet<&str>>::new();
        for (case, _) in cases.iter().filter(|(id, needs)| run.runs(id, needs)) {
            let exposed = (0..failures.len()).filter(|&it| run.meets(failures[it].1, case));
            let exposed = Vec::from_iter(exposed.map(|it| (it, failures[it].1)));
            // The case is listed under the finding that best explains its statuses.
            let weight = |(_, it): &&(usize, &Failure)| {
                (
                    it.always_hangs(),
                    it.status.iter().max().copied(),
                    it.may_pass,
                )
            };
            if let Some(&(main, _)) = exposed.iter().max_by_key(weight) {
                let outcome = outcome(&Vec::from_iter(exposed.iter().map(|(_, it)| *it)));
                groups.entry((main, outcome)).or_default().insert(case);
            }
        }
        for ((main, (status, message)), chosen) in groups {
            let (finding, failure) = failures[main];
            let dimensions = failure.history.iter().flat_map(|it| it.dimensions());
            let mut entry = Entry {
                reason: finding.title.clone(),
                target: vec![run.target.clone()],
                status,
                message,
                case: histories::patterns(&chosen, &all, &dimensions.collect()),
                ..Entry::default()
            };
            let twin = entries.iter_mut().map(|(_, other)| other).find(|other| {
                entry.device.clone_from(&other.device);
                entry == **other
            });
            match twin {
                Some(twin) => twin.device.extend(run.device.clone()),
                None => {
                    entry.device = run.device.iter().cloned().collect();
                    entries.push((main, entry));
                }
            }
        }
    }
    entries.sort_by_key(|(main, _)| *main);
    entries.into_iter().map(|(_, entry)| entry).collect()
}

/// The statuses and the message of a case that is exposed to all of `failures`.
fn outcome(failures: &[&Failure]) -> (Vec<Status>, Option<String>) {
    let mut statuses =
        BTreeSet::from_iter(failures.iter().flat_map(|it| it.status.iter().copied()));
    // A race can hide another finding's wrong data, but not its hang.
    if failures.iter().any(|it| it.may_pass) && !failures.iter().any(|it| it.always_hangs()) {
        let fails = statuses.remove(&Status::Fail);
        statuses.insert(if fails { Status::Flaky } else { Status::Pass });
    }
    let message = &failures[0].message;
    let is_shared = failures.iter().all(|it| it.message == *message);
    (
        statuses.into_iter().collect(),
        message.clone().filter(|_| is_shared),
    )
}

impl Failure {
    fn always_hangs(&self) -> bool {
        !self.may_pass && self.status == [Status::Timeout]
    }
}

impl CombinedRun {
    fn runs(&self, case: &str, needs: &[&str]) -> bool {
        !self.lacks.iter().any(|it| needs.contains(&it.as_str()))
            && !self.skips.iter().any(|it| it.contains(case))
    }

    fn meets(&self, failure: &Failure, case: &str) -> bool {
        failure.target.names(&self.target)
            && failure
                .device
                .allows(self.device.as_deref().unwrap_or_default())
            && failure.names(case)
    }
}
