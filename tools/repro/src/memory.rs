//! Finds how much memory a worker can fill without being killed for it. An allocation that is too
//! large usually succeeds, so the limit has to be known beforehand.

use std::fs::read_to_string;
use std::path::{Path, PathBuf};

use memcts_fixtures::Size;
use memcts_harness::Error;

/// What a worker and its driver take, beside the buffer.
const OVERHEAD: u64 = 128 << 20;

/// The files of a control group, by cgroup version: its limit, its use, and the lines of
/// `memory.stat` that count cached files, which the kernel drops before it kills.
const VERSIONS: [(&str, &str, [&str; 2]); 2] = [
    (
        "memory.max",
        "memory.current",
        ["active_file", "inactive_file"],
    ),
    (
        "memory.limit_in_bytes",
        "memory.usage_in_bytes",
        ["total_active_file", "total_inactive_file"],
    ),
];

/// Refuses a buffer of `size` that the machine, or a control group around this process, has no
/// room for now.
pub fn check_room(size: Size) -> Result<(), Error> {
    let Some((available, limit)) = available(Path::new("/")) else {
        return Ok(());
    };
    // Page tables, and a driver's records of pinned pages, grow with the buffer.
    let most = available.saturating_sub(OVERHEAD) / 33 * 32;
    if size.bytes() as u64 <= most {
        return Ok(());
    }
    let cure = match most >> 20 {
        0 => "free some memory".to_owned(),
        mib => format!("free some memory, or give a --size below {mib}MiB"),
    };
    Err(Error::new(
        format!(
            "there is no room for {size}: {} MiB is available {limit}",
            available >> 20
        ),
        cure,
    ))
}

/// The bytes available under the tightest limit, and where that limit is.
fn available(root: &Path) -> Option<(u64, String)> {
    let machine = field(&root.join("proc/meminfo"), "MemAvailable:");
    let machine = machine.map(|kib| (kib << 10, "on this machine".to_owned()));
    let groups = control_groups(root).into_iter().filter_map(|group| {
        Some((
            room_in(&group)?,
            format!("under the limit of the control group {}", group.display()),
        ))
    });
    machine.into_iter().chain(groups).min()
}

/// This process's control groups and their ancestors. In a container some of these folders do not
/// exist, and the top one is the container's own.
fn control_groups(root: &Path) -> Vec<PathBuf> {
    let memberships = read_to_string(root.join("proc/self/cgroup")).unwrap_or_default();
    let mut groups = Vec::new();
    for line in memberships.lines() {
        let (mount, path) = match line.splitn(3, ':').collect::<Vec<_>>()[..] {
            [_, "", path] => ("sys/fs/cgroup", path),
            [_, names, path] if names.split(',').any(|name| name == "memory") => {
                ("sys/fs/cgroup/memory", path)
            }
            _ => continue,
        };
        let path = Path::new(path.trim_start_matches('/'));
        groups.extend(path.ancestors().map(|group| root.join(mount).join(group)));
    }
    groups
}

fn room_in(group: &Path) -> Option<u64> {
    let number = |name| {
        read_to_string(group.join(name))
            .ok()?
            .trim()
            .parse::<u64>()
            .ok()
    };
    VERSIONS.into_iter().find_map(|(limit, used, cached)| {
        let cached: u64 = cached
            .iter()
            .filter_map(|name| field(&group.join("memory.stat"), name))
            .sum();
        Some(number(limit)?.saturating_sub(number(used).unwrap_or(0).saturating_sub(cached)))
    })
}

/// The number after `name`, in a file with one name and number on each line.
fn field(file: &Path, name: &str) -> Option<u64> {
    read_to_string(file).ok()?.lines().find_map(|line| {
        let mut words = line.split_whitespace();
        (words.next() == Some(name)).then(|| words.next()?.parse().ok())?
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    const MEMINFO: (&str, &str) = (
        "proc/meminfo",
        "MemTotal: 9000 kB\nMemAvailable:   8000 kB\n",
    );

    fn available_with(files: &[(&str, &str)]) -> (u64, String) {
        let root = tempfile::tempdir().unwrap();
        for (name, text) in files {
            let file = root.path().join(name);
            std::fs::create_dir_all(file.parent().unwrap()).unwrap();
            std::fs::write(file, text).unwrap();
        }
        available(root.path()).unwrap()
    }

    #[test]
    fn without_a_limit_the_machine_decides() {
        let unlimited = [
            MEMINFO,
            ("proc/self/cgroup", "0::/\n"),
            ("sys/fs/cgroup/memory.max", "max\n"),
        ];
        assert_eq!(
            available_with(&unlimited),
            (8000 << 10, "on this machine".to_owned())
        );
    }

    #[test]
    fn an_ancestors_limit_counts_less_what_cannot_be_dropped() {
        let (bytes, limit) = available_with(&[
            MEMINFO,
            ("proc/self/cgroup", "0::/job/step\n"),
            ("sys/fs/cgroup/job/step/memory.max", "max\n"),
            ("sys/fs/cgroup/job/memory.max", "5000\n"),
            ("sys/fs/cgroup/job/memory.current", "4000\n"),
            (
                "sys/fs/cgroup/job/memory.stat",
                "anon 3500\ninactive_file 300\nactive_file 200\n",
            ),
        ]);
        assert_eq!(bytes, 1500);
        assert!(limit.ends_with("sys/fs/cgroup/job"), "{limit}");
    }

    #[test]
    fn a_version_1_container_sees_its_group_at_the_top() {
        let (bytes, _) = available_with(&[
            MEMINFO,
            (
                "proc/self/cgroup",
                "5:cpu:/elsewhere\n4:blkio,memory:/docker/abc\n",
            ),
            ("sys/fs/cgroup/memory/memory.limit_in_bytes", "3000\n"),
            ("sys/fs/cgroup/memory/memory.usage_in_bytes", "1000\n"),
        ]);
        assert_eq!(bytes, 2000);
    }
}
