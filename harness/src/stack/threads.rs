//! Takes a snapshot of every thread of a worker that has missed its deadline, and of its peers.

use std::fs::{self, File};
use std::os::unix::fs::FileExt;
use std::thread;
use std::time::Duration;

use rustix::process::Pid;

use super::snapshot::{Occasion, Registers, Role, Snapshot, request_signal, stack_range};
use crate::process::{clock, tasks};
use crate::worker::role_of;

/// How long threads get to answer, and how long /proc gets to.
const PATIENCE: Duration = Duration::from_secs(5);

#[derive(Clone, Copy)]
struct Thread {
    process: Pid,
    id: Pid,
}

/// Signals each thread below `keeper`, which then adds to the snapshots that are `written` and
/// stops. Returns snapshots of the others: those that block the signal or are stuck in the kernel.
pub(super) fn stop(
    keeper: Pid,
    is_wrapped: bool,
    written: impl Fn() -> Vec<Snapshot>,
) -> Vec<Snapshot> {
    let mut silent = Vec::new();
    for process in tasks::descendants_of(keeper) {
        // A wrapper or a driver's daemon would die of the signal.
        if tasks::Status::of(process, process).catches(request_signal()) {
            silent.extend(tasks::threads(process).map(|id| Thread { process, id }));
        }
    }
    for &Thread { process, id } in &silent {
        let (process, id) = (process.as_raw_pid(), id.as_raw_pid());
        // SAFETY: this takes three integers. The keeper has reaped none of these processes.
        unsafe { libc::syscall(libc::SYS_tgkill, process, id, request_signal()) };
    }
    // Under valgrind, the kernel shows valgrind's own signal masks and registers.
    let may_answer = |it: &&Thread| {
        let status = tasks::Status::of(it.process, it.id);
        status.is_alive_and_not_stopped() && (is_wrapped || !status.blocks(request_signal()))
    };
    wait_until(|| {
        let busy: Vec<_> = silent.iter().filter(may_answer).map(|it| it.id).collect();
        let answered: Vec<_> = written().iter().map(|it| it.thread).collect();
        silent.retain(|it| !answered.contains(&number(it.id)));
        !silent.iter().any(|it| busy.contains(&it.id))
    });
    if is_wrapped {
        return Vec::new();
    }

    // A driver that hangs may hold the lock that reading a process's memory takes.
    let look = move || silent.into_iter().filter_map(from_outside).collect();
    let Ok(looking) = thread::Builder::new().spawn(look) else {
        return Vec::new();
    };
    wait_until(|| looking.is_finished());
    let snapshots = looking.is_finished().then(|| looking.join().ok());
    snapshots.flatten().unwrap_or_default()
}

fn wait_until(mut is_done: impl FnMut() -> bool) {
    let deadline = clock::now() + PATIENCE;
    while !is_done() && clock::now() < deadline && !crate::interrupted() {
        thread::sleep(Duration::from_millis(10));
    }
}

fn number(id: Pid) -> u32 {
    id.as_raw_pid().unsigned_abs()
}

/// The kernel tells where a sleeping thread is, but not its frame pointer. The stack may therefore
/// end early, at a function that was compiled without optimisation.
fn from_outside(thread: Thread) -> Option<Snapshot> {
    let folder = format!("/proc/{}/task/{}", thread.process, thread.id);
    let read = |file| fs::read(format!("{folder}/{file}")).ok();
    let call = String::from_utf8(read("syscall")?).ok()?;
    let address = |word: &str| u64::from_str_radix(word.strip_prefix("0x")?, 16).ok();
    let mut words = call.split_whitespace().rev().map(address);
    let (pc, sp) = (words.next()??, words.next()??);

    let maps = read("maps")?;
    let range = stack_range(&maps, sp);
    let mut stack = vec![0; (range.end - range.start) as usize];
    let memory = File::open(format!("{folder}/mem")).ok()?;
    memory.read_exact_at(&mut stack, range.start).ok()?;
    let arguments = read("cmdline")?;
    Some(Snapshot {
        process: number(thread.process),
        thread: number(thread.id),
        name: String::from_utf8_lossy(read("comm")?.trim_ascii_end()).into_owned(),
        role: (arguments.split(|&byte| byte == 0).find_map(role_of)).unwrap_or(Role::Other),
        occasion: Occasion::Asked,
        registers: Registers {
            pc,
            sp,
            ..Registers::default()
        },
        maps,
        stack_start: range.start,
        stack,
    })
}
