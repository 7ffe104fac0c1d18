//! Every way in which a case can go wrong.

use std::hint::black_box;
use std::io::{self, Write};
use std::process::{self, Command};
use std::{env, ptr};

use memcts_fixtures::{Device, Failure, Outcome, Peer, ur};
use memcts_harness::case;
use rustix::process::{Pid, Signal, getpid, kill_process};

use super::{PROMISE, STRAY, is_first, use_the_device};

/// Leaves a call in the trace.
fn make_a_call(gpu: &Device) -> Outcome {
    // SAFETY: the context is live.
    unsafe { ur!(gpu, urContextRetain(gpu.context())) }
}

/// Returns a failure.
#[case(rule = PROMISE)]
fn fail(gpu: &Device) -> Outcome {
    make_a_call(gpu)?;
    let mut failure = Failure::new("2 of 4 words differ; the kernel read only zeros");
    failure.first = Some("word 2: expected 7, read 0".to_owned());
    failure.strip = Some(vec![0, 0, 100, 100]);
    Err(failure)
}

/// Writes to an unmapped page.
#[case(rule = PROMISE)]
fn segfault(gpu: &Device) -> Outcome {
    make_a_call(gpu)?;
    eprintln!("about to fall");
    // SAFETY: none; the fault is the point.
    unsafe { ptr::without_provenance_mut::<u8>(8).write_volatile(1) };
    Ok(())
}

/// Aborts.
#[case(rule = PROMISE)]
fn abort(gpu: &Device) -> Outcome {
    make_a_call(gpu)?;
    process::abort()
}

/// Exits as if all were well.
#[case(rule = PROMISE)]
fn exit() -> Outcome {
    process::exit(0)
}

/// Panics.
#[case(rule = PROMISE)]
fn panic() -> Outcome {
    panic!("on request")
}

/// Runs out of stack.
#[case(rule = PROMISE)]
fn overflow() -> Outcome {
    fn descend(above: &[u8]) -> u8 {
        let frame = black_box([above[0]; 4096]);
        if frame[0] == 0 {
            descend(&frame) + frame[1]
        } else {
            0
        }
    }
    descend(&[0]);
    Ok(())
}

/// Never returns.
#[case(rule = PROMISE)]
fn hang(gpu: &Device) -> Outcome {
    make_a_call(gpu)?;
    super::hang()
}

/// Never returns, the first time in a sandbox.
#[case(rule = PROMISE)]
fn hang_once() -> Outcome {
    if is_first("hung") {
        super::hang()
    } else {
        Ok(())
    }
}

/// Stops itself and a peer, beside a stray process: none of them can notice the runner's end.
#[case(rule = PROMISE)]
#[expect(clippy::zombie_processes)]
fn freeze(peer: &Peer) -> Outcome {
    // An orphaned group with a stopped member is sent SIGHUP, which would do the harness's job.
    // SAFETY: ignoring a signal is always valid.
    unsafe { libc::signal(libc::SIGHUP, libc::SIG_IGN) };
    let stray = Command::new(env::current_exe().unwrap())
        .arg(STRAY)
        .spawn()
        .unwrap();
    super::log("processes", format!("{} {STRAY}", stray.id()));
    kill_process(Pid::from_raw(peer.pid() as i32).unwrap(), Signal::STOP).unwrap();
    is_first("hanging");
    kill_process(getpid(), Signal::STOP).unwrap();
    super::hang()
}

/// Prints 32 MiB and passes.
#[case(rule = PROMISE)]
fn flood() -> Outcome {
    println!("first");
    io::stderr().write_all(&vec![b'x'; 32 << 20]).unwrap();
    println!("last");
    Ok(())
}

/// Prints without end.
#[case(rule = PROMISE)]
fn endless_flood() -> Outcome {
    let mut written = 0;
    loop {
        io::stderr().write_all(&[b'x'; 1 << 16]).unwrap();
        written += 1;
        if written == 32 {
            super::clock::leap();
        }
    }
}

/// Loses its peer.
#[case(rule = PROMISE)]
fn peer_dies(peer: &Peer) -> Outcome {
    kill_process(Pid::from_raw(peer.pid() as i32).unwrap(), Signal::KILL).unwrap();
    use_the_device(peer)
}

/// Writes into the worker's channel, as a library with a stale descriptor might.
#[case(rule = PROMISE)]
fn scribble() -> Outcome {
    // SAFETY: the buffer is as long as the count says.
    unsafe { libc::write(3, c"noise\n".as_ptr().cast(), 6) };
    Ok(())
}
