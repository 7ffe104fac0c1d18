//! Prefetch and advice. Both are commands for any memory, and reach the backend only for shared USM.

use memcts_backend::{Advice, Destination, UsmKind};

use super::prelude::*;
use crate::lane::Lane;

/// The advice that backends know. UR lets the rest be ignored.
const ADVICE: [(ur_usm_advice_flags_t, Advice); 4] = [
    (UR_USM_ADVICE_FLAG_SET_READ_MOSTLY, Advice::SetReadMostly),
    (
        UR_USM_ADVICE_FLAG_CLEAR_READ_MOSTLY,
        Advice::ClearReadMostly,
    ),
    (
        UR_USM_ADVICE_FLAG_SET_PREFERRED_LOCATION,
        Advice::SetPreferredLocation,
    ),
    (
        UR_USM_ADVICE_FLAG_CLEAR_PREFERRED_LOCATION,
        Advice::ClearPreferredLocation,
    ),
];

fn hint(
    command: Command<'_>,
    address: usize,
    size: usize,
    give: impl FnOnce(&Lane<'_>) -> Result,
) -> Result {
    let touched = command.queue.context.regions.access(address, size)?;
    let is_shared = matches!(
        touched.0.as_ref().and_then(|it| it.usm),
        Some(UsmKind::Shared(_))
    );
    let enqueued = command.run(|lane| if is_shared { give(lane) } else { Ok(()) })?;
    touched.by(&enqueued.ticket);
    Ok(())
}

pub fn urEnqueueUSMPrefetch(
    queue: Ref<Queue>,
    Address(address): Address,
    size: usize,
    flags: ur_usm_migration_flags_t,
    events: Events,
) -> Result {
    ensure_known(flags, UR_USM_MIGRATION_FLAGS_MASK)?;
    let to = match has(flags, UR_USM_MIGRATION_FLAG_DEVICE_TO_HOST) {
        true => Destination::Host,
        false => Destination::Device,
    };
    let command = Command::new(&queue, UR_COMMAND_USM_PREFETCH, events)?;
    hint(command, address, size, |lane| {
        Ok(lane.prefetch(address, size, to)?)
    })
}

pub fn urEnqueueUSMAdvise(
    queue: Ref<Queue>,
    Address(address): Address,
    size: usize,
    flags: ur_usm_advice_flags_t,
    event: Option<Out<ur_event_handle_t>>,
) -> Result {
    ensure_known(flags, UR_USM_ADVICE_FLAGS_MASK)?;
    let command = Command::unwaiting(&queue, UR_COMMAND_USM_ADVISE, event);
    hint(command, address, size, |lane| {
        let mut given = ADVICE.iter().filter(|(flag, _)| has(flags, *flag));
        Ok(given.try_for_each(|&(_, advice)| lane.advise(address, size, advice))?)
    })
}
