//! The machine's limits. A driver that meets one returns an error or crashes, which would read as a
//! broken rule, so a run raises what it may, fits its workers to the rest, or does not start.

use std::fs;
use std::path::Path;

use rustix::process::{Resource, Rlimit, getrlimit, getuid, setrlimit};

use super::tasks;
use crate::Error;

const KIB: u64 = 1 << 10;
const GIB: u64 = 1 << 30;

/// Some programs close every possible descriptor, which takes too long under a higher limit.
const PLENTY_OF_DESCRIPTORS: u64 = 1 << 16;

/// The runner holds five descriptors for each worker, and more while one starts or shuts down.
const DESCRIPTORS_PER_WORKER: u64 = 16;

/// The processes and threads of one worker, its keeper and its peers.
const TASKS_PER_WORKER: u64 = 64;

/// What one process needs of a limit, in the unit that `ulimit` uses for it.
struct Need {
    resource: Resource,
    what: &'static str,
    option: char,
    unit: u64,
    least: u64,
    least_if_large: u64,
}

const fn memory(resource: Resource, what: &'static str, option: char) -> Need {
    Need {
        resource,
        what,
        option,
        unit: KIB,
        least: 4 * GIB / KIB,
        least_if_large: 32 * GIB / KIB,
    }
}

const fn count(resource: Resource, what: &'static str, option: char, least: u64) -> Need {
    Need {
        resource,
        what,
        option,
        unit: 1,
        least,
        least_if_large: least,
    }
}

const NEEDS: [Need; 5] = [
    // Some cases hold forty shared objects at once, and each may take several descriptors.
    count(Resource::Nofile, "open files", 'n', 256),
    count(Resource::Cpu, "seconds of processor time", 't', 120),
    memory(Resource::As, "KiB of address space", 'v'),
    memory(Resource::Data, "KiB of data", 'd'),
    // Shared memory lives in files.
    memory(Resource::Fsize, "KiB in one file", 'f'),
];

/// Raises the soft limits, which workers inherit, and returns how many workers fit at once.
pub(crate) fn make_room() -> Result<usize, Error> {
    let needed = NEEDS.iter().map(|need| need.resource);
    for resource in needed.chain([Resource::Nproc, Resource::Memlock]) {
        let Rlimit { current, maximum } = getrlimit(resource);
        let current = match resource {
            Resource::Nofile => current.max(maximum.min(Some(PLENTY_OF_DESCRIPTORS))),
            _ => maximum,
        };
        // If a sandbox refuses, the checks below see the old limit.
        setrlimit(resource, Rlimit { current, maximum }).ok();
    }
    check(|need| need.least, "memcts")?;

    let descriptors = getrlimit(Resource::Nofile).current.unwrap_or(u64::MAX);
    let open = fs::read_dir("/proc/self/fd").map_or(0, Iterator::count) as u64;
    let mut workers = (descriptors.saturating_sub(open) / DESCRIPTORS_PER_WORKER).max(1);
    let task_limits = [
        (room_of_user(), "ulimit -u"),
        (room_in_cgroup(), "the cgroup's pids.max"),
    ];
    for (room, limit) in task_limits {
        let room = room.unwrap_or(u64::MAX);
        if room < TASKS_PER_WORKER {
            return Err(Error::new(
                format!(
                    "{limit} leaves room for {room} more processes and threads, and memcts needs {TASKS_PER_WORKER}"
                ),
                "raise that limit, or end other processes",
            ));
        }
        workers = workers.min(room / TASKS_PER_WORKER);
    }
    Ok(usize::try_from(workers).unwrap_or(usize::MAX))
}

/// Refuses limits that are too low for the large tier.
pub(crate) fn check_room_for_large_cases() -> Result<(), Error> {
    check(|need| need.least_if_large, "--large")
}

fn check(least: fn(&Need) -> u64, who: &str) -> Result<(), Error> {
    for need in &NEEDS {
        let allowed = getrlimit(need.resource).current.unwrap_or(u64::MAX) / need.unit;
        let (Need { what, option, .. }, least) = (need, least(need));
        if allowed < least {
            return Err(Error::new(
                format!("ulimit -{option} allows {allowed} {what}, and {who} needs {least}"),
                "raise the hard limit in the shell, batch job or container that starts the run",
            ));
        }
    }
    Ok(())
}

/// How many more threads this user may start. The limit does not bind root.
fn room_of_user() -> Option<u64> {
    let limit = getrlimit(Resource::Nproc).current?;
    // Counting reads all of /proc, which is needless if the whole machine has far fewer threads.
    let on_machine = u64::from(rustix::system::sysinfo().procs);
    let is_near = limit < on_machine + 256 * TASKS_PER_WORKER;
    (is_near && !getuid().is_root()).then(|| limit.saturating_sub(tasks::threads_of(getuid())))
}

/// How many more threads this process's cgroup, and every cgroup above it, may hold.
fn room_in_cgroup() -> Option<u64> {
    let memberships = fs::read_to_string("/proc/self/cgroup").ok()?;
    let room = |folder: &Path| {
        let read = |file| fs::read_to_string(folder.join(file)).ok();
        let number = |file| read(file)?.trim().parse::<u64>().ok();
        Some(number("pids.max")?.saturating_sub(number("pids.current")?))
    };
    let least_room = |line: &str| {
        let (controller, path) = line.split_once(':')?.1.split_once(':')?;
        let folder = matches!(controller, "" | "pids")
            .then(|| format!("/sys/fs/cgroup/{controller}{path}"))?;
        Path::new(&folder).ancestors().filter_map(room).min()
    };
    memberships.lines().filter_map(least_room).min()
}
