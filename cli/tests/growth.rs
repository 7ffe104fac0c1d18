//! Runs the suites again and again in one worker per target, and fails if the worker or its peers
//! grow. The argument is the number of rounds.

use std::process::ExitCode;
use std::{env, fs};

use memcts_harness::{Case, Harness, Lane, Selection, Settings, Target};

/// Caches fill and the allocator settles during these.
const WARM_UP_ROUNDS: usize = 3;

/// What a process tree holds.
const MEASURES: [&str; 5] = [
    "processes",
    "threads",
    "descriptors",
    "mappings",
    "KiB of private memory",
];

/// How far each may rise without counting as growth: the allocator's arenas and cached thread
/// stacks come and go. Nothing that is lost in each round stays below this for long.
const SLACK: [usize; 5] = [0, 4, 4, 32, 8 << 10];

fn main() -> ExitCode {
    memcts_harness::serve_if_child(&memcts::PRODUCT);
    let rounds = env::args()
        .nth(1)
        .map_or(30, |rounds| rounds.parse().expect("a number of rounds"));
    let catalog = (memcts::PRODUCT.catalog)();
    // The others would replace the worker.
    let keeps_worker = |case: &&Case| !case.is_undefined() && !case.needs_validation();
    let cases: Vec<_> = catalog.cases().iter().filter(keeps_worker).collect();
    let harness = Harness::start(&memcts::PRODUCT, &Selection::from_environment()).unwrap();
    let grown = harness
        .targets()
        .iter()
        .filter(|target| grows(&harness, target, &cases, rounds));
    if grown.count() == 0 {
        ExitCode::SUCCESS
    } else {
        ExitCode::FAILURE
    }
}

fn grows(harness: &Harness, target: &Target, cases: &[&Case], rounds: usize) -> bool {
    let settings = Settings::default();
    let mut lane = Lane::new(harness, target, &settings);
    let mut round = || {
        for case in cases {
            let result = lane.run(case).expect("nothing interrupts");
            assert!(!result.status.is_failure(), "{result:#?}");
        }
        (children("self"), usage_below("self"))
    };
    let samples: Vec<_> = (0..WARM_UP_ROUNDS + rounds.max(3))
        .map(|_| round())
        .collect();
    let samples = &samples[WARM_UP_ROUNDS..];
    assert!(
        samples.iter().all(|(workers, _)| *workers == samples[0].0),
        "the worker was replaced"
    );

    let third = samples.len() / 3;
    let mut grew = false;
    for (index, measure) in MEASURES.iter().enumerate() {
        let values: Vec<_> = samples.iter().map(|(_, usage)| usage[index]).collect();
        let early = values[..third].iter().max().unwrap();
        let late = values[values.len() - third..].iter().min().unwrap();
        let verdict = if *late > early + SLACK[index] {
            "GREW"
        } else {
            "ok"
        };
        grew |= verdict != "ok";
        println!(
            "{}: {measure}: at most {early} early, at least {late} late: {verdict}",
            target.id()
        );
    }
    grew
}

fn entries(folder: String) -> Vec<fs::DirEntry> {
    fs::read_dir(folder)
        .into_iter()
        .flatten()
        .flatten()
        .collect()
}

fn children(process: &str) -> Vec<String> {
    let threads = entries(format!("/proc/{process}/task"));
    let lists = threads
        .iter()
        .filter_map(|thread| fs::read_to_string(thread.path().join("children")).ok());
    let lists: String = lists.collect();
    lists.split_whitespace().map(str::to_owned).collect()
}

/// The sum of `MEASURES` over the descendants of `process`.
fn usage_below(process: &str) -> [usize; 5] {
    let mut total = [0; 5];
    let descendants = children(process);
    assert!(
        process != "self" || !descendants.is_empty(),
        "/proc does not list children here"
    );
    for child in descendants {
        let read = |file| fs::read_to_string(format!("/proc/{child}/{file}")).unwrap_or_default();
        let status = read("status");
        let private = status
            .lines()
            .find_map(|line| line.strip_prefix("RssAnon:"));
        let own = [
            1,
            entries(format!("/proc/{child}/task")).len(),
            entries(format!("/proc/{child}/fd")).len(),
            read("maps").lines().count(),
            private.map_or(0, |size| {
                size.trim_end_matches("kB").trim().parse().unwrap()
            }),
        ];
        let below = usage_below(&child);
        total = std::array::from_fn(|index| total[index] + own[index] + below[index]);
    }
    total
}
