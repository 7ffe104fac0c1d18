//! What a thread leaves for the runner to unwind, and the code by which a signal handler writes it.

use std::cell::UnsafeCell;
use std::ffi::{CStr, CString, OsStr};
use std::ops::Range;
use std::os::fd::OwnedFd;
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::Path;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;
use std::{env, process, ptr, thread};

use rustix::fs::{Mode, OFlags};

/// Names the file to which snapshots are appended.
pub(super) const FILE_VARIABLE: &str = "MEMCTS_STACKS_FILE";

/// How much of a stack is kept, from its innermost frame outwards.
const MOST_STACK: usize = 256 << 10;
const MOST_MAPS: usize = 8 << 20;

/// The signal by which the runner asks a thread for its snapshot. Libraries take real-time signals
/// from either end of the range, so this one is from its middle.
pub(crate) fn request_signal() -> libc::c_int {
    libc::SIGRTMIN() + 13
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Role {
    Worker,
    Peer,
    /// A process that one of those has forked.
    Other,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Occasion {
    /// The runner asked, because a deadline has passed.
    Asked,
    /// Something called `exit` before its time.
    Exit,
    Crash {
        signal: libc::c_int,
        /// What could not be accessed.
        address: Option<u64>,
    },
}

/// The registers from which unwinding starts.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Registers {
    pub pc: u64,
    pub sp: u64,
    pub fp: u64,
    /// The return address, on a processor that has a register for it.
    pub lr: u64,
}

impl Registers {
    /// Those of the code that a signal interrupted. A driver's own handler may take a crash first,
    /// and then raise the signal again for ours, as LLVM's does. Then they are those of the crash.
    pub fn of(context: &libc::ucontext_t) -> Option<Self> {
        let (now, stack) = (Self::saved_in(context)?, context.uc_stack);
        let for_handlers = stack.ss_sp as u64..stack.ss_sp as u64 + stack.ss_size as u64;
        if !for_handlers.contains(&now.sp) {
            return Some(now);
        }
        const ALIGNMENT: usize = align_of::<libc::ucontext_t>();
        // The first signal's context lies further up the handlers' stack, and names that stack too.
        let last = for_handlers
            .end
            .saturating_sub(size_of::<libc::ucontext_t>() as u64);
        let first_signal = (now.sp.next_multiple_of(ALIGNMENT as u64)..=last)
            .step_by(ALIGNMENT)
            .find_map(|address| {
                // SAFETY: the range lies in the stack that this handler runs on, and any bytes are a context.
                let earlier = unsafe { &*(address as *const libc::ucontext_t) };
                let is_context = (earlier.uc_stack.ss_sp, earlier.uc_stack.ss_size)
                    == (stack.ss_sp, stack.ss_size);
                Self::saved_in(earlier)
                    .filter(|it| is_context && it.pc != 0 && !for_handlers.contains(&it.sp))
            });
        first_signal.or(Some(now))
    }

    fn saved_in(context: &libc::ucontext_t) -> Option<Self> {
        let saved = &context.uc_mcontext;
        cfg_select! {
            target_arch = "x86_64" => {
                let [pc, sp, fp] = [libc::REG_RIP, libc::REG_RSP, libc::REG_RBP]
                    .map(|register| saved.gregs[register as usize] as u64);
                Some(Self { pc, sp, fp, lr: 0 })
            }
            target_arch = "aarch64" => {
                Some(Self { pc: saved.pc, sp: saved.sp, fp: saved.regs[29], lr: saved.regs[30] })
            }
            _ => None,
        }
    }
}

/// Precedes the mappings and the stack in the file. Both sides are the same program.
#[derive(Clone, Copy)]
#[repr(C)]
struct Header {
    process: u64,
    thread: u64,
    role: u64,
    /// The signal of a crash, or else [`ASKED`] or [`EXIT`].
    occasion: i64,
    /// `u64::MAX` if there is none.
    address: u64,
    registers: [u64; 4],
    name: [u8; 16],
    maps_len: usize,
    stack_start: u64,
    stack_len: usize,
}

const ASKED: i64 = 0;
const EXIT: i64 = -1;
const HEADER: usize = size_of::<Header>();

/// One thread at one moment.
pub(super) struct Snapshot {
    pub process: u32,
    pub thread: u32,
    pub name: String,
    pub role: Role,
    pub occasion: Occasion,
    pub registers: Registers,
    /// The text of /proc/PID/maps.
    pub maps: Vec<u8>,
    pub stack_start: u64,
    pub stack: Vec<u8>,
}

impl Snapshot {
    /// Reads what [`write`] appended, up to the first snapshot that is incomplete.
    pub fn parse_all(mut bytes: &[u8]) -> Vec<Self> {
        let next = || {
            let (header, rest) = bytes.split_first_chunk::<HEADER>()?;
            // SAFETY: there are enough bytes, and any bytes are a valid header.
            let header = unsafe { header.as_ptr().cast::<Header>().read_unaligned() };
            let (maps, rest) = rest.split_at_checked(header.maps_len)?;
            let (stack, rest) = rest.split_at_checked(header.stack_len)?;
            bytes = rest;
            let [pc, sp, fp, lr] = header.registers;
            let name = CStr::from_bytes_until_nul(&header.name).unwrap_or_default();
            Some(Self {
                process: header.process as u32,
                thread: header.thread as u32,
                name: name.to_string_lossy().into_owned(),
                role: *[Role::Worker, Role::Peer, Role::Other].get(header.role as usize)?,
                occasion: match header.occasion {
                    ASKED => Occasion::Asked,
                    EXIT => Occasion::Exit,
                    signal => Occasion::Crash {
                        signal: signal as libc::c_int,
                        address: Some(header.address).filter(|&it| it != u64::MAX),
                    },
                },
                registers: Registers { pc, sp, fp, lr },
                maps: maps.to_vec(),
                stack_start: header.stack_start,
                stack: stack.to_vec(),
            })
        };
        std::iter::from_fn(next).collect()
    }

    /// The word of the stack at `address`, if it was kept.
    pub fn word(&self, address: u64) -> Option<u64> {
        let offset = usize::try_from(address.checked_sub(self.stack_start)?).ok()?;
        Some(u64::from_ne_bytes(
            *self.stack.get(offset..)?.first_chunk()?,
        ))
    }
}

/// A line of /proc/PID/maps.
pub(super) struct Mapping<'a> {
    pub range: Range<u64>,
    pub is_writable: bool,
    pub is_code: bool,
    pub offset: u64,
    pub path: &'a Path,
}

/// The mappings of a process, in the order of their addresses. It does not allocate.
pub(super) fn mappings(maps: &[u8]) -> impl Iterator<Item = Mapping<'_>> {
    let number = |digits| u64::from_str_radix(str::from_utf8(digits).ok()?, 16).ok();
    maps.split(|&byte| byte == b'\n').filter_map(move |line| {
        let mut fields = line.splitn(6, |&byte| byte == b' ');
        let mut ends = fields.next()?.split(|&byte| byte == b'-');
        let range = number(ends.next()?)?..number(ends.next()?)?;
        let (access, offset) = (fields.next()?, number(fields.next()?)?);
        let path = fields.nth(2).unwrap_or_default().trim_ascii_start();
        Some(Mapping {
            range,
            is_writable: access.contains(&b'w'),
            is_code: access.contains(&b'x'),
            offset,
            path: Path::new(OsStr::from_bytes(path)),
        })
    })
}

/// The part of a thread's stack that is worth keeping. After an overflow, `sp` lies below it.
pub(super) fn stack_range(maps: &[u8], sp: u64) -> Range<u64> {
    /// A function may keep this much below the stack pointer.
    const RED_ZONE: u64 = 128;
    let stack = mappings(maps).find(|it| it.is_writable && it.range.end > sp);
    stack.map_or(sp..sp, |Mapping { range, .. }| {
        let start = range.start.max(sp.saturating_sub(RED_ZONE));
        start..range.end.min(start.saturating_add(MOST_STACK as u64))
    })
}

struct Destination {
    file: CString,
    process: u32,
    role: Role,
}

static DESTINATION: OnceLock<Destination> = OnceLock::new();

/// Room for one snapshot. Its pages cost nothing until they are written.
struct Scratch(UnsafeCell<[u8; HEADER + MOST_MAPS + MOST_STACK]>);

// SAFETY: only the thread that has set `SCRATCH_IS_TAKEN` touches it.
unsafe impl Sync for Scratch {}

static SCRATCH: Scratch = Scratch(UnsafeCell::new([0; _]));
static SCRATCH_IS_TAKEN: AtomicBool = AtomicBool::new(false);

/// Lets this process [`write`] snapshots from now on.
pub(crate) fn prepare(role: Role) {
    let file = env::var_os(FILE_VARIABLE).and_then(|path| CString::new(path.into_vec()).ok());
    if let Some(file) = file {
        let process = process::id();
        DESTINATION.get_or_init(|| Destination {
            file,
            process,
            role,
        });
    }
}

/// Appends the snapshot of the calling thread. It makes only async-signal-safe calls, and reads
/// memory only through the kernel, so a ruined stack cannot crash it.
pub(crate) fn write(occasion: Occasion, registers: Registers) {
    if let Some(destination) = DESTINATION.get()
        && take_scratch()
    {
        // SAFETY: this thread has just taken the scratch space.
        let scratch = unsafe { &mut *SCRATCH.0.get() };
        // Nobody is left to hear of a failure. The runner says that there is no stack.
        let _ = append(destination, occasion, registers, scratch);
        SCRATCH_IS_TAKEN.store(false, Ordering::Release);
    }
}

/// Returns once no other thread is in the middle of a snapshot.
pub(crate) fn wait_for_writers() {
    // Another thread may be just about to begin one.
    thread::sleep(Duration::from_millis(1));
    if take_scratch() {
        SCRATCH_IS_TAKEN.store(false, Ordering::Release);
    }
}

/// The wait has an end, because the thread that has the scratch space may be this one.
fn take_scratch() -> bool {
    (0..5000).any(|_| {
        let is_ours = !SCRATCH_IS_TAKEN.swap(true, Ordering::Acquire);
        if !is_ours {
            thread::sleep(Duration::from_millis(1));
        }
        is_ours
    })
}

fn append(
    destination: &Destination,
    occasion: Occasion,
    registers: Registers,
    scratch: &mut [u8],
) -> rustix::io::Result<usize> {
    let open = |path: &CStr, flags| -> rustix::io::Result<OwnedFd> {
        rustix::fs::open(path, flags | OFlags::CLOEXEC, Mode::empty())
    };
    let (header_room, room) = scratch.split_at_mut(HEADER);
    let (maps, mut maps_len) = (open(c"/proc/self/maps", OFlags::RDONLY)?, 0);
    while let Ok(length @ 1..) = rustix::io::read(&maps, &mut room[maps_len..MOST_MAPS]) {
        maps_len += length;
    }
    let (maps, room) = room.split_at_mut(maps_len);
    let stack = stack_range(maps, registers.sp);
    let room = &mut room[..(stack.end - stack.start) as usize];
    let memory = open(c"/proc/self/mem", OFlags::RDONLY);
    let stack_len = memory.and_then(|memory| rustix::io::pread(memory, room, stack.start));

    let (occasion, address) = match occasion {
        Occasion::Asked => (ASKED, None),
        Occasion::Exit => (EXIT, None),
        Occasion::Crash { signal, address } => (signal.into(), address),
    };
    let is_forked = process::id() != destination.process;
    let mut header = Header {
        process: process::id().into(),
        thread: rustix::thread::gettid().as_raw_pid() as u64,
        role: if is_forked {
            Role::Other
        } else {
            destination.role
        } as u64,
        occasion,
        address: address.unwrap_or(u64::MAX),
        registers: [registers.pc, registers.sp, registers.fp, registers.lr],
        name: [0; _],
        maps_len,
        stack_start: stack.start,
        stack_len: stack_len.unwrap_or(0),
    };
    // SAFETY: a thread's name takes 16 bytes at most, and there is room for the header.
    unsafe {
        libc::prctl(libc::PR_GET_NAME, header.name.as_mut_ptr());
        ptr::write_unaligned(header_room.as_mut_ptr().cast(), header);
    }
    // One write, so that the snapshots of two processes do not mix.
    let file = open(&destination.file, OFlags::WRONLY | OFlags::APPEND)?;
    rustix::io::write(file, &scratch[..HEADER + maps_len + header.stack_len])
}

#[cfg(test)]
mod tests {
    use super::*;

    const MAPS: &[u8] = b"1000-2000 r-xp 00003000 fe:00 77     /opt/two words/lib\xff.so\n\
        7000-8000 ---p 00000000 00:00 0 \n\
        8000-90000 rw-p 00000000 00:00 0 \n";

    #[test]
    fn a_path_may_hold_any_bytes() {
        let code = mappings(MAPS).find(|it| it.is_code).unwrap();
        assert_eq!((code.range, code.offset), (0x1000..0x2000, 0x3000));
        assert_eq!(
            code.path.as_os_str().as_bytes(),
            b"/opt/two words/lib\xff.so"
        );
    }

    #[test]
    fn the_stack_is_found_from_its_guard_page_and_ends_with_its_mapping() {
        assert_eq!(stack_range(MAPS, 0x7ff0), 0x8000..0x48000);
        assert_eq!(stack_range(MAPS, 0x8f080), 0x8f000..0x90000);
        assert!(stack_range(MAPS, u64::MAX).is_empty());
    }
}
