//! What must be switched off or translated for a library, given its header.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::measure::base_type;
use super::{Header, HeaderError};
use crate::declared::{self, Enum, Flags, Function};
use crate::{Profile, types::*};

/// The entry points that every case needs, if only to find its device.
const ESSENTIAL: [&str; 9] = [
    "urLoaderInit",
    "urAdapterGet",
    "urPlatformGet",
    "urPlatformGetInfo",
    "urDeviceGet",
    "urDeviceGetInfo",
    "urContextCreate",
    "urQueueCreate",
    "urQueueFinish",
];

pub(super) const LAUNCH: &str = "urEnqueueKernelLaunchWithArgsExp";

/// Flags that took over a bit which had been valid and without effect, with that bit's earlier name.
/// Each only narrows what the library may do, so a case can still pass it.
const PLACEHOLDERS: [(&str, &str); 3] = [
    (
        "UR_USM_MIGRATION_FLAG_HOST_TO_DEVICE",
        "UR_USM_MIGRATION_FLAG_DEFAULT",
    ),
    (
        "UR_USM_MIGRATION_FLAG_DEVICE_TO_HOST",
        "UR_USM_MIGRATION_FLAG_DEFAULT",
    ),
    (
        "UR_EXP_USM_HOST_ALLOC_REGISTER_FLAG_READ_ONLY",
        "UR_EXP_USM_HOST_ALLOC_REGISTER_FLAG_TBD",
    ),
];

/// The types in which queries answer, through a `void *` that no signature describes. A query is
/// switched off if its type has changed. Each is listed with how the queries' names begin.
const ANSWERS: [(&str, &[&str]); 14] = [
    (
        "ur_backend_t",
        &["UR_ADAPTER_INFO_BACKEND", "UR_PLATFORM_INFO_BACKEND"],
    ),
    ("ur_device_type_t", &["UR_DEVICE_INFO_TYPE"]),
    (
        "ur_device_partition_t",
        &["UR_DEVICE_INFO_SUPPORTED_PARTITIONS"],
    ),
    (
        "ur_device_usm_access_capability_flags_t",
        &[
            "UR_DEVICE_INFO_USM_HOST_SUPPORT",
            "UR_DEVICE_INFO_USM_DEVICE_SUPPORT",
            "UR_DEVICE_INFO_USM_SINGLE_SHARED_SUPPORT",
            "UR_DEVICE_INFO_USM_CROSS_SHARED_SUPPORT",
            "UR_DEVICE_INFO_USM_SYSTEM_SHARED_SUPPORT",
        ],
    ),
    (
        "ur_queue_flags_t",
        &["UR_QUEUE_INFO_FLAGS", "UR_DEVICE_INFO_QUEUE_"],
    ),
    ("ur_usm_type_t", &["UR_USM_ALLOC_INFO_TYPE"]),
    ("ur_command_t", &["UR_EVENT_INFO_COMMAND_TYPE"]),
    (
        "ur_event_status_t",
        &["UR_EVENT_INFO_COMMAND_EXECUTION_STATUS"],
    ),
    (
        "ur_program_build_status_t",
        &["UR_PROGRAM_BUILD_INFO_STATUS"],
    ),
    (
        "ur_virtual_mem_access_flags_t",
        &["UR_VIRTUAL_MEM_INFO_ACCESS_MODE"],
    ),
    (
        "ur_physical_mem_flags_t",
        &["UR_PHYSICAL_MEM_INFO_PROPERTIES"],
    ),
    (
        "ur_physical_mem_properties_t",
        &["UR_PHYSICAL_MEM_INFO_PROPERTIES"],
    ),
    ("ur_image_channel_order_t", &["UR_IMAGE_INFO_FORMAT"]),
    ("ur_image_channel_type_t", &["UR_IMAGE_INFO_FORMAT"]),
];

/// No enum of UR accepts this value.
const INVALID: u32 = 0x7fff_ffff;

/// How to call one build of UR. It can be sent to the process that loads the library.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Abi {
    /// The name of the release that the header is nearest to.
    nearest: String,
    /// Whether it agrees with that release, so that nothing below applies.
    is_release: bool,
    /// Whether it declares exactly the functions by which that release is recognised.
    pub(crate) has_its_symbols: bool,
    /// The functions of earlier releases that stand in for ours, as [`signature`] spells them.
    pub(crate) older: Vec<String>,
    /// The entry points that must not be called and the types that must not be passed, with why.
    pub(super) unusable: BTreeMap<String, String>,
    /// For each enum and type of flags, what becomes of those of our values or bits that change.
    pub(super) values: BTreeMap<String, BTreeMap<u32, Fate>>,
    /// Our code for each of the library's result codes that is not the same.
    pub(super) results: BTreeMap<u32, u32>,
    /// The types in which a constant has another number, and not merely none.
    pub(super) renumbered: Vec<String>,
    /// The entry points that the header declares in a way that we cannot call.
    switched_off: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum Fate {
    Becomes(u32),
    /// A query that a device of this build does not know.
    Unsupported,
    /// The call is not made, for this reason.
    Withheld(String),
}

impl Abi {
    /// The release that the header agrees with, or is nearest to.
    pub fn nearest(&self) -> Profile {
        self.nearest.parse().unwrap_or(Profile::V2026_2)
    }

    /// Whether the header agrees with that release in everything that memcts uses.
    pub fn is_release(&self) -> bool {
        self.is_release
    }

    /// What was made of the header, to follow the words "the header".
    pub fn summary(&self) -> String {
        if self.is_release {
            return format!("agrees with {}", self.nearest);
        }
        let list = |label: &str, names: Vec<&str>| match names.is_empty() {
            true => String::new(),
            false => format!("; {label}: {}", names.join(", ")),
        };
        let mut translated: Vec<_> = self.renumbered.iter().map(String::as_str).collect();
        let older = self.older.iter().filter_map(|it| it.split('(').next());
        translated.extend(older.filter(|it| !it.starts_with("urKernelSetArg")));
        let off = self.switched_off.iter().map(String::as_str).collect();
        let off = Some(list("switched off", off)).filter(|it| !it.is_empty());
        format!(
            "is nearest to {}{}{}",
            self.nearest,
            off.as_deref().unwrap_or("; no entry point is switched off"),
            list("translated", translated)
        )
    }

    pub(super) fn uses_older(&self, symbol: &str) -> bool {
        self.older
            .iter()
            .any(|it| it.split('(').next() == Some(symbol))
    }
}

impl Header {
    /// How to call the library that was built with this header.
    ///
    /// # Errors
    /// When an entry point disagrees without which no device can be used.
    pub fn abi(&self) -> Result<Abi, HeaderError> {
        let by_symbols = Profile::identify(|symbol| self.has(symbol));
        let (Ok(nearest) | Err((nearest, _))) = by_symbols;
        let mut abi = Abi {
            nearest: nearest.name().to_owned(),
            is_release: by_symbols.is_ok() && self.disagreements(nearest).is_empty(),
            has_its_symbols: by_symbols.is_ok(),
            ..Abi::default()
        };
        if abi.is_release {
            return Ok(abi);
        }
        declared::enums().for_each(|it| self.adapt_enum(&it, &mut abi));
        declared::flags().for_each(|it| self.adapt_flags(&it, &mut abi));
        self.adapt_types(&mut abi);
        self.adapt_answers(&mut abi);
        self.adapt_functions(&mut abi);
        match ESSENTIAL.iter().find_map(|&name| abi.unusable.get(name)) {
            Some(why) => Err(HeaderError::Unusable(self.path.clone(), why.clone())),
            None => Ok(abi),
        }
    }

    fn value_of_ours(&self, name: &str) -> Option<u32> {
        let placeholder = || self.value(PLACEHOLDERS.iter().find(|it| it.0 == name)?.1);
        (self
            .value(name)
            .or_else(|| self.value_under_earlier_name(name)))
        .or_else(placeholder)
    }

    /// Notes what becomes of each of our constants, and returns the header's values of them.
    fn adapt_constants(
        &self,
        of_type: &str,
        constants: &[(&str, u32)],
        abi: &mut Abi,
    ) -> Vec<(u32, u32)> {
        let (mut fates, mut known) = (BTreeMap::new(), Vec::new());
        for &(name, ours) in constants {
            let theirs = self.value_of_ours(name);
            known.extend(theirs.map(|theirs| (theirs, ours)));
            match theirs {
                Some(theirs) if theirs == ours => continue,
                Some(theirs) => fates.insert(ours, Fate::Becomes(theirs)),
                None if of_type == "ur_device_info_t" => fates.insert(ours, Fate::Unsupported),
                None => fates.insert(
                    ours,
                    Fate::Withheld(format!("the library's header has no {name}")),
                ),
            };
        }
        if known.iter().any(|(theirs, ours)| theirs != ours) {
            abi.renumbered.push(of_type.to_owned());
        }
        abi.values.insert(of_type.to_owned(), fates);
        known
    }

    fn adapt_enum(&self, declared: &Enum, abi: &mut Abi) {
        let known = self.adapt_constants(declared.name, &declared.constants, abi);
        let is_ours = |value| declared.constants.iter().any(|it| it.1 == value);
        let theirs = self
            .members(declared.name)
            .iter()
            .filter_map(|it| self.value(it));
        let fates = abi.values.entry(declared.name.to_owned()).or_default();
        for value in theirs.filter(|&it| it != INVALID) {
            // A case that passes a value for being invalid must not hit a new constant.
            if !is_ours(value) {
                fates.insert(value, Fate::Becomes(INVALID));
            }
            // A new result code must not be taken for the one of ours that has its number.
            if declared.name == "ur_result_t" {
                let unknown = is_ours(value).then_some(UR_RESULT_ERROR_UNKNOWN.0);
                let ours = known
                    .iter()
                    .find(|it| it.0 == value)
                    .map(|it| it.1)
                    .or(unknown);
                abi.results
                    .extend(ours.filter(|&it| it != value).map(|ours| (value, ours)));
            }
        }
    }

    fn adapt_flags(&self, declared: &Flags, abi: &mut Abi) {
        self.adapt_constants(declared.name, &declared.bits, abi);
        let (mask, invalid) = declared.mask;
        let invalid_there = self.value(mask).unwrap_or(invalid);
        let fates = abi.values.entry(declared.name.to_owned()).or_default();
        // A case that passes a bit for being invalid must not hit a new flag.
        let fate = match invalid_there.checked_ilog2() {
            Some(highest) => Fate::Becomes(1 << highest),
            None => Fate::Withheld(format!(
                "the library's header leaves no bit of {} invalid",
                declared.name
            )),
        };
        let bits = (0..u32::BITS).map(|bit| 1 << bit);
        fates.extend(
            bits.filter(|bit| bit & invalid & !invalid_there != 0)
                .map(|bit| (bit, fate.clone())),
        );
    }

    fn adapt_types(&self, abi: &mut Abi) {
        let differs = |name: &str, what| match self.has(name) {
            true => (
                name.to_owned(),
                format!("the library's header gives {name} another {what}"),
            ),
            false => (
                name.to_owned(),
                format!("the library's header has no {name}"),
            ),
        };
        abi.unusable
            .extend(self.resized_types().map(|name| differs(name, "size")));
        let records = declared::records().filter(|it| !self.has_layout(it));
        abi.unusable
            .extend(records.map(|it| differs(it.name, "layout")));
        if let Some(name) = self.other_strings().next() {
            let why = format!("the library's header has another {name}");
            abi.unusable.insert("ur_device_binary_t".to_owned(), why);
        }
    }

    fn adapt_answers(&self, abi: &mut Abi) {
        for (answer, queries) in ANSWERS {
            if abi.why_not_as_it_is(answer).is_none() {
                continue;
            }
            for declared in declared::enums() {
                let is_affected =
                    |(name, _): &&(&str, u32)| queries.iter().any(|it| name.starts_with(it));
                for &(query, value) in declared.constants.iter().filter(is_affected) {
                    let why = format!(
                        "the library's header has changed {answer}, in which {query} answers"
                    );
                    let fates = abi.values.entry(declared.name.to_owned()).or_default();
                    fates.insert(value, Fate::Withheld(why));
                }
            }
        }
    }

    fn adapt_functions(&self, abi: &mut Abi) {
        let mut older: Vec<_> = Profile::ALL
            .iter()
            .flat_map(|&it| declared::older::functions(it))
            .collect();
        older.retain(|it| self.has_signature(it));
        for function in declared::current_functions() {
            let Function { name, arguments } = &function;
            if name.starts_with("memcts") {
                continue;
            }
            let why = if self.has_signature(&function) {
                // A record behind a pointer matters only in a call that passes one.
                let is_pointed_to = |it: &str| {
                    it.starts_with('*')
                        && declared::records().any(|record| record.name == base_type(it))
                };
                let always = arguments.iter().filter(|it| !is_pointed_to(it));
                let why = always
                    .copied()
                    .chain(["ur_result_t"])
                    .find_map(|it| abi.unusable.get(base_type(it)));
                let Some(why) = why else { continue };
                format!("{name} is switched off: {why}")
            } else if let stand_ins @ [_, ..] = &*stand_ins(name, &older, abi) {
                abi.older
                    .extend(stand_ins.iter().map(|it| signature(it.name, &it.arguments)));
                abi.older.sort();
                abi.older.dedup();
                continue;
            } else if self.has(name) {
                format!("{name} is switched off: the library's header gives it other parameters")
            } else {
                format!("the library's header has no {name}")
            };
            abi.switched_off
                .extend(self.has(name).then(|| name.to_string()));
            abi.unusable.insert(name.to_string(), why);
        }
    }
}

/// `urName(Type,Type)`.
pub(crate) fn signature(name: &str, arguments: &[&str]) -> String {
    format!("{name}({})", arguments.join(",")).replace(char::is_whitespace, "")
}

/// Those of the `older` functions that do the work of the entry point `name`.
fn stand_ins<'a>(name: &str, older: &'a [Function], abi: &Abi) -> Vec<&'a Function> {
    let is_launch = |it: &Function| it.name == "urEnqueueKernelLaunch";
    let can_launch = older.iter().any(is_launch)
        && ["ur_kernel_arg_mem_obj_properties_t", "ur_mem_flags_t"]
            .iter()
            .all(|it| abi.why_not_as_it_is(it).is_none());
    let stands_in = |it: &&Function| match name {
        LAUNCH => can_launch && (is_launch(it) || it.name.starts_with("urKernelSetArg")),
        _ => it.name == name,
    };
    older.iter().filter(stands_in).collect()
}

impl Abi {
    /// Why a value of this type cannot be passed or read without translation, if it cannot.
    pub(super) fn why_not_as_it_is(&self, of_type: &str) -> Option<String> {
        if let Some(why) = self.unusable.get(of_type) {
            return Some(why.clone());
        }
        let changed = || format!("the library's header numbers {of_type} differently");
        let Some(record) = declared::records().find(|it| it.name == of_type) else {
            return self.renumbered.iter().any(|it| it == of_type).then(changed);
        };
        // An extensible record's tag is named after it.
        let tag = format!(
            "UR_STRUCTURE_TYPE_{}",
            of_type["ur_".len()..of_type.len() - "_t".len()].to_uppercase()
        );
        let tag = ur_structure_type_t::ALL
            .iter()
            .find(|it| it.name() == Some(&tag));
        let tags = self.values.get("ur_structure_type_t");
        if tag
            .zip(tags)
            .is_some_and(|(tag, fates)| fates.contains_key(&tag.0))
        {
            return Some(changed());
        }
        let types = record.fields.iter().map(|it| base_type(it.1));
        types
            .filter(|&it| it != "ur_structure_type_t")
            .find_map(|it| self.why_not_as_it_is(it))
    }
}
