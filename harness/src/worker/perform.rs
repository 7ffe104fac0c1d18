//! Runs one case or job in a session, and says how it went.

use std::any::Any;
use std::panic::{self, AssertUnwindSafe};

use memcts_fixtures::{Attachment, Device, Failure, FailureKind, Observation, Outcome, Session};
use memcts_reports::{Connection, Diagnosis, Strip};

use super::protocol::{Done, End};

/// The kind of attachment that is a cell of the connection matrix.
const CONNECTION: &str = "connection";

pub(super) fn perform(
    session: &Session,
    seed: u64,
    body: impl FnOnce(&Device) -> Outcome<Option<Observation>>,
) -> Done {
    super::last_words::renew();
    let device = session.begin(seed);
    let outcome = panic::catch_unwind(AssertUnwindSafe(|| body(&device)));
    let outcome = outcome.unwrap_or_else(|payload| Err(panicked(&*payload)));
    let connections = connections(device.take_attachments());
    drop(device);
    let tidied = session.end();
    let outcome = match (
        outcome,
        tidied.and(connections.as_ref().map_err(Clone::clone)),
    ) {
        (Err(failure), _) if failure.kind != FailureKind::Skipped => Err(failure),
        (_, Err(failure)) => Err(failure),
        (outcome, Ok(_)) => outcome,
    };

    let (end, diagnosis) = match outcome {
        Err(failure) if failure.kind == FailureKind::Skipped => (End::Skipped(failure.found), None),
        Err(failure) => (
            End::Failed(failure.found.clone()),
            Some(diagnose(failure, session)),
        ),
        Ok(Some(observation)) => (End::Observed(observation.0), None),
        Ok(None) => (End::Held, None),
    };
    // What a driver printed with C's stdio belongs to this case.
    // SAFETY: flushing every stream is always allowed.
    unsafe { libc::fflush(std::ptr::null_mut()) };
    Done {
        // After a failure the worker is replaced anyway, and asking a lost device may hang.
        healthy: !end.is_bad() && session.is_healthy(),
        end,
        diagnosis,
        connections: connections.unwrap_or_default(),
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

fn connections(attachments: Vec<Attachment>) -> Outcome<Vec<Connection>> {
    let cells = attachments
        .into_iter()
        .filter(|attachment| attachment.kind == CONNECTION);
    let cells = cells.map(|cell| serde_json::from_value(cell.value));
    let cells: Result<_, _> = cells.collect();
    cells
        .map_err(|error| Failure::new(format!("the case attached a malformed connection: {error}")))
}

fn diagnose(failure: Failure, session: &Session) -> Diagnosis {
    let mut diagnosis = Diagnosis::default();
    diagnosis.first = failure.first;
    diagnosis.strip = failure.strip.map(|wrong_percent| Strip {
        bytes: 0,
        wrong_percent,
    });
    diagnosis.location = failure
        .location
        .map(|at| format!("{}:{}", at.file(), at.line()));
    diagnosis.calls = session.recent_calls();
    diagnosis
}
