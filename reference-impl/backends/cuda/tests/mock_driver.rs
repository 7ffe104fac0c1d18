//! Drivers that are absent or broken, and several GPUs, on a mock of `libcuda.so`.
//!
//! A process loads the driver once, so each test runs this program again, beside its own mock.

use std::env;
use std::fs;
use std::path::Path;
use std::process::Command;

use libtest_mimic::{Arguments, Trial};
use memcts_backend::{Access, DeviceId, MemoryKind, Platform, Result, UsmKind};

const CHILD: &str = "MEMCTS_MOCK_DRIVER_CHILD";
const MOCK: &str = include_str!("mock_driver.c");

fn main() {
    if env::var_os(CHILD).is_some() {
        if let Err(error) = (memcts_cuda::BACKEND.load)().and_then(|all| use_three_gpus(&*all[0])) {
            println!("{error}");
        }
        return;
    }
    let refusal = |name: &str, define: &'static str, omit: &'static str, says: &'static str| {
        Trial::test(name, move || {
            let output = run_beside(|folder| build_mock(folder, define, omit));
            assert!(output.contains(says), "{output}");
            Ok(())
        })
    };
    let trials = vec![
        refusal(
            "an_old_driver_is_refused_by_its_version",
            "VERSION=11040",
            "cuStreamWaitValue32_v2",
            "too old: it has CUDA 11.4, and 12.0 is needed; install NVIDIA driver 525",
        ),
        refusal(
            "a_missing_function_is_named",
            "GPUS=1",
            "cuMemCreate",
            "libcuda.so.1 lacks cuMemCreate",
        ),
        refusal("no_device_at_init", "INIT_RESULT=100", "", "sees no device"),
        refusal("no_device_counted", "GPUS=0", "", "sees no device"),
        refusal("a_stub_is_explained", "INIT_RESULT=34", "", "stubs folder"),
        refusal("a_mismatch_is_explained", "INIT_RESULT=803", "", "reboot"),
        Trial::test("an_unloadable_driver_gives_the_loaders_reason", || {
            let output = run_beside(|folder| fs::write(folder.join("libcuda.so.1"), "x").unwrap());
            assert!(output.starts_with("no NVIDIA driver ("), "{output}");
            assert!(output.contains("libcuda.so.1: file too short"), "{output}");
            Ok(())
        }),
        Trial::test("each_call_reaches_its_own_gpu", || {
            let output = run_beside(|folder| build_mock(folder, "GPUS=3", ""));
            let expected = "allocate on 2\nallocate on 0\nfree on 2\nfree on 0\n\
                            1 reaches 0\ngrant to 0\ngrant to 1\n\
                            pin 4096 for reading\npin 8192 for reading\n";
            assert_eq!(output, expected);
            Ok(())
        }),
        Trial::test("read_only_is_asked_for_only_where_it_is_supported", || {
            let output = run_beside(|folder| build_mock(folder, "PINS_READ_ONLY=0", ""));
            for line in [
                "pin 4096 for writing",
                "cannot pin host memory for reading only",
            ] {
                assert!(output.contains(line), "{output}");
            }
            Ok(())
        }),
    ];
    libtest_mimic::run(&Arguments::from_args(), trials).exit();
}

fn use_three_gpus(platform: &dyn Platform) -> Result<()> {
    use memcts_backend::Connection::{Migratable, Unified};
    let ids @ [first, second, third] = [0, 1, 2].map(DeviceId);
    assert_eq!(platform.devices()[2].name, "mock 2");
    let (context, other) = (
        platform.create_context(&ids)?,
        platform.create_context(&ids)?,
    );

    let allocate = |device| context.allocate(UsmKind::Device(device), 64, 0);
    drop([allocate(third)?, allocate(first)?]);

    let usm = |from, to| context.connection(from, &*context, to, MemoryKind::DeviceUsm);
    assert_eq!(usm(first, second)?, Migratable);
    platform.set_peer_access(second, first, true)?;
    assert_eq!(
        (usm(first, second)?, usm(second, first)?),
        (Unified, Migratable)
    );
    for (context_of_second, kind) in [
        (&other, MemoryKind::DeviceUsm),
        (&context, MemoryKind::Buffer),
    ] {
        assert_eq!(
            context.connection(first, &**context_of_second, second, kind)?,
            Migratable
        );
    }
    platform.set_peer_access(second, first, false)?;
    assert_eq!(usm(first, second)?, Migratable);

    let physical = context.create_physical(first, 4096, false)?;
    context.map(4096, 4096, &*physical, 0, Access::ReadWrite)?;

    // SAFETY: the mock never touches the pages.
    let register = |page| unsafe { context.register_host(page, 4096, Access::ReadOnly) };
    register(4096)?;
    register(8192).map(drop)
}

/// Builds the mock with a macro defined, and without the function `omit`.
fn build_mock(folder: &Path, define: &str, omit: &str) {
    let driver = include_str!("../src/driver.rs");
    let (_, list) = driver.split_once("\nfunctions! {").unwrap();
    let (list, _) = list.split_once('}').unwrap();
    let stubs: String = (list.split_whitespace())
        .filter(|&name| name != omit && !MOCK.contains(&format!(" {name}(")))
        .map(|name| format!("int {name}() {{ return 0; }}\n"))
        .collect();
    fs::write(folder.join("mock.c"), format!("{MOCK}{stubs}")).unwrap();
    let compiler = Command::new("cc")
        .args([
            "-shared",
            "-fPIC",
            "-D",
            define,
            "-o",
            "libcuda.so.1",
            "mock.c",
        ])
        .current_dir(folder)
        .status();
    assert!(compiler.unwrap().success());
    // cudarc tries this name first, and must not find a real driver under it.
    std::os::unix::fs::symlink("libcuda.so.1", folder.join("libcuda.so")).unwrap();
}

/// What this program prints with a folder that `prepare` has filled as its library path.
fn run_beside(prepare: impl FnOnce(&Path)) -> String {
    let folder = tempfile::tempdir().unwrap();
    prepare(folder.path());
    let output = Command::new(env::current_exe().unwrap())
        .env(CHILD, "1")
        .env("LD_LIBRARY_PATH", folder.path())
        .output()
        .unwrap();
    let errors = String::from_utf8_lossy(&output.stderr);
    assert!(output.status.success(), "{errors}");
    String::from_utf8(output.stdout).unwrap()
}
