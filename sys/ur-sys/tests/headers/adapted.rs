//! Builds between releases: a small library is compiled against an edited copy of a real header, and
//! answers with SUCCESS only if it gets that header's own values.

use std::path::PathBuf;
use std::process::Command;
use std::ptr::{null, null_mut};
use std::{env, fs};

use libtest_mimic::Trial;
use ur_sys::headers::{Constness, Header, HeaderError};
use ur_sys::*;

pub fn trials() -> Vec<Trial> {
    macro_rules! each {
        ($($test:ident),*) => { [$((stringify!($test), $test as fn())),*] };
    }
    let tests = each![
        a_harmless_difference_costs_nothing,
        another_signature_switches_off_only_its_entry_point,
        another_layout_withholds_only_the_calls_that_pass_it,
        renumbered_values_are_translated_both_ways,
        a_flag_is_withheld_if_absent_and_stays_invalid_if_new,
        a_query_is_withheld_if_its_answer_has_changed,
        an_older_launch_stands_in,
        a_library_is_refused_if_no_device_could_be_used
    ];
    let is_ignored = env::var_os("MEMCTS_UR_INCLUDE_2026_2").is_none();
    let trial = |(name, test): (&str, fn())| {
        let run = move || {
            test();
            Ok(())
        };
        Trial::test(format!("adapted::{name}"), run).with_ignored_flag(is_ignored)
    };
    tests.map(trial).into()
}

const ESSENTIAL: &str = "int urLoaderInit, urAdapterGet, urPlatformGet, urDeviceGet;";

struct Build {
    library: Library,
    summary: String,
}

/// `edits` replace text in the header, in which comments are gone and all spaces are single.
fn try_build(release: &str, edits: &[(&str, &str)], code: &str) -> Result<Build, HeaderError> {
    let include = PathBuf::from(env::var_os(format!("MEMCTS_UR_INCLUDE_{release}")).unwrap());
    let original = fs::read_to_string(include.join("ur_api.h")).unwrap();
    let line = |line: &str| match line.trim() {
        comment if comment.starts_with("//") => String::new(),
        directive if directive.starts_with('#') || directive.ends_with('\\') => {
            format!("\n{directive}\n")
        }
        code => format!("{code} "),
    };
    let mut header: String = original.replace("\\\n", "").lines().map(line).collect();
    for (old, new) in edits {
        assert!(header.contains(old), "the header has no {old:?}");
        header = header.replace(old, new);
    }
    let folder = tempfile::tempdir().unwrap();
    let check = "#define CHECK(it) return (it) ? UR_RESULT_SUCCESS : UR_RESULT_ERROR_INVALID_VALUE";
    let code = format!("#include <stdbool.h>\n#include \"ur_api.h\"\n{check}\n{code}");
    for (name, text) in [
        ("ur_api.h", &*header),
        ("code.c", &code),
        ("essential.c", ESSENTIAL),
    ] {
        fs::write(folder.path().join(name), text).unwrap();
    }
    let mut cc = Command::new("cc");
    cc.args([
        "-w",
        "-shared",
        "-fPIC",
        "code.c",
        "essential.c",
        "-o",
        "lib.so",
    ]);
    assert!(cc.current_dir(&folder).status().unwrap().success());

    let abi = Header::read(folder.path(), Constness::Ignored)?.abi()?;
    Ok(Build {
        library: load_as(&folder.path().join("lib.so"), &abi).unwrap(),
        summary: abi.summary(),
    })
}

fn build(edits: &[(&str, &str)], code: &str) -> Build {
    try_build("2026_2", edits, code).unwrap()
}

const CONTEXT: ur_context_handle_t = ur_context_handle_t::NULL;
const DEVICE: ur_device_handle_t = ur_device_handle_t::NULL;

const QUEUE_CREATE: &str = "ur_result_t urQueueCreate(ur_context_handle_t c, ur_device_handle_t d,
    const ur_queue_properties_t *p, ur_queue_handle_t *q)";

impl Build {
    fn create_queue(&self, flags: ur_queue_flags_t) -> ur_result_t {
        let properties = ur_queue_properties_t {
            flags,
            ..Default::default()
        };
        // SAFETY: the library reads only the properties.
        let result = unsafe {
            self.library
                .urQueueCreate(CONTEXT, DEVICE, &properties, null_mut())
        };
        assert_eq!(
            (properties.stype, properties.flags),
            (UR_STRUCTURE_TYPE_QUEUE_PROPERTIES, flags)
        );
        result
    }

    #[track_caller]
    fn withholds(&self, result: ur_result_t, part: &str) {
        let why = self.library.why_withheld(result).unwrap_or_default();
        assert!(why.contains(part), "{result:?}: {why:?}");
    }
}

fn a_harmless_difference_costs_nothing() {
    let edits = [
        ("const void *pNext;", "void *pNext;"),
        ("ur_queue_flags_t flags;", "ur_queue_flags_t renamed;"),
        (
            "UR_DEVICE_INFO_FORCE_UINT32",
            "UR_DEVICE_INFO_NEW = 0x7000, UR_DEVICE_INFO_FORCE_UINT32",
        ),
        ("urGraphCreateExp(", "urGraphCreateExp(int added, "),
    ];
    assert_eq!(build(&edits, "").summary, "agrees with 2026.2");
}

fn another_signature_switches_off_only_its_entry_point() {
    let edit = (
        "ur_device_handle_t hDevice, const ur_exp_event_desc_t *",
        "const ur_exp_event_desc_t *",
    );
    let code = "ur_result_t urEventCreateExp(ur_context_handle_t c, const ur_exp_event_desc_t *d,
                    ur_event_handle_t *e) { __builtin_trap(); }
                ur_result_t urEventRetain(ur_event_handle_t e) { CHECK(1); }";
    let build = build(&[edit], code);

    assert_eq!(
        build.summary,
        "is nearest to 2026.2; switched off: urEventCreateExp"
    );
    assert!(!build.library.provides(EntryPoint::urEventCreateExp));
    // SAFETY: neither call uses its arguments.
    unsafe {
        let created = build
            .library
            .urEventCreateExp(CONTEXT, DEVICE, null(), null_mut());
        build.withholds(created, "urEventCreateExp is switched off");
        assert_eq!(
            build.library.urEventRetain(ur_event_handle_t::NULL),
            UR_RESULT_SUCCESS
        );
    }
}

fn another_layout_withholds_only_the_calls_that_pass_it() {
    // The first new field lies in what is padding to us.
    for fields in [
        "ur_queue_flags_t flags; int added;",
        "void *added; ur_queue_flags_t flags;",
    ] {
        let build = build(
            &[("ur_queue_flags_t flags;", fields)],
            &format!("{QUEUE_CREATE} {{ CHECK(!p); }}"),
        );
        build.withholds(
            build.create_queue(0),
            "ur_queue_properties_t another layout",
        );
        // SAFETY: the library uses no argument.
        let without = unsafe {
            build
                .library
                .urQueueCreate(CONTEXT, DEVICE, null(), null_mut())
        };
        assert_eq!(without, UR_RESULT_SUCCESS);
    }
}

fn renumbered_values_are_translated_both_ways() {
    let edits = [
        (
            "UR_STRUCTURE_TYPE_QUEUE_PROPERTIES = 14",
            "UR_STRUCTURE_TYPE_QUEUE_PROPERTIES = 99",
        ),
        (
            "UR_QUEUE_FLAG_PRIORITY_LOW = UR_BIT(5)",
            "UR_QUEUE_FLAG_PRIORITY_LOW = UR_BIT(6)",
        ),
        (
            "UR_QUEUE_FLAG_PRIORITY_HIGH = UR_BIT(6)",
            "UR_QUEUE_FLAG_PRIORITY_HIGH = UR_BIT(5)",
        ),
        ("UR_DEVICE_INFO_NAME = ", "UR_DEVICE_INFO_NAME = 0x6000 + "),
        (
            "UR_RESULT_ERROR_INVALID_SIZE = ",
            "UR_RESULT_ERROR_INVALID_SIZE = 0x6000 + ",
        ),
        (
            "UR_EXP_KERNEL_ARG_TYPE_POINTER = 1",
            "UR_EXP_KERNEL_ARG_TYPE_POINTER = 9",
        ),
    ];
    let code = format!(
        "{QUEUE_CREATE} {{
             CHECK(p->stype == UR_STRUCTURE_TYPE_QUEUE_PROPERTIES &&
                   p->flags == (UR_QUEUE_FLAG_PRIORITY_LOW | UR_QUEUE_FLAG_PROFILING_ENABLE)); }}
         ur_result_t urDeviceGetInfo(ur_device_handle_t d, ur_device_info_t q, size_t n, void *v, size_t *r) {{
             return q == UR_DEVICE_INFO_NAME ? UR_RESULT_ERROR_INVALID_SIZE : UR_RESULT_SUCCESS; }}
         ur_result_t urEnqueueKernelLaunchWithArgsExp(ur_queue_handle_t q, ur_kernel_handle_t k, uint32_t d,
             const size_t *o, const size_t *g, const size_t *l, uint32_t n, const ur_exp_kernel_arg_properties_t *a,
             const ur_kernel_launch_ext_properties_t *p, uint32_t w, const ur_event_handle_t *ws, ur_event_handle_t *e) {{
             CHECK(n == 2 && a[0].type == UR_EXP_KERNEL_ARG_TYPE_POINTER && a[1].type == a[0].type); }}"
    );
    let build = build(&edits, &code);

    let flags = UR_QUEUE_FLAG_PRIORITY_LOW | UR_QUEUE_FLAG_PROFILING_ENABLE;
    assert_eq!(build.create_queue(flags), UR_RESULT_SUCCESS);
    assert_eq!(launch_with_two_pointers(&build.library), UR_RESULT_SUCCESS);
    // SAFETY: the library looks only at the query.
    let asked = unsafe {
        build
            .library
            .urDeviceGetInfo(DEVICE, UR_DEVICE_INFO_NAME, 0, null_mut(), null_mut())
    };
    assert_eq!(asked, UR_RESULT_ERROR_INVALID_SIZE);
}

fn launch_with_two_pointers(library: &Library) -> ur_result_t {
    let arguments = [0, 1].map(|index| ur_exp_kernel_arg_properties_t {
        r#type: UR_EXP_KERNEL_ARG_TYPE_POINTER,
        index,
        ..Default::default()
    });
    let (queue, kernel) = (ur_queue_handle_t::NULL, ur_kernel_handle_t::NULL);
    // SAFETY: the libraries of these tests read only the arguments of the kernel.
    unsafe {
        library.urEnqueueKernelLaunchWithArgsExp(
            queue,
            kernel,
            1,
            null(),
            null(),
            null(),
            2,
            arguments.as_ptr(),
            null(),
            0,
            null(),
            null_mut(),
        )
    }
}

fn a_flag_is_withheld_if_absent_and_stays_invalid_if_new() {
    let edits = [
        (
            "UR_QUEUE_FLAG_PRIORITY_LOW =",
            "UR_QUEUE_FLAG_NEW = UR_BIT(12), UR_QUEUE_FLAG_OTHER =",
        ),
        (
            "UR_QUEUE_FLAGS_MASK 0xfffff000",
            "UR_QUEUE_FLAGS_MASK 0xffffe000",
        ),
    ];
    let build = build(
        &edits,
        &format!("{QUEUE_CREATE} {{ CHECK(!(p->flags & UR_QUEUE_FLAGS_MASK)); }}"),
    );
    assert_eq!(
        build.create_queue(UR_QUEUE_FLAG_PRIORITY_HIGH),
        UR_RESULT_SUCCESS
    );
    assert_eq!(build.create_queue(1 << 12), UR_RESULT_ERROR_INVALID_VALUE);
    build.withholds(
        build.create_queue(UR_QUEUE_FLAG_PRIORITY_LOW),
        "no UR_QUEUE_FLAG_PRIORITY_LOW",
    );
}

fn a_query_is_withheld_if_its_answer_has_changed() {
    let code = "ur_result_t urUSMGetMemAllocInfo(ur_context_handle_t c, const void *m,
                    ur_usm_alloc_info_t q, size_t n, void *v, size_t *r) { CHECK(1); }";
    let build = build(&[("UR_USM_TYPE_HOST = 1", "UR_USM_TYPE_HOST = 9")], code);
    // SAFETY: the library uses no argument.
    let ask = |query| unsafe {
        build
            .library
            .urUSMGetMemAllocInfo(CONTEXT, null(), query, 0, null_mut(), null_mut())
    };
    build.withholds(ask(UR_USM_ALLOC_INFO_TYPE), "ur_usm_type_t");
    assert_eq!(ask(UR_USM_ALLOC_INFO_SIZE), UR_RESULT_SUCCESS);
}

fn an_older_launch_stands_in() {
    let code = "static int set;
        ur_result_t urKernelSetArgPointer(ur_kernel_handle_t k, uint32_t i,
            const ur_kernel_arg_pointer_properties_t *p, const void *v) { CHECK(++set); }
        ur_result_t urEnqueueKernelLaunch(ur_queue_handle_t q, ur_kernel_handle_t k, uint32_t d, const size_t *o,
            const size_t *g, const size_t *l, uint32_t n, const ur_kernel_launch_property_t *p, uint32_t w,
            const ur_event_handle_t *ws, ur_event_handle_t *e) { CHECK(set == 2); }";
    // A launch with arguments first came with other parameters than it has now.
    let edit = (
        "urUSMContextMemcpyExp(",
        "urEnqueueKernelLaunchWithArgsExp(",
    );
    let build = try_build("2025_3", &[edit], code).unwrap();
    assert!(
        build.summary.contains("urEnqueueKernelLaunch"),
        "{}",
        build.summary
    );
    assert_eq!(launch_with_two_pointers(&build.library), UR_RESULT_SUCCESS);
}

fn a_library_is_refused_if_no_device_could_be_used() {
    let refusal = try_build("2026_2", &[("urDeviceGet(", "urDeviceGet(int added, ")], "").err();
    assert!(matches!(refusal, Some(HeaderError::Unusable(_, why)) if why.contains("urDeviceGet ")));
}
