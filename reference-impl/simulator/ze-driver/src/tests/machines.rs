//! Each trait of the machines, seen through the C entry points.

use std::os::fd::IntoRawFd;
use std::os::unix::process::ExitStatusExt;
use std::process::Command;

use rustix::mm::{MapFlags, ProtFlags, mmap_anonymous};

use super::*;

const REAL: [&str; 3] = ["battlemage", "meteor-lake", "ponte-vecchio"];
const PAGE: usize = 4 << 10;
const WRITABLE: ze_memory_access_attribute_t = ZE_MEMORY_ACCESS_ATTRIBUTE_READWRITE;
const READ_ONLY: ze_memory_access_attribute_t = ZE_MEMORY_ACCESS_ATTRIBUTE_READONLY;

/// A driver of its own, with a context. Every call below passes it valid handles and pointers.
struct Gpus {
    context: ze_context_handle_t,
    devices: Vec<ze_device_handle_t>,
}

impl Gpus {
    fn of(machine: &str) -> Self {
        let driver = Handle::new(Driver::new(format!("machine={machine}").parse().unwrap()));
        Self {
            devices: driver.devices.iter().map(Handle::raw).collect(),
            context: Handle::new(Context(driver)).raw(),
        }
    }

    /// Submits what `append` adds to a queue of `device`, and waits for it.
    fn run(
        &self,
        device: usize,
        append: impl FnOnce(ze_command_list_handle_t) -> ze_result_t,
    ) -> ze_result_t {
        // SAFETY: the arguments are valid.
        unsafe {
            let list = made(|out| {
                zeCommandListCreateImmediate(
                    self.context,
                    self.devices[device],
                    &Default::default(),
                    out,
                )
            });
            assert_eq!(append(list), ZE_RESULT_SUCCESS);
            zeCommandListHostSynchronize(list, u64::MAX)
        }
    }

    fn copy(&self, to: *mut c_void, from: *const c_void) -> ze_result_t {
        // SAFETY: each side is device memory, or a word that outlives the wait.
        self.run(0, |list| unsafe {
            zeCommandListAppendMemoryCopy(list, to, from, 4, ze_event_handle_t::NULL, 0, null_mut())
        })
    }

    fn write(&self, to: *mut c_void, word: u32) -> ze_result_t {
        self.copy(to, (&raw const word).cast())
    }

    fn read(&self, from: *mut c_void) -> u32 {
        made(|word: *mut u32| self.copy(word.cast(), from))
    }

    fn host_usm(&self) -> *mut c_void {
        // SAFETY: the arguments are valid.
        made(|out| unsafe { zeMemAllocHost(self.context, &Default::default(), PAGE, 0, out) })
    }

    /// Shared USM on the pages at `start`, or on new ones for null.
    fn shared_usm(&self, mut start: *mut c_void, size: usize) -> Result<*mut c_void, ze_result_t> {
        let on_host = ze_host_mem_alloc_desc_t {
            flags: ZEX_HOST_MEM_ALLOC_FLAG_USE_HOST_PTR,
            ..Default::default()
        };
        // SAFETY: the arguments are valid, and the pages are never unmapped.
        unsafe {
            zeMemAllocShared(
                self.context,
                &Default::default(),
                &on_host,
                size,
                0,
                self.devices[0],
                &raw mut start,
            )
        }
        .ok()?;
        Ok(start)
    }

    fn reserve(&self, granules: usize) -> *mut c_void {
        // SAFETY: the arguments are valid.
        made(|out| unsafe { zeVirtualMemReserve(self.context, null(), granules * GRANULE, out) })
    }

    fn physical(&self, granules: usize, next: *const c_void) -> ze_physical_mem_handle_t {
        let mut desc = ze_physical_mem_desc_t {
            pNext: next,
            size: granules * GRANULE,
            ..Default::default()
        };
        // SAFETY: the arguments are valid.
        made(|out| unsafe {
            zePhysicalMemCreate(self.context, self.devices[0], &raw mut desc, out)
        })
    }

    /// `part` is in granules of `memory`.
    fn map(
        &self,
        start: *mut c_void,
        memory: ze_physical_mem_handle_t,
        part: std::ops::Range<usize>,
    ) -> ze_result_t {
        // SAFETY: the arguments are valid.
        unsafe {
            zeVirtualMemMap(
                self.context,
                start,
                part.len() * GRANULE,
                memory,
                part.start * GRANULE,
                WRITABLE,
            )
        }
    }

    fn unmap(&self, start: *mut c_void, granules: usize) {
        // SAFETY: the arguments are valid.
        unsafe { zeVirtualMemUnmap(self.context, start, granules * GRANULE) }
            .ok()
            .unwrap();
    }

    fn protect(&self, start: *mut c_void) {
        // SAFETY: the arguments are valid.
        unsafe { zeVirtualMemSetAccessAttribute(self.context, start, GRANULE, READ_ONLY) }
            .ok()
            .unwrap();
    }

    fn image(&self) -> Result<ze_image_handle_t, ze_result_t> {
        let mut desc = ze_image_desc_t {
            r#type: ZE_IMAGE_TYPE_2D,
            width: 1,
            height: 1,
            ..Default::default()
        };
        desc.format.layout = ZE_IMAGE_FORMAT_LAYOUT_32_32_32_32;
        let mut image = ze_image_handle_t::NULL;
        // SAFETY: the arguments are valid.
        unsafe { zeImageCreate(self.context, self.devices[0], &desc, &raw mut image) }.ok()?;
        Ok(image)
    }

    /// Launches the kernel `name` on `first`, from a module in which it calls a function that has
    /// the instruction `opcode`. The later arguments are zeros and a report.
    fn launch(&self, device: usize, name: &str, opcode: u32, first: *mut c_void) -> ze_result_t {
        let mut text = [0; 24];
        text[..name.len()].copy_from_slice(name.as_bytes());
        let bytes = |words: &[u32]| {
            words
                .iter()
                .flat_map(|word| word.to_le_bytes())
                .collect::<Vec<_>>()
        };
        let header_and_entry = bytes(&[0x0723_0203, 0, 0, 0, 0, 9 << 16 | 15, 6, 1]);
        let callee = bytes(&[3 << 16 | 54, 0, 2, 1 << 16 | opcode]);
        let caller = bytes(&[3 << 16 | 54, 0, 1, 4 << 16 | 57, 0, 3, 2]);
        let spirv = [&header_and_entry, &text[..], &callee, &caller].concat();
        let module = ze_module_desc_t {
            inputSize: spirv.len(),
            pInputModule: spirv.as_ptr(),
            ..Default::default()
        };
        let named = ze_kernel_desc_t {
            pKernelName: text.as_ptr().cast(),
            ..Default::default()
        };
        // SAFETY: the arguments are valid, and each of the kernel's has eight bytes.
        unsafe {
            let module = made(|out| {
                zeModuleCreate(self.context, self.devices[device], &module, out, null_mut())
            });
            let kernel = made(|out| zeKernelCreate(module, &named, out));
            let mut values =
                vec![
                    null_mut();
                    made(|out| zeKernelGetProperties(kernel, out)).numKernelArgs as usize - 1
                ];
            values[0] = first;
            values.push(self.host_usm());
            let mut arguments: Vec<_> = values
                .iter_mut()
                .map(|value| std::ptr::from_mut(value).cast())
                .collect();
            let groups = ze_group_count_t {
                groupCountX: 1,
                groupCountY: 1,
                groupCountZ: 1,
            };
            let size = ze_group_size_t {
                groupSizeX: 1,
                groupSizeY: 1,
                groupSizeZ: 1,
            };
            self.run(device, |list| {
                zeCommandListAppendLaunchKernelWithArguments(
                    list,
                    kernel,
                    groups,
                    size,
                    arguments.as_mut_ptr(),
                    null(),
                    ze_event_handle_t::NULL,
                    0,
                    null_mut(),
                )
            })
        }
    }
}

/// Runs the calling test again in a process of its own, in which `action` must abort with `message`.
fn assert_aborts(message: &str, action: impl FnOnce() -> ze_result_t) {
    const CHILD: &str = "MEMCTS_ZE_TEST_CHILD";
    if std::env::var_os(CHILD).is_some() {
        let no_core = rustix::process::Rlimit {
            current: Some(0),
            maximum: Some(0),
        };
        rustix::process::setrlimit(rustix::process::Resource::Core, no_core).unwrap();
        panic!("the process lives on after {:?}", action());
    }
    let child = Command::new(std::env::current_exe().unwrap())
        .args([
            "--exact",
            "--nocapture",
            std::thread::current().name().unwrap(),
        ])
        .env(CHILD, "1")
        .output()
        .unwrap();
    let said = String::from_utf8_lossy(&child.stderr);
    assert_eq!(
        child.status.signal(),
        Some(rustix::process::Signal::ABORT.as_raw()),
        "{said}"
    );
    assert!(said.contains(message), "{said}");
}

/// Three granules of the host's memory at an aligned address.
fn host_granules() -> *mut c_void {
    // SAFETY: the mapping is new, and the aligned address lies within it.
    unsafe {
        let access = ProtFlags::READ | ProtFlags::WRITE;
        let pages = mmap_anonymous(null_mut(), 4 * GRANULE, access, MapFlags::PRIVATE).unwrap();
        pages.byte_add(pages.addr().next_multiple_of(GRANULE) - pages.addr())
    }
}

#[test]
fn a_real_machine_has_devices_of_one_product() {
    let identities = |machine| {
        let identity = |&device| {
            let mut ip = ze_device_ip_version_ext_t::default();
            let mut properties = ze_device_properties_t {
                pNext: (&raw mut ip).cast(),
                ..Default::default()
            };
            // SAFETY: the arguments are valid.
            unsafe { zeDeviceGetProperties(device, &raw mut properties) }
                .ok()
                .unwrap();
            (
                properties.deviceId,
                ip.ipVersion,
                properties.flags == ZE_DEVICE_PROPERTY_FLAG_INTEGRATED,
            )
        };
        Gpus::of(machine)
            .devices
            .iter()
            .map(identity)
            .collect::<Vec<_>>()
    };
    assert_eq!(identities("battlemage"), [(0xe20b, 0x0500_4000, false); 2]);
    assert_eq!(identities("meteor-lake"), [(0x7d55, 0x0311_c004, true)]);
    assert_eq!(
        identities("ponte-vecchio"),
        [(0x0bd5, 0x030f_0007, false); 2]
    );
    assert_eq!(
        identities("mixed")[1..],
        [(0xff01, 0x0500_4000, false), (0xff02, 0x0311_8004, true)]
    );
}

#[test]
fn each_machine_gives_its_access_flags_and_its_copy_engine() {
    // The flags are those of host, device, shared, cross-device and system memory.
    for (machine, flags, pattern) in [
        ("mixed", [15, 15, 15, 15, 0], 1),
        ("battlemage", [3, 3, 3, 0, 15], 1),
        ("meteor-lake", [3, 3, 3, 0, 0], 16),
        ("ponte-vecchio", [1, 3, 3, 15, 0], 1),
    ] {
        let device = Gpus::of(machine).devices[0];
        let mut groups = [ze_command_queue_group_properties_t::default(); 2];
        // SAFETY: the arguments are valid.
        let access = unsafe {
            zeDeviceGetCommandQueueGroupProperties(device, &mut 2, groups.as_mut_ptr())
                .ok()
                .unwrap();
            made(|out| zeDeviceGetMemoryAccessProperties(device, out))
        };
        let given = [
            access.hostAllocCapabilities,
            access.deviceAllocCapabilities,
            access.sharedSingleDeviceAllocCapabilities,
            access.sharedCrossDeviceAllocCapabilities,
            access.sharedSystemAllocCapabilities,
        ];
        assert_eq!(
            (given, groups[1].maxMemoryFillPatternSize),
            (flags, pattern),
            "{machine}"
        );
    }
}

#[test]
fn a_pair_is_linked_both_ways_unless_an_option_says_otherwise() {
    let links = |machine| {
        let pair = Gpus::of(machine).devices;
        [(0, 1), (1, 0)].map(|(from, to)| {
            // SAFETY: the arguments are valid.
            made(|out| unsafe { zeDeviceGetP2PProperties(pair[from], pair[to], out) }).flags
        })
    };
    let access = ZE_DEVICE_P2P_PROPERTY_FLAG_ACCESS;
    assert_eq!(links("battlemage"), [access; 2]);
    assert_eq!(links("battlemage,peers=one-way"), [access, 0]);
    assert_eq!(links("battlemage,peers=none"), [0; 2]);
    assert_eq!(
        links("ponte-vecchio"),
        [access | ZE_DEVICE_P2P_PROPERTY_FLAG_ATOMICS; 2]
    );
}

#[test]
fn an_atomic_in_host_memory_aborts_only_on_ponte_vecchio() {
    let (load, atomic_load) = (61, 227);
    let gate = |gpus: &Gpus, opcode, word| gpus.launch(0, "memcts_gate", opcode, word);
    let (battlemage, gpus) = (Gpus::of("battlemage"), Gpus::of("ponte-vecchio"));
    let shared = gpus.shared_usm(null_mut(), PAGE).unwrap();
    assert_eq!(
        gate(&battlemage, atomic_load, battlemage.host_usm()),
        ZE_RESULT_SUCCESS
    );
    assert_eq!(gate(&gpus, load, gpus.host_usm()), ZE_RESULT_SUCCESS);
    assert_eq!(gate(&gpus, atomic_load, shared), ZE_RESULT_SUCCESS);
    assert_aborts("AtomicAccessViolation", || {
        gate(&gpus, atomic_load, gpus.host_usm())
    });
}

#[test]
fn a_page_fault_aborts_where_there_is_no_scratch_page() {
    let stray_write = |machine| {
        let gpus = Gpus::of(machine);
        gpus.write(gpus.reserve(1), 1)
    };
    assert_eq!(stray_write("mixed"), ZE_RESULT_ERROR_DEVICE_LOST);
    assert_eq!(stray_write("meteor-lake"), ZE_RESULT_SUCCESS);
    assert_aborts("page fault on a write", || stray_write("battlemage"));
}

#[test]
fn ponte_vecchio_has_no_images() {
    let gpus = Gpus::of("ponte-vecchio");
    // SAFETY: the arguments are valid.
    let limits = made(|out| unsafe { zeDeviceGetImageProperties(gpus.devices[0], out) });
    assert_eq!(limits.maxImageDims2D, 0);
    assert_eq!(gpus.image(), Err(ZE_RESULT_ERROR_UNSUPPORTED_FEATURE));
}

#[test]
fn a_kernel_uses_a_peers_image_only_on_the_mixed_machine() {
    let check_on = |machine, device| {
        let gpus = Gpus::of(machine);
        gpus.launch(device, "memcts_check_image", 0, gpus.image().unwrap().0)
    };
    assert_eq!(check_on("mixed", 1), ZE_RESULT_SUCCESS);
    assert_eq!(check_on("battlemage", 0), ZE_RESULT_SUCCESS);
    assert_aborts("an image of device 0", || check_on("battlemage", 1));
}

#[test]
fn imports_are_rounded_and_aligned_on_discrete_gpus() {
    // Whether a page imports at an unaligned address, next to another import, and a granule from one.
    for (machine, expected) in [
        ("mixed", [true, true, true]),
        ("meteor-lake", [true, true, true]),
        ("battlemage", [true, false, true]),
        ("ponte-vecchio", [false, false, true]),
    ] {
        let (gpus, lone, start) = (Gpus::of(machine), host_granules(), host_granules());
        gpus.shared_usm(start, PAGE).unwrap();
        let imports = [(lone, PAGE), (start, PAGE), (start, GRANULE)].map(|(base, offset)| {
            gpus.shared_usm(base.wrapping_byte_add(offset), PAGE)
                .is_ok()
        });
        assert_eq!(imports, expected, "{machine}");
    }
}

#[test]
fn registered_memory_is_plain_host_memory_on_a_real_machine() {
    let type_on = |machine| {
        let gpus = Gpus::of(machine);
        let range = ze_external_memmap_sysmem_ext_desc_t {
            pSystemMemory: host_granules(),
            size: PAGE as u64,
            ..Default::default()
        };
        let desc = ze_host_mem_alloc_desc_t {
            pNext: (&raw const range).cast(),
            ..Default::default()
        };
        // SAFETY: the arguments are valid, and the pages are never unmapped.
        unsafe {
            let start = made(|out| zeMemAllocHost(gpus.context, &desc, PAGE, 0, out));
            made(|out| zeMemGetAllocProperties(gpus.context, start, out, null_mut())).r#type
        }
    };
    assert_eq!(type_on("mixed"), ZE_MEMORY_TYPE_HOST_IMPORTED);
    assert_eq!(REAL.map(type_on), [ZE_MEMORY_TYPE_HOST; 3]);
}

#[test]
fn a_real_machine_refuses_aliases() {
    let second_map = |machine| {
        let gpus = Gpus::of(machine);
        let memory = gpus.physical(1, null());
        [(); 2].map(|()| gpus.map(gpus.reserve(1), memory, 0..1))[1]
    };
    assert_eq!(second_map("mixed"), ZE_RESULT_SUCCESS);
    assert_eq!(REAL.map(second_map), [ZE_RESULT_ERROR_INVALID_ARGUMENT; 3]);
}

#[test]
fn a_real_reservation_has_one_mode_which_nothing_enforces() {
    let neighbour_and_write = |machine| {
        let gpus = Gpus::of(machine);
        let first = gpus.reserve(2);
        let second = first.wrapping_byte_add(GRANULE);
        for start in [first, second] {
            gpus.map(start, gpus.physical(1, null()), 0..1)
                .ok()
                .unwrap();
        }
        gpus.protect(second);
        // SAFETY: the arguments are valid.
        let mode = made(|out| unsafe {
            zeVirtualMemGetAccessAttribute(gpus.context, first, GRANULE, out, &mut 0)
        });
        (mode, gpus.write(second, 1))
    };
    assert_eq!(
        neighbour_and_write("mixed"),
        (WRITABLE, ZE_RESULT_ERROR_DEVICE_LOST)
    );
    assert_eq!(
        REAL.map(neighbour_and_write),
        [(READ_ONLY, ZE_RESULT_SUCCESS); 3]
    );
}

#[test]
fn a_new_mode_loses_the_offset_on_a_real_machine() {
    let granule_shown = |machine| {
        let gpus = Gpus::of(machine);
        let (start, memory) = (gpus.reserve(1), gpus.physical(2, null()));
        for granule in 0..2 {
            gpus.unmap(start, 1);
            gpus.map(start, memory, granule..granule + 1).ok().unwrap();
            gpus.write(start, granule as u32).ok().unwrap();
        }
        gpus.protect(start);
        gpus.read(start)
    };
    assert_eq!(granule_shown("mixed"), 1);
    assert_eq!(REAL.map(granule_shown), [0; 3]);
}

#[test]
fn a_real_machine_unmaps_no_part_of_a_mapping() {
    let is_free_after_unmap = |machine| {
        let gpus = Gpus::of(machine);
        let start = gpus.reserve(2);
        gpus.map(start, gpus.physical(2, null()), 0..2)
            .ok()
            .unwrap();
        gpus.unmap(start, 1);
        gpus.map(start, gpus.physical(1, null()), 0..1) == ZE_RESULT_SUCCESS
    };
    assert!(is_free_after_unmap("mixed"));
    assert_eq!(REAL.map(is_free_after_unmap), [false; 3]);
}

#[test]
fn a_real_machine_closes_the_descriptors_that_it_imports() {
    // Whether the descriptor is open after an import as USM, after one as physical memory, and
    // after that object is destroyed.
    for (machine, expected) in [("mixed", [true; 3]), ("battlemage", [false, true, false])] {
        let gpus = Gpus::of(machine);
        let memory = memcts_soft_device::Machine::default()
            .create_shareable_memory(None, GRANULE)
            .unwrap();
        // Far above the numbers that tests on other threads are given.
        let lend = || ze_external_memory_import_fd_t {
            flags: ZE_EXTERNAL_MEMORY_TYPE_FLAG_OPAQUE_FD,
            fd: rustix::io::fcntl_dupfd_cloexec(memory.export().unwrap(), 200)
                .unwrap()
                .into_raw_fd(),
            ..Default::default()
        };
        let is_open = |import: ze_external_memory_import_fd_t| {
            std::fs::read_link(format!("/proc/self/fd/{}", import.fd)).is_ok()
        };
        let (as_usm, as_physical) = (lend(), lend());
        let desc = ze_device_mem_alloc_desc_t {
            pNext: (&raw const as_usm).cast(),
            ..Default::default()
        };
        // SAFETY: the arguments are valid.
        made(|out| unsafe {
            zeMemAllocDevice(gpus.context, &desc, GRANULE, 0, gpus.devices[0], out)
        });
        let object = gpus.physical(1, (&raw const as_physical).cast());
        let before = [is_open(as_usm), is_open(as_physical)];
        // SAFETY: the arguments are valid.
        unsafe { zePhysicalMemDestroy(gpus.context, object) }
            .ok()
            .unwrap();
        assert_eq!(
            [before[0], before[1], is_open(as_physical)],
            expected,
            "{machine}"
        );
    }
}
