//! Whether a header agrees with what we do for a release. That also checks our own declarations.

use super::Header;
use crate::declared::{self, Enum, Flags};
use crate::{Profile, types::*};

impl Header {
    /// Everything that would go wrong if a library with this header were called as `profile`. An
    /// older release may lack a declaration; the current one must have them all.
    pub fn disagreements(&self, profile: Profile) -> Vec<String> {
        let is_due = |name: &str| profile == Profile::V2026_2 || self.has(name);
        let mut found = Vec::new();
        let mut differs = |name: &str| found.push(format!("{name} differs"));
        self.resized_types()
            .chain(self.other_strings())
            .for_each(&mut differs);
        let records = declared::records().filter(|it| is_due(it.name) && !self.has_layout(it));
        records.for_each(|it| differs(it.name));

        let mut functions = declared::older::functions(profile);
        let replaced: Vec<_> = functions.iter().map(|it| it.name).collect();
        let is_called =
            |name: &str| is_due(name) && !replaced.contains(&name) && !name.starts_with("memcts");
        functions.extend(
            declared::current_functions()
                .into_iter()
                .filter(|it| is_called(it.name)),
        );
        functions
            .iter()
            .filter(|it| !self.has_signature(it))
            .for_each(|it| differs(it.name));

        for declared in declared::enums() {
            if is_due(declared.name) || declared.name == "ur_backend_t" {
                found.extend(self.enum_disagreements(&declared, profile));
            }
        }
        for declared in declared::flags().filter(|it| is_due(it.name)) {
            found.extend(self.flag_disagreements(&declared, profile));
        }
        found
    }

    /// The value of our constant under any name that it has had. Only older releases had others.
    fn value_in(&self, name: &str, profile: Profile) -> Option<u32> {
        match profile {
            Profile::V2025_2 => self
                .value(name)
                .or_else(|| self.value_under_earlier_name(name)),
            _ => self.value(name),
        }
    }

    fn enum_disagreements(&self, declared: &Enum, profile: Profile) -> Vec<String> {
        let is_query = declared.name == "ur_device_info_t";
        let disagreement = |&(name, value): &(&str, u32)| {
            let sent = match declared.name {
                _ if is_query => profile.device_info(ur_device_info_t(value)).map(|it| it.0),
                "ur_structure_type_t" => Some(profile.structure_type(ur_structure_type_t(value)).0),
                _ => Some(value),
            };
            match (self.value_in(name, profile), sent) {
                (theirs, ours) if theirs == ours => None,
                (Some(theirs), Some(ours)) => Some(format!("{name} is {theirs}, not {ours}")),
                (Some(_), _) => Some(format!("{name} exists, yet is refused")),
                (None, _) if is_query || profile == Profile::V2026_2 => {
                    Some(format!("{name} is absent"))
                }
                // A number that this release lacks must not mean something else in it.
                (None, ours) => (self.members(declared.name).iter())
                    .find(|other| self.value(other) == ours && *other != "UR_API_VERSION_CURRENT")
                    .map(|other| format!("{other} has the number of {name}")),
            }
        };
        declared.constants.iter().filter_map(disagreement).collect()
    }

    fn flag_disagreements(&self, declared: &Flags, profile: Profile) -> Vec<String> {
        let (mask, mut invalid) = declared.mask;
        if mask == "UR_PHYSICAL_MEM_FLAGS_MASK" && profile < Profile::V2026_2 {
            // The layer over older releases accounts for both bits.
            invalid ^= UR_PHYSICAL_MEM_FLAG_ENABLE_IPC | 1;
        }
        if mask == "UR_USM_MIGRATION_FLAGS_MASK" && profile < Profile::V2026_1 {
            // The layer over older releases never passes this flag on.
            invalid |= UR_USM_MIGRATION_FLAG_DEVICE_TO_HOST;
        }
        let differs = |&(name, ours): &(&str, u32)| match self.value_in(name, profile) {
            Some(theirs) => theirs != ours,
            None => profile == Profile::V2026_2 || name == mask,
        };
        let all = declared.bits.iter().copied().chain([(mask, invalid)]);
        all.filter(differs)
            .map(|(name, _)| format!("{name} differs"))
            .collect()
    }

    /// Many constants gained the word SUPPORT after 2025.2, which also had one enum of backends for
    /// adapters and another for platforms. If those two differ, no one value will do.
    pub(super) fn value_under_earlier_name(&self, name: &str) -> Option<u32> {
        if name.starts_with("UR_BACKEND_") {
            let of = |prefix| self.value(&name.replacen("UR_", prefix, 1));
            return Some(of("UR_ADAPTER_")?)
                .filter(|&it| of("UR_PLATFORM_") == Some(it))
                .or(Some(u32::MAX));
        }
        ["_SUPPORTED", ""]
            .iter()
            .find_map(|word| self.value(&name.replace("_SUPPORT", word)))
    }
}
