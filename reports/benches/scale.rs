//! What merging, comparing and writing cost, by the number of results and of nights behind them.
//!
//! Each lab is measured in a process of its own, because peak memory never falls.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Instant;
use std::{env, fs};

use memcts_reports::terminal::{self, Style};
use memcts_reports::{
    Benchmark, CaseResult, Point, Report, Run, Series, Status, Strip, Target, Unit,
    write_atomically,
};

const CASES: usize = 1_000;
const TARGETS_PER_MACHINE: usize = 5;
const ROUNDS: usize = 3;

/// A made-up lab.
#[derive(Clone, Copy)]
struct Lab {
    machines: usize,
    /// How many nights came before tonight.
    nights: usize,
    /// The percentage of cases that fail on three nights in ten.
    flaky: usize,
}

fn main() {
    let arguments: Vec<_> = env::args().skip(1).collect();
    let lab = |(machines, nights, flaky)| Lab {
        machines,
        nights,
        flaky,
    };
    match arguments.as_slice() {
        [flag, folder] if flag == "--measure" => measure(Path::new(folder)),
        // `cargo test --all-targets` runs benchmarks too, without this flag.
        _ if arguments.iter().any(|flag| flag == "--bench") => {
            compare(&[(20, 1, 3), (20, 30, 3), (20, 30, 100), (200, 1, 3)].map(lab));
        }
        _ => compare(&[(1, 1, 3), (1, 3, 3)].map(lab)),
    }
}

/// Prints a row for each lab, with its processor time as a multiple of the first's.
fn compare(labs: &[Lab]) {
    println!("  results  nights  flaky  wall s  processor s   ratio  peak MB  JSON MB  page MB");
    let mut first = None;
    for &lab in labs {
        let folder = tempfile::tempdir().unwrap();
        write_nights(folder.path(), lab);
        let mut rounds: Vec<_> = (0..ROUNDS)
            .map(|_| measure_in_child(folder.path()))
            .collect();
        rounds.sort_by(|a, b| a[0].total_cmp(&b[0]));
        let [wall, processor, peak, json, page] = rounds[ROUNDS / 2];
        let ratio = processor / *first.get_or_insert(processor);
        let results = lab.machines * TARGETS_PER_MACHINE * CASES;
        println!(
            "{results:>9} {:>7} {:>5}% {wall:>7.2} {processor:>12.2} {ratio:>7.2} {peak:>8.0} {json:>8.1} {page:>8.1}",
            lab.nights, lab.flaky
        );
    }
}

fn measure_in_child(folder: &Path) -> [f64; 5] {
    let child = Command::new(env::current_exe().unwrap())
        .arg("--measure")
        .arg(folder)
        .output();
    serde_json::from_slice(&child.unwrap().stdout).expect("the child prints its figures")
}

/// Does what `memcts report new/* --against old.json --out out` does.
fn measure(folder: &Path) {
    let started = Instant::now();
    let mut report = Report::merge(&files_in(&folder.join("new")), None).unwrap();
    let old = Report::merge(&[folder.join("old.json")], None).unwrap();
    report.check_baseline(&old).unwrap();
    report.compare_with(&old);
    drop(old);
    report.save(&folder.join("out")).unwrap();
    std::hint::black_box(terminal::summary(&report, Style::Plain));
    let wall = started.elapsed().as_secs_f64();
    let processor = number_after("", "/proc/self/schedstat") / 1e9;
    let peak = number_after("VmHWM:", "/proc/self/status") * 1024.0 / 1e6;
    let size = |name| fs::metadata(folder.join("out").join(name)).unwrap().len() as f64 / 1e6;
    let [json, page] = ["report.json", "report.html"].map(size);
    println!("{:?}", [wall, processor, peak, json, page]);
}

fn number_after(label: &str, path: &str) -> f64 {
    let text = fs::read_to_string(path).unwrap();
    let (_, rest) = text.split_once(label).unwrap();
    rest.split_whitespace().next().unwrap().parse().unwrap()
}

fn files_in(folder: &Path) -> Vec<PathBuf> {
    fs::read_dir(folder)
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .collect()
}

/// A report for each machine of tonight, and the merged report that the nights before it left.
fn write_nights(folder: &Path, lab: Lab) {
    fs::create_dir(folder.join("new")).unwrap();
    let mut old = None;
    for night in 0..lab.nights {
        let mut merged = Report::default();
        for machine in 0..lab.machines {
            let part = one_machine(lab, machine, night);
            merged.runs.extend(part.runs);
            merged.targets.extend(part.targets);
            merged.benchmarks.extend(part.benchmarks);
            merged.results.extend(part.results);
        }
        old.iter().for_each(|old| merged.compare_with(old));
        old = Some(merged);
    }
    write_atomically(&folder.join("old.json"), |out| old.unwrap().write_json(out)).unwrap();
    for machine in 0..lab.machines {
        let report = one_machine(lab, machine, lab.nights);
        let path = folder.join(format!("new/{machine}.json"));
        write_atomically(&path, |out| report.write_json(out)).unwrap();
    }
}

/// Beside the flakes, one case in a hundred breaks on some night, and one in five is skipped. Each
/// failure has a full diagnosis, and one target has as many benchmark points as a real one.
fn one_machine(lab: Lab, machine: usize, night: usize) -> Report {
    let mut dice = fastrand::Rng::with_seed((machine * 100 + night) as u64);
    let mut run = Run::begin(1);
    run.machine = format!("machine-{machine}");
    run.started = 1_800_000_000 + night as u64 * 86_400;
    run.labels = [("commit".to_owned(), format!("{night:040x}"))].into();
    let mut report = Report::default();
    for index in 0..TARGETS_PER_MACHINE {
        let mut target = Target::new(format!("ur:level-zero-v2:{index}@{}", run.machine), false);
        target.machine.clone_from(&run.machine);
        for case in 0..CASES {
            let id = format!("usm_import::register::kernel_reads_what_the_host_wrote::{case}");
            let rerun = format!(
                "memcts run --ur /opt/oneapi --target {} --seed 1 --exact {id}",
                target.local_id()
            );
            let rule = format!("import.rule-{}", case % 80);
            let mut result = CaseResult::new(id, &target.id, rule, Status::Pass);
            result.seconds = case as f64 / 7919.0;
            let share = (case + machine * 7) % 100;
            let fails = match share < lab.flaky {
                true => dice.f64() < 0.3,
                false => share == 99 && night >= case / 33,
            };
            if fails {
                fail(&mut result, case);
            } else if share >= lab.flaky && case % 5 == index {
                result = result.because("this device does not support IPC of physical memory");
                result.status = Status::Skip;
            }
            result.rerun = (result.status != Status::Pass).then_some(rerun);
            report.results.push(result);
        }
        run.targets.push(target.id.clone());
        report.targets.push(target);
    }
    let benchmark = |nth| benchmark(nth, &run.targets[0], &mut dice);
    report.benchmarks = (0..8).map(benchmark).collect();
    report.runs.push(run);
    report
}

fn fail(result: &mut CaseResult, words: usize) {
    result.status = Status::Fail;
    result.reason = Some(format!(
        "{words} of 524288 words differ; the kernel read only zeros"
    ));
    let diagnosis = result.diagnosis_mut();
    diagnosis.strip = Some(Strip {
        bytes: 2 << 20,
        wrong_percent: vec![100; 64],
    });
    let call = "urUSMHostAllocRegisterExp(ctx, 0x7f3a2c000000, 2097152) -> SUCCESS";
    diagnosis.calls = vec![call.into(); 12];
}

fn benchmark(nth: usize, target: &str, dice: &mut fastrand::Rng) -> Benchmark {
    let mut benchmark = Benchmark::new(format!("copy-{nth}"), target, "A copy", Unit::Seconds);
    for way in 0..4 {
        let points = (0..8).map(|size| {
            let median = 1e-5 * f64::from(1 << size) * (1.0 + dice.f64() / 20.0);
            Point {
                bytes: 4096 << (2 * size),
                median,
                low: median * 0.98,
                high: median * 1.02,
                samples: 101,
            }
        });
        let series = Series::measured(format!("way {way}"), points.collect());
        benchmark.series.push(series);
    }
    benchmark
}
