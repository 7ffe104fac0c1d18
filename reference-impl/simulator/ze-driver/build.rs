fn main() {
    // The loader closes drivers at exit, while a queue's thread may still be running our code.
    println!("cargo::rustc-cdylib-link-arg=-Wl,-z,nodelete");
    println!("cargo::rerun-if-changed=build.rs");
}
