//! Turns our declarations into C static assertions about one release's header.

use std::collections::HashSet;

use ur_sys::*;

use ur_sys::declared::{self, Enum, Flags, Function, Record};

struct Assertions<'a> {
    profile: Profile,
    /// Every identifier in the header.
    names: HashSet<&'a str>,
    lines: Vec<String>,
}

/// The C source that compiles only if the header agrees with what we do under `profile`.
pub fn source(profile: Profile, header: &str) -> String {
    let code = header
        .lines()
        .filter(|line| !line.trim_start().starts_with("//"));
    let words = code.flat_map(|line| line.split(|c: char| !c.is_ascii_alphanumeric() && c != '_'));
    let mut all = Assertions {
        profile,
        names: words.collect(),
        lines: Vec::new(),
    };

    for (name, size) in declared::scalars() {
        all.assert(format!("sizeof({name}) == {size}"));
    }
    for (name, text) in declared::strings() {
        all.assert(format!("__builtin_strcmp({name}, {text:?}) == 0"));
    }
    declared::enums().for_each(|declared| all.check_enum(&declared));
    declared::flags().for_each(|declared| all.check_flags(&declared));
    declared::records().for_each(|declared| all.check_record(&declared));

    let older = declared::older::functions(profile);
    older
        .iter()
        .for_each(|function| all.check_function(function));
    for function in declared::current_functions() {
        let replaced = older.iter().any(|older| older.name == function.name);
        if !replaced && !function.name.starts_with("memcts") && all.is_due(function.name) {
            all.check_function(&function);
        }
    }
    format!(
        "#include <stdbool.h>\n#include <ur_api.h>\n{}\n",
        all.lines.join("\n")
    )
}

impl Assertions<'_> {
    fn assert(&mut self, condition: String) {
        self.lines
            .push(format!("_Static_assert({condition}, {condition:?});"));
    }

    /// An older header may lack a declaration; the current one must have them all.
    fn is_due(&self, name: &str) -> bool {
        self.profile == Profile::V2026_2 || self.names.contains(name)
    }

    /// What this header calls a constant. Many gained the word SUPPORT after 2025.2.
    fn spelling(&self, name: &str) -> Option<String> {
        let mut spellings = vec![name.to_owned()];
        if self.profile == Profile::V2025_2 {
            spellings.push(name.replace("_SUPPORT", "_SUPPORTED"));
            spellings.push(name.replace("_SUPPORT", ""));
        }
        spellings.into_iter().find(|spelling| self.is_due(spelling))
    }

    fn check_enum(&mut self, declared: &Enum) {
        if declared.name == "ur_backend_t" && self.profile == Profile::V2025_2 {
            return self.check_split_backends(declared);
        }
        if !self.is_due(declared.name) {
            return;
        }
        self.assert(format!("sizeof({}) == {}", declared.name, declared.size));
        let mut labels = String::new();
        for &(name, value) in &declared.constants {
            let sent = match declared.name {
                "ur_device_info_t" => self
                    .profile
                    .device_info(ur_device_info_t(value))
                    .map(|it| it.0),
                "ur_structure_type_t" => {
                    Some(self.profile.structure_type(ur_structure_type_t(value)).0)
                }
                _ => Some(value),
            };
            match (self.spelling(name), sent) {
                (Some(name), Some(sent)) => self.assert(format!("{name} == {sent}u")),
                (Some(name), None) => self
                    .lines
                    .push(format!("#error {name} exists, yet is refused")),
                (None, Some(_)) if declared.name == "ur_device_info_t" => self
                    .lines
                    .push(format!("#error {name} is absent, yet is asked")),
                (None, Some(sent)) => labels += &format!("case {sent}u: "),
                (None, None) => {}
            }
        }
        // A number that this release lacks must not mean something else in it: the compiler
        // would find a duplicate label.
        for other in self.constants_of(declared) {
            labels += &format!("case {other}: ");
        }
        let name = declared.name;
        self.lines.push(format!(
            "void no_reuse_in_{name}(unsigned v) {{ switch (v) {{ {labels}; }} }}"
        ));
    }

    /// The header's own constants of an enum, found by the prefix that ours share.
    fn constants_of(&self, declared: &Enum) -> Vec<String> {
        let prefix = declared.name.trim_end_matches('t').to_uppercase();
        let is_alias = |name: &str| name == "UR_API_VERSION_CURRENT";
        let names = self
            .names
            .iter()
            .filter(|name| name.starts_with(&prefix) && !is_alias(name));
        names.map(|name| name.to_string()).collect()
    }

    /// 2025.2 has one enum for adapters and another for platforms.
    fn check_split_backends(&mut self, declared: &Enum) {
        for &(name, value) in declared
            .constants
            .iter()
            .filter(|it| it.0 != "UR_BACKEND_OFFLOAD")
        {
            for prefix in ["UR_ADAPTER_", "UR_PLATFORM_"] {
                self.assert(format!("{} == {value}u", name.replacen("UR_", prefix, 1)));
            }
        }
    }

    fn check_flags(&mut self, declared: &Flags) {
        if !self.is_due(declared.name) {
            return;
        }
        self.assert(format!("sizeof({}) == 4", declared.name));
        for &(name, value) in &declared.bits {
            if let Some(name) = self.spelling(name) {
                self.assert(format!("{name} == {value}u"));
            }
        }
        let (mask, mut invalid) = declared.mask;
        if mask == "UR_PHYSICAL_MEM_FLAGS_MASK" && self.profile < Profile::V2026_2 {
            // The layer over older releases accounts for both bits.
            invalid ^= UR_PHYSICAL_MEM_FLAG_ENABLE_IPC | 1;
        }
        if mask == "UR_USM_MIGRATION_FLAGS_MASK" && self.profile < Profile::V2026_1 {
            // The layer over older releases never passes this flag on.
            invalid |= UR_USM_MIGRATION_FLAG_DEVICE_TO_HOST;
        }
        self.assert(format!("{mask} == {invalid}u"));
    }

    fn check_record(
        &mut self,
        &Record {
            name,
            size,
            alignment,
            ref fields,
        }: &Record,
    ) {
        if !self.is_due(name) {
            return;
        }
        self.assert(format!("sizeof({name}) == {size}"));
        self.assert(format!("_Alignof({name}) == {alignment}"));
        for (field, rust_type, offset) in fields {
            let field = field.trim_start_matches("r#");
            self.assert(format!("offsetof({name}, {field}) == {offset}"));
            self.assert_type(&format!("(({name} *)0)->{field}"), &c_type(rust_type));
        }
    }

    fn check_function(&mut self, function: &Function) {
        let arguments: Vec<_> = function.arguments.iter().map(|it| c_type(it)).collect();
        let arguments = if arguments.is_empty() {
            "void".into()
        } else {
            arguments.join(", ")
        };
        self.assert_type(function.name, &format!("ur_result_t ({arguments})"));
    }

    fn assert_type(&mut self, expression: &str, c_type: &str) {
        self.assert(format!(
            "__builtin_types_compatible_p(__typeof__({expression}), {c_type})"
        ));
    }
}

fn c_type(rust: &str) -> String {
    // `stringify!` spaces tokens as it likes.
    let rust = rust.replace(char::is_whitespace, "");
    if let Some(pointee) = rust.strip_prefix("*const") {
        return format!("{} const *", c_type(pointee));
    }
    if let Some(pointee) = rust.strip_prefix("*mut") {
        return format!("{} *", c_type(pointee));
    }
    let c = match rust.as_str() {
        "c_void" => "void",
        "c_char" => "char",
        "usize" => "size_t",
        "u8" => "uint8_t",
        "u32" => "uint32_t",
        "i32" => "int32_t",
        "u64" => "uint64_t",
        same => same,
    };
    c.into()
}
