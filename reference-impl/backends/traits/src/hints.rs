//! Hints about shared USM. None changes what a program computes, so a backend may ignore any.

/// Where a prefetch moves memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Destination {
    /// To the queue's device.
    Device,
    /// To the host.
    Host,
}

/// The advice that both CUDA and Level Zero take.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Advice {
    /// The memory is seldom written, so each reader may keep a copy.
    SetReadMostly,
    /// Undoes that.
    ClearReadMostly,
    /// The memory should stay on the queue's device.
    SetPreferredLocation,
    /// Undoes that.
    ClearPreferredLocation,
}
