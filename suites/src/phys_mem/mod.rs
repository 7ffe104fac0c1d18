//! Physical memory objects: mapping them, sharing them, and how long they live.

mod crowd;
mod errors;
mod info;
mod leaks;
mod lifetime;
mod map;
mod misuse;
mod orders;
mod part;
pub(crate) mod rules;
mod share;
