//! Every worker and peer has the devices and the library that discovery found.

use memcts_reports::Status::*;

use crate::bad_input::compile;
use crate::sandbox::*;

crate::tests![
    no_device_is_tested_under_the_name_of_another,
    a_replaced_library_is_not_tested,
    no_job_runs_on_another_device,
];

/// The first case runs in discovery's own worker. The second needs a new peer, or a new worker.
#[track_caller]
fn refuses_new_processes(sandbox: impl Fn() -> Sandbox, reason: &str) {
    for case in ["needs::both_ends", "needs::validation --isolate case"] {
        let sandbox = sandbox();
        sandbox.write(
            "known.toml",
            "[[expect]]\ncase = 'mock::needs::*'\nstatus = 'fail'\nreason = 'old'",
        );
        let report = sandbox.run(&format!("mock::before {case} --expect known.toml"), 1);
        assert_eq!(statuses(&report), [Pass, Fail]);
        assert_has(report.results[1].reason(), reason);
    }
}

fn no_device_is_tested_under_the_name_of_another() {
    // The target itself, and then a second device that its cases may use.
    for lost in [0, 1] {
        let sandbox = || Sandbox::with_driver(&format!("loses-{lost}"));
        refuses_new_processes(sandbox, &format!("the device is gone: soft:{lost} was"));
    }
}

fn a_replaced_library_is_not_tested() {
    let built = Sandbox::new();
    compile(&built, "built.so", "int f(void) { return 1; }", "");
    let adapter = std::fs::read(built.path("built.so")).unwrap();
    for habit in ["is-replaced", "is-rewritten"] {
        let sandbox = || {
            let sandbox = Sandbox::with_driver(&format!("has-an-adapter,{habit}"));
            sandbox.write("libur_adapter_mock.so", &adapter);
            sandbox
        };
        refuses_new_processes(sandbox, "the library was replaced");
    }
}

fn no_job_runs_on_another_device() {
    for (command, code) in [
        ("repro zero-import --size 64KiB", 2),
        ("explore --steps 10 --target *:soft:0 --fault FAULT", 2),
        ("bench --quick --target *:soft:0", 1),
    ] {
        // With a fault, even the first job needs a new worker.
        let command = command.replace("FAULT", &(memcts::PRODUCT.faults)()[0]);
        let finished = Sandbox::with_driver("loses-0").memcts(&command).exits(code);
        assert_has(&(finished.stdout + &finished.stderr), "the device is gone");
    }
}
