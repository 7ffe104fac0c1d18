//! What a fault remembers between calls.

use std::collections::HashMap;
use std::hash::Hash;

use parking_lot::Mutex;

/// A map that the hooks of one fault share. It is `Copy`, so that each closure can simply take it,
/// and it lives as long as the process.
pub struct Ledger<K: 'static, V: 'static = ()>(&'static Mutex<HashMap<K, V>>);

impl<K, V> Clone for Ledger<K, V> {
    fn clone(&self) -> Self {
        *self
    }
}

impl<K, V> Copy for Ledger<K, V> {}

impl<K: Eq + Hash, V> Ledger<K, V> {
    pub fn new() -> Self {
        Self(Box::leak(Box::default()))
    }

    /// Returns the value that this one replaces.
    pub fn set(self, key: K, value: V) -> Option<V> {
        self.0.lock().insert(key, value)
    }

    pub fn has(self, key: K) -> bool {
        self.0.lock().contains_key(&key)
    }

    pub fn take(self, key: K) -> Option<V> {
        self.0.lock().remove(&key)
    }

    pub fn take_all(self) -> HashMap<K, V> {
        std::mem::take(&mut self.0.lock())
    }

    /// Removes the entries that `picked` picks, and returns their values.
    pub fn take_where(self, picked: impl Fn(&K, &V) -> bool) -> Vec<V> {
        let mut entries = self.0.lock();
        let taken = entries.extract_if(|key, value| picked(key, value));
        taken.map(|(_, value)| value).collect()
    }

    /// Lets `change` work on the value under `key`, if there is one. It must not use this ledger.
    pub fn update<R>(self, key: K, change: impl FnOnce(&mut V) -> R) -> Option<R> {
        self.0.lock().get_mut(&key).map(change)
    }

    pub fn len(self) -> usize {
        self.0.lock().len()
    }
}

impl<K: Eq + Hash + Copy, V: Clone> Ledger<K, V> {
    pub fn get(self, key: K) -> Option<V> {
        self.0.lock().get(&key).cloned()
    }

    /// The value under `key`, which is `value` if there was none.
    pub fn first(self, key: K, value: V) -> V {
        self.0.lock().entry(key).or_insert(value).clone()
    }

    pub fn find(self, wanted: impl Fn(K, &V) -> bool) -> Option<(K, V)> {
        let entries = self.0.lock();
        let (key, value) = entries.iter().find(|(key, value)| wanted(**key, value))?;
        Some((*key, value.clone()))
    }
}

impl<K: Eq + Hash> Ledger<K> {
    pub fn add(self, key: K) {
        self.set(key, ());
    }
}

impl<K: Eq + Hash> Ledger<K, usize> {
    /// Counts one more under `key`, and returns the new count.
    pub fn count(self, key: K) -> usize {
        let mut counts = self.0.lock();
        let count = counts.entry(key).or_default();
        *count += 1;
        *count
    }
}
