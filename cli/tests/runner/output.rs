//! What people read. After a deliberate change: `INSTA_UPDATE=always cargo test --test runner`.

use insta::assert_snapshot;

use crate::sandbox::*;

crate::tests![
    run,
    list,
    explain,
    devices,
    rules_page,
    json_documents,
    man_page_and_completions
];

/// Hides what changes between runs and edits: seconds, addresses and line numbers.
fn steady(text: &str) -> String {
    let steady_line = |line: &str| {
        if let Some((start, _)) = line.rsplit_once(" in ").filter(|_| line.ends_with(" s")) {
            return format!("{start} in [time]\n");
        }
        // The place of a frame depends on the profile, and the program's name on the build.
        if let Some((frame, _)) = line.split_once(" (runner-") {
            return format!(
                "{} [place]\n",
                frame.rsplit_once(" at ").map_or(frame, |it| it.0)
            );
        }
        let line = line
            .split_once(".rs:")
            .map_or(line.to_owned(), |(file, _)| format!("{file}.rs:[line]"));
        let mut parts = line.split("0x");
        let start = parts.next().unwrap_or_default().to_owned();
        let is_digit = |c: char| c.is_ascii_hexdigit();
        parts.fold(start, |text, part| {
            text + "[address]" + part.trim_start_matches(is_digit)
        }) + "\n"
    };
    text.lines().map(steady_line).collect()
}

fn printed(arguments: &str, exit_code: i32) -> String {
    steady(&Sandbox::new().memcts(arguments).exits(exit_code).stdout)
}

fn run() {
    let cases = "mock::before harm::fail harm::segfault needs::memory fails_once unspecified::sees";
    assert_snapshot!("run", printed(&format!("{RUN} {cases}"), 1));
    assert_snapshot!(
        "run_quiet",
        printed(&format!("{RUN} mock::many --quiet"), 0)
    );
}

fn list() {
    assert_snapshot!("list", printed("list mock::needs mock::undefined", 0));
}

fn explain() {
    assert_snapshot!("explain_case", printed("explain mock::needs::memory", 0));
    assert_snapshot!("explain_rule", printed("explain mock.unspecified", 0));
    assert_has(
        &Sandbox::new()
            .memcts("explain mock.promsie")
            .exits(2)
            .stderr,
        "did you mean `mock.promise`",
    );
    assert_has(
        &Sandbox::new().memcts("explain harm").exits(2).stderr,
        "give more of the id",
    );
}

fn devices() {
    // What a device has depends on the machine's memory and permissions.
    let text = printed("devices --target *:soft:1 --verbose", 0);
    let (identity, capabilities) = text.split_once("  has  ").unwrap();
    assert_snapshot!(
        "devices",
        identity.replace(env!("CARGO_PKG_VERSION"), "[version]")
    );
    assert_has(capabilities, " ipc-phys-mem");
    assert_has(capabilities, "  lacks    no ipc-mem: ");
}

fn rules_page() {
    assert_snapshot!("rules_page", printed("generate rules", 0));
}

fn json_documents() {
    let json = |arguments| {
        let printed = Sandbox::new().memcts(arguments).exits(0).stdout;
        serde_json::from_str::<serde_json::Value>(&printed).unwrap()
    };
    let listing = json("list --json needs::phys_mem_ipc");
    assert_eq!(listing["cases"][0]["needs"][0], "ipc-phys-mem");
    assert_eq!(listing["cases"][0]["rule"], listing["rules"][0]["id"]);
    let devices = json("devices --json");
    assert_eq!(devices["targets"][0]["id"], "reference:soft:0");
    assert_eq!(devices["targets"][0]["simulated"], true);
}

fn man_page_and_completions() {
    assert_has(&printed("generate man", 0), "probe\\-undefined");
    for shell in ["bash", "zsh", "fish"] {
        assert_has(
            &printed(&format!("generate completions {shell}"), 0),
            "probe-undefined",
        );
    }
}
