//! The faults themselves, a file for each area.

mod any_handle;
mod bookkeeping;
mod buffers;
mod connection;
mod copies;
mod descriptions;
mod event_handles;
mod event_state;
mod hints;
mod host_calls;
mod host_data;
mod late_work;
mod meetings;
mod misuse;
mod native_buffers;
mod out_of_order;
mod phys_mem_ipc;
mod phys_mem_lifetime;
mod pools;
mod public_driver;
mod public_driver_caches;
mod public_ur;
mod public_ur_events;
mod rectangles;
mod reusable_events;
mod sub_buffers;
mod usm_ipc;
mod virtual_mem;

pub(crate) const ALL: &[&[crate::Fault]] = &[
    host_data::FAULTS,
    host_calls::FAULTS,
    copies::FAULTS,
    buffers::FAULTS,
    connection::FAULTS,
    reusable_events::FAULTS,
    event_state::FAULTS,
    event_handles::FAULTS,
    virtual_mem::FAULTS,
    phys_mem_ipc::FAULTS,
    phys_mem_lifetime::FAULTS,
    usm_ipc::FAULTS,
    bookkeeping::FAULTS,
    late_work::FAULTS,
    descriptions::FAULTS,
    misuse::FAULTS,
    out_of_order::FAULTS,
    rectangles::FAULTS,
    hints::FAULTS,
    sub_buffers::FAULTS,
    pools::FAULTS,
    native_buffers::FAULTS,
    meetings::FAULTS,
    public_ur::FAULTS,
    public_ur_events::FAULTS,
    public_driver::FAULTS,
    public_driver_caches::FAULTS,
];
