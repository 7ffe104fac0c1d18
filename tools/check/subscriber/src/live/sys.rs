//! The C library, as far as the standard library does not cover it. The numbers are Linux's.

use std::ffi::{CStr, OsStr, c_char, c_int, c_long, c_uint, c_void};
use std::io;
use std::os::fd::{AsRawFd, FromRawFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

use crate::finding::Span;
use crate::protocol::Module;

pub const RTLD_NEXT: *mut c_void = -1_isize as _;
const RTLD_LAZY_NOLOAD: c_int = 1 | 4;
const PT_LOAD: u32 = 1;
const SC_PAGESIZE: c_int = 30;
const SYS_PIDFD_OPEN: c_long = 434;
const SYS_PIDFD_GETFD: c_long = 438;
const ENOMEM: i32 = 12;
const EFAULT: i32 = 14;
pub const PROT_READ_WRITE: c_int = 1 | 2;
pub const PROT_NONE: c_int = 0;
pub const MAP_SHARED: c_int = 1;
/// `MAP_PRIVATE | MAP_FIXED | MAP_ANONYMOUS | MAP_NORESERVE`.
pub const MAP_PLACEHOLDER: c_int = 0x2 | 0x10 | 0x20 | 0x4000;
pub const MSG_NOSIGNAL: c_int = 0x4000;

/// The start of `dl_phdr_info`.
#[repr(C)]
struct Loaded {
    bias: usize,
    name: *const c_char,
    segments: *const Segment,
    count: u16,
}

/// `Elf64_Phdr`.
#[repr(C)]
struct Segment {
    kind: u32,
    flags: u32,
    offset: u64,
    address: u64,
    physical_address: u64,
    file_size: u64,
    size: u64,
    alignment: u64,
}

type Visitor = extern "C" fn(&Loaded, usize, &mut Vec<Module>) -> c_int;

unsafe extern "C" {
    pub fn dlsym(library: *mut c_void, name: *const c_char) -> *mut c_void;
    pub fn malloc_usable_size(block: *mut c_void) -> usize;
    pub fn mmap(at: usize, size: usize, mode: c_int, flags: c_int, fd: c_int, from: i64) -> isize;
    pub fn send(fd: c_int, bytes: *const u8, size: usize, flags: c_int) -> isize;
    pub safe fn on_exit(handler: extern "C" fn(c_int, usize), argument: usize) -> c_int;
    pub safe fn __register_atfork(
        prepare: Option<extern "C" fn()>,
        parent: Option<extern "C" fn()>,
        child: Option<extern "C" fn()>,
        library: usize,
    ) -> c_int;
    pub safe fn __errno_location() -> *mut c_int;
    fn dlopen(name: *const c_char, flags: c_int) -> *mut c_void;
    fn backtrace(addresses: *mut usize, room: c_int) -> c_int;
    fn syscall(number: c_long, ...) -> c_long;
    #[allow(improper_ctypes)]
    safe fn dl_iterate_phdr(visit: Visitor, modules: &mut Vec<Module>) -> c_int;
    safe fn sysconf(name: c_int) -> c_long;
    fn mincore(start: usize, size: usize, resident: &mut u8) -> c_int;
    safe fn write(fd: c_int, address: usize, size: usize) -> isize;
    safe fn pthread_key_create(key: &mut c_uint, destructor: usize) -> c_int;
    safe fn pthread_getspecific(key: c_uint) -> usize;
    safe fn pthread_setspecific(key: c_uint, value: usize) -> c_int;
}

/// A word for each thread. Rust's own would go through `__tls_get_addr`, which can call `free`.
pub struct PerThread(c_uint);

impl PerThread {
    pub fn new() -> Option<Self> {
        let mut key = 0;
        (pthread_key_create(&mut key, 0) == 0).then_some(Self(key))
    }

    pub fn get(&self) -> usize {
        pthread_getspecific(self.0)
    }

    pub fn set(&self, value: usize) {
        pthread_setspecific(self.0, value);
    }
}

pub fn page_size() -> usize {
    sysconf(SC_PAGESIZE) as usize
}

/// The function `name` of `library`, if that is loaded already.
///
/// # Safety
/// `F` must be the function's type.
pub unsafe fn loaded_function<F>(library: &CStr, name: &CStr) -> Option<F> {
    // SAFETY: the strings end in a zero, nothing is loaded, and the caller answers for the type.
    unsafe {
        let library = dlopen(library.as_ptr(), RTLD_LAZY_NOLOAD);
        let address = (!library.is_null()).then(|| dlsym(library, name.as_ptr()))?;
        (!address.is_null()).then(|| std::mem::transmute_copy(&address))
    }
}

/// The return addresses of this thread.
pub fn stack() -> Vec<usize> {
    let mut addresses = [0; 64];
    // SAFETY: the array has the room that is claimed.
    let count = unsafe { backtrace(addresses.as_mut_ptr(), addresses.len() as c_int) };
    addresses[..count as usize].to_vec()
}

/// The program and its libraries.
pub fn modules() -> Vec<Module> {
    extern "C" fn visit(loaded: &Loaded, _: usize, modules: &mut Vec<Module>) -> c_int {
        // SAFETY: the dynamic linker describes a file that stays loaded during this call.
        let (name, segments) = unsafe {
            let segments = std::slice::from_raw_parts(loaded.segments, loaded.count.into());
            (CStr::from_ptr(loaded.name), segments)
        };
        let parts = || segments.iter().filter(|it| it.kind == PT_LOAD);
        let start = parts().map(|it| it.address).min().unwrap_or(0) as usize;
        let end = parts().map(|it| it.address + it.size).max().unwrap_or(0) as usize;
        modules.push(Module {
            path: PathBuf::from(OsStr::from_bytes(name.to_bytes())),
            bias: loaded.bias,
            span: Span::new(loaded.bias.wrapping_add(start), end - start),
        });
        0
    }
    let mut modules = Vec::new();
    dl_iterate_phdr(visit, &mut modules);
    if let Some(program) = modules.first_mut() {
        program.path = std::env::current_exe().unwrap_or_default();
    }
    modules
}

/// Makes the path absolute. A library that was found by a relative one is looked up among the
/// mappings, since the program may have changed its folder since.
pub fn resolve(mut module: Module) -> Module {
    if module.path.is_relative() {
        let maps = std::fs::read("/proc/self/maps").unwrap_or_default();
        let start = format!("{:x}-", module.span.start);
        let mut lines = maps.split(|&byte| byte == b'\n');
        let line = lines.find(|line| line.starts_with(start.as_bytes()));
        let path = line.and_then(|line| line.get(line.iter().position(|&byte| byte == b'/')?..));
        module.path = path.map_or(module.path, |path| OsStr::from_bytes(path).into());
    }
    module
}

/// Whether anything is at `address`, even if only a reservation.
pub fn is_mapped(address: usize) -> bool {
    // SAFETY: the call writes one byte for this one page.
    let result = unsafe { mincore(address - address % page_size(), 1, &mut 0) };
    result == 0 || io::Error::last_os_error().raw_os_error() != Some(ENOMEM)
}

/// Has Linux read a byte, which gives an error where reading it here would crash.
pub fn is_readable(address: usize) -> bool {
    io::pipe().map_or(true, |(_reader, writer)| {
        write(writer.as_raw_fd(), address, 1) == 1
            || io::Error::last_os_error().raw_os_error() != Some(EFAULT)
    })
}

/// The error of `pidfd_getfd` on a descriptor that `pid` does not have. Linux checks the
/// permission first, so this is `EBADF` if the call is allowed.
pub fn pidfd_getfd_error(pid: i32) -> i32 {
    let errno = || io::Error::last_os_error().raw_os_error().unwrap_or(0);
    // SAFETY: the calls take only numbers, and the first one's descriptor is ours.
    unsafe {
        let process = match syscall(SYS_PIDFD_OPEN, pid, 0) {
            ..0 => return errno(),
            process => OwnedFd::from_raw_fd(process as c_int),
        };
        syscall(SYS_PIDFD_GETFD, process.as_raw_fd(), -1, 0);
        let error = errno();
        drop(process);
        error
    }
}
