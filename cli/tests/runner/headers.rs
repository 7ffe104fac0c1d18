//! `--ur-include` with headers that cannot be used. ci/checks/abi.sh tries real ones.

use std::fs;

use crate::mock::planted::{self, LIBRARY};
use crate::sandbox::*;

crate::tests![bad_headers_are_refused_with_cause_and_cure];

fn bad_headers_are_refused_with_cause_and_cure() {
    const UNTESTABLE: i32 = 125;
    const WRONG_FOR_EVERY_COMMIT: i32 = 128;
    let mut sandbox = planted::sandbox("nothing", "");
    for (folder, header) in [
        ("broken", "typedef struct { int a } ur_result_t oops;"),
        ("alone", "#include <ur_missing.h>"),
        ("tree/include/unified-runtime", "typedef int ur_result_t;"),
    ] {
        fs::create_dir_all(sandbox.path(folder)).unwrap();
        sandbox.write(&format!("{folder}/ur_api.h"), header);
    }
    sandbox.run("mock::before", 0);
    let earlier = sandbox.read("out/report.json");

    for (compiler, include, complaints, for_git) in [
        (
            "",
            "nowhere",
            ["No such file", "not in the build folder"],
            UNTESTABLE,
        ),
        (
            "",
            "out",
            ["holds no ur_api.h", "include/unified-runtime"],
            UNTESTABLE,
        ),
        ("", "broken", ["does not compile", "ur_api.h:1"], UNTESTABLE),
        (
            "",
            "alone",
            ["does not compile", "ur_missing.h"],
            UNTESTABLE,
        ),
        (
            "",
            "tree",
            ["has no urLoaderInit", "no device can be used"],
            UNTESTABLE,
        ),
        (
            "",
            "tree --ur-include tree",
            ["2 --ur-include options", "one for each"],
            WRONG_FOR_EVERY_COMMIT,
        ),
        (
            "no-such-cc",
            "tree",
            ["\"no-such-cc\" cannot be run", "install gcc"],
            WRONG_FOR_EVERY_COMMIT,
        ),
    ] {
        sandbox = sandbox.with("CC", compiler);
        let command = format!("run --out out --ur {LIBRARY} --ur-include {include} mock::before");
        let run = sandbox.memcts(&command).exits(2);
        complaints.iter().for_each(|it| assert_has(&run.stderr, it));
        sandbox
            .memcts(&format!("{command} --bisect"))
            .exits(for_git);
    }
    assert_eq!(sandbox.read("out/report.json"), earlier);
}
