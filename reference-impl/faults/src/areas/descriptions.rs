//! What adapters, platforms, devices and their objects say of themselves.

use crate::kit::*;

faults!(
    /// An adapter answers the first query for its backend, and stores nothing for later ones.
    #[needs()]
    #[breaks("connection.self-description")]
    fn adapter_names_backend_once(layer: &mut Layer) {
        // The first answer is true, because a worker finds its target by it.
        let asked = Ledger::new();
        layer.answer(SUCCESS, move |_, query: urAdapterGetInfo| {
            query.propName == UR_ADAPTER_INFO_BACKEND
                && !query.pPropValue.is_null()
                && asked.count(query.hAdapter) > 1
        });
    }

    /// A platform's version is empty.
    #[needs()]
    #[breaks("connection.self-description")]
    fn platform_has_no_version(layer: &mut Layer) {
        layer.resize::<urPlatformGetInfo>(UR_PLATFORM_INFO_VERSION, 1);
    }

    /// Asking for a platform's native handle succeeds, and stores nothing.
    #[needs()]
    #[breaks("connection.self-description")]
    fn native_platform_is_not_stored(layer: &mut Layer) {
        layer.answer(SUCCESS, |_, _: urPlatformGetNativeHandle| true);
    }

    /// A platform lists all its devices, whatever type is asked for.
    #[needs()]
    #[breaks("connection.self-description")]
    fn device_list_ignores_type(layer: &mut Layer) {
        layer.before(|_, call: &mut urDeviceGet| call.DeviceType = UR_DEVICE_TYPE_ALL);
    }

    /// A device says that its largest work-group size is a 32-bit number.
    #[needs()]
    #[breaks("connection.self-description")]
    fn work_group_limit_is_narrow(layer: &mut Layer) {
        layer.resize::<urDeviceGetInfo>(UR_DEVICE_INFO_MAX_WORK_GROUP_SIZE, size_of::<u32>());
    }

    /// A context lists its first device in place of each of the others.
    #[needs("second-device")]
    #[breaks("connection.self-description")]
    fn context_repeats_first_device(layer: &mut Layer) {
        layer.after(|_, query: urContextGetInfo| {
            if query.propName == UR_CONTEXT_INFO_DEVICES && !query.pPropValue.is_null() {
                let devices = query.pPropValue.cast::<ur_device_handle_t>();
                for index in 1..query.propSize / size_of::<ur_device_handle_t>() {
                    // SAFETY: the caller gave room for this many devices.
                    unsafe { *devices.add(index) = *devices };
                }
            }
        });
    }

    /// A context's reference count is always given as 1.
    #[needs()]
    #[breaks("connection.self-description")]
    fn context_count_is_always_one(layer: &mut Layer) {
        let query = UR_CONTEXT_INFO_REFERENCE_COUNT;
        layer.falsify(query, |_: urContextGetInfo, count| *count = 1_u32);
    }

    /// A queue names no device.
    #[needs()]
    #[breaks("connection.self-description")]
    fn queue_has_no_device(layer: &mut Layer) {
        layer.falsify(UR_QUEUE_INFO_DEVICE, |_: urQueueGetInfo, device| {
            *device = ur_device_handle_t::NULL;
        });
    }

    /// A buffer names no context.
    #[needs()]
    #[breaks("connection.self-description")]
    fn buffer_has_no_context(layer: &mut Layer) {
        layer.falsify(UR_MEM_INFO_CONTEXT, |_: urMemGetInfo, context| {
            *context = ur_context_handle_t::NULL;
        });
    }
);
