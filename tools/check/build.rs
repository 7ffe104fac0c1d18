//! Compiles the subscriber into a shared library, for `memcts` to carry as bytes. `cargo install`
//! installs no library, and a stable Cargo cannot make one crate depend on another's.

use std::env;
use std::process::Command;

fn main() {
    let given = |name| env::var(name).unwrap_or_else(|_| panic!("Cargo sets {name}"));
    let mut rustc = Command::new(given("RUSTC"));
    rustc
        .args(["subscriber/src/lib.rs", "--crate-name=memcts_check"])
        .args(["--crate-type=cdylib", "--edition=2024", "--cfg=preloaded"])
        .args(["--target", &given("TARGET"), "--out-dir", &given("OUT_DIR")])
        .arg(format!("-Copt-level={}", given("OPT_LEVEL")))
        // XPTI closes its subscribers, and our exit handler runs after that.
        .args(["-Cstrip=symbols", "-Clink-arg=-Wl,-z,nodelete"]);
    if let Ok(linker) = env::var("RUSTC_LINKER") {
        rustc.arg(format!("-Clinker={linker}"));
    }
    let status = rustc.status().expect("rustc starts");
    assert!(status.success(), "the subscriber does not compile");
    println!("cargo::rerun-if-changed=subscriber/src");
}
