//! Declares cases and runs them.
//!
//! A suite needs only [`rule!`] and [`#[case]`](macro@case).
//!
//! A program that runs suites describes itself as a [`Product`] and begins with
//! [`serve_if_child`], because workers and peers are further copies of it. [`Harness::start`] then
//! finds the targets, on which it runs cases and [`Job`]s. The calling process, the runner, never
//! loads a library: a crash or a hang comes back to it as a result.

mod baseline;
mod builds;
mod case;
mod catalog;
mod conclusion;
mod conditions;
#[doc(hidden)]
pub mod console;
mod describe;
mod error;
mod filter;
mod harness;
mod job;
mod kernel_log;
mod labels;
mod own_library;
mod process;
mod product;
mod recorded;
mod rule;
mod run;
mod stack;
mod targets;
mod trials;
mod worker;
mod wrap;

pub use baseline::{Baseline, BaselineOptions};
pub use case::Case;
pub use catalog::Catalog;
pub use conclusion::{Conclusion, Draft};
pub use conditions::Conditions;
pub use describe::{DevicesCommand, ExplainCommand, ListCommand};
pub use error::Error;
pub use filter::{Filter, closest};
pub use harness::Harness;
pub use job::{Job, JobEnd, JobResult, JobSettings};
pub use labels::Labels;
/// Declares a case: a documented function that checks one rule.
///
/// ```
/// use memcts_fixtures::{Device, Outcome, Peer};
/// use memcts_harness::{case, rule};
///
/// rule! {
///     /// Opening a handle leaks nothing.
///     NO_LEAK = "phys-mem.no-leak", Hygiene;
/// }
///
/// /// What the case does; `memcts explain` prints this.
/// #[case(rule = NO_LEAK, needs = [IpcPhysMem])]
/// fn opens(gpu: &Device, exporter: &Peer) -> Outcome {
///     Ok(())
/// }
/// # fn main() {}
/// ```
///
/// Its id is the module path below the crate, the function's name, and a segment per `#[each]`.
/// It returns `Outcome`, or `Outcome<Observation>` to say what it saw.
///
/// | Parameter | Meaning |
/// |---|---|
/// | `&Device` | The target |
/// | `&Peer` | A process of its own on the same target; implies `needs = [PeerProcess]` |
/// | `#[each(values)] name: T` | One case per value; `T` is `Param + Clone + Send + Sync`. `values` may use earlier parameters |
///
/// Every option's value is an expression, which may use the `#[each]` parameters.
///
/// | Option | Meaning |
/// |---|---|
/// | `rule = RULE` | The rule that it checks; required |
/// | `needs = [A, B]` | Skipped on a target without these capabilities |
/// | `lacks = [A]` | Skipped on a target with this capability |
/// | `when = condition` | Leaves out the combinations for which it is false |
/// | `validation` | Runs with UR's parameter validation layer on |
/// | `undefined` | A vendor's library leaves this undefined, so on hardware it is opt-in |
/// | `large` | Runs only under `--large`, as it does when a parameter is large |
/// | `source = "url"` | The public bug that a regression case keeps caught |
///
/// The three flags also take a condition, as in `undefined = way.is_import()`.
pub use memcts_macros::case;
pub use memcts_reports::Basis;
#[doc(hidden)]
pub use own_library::own_library;
pub use process::{catch_interrupts, interrupted};
pub use product::{Environment, Library, Loaded, Product};
pub use recorded::Recorded;
pub use rule::Rule;
pub use run::{Event, Isolation, Journal, Lane, Plan, RunCommand, Settings};
pub use targets::{Selection, Target};
pub use trials::run_trials;
pub use worker::serve_if_child;
#[doc(hidden)]
pub use {process::signal_name, stack::object_file};

/// What the macros expand to.
#[doc(hidden)]
pub mod __private {
    pub use inventory;
    pub use memcts_fixtures::{Capability, Device};
    pub use memcts_macros::prelude_case;

    pub use crate::case::{CaseReturn, Definition, owned};
    pub use crate::job::Registration;
    pub use crate::process::clock::advance_clock;
    pub use crate::rule::Declaration;
}
