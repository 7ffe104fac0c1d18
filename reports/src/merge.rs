//! Joining the reports of shards and machines.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::path::{Path, PathBuf};

use memcts_text::one_line;

use crate::journal::is_superseded;
use crate::{CaseResult, ReadError, Report, Status, Target, differences};

/// The harness's own case, which every shard checks.
pub(crate) const SHUTDOWN_CASE: &str = "process::shutdown";

const MAX_RESULTS: usize = 5_000_000;

/// Some reports cannot be merged.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum MergeError {
    /// One of them cannot be read.
    #[error(transparent)]
    Read(#[from] ReadError),
    /// Two of them hold the same result.
    #[error(
        "{} and {} both have {}; leave one out, compare them with --against, or run each under its own MEMCTS_MACHINE",
        first.display(), second.display(), one_line(what)
    )]
    Overlap {
        /// The report that was named first.
        first: PathBuf,
        /// The other one.
        second: PathBuf,
        /// The case and target.
        what: String,
    },
    /// Two of them tested one target with its library set up differently.
    #[error(
        "{} and {} differ in {}; run them alike, compare them with --against, or run each under its own MEMCTS_MACHINE",
        first.display(), second.display(), one_line(what)
    )]
    #[non_exhaustive]
    Setup {
        /// The report that was named first.
        first: PathBuf,
        /// The other one.
        second: PathBuf,
        /// The differences, and the target.
        what: String,
    },
    /// They are too large together.
    #[error("with {} there are more than {MAX_RESULTS} results; merge fewer reports at a time", .0.display())]
    TooMany(PathBuf),
}

impl Report {
    /// Reads and merges the reports at `paths`. With `machine`, they all count as coming from one
    /// machine of that name, as the shards of a pool of equal machines do.
    ///
    /// Targets stay apart unless they agree in machine, id, UR release, device and driver.
    pub fn merge(paths: &[PathBuf], machine: Option<&str>) -> Result<Self, MergeError> {
        let (mut parts, mut results) = (Vec::new(), 0);
        let mut renamed = BTreeSet::new();
        for path in paths {
            let mut part = Self::read(path)?;
            results += part.results.len();
            if results > MAX_RESULTS {
                return Err(MergeError::TooMany(path.clone()));
            }
            if is_superseded(path) {
                part.runs.iter_mut().for_each(|run| run.superseded = true);
            }
            if let Some(machine) = machine {
                renamed.extend(machines_that_ran(&part).into_iter().map(str::to_owned));
                part.runs
                    .iter_mut()
                    .for_each(|run| machine.clone_into(&mut run.machine));
                part.targets
                    .iter_mut()
                    .for_each(|target| machine.clone_into(&mut target.machine));
            }
            parts.push(part);
        }
        let ids = unique_ids(&parts);
        parts.iter_mut().for_each(|part| rename_targets(part, &ids));
        refuse_other_setups(&parts, paths)?;
        refuse_overlap(&parts, paths)?;

        let mut merged = Self {
            nights: crate::nights::merged(&mut parts),
            ..Self::default()
        };
        merged.results.reserve_exact(results);
        for part in parts {
            // A required machine that `machine` has renamed is satisfied, and its old name is gone.
            merged
                .required_machines
                .extend(&part.required_machines - &renamed);
            merged.runs.extend(part.runs);
            merged.targets.extend(part.targets);
            merged.rules.extend(part.rules);
            merged.cases.extend(part.cases);
            merged.benchmarks.extend(part.benchmarks);
            merged.results.extend(part.results);
        }
        merged
            .runs
            .sort_by_key(|run| (run.machine.clone(), run.shard.map(|shard| shard.index)));
        merged
            .targets
            .sort_by(|a, b| (&a.machine, &a.id).cmp(&(&b.machine, &b.id)));
        merged.targets.dedup_by(|other, kept| {
            if other.id == kept.id && kept.setup.is_none() {
                kept.setup = other.setup.take();
            }
            other.id == kept.id
        });
        merged.rules.sort_by(|a, b| a.id.cmp(&b.id));
        merged.rules.dedup_by(|a, b| a.id == b.id);
        merged.cases.sort_by(|a, b| a.id.cmp(&b.id));
        merged.cases.dedup_by(|a, b| a.id == b.id);
        merged.sort();
        merged.results.dedup_by(|other, kept| {
            let is_twin = (&other.case, &other.target) == (&kept.case, &kept.target);
            let gravity = |it: &CaseResult| (it.is_unexpected(), it.status.is_failure());
            if is_twin && gravity(other) > gravity(kept) {
                std::mem::swap(other, kept);
            }
            is_twin
        });
        merged.gaps = gaps(&merged);
        Ok(merged)
    }

    /// Requires that some case ran on each of these machines. A machine on which none did is a gap
    /// in this report, and in any report that it is later merged into.
    pub fn require_machines(&mut self, machines: &[String]) {
        self.required_machines.extend(machines.iter().cloned());
        self.gaps = gaps(self);
    }

    /// Whether no case ran on some required machine.
    pub(crate) fn lacks_machines(&self) -> bool {
        !missing_machines(self).is_empty()
    }
}

/// The machines on which some rule was checked. Skips, observations and benchmarks do not count.
fn machines_that_ran(report: &Report) -> BTreeSet<&str> {
    let results = report.results.iter().filter(|result| {
        !result.not_run && !matches!(result.status, Status::Skip | Status::Observed)
    });
    let ids: HashSet<_> = results.map(|result| &result.target).collect();
    let targets = report
        .targets
        .iter()
        .filter(|target| ids.contains(&target.id));
    targets.map(|target| target.machine.as_str()).collect()
}

fn missing_machines(report: &Report) -> Vec<String> {
    if report.required_machines.is_empty() {
        return Vec::new();
    }
    let ran = machines_that_ran(report);
    let missing = report
        .required_machines
        .iter()
        .filter(|machine| !ran.contains(machine.as_str()));
    let gap = |machine: &String| match report.runs.iter().any(|run| run.machine == *machine) {
        true => format!(
            "no case ran in the reports from {machine}, observations aside; see the log of its run"
        ),
        false => format!("there is no report from {machine}; see the log of its run"),
    };
    missing.map(gap).collect()
}

/// A target's [identity](Target::identity), which starts with its machine, id and UR release.
type TargetKey = [String; 5];

fn key(target: &Target) -> TargetKey {
    target.identity().map(str::to_owned)
}

/// Each target's id, with as much added as it takes to tell it from the others.
fn unique_ids(parts: &[Report]) -> BTreeMap<TargetKey, String> {
    let targets = parts.iter().flat_map(|part| &part.targets);
    let identities = Vec::from_iter(BTreeSet::from_iter(targets.map(key)));
    let one_machine = identities.windows(2).all(|pair| pair[0][0] == pair[1][0]);
    let (mut ids, mut taken) = (BTreeMap::new(), HashSet::new());
    for namesakes in identities.chunk_by(|a, b| a[..2] == b[..2]) {
        for identity in namesakes {
            let [machine, id, ur_release, ..] = identity;
            let base = match namesakes {
                [_] if one_machine => id.clone(),
                [_] => format!("{id}@{machine}"),
                _ => format!("{id}@{machine}/{ur_release}"),
            };
            let mut unique = base.clone();
            for nth in 2.. {
                if taken.insert(unique.clone()) {
                    break;
                }
                unique = format!("{base}/{nth}");
            }
            ids.insert(identity.clone(), unique);
        }
    }
    ids
}

fn rename_targets(part: &mut Report, ids: &BTreeMap<TargetKey, String>) {
    let renamed: HashMap<_, _> = part
        .targets
        .iter()
        .map(|target| (target.id.clone(), &ids[&key(target)]))
        .collect();
    for run in part.runs.iter_mut().filter(|run| run.targets.is_empty()) {
        run.targets = part
            .targets
            .iter()
            .map(|target| target.id.clone())
            .collect();
    }
    let remembered = part.nights.iter_mut().filter(|it| it.absent.is_none());
    let mentions = (part.targets.iter_mut().map(|target| &mut target.id))
        .chain(part.runs.iter_mut().flat_map(|run| &mut run.targets))
        .chain(remembered.map(|nights| &mut nights.target))
        .chain(part.results.iter_mut().map(|result| &mut result.target))
        .chain(
            part.benchmarks
                .iter_mut()
                .map(|benchmark| &mut benchmark.target),
        );
    for id in mentions {
        // Reading has checked that every mention is of a listed target.
        id.clone_from(renamed[id.as_str()]);
    }
}

/// Refuses two results for the same case and target, since dropping one might hide a failure.
fn refuse_overlap(parts: &[Report], paths: &[PathBuf]) -> Result<(), MergeError> {
    let overlap = |first: &Path, second: &Path, what: String| MergeError::Overlap {
        first: first.into(),
        second: second.into(),
        what,
    };
    let shards = |part: usize| parts[part].runs.iter().map(|run| run.shard);
    let mut results = HashMap::<_, (usize, &CaseResult)>::with_capacity(
        parts.iter().map(|part| part.results.len()).sum(),
    );
    let mut benchmarks = HashMap::new();
    for (index, part) in parts.iter().enumerate() {
        for result in &part.results {
            let Some((earlier, twin)) =
                results.insert((&result.case, &result.target), (index, result))
            else {
                continue;
            };
            // Every shard may report the same finding about a target, such as an unmet `--require`.
            // Each also shuts its own workers down, and that may go wrong in different ways.
            let is_echo = (result.case == SHUTDOWN_CASE
                || (twin.status, &twin.reason) == (result.status, &result.reason))
                && shards(earlier).all(|shard| {
                    shard.is_some() && shards(index).all(|other| other.is_some() && other != shard)
                })
                && earlier != index;
            if !is_echo {
                let what = format!("a result for {} on {}", result.case, result.target);
                return Err(overlap(&paths[earlier], &paths[index], what));
            }
        }
        for benchmark in &part.benchmarks {
            if let Some(earlier) = benchmarks.insert((&benchmark.id, &benchmark.target), index) {
                let what = format!("the benchmark {} of {}", benchmark.id, benchmark.target);
                return Err(overlap(&paths[earlier], &paths[index], what));
            }
        }
    }
    Ok(())
}

/// Results under one target must come from one library, set up in one way.
fn refuse_other_setups(parts: &[Report], paths: &[PathBuf]) -> Result<(), MergeError> {
    let mut seen = HashMap::new();
    for (part, path) in parts.iter().zip(paths) {
        for target in &part.targets {
            let Some(setup) = &target.setup else { continue };
            let &mut (first, earlier) = seen.entry(&target.id).or_insert((path, setup));
            if earlier != setup {
                return Err(MergeError::Setup {
                    first: first.clone(),
                    second: path.clone(),
                    what: format!("{} on {}", named_differences(earlier, setup), target.id),
                });
            }
        }
    }
    Ok(())
}

fn named_differences(
    first: &BTreeMap<String, String>,
    second: &BTreeMap<String, String>,
) -> String {
    let named = differences(first, second).map(|(name, [a, b])| format!("{name}: {a} against {b}"));
    named.collect::<Vec<_>>().join(", and ")
}

/// The shards and machines that are missing, and the runs that did not end.
fn gaps(report: &Report) -> Vec<String> {
    let targets = report.targets_by_id();
    let mut gaps = Vec::new();
    let mut present = BTreeMap::<_, (&str, BTreeSet<u32>)>::new();
    for run in &report.runs {
        if run.interrupted {
            gaps.push(format!(
                "`{}` on {} was interrupted; continue it with --resume",
                run.command, run.machine
            ));
        }
        gaps.extend(run.unlisted_gaps());
        if run.superseded {
            gaps.push(format!(
                "the report of `{}` on {} is stale: a later run in its folder did not finish; continue that with --resume",
                run.command, run.machine
            ));
        }
        if let Some(shard) = run.shard {
            let tested = run.targets.iter().map(|id| targets[id.as_str()]);
            let tested: BTreeSet<_> = tested
                .map(|target| (target.local_id(), &target.ur_release))
                .collect();
            let command = (run.seed, &run.fault, &run.selection, &run.options);
            present
                .entry((&run.machine, shard.count, tested, command))
                .or_insert((&run.command, BTreeSet::new()))
                .1
                .insert(shard.index);
        }
    }
    let machines: BTreeSet<_> = present.keys().map(|(machine, ..)| machine).collect();
    let pool = if machines.len() > 1 {
        ", or merge with --machine if the shards ran on a pool of equal machines"
    } else {
        ""
    };
    for ((machine, count, _, (.., options)), (command, indices)) in &present {
        let missing = (1..=*count).filter(|index| !indices.contains(index));
        let mut listed: Vec<_> = missing
            .take(20)
            .map(|index| format!("{index}/{count}"))
            .collect();
        let (noun, verb, them) = match *count as usize - indices.len() {
            0 => continue,
            1 => ("shard", "is", "it"),
            all => {
                listed.extend(
                    (all > listed.len()).then(|| format!("and {} more", all - listed.len())),
                );
                ("shards", "are", "them")
            }
        };
        let mut which = match present
            .keys()
            .filter(|(other, ..)| other == machine)
            .count()
        {
            1 => String::new(),
            _ => format!(" with the cases, targets and options of `{command}`"),
        };
        // The shards that were meant to complete these are as many, and incomplete too.
        let stray = present
            .iter()
            .find(|((other, parts, _, (.., theirs)), (_, found))| {
                (other, parts) == (machine, count)
                    && theirs != options
                    && found.len() < *count as usize
            });
        if let Some(((.., (.., theirs)), _)) = stray {
            which += &format!(
                " (other shards differ in {})",
                named_differences(options, theirs)
            );
        }
        gaps.push(format!(
            "{noun} {} of {machine} {verb} missing{which}; run {them} again{pool}",
            listed.join(", ")
        ));
    }
    gaps.extend(missing_machines(report));
    gaps
}
