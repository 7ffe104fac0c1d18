//! Checks each profile against the real `ur_api.h` and the real loader of its release.
//!
//! A trial is ignored unless its variable from `ci/install-runtimes.sh` is set.

mod adapted;

use std::path::{Path, PathBuf};

use libtest_mimic::{Arguments, Failed, Trial};
use ur_sys::headers::{Constness, Header};
use ur_sys::*;

type Check = fn(Profile, &Path) -> Result<(), Failed>;

fn main() {
    let checks: [(&str, &str, Check); 3] = [
        ("header_agrees", "MEMCTS_UR_INCLUDE", header_agrees),
        (
            "header_refutes_other_profiles",
            "MEMCTS_UR_INCLUDE",
            header_refutes_other_profiles,
        ),
        ("library_is_recognised", "MEMCTS_UR", library_is_recognised),
    ];
    let mut trials = Vec::new();
    for &profile in Profile::ALL {
        for (name, prefix, check) in checks {
            let variable = format!("{prefix}_{}", profile.name().replace('.', "_"));
            let folder = std::env::var_os(&variable).map(PathBuf::from);
            let ignored = folder.is_none();
            let run = move || check(profile, &folder.ok_or(format!("{variable} is not set"))?);
            trials.push(Trial::test(format!("{name}::{profile}"), run).with_ignored_flag(ignored));
        }
    }
    trials.extend(adapted::trials());
    libtest_mimic::run(&Arguments::from_args(), trials).exit();
}

fn header_agrees(profile: Profile, include: &Path) -> Result<(), Failed> {
    let header = Header::read(include, Constness::Compared)?;
    assert_eq!(header.disagreements(profile), [""; 0]);
    let abi = Header::read(include, Constness::Ignored)?.abi()?;
    assert_eq!(abi.summary(), format!("agrees with {profile}"));
    Ok(())
}

/// Shows that the comparison bites, and that no profile is redundant.
fn header_refutes_other_profiles(profile: Profile, include: &Path) -> Result<(), Failed> {
    let header = Header::read(include, Constness::Compared)?;
    for &other in Profile::ALL.iter().filter(|&&other| other != profile) {
        if header.disagreements(other).is_empty() {
            return Err(format!("the header of {profile} also passes as {other}").into());
        }
    }
    Ok(())
}

fn library_is_recognised(profile: Profile, installation: &Path) -> Result<(), Failed> {
    let library = load(installation, None)?;
    assert_eq!(library.profile(), profile);
    assert!(library.provides(EntryPoint::urEnqueueKernelLaunchWithArgsExp));
    assert!(!library.provides(EntryPoint::memctsGetConnection));
    let has_usm_ipc = library.provides(EntryPoint::urIPCGetMemHandleExp);
    assert_eq!(has_usm_ipc, profile >= Profile::V2026_1);
    Ok(())
}
