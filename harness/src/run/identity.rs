//! What two runs must share for their results to count as those of one run.

use std::collections::{BTreeMap, BTreeSet};
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::{env, fs};

use clap::ValueEnum;
use memcts_reports::differences;
use serde::{Deserialize, Serialize};

use super::{Plan, Settings, stable_hash};
use crate::targets::with_adapters;
use crate::{Case, Target};

/// The selected cases and the options that change their results, by name. Shards must agree in these.
pub(super) fn options(settings: &Settings, cases: &[&Case]) -> BTreeMap<String, String> {
    // Every field is named, so that a new option cannot be forgotten here.
    let Settings {
        large,
        probe_undefined,
        require,
        queues,
        timeout,
        repeat,
        seed,
        isolate,
        fault,
        rerun_failures,
        // It changes only how soon the results come.
        jobs: _,
        // It is the one option in which the shards of a run differ.
        shard: _,
        // Resumed results are compared with the known failures anew.
        expectations: _,
        // The wrapper is part of each target's setup.
        wrapping: _,
        // It gives each case a fresh worker.
        trace,
        // It changes no result.
        keeps_recordings: _,
    } = settings;
    let required = Vec::from_iter(require.iter().map(|it| it.name()).collect::<BTreeSet<_>>());
    let ids: Vec<_> = cases.iter().map(|case| case.id().as_bytes()).collect();
    let options = [
        ("--large", large.then(String::new)),
        ("--trace", trace.then(String::new)),
        ("--probe-undefined", probe_undefined.then(String::new)),
        (
            "--require",
            (!required.is_empty()).then(|| required.join(",")),
        ),
        ("--queues", queues.map(|it| it.to_string())),
        ("--timeout", timeout.map(|it| it.as_secs_f64().to_string())),
        ("--repeat", Some(repeat.to_string())),
        ("--seed", Some(seed.to_string())),
        (
            "--isolate",
            isolate
                .to_possible_value()
                .map(|it| it.get_name().to_owned()),
        ),
        ("--fault", fault.clone()),
        ("reruns", (!rerun_failures).then(|| "off".to_owned())),
        (
            "cases",
            Some(format!(
                "{} (digest {:08x})",
                ids.len(),
                stable_hash(&ids) as u32
            )),
        ),
    ];
    let given = |(name, value): (&str, Option<String>)| Some((name.to_owned(), value?));
    options.into_iter().filter_map(given).collect()
}

/// All that a run must share with the one that it resumes, by name.
#[derive(Serialize, Deserialize)]
pub(super) struct RunIdentity(BTreeMap<String, String>);

impl RunIdentity {
    pub fn of(plan: &Plan) -> Self {
        let mut all = plan.options.clone();
        for target in &plan.targets {
            all.extend(target.describe().setup.clone().unwrap_or_default());
        }
        let describe = |target: &&Target| {
            let it = target.describe();
            let parts = [&*it.library, &it.ur_release, &it.device, &it.driver];
            format!("{} ({})", it.id, parts.join(" ").trim())
        };
        let targets: Vec<_> = plan.targets.iter().map(describe).collect();
        let more = [
            ("version", env!("CARGO_PKG_VERSION").to_owned()),
            ("targets", targets.join(", ")),
            ("files", files(plan)),
        ];
        let shard = plan
            .settings
            .shard
            .map(|shard| ("--shard", shard.to_string()));
        all.extend(
            more.into_iter()
                .chain(shard)
                .map(|(name, value)| (name.to_owned(), value)),
        );
        Self(all)
    }

    /// Two lines for each thing in which `now` differs, or nothing.
    pub fn differences(&self, now: &Self) -> String {
        let lines = |(name, [then, now]): (&str, [&str; 2])| match name.starts_with("--") {
            true => format!("\n  its options: {name} {then}\n  this run's: {name} {now}"),
            false => format!("\n  its {name}: {then}\n  this run's: {now}"),
        };
        differences(&self.0, &now.0).map(lines).collect()
    }
}

/// The name, size and time of change of this program, of each library and adapter, and of the
/// software driver. Nodes that share a file may see it under another inode or folder, or with a
/// coarser time, so those are left out.
fn files(plan: &Plan) -> String {
    let mut paths = BTreeSet::from_iter(env::current_exe());
    for launch in plan.targets.iter().map(|target| target.launch(None, false)) {
        paths.extend(
            launch
                .library
                .path
                .as_deref()
                .into_iter()
                .flat_map(with_adapters),
        );
        let drivers = launch
            .environment
            .into_iter()
            .filter(|(name, _)| name == "ZE_ENABLE_ALT_DRIVERS");
        paths.extend(drivers.map(|(_, path)| path.into()));
    }
    let stamp = |path: &PathBuf| {
        let (name, file) = (path.file_name()?.display(), fs::metadata(path).ok()?);
        Some(format!(
            "{name} ({} bytes, mtime {})",
            file.len(),
            file.mtime()
        ))
    };
    let stamps: BTreeSet<_> = paths.iter().filter_map(stamp).collect();
    Vec::from_iter(stamps).join(", ")
}
