//! Peer access, and our connection query.

use memcts_backend::{Connection, MemoryKind};

use super::prelude::*;

pub fn urUsmP2PEnablePeerAccessExp(device: Ref<Device>, peer: Ref<Device>) -> Result {
    device.set_access(&peer, true)
}

pub fn urUsmP2PDisablePeerAccessExp(device: Ref<Device>, peer: Ref<Device>) -> Result {
    device.set_access(&peer, false)
}

pub fn urUsmP2PPeerAccessGetInfoExp(
    device: Ref<Device>,
    peer: Ref<Device>,
    query: ur_exp_peer_info_t,
    reply: Reply,
) -> Result {
    match query {
        UR_EXP_PEER_INFO_UR_PEER_ACCESS_SUPPORT => {
            reply.value(i32::from(device.can_access(&peer)?))
        }
        UR_EXP_PEER_INFO_UR_PEER_ATOMICS_SUPPORT => reply.value(0i32),
        _ => unanswered(query.name()),
    }
}

pub fn memctsGetConnection(
    from: Ref<Context>,
    from_device: Ref<Device>,
    to: Ref<Context>,
    to_device: Ref<Device>,
    kind: memcts_memory_kind_t,
    out: Out<memcts_connection_t>,
) -> Result {
    let kind = match kind {
        MEMCTS_MEMORY_KIND_BUFFER => MemoryKind::Buffer,
        MEMCTS_MEMORY_KIND_IMAGE => MemoryKind::Image,
        MEMCTS_MEMORY_KIND_DEVICE_USM => MemoryKind::DeviceUsm,
        _ => {
            return Err(Error::new(
                UR_RESULT_ERROR_INVALID_ENUMERATION,
                "the kind of memory is unknown",
            ));
        }
    };
    out.set(
        match from.connection(
            from.member(&from_device)?,
            &to,
            to.member(&to_device)?,
            kind,
        )? {
            Connection::None => MEMCTS_CONNECTION_NONE,
            Connection::Migratable => MEMCTS_CONNECTION_MIGRATABLE,
            Connection::Unified => MEMCTS_CONNECTION_UNIFIED,
        },
    )
}
