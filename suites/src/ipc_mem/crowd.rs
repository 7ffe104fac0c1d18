//! More allocations at once than a small table holds.

use super::rules::*;
use crate::prelude::*;

/// Forty allocations are exported and open together, and each shows its own data.
#[case(rule = HANDLE_NAMES_ITS_ALLOCATION, needs = [IpcMem])]
fn many_handles_are_out_at_once(gpu: &Device, importer: &Peer) -> Outcome {
    let mut crowd = Vec::new();
    for _ in 0..40 {
        let pattern = gpu.pattern();
        let shared = gpu.share_usm(Size::PAGE, pattern)?;
        let view = importer.open_usm(&shared.export, Size::PAGE)?;
        // The view comes first, to be closed before its memory is freed.
        crowd.push((view, shared, pattern));
    }

    crowd
        .iter()
        .try_for_each(|(view, _, pattern)| importer.kernel_sees(view, *pattern))
}
