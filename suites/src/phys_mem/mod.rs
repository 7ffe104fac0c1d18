//! Physical memory objects: mapping them, sharing them, and how long they live.

mod errors;
mod info;
mod leaks;
mod lifetime;
mod map;
mod orders;
mod rules;
mod share;
