//! Sub-buffers, pools, allocation and free as commands, and buffers made from native handles.

mod misuse;
mod native_buffers;
mod pools;
mod queue_ordered;
pub(crate) mod rules;
mod sub_buffers;
