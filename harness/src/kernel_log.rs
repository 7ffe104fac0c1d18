//! What GPU drivers tell the kernel's log, where this user may read it.

use std::collections::VecDeque;
use std::fs::File;
use std::io::{ErrorKind, Read, Seek, SeekFrom};
use std::os::unix::fs::OpenOptionsExt;

const LINES_KEPT: usize = 40;
const RECORDS_READ: usize = 10_000;

/// Words that mark a record as coming from a GPU driver, or as explaining a killed worker.
const MARKS: [&str; 12] = [
    "nvrm", "xid", "nvidia", "nouveau", "i915", "xe", "amdgpu", "kfd", "drm", "gpu", "dmar", "oom",
];

pub(crate) struct KernelLog(Option<File>);

impl KernelLog {
    pub fn open() -> Self {
        let mut options = File::options();
        options.read(true).custom_flags(libc::O_NONBLOCK);
        let mut log = Self(options.open("/dev/kmsg").ok());
        log.skip_to_now();
        log
    }

    pub fn skip_to_now(&mut self) {
        self.0.take_if(|file| file.seek(SeekFrom::End(0)).is_err());
    }

    /// The last GPU lines since `skip_to_now`.
    pub fn gpu_lines(&mut self) -> Vec<String> {
        let Some(file) = &mut self.0 else {
            return Vec::new();
        };
        let mut lines = VecDeque::new();
        let mut record = [0; 8 << 10];
        for _ in 0..RECORDS_READ {
            match file.read(&mut record) {
                // The ring overtook us; the next read resumes at its oldest record.
                Err(error) if error.kind() == ErrorKind::BrokenPipe => {}
                Ok(0) | Err(_) => break,
                Ok(length) => lines.extend(gpu_line(&String::from_utf8_lossy(&record[..length]))),
            }
            if lines.len() > LINES_KEPT {
                lines.pop_front();
            }
        }
        lines.into()
    }
}

/// A record is `priority,sequence,time,flags;message`, then indented lines of properties.
fn gpu_line(record: &str) -> Option<String> {
    let message = record.split_once(';')?.1.lines().next()?;
    let mut words = message.split(|c: char| !c.is_ascii_alphanumeric());
    let is_mark = |word: &str| MARKS.iter().any(|mark| mark.eq_ignore_ascii_case(word));
    words.any(is_mark).then(|| message.to_owned())
}

#[cfg(test)]
mod tests {
    use super::gpu_line;

    #[test]
    fn only_gpu_records_are_kept() {
        let xid = "NVRM: Xid (PCI:0000:01:00): 31, pid=7; MMU Fault";
        let record = format!("4,901,55,-;{xid}\n SUBSYSTEM=pci\n");
        assert_eq!(gpu_line(&record).as_deref(), Some(xid));
        assert!(gpu_line("3,902,56,-;xe 0000:03:00.0: Engine reset\n").is_some());
        assert_eq!(gpu_line("6,903,57,-;audit: exe=/bin/sh in room 4\n"), None);
    }
}
