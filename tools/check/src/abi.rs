//! Recognises the UR library of a watched process, or says why it cannot be watched.

use std::env;
use std::path::{Path, PathBuf};

use memcts_check_subscriber::protocol::{Abi, DISPATCHER_VARIABLE};
use memcts_harness::Error;
use memcts_harness::object_file::ObjectFile;
use ur_sys::{Profile, UR_DEVICE_INFO_USM_HOST_ALLOC_REGISTER_SUPPORT_EXP};

use crate::folder::dispatcher;

/// A `libsycl` that links the loader statically exports none of UR, so this reads its symbol table.
pub fn recognise(library: &Path) -> Result<(Profile, Abi), Error> {
    let file = ObjectFile::at(library, true);
    let find = |name: &str| Some(file?.function_named(name)? as usize);
    let Some((device_info, allocation_info)) =
        find("urDeviceGetInfo").zip(find("urUSMGetMemAllocInfo"))
    else {
        return Err(Error::new(
            format!(
                "the ABI of {library:?} is unknown, because it has no symbols for UR's functions"
            ),
            "run the program with a copy of that library that is not stripped, as oneAPI ships it",
        ));
    };
    let profile = Profile::identify(|name| find(name).is_some()).map_err(|(nearest, departures)| {
        let known: Vec<_> = Profile::ALL.iter().map(|it| it.name()).collect();
        Error::new(
            format!(
                "the ABI of {library:?} is unknown: it is nearest to {nearest}, but it {}",
                departures.join(", ")
            ),
            format!(
                "a wrong guess would misread its calls, so run the program with one of the oneAPI \
                 releases {}",
                known.join(", ")
            ),
        )
    })?;
    let register_query = profile.device_info(UR_DEVICE_INFO_USM_HOST_ALLOC_REGISTER_SUPPORT_EXP);
    let abi = Abi {
        device_info,
        allocation_info,
        peer_info: find("urUsmP2PPeerAccessGetInfoExp"),
        granularity_info: find("urVirtualMemGranularityGetInfo"),
        granularity_has_size: profile > Profile::V2025_2,
        link_has_flags: profile > Profile::V2025_3,
        register_query: register_query.map(|query| query.0),
    };
    Ok((profile, abi))
}

/// For a process that had `library` loaded and never started XPTI. Unless XPTI's own library is
/// missing, the process has just made no call.
pub fn missing_xpti(library: &Path) -> Option<Error> {
    let name = PathBuf::from(dispatcher());
    let search_path = env::var_os("LD_LIBRARY_PATH").unwrap_or_default();
    let beside = library.parent().map(Path::to_owned);
    let mut folders = beside.into_iter().chain(env::split_paths(&search_path));
    let is_there = folders.any(|folder| ur_sys::locate(&folder.join(&name)).is_ok());
    (!is_there).then(|| {
        Error::new(
            format!(
                "{library:?} cannot report its calls, because the XPTI library {name:?} is missing"
            ),
            format!(
                "put that release's libxptifw.so beside it, or set {DISPATCHER_VARIABLE} to its \
                 path; it comes with oneAPI's compiler, and in the PyPI package intel-cmplr-lib-rt"
            ),
        )
    })
}

pub fn no_calls() -> Error {
    Error::new(
        "nothing was checked, because the program made no UR call that could be seen",
        "check a program that uses SYCL or UR, with arguments that make it do so. Its UR loader \
         must have the tracing layer and find libxptifw.so, as oneAPI's does, and it must pass its \
         environment on to the process that makes the calls",
    )
}
