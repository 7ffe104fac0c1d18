//! Runs one case or job in a session, and says how it went.

use std::any::Any;
use std::panic::{self, AssertUnwindSafe};

use memcts_fixtures::{Device, Failure, Observation, Outcome, Session, Skip};
use memcts_reports::{Connection, Diagnosis, Strip};

use super::protocol::{Attachments, Done, End};

/// The kind of attachment that is a cell of the connection matrix.
const CONNECTION: &str = "connection";

/// Runs a case, and once more if it skipped after a gate gave up. A busy or suspended machine can
/// make a gate do so once, while a runtime that blocks does it again.
pub(super) fn perform_case(
    session: &Session,
    seed: u64,
    body: impl Fn(&Device) -> Outcome<Option<Observation>>,
) -> Done {
    let done = perform(session, seed, &body);
    let is_skip = matches!(done.end, End::Skipped(..));
    if is_skip && done.healthy && session.gate_gave_up() {
        return perform(session, seed, &body);
    }
    done
}

pub(super) fn perform(
    session: &Session,
    seed: u64,
    body: impl FnOnce(&Device) -> Outcome<Option<Observation>>,
) -> Done {
    super::last_words::renew();
    let device = session.begin(seed);
    let outcome = panic::catch_unwind(AssertUnwindSafe(|| body(&device)));
    let outcome = outcome.unwrap_or_else(|payload| Err(panicked(&*payload)));
    let outcome = session.judge(outcome);
    let mut attachments = Attachments::new();
    for it in device.take_attachments() {
        attachments.entry(it.kind).or_default().push(it.value);
    }
    let connections = connections(attachments.remove(CONNECTION).unwrap_or_default());
    drop(device);
    let tidied = session.end();
    let outcome = match (
        outcome,
        tidied.and(connections.as_ref().map_err(Clone::clone)),
    ) {
        (Err(failure), _) if !failure.is_skip() => Err(failure),
        (_, Err(failure)) => Err(failure),
        (outcome, Ok(_)) => outcome,
    };

    let (end, diagnosis) = match outcome.inspect_err(memcts_fixtures::recorder::failed) {
        Err(failure) => match failure.skip_cause() {
            Some(skip) => (End::Skipped(skip, failure.found), None),
            None => (
                End::Failed(failure.found.clone()),
                Some(diagnose(failure, session)),
            ),
        },
        Ok(Some(observation)) => (End::Observed(observation.0), None),
        Ok(None) => (End::Held, None),
    };
    // What a driver printed with C's stdio belongs to this case.
    // SAFETY: flushing every stream is always allowed.
    unsafe { libc::fflush(std::ptr::null_mut()) };
    // A new worker starts with less, so the next case may have room.
    let ran_short = matches!(end, End::Skipped(Skip::ShortOf(_), _));
    Done {
        // After a failure the worker is replaced anyway, and asking a lost device may hang.
        healthy: !end.is_bad() && !ran_short && session.is_healthy(),
        end,
        diagnosis,
        connections: connections.unwrap_or_default(),
        attachments,
    }
}

fn panicked(payload: &(dyn Any + Send)) -> Failure {
    let owned = payload.downcast_ref::<String>().map(String::as_str);
    let message = owned.or(payload.downcast_ref::<&str>().copied());
    let mut failure = Failure::new(format!(
        "the case panicked: {}",
        message.unwrap_or("no message")
    ));
    // The place of the panic is in the worker's output.
    failure.location = None;
    failure
}

fn connections(cells: Vec<serde_json::Value>) -> Outcome<Vec<Connection>> {
    let cells: Result<_, _> = cells.into_iter().map(serde_json::from_value).collect();
    cells
        .map_err(|error| Failure::new(format!("the case attached a malformed connection: {error}")))
}

fn diagnose(failure: Failure, session: &Session) -> Diagnosis {
    let mut diagnosis = Diagnosis::default();
    diagnosis.first = failure.first;
    diagnosis.strip = failure.strip.map(|wrong_percent| Strip {
        bytes: failure.strip_bytes as u64,
        wrong_percent,
    });
    diagnosis.location = failure
        .location
        .map(|at| format!("{}:{}", at.file(), at.line()));
    diagnosis.calls = session.recent_calls();
    diagnosis
}
