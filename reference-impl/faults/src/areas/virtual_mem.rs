//! Physical memory and its mappings, inside one process.

use crate::kit::*;

type Object = ur_physical_mem_handle_t;
type Create = urPhysicalMemCreate;
type Map = urVirtualMemMap;

faults!(
    /// A mapping ignores its offset into the object.
    #[needs("virtual-memory", "partial-map")]
    #[breaks("phys-mem.map-shows-memory")]
    fn mapping_ignores_offset(layer: &mut Layer) {
        layer.before(|_, call: &mut Map| call.offset = 0);
    }

    /// Changing the access mode of a mapping that was made at an offset maps it again at offset 0.
    #[needs("virtual-memory", "partial-map")]
    #[breaks("phys-mem.access")]
    fn access_change_loses_offset(layer: &mut Layer) {
        let (alive, mapped) = mapped_objects(layer);
        let sizes = Ledger::new();
        layer.after(move |_, call: Map| {
            _ = sizes.set(call.pStart as usize, (call.offset > 0).then_some(call.size))
        });
        layer.after(move |ur, call: urVirtualMemSetAccess| {
            let (context, start) = (call.hContext, call.pStart);
            if let Some(size) = sizes.get(start as usize).flatten()
                && let Some(object) = mapped.get(start as usize).filter(|it| alive.has(*it))
            {
                // SAFETY: the caller's own mapping, of a lower part of the same live object.
                unsafe {
                    ur.urVirtualMemUnmap(context, start, size);
                    ur.urVirtualMemMap(context, start, size, object, 0, call.flags);
                }
            }
        });
    }

    /// Mapping an object wipes it, so aliases and later mappings lose the data.
    #[needs("virtual-memory")]
    #[breaks("phys-mem.remap")]
    fn mapping_wipes_object(layer: &mut Layer) {
        layer.after(|ur, call: Map| scrub_object(ur, call.hPhysicalMem));
    }

    /// A kernel reads zeros from mapped physical memory.
    #[needs("virtual-memory")]
    #[breaks("phys-mem.map-shows-memory")]
    fn mapping_reads_zeros(layer: &mut Layer) {
        let reserved = reservations(layer);
        layer.show_kernels(reserved, zeros);
    }

    /// Unmapping leaves the old object in the device's TLB, so the next mapping there is ignored.
    #[needs("virtual-memory")]
    #[breaks("phys-mem.remap")]
    fn remap_keeps_old_object(layer: &mut Layer) {
        let (alive, mapped) = (layer.ledger::<Object, ()>(), Ledger::new());
        layer.after(move |_, call: urVirtualMemFree| _ = mapped.take(call.pStart as usize));
        layer.before(move |_, call: &mut Map| {
            alive.add(call.hPhysicalMem);
            let (old, size) = mapped.first(call.pStart as usize, (call.hPhysicalMem, call.size));
            if alive.has(old) && size == call.size {
                call.hPhysicalMem = old;
            }
        });
    }

    /// Every mapping in a reserved range gets the object that was mapped there first.
    #[needs("virtual-memory")]
    #[breaks("phys-mem.map-shows-memory")]
    fn range_holds_one_object(layer: &mut Layer) {
        let (reserved, first) = (reservations(layer), Ledger::new());
        layer.after(move |_, call: urVirtualMemUnmap| {
            reserved
                .around(call.pStart as usize)
                .map(|range| first.take(range.start));
        });
        layer.before(move |_, call: &mut Map| {
            if let Some(range) = reserved.around(call.pStart as usize) {
                call.hPhysicalMem = first.first(range.start, call.hPhysicalMem);
            }
        });
    }

    /// The access query always answers read-write.
    #[needs("virtual-memory")]
    #[breaks("phys-mem.access", "phys-mem.access-of-a-part")]
    fn access_always_read_write(layer: &mut Layer) {
        layer.falsify(
            UR_VIRTUAL_MEM_INFO_ACCESS_MODE,
            |_: urVirtualMemGetInfo, access| {
                *access = UR_VIRTUAL_MEM_ACCESS_FLAG_READ_WRITE;
            },
        );
    }

    /// The recommended granularity is not a multiple of the minimum.
    #[needs("virtual-memory")]
    #[breaks("phys-mem.granularity")]
    fn recommended_granularity_is_odd(layer: &mut Layer) {
        let query = UR_VIRTUAL_MEM_GRANULARITY_INFO_RECOMMENDED;
        layer.falsify(
            query,
            |_: urVirtualMemGranularityGetInfo, size: &mut usize| *size += 512,
        );
    }

    /// The minimum granularity is given as half of what it is.
    #[needs("virtual-memory")]
    #[breaks("phys-mem.granularity")]
    fn minimum_granularity_too_small(layer: &mut Layer) {
        let query = UR_VIRTUAL_MEM_GRANULARITY_INFO_MINIMUM;
        layer.falsify(
            query,
            |_: urVirtualMemGranularityGetInfo, size: &mut usize| *size /= 2,
        );
    }

    /// An object's properties lose the IPC flag.
    #[needs("ipc-phys-mem")]
    #[breaks("phys-mem.info")]
    fn properties_lose_ipc_flag(layer: &mut Layer) {
        let query = UR_PHYSICAL_MEM_INFO_PROPERTIES;
        layer.falsify(
            query,
            |_: urPhysicalMemGetInfo, answer: &mut ur_physical_mem_properties_t| answer.flags = 0,
        );
    }

    /// An object's reference count is always given as 1.
    #[needs("virtual-memory")]
    #[breaks("phys-mem.release-respects-retain")]
    fn reference_count_is_always_one(layer: &mut Layer) {
        let query = UR_PHYSICAL_MEM_INFO_REFERENCE_COUNT;
        layer.falsify(query, |_: urPhysicalMemGetInfo, count| *count = 1_u32);
    }

    /// An object names no context.
    #[needs("virtual-memory")]
    #[breaks("phys-mem.info")]
    fn object_has_no_context(layer: &mut Layer) {
        layer.falsify(
            UR_PHYSICAL_MEM_INFO_CONTEXT,
            |_: urPhysicalMemGetInfo, context| {
                *context = ur_context_handle_t::NULL;
            },
        );
    }

    /// A size off the granularity is reported as an invalid value, not as an invalid size.
    #[needs("virtual-memory")]
    #[breaks("phys-mem.off-granularity")]
    fn odd_size_misreported(layer: &mut Layer) {
        layer.misreport::<Create>(INVALID_SIZE, INVALID_VALUE);
    }

    /// Creating an object ignores flags that it does not know.
    #[needs("virtual-memory")]
    #[breaks("phys-mem.unknown-flag")]
    fn create_ignores_unknown_flags(layer: &mut Layer) {
        layer.retry(INVALID_ENUMERATION, |call: &mut Create| {
            call.pProperties = null()
        });
    }

    /// Freeing a reserved range leaks a mapping.
    #[needs("virtual-memory")]
    #[breaks("phys-mem.no-leak")]
    fn reservation_leaks_mapping(layer: &mut Layer) {
        layer.after(|_, _: urVirtualMemFree| leak_mapping());
    }

    /// Every mapping is readable and writable, whatever mode it is given.
    #[needs("virtual-memory")]
    #[breaks("phys-mem.access", "phys-mem.unknown-flag")]
    fn access_modes_ignored(layer: &mut Layer) {
        layer.before(|_, call: &mut Map| call.flags = UR_VIRTUAL_MEM_ACCESS_FLAG_READ_WRITE);
        layer.answer(SUCCESS, |_, _: urVirtualMemSetAccess| true);
    }

    /// Unmapping an object gives its pages back.
    #[needs("virtual-memory")]
    #[breaks("phys-mem.aliases", "phys-mem.remap")]
    fn unmap_frees_pages(layer: &mut Layer) {
        let (alive, mapped) = mapped_objects(layer);
        layer.after(move |ur, call: urVirtualMemUnmap| {
            if let Some(object) = mapped
                .take(call.pStart as usize)
                .filter(|object| alive.has(*object))
            {
                scrub_object(ur, object);
            }
        });
    }

    /// A copy or a fill into a mapping is lost.
    #[needs("virtual-memory")]
    #[breaks("phys-mem.mapped-is-device-usm")]
    fn mapping_drops_copies(layer: &mut Layer) {
        let reserved = reservations(layer);
        layer.drop_commands(move |_, call: urEnqueueUSMMemcpy| reserved.hold(call.pDst));
        layer.drop_commands(move |_, call: urEnqueueUSMFill| reserved.hold(call.pMem));
    }

    /// A mapping is not resident for a kernel that reaches it through a stored pointer.
    #[needs("virtual-memory")]
    #[breaks("phys-mem.mapped-is-device-usm")]
    fn mapping_not_resident(layer: &mut Layer) {
        let reserved = reservations(layer);
        layer.drop_indirect_launches(move || reserved.len() > 0);
    }

    /// An object that is made without properties gets the IPC flag.
    #[needs("ipc-phys-mem")]
    #[breaks("phys-mem.info", "phys-mem.needs-ipc-flag")]
    fn ipc_flag_by_default(layer: &mut Layer) {
        layer.instead(|ur, mut call: Create| {
            let ipc = ur_physical_mem_properties_t {
                flags: UR_PHYSICAL_MEM_FLAG_ENABLE_IPC,
                ..Default::default()
            };
            let given = std::mem::replace(&mut call.pProperties, &ipc);
            // SAFETY: the caller's own call, with properties that outlive it.
            given.is_null().then(|| unsafe { call.send(ur) })
        });
    }

    /// An info query succeeds although its answer does not fit.
    #[needs("virtual-memory")]
    #[breaks("phys-mem.info")]
    fn info_ignores_room(layer: &mut Layer) {
        layer.misreport::<urPhysicalMemGetInfo>(INVALID_SIZE, SUCCESS);
    }

    /// Create and Map report a null handle as an invalid value.
    #[needs("virtual-memory")]
    #[breaks("phys-mem.null-argument")]
    fn create_and_map_misreport_null(layer: &mut Layer) {
        layer.misreport::<Create>(INVALID_NULL_HANDLE, INVALID_VALUE);
        layer.misreport::<Map>(INVALID_NULL_HANDLE, INVALID_VALUE);
    }

    /// A second mapping of an object gets new pages, so it is no alias.
    #[needs("virtual-memory")]
    #[breaks("phys-mem.aliases")]
    fn alias_gets_new_pages(layer: &mut Layer) {
        let mapped = Ledger::new();
        layer.after(move |_, call: urVirtualMemUnmap| _ = mapped.take(call.pStart as usize));
        layer.before(move |ur, call: &mut Map| {
            let is_alias = mapped
                .find(|_, object| *object == call.hPhysicalMem)
                .is_some();
            mapped.set(call.pStart as usize, call.hPhysicalMem);
            if is_alias {
                call.hPhysicalMem = copy_of_object(ur, call.hPhysicalMem);
            }
        });
    }

    /// Unmapping part of a range also gives back the pages of the mapping beside it.
    #[needs("virtual-memory")]
    #[breaks("phys-mem.remap")]
    fn unmap_frees_neighbour(layer: &mut Layer) {
        let (alive, mapped) = mapped_objects(layer);
        layer.after(move |ur, call: urVirtualMemUnmap| {
            let start = call.pStart as usize;
            mapped.take(start);
            let neighbour = mapped
                .get(start + call.size)
                .or(mapped.get(start - call.size));
            if let Some(object) = neighbour.filter(|object| alive.has(*object)) {
                scrub_object(ur, object);
            }
        });
    }
);

fn reservations(layer: &mut Layer) -> Ranges {
    let reserved = Ranges::new();
    layer.made(move |_, call: urVirtualMemReserve, start| _ = reserved.set(*start, call.size));
    layer.after(move |_, call: urVirtualMemFree| _ = reserved.take(call.pStart as usize));
    reserved
}

/// Keeps the mapped objects that are still alive, and the object that was mapped at each address.
fn mapped_objects(layer: &mut Layer) -> (Ledger<Object>, Ledger<usize, Object>) {
    let (alive, mapped) = (layer.ledger(), Ledger::new());
    layer.after(move |_, call: Map| {
        alive.add(call.hPhysicalMem);
        mapped.set(call.pStart as usize, call.hPhysicalMem);
    });
    (alive, mapped)
}
