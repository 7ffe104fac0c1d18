//! The case `process::shutdown`, which stands for the end of every worker and peer of a target.
//!
//! It belongs to no suite. Every run checks it on every target, whatever the filter and the shard,
//! but shows its result only if it fails or a filter gives its whole id.

use std::sync::LazyLock;

use memcts_fixtures::{Capability, Device, Outcome};
use memcts_reports::{CaseResult, Report};

use crate::case::Definition;
use crate::{Basis, Case, Rule};

const RULE: Rule = Rule::new(
    "process.clean-shutdown",
    Basis::Hygiene,
    "A process can release its contexts, devices and adapters, tear the loader down and exit, \
     without an error, a crash or a hang.",
    &[],
);

static DEFINITION: Definition = Definition {
    module: "memcts_harness::process",
    name: "shutdown",
    documentation: "Each worker and peer shuts the library down after its last case, and exits. \
                    When this case runs alone, a worker and a peer open the device and do only that.",
    file: file!(),
    line: line!(),
    expand: |_, _| {},
};

pub(crate) static SHUTDOWN: LazyLock<Case> = LazyLock::new(|| {
    let body = |gpu: &Device| open_a_peer(gpu).map(|()| None);
    DEFINITION.case(RULE, body).build()
});

/// The executor shuts the worker and the peer down afterwards.
fn open_a_peer(gpu: &Device) -> Outcome {
    match gpu.has(Capability::PeerProcess) {
        true => gpu.peer().map(drop),
        false => Ok(()),
    }
}

pub(super) fn is_shutdown(case: &Case) -> bool {
    case.id() == SHUTDOWN.id()
}

/// Adds the case and its rule to `report`, if `result` is the first that needs them.
pub(super) fn describe_if_needed(report: &mut Report, result: &CaseResult) {
    if result.rule == RULE.id() && report.rule(RULE.id()).is_none() {
        report.rules.push(RULE.describe());
        report.rules.sort_by(|a, b| a.id.cmp(&b.id));
        report.cases.retain(|case| case.id != SHUTDOWN.id());
        report.cases.push(SHUTDOWN.describe());
    }
}
