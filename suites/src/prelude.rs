//! What every file of cases uses.

pub use std::ptr::null_mut;

pub use memcts_fixtures::ur_sys::*;
pub use memcts_fixtures::*;
pub use memcts_harness::{Rule, case, rule};

/// How often a leak case repeats its cycle, at the least.
pub const CYCLES: usize = 128;

/// The ways to say "not supported". The loader answers UNINITIALIZED for an entry point that an
/// adapter leaves empty.
pub const NO_SUPPORT: [ur_result_t; 2] = [
    UR_RESULT_ERROR_UNSUPPORTED_FEATURE,
    UR_RESULT_ERROR_UNINITIALIZED,
];

/// Makes a `GetInfo` call for a value of the given type.
macro_rules! ask {
    ($gpu:expr, $entry:ident($($argument:expr),*) as $type:ty) => {{
        let mut value = <$type>::default();
        let to = (&raw mut value).cast();
        // SAFETY: the handles are live, and there is room for the size that is passed.
        unsafe { ur!($gpu, $entry($($argument,)* size_of::<$type>(), to, null_mut())) }.map(|()| value)
    }};
}
pub(crate) use ask;

param! {
    /// The one argument that a negative case makes null. If several were null, the specification
    /// would not say which error comes back.
    pub enum Null { Context, Device, Object, Data, Size, Description, Result }
}

impl Null {
    /// Null if this is the argument `which`, else `value`.
    pub fn or<T: Default>(self, which: Self, value: T) -> T {
        if self == which { T::default() } else { value }
    }

    /// What the specification says a call then returns.
    pub fn error(self) -> ur_result_t {
        match self {
            Self::Context | Self::Device | Self::Object => UR_RESULT_ERROR_INVALID_NULL_HANDLE,
            _ => UR_RESULT_ERROR_INVALID_NULL_POINTER,
        }
    }
}

param! {
    /// A size that is not the handle's.
    pub enum WrongSize { Zero, Shorter, Longer }
}

impl WrongSize {
    /// The bytes of `handle`, at this size.
    pub fn of<T>(self, handle: &IpcHandle<T>) -> IpcHandle<T> {
        handle.resized(match self {
            Self::Zero => 0,
            Self::Shorter => handle.bytes().len() - 1,
            Self::Longer => handle.bytes().len() + 1,
        })
    }
}

/// Expects `open` to refuse bytes that are as long as `handle` but never were one. Whatever a
/// runtime takes for the process id, it finds zero, a negative number, or one above Linux's limit,
/// so no process is ever named.
#[track_caller]
pub fn expect_garbage_refused<T, U>(
    handle: &IpcHandle<T>,
    open: impl Fn(&IpcHandle<T>) -> Outcome<U>,
) -> Outcome {
    for (name, byte) in [("zeros", 0x00), ("ones", 0xff), ("large", 0x7f)] {
        let garbage = IpcHandle::from_bytes(vec![byte; handle.bytes().len()]);
        expect_any_error(open(&garbage)).during(name)?;
    }
    Ok(())
}

/// Gives `call` each bit of `unknown` in turn, and expects INVALID_ENUMERATION for every one.
pub fn expect_each_refused<T>(unknown: u32, mut call: impl FnMut(u32) -> Outcome<T>) -> Outcome {
    let mut flags = (0..u32::BITS)
        .map(|bit| 1 << bit)
        .filter(|flag| flag & unknown != 0);
    flags.try_for_each(|flag| {
        expect_error(call(flag), UR_RESULT_ERROR_INVALID_ENUMERATION)
            .during(format_args!("flag {flag:#x}"))
    })
}

/// Describes a check of data that nobody promises: `right` if it held, `wrong` if it found other
/// data, and the call and its error if one was refused. Any other failure or skip stays what it is.
pub fn observe(check: Outcome, right: &str, wrong: &str) -> Outcome<Observation> {
    match check {
        Ok(()) => Ok(Observation::new(right)),
        // The text of a mismatch holds data, which changes with the seed.
        Err(mismatch) if mismatch.first.is_some() => Ok(Observation::new(wrong)),
        Err(refusal) if refusal.code().is_some() => Ok(Observation(refusal.found)),
        Err(other) => Err(other),
    }
}

/// A queue with this flag. Skips if the device says that it has no queues of that `kind`.
pub fn queue_with(gpu: &Device, flag: ur_queue_flags_t, kind: &str) -> Outcome<Queue> {
    match gpu.new_queue_with(flag) {
        Err(refusal) if refusal.code() == Some(UR_RESULT_ERROR_INVALID_QUEUE_PROPERTIES) => Err(
            Failure::inapplicable(format!("the device has no {kind} queues")),
        ),
        queue => queue,
    }
}

/// Repeats `round`, and says in a failure which one it was.
pub fn rounds(count: usize, mut round: impl FnMut() -> Outcome) -> Outcome {
    (1..=count).try_for_each(|number| round().during(format_args!("round {number}")))
}

param! {
    /// Whether the threads of a case have a context each, or share one.
    pub enum Contexts { OneEach, Shared }
}

impl Contexts {
    /// `gpu` once for each of three threads, in that thread's context.
    pub fn devices(self, gpu: &Device) -> Outcome<[Device; 3]> {
        let context = |nth| gpu.in_context(if self == Self::OneEach { nth } else { 0 });
        let devices = [context(0)?, context(1)?, context(2)?];
        devices.iter().try_for_each(Device::prepare)?;
        Ok(devices)
    }

    /// Runs `work` on three threads that start together. Each gets its device and its number.
    pub fn on_threads(
        self,
        gpu: &Device,
        work: impl Fn(&Device, usize) -> Outcome + Sync,
    ) -> Outcome {
        let devices = self.devices(gpu)?;
        let start = std::sync::Barrier::new(devices.len());
        let run = |nth: usize| {
            start.wait();
            work(&devices[nth], nth).during("on one of three threads")
        };
        std::thread::scope(|scope| {
            let threads = [0, 1, 2].map(|nth| scope.spawn(move || run(nth)));
            threads.map(join).into_iter().collect()
        })
    }
}

/// Waits for a thread of the case. If the thread panicked, so does the case.
pub fn join<T>(thread: std::thread::ScopedJoinHandle<'_, T>) -> T {
    thread
        .join()
        .unwrap_or_else(|why| std::panic::resume_unwind(why))
}
