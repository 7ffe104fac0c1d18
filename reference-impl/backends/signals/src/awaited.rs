//! The signals that a queue's commands wait for.

use memcts_backend::Result;

use crate::Signal;

/// Signals that some commands wait for, and that have failed or still may.
///
/// If the process that owes a signal dies, the commands behind it go ahead, but whoever waits for
/// those commands gets an error.
#[derive(Clone, Default)]
pub struct Awaited(Vec<Signal>);

impl Awaited {
    /// Adds `signals`, and forgets those that have completed.
    pub fn add<'a>(&mut self, signals: impl IntoIterator<Item = &'a Signal>) {
        self.0.retain(|signal| signal.is_complete() != Ok(true));
        for signal in signals {
            if !self.0.contains(signal) {
                self.0.push(signal.clone());
            }
        }
    }

    /// The signals.
    pub fn signals(&self) -> &[Signal] {
        &self.0
    }

    /// Removes and returns the signals that have ended.
    pub fn take_ended(&mut self) -> Self {
        Self(self.0.extract_if(.., |signal| signal.has_ended()).collect())
    }

    /// Fails if one of the signals ended because its process died.
    pub fn check(&self) -> Result<()> {
        let mut signals = self.0.iter();
        signals.try_for_each(|signal| signal.is_complete().map(drop))
    }
}
