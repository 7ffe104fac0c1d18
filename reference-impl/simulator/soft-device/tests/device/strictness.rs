use crate::*;

/// Whole pages of the application's own memory.
#[repr(align(65536))]
struct HostPages([u8; GRANULE]);

fn host_pages() -> (Box<HostPages>, Address) {
    let mut pages = Box::new(HostPages([0xA5; GRANULE]));
    let address = pages.0.as_mut_ptr() as Address;
    (pages, address)
}

fn register(gpu: &Gpu, address: Address, access: HostAccess) -> Result<HostRange, Error> {
    // SAFETY: `Gpu` leaves no work in flight.
    unsafe { gpu.machine.register(address, GRANULE, access) }
}

#[test]
fn a_device_pointer_is_no_host_pointer() {
    let gpu = Gpu::new(DISCRETE);
    let data = gpu.allocate(GRANULE);
    assert!(matches!(
        register(&gpu, data.address(), HostAccess::CopyOnly),
        Err(Error::NotMapped)
    ));
}

#[test]
fn an_import_serves_copies_and_shows_an_integrated_kernel_zeros() {
    let gpu = Gpu::new(INTEGRATED);
    let (_pages, address) = host_pages();
    let _import = register(&gpu, address, HostAccess::CopyOnly).unwrap();
    assert_eq!(gpu.download(address), [0xA5; 4]);
    assert_eq!(gpu.check(address, GRANULE, 7).unwrap().first, Some((0, 0)));
    assert_eq!(gpu.machine.fault(INTEGRATED), None);
}

#[test]
fn a_discrete_device_is_lost_by_a_fault_and_its_neighbour_is_not() {
    let gpu = Gpu::new(DISCRETE);
    let (_pages, address) = host_pages();
    let registered = register(&gpu, address, HostAccess::ReadWrite).unwrap();
    gpu.fill(address, GRANULE, 7).unwrap();
    drop(registered);
    assert!(faults_at(gpu.check(address, GRANULE, 7), address));
    assert!(faults_at(
        Gpu::of(&gpu.machine, DISCRETE).run(Work::Nothing),
        address
    ));
    assert!(Gpu::of(&gpu.machine, WITH_SYSTEM_MEMORY).sees(address, GRANULE, 7));
}

#[test]
fn read_only_host_memory_is_not_written_even_with_system_memory() {
    let gpu = Gpu::new(WITH_SYSTEM_MEMORY);
    let (pages, address) = host_pages();
    let _registered = register(&gpu, address, HostAccess::ReadOnly).unwrap();
    assert_eq!(
        gpu.check(address, GRANULE, 7).unwrap().first,
        Some((0, 0xA5A5_A5A5))
    );
    assert!(faults_at(gpu.fill(address, GRANULE, 7), address));
    assert_eq!(pages.0, [0xA5; GRANULE]);
}

#[test]
fn access_changes_for_just_the_part_named() {
    let gpu = Gpu::new(DISCRETE);
    let memory = gpu
        .machine
        .create_memory(Some(DISCRETE), 3 * GRANULE)
        .unwrap();
    let range = gpu.machine.reserve(None, 3 * GRANULE).unwrap();
    let (start, middle) = (range.address(), range.address() + GRANULE as u64);
    range
        .map(start, 3 * GRANULE, &memory, 0, Access::ReadWrite)
        .unwrap();
    assert!(matches!(
        range.map(middle, GRANULE, &memory, 0, Access::ReadWrite),
        Err(Error::AlreadyMapped)
    ));
    gpu.fill(start, 3 * GRANULE, 7).unwrap();

    range.set_access(middle, GRANULE, Access::ReadOnly).unwrap();
    assert_eq!(range.access(start), Some((Access::ReadWrite, GRANULE)));
    assert!(gpu.sees(start, 3 * GRANULE, 7));
    assert!(faults_at(gpu.fill(start, 3 * GRANULE, 8), middle));
}

#[test]
fn freed_memory_faults() {
    let gpu = Gpu::new(DISCRETE);
    let stale = gpu.allocate(GRANULE).address();
    let _successor = gpu.allocate(GRANULE);
    assert!(faults_at(gpu.check(stale, GRANULE, 7), stale));
}

#[test]
fn peer_access_is_one_way_and_only_kernels_need_it() {
    let first = Gpu::new(DISCRETE);
    let second = Gpu::of(&first.machine, INTEGRATED);
    let (mine, theirs) = (first.allocate(GRANULE), second.allocate(GRANULE));
    second.fill(theirs.address(), GRANULE, 7).unwrap();
    first
        .run(Work::Copy {
            to: mine.address(),
            from: theirs.address(),
            size: GRANULE,
        })
        .unwrap();
    assert!(first.sees(mine.address(), GRANULE, 7));

    assert!(first.machine.set_peer_access(DISCRETE, INTEGRATED, true));
    assert!(!first.machine.set_peer_access(INTEGRATED, DISCRETE, true));
    assert!(first.sees(theirs.address(), GRANULE, 7));
    assert!(!second.sees(mine.address(), GRANULE, 7));
}

#[test]
fn a_late_export_keeps_the_contents_and_is_never_recycled() {
    // Small pages, and huge ones with a ragged end.
    for size in [GRANULE, (4 << 20) + GRANULE] {
        let (exporter, importer) = (Gpu::new(DISCRETE), Gpu::new(DISCRETE));
        let data = exporter.allocate(size);
        exporter.fill(data.address(), size, 7).unwrap();
        let file = data
            .memory()
            .export()
            .unwrap()
            .try_clone_to_owned()
            .unwrap();
        let opened = importer
            .machine
            .adopt(Memory::import(file, Some(DISCRETE)).unwrap())
            .unwrap();
        assert!(importer.sees(opened.address(), size, 7));

        importer.fill(opened.address(), size, 8).unwrap();
        assert!(exporter.sees(data.address(), size, 8));

        drop(data);
        exporter
            .fill(exporter.allocate(size).address(), size, 9)
            .unwrap();
        assert!(importer.sees(opened.address(), size, 8));
    }
}

#[test]
fn memory_and_events_do_not_open_as_each_other() {
    let memory = Machine::default()
        .create_shareable_memory(None, GRANULE)
        .unwrap();
    let event = Event::shareable().unwrap();
    let [memory, event] =
        [memory.export(), event.export()].map(|file| file.unwrap().try_clone_to_owned().unwrap());
    assert!(matches!(
        Event::import(memory),
        Err(Error::ForeignDescriptor)
    ));
    assert!(matches!(
        Memory::import(event, None),
        Err(Error::ForeignDescriptor)
    ));
}
