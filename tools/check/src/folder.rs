//! The temporary folder of a check, and the variables that lead the program to it.

use std::env;
use std::ffi::{OsStr, OsString};
use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::path::{self, Path, PathBuf};

use memcts_check_subscriber::protocol::{DISPATCHER_VARIABLE, FOLDER_VARIABLE};
use memcts_harness::{Environment, Error};
use rustix::fs::{StatVfsMountFlags, statvfs};
use tempfile::TempDir;

const SUBSCRIBER_BYTES: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/libmemcts_check.so"));
pub const SUBSCRIBER: &str = "libmemcts_check.so";
/// This leaves room for our names in the 108 bytes of a socket's address.
const LONGEST_PARENT: usize = 75;

/// Holds the subscriber, the socket and the counters, until it is dropped.
pub struct Folder(TempDir);

impl Folder {
    pub fn create() -> Result<Self, Error> {
        let usual = [env::temp_dir(), "/tmp".into(), "/dev/shm".into()];
        let parents = usual.into_iter().filter_map(|it| path::absolute(it).ok());
        let mut suitable = parents.filter(|parent| suits(parent));
        suitable.find_map(|it| Self::create_in(&it)).ok_or_else(|| {
            Error::new(
                "no temporary folder can hold the library that watches the program",
                "set TMPDIR to a short path with no space, comma or colon, which you may write to \
                 and which is not mounted noexec",
            )
        })
    }

    fn create_in(parent: &Path) -> Option<Self> {
        let mut builder = tempfile::Builder::new();
        let private = builder.permissions(Permissions::from_mode(0o700));
        let folder = private.prefix("memcts-check-").tempdir_in(parent).ok()?;
        fs::write(folder.path().join(SUBSCRIBER), SUBSCRIBER_BYTES).ok()?;
        Some(Self(folder))
    }

    pub fn file(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    /// What to set for the program. The user's own values stay in each list.
    pub fn environment(&self) -> Environment {
        let subscriber = self.file(SUBSCRIBER);
        vec![
            (FOLDER_VARIABLE.into(), self.0.path().into()),
            ("XPTI_TRACE_ENABLE".into(), "1".into()),
            (DISPATCHER_VARIABLE.into(), dispatcher()),
            prepend("XPTI_SUBSCRIBERS", subscriber.as_ref(), ","),
            prepend("UR_ENABLE_LAYERS", "UR_LAYER_TRACING".as_ref(), ","),
            // For `free` and `munmap`. AddressSanitizer then still works, once it is told so.
            prepend("LD_PRELOAD", subscriber.as_ref(), ":"),
            prepend("ASAN_OPTIONS", "verify_asan_link_order=0".as_ref(), ":"),
        ]
    }
}

/// The XPTI library. By its bare name each release finds its own, beside the library that opens it.
pub fn dispatcher() -> OsString {
    let named = env::var_os(DISPATCHER_VARIABLE).filter(|name| !name.is_empty());
    named.unwrap_or_else(|| "libxptifw.so".into())
}

/// The dynamic linker and XPTI split their lists at those characters, and have no way to escape one.
fn suits(parent: &Path) -> bool {
    let bytes = parent.as_os_str().as_encoded_bytes();
    bytes.len() <= LONGEST_PARENT
        && !bytes.iter().any(|byte| b" ,:;$".contains(byte))
        && statvfs(parent).is_ok_and(|it| !it.f_flag.contains(StatVfsMountFlags::NOEXEC))
}

fn prepend(variable: &str, item: &OsStr, separator: &str) -> (OsString, OsString) {
    let mut list = item.to_owned();
    if let Some(rest) = env::var_os(variable).filter(|rest| !rest.is_empty()) {
        list.push(separator);
        list.push(rest);
    }
    (variable.into(), list)
}
