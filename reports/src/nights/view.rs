//! A report taken apart by target.

use std::collections::{BTreeMap, HashMap};

use crate::merge::SHUTDOWN_CASE;
use crate::model::nights::{Mark, Night, TargetNights};
use crate::{Benchmark, CaseResult, Report, Run, Series, Status, Target};

/// All that one report says of one target.
pub(crate) struct TargetView<'a> {
    pub target: &'a Target,
    pub results: HashMap<&'a str, &'a CaseResult>,
    benchmarks: Vec<&'a Benchmark>,
    pub(super) night: Night,
    pub(super) kept: Option<&'a TargetNights>,
}

impl<'a> TargetView<'a> {
    /// A view of each target of `report`, and then of each absent one that it remembers.
    pub fn all(report: &'a Report) -> Vec<Self> {
        let new = |target, kept| Self {
            target,
            results: HashMap::new(),
            benchmarks: Vec::new(),
            night: Night::default(),
            kept,
        };
        let mut views: Vec<_> = report.targets.iter().map(|it| new(it, None)).collect();
        let ids = report.targets.iter().map(|it| it.id.as_str());
        let positions: HashMap<_, usize> = ids.zip(0..).collect();
        let mut runs = vec![Vec::new(); views.len()];
        for run in &report.runs {
            // Only a merged report says which targets a run had.
            let named = run.targets.iter().filter_map(|id| positions.get(&**id));
            let all = positions.values().filter(|_| run.targets.is_empty());
            named.chain(all).for_each(|&at| runs[at].push(run));
        }
        for result in &report.results {
            if let Some(&at) = positions.get(&*result.target) {
                views[at].results.insert(&result.case, result);
            }
        }
        for benchmark in &report.benchmarks {
            if let Some(&at) = positions.get(&*benchmark.target) {
                views[at].benchmarks.push(benchmark);
            }
        }
        for (view, runs) in views.iter_mut().zip(runs) {
            view.night = Night {
                started: runs.iter().map(|run| run.started).min().unwrap_or(0),
                build: build(view.target, &runs),
                no_cases: view.results.is_empty(),
            };
        }
        for nights in &report.nights {
            match (&nights.absent, positions.get(&*nights.target)) {
                (Some(absent), _) => views.push(new(&absent.target, Some(nights))),
                (None, Some(&at)) => views[at].kept = Some(nights),
                (None, None) => {}
            }
        }
        views
    }

    /// Whether the report only remembers the target.
    pub fn is_absent(&self) -> bool {
        self.kept.is_some_and(|nights| nights.absent.is_some())
    }

    /// Every series of every benchmark.
    pub fn series(&self) -> impl Iterator<Item = (&'a Benchmark, &'a Series)> {
        let benchmarks = self.benchmarks.iter();
        benchmarks.flat_map(|&it| it.series.iter().map(move |series| (it, series)))
    }

    pub(super) fn mark(&self, case: &str) -> Mark {
        match self.results.get(case) {
            Some(result) => Mark::of(result),
            // Every run checks the shutdown, and gives it a result only if it fails.
            None if case == SHUTDOWN_CASE && !self.results.is_empty() => Mark::Ended(Status::Pass),
            None => Mark::Missing,
        }
    }
}

impl Target {
    /// The device and the code that drives it, by name.
    pub(crate) fn make(&self) -> BTreeMap<String, String> {
        let named = [
            ("device", &self.device),
            ("driver", &self.driver),
            ("UR release", &self.ur_release),
        ];
        let named = named.map(|(name, value)| (name.to_owned(), value.clone()));
        let builds = self.builds.iter();
        let builds = builds.map(|it| (it.file.clone(), format!("{:.12}", it.id)));
        let all = named.into_iter().chain(builds);
        all.filter(|(_, value)| !value.is_empty()).collect()
    }
}

fn build(target: &Target, runs: &[&Run]) -> BTreeMap<String, String> {
    let mut build = target.make();
    for run in runs {
        build.extend(run.labels.clone());
        build.extend(run.fault.clone().map(|it| ("planted fault".to_owned(), it)));
    }
    build
}
