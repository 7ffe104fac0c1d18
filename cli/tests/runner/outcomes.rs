//! A missing capability, a runtime's error, a shortage and an unmade check are told apart.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};

use memcts_fixtures::*;
use memcts_reports::{SkipCause, Status};
use serde_json::json;
use ur_sys::*;

use crate::mock::libraries::Refusing;
use crate::sandbox::{RUN, Sandbox, assert_has, result};

crate::tests! {
    no_failed_query_is_a_missing_capability,
    only_one_is_yes_to_the_peer_query,
    a_failed_query_fails_every_command,
    a_runtime_that_cannot_list_its_devices_is_a_gap,
    an_unmade_check_is_called_out_and_satisfies_nothing,
    a_shortage_names_its_limit,
    attachments_and_the_strips_size_reach_the_report,
    images_are_copied_in_a_peer,
    what_cannot_be_sent_to_a_peer_is_no_refusal,
}

fn probe(api: impl Api + 'static) -> DeviceInfo {
    let runtime = Runtime::new(Arc::new(api), RuntimeOptions::default()).unwrap();
    let (backend, index) = (Backend::Soft, 0);
    runtime
        .device(DeviceAddress { backend, index })
        .unwrap()
        .clone()
}

fn no_failed_query_is_a_missing_capability() {
    let asked = Arc::new(Mutex::new(BTreeSet::new()));
    let note = asked.clone();
    let healthy = probe(Refusing::new(memcts_reference::api(), move |query| {
        note.lock().unwrap().insert(query.to_owned());
        None
    }));
    assert!(healthy.failed_queries.is_empty());
    let mut asked = asked.lock().unwrap().clone();
    asked.remove("urDeviceGet");
    assert!(asked.len() > 20, "{asked:?}");

    for query in asked {
        let answering = |code| {
            let query = query.clone();
            probe(Refusing::new(memcts_reference::api(), move |it| {
                (it == query).then_some(code)
            }))
        };
        let lost = answering(UR_RESULT_ERROR_DEVICE_LOST);
        assert_has(&lost.failed_queries[&query], "DEVICE_LOST");
        for had in healthy.capabilities.present() {
            if let Err(failure) = lost.capabilities.require(had) {
                assert!(!failure.is_skip(), "{query} makes {failure}");
                assert_has(&failure.found, &query);
            }
        }

        let unsupported = answering(UR_RESULT_ERROR_UNSUPPORTED_ENUMERATION);
        assert!(unsupported.failed_queries.is_empty(), "{query}");
        assert!(
            Capability::ALL
                .iter()
                .all(|&it| unsupported.capabilities.offers(it).is_ok())
        );
    }
}

fn only_one_is_yes_to_the_peer_query() {
    struct Answers(Arc<dyn Api>, i32);
    impl Api for Answers {
        fn beneath(&self) -> Option<&dyn Api> {
            Some(&*self.0)
        }

        unsafe fn urUsmP2PPeerAccessGetInfoExp(
            &self,
            _: ur_device_handle_t,
            _: ur_device_handle_t,
            _: ur_exp_peer_info_t,
            _: usize,
            value: *mut c_void,
            _: *mut usize,
        ) -> ur_result_t {
            // SAFETY: the probe gives room for an int.
            unsafe { value.cast::<i32>().write(self.1) };
            UR_RESULT_SUCCESS
        }
    }
    let is_yes = |answer| {
        probe(Answers(memcts_reference::api(), answer))
            .capabilities
            .has(Capability::PeerLink)
    };
    assert_eq!([0, 1, 2, -1].map(is_yes), [false, true, false, false]);
}

fn a_failed_query_fails_every_command() {
    const QUERY: &str = "UR_DEVICE_INFO_IL_VERSION";
    let sandbox = Sandbox::new()
        .with("MOCK_LIBRARY", "loses")
        .with("MOCK_QUERY", QUERY);
    let report = sandbox.run("needs::memory::0gib mock::before", 1);
    for case in ["0gib", QUERY] {
        assert!(result(&report, case).not_run);
        assert_has(result(&report, case).reason(), QUERY);
    }
    assert_eq!(result(&report, "before").status, Status::Pass);

    let sandbox = sandbox.with("MOCK_QUERY", "UR_DEVICE_INFO_IPC_EVENT_SUPPORT_EXP");
    let output = |command| {
        let finished = sandbox
            .memcts(&format!("{command} --target reference:soft:0"))
            .exits(1);
        assert_has(&finished.stdout, "DEVICE_LOST");
        finished.stdout
    };
    assert_has(
        &output("explore --steps 5"),
        "without sharing events: could not find out about ipc-event",
    );
    output("repro ipc-event");
}

fn a_runtime_that_cannot_list_its_devices_is_a_gap() {
    let sandbox = Sandbox::new().with("MOCK_LIBRARY", "loses-the-file");
    crate::bad_input::compile(&sandbox, "libur.so", "int f(void) { return 1; }", "");
    for command in [
        "run --ur libur.so --out out mock::before",
        "report out --out again",
    ] {
        let finished = sandbox.memcts(command).exits(1);
        assert_has(
            &finished.stdout,
            "could not list its devices: urDeviceGet returned DEVICE_LOST",
        );
    }
}

fn an_unmade_check_is_called_out_and_satisfies_nothing() {
    let sandbox = Sandbox::new();
    let cases = "outcomes::unchecked needs::luck needs::no_events mock::before";
    let finished = sandbox.memcts(&format!("{RUN} {cases}")).exits(0);
    assert_has(
        &finished.stdout,
        "Could not be checked\n      1  no gate: it gave up",
    );
    assert_has(&finished.stdout, "As expected, but 1 could not be checked");
    assert_has(&sandbox.read("out/summary.md"), "## Could not be checked");
    assert_has(
        &sandbox.read("out/report.html"),
        r#""unchecked":[["no gate: it gave up",1]]"#,
    );
    let report = sandbox.report();
    let cause = |case| json!(result(&report, case).skip);
    assert_eq!(cause("unchecked"), json!({"kind": "unchecked"}));
    assert_eq!(
        cause("luck"),
        json!({"kind": "missing", "capability": "gate"})
    );
    assert_eq!(cause("no_events"), json!({"kind": "inapplicable"}));

    sandbox.run("outcomes::unchecked", 2);
    sandbox.run("--require gate outcomes::unchecked mock::before", 0);
    let report = sandbox.run("--require kernels outcomes::unchecked mock::before", 1);
    assert!(result(&report, "unchecked").not_run);
}

fn a_shortage_names_its_limit() {
    let sandbox = Sandbox::new().with("TMPDIR", "no-such-folder");
    let report = sandbox.run(
        "outcomes::file outcomes::addresses outcomes::descriptors mock::before",
        0,
    );
    for (case, limit, words) in [
        ("file", Limit::TemporarySpace, "no-such-folder"),
        ("addresses", Limit::AddressSpace, "ulimit -v"),
        ("descriptors", Limit::Descriptors, "returned OUT_OF_"),
    ] {
        assert_eq!(
            result(&report, case).skip,
            Some(SkipCause::ShortOf { limit })
        );
        assert_has(result(&report, case).reason(), words);
    }
}

fn attachments_and_the_strips_size_reach_the_report() {
    let report = Sandbox::new().run("outcomes::attaches", 1);
    let result = &report.results[0];
    assert_eq!(
        json!(result.attachments),
        json!({"latency": [1, 2], "note": ["<b>"]})
    );
    let strip = result.diagnosis.as_ref().and_then(|it| it.strip.as_ref());
    assert_eq!(strip.unwrap().bytes, Size::SMALL.bytes() as u64);
}

fn images_are_copied_in_a_peer() {
    crate::in_flight::on_the_device(|gpu| {
        let (peer, shape, pattern) = (gpu.peer()?, Shape(5, 3), gpu.pattern());
        let (from, to) = (peer.image(shape)?, peer.image(shape)?);
        let mut pixels = vec![0; shape.bytes()];
        pattern.fill(&mut pixels);
        peer.upload_image(&from, &pixels)?;

        peer.queue()
            .copy_image((&to, (3, 2)), (&from, (1, 0)), Shape(2, 1), &[])?
            .wait()?;

        let mut expected = vec![POISON; shape.bytes()];
        expected[13 * 16..].copy_from_slice(&pixels[16..48]);
        expect_eq!(peer.download_image(&to)?, expected);
        Ok(())
    });
}

fn what_cannot_be_sent_to_a_peer_is_no_refusal() {
    let runtime = Runtime::new(memcts_reference::api(), RuntimeOptions::default()).unwrap();
    let peers = PeerCommand {
        program: env!("CARGO_BIN_EXE_memcts").into(),
        args: vec!["__peer".into()],
        env: Vec::new(),
    };
    let session = Session::open(&runtime, runtime.devices()[0].address, Some(peers)).unwrap();
    let peer = session.begin(1).peer().unwrap();
    let next = ur_usm_device_desc_t::default();
    let chained = ur_usm_desc_t {
        pNext: (&raw const next).cast(),
        ..Default::default()
    };
    let (pool, mut pointer) = (ur_usm_pool_handle_t::NULL, std::ptr::null_mut());
    // SAFETY: the context and both descriptions are live.
    let sent = unsafe {
        ur!(
            peer,
            urUSMHostAlloc(peer.context(), &chained, pool, 64, &raw mut pointer)
        )
    };

    assert_has(
        &expect_any_error(sent).unwrap_err().found,
        "cannot send the pUSMDesc of urUSMHostAlloc",
    );
}
