//! The library that `MOCK_LIBRARY` asks for.

use std::env;
use std::sync::Arc;

use memcts_harness::{Library, Loaded};
use ur_sys::*;

pub fn load(library: &Library) -> Result<Loaded, String> {
    if env::args().any(|word| word == "__worker") {
        super::log_this_process();
    }
    let mut loaded = load_plain(library)?;
    if env::var_os("MOCK_DRIVER").is_some() {
        loaded.api = super::driver::over(loaded.api);
    }
    Ok(loaded)
}

fn load_plain(library: &Library) -> Result<Loaded, String> {
    let real = memcts::PRODUCT.load;
    match env::var("MOCK_LIBRARY").as_deref() {
        Ok("any-file") => real(&Library::default()),
        Ok("loads-once") if !super::is_first("loaded") => Err("it is gone".to_owned()),
        Ok("takes-sigabrt") => {
            // SAFETY: the default action is always valid.
            unsafe { libc::signal(libc::SIGABRT, libc::SIG_DFL) };
            real(library)
        }
        Ok("hardware") => real(library).map(|loaded| Loaded {
            api: Arc::new(Hardware(loaded.api)),
            ..loaded
        }),
        _ => real(library),
    }
}

/// Passes the software devices off as real ones.
struct Hardware(Arc<dyn Api>);

impl Api for Hardware {
    fn beneath(&self) -> Option<&dyn Api> {
        Some(&*self.0)
    }

    unsafe fn urDeviceGetInfo(
        &self,
        device: ur_device_handle_t,
        query: ur_device_info_t,
        size: usize,
        value: *mut c_void,
        size_out: *mut usize,
    ) -> ur_result_t {
        // SAFETY: the caller's arguments go on as they are, and a name has at least one byte.
        unsafe {
            let result = self.0.urDeviceGetInfo(device, query, size, value, size_out);
            if result == UR_RESULT_SUCCESS && query == UR_DEVICE_INFO_NAME && !value.is_null() {
                value.cast::<u8>().write(b'!');
            }
            result
        }
    }
}
