//! Merging shards and machines, and comparing reports.

use crate::common::{GPU, report, result, target};
use memcts_reports::Status::{Crash, Fail, Observed, Pass, Skip};
use memcts_reports::{ChangeKind, Expectations, Report, Shard, UnusedExpectation};

fn merge(parts: &[Report], machine: Option<&str>) -> Result<Report, String> {
    let folder = tempfile::tempdir().unwrap();
    let paths: Vec<_> = (0..parts.len())
        .map(|index| folder.path().join(format!("{index}.json")))
        .collect();
    for (part, path) in parts.iter().zip(&paths) {
        part.write_json(&mut std::fs::File::create(path).unwrap())
            .unwrap();
    }
    Report::merge(&paths, machine).map_err(|error| error.to_string())
}

fn shard(machine: &str, index: u32, count: u32) -> Report {
    let mut shard = report(machine, &[(&format!("case::{index}"), Pass, "")]);
    shard.runs[0].shard = Some(Shard { index, count });
    shard
}

fn ids(report: &Report) -> Vec<&str> {
    report
        .targets
        .iter()
        .map(|target| target.id.as_str())
        .collect()
}

fn changes(old: &Report, mut new: Report) -> Vec<(ChangeKind, String)> {
    new.compare_with(old);
    let changes = new.comparison.unwrap().changes.into_iter();
    changes
        .map(|change| (change.kind, change.subject))
        .collect()
}

#[test]
fn shards_in_any_order_give_the_whole_run() {
    let merged = merge(&[shard("a", 2, 2), shard("a", 1, 2)], None).unwrap();
    let whole = report("a", &[("case::1", Pass, ""), ("case::2", Pass, "")]);
    assert_eq!(
        (&merged.targets, &merged.results),
        (&whole.targets, &whole.results)
    );
    assert!(merged.is_as_expected());
}

#[test]
fn a_missing_shard_is_named_until_it_arrives() {
    let partial = merge(&[shard("a", 1, 3), shard("a", 3, 3)], None).unwrap();
    assert_eq!(partial.gaps, ["shard 2/3 of a is missing; run it again"]);
    assert!(!partial.is_as_expected());
    assert!(
        merge(&[partial, shard("a", 2, 3)], None)
            .unwrap()
            .is_as_expected()
    );
}

#[test]
fn one_machine_does_not_cover_for_another_unless_they_are_a_pool() {
    let parts = [shard("a", 1, 2), shard("b", 2, 2)];
    assert_eq!(merge(&parts, None).unwrap().gaps.len(), 2);
    let pool = merge(&parts, Some("pool")).unwrap();
    assert_eq!((ids(&pool), pool.gaps.len()), (vec![GPU], 0));
}

#[test]
fn an_interrupted_run_is_a_gap() {
    let mut cut = report("a", &[("x", Pass, "")]);
    cut.runs[0].interrupted = true;
    assert!(merge(&[cut], None).unwrap().gaps[0].contains("--resume"));
}

#[test]
fn equal_ids_of_other_machines_and_releases_stay_apart() {
    let mut older = report("a", &[("x", Skip, "old")]);
    older.targets[0].ur_release = "2025.2".into();
    let two = merge(
        &[
            report("a", &[("x", Pass, "")]),
            report("b", &[("x", Fail, "bad")]),
        ],
        None,
    )
    .unwrap();
    assert_eq!(ids(&two), [format!("{GPU}@a"), format!("{GPU}@b")]);
    let three = merge(&[two, older], None).unwrap();
    let results: Vec<_> = three
        .results
        .iter()
        .map(|result| (&result.target[GPU.len()..], result.status))
        .collect();
    assert_eq!(
        results,
        [("@a/2025.2", Skip), ("@a/2026.2", Pass), ("@b", Fail)]
    );
}

#[test]
fn a_result_given_twice_is_refused() {
    let error = merge(
        &[
            report("a", &[("x", Fail, "bad")]),
            report("a", &[("x", Pass, "")]),
        ],
        None,
    )
    .unwrap_err();
    assert!(
        error.contains("0.json and ") && error.contains("1.json both have a result for x"),
        "{error}"
    );
    assert!(merge(&[shard("a", 1, 2), shard("a", 1, 2)], None).is_err());
}

#[test]
fn what_every_shard_says_of_a_target_is_kept_once() {
    let mut parts = [shard("a", 1, 2), shard("a", 2, 2)];
    for part in &mut parts {
        part.results
            .push(result("require::ipc-event", GPU, Fail, "lacking"));
    }
    assert_eq!(merge(&parts, None).unwrap().tally().of(Fail), 1);
}

#[test]
fn an_expectation_is_unused_only_if_no_machine_used_it() {
    let machine = |name: &str, lines: &[u32]| {
        let mut report = report(name, &[]);
        report.runs[0].expectation_files = vec!["known.toml".into()];
        let unused = |line| UnusedExpectation {
            location: format!("known.toml:{line}"),
            selects: String::new(),
        };
        report.runs[0].unused_expectations = lines.iter().map(unused).collect();
        report
    };
    let merged = merge(&[machine("a", &[1, 9]), machine("b", &[9])], None).unwrap();
    let unused: Vec<_> = merged
        .unused_expectations()
        .iter()
        .map(|entry| &entry.location)
        .collect();
    assert_eq!(unused, ["known.toml:9"]);
}

#[test]
fn each_kind_of_change_is_found_worst_first() {
    let cases = [
        ("breaks", (Pass, ""), (Fail, "bad")),
        ("fixed", (Crash, "SIGSEGV"), (Pass, "")),
        ("hidden", (Fail, "bad"), (Skip, "gone")),
        ("moves", (Observed, "zeros"), (Observed, "visible")),
        ("runs", (Skip, "gone"), (Pass, "")),
        ("same", (Fail, "at 0x10"), (Fail, "at 0x20")),
        ("worse", (Fail, "bad"), (Crash, "SIGSEGV")),
    ];
    let mut old = report(
        "runner-1",
        &cases.map(|(case, (status, reason), _)| (case, status, reason)),
    );
    let mut new = report(
        "runner-2",
        &cases.map(|(case, _, (status, reason))| (case, status, reason)),
    );
    old.results.push(result("dropped", GPU, Pass, ""));
    old.targets[0].capabilities.insert("ipc-event".into());
    old.targets.push(target("ur:cuda:0", "runner-1"));
    new.targets[0].driver = "1.11".into();
    let expected = [
        (ChangeKind::NewFailure, "breaks"),
        (ChangeKind::LostTarget, "Intel(R) Graphics [0x56a0]"),
        (ChangeKind::LostCapability, "ipc-event"),
        (ChangeKind::NewSkip, "hidden"),
        (ChangeKind::LostResult, "dropped"),
        (ChangeKind::ChangedFailure, "worse"),
        (ChangeKind::ChangedObservation, "moves"),
        (ChangeKind::Fix, "fixed"),
        (ChangeKind::NoLongerSkipped, "runs"),
        (ChangeKind::ChangedTarget, "driver"),
    ];
    assert_eq!(
        changes(&old, new),
        expected.map(|(kind, subject)| (kind, subject.to_owned()))
    );
    assert_eq!(changes(&old, old.clone()), []);
}

#[test]
fn targets_are_compared_on_their_own_machine() {
    let (good, bad) = (
        report("a", &[("x", Pass, "")]),
        report("b", &[("x", Fail, "bad")]),
    );
    let old = merge(&[good, bad.clone()], None).unwrap();
    let kinds: Vec<_> = changes(&old, bad)
        .into_iter()
        .map(|(kind, _)| kind)
        .collect();
    assert_eq!(kinds, [ChangeKind::LostTarget]);
}

#[test]
fn a_required_machine_is_missing_until_a_case_ran_on_it() {
    let mut first = merge(&[report("a", &[("x", Pass, "")])], None).unwrap();
    first.require_machines(&["a".into(), "b".into()]);
    let gaps = |more: &[Report], pool| {
        merge(&[std::slice::from_ref(&first), more].concat(), pool)
            .unwrap()
            .gaps
    };
    for pool in [None, Some("pool")] {
        assert_eq!(
            gaps(&[], pool),
            ["there is no report from b; see the log of its run"]
        );
        assert_eq!(gaps(&[report("b", &[("y", Pass, "")])], pool), [""; 0]);
    }
    // The report of `memcts bench` has no result.
    assert!(gaps(&[report("b", &[])], None)[0].starts_with("no case ran in the reports from b"));
}

#[test]
fn a_known_failure_that_is_no_longer_known_has_changed() {
    let folder = tempfile::tempdir().unwrap();
    let files = [folder.path().join("known.toml")];
    let entry = "[[expect]]\ncase = 'x'\nstatus = 'fail'\nmessage = 'zeros'\nreason = 'old'";
    std::fs::write(&files[0], entry).unwrap();
    let judged = |reason| {
        let mut report = report("a", &[("x", Fail, reason)]);
        Expectations::load(&files, ["x"])
            .unwrap()
            .record(&mut report);
        report
    };
    assert_eq!(changes(&judged("zeros"), judged("more zeros")), []);
    assert_eq!(
        changes(&judged("zeros"), judged("shifted")),
        [(ChangeKind::ChangedFailure, "x".to_owned())]
    );
}

#[test]
fn a_report_that_records_no_setup_merges_with_any_and_hides_no_difference() {
    let set_up = |case, options: &str| {
        let mut report = report("a", &[(case, Pass, "")]);
        report.targets[0].setup = Some([("--abi".to_owned(), options.to_owned())].into());
        report
    };
    let merged = merge(
        &[report("a", &[("old", Pass, "")]), set_up("x", "2026.1")],
        None,
    );
    let error = merge(&[merged.unwrap(), set_up("y", "2026.2")], None).unwrap_err();
    assert!(
        error.contains("differ in --abi: 2026.1 against 2026.2"),
        "{error}"
    );
}
