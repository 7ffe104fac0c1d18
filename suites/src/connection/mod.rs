//! How memory placed on one endpoint, a device in a context, reaches another: as it is (UNIFIED),
//! by a direct copy (MIGRATABLE), or only through the host (NONE).
//!
//! A library with our extension declares each class. For any other it is derived from what UR
//! promises. A failure names its endpoints as `device context`, where the context is the device's
//! `own`, a `second` one of its own, or the `joint` one of all the devices of its platform.

mod claims;
mod context_copy;
mod context_wide;
mod describes;
mod errors;
mod loader;
mod matrix;
mod migration;
mod misuse;
mod native;
mod objects;
mod peer_access;
pub(crate) mod rules;
mod unpromised;

use crate::prelude::*;

/// The pairs of this relation around the target in which both endpoints have memory of `kind`.
pub(crate) fn pairs_with(gpu: &Device, pairing: Pairing, kind: MemoryKind) -> Outcome<Vec<Pair>> {
    let mut pairs = gpu.pairs(pairing)?;
    pairs.retain(|pair| pair.supports(kind));
    Ok(pairs)
}

/// A poisoned object on each endpoint of `pair`: the source, and then the target.
fn objects(pair: &Pair, kind: MemoryKind, size: Size) -> Outcome<(Object, Object)> {
    Ok((pair.from.place(kind, size)?, pair.to.place(kind, size)?))
}

/// The peer links around the target that do not also run the other way.
fn one_way_links(gpu: &Device) -> Outcome<Vec<Pair>> {
    let mut one_way = Vec::new();
    for link in gpu.peer_links()? {
        if !link.reversed().is_peer_link()? {
            one_way.push(link);
        }
    }
    Ok(one_way)
}
