//! More objects at once than a small table holds.

use super::rules::*;
use crate::prelude::*;

/// Forty objects are exported before any is opened, and each opens as itself.
#[case(rule = HANDLE_NAMES_ITS_OBJECT, needs = [IpcPhysMem])]
fn many_handles_are_out_at_once(gpu: &Device, importer: &Peer) -> Outcome {
    let patterns: [_; 40] = std::array::from_fn(|_| gpu.pattern());
    let shared = patterns
        .iter()
        .map(|&pattern| gpu.share_phys_mem(Size::PAGE, pattern));
    let shared = shared.collect::<Outcome<Vec<_>>>()?;

    let opened = shared
        .iter()
        .map(|shared| importer.open_phys_mem(&shared.export));
    let opened = opened.collect::<Outcome<Vec<_>>>()?;

    opened
        .iter()
        .zip(patterns)
        .try_for_each(|(memory, pattern)| importer.kernel_sees(&memory.map()?, pattern))
}
