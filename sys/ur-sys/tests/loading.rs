//! Loading, good and bad, on small libraries built for each test.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::ptr::null_mut;

use tempfile::{TempDir, tempdir};
use ur_sys::*;

const ESSENTIAL: &str = "urLoaderInit urAdapterGet urDeviceGet urPlatformGet";
const CURRENT: &str = "urEnqueueKernelLaunchWithArgsExp urEventCreateExp urIPCGetEventHandleExp \
                       urIPCGetPhysMemHandleExp";

/// C functions with these names, which all succeed.
fn stubs(names: &[&str]) -> String {
    let names = names.iter().flat_map(|names| names.split_whitespace());
    names
        .map(|name| format!("int {name}(void) {{ return 0; }}\n"))
        .collect()
}

fn build(folder: &TempDir, name: &str, source: &str, link: &[&Path]) -> PathBuf {
    let (library, c_file) = (folder.path().join(name), folder.path().join("source.c"));
    fs::create_dir_all(library.parent().unwrap()).unwrap();
    fs::write(&c_file, source).unwrap();
    let soname = format!("-Wl,-soname,{}", library.file_name().unwrap().display());
    let mut cc = Command::new("cc");
    cc.args(["-shared", "-fPIC", "-Wl,--no-as-needed", &soname, "-o"]);
    assert!(
        cc.arg(&library)
            .arg(c_file)
            .args(link)
            .status()
            .unwrap()
            .success()
    );
    library
}

#[track_caller]
fn assert_refused(path: &Path, profile: Option<Profile>, phrases: &[&str]) {
    let message = load(path, profile).unwrap_err().to_string();
    assert!(
        message.contains(&*path.file_name().unwrap().to_string_lossy()),
        "{message}"
    );
    for phrase in phrases {
        assert!(message.contains(phrase), "no {phrase:?} in: {message}");
    }
}

#[test]
fn a_missing_entry_point_is_a_missing_capability() {
    let folder = tempdir().unwrap();
    let file = build(
        &folder,
        "any-name",
        &stubs(&[ESSENTIAL, CURRENT, "urLoaderTearDown"]),
        &[],
    );
    let library = load(&file, None).unwrap();

    assert_eq!(library.profile(), Profile::V2026_2);
    assert!(library.provides(EntryPoint::urLoaderTearDown));
    assert!(!library.provides(EntryPoint::urQueueFinish));
    // SAFETY: the one is a stub and the other absent.
    unsafe {
        assert_eq!(library.urLoaderTearDown(), UR_RESULT_SUCCESS);
        let absent = library.urQueueFinish(ur_queue_handle_t::NULL);
        assert_eq!(absent, UR_RESULT_ERROR_UNSUPPORTED_FEATURE);
    }
}

#[test]
fn a_toolkit_is_found_from_its_root_and_brings_its_folders() {
    let folder = tempdir().unwrap();
    let root = folder.path().canonicalize().unwrap();
    let loader = "compiler/2026.2/lib/libur_loader.so.0";
    build(&folder, loader, &stubs(&[ESSENTIAL, CURRENT]), &[]);
    std::os::unix::fs::symlink("2026.2", root.join("compiler/latest")).unwrap();
    fs::create_dir_all(root.join("umf/latest/lib")).unwrap();

    let library = load(&root, None).unwrap();

    assert_eq!(library.path(), root.join(loader));
    let expected = format!(
        "{0}/compiler/2026.2/lib:{0}/umf/latest/lib:/theirs",
        root.display()
    );
    assert_eq!(
        library_path(library.path(), Some("/theirs".into())),
        *expected
    );
}

#[test]
fn what_is_no_library_is_refused() {
    let folder = tempdir().unwrap();
    let path = |name: &str| folder.path().join(name);
    fs::write(path("empty.so"), "").unwrap();
    fs::write(path("script.so"), "INPUT(libur_loader.so.0)\n".repeat(9)).unwrap();
    assert!(
        Command::new("mkfifo")
            .arg(path("pipe.so"))
            .status()
            .unwrap()
            .success()
    );

    assert_refused(
        &path("absent"),
        None,
        &["no such file", "installation folder"],
    );
    assert_refused(
        folder.path(),
        None,
        &["holds no libur_loader.so", "pip install"],
    );
    for name in ["empty.so", "script.so", "pipe.so"] {
        assert_refused(&path(name), None, &["not a shared library"]);
    }
}

#[test]
fn a_damaged_or_foreign_library_is_refused() {
    let folder = tempdir().unwrap();
    let file = build(&folder, "libur.so", &stubs(&[ESSENTIAL, CURRENT]), &[]);
    let mut bytes = fs::read(&file).unwrap();

    fs::write(&file, &bytes[..4096]).unwrap();
    assert_refused(&file, None, &["truncated"]);

    bytes[18] ^= 1;
    fs::write(&file, bytes).unwrap();
    assert_refused(&file, None, &["another processor"]);
}

#[test]
fn what_is_not_ur_is_refused_even_with_a_profile() {
    let folder = tempdir().unwrap();
    let other = build(&folder, "libur_loader.so", &stubs(&["deflate"]), &[]);
    let adapter = build(
        &folder,
        "adapter.so",
        &stubs(&["urGetPlatformProcAddrTable"]),
        &[],
    );

    assert_refused(
        &other,
        Some(Profile::V2026_2),
        &["does not export urLoaderInit"],
    );
    assert_refused(&adapter, None, &["adapter", "name a libur_loader.so"]);
}

#[test]
fn a_missing_dependency_is_named_with_its_package() {
    let folder = tempdir().unwrap();
    let svml = build(&folder, "elsewhere/libsvml.so.99", "", &[]);
    let needy = build(&folder, "needy.so", &stubs(&[ESSENTIAL, CURRENT]), &[&svml]);
    let unbound = build(
        &folder,
        "unbound.so",
        "int gone(void); int f(void) { return gone(); }",
        &[],
    );

    assert_refused(
        &needy,
        None,
        &[
            "needs libsvml.so.99",
            "intel-cmplr-lib-rt",
            "LD_LIBRARY_PATH",
        ],
    );
    assert_refused(
        &unbound,
        None,
        &["undefined symbol: gone", "LD_LIBRARY_PATH"],
    );
}

#[test]
fn an_adapter_that_cannot_load_is_explained() {
    let folder = tempdir().unwrap();
    let umf = build(&folder, "elsewhere/libumf.so.99", "", &[]);
    build(
        &folder,
        "lib/libur_loader.so.0",
        &stubs(&[ESSENTIAL, CURRENT]),
        &[],
    );
    build(&folder, "lib/libur_adapter_sound.so.0", "", &[]);
    build(&folder, "lib/libur_adapter_needy.so.0", "", &[&umf]);

    let broken = load(folder.path(), None).unwrap().broken_adapters();

    let [only] = &broken[..] else {
        panic!("{broken:?}")
    };
    assert!(
        only.to_string()
            .contains("libur_adapter_needy.so.0: needs libumf.so.99"),
        "{only}"
    );
}

#[test]
fn an_unknown_abi_loads_only_when_named() {
    let folder = tempdir().unwrap();
    let source = stubs(&[ESSENTIAL, CURRENT, "urEnqueueKernelLaunch"]);
    let between = build(&folder, "between.so", &source, &[]);
    let current = build(&folder, "current.so", &stubs(&[ESSENTIAL, CURRENT]), &[]);

    assert_refused(
        &between,
        None,
        &[
            "nearest to 2026.2",
            "has urEnqueueKernelLaunch",
            "--ur-include",
            "--abi",
        ],
    );
    assert_eq!(
        load(&between, Some(Profile::V2026_2)).unwrap().profile(),
        Profile::V2026_2
    );
    assert_refused(
        &current,
        Some(Profile::V2025_3),
        &["symbols of Unified Runtime 2026.2"],
    );
}

/// Functions with the signatures of 2025.2 that echo what they are given.
const RELEASE_2025_2: &str = "
    typedef struct { unsigned stype; void *next; unsigned flags; } properties;
    static properties kept;
    int urPlatformGet(void **adapters, unsigned count, unsigned room, void **out, unsigned *found) {
        *out = adapters[0]; *found = count * 10 + room; return 0;
    }
    int urVirtualMemGranularityGetInfo(void *c, void *d, int query, long room, long *out, long *size) {
        *out = query * 100 + room; return 0;
    }
    int urPhysicalMemCreate(void *c, void *d, long size, const properties *given, void **out) {
        kept = *given; return given->stype != 28 ? 1 : given->flags & ~1u ? 2 : 0;
    }
    int urPhysicalMemGetInfo(void *m, int query, long room, properties *out, long *size) {
        *out = kept; return 0;
    }
";

#[test]
fn calls_to_2025_2_are_translated() {
    let folder = tempdir().unwrap();
    let others = "urLoaderInit urAdapterGet urDeviceGet urDeviceGetInfo urEnqueueKernelLaunch \
                  urEnqueueKernelLaunchCustomExp urUSMPoolSetThresholdExp";
    let file = build(&folder, "old.so", &(stubs(&[others]) + RELEASE_2025_2), &[]);
    let library = load(&file, None).unwrap();
    assert_eq!(library.profile(), Profile::V2025_2);
    let (context, device) = Default::default();

    // SAFETY: the functions above follow only the pointers that are given here.
    unsafe {
        let adapter = ur_adapter_handle_t(0xada as _);
        let (mut platform, mut found) = Default::default();
        library.urPlatformGet(adapter, 3, &mut platform, &mut found);
        assert_eq!((platform.0, found), (adapter.0, 13));

        let (query, mut echo) = (UR_VIRTUAL_MEM_GRANULARITY_INFO_RECOMMENDED, 0_u64);
        let out = (&raw mut echo).cast();
        library.urVirtualMemGranularityGetInfo(context, device, 4096, query, 8, out, null_mut());
        assert_eq!(echo, u64::from(query.0) * 100 + 8);

        let ask = |query| library.urDeviceGetInfo(device, query, 0, null_mut(), null_mut());
        assert_eq!(ask(UR_DEVICE_INFO_NAME), UR_RESULT_SUCCESS);
        assert_eq!(
            ask(UR_DEVICE_INFO_LUID),
            UR_RESULT_ERROR_UNSUPPORTED_ENUMERATION
        );

        let create = |flags| {
            let properties = ur_physical_mem_properties_t {
                flags,
                ..Default::default()
            };
            library.urPhysicalMemCreate(context, device, 4096, &properties, null_mut())
        };
        assert_eq!(
            create(UR_PHYSICAL_MEM_FLAG_ENABLE_IPC),
            UR_RESULT_ERROR_UNSUPPORTED_FEATURE
        );
        assert_eq!(
            create(1),
            ur_result_t(2),
            "a bit that is invalid today stays invalid"
        );
        assert_eq!(create(0), UR_RESULT_SUCCESS);

        let (physical, query) = (Default::default(), UR_PHYSICAL_MEM_INFO_PROPERTIES);
        let mut answer = ur_physical_mem_properties_t::default();
        let (room, out) = (size_of_val(&answer), (&raw mut answer).cast());
        library.urPhysicalMemGetInfo(physical, query, room, out, null_mut());
        assert_eq!(answer.stype, UR_STRUCTURE_TYPE_PHYSICAL_MEM_PROPERTIES);
    }
}
