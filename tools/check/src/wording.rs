//! Puts a finding into words: SYCL's first, and UR's second.

use std::collections::BTreeSet;

use memcts_check_subscriber::finding::{
    Action, Device, Finding, Kind, Mistake, Object, Role, Site,
};
use memcts_text::size;

use crate::names;
use crate::place::{Places, kernel_name};
use crate::report::Entry;
use crate::rules::{self, Rule};

pub fn word(finding: &Finding, site: &Site, places: &Places<'_>) -> Entry {
    let object = finding.object.as_ref();
    let kind = match finding.action {
        Action::Make { kind, .. } | Action::End { kind } => object.map_or(kind, |it| it.kind),
        _ => object.map_or(Kind::DeviceUsm, |it| it.kind),
    };
    let words = Words {
        finding,
        site,
        places,
        kind,
    };
    let (kernel, argument, member) = match &finding.action {
        Action::Launch {
            kernel,
            argument,
            member,
        } => (Some(kernel_name(kernel)), Some(*argument), *member),
        _ => (None, None, None),
    };
    let (message, cure) = words.message_and_cure();
    Entry {
        rule: words.rule(),
        message,
        cure,
        in_ur: words.in_ur(),
        kernel,
        argument,
        byte_in_argument: member,
        used_at: places.of(site),
        made_at: object.and_then(|it| places.of(&it.made)),
        ended_at: object.and_then(|it| places.of(it.ended.as_ref()?)),
        device: finding.device.as_ref().map(|it| it.name.clone()),
        count: 0,
        processes: BTreeSet::new(),
        variety: (std::mem::discriminant(&finding.mistake), kind),
    }
}

struct Words<'a> {
    finding: &'a Finding,
    site: &'a Site,
    places: &'a Places<'a>,
    /// Of the object, or else of what the call makes or ends.
    kind: Kind,
}

fn bytes(count: usize) -> String {
    size(count as u64)
}

impl Words<'_> {
    fn rule(&self) -> &'static Rule {
        use Kind::*;
        match (&self.finding.mistake, self.kind, &self.finding.action) {
            (Mistake::Imported, ..) => rules::IMPORT_IS_FOR_COPIES,
            (Mistake::Plain { .. } | Mistake::GivenUp { .. }, ..) => rules::KERNELS_NEED_USM,
            (Mistake::OtherDevice { .. }, ..) => rules::PEER_ACCESS_FIRST,
            (Mistake::Left, ..) => rules::GIVE_BACK,
            (Mistake::Forbidden { .. }, ..) => rules::OPEN_NEEDS_PERMISSION,
            (Mistake::PastEnd { .. }, _, Action::Transfer { .. }) => rules::IN_BOUNDS,
            (Mistake::StillLent, Imported, _) => rules::RELEASE_BEFORE_FREE,
            (_, Imported, _) => rules::IMPORTS_PAIR_UP,
            (Mistake::OtherContext, ..) => rules::SAME_CONTEXT,
            (_, Registered, _) => rules::REGISTERED_RANGE,
            (_, MemoryHandle | PhysicalHandle | EventHandle, _) => rules::PUT_ONCE,
            (_, OpenedMemory | OpenedPhysical | OpenedEvent, _) => rules::CLOSE_ONCE,
            (_, Reserved | Mapped, Action::Launch { .. } | Action::Transfer { .. }) => {
                rules::MAPPED_ONLY
            }
            (_, Reserved | Mapped | Physical, _) | (.., Action::Make { .. }) => {
                rules::MAPPING_SHAPE
            }
            (.., Action::End { .. }) => rules::CLOSE_ONCE,
            (_, HostUsm | DeviceUsm | SharedUsm | Buffer, _) => rules::FREE_ONCE,
        }
    }

    /// " at main.cpp:61", or nothing.
    fn at(&self, site: &Site) -> String {
        let place = self.places.of(site);
        place.map_or_else(String::new, |place| format!(" {}", place.phrase()))
    }

    fn describe(&self, object: &Object) -> String {
        let (make, at) = (names::of(object.kind).make, self.at(&object.made));
        let size = bytes(object.span.size);
        match object.kind {
            Kind::Imported | Kind::Registered => format!("{size} that was given to `{make}`{at}"),
            Kind::MemoryHandle | Kind::PhysicalHandle | Kind::EventHandle => {
                format!("the handle from `{make}`{at}")
            }
            Kind::OpenedMemory | Kind::OpenedPhysical => format!("the memory from `{make}`{at}"),
            Kind::OpenedEvent => format!("the event from `{make}`{at}"),
            _ => format!("{size} from `{make}`{at}"),
        }
    }

    /// The start of the sentence, which the object completes.
    fn subject(&self) -> String {
        match &self.finding.action {
            Action::Launch {
                kernel,
                argument,
                member,
            } => {
                let kernel = match kernel.as_str() {
                    "" => "a native kernel".to_owned(),
                    symbol => format!("kernel `{}`", kernel_name(symbol)),
                };
                match member {
                    None => format!("{kernel}, argument {argument}, points into"),
                    Some(byte) => format!(
                        "{kernel}, argument {argument}, is passed by value, and its member at byte \
                         {byte} points into"
                    ),
                }
            }
            Action::Transfer { role, size } => match role {
                Role::Source => format!("a `memcpy` of {} reads from", bytes(*size)),
                Role::Destination => format!("a `memcpy` of {} writes to", bytes(*size)),
                Role::Filled => format!("a `fill` or `memset` of {} writes to", bytes(*size)),
            },
            Action::Make { kind, span } => {
                format!("`{}` of {}", names::of(*kind).make, bytes(span.size))
            }
            Action::End { kind } => format!("`{}` is called for", names::of(*kind).end),
            Action::Free => "`sycl::free` is called for".to_owned(),
            Action::HostFree => format!("`{}` gives up", self.site.call),
            Action::Exit => "the process exits and leaves".to_owned(),
        }
    }

    fn message_and_cure(&self) -> (String, String) {
        let (finding, subject) = (self.finding, self.subject());
        let names::Names { make, end, ended } = names::of(self.kind);
        let object = finding.object.as_ref();
        let it = object.map(|it| self.describe(it)).unwrap_or_default();
        let for_kernels = || cure_for_kernels(finding.device.as_deref());
        let is_made = matches!(finding.action, Action::Make { .. });
        let uses = if is_made { " uses" } else { "" };
        match &finding.mistake {
            Mistake::Imported => (
                format!(
                    "{subject} {it}. That promises copies only, so on this device the kernel may \
                     read zeros."
                ),
                for_kernels(),
            ),
            Mistake::Plain { address } => (
                format!(
                    "{subject} plain host memory at {address:#x}, such as the heap or the stack. \
                     This device cannot reach that, so the kernel may read zeros or fault."
                ),
                for_kernels(),
            ),
            Mistake::GivenUp { address } => (
                format!("{subject} host memory at {address:#x} that was freed or unmapped."),
                match finding.device.as_ref().is_some_and(|it| it.system_usm) {
                    true => "Free the memory after the kernel has finished.".to_owned(),
                    false => for_kernels() + " Free the memory after the kernel has finished.",
                },
            ),
            Mistake::Ended => {
                let at = object
                    .and_then(|it| it.ended.as_ref())
                    .map(|it| self.at(it));
                let at = at.unwrap_or_default();
                match finding.action {
                    Action::Free | Action::End { .. } => (
                        format!("{subject} {it}, which was already {ended}{at}."),
                        "Remove one of the two calls.".to_owned(),
                    ),
                    _ => (
                        format!("{subject}{uses} {it}, which was {ended}{at}."),
                        format!("Move `{end}` after the last use, and wait for that use first."),
                    ),
                }
            }
            Mistake::NotMapped => (
                format!("{subject} {it}, where nothing is mapped."),
                "Map physical memory there first, with `physical_mem::map`.".to_owned(),
            ),
            Mistake::NoAccess => (
                format!("{subject} {it}, whose access mode is `none`."),
                "Give it `address_access_mode::read_write`, in `map` or with `set_access_mode`."
                    .to_owned(),
            ),
            Mistake::OtherContext => (
                format!("{subject} {it}, which belongs to another context."),
                "Use the context that the memory was made in, as in `queue{context, device}`. To \
                 get data into another context, copy it through the host."
                    .to_owned(),
            ),
            Mistake::OtherDevice { owner, can_enable } => (
                format!(
                    "{subject} {it}, which is on another device ({owner}). Peer access to that \
                     device is not enabled."
                ),
                match can_enable {
                    true => {
                        "Call `ext_oneapi_enable_peer_access` on the kernel's device first, or \
                             copy the data to that device with `memcpy`."
                    }
                    false => {
                        "The kernel's device cannot get peer access to that one. Copy the data \
                              to it with `memcpy`."
                    }
                }
                .to_owned(),
            ),
            Mistake::PastEnd { offset } => {
                let wanted = match finding.action {
                    Action::Transfer { size, .. } => size,
                    Action::Make { span, .. } => span.size,
                    _ => 0,
                };
                let left = object.map_or(0, |it| it.span.size.saturating_sub(*offset));
                (
                    format!(
                        "{subject}{uses} {it}. It starts at byte {offset}, and so runs {} past the \
                         end.",
                        bytes(wanted.saturating_sub(left))
                    ),
                    format!(
                        "Use at most {} from there, or make the memory larger. Check whether each \
                         size counts bytes or elements.",
                        bytes(left)
                    ),
                )
            }
            Mistake::StillLent => (
                format!("{subject} {it}, and that has not been {ended}."),
                format!("Call `{end}` before the memory is freed."),
            ),
            Mistake::Overlap => (
                format!("{subject} overlaps {it}."),
                format!("Call `{end}` for the earlier range first, or keep the ranges apart."),
            ),
            Mistake::Misaligned { unit } => (
                format!(
                    "{subject} is misaligned: its address, size or offset is not a multiple of {}.",
                    bytes(*unit)
                ),
                match self.kind {
                    Kind::Registered => format!(
                        "Get the memory with `aligned_alloc({unit}, size)`, and round the size up \
                         to whole pages."
                    ),
                    _ => "Round each to what `get_mem_granularity` returns.".to_owned(),
                },
            ),
            Mistake::WrongCall => (
                format!("{subject} {it}, which that call does not end."),
                format!("Call `{end}` instead."),
            ),
            Mistake::NoMatch if object.is_some() => (
                format!("{subject} only a part of {it}."),
                format!("Pass the whole of it, from the address that `{make}` took or returned."),
            ),
            Mistake::NoMatch => (
                format!(
                    "{subject} a pointer that is not from `{make}`, or that was {ended} before."
                ),
                format!("Call `{end}` once for each `{make}`, with the same pointer."),
            ),
            Mistake::Left => (
                format!("{subject} {it}, which was never {ended}."),
                match end.strip_prefix('~') {
                    Some(class) => format!("Destroy the `{class}` when it is no longer needed."),
                    None => format!("Call `{end}` when it is no longer needed."),
                },
            ),
            Mistake::Forbidden { exporter, errno } => (
                format!(
                    "`{make}` failed because `pidfd_getfd` is forbidden on process {exporter}, \
                     which made the handle: {}.",
                    std::io::Error::from_raw_os_error(*errno)
                ),
                cure_for_pidfd(*errno, yama_scope()).to_owned(),
            ),
        }
    }

    fn in_ur(&self) -> String {
        let mut text = match self.finding.action {
            Action::Exit | Action::HostFree => Vec::new(),
            _ => vec![self.site.call.clone()],
        };
        if let Some(object) = &self.finding.object {
            text.push(format!(
                "made by {} at {:#x}",
                object.made.call, object.span.start
            ));
            text.extend(
                object
                    .ended
                    .iter()
                    .map(|it| format!("ended by {}", it.call)),
            );
        }
        text.join("; ")
    }
}

/// Names only what the device has, in the release that the program uses.
fn cure_for_kernels(device: Option<&Device>) -> String {
    let has = |feature: fn(&Device) -> bool| device.is_some_and(feature);
    let ways = [
        (has(|it| it.registers), "`register_host_memory`"),
        (has(|it| it.shared_usm), "`malloc_shared`"),
        (has(|it| it.host_usm), "`malloc_host`"),
    ];
    let ways = ways.iter().filter(|(has, _)| *has).map(|(_, way)| *way);
    match ways.take(2).collect::<Vec<_>>().join(" or ").as_str() {
        "" => "Copy the data to memory from `malloc_device`, or use a `buffer`.".to_owned(),
        ways => format!("Use {ways}."),
    }
}

fn yama_scope() -> u8 {
    let scope = std::fs::read_to_string("/proc/sys/kernel/yama/ptrace_scope");
    scope
        .ok()
        .and_then(|it| it.trim().parse().ok())
        .unwrap_or(0)
}

fn cure_for_pidfd(errno: i32, yama_scope: u8) -> &'static str {
    match (errno, yama_scope) {
        (libc::ENOSYS, _) => {
            "Use Linux 5.6 or later, and in a container a seccomp profile that allows the call."
        }
        (_, 0) => {
            "Allow the call in the seccomp filter or the security module. For Docker or Podman, \
             that is `--cap-add SYS_PTRACE`."
        }
        (_, 1) => {
            "Have the exporter call `prctl(PR_SET_PTRACER, importer_pid)`, or set \
             kernel.yama.ptrace_scope to 0. A container also needs `--cap-add SYS_PTRACE`."
        }
        _ => {
            "Run on a machine where kernel.yama.ptrace_scope is 0 or 1, or, where it is 2, with \
             CAP_SYS_PTRACE."
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cure_names_only_what_the_device_has() {
        let cure = |registers, shared_usm, host_usm| {
            cure_for_kernels(Some(&Device {
                registers,
                shared_usm,
                host_usm,
                ..Device::default()
            }))
        };
        assert_eq!(
            cure(true, true, true),
            "Use `register_host_memory` or `malloc_shared`."
        );
        assert_eq!(
            cure(false, true, true),
            "Use `malloc_shared` or `malloc_host`."
        );
        assert_eq!(cure(false, false, true), "Use `malloc_host`.");
        assert!(cure(false, false, false).contains("`malloc_device`"));
    }

    #[test]
    fn the_cure_for_a_forbidden_open_follows_its_cause() {
        assert!(cure_for_pidfd(libc::EPERM, 0).contains("seccomp"));
        assert!(cure_for_pidfd(libc::EPERM, 1).contains("PR_SET_PTRACER"));
        assert!(cure_for_pidfd(libc::EPERM, 2).contains("CAP_SYS_PTRACE"));
        assert!(cure_for_pidfd(libc::ENOSYS, 1).contains("Linux 5.6"));
    }
}
