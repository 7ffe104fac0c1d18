//! What a kernel sees of host memory, and what becomes of the host's data.

use crate::kit::*;

pub(super) type Register = urUSMHostAllocRegisterExp;
pub(super) type Unregister = urUSMHostAllocUnregisterExp;

faults!(
    /// A kernel reads only zeros from a registered range.
    #[needs("host-register")]
    #[breaks("import.register-visible", "import.register-zero-copy")]
    #[source(source::ZERO_IMPORT)]
    fn register_reads_zeros(layer: &mut Layer) {
        let registered = registered(layer);
        layer.show_kernels(registered, zeros);
    }

    /// A kernel reads zeros from a range whose pages were untouched when it was registered.
    #[needs("host-register")]
    #[breaks("import.register-visible")]
    fn untouched_pages_stay_zero(layer: &mut Layer) {
        let untouched = Ledger::new();
        layer.before(move |_, call: &mut Register| {
            untouched.set(call.pHostMem as usize, !is_resident(call.pHostMem));
        });
        let registered = registered(layer);
        layer.show_kernels(registered, move |range| {
            zeros(range).filter(|_| untouched.get(range.start) == Some(true))
        });
    }

    /// A kernel sees a registered range as the first launch found it.
    #[needs("host-register")]
    #[breaks("import.register-visible")]
    fn register_caches_first_launch(layer: &mut Layer) {
        let (registered, cache) = (registered(layer), Ledger::new());
        layer.after(move |_, call: Unregister| drop(cache.take(call.pHostMem as usize)));
        layer.show_kernels(registered, move |range| {
            let cached = cache.get(range.start);
            cache.first(range.start, read(range)?);
            cached
        });
    }

    /// What a kernel writes to a registered range never reaches the host.
    #[needs("host-register")]
    #[breaks("import.register-visible", "import.register-zero-copy")]
    fn register_loses_kernel_writes(layer: &mut Layer) {
        let registered = registered(layer);
        layer.show_kernels(registered, read);
    }

    /// Only the first 32 MiB of a registered range are mapped, and the rest reads as zeros.
    #[needs("host-register")]
    #[breaks("import.register-visible")]
    fn register_stops_at_32mib(layer: &mut Layer) {
        let registered = registered(layer);
        layer.show_kernels(registered, |range| {
            let mut seen = (range.size > 32 * MIB).then(|| read(range))??;
            seen[32 * MIB..].fill(0);
            Some(seen)
        });
    }

    /// A registered range of exactly one page reads as zeros.
    #[needs("host-register")]
    #[breaks("import.register-visible")]
    fn register_misses_single_page(layer: &mut Layer) {
        let registered = registered(layer);
        layer.show_kernels(registered, |range| {
            zeros(range).filter(|_| range.size == page_size())
        });
    }

    /// A kernel reads zeros from a registered range that is a shared or file-backed mapping.
    #[needs("host-register")]
    #[breaks("import.register-visible", "import.register-zero-copy")]
    fn file_mapping_reads_zeros(layer: &mut Layer) {
        let registered = registered(layer);
        layer.show_kernels(registered, |range| {
            zeros(range).filter(|_| is_file_backed(range.start))
        });
    }

    /// A kernel reads zeros from a range that was registered read-only.
    #[needs("host-register")]
    #[breaks("import.register-read-only")]
    fn read_only_reads_zeros(layer: &mut Layer) {
        let registered = registered(layer);
        layer.after(move |_, call: Register| {
            if !call.has(UR_EXP_USM_HOST_ALLOC_REGISTER_FLAG_READ_ONLY) {
                registered.take(call.pHostMem as usize);
            }
        });
        layer.show_kernels(registered, zeros);
    }

    /// A kernel that is given a pointer into a registered range gets the range's start.
    #[needs("host-register")]
    #[breaks("import.register-visible")]
    fn interior_pointer_loses_offset(layer: &mut Layer) {
        let registered = registered(layer);
        layer.instead(move |ur, launch: Launch| {
            let range = registered.around(launch.pointer()?)?;
            // SAFETY: the kernel starts lower in the same range, so it stays inside it.
            Some(unsafe { launch.send_on(ur, range.start) })
        });
    }

    /// Registering an address again shows kernels the pages that were there last time.
    #[needs("host-register")]
    #[breaks("import.release-forgets")]
    fn registration_cached_by_address(layer: &mut Layer) {
        let (registered, latest) = (registered(layer), Ledger::new());
        layer.before(move |_, call: &mut Unregister| {
            if let Some(range) = registered.around(call.pHostMem as usize) {
                latest.set((), (range, read(range)));
            }
        });
        layer.show_kernels(registered, move |range| {
            latest.get(()).filter(|(old, _)| *old == range)?.1
        });
    }

    /// Unregistering a range also unmaps the registered ranges beside it.
    #[needs("host-register")]
    #[breaks("import.ranges-independent")]
    fn unregister_unmaps_neighbour(layer: &mut Layer) {
        let (registered, unmapped) = (registered(layer), Ranges::new());
        layer.before(move |_, call: &mut Unregister| {
            let Some(range) = registered.around(call.pHostMem as usize) else {
                return;
            };
            unmapped.take(range.start);
            for address in [range.start - 1, range.start + range.size] {
                registered
                    .around(address)
                    .map(|next| unmapped.set(next.start, next.size));
            }
        });
        layer.show_kernels(unmapped, zeros);
    }

    /// Only the context's first device has a registered range mapped.
    #[needs("host-register", "second-device")]
    #[breaks("import.register-visible")]
    fn register_serves_one_device(layer: &mut Layer) {
        let (registered, first) = (registered(layer), layer.first_devices());
        layer.drop_commands(move |ur, launch: Launch| {
            let place = Place::of_queue(ur, launch.hQueue);
            let is_registered = launch
                .pointer()
                .is_some_and(|pointer| registered.hold(pointer as _));
            is_registered && first.get(place.context) != Some(place.device)
        });
    }

    /// Registering a range replaces its pages with new ones.
    #[needs("host-register")]
    #[breaks("import.data-survives", "import.usm-copies")]
    fn register_discards_data(layer: &mut Layer) {
        layer.after(|_, call: Register| {
            if !call.has(UR_EXP_USM_HOST_ALLOC_REGISTER_FLAG_READ_ONLY) {
                // SAFETY: the caller has just registered the range for writing.
                unsafe { call.pHostMem.write_bytes(0, call.size) };
            }
        });
    }

    /// Unregistering a range discards the host's data.
    #[needs("host-register")]
    #[breaks("import.data-survives")]
    fn unregister_discards_data(layer: &mut Layer) {
        let writable = Ranges::new();
        layer.after(move |_, call: Register| {
            if !call.has(UR_EXP_USM_HOST_ALLOC_REGISTER_FLAG_READ_ONLY) {
                writable.set(call.pHostMem as usize, call.size);
            }
        });
        layer.after(move |_, call: Unregister| {
            let size = writable.take(call.pHostMem as usize).unwrap_or(0);
            // SAFETY: the range was registered for writing until this call.
            unsafe { call.pHostMem.write_bytes(0, size) };
        });
    }

    /// Releasing an imported range discards the host's data.
    #[needs("usm-import")]
    #[breaks("import.data-survives")]
    fn release_discards_data(layer: &mut Layer) {
        let imported = imported(layer);
        layer.before(move |_, call: &mut urUSMReleaseExp| {
            let size = imported.get(call.pMem as usize).unwrap_or(0);
            // SAFETY: the range is still imported. If it is read-only, the crash is the planted bug.
            unsafe { call.pMem.write_bytes(0, size) };
        });
    }

    /// A kernel does not see what the host wrote to shared USM.
    #[needs("shared-usm")]
    #[breaks("import.usm-visible")]
    fn shared_usm_does_not_migrate(layer: &mut Layer) {
        let shared = layer.allocated(|call: urUSMSharedAlloc| call.size);
        layer.show_kernels(shared, zeros);
    }

    /// A kernel reads zeros from host USM of more than 1 MiB.
    #[needs("host-usm")]
    #[breaks("import.usm-visible")]
    fn large_host_usm_reads_zeros(layer: &mut Layer) {
        let host = layer.allocated(|call: urUSMHostAlloc| call.size);
        layer.show_kernels(host, |range| zeros(range).filter(|_| range.size > MIB));
    }

    /// A kernel on plain heap memory is silently not run, although the device has system USM.
    #[needs("system-usm")]
    #[breaks("import.system-visible")]
    fn system_usm_launch_dropped(layer: &mut Layer) {
        drop_launches_on_foreign_memory(layer);
    }

    /// A kernel on memory that Level Zero imported behind UR's back is silently not run.
    #[needs("native-import")]
    #[breaks("import.native-visible")]
    fn native_import_launch_dropped(layer: &mut Layer) {
        drop_launches_on_foreign_memory(layer);
    }

    /// A registered range is not resident for a kernel that reaches it through a stored pointer.
    #[needs("host-register")]
    #[breaks("import.register-visible")]
    fn registered_not_resident(layer: &mut Layer) {
        let registered = registered(layer);
        layer.drop_indirect_launches(move || registered.len() > 0);
    }

    /// The device maps 16 registered ranges at a time, and any more read as zeros.
    #[needs("host-register")]
    #[breaks("import.ranges-independent")]
    fn only_16_ranges_are_mapped(layer: &mut Layer) {
        let registered = registered(layer);
        layer.show_kernels(registered, move |range| {
            zeros(range).filter(|_| registered.len() > 16)
        });
    }

    /// Unregister does not give back its page table slot, so the 100th range reads as zeros.
    #[needs("host-register")]
    #[breaks("import.release-forgets", "import.no-leak")]
    fn page_table_slots_run_out(layer: &mut Layer) {
        let (registered, count) = (registered(layer), Ledger::new());
        layer.after(move |_, _: Register| _ = count.count(()));
        layer.show_kernels(registered, move |range| {
            zeros(range).filter(|_| count.get(()) >= Some(100))
        });
    }
);

pub(super) fn registered(layer: &mut Layer) -> Ranges {
    layer.ranges(
        |call: Register| Range::new(call.pHostMem, call.size),
        |call: Unregister| call.pHostMem,
    )
}

pub(super) fn imported(layer: &mut Layer) -> Ranges {
    layer.ranges(
        |call: urUSMImportExp| Range::new(call.pMem, call.size),
        |call: urUSMReleaseExp| call.pMem,
    )
}

impl Register {
    /// Whether the call has one of `flags`.
    pub(super) fn has(&self, flags: u32) -> bool {
        // SAFETY: the properties are the caller's, if there are any.
        unsafe { self.pProperties.as_ref() }.is_some_and(|it| it.flags & flags != 0)
    }
}

/// Foreign memory is host memory that UR neither allocated nor registered.
fn drop_launches_on_foreign_memory(layer: &mut Layer) {
    let known = [
        registered(layer),
        layer.allocated(|call: urUSMHostAlloc| call.size),
        layer.allocated(|call: urUSMSharedAlloc| call.size),
    ];
    layer.drop_commands(move |_, launch: Launch| {
        launch.pointer().is_some_and(|pointer| {
            is_readable(pointer) && !known.iter().any(|ranges| ranges.hold(pointer as _))
        })
    });
}
