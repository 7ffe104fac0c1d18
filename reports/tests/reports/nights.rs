//! Chains of `--against`: flakes, dated breaks, slowdowns, and what `--fail-on` makes of them.

use memcts_reports::ChangeKind::{self, *};
use memcts_reports::Status::{self, Crash, Fail, Pass, Skip};
use memcts_reports::terminal::{self, Style};
use memcts_reports::{
    BaselineError, Benchmark, Build, BuildIdKind, Expectations, FailOn, Point, Report, Series, Unit,
};
use serde_json::{Value, json};

use crate::common::{GPU, report, result, target};

/// 2027-01-01 01:00 UTC. Night 1 is on that day, night 2 on the next, and so on.
const FIRST_NIGHT: u64 = 1_798_765_200;
const DAY: u64 = 86_400;

fn start_of(night: u64) -> u64 {
    FIRST_NIGHT + (night - 1) * DAY
}

fn to_json(report: &Report) -> Vec<u8> {
    let mut json = Vec::new();
    report.write_json(&mut json).unwrap();
    json
}

fn merge(parts: &[&Report]) -> Report {
    let folder = tempfile::tempdir().unwrap();
    let write = |(index, part): (usize, &&Report)| {
        let path = folder.path().join(format!("{index}.json"));
        std::fs::write(&path, to_json(part)).unwrap();
        path
    };
    Report::merge(&Vec::from_iter(parts.iter().enumerate().map(write)), None).unwrap()
}

/// A lab that tests a new commit each night, and keeps only the last report, in a file.
#[derive(Default)]
struct Lab {
    night: u64,
    last: Option<Report>,
}

impl Lab {
    fn merge(&mut self, mut parts: Vec<Report>) -> Vec<(ChangeKind, String)> {
        self.night += 1;
        for run in parts.iter_mut().flat_map(|part| &mut part.runs) {
            run.started = start_of(self.night);
            run.labels = [("commit".into(), format!("c{}", self.night))].into();
        }
        let mut tonight = merge(&Vec::from_iter(&parts));
        if let Some(last) = &self.last {
            let last = merge(&[last]);
            tonight.check_baseline(&last).unwrap();
            tonight.compare_with(&last);
        }
        let changes = tonight.comparison.iter().flat_map(|it| &it.changes);
        let changes = changes.map(|it| (it.kind, it.subject.clone())).collect();
        self.last = Some(tonight);
        changes
    }

    fn test(&mut self, results: &[(&str, Status)]) -> Vec<(ChangeKind, String)> {
        let results = Vec::from_iter(results.iter().map(|&(case, status)| (case, status, "")));
        self.merge(vec![report("lab", &results)])
    }

    /// Tests the case `x` for a night per letter, and gives the change of each night.
    fn follow(&mut self, letters: &str) -> Vec<Option<ChangeKind>> {
        let night = |letter| {
            let status = [('p', Pass), ('f', Fail), ('c', Crash), ('s', Skip)].into_iter();
            let x = status.filter(|it| it.0 == letter).map(|it| ("x", it.1));
            let changes = self.test(&Vec::from_iter(x.chain([("steady", Pass)])));
            changes.first().map(|it| it.0)
        };
        letters.chars().map(night).collect()
    }

    fn report(&self) -> &Report {
        self.last.as_ref().unwrap()
    }

    fn fails_on(&self, what: FailOn) -> bool {
        let mut report = self.report().clone();
        report.comparison.get_or_insert_default().fail_on = [what].into();
        report.fails()
    }

    fn nights(&self) -> Value {
        serde_json::from_slice::<Value>(&to_json(self.report())).unwrap()["nights"].take()
    }

    fn summary(&self) -> String {
        terminal::summary(self.report(), Style::Plain)
    }
}

/// A copy at four sizes that takes `cost` times its usual time, with quartiles of `spread` around it.
fn copy(cost: impl Fn(usize) -> f64, spread: f64) -> Report {
    let point = |nth: usize| {
        let median = 1e9 * (nth + 1) as f64 / cost(nth);
        Point {
            bytes: 4096 << (2 * nth),
            median,
            low: median / (1.0 + spread),
            high: median * (1.0 + spread),
            samples: 21,
        }
    };
    let mut benchmark = Benchmark::new("copy", GPU, "A copy", Unit::BytesPerSecond);
    let series = Series::measured("registered", (0..4).map(point).collect());
    benchmark.series.push(series);
    let mut report = report("lab", &[]);
    report.benchmarks.push(benchmark);
    report
}

fn shifts(costs: &[f64]) -> Vec<(usize, ChangeKind)> {
    let mut lab = Lab::default();
    let night = |(night, &cost)| Some((night, lab.merge(vec![copy(|_| cost, 0.02)]).first()?.0));
    (1..).zip(costs).filter_map(night).collect()
}

#[test]
fn thirty_nights_flag_the_break_and_the_slowdown_once_and_excuse_the_flake() {
    const BREAK: u64 = 17;
    const SLOWDOWN: u64 = 22;
    for seed in 0..10 {
        let (mut lab, mut dice) = (Lab::default(), fastrand::Rng::with_seed(seed));
        let (mut flips, mut excused, mut failures, mut was) = (0, 0, 0, None);
        for night in 1..=30 {
            let status = |fails| if fails { Fail } else { Pass };
            let flake = status(dice.f64() < 0.3);
            let results = [
                ("breaks", status(night >= BREAK), ""),
                ("flakes", flake, ""),
                ("never worked", Fail, ""),
                ("works", Pass, ""),
            ];
            let level = if night >= SLOWDOWN { 1.3 } else { 1.0 };
            let noise = [(); 4].map(|()| 0.96 + 0.08 * dice.f64());
            let bench = copy(|size| level * noise[size], 0.03);
            let changes = lab.merge(vec![report("lab", &results), bench]);

            let flipped = was.replace(flake).is_some_and(|was| was != flake);
            flips += usize::from(flipped);
            failures += usize::from(flake == Fail);
            let mut expected = Vec::new();
            expected.extend((night == BREAK).then_some((NewFailure, "breaks")));
            expected.extend((night == SLOWDOWN).then_some((Slowdown, "copy, registered")));
            let (of_flake, others): (Vec<_>, Vec<_>) =
                changes.iter().partition(|it| it.1 == "flakes");
            let others = Vec::from_iter(others.iter().map(|it| (it.0, it.1.as_str())));
            assert_eq!(others, expected, "seed {seed}, night {night}");
            assert_eq!(lab.fails_on(FailOn::Slowdown), night == SLOWDOWN);
            if flips >= 4 {
                let kinds = Vec::from_iter(of_flake.iter().map(|it| it.0));
                assert_eq!(
                    kinds,
                    Vec::from_iter(flipped.then_some(Flake)),
                    "seed {seed}, night {night}"
                );
                assert_eq!(lab.fails_on(FailOn::Regression), night == BREAK);
                excused += kinds.len();
            }
            let summary = lab.summary();
            assert_eq!(
                summary.contains(&format!(
                    "breaks  on {GPU}: since 2027-01-17 01:00 UTC, with commit c16 -> c17"
                )),
                night >= BREAK,
                "{summary}"
            );
            assert_eq!(
                summary.contains("% slower since 2027-01-22 01:00 UTC, with commit c21 -> c22"),
                night >= SLOWDOWN,
                "{summary}"
            );
        }
        assert!(excused > 0, "seed {seed}");
        let rate = lab.nights()[0]["records"]["flakes"]["flake_rate"].as_f64();
        assert!((rate.unwrap() - failures as f64 / 30.0).abs() < 1e-6);
    }
}

#[test]
fn the_report_stops_growing_and_still_dates_an_old_break() {
    let mut lab = Lab::default();
    let mut night = |night: u64| {
        let x = if night < 3 { Pass } else { Fail };
        let visitor = format!("only on night {night:03}");
        let results = [("x", x, ""), ("y", Pass, ""), (&visitor, Fail, "")];
        let cost = if night < 6 { 1.0 } else { 2.0 };
        lab.merge(vec![report("lab", &results), copy(|_| cost, 0.02)]);
        to_json(lab.report()).len()
    };
    let sizes: Vec<_> = (1..=70).map(&mut night).collect();
    assert_eq!(sizes[49], sizes[69]);
    let nights = &lab.nights()[0];
    assert_eq!(nights["nights"].as_array().unwrap().len(), 30);
    assert_eq!(nights["nights"][0]["started"], start_of(41));
    assert_eq!(nights["records"]["y"], Value::Null);
    assert_eq!(nights["breaks"][0]["cases"], json!(["x"]));
    assert_eq!(
        nights["breaks"][0]["onset"]["first"]["started"],
        start_of(3)
    );
    assert_eq!(
        nights["trends"][0]["slowdown"]["onset"]["first"]["started"],
        start_of(6)
    );
}

#[test]
fn a_flake_that_breaks_for_good_is_flagged_once_and_dated_from_its_first_night() {
    let mut lab = Lab::default();
    lab.follow("pfppfpppfppfppppfppp");
    let changes = lab.follow(&"f".repeat(40));
    let changes = Vec::from_iter((1..).zip(changes).filter_map(|(nth, it)| Some((nth, it?))));
    assert_eq!(changes, [(1, Flake), (7, NewFailure)]);
    assert!(lab.summary().contains("since 2027-01-21"));
}

#[test]
fn a_flake_is_not_excused_for_a_new_kind_of_failure_or_for_a_skip() {
    for (letters, change) in [
        ("f", Flake),
        ("c", NewFailure),
        ("fc", ChangedFailure),
        ("s", NewSkip),
    ] {
        let mut lab = Lab::default();
        lab.follow("pfppfp");
        assert_eq!(lab.follow(letters).pop(), Some(Some(change)), "{letters}");
    }
}

#[test]
fn a_break_that_returns_is_a_regression_again_with_its_new_date() {
    let mut lab = Lab::default();
    let changes = lab.follow("ppfppf");
    assert_eq!(
        changes[2..],
        [Some(NewFailure), Some(Fix), None, Some(NewFailure)]
    );
    assert_eq!(lab.nights()[0]["breaks"].as_array().unwrap().len(), 1);
    assert!(lab.summary().contains("with commit c5 -> c6"));
}

#[test]
fn a_night_without_a_case_neither_hides_nor_invents_a_break() {
    assert_eq!(Lab::default().follow("f.f"), [None, Some(LostResult), None]);
    let mut lab = Lab::default();
    assert_eq!(lab.follow("p.f").pop(), Some(Some(NewFailure)));
    assert!(lab.summary().contains("with commit c1 -> c3"));

    // The shutdown has a result only when it fails.
    let mut lab = Lab::default();
    lab.test(&[("process::shutdown", Crash), ("y", Pass)]);
    lab.test(&[("y", Pass)]);
    let changes = lab.test(&[("process::shutdown", Crash), ("y", Pass)]);
    assert_eq!(changes, [(NewFailure, "process::shutdown".to_owned())]);
}

#[test]
fn a_machine_that_was_down_comes_back_with_its_record() {
    let a = || report("a", &[("old", Pass, ""), ("new", Pass, "")]);
    let b = |new| report("b", &[("old", Fail, ""), ("new", new, "")]);
    let mut lab = Lab::default();
    lab.merge(vec![a(), b(Pass)]);
    assert_eq!(lab.merge(vec![a()])[0].0, LostTarget);
    assert!(lab.fails_on(FailOn::Regression));
    assert_eq!(lab.merge(vec![a()]), []);
    let changes = lab.merge(vec![b(Fail)]);
    let kinds = Vec::from_iter(changes.iter().map(|it| it.0));
    assert_eq!(kinds, [NewFailure, LostTarget, NewTarget]);
    assert_eq!(changes[0].1, "new");
    assert!(lab.summary().contains("with commit c1 -> c4"));

    for _ in 0..28 {
        lab.merge(vec![b(Fail)]);
    }
    assert_eq!(lab.nights().as_array().unwrap().len(), 2);
    lab.merge(vec![b(Fail)]);
    assert_eq!(lab.nights().as_array().unwrap().len(), 1);
}

#[test]
fn nights_survive_a_merge_unless_it_adds_results_to_their_target() {
    let mut lab = Lab::default();
    lab.follow("pf");
    let summary_with = |other| terminal::summary(&merge(&[lab.report(), &other]), Style::Plain);
    let other_machine = summary_with(report("other", &[("x", Pass, "")]));
    assert!(other_machine.contains(&format!("x  on {GPU}@lab: since 2027-01-02")));
    assert!(summary_with(copy(|_| 1.0, 0.0)).contains("since 2027-01-02"));
    assert!(!summary_with(report("lab", &[("z", Fail, "")])).contains("since"));

    let mut again = merge(&[lab.report()]);
    again.compare_with(&merge(&[lab.report()]));
    lab.last = Some(again);
    assert_eq!(lab.nights()[0]["records"]["x"]["marks"], "pf");
}

#[test]
fn a_slowdown_is_judged_by_the_measured_noise() {
    assert_eq!(
        shifts(&[1.0, 700.0, 700.0, 1.0, 1.0]),
        [(2, Slowdown), (4, Speedup)]
    );
    // Two nights cannot show the noise between nights, and six steady ones can.
    assert_eq!(shifts(&[1.0, 1.15]), []);
    assert_eq!(
        shifts(&[1.0, 1.0, 1.01, 1.0, 0.99, 1.0, 1.15]),
        [(7, Slowdown)]
    );
    assert_eq!(shifts(&[1.0, 1.15, 0.9, 1.1, 0.95, 1.12, 1.35]), []);
    // One lucky night does not become the standard, and two do.
    assert_eq!(shifts(&[1.0, 1.0, 0.5, 1.0]), [(3, Speedup)]);
    assert_eq!(shifts(&[1.0, 0.5, 0.5, 1.0]), [(2, Speedup), (4, Slowdown)]);
    let creep = Vec::from_iter((0..20).map(|night| 1.02_f64.powi(night)));
    assert_eq!(shifts(&creep)[0], (10, Slowdown));

    let changes = |cost: fn(usize) -> f64, spread| {
        let mut lab = Lab::default();
        lab.merge(vec![copy(|_| 1.0, spread)]);
        lab.merge(vec![copy(cost, spread)]).len()
    };
    assert_eq!(changes(|_| 1.3, 0.02), 1);
    assert_eq!(changes(|_| 1.3, 0.2), 0);
    assert_eq!(changes(|size| [1.0, 1.3, 1.0, 1.3][size], 0.02), 0);
    assert_eq!(changes(|size| [1.0, 1.0, 1.0, 1.5][size], 0.02), 1);
    assert_eq!(changes(|_| f64::INFINITY, 0.02), 0);

    // Wide quartiles matter less once the medians have proved steady.
    let mut lab = Lab::default();
    let changes =
        [1.0, 1.0, 1.0, 1.0, 1.0, 1.3].map(|cost| lab.merge(vec![copy(|_| cost, 0.2)]).len());
    assert_eq!(changes, [0, 0, 0, 0, 0, 1]);
}

#[test]
fn a_slowdown_lasts_until_the_old_level_is_back() {
    let mut lab = Lab::default();
    let lasts = [1.0, 3.0, 3.0, 2.0, 2.0, 1.0].map(|cost| {
        lab.merge(vec![copy(|_| cost, 0.02)]);
        lab.summary().contains("3.0 times slower since 2027-01-02")
    });
    assert_eq!(lasts, [false, true, true, true, true, false]);
}

fn fails(old: &Report, mut new: Report, what: FailOn) -> bool {
    new.compare_with(old);
    new.comparison.as_mut().unwrap().fail_on = [what].into();
    new.fails()
}

#[test]
fn a_regression_is_something_that_the_baseline_did_not_have() {
    let results = [
        ("bad", Fail, "zeros"),
        ("good", Pass, ""),
        ("off", Skip, "no"),
    ];
    let mut old = report("lab", &results);
    old.targets[0].capabilities.insert("ipc-event".into());
    old.targets.push(target("ur:cuda:0", "lab"));
    let regresses = |change: fn(&mut Report)| {
        let mut new = old.clone();
        change(&mut new);
        assert!(!fails(&old, new.clone(), FailOn::Slowdown));
        fails(&old, new, FailOn::Regression)
    };
    assert!(regresses(|it| it.results[1].status = Fail));
    assert!(regresses(|it| it.results[1].status = Skip));
    assert!(regresses(|it| it.results[2].status = Crash));
    assert!(regresses(|it| it
        .results
        .push(result("new", GPU, Fail, ""))));
    assert!(regresses(|it| it.targets[0].capabilities.clear()));
    assert!(regresses(|it| it.targets.truncate(1)));
    assert!(regresses(|it| {
        it.results.remove(1);
        it.gaps.push("a shard is missing".into());
    }));
    assert!(!regresses(|_| ()));
    assert!(!regresses(|it| it.results[0].status = Pass));
    assert!(!regresses(|it| it.results[0].status = Crash));
    assert!(!regresses(|it| it.results.truncate(1)));
    assert!(!regresses(|it| it.targets[0].driver = "2.0".into()));

    let mut incomplete = old.clone();
    incomplete.require_machines(&["other".into()]);
    assert!(fails(&incomplete, incomplete.clone(), FailOn::Regression));
}

#[test]
fn an_expectation_excuses_a_new_failure_but_not_another_one_in_its_place() {
    let folder = tempfile::tempdir().unwrap();
    let files = [folder.path().join("known.toml")];
    let entry = "[[expect]]\ncase = 'x'\nstatus = 'fail'\nmessage = 'zeros'\nreason = 'old'";
    std::fs::write(&files[0], entry).unwrap();
    let judged = |reason| {
        let mut report = report("lab", &[("x", Fail, reason)]);
        Expectations::load(&files, ["x"])
            .unwrap()
            .record(&mut report);
        report
    };
    let regresses = |old: &Report, new| fails(old, new, FailOn::Regression);
    assert!(!regresses(
        &report("lab", &[("x", Pass, "")]),
        judged("zeros")
    ));
    assert!(regresses(&judged("zeros"), judged("shifted")));
    assert!(!regresses(
        &judged("zeros"),
        report("lab", &[("x", Fail, "zeros")])
    ));
}

#[test]
fn a_series_that_hangs_does_not_pass_for_fast() {
    let (old, mut new) = (copy(|_| 1.0, 0.02), copy(|_| 1.0, 0.02));
    new.benchmarks[0].series[0] = Series::missing("registered", Status::Timeout, "no answer");
    assert!(fails(&old, new.clone(), FailOn::Slowdown));
    assert!(fails(&old, new.clone(), FailOn::Regression));
    assert!(!fails(&new, new.clone(), FailOn::Regression));
}

#[test]
fn a_run_loses_only_what_it_was_asked_to_test() {
    let mut here = report("here", &[("x", Pass, ""), ("y", Pass, "")]);
    here.targets
        .extend(["ur:cuda:0", "ur:opencl:0"].map(|id| target(id, "here")));
    let mut there = report("there", &[("x", Pass, "")]);
    there.targets.push(target("ur:cuda:0", "there"));
    let mut new = report("here", &[("x", Pass, "")]);
    new.compare_part_with(&merge(&[&here, &there]), &|it| it.backend != "opencl");
    let changes = new.comparison.unwrap().changes;
    let changes = Vec::from_iter(changes.iter().map(|it| (it.kind, it.target.as_str())));
    assert_eq!(changes, [(LostTarget, "ur:cuda:0@here")]);
}

#[test]
fn a_new_build_is_a_change_unless_the_baseline_recorded_none() {
    let built = |ids: &[&str]| {
        let mut report = report("lab", &[("x", Pass, "")]);
        let build = |id: &&str| Build::new("libur_loader.so.0", BuildIdKind::BuildId, *id);
        report.targets[0].builds = ids.iter().map(build).collect();
        vec![report]
    };
    let mut lab = Lab::default();
    lab.merge(built(&[]));
    assert_eq!(lab.merge(built(&["aa"])), []);
    assert_eq!(
        lab.merge(built(&["bb"])),
        [(ChangedTarget, "libur_loader.so.0".to_owned())]
    );
}

#[test]
fn a_later_report_or_another_labs_is_no_baseline() {
    let at = |machine, device: &str, night| {
        let mut report = report(machine, &[]);
        report.runs[0].started = start_of(night);
        report.targets[0].device = device.into();
        report.targets.push(target("reference:soft:0", machine));
        report.targets[1].simulated = true;
        report
    };
    let check = |old| at("ours", "A770", 2).check_baseline(&old);
    assert!(matches!(
        check(at("ours", "A770", 3)),
        Err(BaselineError::Later { .. })
    ));
    let later = check(at("ours", "A770", 5)).unwrap_err().to_string();
    assert!(
        later.ends_with("later than these results by 3 days"),
        "{later}"
    );
    let foreign = check(at("theirs", "B580", 1)).unwrap_err().to_string();
    assert!(foreign.contains("it has B580 on theirs, "), "{foreign}");
    assert!(check(at("ours", "B580", 1)).is_ok());
    assert!(check(at("a hosted runner", "A770", 2)).is_ok());
}

#[test]
fn damaged_nights_are_refused() {
    let mut lab = Lab::default();
    for status in [Pass, Fail] {
        lab.merge(vec![
            report("lab", &[("x", status, "")]),
            copy(|_| 1.0, 0.0),
        ]);
    }
    for (place, value, message) in [
        ("records/x/marks", json!("pff"), "not as many"),
        ("trends/0/sizes/0/medians", json!([]), "not as many"),
        ("trends/0/sizes/0/medians/0", json!(-1), "not positive"),
        ("nights", json!([]), "an empty list"),
        ("target", json!("other"), "which it does not list"),
    ] {
        let mut json: Value = serde_json::from_slice(&to_json(lab.report())).unwrap();
        *json.pointer_mut(&format!("/nights/0/{place}")).unwrap() = value;
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, json.to_string()).unwrap();
        let error = Report::read(file.path()).unwrap_err().to_string();
        assert!(
            error.contains("damaged") && error.contains(message),
            "{error}"
        );
    }
}

#[test]
fn a_report_of_the_first_release_is_a_first_night() {
    let released = concat!(
        env!("CARGO_MANIFEST_DIR"),
        "/../ci/promises/released/fd0e953/report.json"
    );
    let old = Report::merge(&[released.into()], None).unwrap();
    let mut new = old.clone();
    new.runs.iter_mut().for_each(|run| run.started += DAY);
    let broken = new.results.iter_mut().find(|it| it.status == Pass).unwrap();
    broken.status = Fail;
    let case = broken.case.clone();
    new.check_baseline(&old).unwrap();
    new.compare_with(&old);
    let changes = &new.comparison.as_ref().unwrap().changes;
    assert_eq!(
        Vec::from_iter(changes.iter().map(|it| (it.kind, &it.subject))),
        [(NewFailure, &case)]
    );
    assert!(terminal::summary(&new, Style::Plain).contains(&format!("Failing since\n  {case}")));
}

/// The expectation file that `before` becomes after a night of `x` for each letter.
fn updated(before: &str, letters: &str) -> String {
    let mut lab = Lab::default();
    lab.follow(letters);
    let folder = tempfile::tempdir().unwrap();
    let files = [folder.path().join("known.toml")];
    std::fs::write(&files[0], before).unwrap();
    let mut report = lab.report().clone();
    let mut expectations = Expectations::load(&files, ["x", "steady"]).unwrap();
    expectations.update(&mut report).unwrap();
    assert!(report.is_as_expected());
    assert_eq!(expectations.update(&mut report).unwrap(), [""; 0]);
    std::fs::read_to_string(&files[0]).unwrap()
}

#[test]
fn an_update_records_a_flake_as_one_whichever_way_it_went_tonight() {
    let entry = |status| format!("[[expect]]\ncase = 'x'\nstatus = {status}\nreason = 'a race'\n");
    for letters in ["pfpfp", "pfpfpf"] {
        let added = updated("", letters);
        assert!(
            added.contains("status = \"flaky\"") && added.contains("% of nights"),
            "{added}"
        );
        assert_eq!(updated(&entry("'fail'"), letters), entry("\"flaky\""));
        assert_eq!(
            updated(&entry("['pass', 'fail']"), letters),
            entry("['pass', 'fail']")
        );
    }
    assert_eq!(
        updated(&entry("'crash'"), "pcpcp"),
        entry("[\"pass\", \"crash\"]")
    );
    assert_eq!(
        updated(&entry("'fail'"), "pfpcp"),
        entry("[\"crash\", \"flaky\"]")
    );
    assert_eq!(updated(&entry("'fail'"), "fffp"), "");

    let flaky = entry("'flaky'");
    assert_eq!(updated(&flaky, &"p".repeat(29)), flaky);
    assert_eq!(updated(&flaky, &format!("f{}", "p".repeat(29))), flaky);
    assert_eq!(updated(&flaky, &format!("f{}", "p".repeat(30))), "");
}
