//! Memory that a command of a queue frees, kept until that command is done.

use std::sync::Arc;

use memcts_backend::Event;
use parking_lot::Mutex;

use crate::regions::Region;

/// The marker of a free, and what it frees.
type Freeing = (Arc<dyn Event>, Arc<Region>);

#[derive(Default)]
pub struct Retired(Mutex<Vec<Freeing>>);

impl Retired {
    pub fn add(&self, freed: Arc<dyn Event>, region: Arc<Region>) {
        self.collect();
        self.0.lock().push((freed, region));
    }

    /// Gives back to the backend what is due. A command that failed counts as done.
    pub fn collect(&self) {
        let is_due = |(freed, _): &mut Freeing| freed.is_complete() != Ok(false);
        let due: Vec<_> = self.0.lock().extract_if(.., is_due).collect();
        // Outside the lock, since a driver may be slow to free.
        drop(due);
    }
}
