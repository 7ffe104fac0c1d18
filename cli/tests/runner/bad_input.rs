//! Bad input gets exit code 2, its cause and its cure, and destroys nothing.

use crate::sandbox::*;

crate::tests![
    bad_libraries_are_refused,
    bad_selections_are_refused,
    bad_values_are_refused,
    an_unwritable_folder_is_refused_before_any_case,
    a_run_of_nothing_but_skips_is_no_success,
    a_closed_pipe_is_no_error,
];

/// Runs each line of arguments after a good run, and expects both texts in the error.
fn refuses(sandbox: &Sandbox, rows: &[(&str, &str, &str)]) {
    sandbox.run("mock::before", 0);
    let earlier = || ["out/report.json", "out/journal.jsonl"].map(|file| sandbox.read(file));
    let before = earlier();
    for (arguments, cause, cure) in rows {
        let refused = sandbox
            .memcts(&format!("run --out out {arguments}"))
            .exits(2);
        assert_has(&refused.stderr, cause);
        assert_has(&refused.stderr, cure);
        assert_eq!(earlier(), before, "{arguments}");
    }
}

/// Builds `name` with the C compiler that links Rust programs.
pub fn compile(sandbox: &Sandbox, name: &str, source: &str, options: &str) {
    sandbox.write("source.c", source);
    let mut cc = sandbox.command("cc");
    cc.args(["-shared", "-fPIC", "source.c", "-o", name])
        .args(options.split_whitespace());
    Finished::of(cc.spawn().unwrap()).exits(0);
}

fn bad_libraries_are_refused() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "notes.txt",
        "some text, and more of it than the header of a library would take up\n",
    );
    compile(&sandbox, "libgone.so", "int gone(void) { return 1; }", "");
    compile(
        &sandbox,
        "needy.so",
        "int gone(void); int f(void) { return gone(); }",
        "-L. -lgone",
    );
    std::fs::rename(sandbox.path("libgone.so"), sandbox.path("other.so")).unwrap();
    let crash = "__attribute__((constructor)) void f(void) { *(volatile int *)8 = 1; }";
    compile(&sandbox, "crashing.so", crash, "");
    refuses(
        &sandbox,
        &[
            ("--ur missing.so", "no such file", "name a libur_loader.so"),
            ("--ur out", "holds no libur_loader.so", "pip install"),
            (
                "--ur notes.txt",
                "not a shared library",
                "name a libur_loader.so",
            ),
            ("--ur other.so", "other.so", "name a libur_loader.so"),
            ("--ur needy.so", "libgone.so", "LD_LIBRARY_PATH"),
            (
                "--ur crashing.so",
                "crashed while it was loading",
                "compatible releases",
            ),
            ("--ur other.so --abi 2024.1", "2024.1", "2026.2"),
        ],
    );
}

fn bad_selections_are_refused() {
    refuses(
        &Sandbox::new().with("MEMCTS_ZE_DRIVER", "nowhere.so"),
        &[
            (
                "mock::before befoer",
                "no case matches \"befoer\"",
                "did you mean `before`",
            ),
            ("--exact before", "only part of an id", "leave out --exact"),
            ("mock::before --skip mock", "leaves no case", "memcts list"),
            (
                "--target *:soft:0 --target *:hip:0",
                "no target matches \"*:hip:0\"",
                "reference:soft:1",
            ),
            ("--target ur:*", "no target matches", "--ur PATH"),
            ("--target ,", "no target matches", "the targets are"),
            (
                "mock.promise",
                "that is a rule",
                "memcts explain mock.promise",
            ),
            (
                "mock::before@reference:soft:0",
                "no case matches",
                "--target reference:soft:0",
            ),
            ("--soft-level-zero events=none", "events=none", "one-way"),
            ("--target [", "not a valid glob", "such as"),
            ("--soft-level-zero=events=none", "events=none", "one-way"),
            ("--soft-level-zero", "nowhere.so", "cargo build --release"),
        ],
    );
}

fn bad_values_are_refused() {
    refuses(
        &Sandbox::new(),
        &[
            ("--timeout 0", "--timeout", "above zero"),
            ("--timeout nan", "--timeout", "above zero"),
            ("--jobs 0", "--jobs", "at least 1"),
            ("--repeat 0", "--repeat", "at least 1"),
            ("--shard 5/4", "--shard", "from 1 to N"),
            ("--require ipc-evnet", "ipc-evnet", "ipc-event"),
            ("--fault zzz", "no fault \"zzz\"", "the faults are"),
            (
                "--expect no/folder.toml --update-expect",
                "no/folder.toml",
                "create the folder",
            ),
            (
                "--fault any --expect new.toml --update-expect",
                "--fault plants",
                "leave out one",
            ),
            ("--expect missing.toml", "missing.toml", "--update-expect"),
        ],
    );
}

fn an_unwritable_folder_is_refused_before_any_case() {
    let sandbox = Sandbox::new();
    sandbox.write("file", "mine");
    for folder in ["file", "file/below", "/proc/memcts"] {
        let refused = sandbox
            .memcts(&format!("run mock::before --out {folder}"))
            .exits(2);
        assert_has(&refused.stderr, "choose a writable folder");
    }
    assert_eq!(
        (sandbox.read("file"), sandbox.read("patterns")),
        ("mine".into(), String::new())
    );
}

fn a_run_of_nothing_but_skips_is_no_success() {
    let refused = Sandbox::new()
        .memcts("run --target *:soft:2 needs::phys_mem_ipc")
        .exits(2);
    assert_has(&refused.stderr, "no case ran");
}

fn a_closed_pipe_is_no_error() {
    let sandbox = Sandbox::new();
    for arguments in ["list", "run --out out mock::before"] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let child = sandbox
            .memcts_command(arguments)
            .stdout(writer)
            .spawn()
            .unwrap();
        assert_eq!(Finished::of(child).exits(0).stderr, "");
    }
    assert!(sandbox.report().tally().ran() > 0);
}
