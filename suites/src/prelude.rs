//! What every file of cases uses.

pub use std::ptr::null_mut;

pub use memcts_fixtures::ur_sys::*;
pub use memcts_fixtures::*;
pub use memcts_harness::{Rule, case, rule};

/// How often a leak case repeats its cycle, at the least.
pub const CYCLES: usize = 128;

param! {
    /// The one argument that a negative case makes null. With more than one, it would not be
    /// specified which error comes back.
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

param! {
    /// Bytes that were never a handle. Whatever a runtime takes for the process id, it finds zero,
    /// a negative number, or one above Linux's limit, so no process is ever named.
    pub enum Garbage { Zeros, Ones, Large }
}

impl Garbage {
    /// Garbage as long as `handle`.
    pub fn like<T>(self, handle: &IpcHandle<T>) -> IpcHandle<T> {
        let byte = match self {
            Self::Zeros => 0x00,
            Self::Ones => 0xff,
            Self::Large => 0x7f,
        };
        IpcHandle::from_bytes(vec![byte; handle.bytes().len()])
    }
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

/// Repeats `round`, and says in a failure which one it was.
pub fn rounds(count: usize, mut round: impl FnMut() -> Outcome) -> Outcome {
    (1..=count).try_for_each(|number| round().during(format_args!("round {number}")))
}

param! {
    /// What the threads of a case work in.
    pub enum Contexts { OneEach, Shared }
}

impl Contexts {
    /// Runs `work` on three threads that start together.
    pub fn on_threads(self, gpu: &Device, work: impl Fn(&Device) -> Outcome + Sync) -> Outcome {
        let context = |nth| gpu.in_context(if self == Self::OneEach { nth } else { 0 });
        let devices = [context(0)?, context(1)?, context(2)?];
        devices.iter().try_for_each(Device::prepare)?;
        let start = std::sync::Barrier::new(devices.len());
        std::thread::scope(|scope| {
            let threads = devices.each_ref().map(|device| {
                scope.spawn(|| {
                    start.wait();
                    work(device)
                })
            });
            let joined = threads.map(|it| {
                it.join()
                    .unwrap_or_else(|why| std::panic::resume_unwind(why))
            });
            joined
                .into_iter()
                .collect::<Outcome>()
                .during("on one of three threads")
        })
    }
}
