//! The C boundary: XPTI's subscriber interface, and the start and the end of the process.
//!
//! The functions are exported only from the shared library, which is built with `--cfg preloaded`.

mod calls;
mod driver;
mod exporter;
pub mod heap;
mod link;
mod sycl;
mod sys;

use std::collections::HashSet;
use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::os::unix::ffi::OsStringExt;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use driver::Driver;
use link::Link;

use crate::checker::{Answer, Checker, Handle, Process};
use crate::finding::{Device, Finding, Site, Span};
use crate::protocol::{DISPATCHER_VARIABLE, FOLDER_VARIABLE, Reply, Request};

/// How the names of the libraries that hold UR's loader begin.
const UR_LIBRARIES: [&str; 2] = ["libur_loader.so", "libsycl.so"];
const MOST_SITES: usize = 4096;
const STREAM: &CStr = c"ur.call";
/// XPTI's `function_with_args_begin` and `function_with_args_end`.
const BEFORE: u16 = 28;
const AFTER: u16 = 29;

/// XPTI's `function_with_args_t`.
#[repr(C)]
struct Notice {
    id: u32,
    name: *const c_char,
    /// A pointer to each argument.
    arguments: *const *const c_void,
    result: *const u32,
}

type Callback = unsafe extern "C" fn(u16, usize, usize, u64, &Notice);

/// Read as the library loads, since the program may change its environment.
static FOLDER: OnceLock<Option<PathBuf>> = OnceLock::new();
static SUBSCRIBED: AtomicBool = AtomicBool::new(false);
/// Set at the first UR call. It holds nothing if the process cannot be watched.
static WATCH: OnceLock<Option<Watch>> = OnceLock::new();

fn folder() -> Option<&'static Path> {
    let read = || std::env::var_os(FOLDER_VARIABLE).map(PathBuf::from);
    FOLDER.get_or_init(read).as_deref()
}

/// Runs as the library is loaded.
#[cfg_attr(preloaded, used, unsafe(link_section = ".init_array"))]
pub static START: extern "C" fn() = {
    extern "C" fn start() {
        heap::prepare();
        if folder().is_some() {
            // A handler that is registered before `main` runs after every static destructor.
            sys::on_exit(exit, 0);
        }
    }
    start
};

extern "C" fn exit(status: c_int, _: usize) {
    // A program that gives up does not tidy up, and that is not what is wrong with it.
    if let Some(watch) = Watch::get().filter(|_| status == 0) {
        watch.is_exiting.store(true, Relaxed);
        watch.enter(c"exit", |process| watch.checker.exit(process));
    }
    if let Some(folder) = folder().filter(|_| !SUBSCRIBED.load(Relaxed)) {
        let is_ur = |path: &Path| {
            let name = path.file_name().unwrap_or_default().to_string_lossy();
            UR_LIBRARIES.iter().any(|start| name.starts_with(start))
        };
        if let Some(module) = sys::modules().into_iter().find(|it| is_ur(&it.path)) {
            let library = sys::resolve(module).path;
            link::ask(folder, &Request::Unseen { library });
        }
    }
}

extern "C" fn forked() {
    if let Some(watch) = Watch::get() {
        watch.set_lent(Span::default());
        let is_free = watch.quarantine.try_lock().is_ok()
            && watch.sites.try_lock().is_ok()
            && watch.link.is_usable();
        watch
            .is_stuck
            .store(!(is_free && watch.checker.forked()), Relaxed);
    }
}

/// XPTI calls this as each stream starts.
///
/// # Safety
/// `stream` must be a C string.
#[cfg_attr(preloaded, unsafe(export_name = "xptiTraceInit"))]
pub unsafe extern "C" fn stream_starts(_: u32, _: u32, _: *const c_char, stream: *const c_char) {
    type RegisterStream = unsafe extern "C" fn(*const c_char) -> u8;
    type RegisterCallback = unsafe extern "C" fn(u8, u16, Callback) -> i32;
    let name = std::env::var_os(DISPATCHER_VARIABLE).unwrap_or_default();
    let xpti = CString::new(name.into_vec()).unwrap_or_default();
    // SAFETY: the caller's promise, and the types are those of xpti_trace_framework.h.
    unsafe {
        if CStr::from_ptr(stream) == STREAM
            && let Some(id) = sys::loaded_function::<RegisterStream>(&xpti, c"xptiRegisterStream")
            && let Some(register) =
                sys::loaded_function::<RegisterCallback>(&xpti, c"xptiRegisterCallback")
        {
            register(id(stream), BEFORE, notified);
            register(id(stream), AFTER, notified);
            SUBSCRIBED.store(true, Relaxed);
        }
    }
}

/// XPTI calls this as each stream ends, and loads no subscriber that lacks it.
#[cfg_attr(preloaded, unsafe(export_name = "xptiTraceFinish"))]
pub extern "C" fn stream_ends(_: *const c_char) {}

unsafe extern "C" fn notified(moment: u16, _: usize, _: usize, _: u64, notice: &Notice) {
    // The function's name is a constant of the library that makes the calls.
    let Some(watch) = WATCH.get_or_init(|| Watch::start(notice.name as usize)) else {
        return;
    };
    // SAFETY: UR's tracing layer describes a call that is under way, with a result once it is over.
    unsafe {
        let result = (moment == AFTER).then(|| *notice.result);
        calls::dispatch(watch, notice.id, notice.name, notice.arguments, result);
    }
}

/// The watch over this process.
struct Watch {
    checker: Checker,
    driver: Driver,
    link: Link,
    sycl: Option<sycl::Sycl>,
    quarantine: Mutex<heap::Quarantine>,
    /// Objects from one line share a site. A copy for each would be left scattered through the heap,
    /// and slow the program's own `malloc`.
    sites: Mutex<HashSet<Arc<Site>>>,
    /// Not zero while the thread is in our code, whose own calls are not the program's.
    inside: sys::PerThread,
    /// The USM pointer that the thread is freeing.
    freeing: sys::PerThread,
    /// The start and the size of [`Checker::lent_addresses`], for `free` to read without a lock.
    lent: [AtomicUsize; 2],
    /// Held while `lent` is brought up to date.
    lending: Mutex<()>,
    /// The program has used a device other than a CPU.
    has_gpu: AtomicBool,
    is_exiting: AtomicBool,
    /// This is a child that was forked while another thread held one of our locks.
    is_stuck: AtomicBool,
    has_stopped: AtomicBool,
}

impl Watch {
    fn get() -> Option<&'static Self> {
        WATCH.get()?.as_ref()
    }

    fn start(address_in_library: usize) -> Option<Self> {
        let folder = folder()?;
        let mut modules = sys::modules().into_iter();
        let module = sys::resolve(modules.find(|it| it.span.contains(address_in_library))?);
        let (library, bias) = (module.path, module.bias);
        let Reply::Known { abi } = link::ask(folder, &Request::Hello { library })? else {
            return None;
        };
        let give_up = |why: String| _ = link::ask(folder, &Request::Stopped { why });
        let link = Link::open(folder);
        let link = link.map_err(|error| give_up(format!("it cannot map its counters: {error}")));
        let Some((inside, freeing)) = sys::PerThread::new().zip(sys::PerThread::new()) else {
            give_up("the program has used up the keys for thread-specific data".into());
            return None;
        };
        sys::__register_atfork(None, None, Some(forked), 0);
        Some(Self {
            checker: Checker::default(),
            driver: Driver { abi, bias },
            link: link.ok()?,
            sycl: sycl::Sycl::find(),
            quarantine: Mutex::default(),
            sites: Mutex::default(),
            inside,
            freeing,
            lent: Default::default(),
            lending: Mutex::default(),
            has_gpu: AtomicBool::new(false),
            is_exiting: AtomicBool::new(false),
            is_stuck: AtomicBool::new(false),
            has_stopped: AtomicBool::new(false),
        })
    }

    /// Does `work` for the program's `call`. Neither a panic nor a change of `errno` gets out.
    fn enter(&self, call: &CStr, work: impl FnOnce(&Caller<'_>)) {
        if self.inside.get() != 0 || self.has_stopped.load(Relaxed) {
            return;
        }
        self.inside.set(1);
        // SAFETY: this is the thread's own `errno`.
        let errno = unsafe { *sys::__errno_location() };
        let caller = Caller { watch: self, call };
        if self.is_stuck.load(Relaxed) {
            if !self.is_exiting.load(Relaxed) {
                self.stop("it was forked while another thread made a UR call");
            }
        } else if catch_unwind(AssertUnwindSafe(|| work(&caller))).is_err() {
            self.stop("the checker panicked, which is a bug of memcts");
        }
        // SAFETY: as above.
        unsafe { *sys::__errno_location() = errno };
        self.inside.set(0);
    }

    fn stop(&self, why: &str) {
        self.has_stopped.store(true, Relaxed);
        self.link.ask(&Request::Stopped { why: why.into() });
    }

    fn quarantine(&self) -> MutexGuard<'_, heap::Quarantine> {
        let quarantine = self.quarantine.lock();
        quarantine.unwrap_or_else(PoisonError::into_inner)
    }

    fn lent(&self) -> Span {
        Span::new(self.lent[0].load(Relaxed), self.lent[1].load(Relaxed))
    }

    fn set_lent(&self, span: Span) {
        self.lent[0].store(span.start, Relaxed);
        self.lent[1].store(span.size, Relaxed);
    }

    fn update_lent(&self) {
        let _one_at_a_time = self.lending.lock();
        self.set_lent(self.checker.lent_addresses());
    }
}

/// The process, as it makes one call.
struct Caller<'a> {
    watch: &'a Watch,
    call: &'a CStr,
}

impl Caller<'_> {
    fn here(&self) -> Site {
        let call = self.call.to_string_lossy().into_owned();
        // By then the libraries are shut down, and no line of the program is to blame.
        if self.watch.is_exiting.load(Relaxed) {
            return Site {
                call,
                ..Site::default()
            };
        }
        Site {
            call,
            stack: sys::stack(),
            line: self.watch.sycl.as_ref().and_then(sycl::Sycl::line),
        }
    }
}

impl Process for Caller<'_> {
    fn site(&self) -> Arc<Site> {
        let site = self.here();
        let mut sites = self
            .watch
            .sites
            .lock()
            .unwrap_or_else(PoisonError::into_inner);
        sites.get(&site).cloned().unwrap_or_else(|| {
            if sites.len() == MOST_SITES {
                sites.clear();
            }
            let site = Arc::new(site);
            sites.insert(site.clone());
            site
        })
    }

    fn report(&self, finding: Finding) {
        self.watch.link.report(finding, self.here());
    }

    fn describe(&self, device: Handle) -> Device {
        let is_cpu = self.watch.driver.is_cpu(device);
        self.watch.has_gpu.fetch_or(!is_cpu, Relaxed);
        self.watch.driver.describe(device)
    }

    fn can_enable_peer(&self, device: Handle, peer: Handle) -> bool {
        self.watch.driver.can_enable_peer(device, peer)
    }

    fn granularity(&self, context: Handle, device: Handle) -> Option<usize> {
        self.watch.driver.granularity(context, device)
    }

    fn ask_driver(&self, context: Handle, address: usize) -> Answer {
        self.watch.driver.ask(context, address)
    }

    fn is_host_memory(&self, address: usize) -> bool {
        sys::is_readable(address) && !self.watch.quarantine().holds_heap_at(address)
    }

    fn is_given_up(&self, address: usize) -> bool {
        heap::GIVEN_UP.holds(address)
    }

    fn page_size(&self) -> usize {
        sys::page_size()
    }
}
