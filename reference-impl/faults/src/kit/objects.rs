//! Reaching the data of a physical memory object. Each `object` is one that a hook's caller has
//! vouched for.

use super::*;

type Object = ur_physical_mem_handle_t;

pub fn size_of_object(ur: &dyn Api, object: Object) -> usize {
    // SAFETY: the object is live, and a size is a `usize`.
    unsafe { ask!(ur.urPhysicalMemGetInfo(object, UR_PHYSICAL_MEM_INFO_SIZE) as usize) }
}

pub fn scrub_object(ur: &dyn Api, object: Object) {
    // SAFETY: the range is mapped for writing.
    while_mapped(ur, object, |place, range| unsafe { place.scrub(ur, range) });
}

/// A new object, which can be exported, with the same data.
pub fn copy_of_object(ur: &dyn Api, object: Object) -> Object {
    let flags = UR_PHYSICAL_MEM_FLAG_ENABLE_IPC;
    let (mut copy, properties) = (
        Object::NULL,
        ur_physical_mem_properties_t {
            flags,
            ..Default::default()
        },
    );
    // SAFETY: both ranges are mapped, and have one size.
    while_mapped(ur, object, |place, from| unsafe {
        if ur.urPhysicalMemCreate(
            place.context,
            place.device,
            from.size,
            &properties,
            &mut copy,
        ) == SUCCESS
        {
            while_mapped(ur, copy, |_, to| place.copy(ur, from, to));
        }
    });
    copy
}

/// Does `work` on a mapping of the whole object.
fn while_mapped(ur: &dyn Api, object: Object, work: impl FnOnce(Place, Range)) {
    let (size, mut start) = (size_of_object(ur, object), null_mut());
    let (context, device) = (UR_PHYSICAL_MEM_INFO_CONTEXT, UR_PHYSICAL_MEM_INFO_DEVICE);
    // SAFETY: the object is live, and the range is ours until it is freed.
    unsafe {
        let context = ask!(ur.urPhysicalMemGetInfo(object, context) as ur_context_handle_t);
        let device = ask!(ur.urPhysicalMemGetInfo(object, device) as ur_device_handle_t);
        if ur.urVirtualMemReserve(context, null(), size, &mut start) != SUCCESS {
            return;
        }
        let access = UR_VIRTUAL_MEM_ACCESS_FLAG_READ_WRITE;
        if ur.urVirtualMemMap(context, start, size, object, 0, access) == SUCCESS {
            work(Place { context, device }, Range::new(start, size));
            ur.urVirtualMemUnmap(context, start, size);
        }
        ur.urVirtualMemFree(context, start, size);
    }
}
