use std::os::fd::OwnedFd;

use crate::*;

fn file_of(event: &Event) -> OwnedFd {
    event.export().unwrap().try_clone_to_owned().unwrap()
}

#[test]
fn a_waiter_follows_its_own_signal_when_signals_finish_out_of_order() {
    let here = Event::shareable().unwrap();
    let there = Event::import(file_of(&here)).unwrap();
    assert_eq!(there.fence().status(), Status::Complete);

    let first = here.arm().unwrap();
    let waiter = there.fence();
    there.arm().unwrap().complete();
    assert_eq!(here.fence().status(), Status::Complete);
    assert_eq!(waiter.status(), Status::Pending);
    first.complete();
    assert_eq!(waiter.wait(), Ok(()));
}

#[test]
fn a_pending_signal_survives_any_number_of_later_ones() {
    let event = Event::shareable().unwrap();
    let held = event.arm().unwrap();
    for _ in 0..5000 {
        event.arm().unwrap().complete();
    }
    assert_eq!(held.fence().status(), Status::Pending);
}

#[test]
fn one_imported_signal_ignores_later_ones() {
    let event = Event::shareable().unwrap();
    assert_eq!(event.latest_signal(), None);
    let signal = event.arm().unwrap();
    let frozen = Event::import_signal(file_of(&event), event.latest_signal().unwrap()).unwrap();
    assert_eq!(frozen.fence().status(), Status::Pending);
    signal.complete();
    let _later = event.arm().unwrap();
    assert_eq!(frozen.fence().status(), Status::Complete);
}

#[test]
fn a_failed_wait_skips_the_work_and_spares_the_device() {
    let gpu = Gpu::new(DISCRETE);
    let data = gpu.allocate(4);
    let fill = |byte| Work::Fill {
        to: data.address(),
        pattern: vec![byte],
        size: 4,
    };
    gpu.run(fill(1)).unwrap();
    let waits = vec![Signal::new().fence()];
    assert_eq!(
        gpu.run(Submission {
            waits,
            ..fill(2).into()
        }),
        Err(Fault::Abandoned)
    );
    assert_eq!(gpu.download(data.address()), [1; 4]);
}

#[test]
fn a_dropped_queue_still_runs_what_it_holds() {
    let gpu = Gpu::new(DISCRETE);
    let hold = Signal::new();
    // SAFETY: the work touches no memory.
    let done = unsafe {
        gpu.queue.submit(Submission {
            waits: vec![hold.fence()],
            ..Submission::default()
        })
    };
    drop(gpu);
    assert_eq!(done.status(), Status::Pending);
    hold.complete();
    assert_eq!(done.wait(), Ok(()));
}

/// The child is this test again, with the event as its standard input.
#[test]
fn a_wait_ends_when_the_producer_dies_even_before_it_is_reaped() {
    const AS_PRODUCER: &str = "MEMCTS_TEST_PRODUCER";
    if std::env::var_os(AS_PRODUCER).is_some() {
        let file = std::os::fd::AsFd::as_fd(&std::io::stdin())
            .try_clone_to_owned()
            .unwrap();
        let _pending = Event::import(file).unwrap().arm().unwrap();
        std::process::exit(0);
    }
    let event = Event::shareable().unwrap();
    let mut producer = std::process::Command::new(std::env::current_exe().unwrap())
        .arg("a_wait_ends_when_the_producer_dies")
        .env(AS_PRODUCER, "1")
        .stdin(file_of(&event))
        .stdout(std::process::Stdio::piped())
        .spawn()
        .unwrap();
    std::io::copy(producer.stdout.as_mut().unwrap(), &mut std::io::sink()).unwrap();
    assert_eq!(event.fence().wait(), Err(Fault::Abandoned));
    assert!(producer.wait().unwrap().success());
}
