//! The front over backends that misbehave: one is absent, one panics, one can do nothing.

use std::ffi::CStr;
use std::ptr::{null, null_mut};
use std::sync::Arc;

use memcts_backend::{
    Backend, BackendKind, Context, DeviceId, DeviceInfo, Error, ErrorKind, Platform, PlatformInfo,
    Result,
};
use ur_sys::*;

struct Broken;

impl Platform for Broken {
    fn info(&self) -> PlatformInfo {
        panic!("a bug in the backend")
    }

    fn devices(&self) -> Vec<DeviceInfo> {
        vec![DeviceInfo::default()]
    }

    fn create_context(&self, _: &[DeviceId]) -> Result<Arc<dyn Context>> {
        Err(Error::new(ErrorKind::Driver, "the driver\0said no"))
    }
}

const ABSENT: Backend = Backend {
    name: "absent",
    kind: BackendKind::Cuda,
    load: || Err(Error::new(ErrorKind::Driver, "no driver; install one")),
};
const BROKEN: Backend = Backend {
    name: "broken",
    kind: BackendKind::OpenCl,
    load: || Ok(vec![Arc::new(Broken)]),
};

struct Found {
    api: Arc<dyn Api>,
    absent: ur_adapter_handle_t,
    broken: ur_adapter_handle_t,
    platform: ur_platform_handle_t,
    device: ur_device_handle_t,
}

fn find() -> Found {
    let api = memcts_front::api(&[ABSENT, BROKEN]);
    let mut adapters = [ur_adapter_handle_t::NULL; 2];
    let (mut platform, mut device) = Default::default();
    // SAFETY: each array has the stated length.
    let results = unsafe {
        [
            api.urAdapterGet(2, adapters.as_mut_ptr(), null_mut()),
            api.urPlatformGet(adapters[1], 1, &mut platform, null_mut()),
            api.urDeviceGet(platform, UR_DEVICE_TYPE_ALL, 1, &mut device, null_mut()),
        ]
    };
    assert_eq!(results, [UR_RESULT_SUCCESS; 3]);
    Found {
        api,
        absent: adapters[0],
        broken: adapters[1],
        platform,
        device,
    }
}

fn last_error(api: &dyn Api, adapter: ur_adapter_handle_t) -> String {
    let (mut message, mut code) = (null(), 0);
    // SAFETY: both pointers are to locals, and the text is copied before the next call.
    unsafe {
        assert_eq!(
            api.urAdapterGetLastError(adapter, &mut message, &mut code),
            UR_RESULT_SUCCESS
        );
        CStr::from_ptr(message).to_string_lossy().into_owned()
    }
}

#[test]
fn an_absent_backend_has_no_platform_and_says_why() {
    let Found { api, absent, .. } = find();
    let mut count = 9;
    // SAFETY: only the count is asked for.
    let result = unsafe { api.urPlatformGet(absent, 0, null_mut(), &mut count) };
    assert_eq!((result, count), (UR_RESULT_SUCCESS, 0));
    assert_eq!(last_error(&*api, absent), "no driver; install one");
}

#[test]
fn a_panic_becomes_a_result() {
    let Found {
        api,
        broken,
        platform,
        ..
    } = find();
    let mut size = 0;
    // SAFETY: only the size is asked for.
    let result =
        unsafe { api.urPlatformGetInfo(platform, UR_PLATFORM_INFO_NAME, 0, null_mut(), &mut size) };
    assert_eq!(result, UR_RESULT_ERROR_UNKNOWN);
    assert!(last_error(&*api, broken).contains("panicked"));
}

#[test]
fn a_drivers_words_reach_the_caller() {
    let Found {
        api,
        broken,
        device,
        ..
    } = find();
    let mut context = ur_context_handle_t::NULL;
    // SAFETY: the list holds one device.
    let result = unsafe { api.urContextCreate(1, &device, null(), &mut context) };
    assert_eq!(
        (result, context),
        (UR_RESULT_ERROR_ADAPTER_SPECIFIC, ur_context_handle_t::NULL)
    );
    assert_eq!(last_error(&*api, broken), "the driver said no");
}

#[test]
fn what_a_backend_leaves_out_is_unsupported() {
    let Found { api, device, .. } = find();
    let mut native = 0;
    // SAFETY: the pointer is to a local.
    let result = unsafe { api.urDeviceGetNativeHandle(device, &mut native) };
    assert_eq!(result, UR_RESULT_ERROR_UNSUPPORTED_FEATURE);
}

#[test]
fn queries_follow_the_size_conventions() {
    let Found { api, device, .. } = find();
    let (mut value, mut size) = ([0xFFu8; 8], 0);
    let (value_out, size_out) = (value.as_mut_ptr().cast(), &raw mut size);
    // SAFETY: no call claims more room than `value` has.
    let ask =
        |query, room, value, size| unsafe { api.urDeviceGetInfo(device, query, room, value, size) };
    let units = UR_DEVICE_INFO_MAX_COMPUTE_UNITS;

    assert_eq!(
        ask(units, 0, value_out, size_out),
        UR_RESULT_ERROR_INVALID_SIZE
    );
    assert_eq!(
        ask(units, 3, value_out, size_out),
        UR_RESULT_ERROR_INVALID_SIZE
    );
    assert_eq!(
        ask(units, 4, null_mut(), size_out),
        UR_RESULT_ERROR_INVALID_NULL_POINTER
    );
    assert_eq!(
        ask(units, 0, null_mut(), null_mut()),
        UR_RESULT_ERROR_INVALID_NULL_POINTER
    );
    assert_eq!(
        ask(UR_DEVICE_INFO_FAN_SPEED, 8, value_out, size_out),
        UR_RESULT_ERROR_UNSUPPORTED_ENUMERATION
    );
    assert_eq!(
        ask(ur_device_info_t(0xdead), 8, value_out, size_out),
        UR_RESULT_ERROR_INVALID_ENUMERATION
    );
    assert_eq!(ask(units, 8, value_out, size_out), UR_RESULT_SUCCESS);
    assert_eq!((value, size), ([0, 0, 0, 0, 0xFF, 0xFF, 0xFF, 0xFF], 4));
}

#[test]
fn null_released_and_mistyped_handles_are_refused() {
    let Found { api, platform, .. } = find();
    let mut config = ur_loader_config_handle_t::NULL;
    // SAFETY: the front never dereferences a handle.
    unsafe {
        assert_eq!(
            api.urQueueFinish(ur_queue_handle_t::NULL),
            UR_RESULT_ERROR_INVALID_NULL_HANDLE
        );
        assert_eq!(
            api.urQueueFinish(ur_queue_handle_t(platform.0)),
            UR_RESULT_ERROR_INVALID_QUEUE
        );
        assert_eq!(api.urLoaderConfigCreate(&mut config), UR_RESULT_SUCCESS);
        assert_eq!(api.urLoaderConfigRetain(config), UR_RESULT_SUCCESS);
        let releases = [(); 3].map(|()| api.urLoaderConfigRelease(config));
        assert_eq!(
            releases,
            [
                UR_RESULT_SUCCESS,
                UR_RESULT_SUCCESS,
                UR_RESULT_ERROR_INVALID_ARGUMENT
            ]
        );
    }
}

#[test]
fn the_device_selector_chooses_among_the_devices() {
    let Found { api, platform, .. } = find();
    let selected = |selector: &str| {
        let mut count = 9;
        // SAFETY: nothing else in this program reads the environment behind Rust's back, and only
        // the count is asked for.
        let result = unsafe {
            std::env::set_var("ONEAPI_DEVICE_SELECTOR", selector);
            api.urDeviceGetSelected(platform, UR_DEVICE_TYPE_ALL, 0, null_mut(), &mut count)
        };
        (result == UR_RESULT_SUCCESS).then_some(count).ok_or(result)
    };
    for selector in [
        "",
        "*:*",
        "OpenCL:GPU",
        "cuda:*;opencl:3,0",
        "!cuda:*",
        "*:*;!*:cpu",
    ] {
        assert_eq!(selected(selector), Ok(1), "{selector}");
    }
    for selector in [
        "cuda:*",
        "*:cpu",
        "opencl:1",
        "*:0.*",
        "!*:0",
        "!opencl:gpu;*:*",
    ] {
        assert_eq!(selected(selector), Ok(0), "{selector}");
    }
    for selector in [
        "*",
        ":*",
        "*:",
        "*:0,,1",
        "metal:*",
        "*:big",
        "*:0.1.2.3",
        "*:*.",
        "*:*.0",
    ] {
        assert_eq!(
            selected(selector),
            Err(UR_RESULT_ERROR_INVALID_VALUE),
            "{selector}"
        );
    }
}
