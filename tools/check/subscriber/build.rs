fn main() {
    // ../build.rs sets it, for the shared library.
    println!("cargo::rustc-check-cfg=cfg(preloaded)");
    println!("cargo::rerun-if-changed=build.rs");
}
