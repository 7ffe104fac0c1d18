//! SPIR-V modules, compiled once for a device and all its sub-devices.
//!
//! A program belongs to a context, cases make many contexts, and Intel's CPU runtime takes most of
//! a second over each module for each device. Drivers that take source text cache it themselves.

use std::collections::VecDeque;
use std::sync::Arc;

use opencl3::context::Context;
use opencl3::device::Device;
use opencl3::program::Program;
use parking_lot::Mutex;

const CAPACITY: usize = 8;

pub(crate) struct Binaries {
    whole: Device,
    /// Oldest first.
    kept: Mutex<VecDeque<Compiled>>,
}

struct Compiled {
    spirv: Vec<u8>,
    binary: Arc<[u8]>,
}

impl Binaries {
    pub(crate) fn new(whole: Device) -> Arc<Self> {
        Arc::new(Self {
            whole,
            kept: Mutex::default(),
        })
    }

    /// `None` if the module does not compile, or the driver gives no binary.
    pub(crate) fn of(&self, spirv: &[u8]) -> Option<Arc<[u8]>> {
        let mut kept = self.kept.lock();
        if let Some(compiled) = kept.iter().find(|compiled| compiled.spirv == spirv) {
            return Some(Arc::clone(&compiled.binary));
        }
        let context = Context::from_device(&self.whole).ok()?;
        let program = Program::create_and_build_from_il(&context, spirv, "").ok()?;
        let binary: Arc<[u8]> = program
            .get_binaries()
            .ok()?
            .pop()
            .filter(|it| !it.is_empty())?
            .into();
        if kept.len() == CAPACITY {
            kept.pop_front();
        }
        kept.push_back(Compiled {
            spirv: spirv.into(),
            binary: Arc::clone(&binary),
        });
        Some(binary)
    }
}
