use crate::*;

#[test]
fn the_pattern_is_the_documented_one_and_has_no_zero() {
    let gpu = Gpu::new(DISCRETE);
    let data = gpu.allocate(12);
    gpu.fill(data.address(), 12, 0).unwrap();
    let expected = [1, 0x9E37_79B1, 0x3C6E_F362].map(u32::to_le_bytes);
    assert_eq!(gpu.download::<12>(data.address()), expected.as_flattened());
}

#[test]
fn a_check_counts_differences_and_names_the_first() {
    let gpu = Gpu::new(DISCRETE);
    let size = 1_000_004;
    let data = gpu.allocate(size);
    gpu.fill(data.address(), size, 7).unwrap();
    for word in [70_001, 250_000] {
        gpu.run(Work::Fill {
            to: data.address() + 4 * word,
            pattern: vec![0xA5],
            size: 4,
        })
        .unwrap();
    }
    let expected = Found {
        words: 250_001,
        differing: 2,
        first: Some((70_001, 0xA5A5_A5A5)),
    };
    assert_eq!(gpu.check(data.address(), size, 7), Ok(expected));
}

#[test]
fn a_stored_pointer_is_followed_only_with_indirect_access() {
    let gpu = Gpu::new(DISCRETE);
    let (data, slot) = (gpu.allocate(4096), gpu.allocate(8));
    gpu.fill(data.address(), 4096, 7).unwrap();
    gpu.run(Work::Fill {
        to: slot.address(),
        pattern: data.address().to_le_bytes().into(),
        size: 8,
    })
    .unwrap();
    let check = |indirect| {
        gpu.launch(
            Kernel::CheckIndirect,
            &[slot.address(), 0, 1024].map(Argument::Value),
            7,
            indirect,
        )
    };
    assert_eq!(check(true).unwrap().differing, 0);
    assert!(faults_at(check(false), data.address()));
}

#[test]
fn an_image_holds_the_pattern_row_after_row() {
    let gpu = Gpu::new(DISCRETE);
    let shape = ImageShape {
        width: 5,
        height: 7,
        depth: 1,
        pixel_bytes: 16,
    };
    let image = gpu
        .machine
        .create_image(Placement::Device(DISCRETE), shape)
        .unwrap();
    let arguments = [image.argument(), Argument::Value(5), Argument::Value(7)];
    gpu.launch(Kernel::FillImage, &arguments, 7, false).unwrap();
    assert!(gpu.sees(image.at([0; 3]).address, 5 * 7 * 16, 7));
    assert_eq!(
        gpu.launch(Kernel::CheckImage, &arguments, 8, false)
            .unwrap()
            .differing,
        5 * 7 * 4
    );
}

#[test]
fn a_fill_keeps_its_phase_across_mappings() {
    let gpu = Gpu::new(DISCRETE);
    let range = gpu.machine.reserve(None, 2 * GRANULE).unwrap();
    let seam = range.address() + GRANULE as u64;
    for start in [range.address(), seam] {
        let memory = gpu.machine.create_memory(Some(DISCRETE), GRANULE).unwrap();
        range
            .map(start, GRANULE, &memory, 0, Access::ReadWrite)
            .unwrap();
    }
    gpu.run(Work::Fill {
        to: seam - 4,
        pattern: vec![1, 2, 3],
        size: 9,
    })
    .unwrap();
    assert_eq!(gpu.download(seam - 4), [1, 2, 3, 1, 2, 3, 1, 2, 3]);
}

#[test]
fn a_foreign_kernel_is_refused_by_name_and_a_cut_module_altogether() {
    let entry_point = [
        5 << 16 | 15,
        6,
        1,
        u32::from_le_bytes(*b"saxp"),
        u32::from(b'y'),
    ];
    let words = [[0x0723_0203, 0x1_0000, 0, 2, 0], entry_point].concat();
    let spirv: Vec<u8> = words.into_iter().flat_map(u32::to_le_bytes).collect();
    let module = Module::parse(&spirv).unwrap();
    assert!(
        matches!(module.kernel("saxpy"), Err(Error::UnsupportedKernel(name)) if name == "saxpy")
    );
    assert!(matches!(
        module.kernel("memcts_fill"),
        Err(Error::NoSuchKernel(_))
    ));
    for cut in 21..spirv.len() {
        assert!(matches!(
            Module::parse(&spirv[..cut]),
            Err(Error::InvalidModule)
        ));
    }
}
