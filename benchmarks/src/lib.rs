//! How fast memcts is, as ratios to baselines measured in the same run.
//!
//! Each comparison is written once, against [`Bench`]. The bench target `table` judges them all
//! against their targets, and the bench target `criterion` gives statistics and history for
//! those that are short enough to repeat. A driver call that fails ends the run with a panic.

mod check;
mod direct;
mod events;
mod gpu;
mod host;
mod reference;
mod table;
mod target;
mod whole_runs;

use cudarc::driver::sys::CUresult;
pub use events::serve_if_peer;
pub use table::print_table;
pub use target::Target;

/// The result of a call to the driver or the reference.
trait Must {
    /// Panics unless the call succeeded.
    fn must(self);
}

impl Must for CUresult {
    #[track_caller]
    fn must(self) {
        assert_eq!(self, Self::CUDA_SUCCESS);
    }
}

impl Must for ur_sys::ur_result_t {
    #[track_caller]
    fn must(self) {
        assert_eq!(self, ur_sys::UR_RESULT_SUCCESS);
    }
}

/// One iteration of one side of a comparison.
pub type Work<'a> = &'a mut dyn FnMut();

/// Something that measures comparisons.
pub trait Bench {
    /// Measures `ours` and the baseline, which comes with its name.
    fn compare(&mut self, name: &str, target: Target, ours: Work<'_>, baseline: (&str, Work<'_>));

    /// Notes that this machine cannot run `name`.
    fn skip(&mut self, name: &str, why: &str);
}

/// A group of comparisons, and the name that selects it.
pub type Group = (&'static str, fn(&mut dyn Bench));

/// The comparisons that are short enough to repeat many times.
pub const GROUPS: [Group; 4] = [
    ("kernel", gpu::check_kernel),
    ("host", host::fill_and_check),
    ("overhead", gpu::overhead),
    ("event", events::round_trip),
];
