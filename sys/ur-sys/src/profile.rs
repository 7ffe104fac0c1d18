//! The releases whose ABI we know: how to recognise each, and which of its values differ.

use std::{fmt, str::FromStr};

use crate::types::*;

/// The ABI of one oneAPI release. All of them have the same soname and report version 0.12.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Profile {
    /// oneAPI 2025.2.
    V2025_2,
    /// oneAPI 2025.3.
    V2025_3,
    /// oneAPI 2026.1.
    V2026_1,
    /// oneAPI 2026.2, the ABI that [`Api`](crate::Api) speaks.
    V2026_2,
}

/// The symbols that set a release apart from its neighbours.
pub(crate) struct Fingerprint {
    present: &'static [&'static str],
    absent: &'static [&'static str],
}

impl Fingerprint {
    /// How a library with these symbols departs from the release, such as "lacks urFoo".
    pub(crate) fn departures(&self, has: &impl Fn(&str) -> bool) -> Vec<String> {
        let lacking = self.present.iter().filter(|symbol| !has(symbol));
        let surplus = self.absent.iter().filter(|symbol| has(symbol));
        let lacking = lacking.map(|symbol| format!("lacks {symbol}"));
        lacking
            .chain(surplus.map(|symbol| format!("has {symbol}")))
            .collect()
    }
}

impl Profile {
    /// Every profile, oldest first.
    pub const ALL: &[Self] = &[Self::V2025_2, Self::V2025_3, Self::V2026_1, Self::V2026_2];

    /// The release's number, such as `2026.2`.
    pub const fn name(self) -> &'static str {
        match self {
            Self::V2025_2 => "2025.2",
            Self::V2025_3 => "2025.3",
            Self::V2026_1 => "2026.1",
            Self::V2026_2 => "2026.2",
        }
    }

    /// The number that this release gives to a device query, if it has the query.
    pub fn device_info(self, query: ur_device_info_t) -> Option<ur_device_info_t> {
        // 2026.2 inserted MAX_WORK_GROUPS before these.
        let moved = UR_DEVICE_INFO_XE_STACK_COUNT.0..=UR_DEVICE_INFO_MAX_LANES_PER_HW_THREAD.0;
        let since = if moved.contains(&query.0) {
            Self::V2026_1
        } else {
            first_with(query)
        };
        let shift = u32::from(self == Self::V2026_1 && moved.contains(&query.0));
        (self >= since).then(|| ur_device_info_t(query.0 - shift))
    }

    /// The number that this release gives to a structure's tag.
    pub fn structure_type(self, tag: ur_structure_type_t) -> ur_structure_type_t {
        match (self, tag) {
            (Self::V2025_2, UR_STRUCTURE_TYPE_PHYSICAL_MEM_PROPERTIES) => ur_structure_type_t(28),
            _ => tag,
        }
    }

    pub(crate) fn fingerprint(self) -> Fingerprint {
        match self {
            Self::V2025_2 => Fingerprint {
                present: &[
                    "urEnqueueKernelLaunch",
                    "urEnqueueKernelLaunchCustomExp",
                    "urPhysicalMemGetInfo",
                    "urUSMPoolSetThresholdExp",
                ],
                absent: &[
                    "urAdapterSetLoggerCallback",
                    "urEnqueueKernelLaunchWithArgsExp",
                    "urUSMContextMemcpyExp",
                ],
            },
            Self::V2025_3 => Fingerprint {
                present: &[
                    "urEnqueueKernelLaunch",
                    "urMemoryExportExportMemoryHandleExp",
                    "urUSMContextMemcpyExp",
                ],
                absent: &[
                    "urEnqueueKernelLaunchCustomExp",
                    "urEnqueueKernelLaunchWithArgsExp",
                    "urIPCGetMemHandleExp",
                ],
            },
            Self::V2026_1 => Fingerprint {
                present: &[
                    "urEnqueueHostTaskExp",
                    "urEnqueueKernelLaunch",
                    "urEnqueueKernelLaunchWithArgsExp",
                    "urIPCGetMemHandleExp",
                ],
                absent: &["urEventCreateExp", "urIPCGetPhysMemHandleExp"],
            },
            // Only symbols of `Api` may be required here: the reference library exports no others.
            Self::V2026_2 => Fingerprint {
                present: &[
                    "urEnqueueKernelLaunchWithArgsExp",
                    "urEventCreateExp",
                    "urIPCGetEventHandleExp",
                    "urIPCGetPhysMemHandleExp",
                ],
                absent: &["urEnqueueKernelLaunch", "urKernelSetArgValue"],
            },
        }
    }

    /// The profile of a library with these symbols, or else the nearest and how it departs from it.
    #[doc(hidden)]
    pub fn identify(has: impl Fn(&str) -> bool) -> Result<Self, (Self, Vec<String>)> {
        let scored = Self::ALL
            .iter()
            .map(|&profile| (profile, profile.fingerprint().departures(&has)));
        match scored
            .min_by_key(|(_, departures)| departures.len())
            .expect("there are profiles")
        {
            (profile, departures) if departures.is_empty() => Ok(profile),
            nearest => Err(nearest),
        }
    }

    pub(crate) fn names() -> String {
        let names: Vec<_> = Self::ALL.iter().map(|profile| profile.name()).collect();
        names.join(", ")
    }
}

/// The first release that has a device query. An older one may give its number another meaning.
fn first_with(query: ur_device_info_t) -> Profile {
    match query {
        UR_DEVICE_INFO_PREFERRED_VECTOR_WIDTH_LONG_LONG
        | UR_DEVICE_INFO_NATIVE_VECTOR_WIDTH_LONG_LONG
        | UR_DEVICE_INFO_MAX_WORK_GROUPS
        | UR_DEVICE_INFO_IPC_PHYSICAL_MEMORY_SUPPORT_EXP
        | UR_DEVICE_INFO_REUSABLE_EVENTS_SUPPORT_EXP
        | UR_DEVICE_INFO_IPC_EVENT_SUPPORT_EXP
        | UR_DEVICE_INFO_USM_HOST_ALLOC_REGISTER_SUPPORT_EXP
        | UR_DEVICE_INFO_PER_EVENT_PROFILING_SUPPORT_EXP => Profile::V2026_2,
        UR_DEVICE_INFO_IPC_MEMORY_SUPPORT_EXP
        | UR_DEVICE_INFO_CLOCK_SUB_GROUP_SUPPORT_EXP
        | UR_DEVICE_INFO_CLOCK_WORK_GROUP_SUPPORT_EXP
        | UR_DEVICE_INFO_CLOCK_DEVICE_SUPPORT_EXP
        | UR_DEVICE_INFO_IS_INTEGRATED_GPU
        | UR_DEVICE_INFO_GRAPH_RECORD_AND_REPLAY_SUPPORT_EXP
        | UR_DEVICE_INFO_DEVICE_WAIT_SUPPORT_EXP
        | UR_DEVICE_INFO_DYNAMIC_LINK_SUPPORT_EXP
        | UR_DEVICE_INFO_ENQUEUE_HOST_TASK_SUPPORT_EXP => Profile::V2026_1,
        UR_DEVICE_INFO_BFLOAT16_CONVERSIONS_NATIVE
        | UR_DEVICE_INFO_KERNEL_LAUNCH_CAPABILITIES
        | UR_DEVICE_INFO_LUID
        | UR_DEVICE_INFO_NODE_MASK
        | UR_DEVICE_INFO_USM_CONTEXT_MEMCPY_SUPPORT_EXP
        | UR_DEVICE_INFO_MEMORY_EXPORT_EXPORTABLE_DEVICE_MEM_EXP => Profile::V2025_3,
        _ => Profile::V2025_2,
    }
}

impl fmt::Display for Profile {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

/// A name that is not a [`Profile`].
#[derive(Debug, thiserror::Error)]
#[error("{0:?} is not an ABI profile; use one of {names}", names = Profile::names())]
pub struct UnknownProfile(String);

impl FromStr for Profile {
    type Err = UnknownProfile;

    /// Takes a release with or without its patch number: `2025.2` or `2025.2.2`.
    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let is_patch = |rest: &str| {
            rest.strip_prefix('.')
                .is_some_and(|n| n.parse::<u32>().is_ok())
        };
        let matches = |profile: &Self| {
            let rest = text.trim().strip_prefix(profile.name());
            rest.is_some_and(|rest| rest.is_empty() || is_patch(rest))
        };
        Self::ALL
            .iter()
            .copied()
            .find(matches)
            .ok_or_else(|| UnknownProfile(text.into()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::EntryPoint;

    #[test]
    fn a_library_that_exports_just_the_table_is_current() {
        let has = |symbol: &str| EntryPoint::ALL.iter().any(|entry| entry.name() == symbol);
        assert_eq!(Profile::identify(has), Ok(Profile::V2026_2));
    }

    #[test]
    fn no_library_can_match_two_profiles() {
        let excludes = |a: Profile, b: Profile| {
            a.fingerprint()
                .absent
                .iter()
                .any(|symbol| b.fingerprint().present.contains(symbol))
        };
        for (index, &older) in Profile::ALL.iter().enumerate() {
            for &newer in &Profile::ALL[index + 1..] {
                assert!(
                    excludes(older, newer) || excludes(newer, older),
                    "{older} and {newer}"
                );
            }
        }
    }

    #[test]
    fn names_parse_with_or_without_a_patch_number() {
        assert_eq!("2025.3".parse::<Profile>().unwrap(), Profile::V2025_3);
        assert_eq!(" 2026.1.2 ".parse::<Profile>().unwrap(), Profile::V2026_1);
        for wrong in ["", "2026", "2026.21", "2026.2.", "0.12"] {
            let error = wrong.parse::<Profile>().unwrap_err().to_string();
            assert!(
                error.ends_with("use one of 2025.2, 2025.3, 2026.1, 2026.2"),
                "{error}"
            );
        }
    }
}
