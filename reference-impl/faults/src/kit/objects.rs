//! Reaching the data of a physical memory object.

use super::*;

type Object = ur_physical_mem_handle_t;

pub fn size_of_object(ur: &dyn Api, object: Object) -> usize {
    // SAFETY: the hook's caller vouches for the object, and a size is a `usize`.
    unsafe { ask!(ur.urPhysicalMemGetInfo(object, UR_PHYSICAL_MEM_INFO_SIZE) as usize) }
}

/// Does `work` on a mapping of the whole object.
pub fn while_mapped(ur: &dyn Api, object: Object, work: impl FnOnce(Place, Range)) {
    let (size, mut start) = (size_of_object(ur, object), null_mut());
    // SAFETY: the hook's caller vouches for the object, and the range is ours until it is freed.
    unsafe {
        let context = ask!(
            ur.urPhysicalMemGetInfo(object, UR_PHYSICAL_MEM_INFO_CONTEXT) as ur_context_handle_t
        );
        let device = ask!(
            ur.urPhysicalMemGetInfo(object, UR_PHYSICAL_MEM_INFO_DEVICE) as ur_device_handle_t
        );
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

pub fn scrub_object(ur: &dyn Api, object: Object) {
    // SAFETY: the range is mapped for writing.
    while_mapped(ur, object, |place, range| unsafe { place.scrub(ur, range) });
}
