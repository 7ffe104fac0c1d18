//! The calls that register and import host memory: their errors, queries and resources.

use super::host_data::{Register, Unregister, registered};
use crate::kit::*;

faults!(
    /// Allocation info fails on a registered pointer.
    #[needs("host-register")]
    #[breaks("import.register-info")]
    #[source(source::ALLOCATION_INFO)]
    fn registered_info_fails(layer: &mut Layer) {
        let registered = registered(layer);
        layer.answer(INVALID_VALUE, move |_, call: urUSMGetMemAllocInfo| {
            registered.hold(call.pMem)
        });
    }

    /// Allocation info knows a registered range only by its first byte.
    #[needs("host-register")]
    #[breaks("import.register-info")]
    fn interior_pointer_is_unknown(layer: &mut Layer) {
        let registered = registered(layer);
        layer.falsify(
            UR_USM_ALLOC_INFO_TYPE,
            move |query: urUSMGetMemAllocInfo, kind| {
                if registered.hold(query.pMem) && !registered.has(query.pMem as usize) {
                    *kind = UR_USM_TYPE_UNKNOWN;
                }
            },
        );
    }

    /// Allocation info still reports a pointer as host USM after it has been unregistered.
    #[needs("host-register")]
    #[breaks("import.register-info")]
    fn unregistered_pointer_is_known(layer: &mut Layer) {
        let latest = Ledger::new();
        layer.after(move |_, call: Unregister| _ = latest.set((), call.pHostMem as usize));
        layer.falsify(
            UR_USM_ALLOC_INFO_TYPE,
            move |query: urUSMGetMemAllocInfo, kind| {
                if latest.get(()) == Some(query.pMem as usize) {
                    *kind = UR_USM_TYPE_HOST;
                }
            },
        );
    }

    /// The range that was last unregistered cannot be registered again.
    #[needs("host-register")]
    #[breaks("import.release-forgets")]
    fn no_register_after_unregister(layer: &mut Layer) {
        let latest = Ledger::new();
        layer.after(move |_, call: Unregister| _ = latest.set((), call.pHostMem as usize));
        layer.answer(INVALID_VALUE, move |_, call: Register| {
            latest.take(()) == Some(call.pHostMem as usize)
        });
    }

    /// Register accepts a size that is not a whole number of pages.
    #[needs("host-register")]
    #[breaks("import.register-size")]
    #[source(source::REGISTER_ERRORS)]
    fn register_accepts_unaligned_size(layer: &mut Layer) {
        layer.before(|_, call: &mut Register| {
            call.size = call
                .size
                .checked_next_multiple_of(page_size())
                .unwrap_or(call.size);
        });
    }

    /// Register reports an unaligned pointer as out of memory.
    #[needs("host-register")]
    #[breaks("import.register-range")]
    #[source(source::REGISTER_ERRORS)]
    fn unaligned_pointer_is_out_of_memory(layer: &mut Layer) {
        layer.answer(OUT_OF_HOST_MEMORY, |_, call: Register| {
            !call.pHostMem.addr().is_multiple_of(page_size())
        });
    }

    /// Register accepts a range that wraps round the address space.
    #[needs("host-register")]
    #[breaks("import.register-range")]
    #[source(source::REGISTER_ERRORS)]
    fn register_accepts_wrapping_range(layer: &mut Layer) {
        layer.answer(SUCCESS, |_, call: Register| {
            call.pHostMem.addr().checked_add(call.size).is_none()
        });
    }

    /// Register accepts size zero.
    #[needs("host-register")]
    #[breaks("import.validated-arguments")]
    fn register_accepts_size_zero(layer: &mut Layer) {
        layer.answer(SUCCESS, |_, call: Register| call.size == 0);
    }

    /// Register ignores flags that it does not know.
    #[needs("host-register")]
    #[breaks("import.validated-arguments")]
    fn register_ignores_unknown_flags(layer: &mut Layer) {
        layer.before(|_, call: &mut Register| {
            if call.has(UR_EXP_USM_HOST_ALLOC_REGISTER_FLAGS_MASK) {
                call.pProperties = null();
            }
        });
    }

    /// Register and Unregister report a null pointer as an invalid value.
    #[needs("host-register")]
    #[breaks("import.validated-arguments")]
    fn register_misreports_null(layer: &mut Layer) {
        layer.misreport::<Register>(INVALID_NULL_POINTER, INVALID_VALUE);
        layer.misreport::<Unregister>(INVALID_NULL_POINTER, INVALID_VALUE);
    }

    /// Unregister accepts a pointer that was never registered.
    #[needs("host-register")]
    #[breaks("import.unregister-unknown")]
    fn unregister_accepts_unknown(layer: &mut Layer) {
        layer.misreport::<Unregister>(INVALID_VALUE, SUCCESS);
    }

    /// Unregister accepts host USM, which it did not register.
    #[needs("host-register", "host-usm")]
    #[breaks("import.unregister-unknown")]
    fn unregister_accepts_host_usm(layer: &mut Layer) {
        let host = layer.allocated(|call: urUSMHostAlloc| call.size);
        layer.answer(SUCCESS, move |_, call: Unregister| host.hold(call.pHostMem));
    }

    /// Import and Release accept a null pointer.
    #[needs("usm-import")]
    #[breaks("import.validated-arguments")]
    fn import_accepts_null(layer: &mut Layer) {
        layer.misreport::<urUSMImportExp>(INVALID_NULL_POINTER, SUCCESS);
        layer.misreport::<urUSMReleaseExp>(INVALID_NULL_POINTER, SUCCESS);
    }

    /// Registering leaks a mapping.
    #[needs("host-register")]
    #[breaks("import.no-leak")]
    fn register_leaks_mapping(layer: &mut Layer) {
        layer.after(|_, _: Register| leak_mapping());
    }

    /// Importing leaks its record of the range.
    #[needs("usm-import")]
    #[breaks("import.no-leak")]
    fn import_leaks_heap(layer: &mut Layer) {
        layer.after(|_, _: urUSMImportExp| leak_heap(RECORD));
    }

    /// Threads that register or import at once crash.
    #[needs("host-register")]
    #[breaks("import.threads")]
    fn registrations_race(layer: &mut Layer) {
        let table = Unlocked::new();
        layer.before(move |_, _: &mut Register| table.touch(segfault));
        layer.before(move |_, _: &mut urUSMImportExp| table.touch(segfault));
    }

    /// A registration that is refused leaks its record of the range.
    #[needs("host-register")]
    #[breaks("import.no-leak")]
    fn refused_register_leaks(layer: &mut Layer) {
        layer.amend(|_, _: Register, result| {
            if result != SUCCESS {
                leak_heap(RECORD);
            }
            result
        });
    }
);
