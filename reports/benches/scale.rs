//! What merging, comparing and writing cost at 100,000 and at 1,000,000 results.
//!
//! Each size is measured in a process of its own, because peak memory never falls.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::Instant;
use std::{env, fs};

use memcts_reports::{CaseResult, Report, Run, Status, Strip, Target, write_atomically};

const CASES: usize = 1_000;
const TARGETS_PER_MACHINE: usize = 5;
const ROUNDS: usize = 3;

fn main() {
    let arguments: Vec<_> = env::args().skip(1).collect();
    match arguments.as_slice() {
        [flag, folder] if flag == "--measure" => measure(Path::new(folder)),
        // `cargo test --all-targets` runs benchmarks too, without this flag.
        _ if arguments.iter().any(|flag| flag == "--bench") => compare_sizes([20, 200]),
        _ => compare_sizes([1, 2]),
    }
}

fn compare_sizes(machines: [usize; 2]) {
    let row = |label: &str, [wall, processor, peak, page]: [f64; 4]| {
        println!("{label:>9} {wall:>8.2} {processor:>12.2} {peak:>9.1} {page:>9.1}");
    };
    println!("  results   wall s  processor s   peak MB   page MB");
    let [small, large] = machines.map(|machines| {
        let folder = tempfile::tempdir().unwrap();
        write_nights(folder.path(), machines);
        let mut rounds: Vec<_> = (0..ROUNDS)
            .map(|_| measure_in_child(folder.path()))
            .collect();
        rounds.sort_by(|a, b| a[0].total_cmp(&b[0]));
        let median = rounds[ROUNDS / 2];
        row(
            &(machines * TARGETS_PER_MACHINE * CASES).to_string(),
            median,
        );
        median
    });
    row(
        "ratio",
        std::array::from_fn(|column| large[column] / small[column]),
    );
}

fn measure_in_child(folder: &Path) -> [f64; 4] {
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
    report.compare_with(&Report::merge(&[folder.join("old.json")], None).unwrap());
    report.save(&folder.join("out")).unwrap();
    let wall = started.elapsed().as_secs_f64();
    let processor = number_after("", "/proc/self/schedstat") / 1e9;
    let peak = number_after("VmHWM:", "/proc/self/status") * 1024.0 / 1e6;
    let page = fs::metadata(folder.join("out/report.html")).unwrap().len() as f64 / 1e6;
    println!("{:?}", [wall, processor, peak, page]);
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

/// A report for each machine of tonight, and the merged report of the night before.
fn write_nights(folder: &Path, machines: usize) {
    for (night, name) in ["old", "new"].into_iter().enumerate() {
        fs::create_dir(folder.join(name)).unwrap();
        for machine in 0..machines {
            let path = folder.join(format!("{name}/{machine}.json"));
            write_atomically(&path, |out| one_machine(machine, night).write_json(out)).unwrap();
        }
    }
    let old = Report::merge(&files_in(&folder.join("old")), None).unwrap();
    write_atomically(&folder.join("old.json"), |out| old.write_json(out)).unwrap();
}

/// One result in a hundred fails, with a full diagnosis, and one in five is a skip.
fn one_machine(machine: usize, night: usize) -> Report {
    let mut report = Report::new(Run::begin(1));
    report.runs[0].machine = format!("machine-{machine}");
    for index in 0..TARGETS_PER_MACHINE {
        let mut target = Target::new(format!("ur:level-zero-v2:{index}"), false);
        target.machine.clone_from(&report.runs[0].machine);
        for case in 0..CASES {
            let id = format!("usm_import::register::kernel_reads_what_the_host_wrote::{case}");
            let rerun = format!(
                "memcts run --ur /opt/oneapi --target {} --seed 1 --exact {id}",
                target.id
            );
            let mut result = CaseResult::new(
                id,
                &target.id,
                format!("import.rule-{}", case % 80),
                Status::Pass,
            );
            result.seconds = case as f64 / 7919.0;
            if (case + machine * 7 + night).is_multiple_of(100) {
                result = result.because(format!(
                    "{case} of 524288 words differ; the kernel read only zeros"
                ));
                result.status = Status::Fail;
                let diagnosis = result.diagnosis_mut();
                diagnosis.strip = Some(Strip {
                    bytes: 2 << 20,
                    wrong_percent: vec![100; 64],
                });
                diagnosis.calls = vec![
                        "urUSMHostAllocRegisterExp(ctx, 0x7f3a2c000000, 2097152) -> SUCCESS".into();
                        12
                    ];
            } else if case % 5 == index {
                result = result.because("this device does not support IPC of physical memory");
                result.status = Status::Skip;
            }
            result.rerun = (result.status != Status::Pass).then_some(rerun);
            report.results.push(result);
        }
        report.targets.push(target);
    }
    report
}
