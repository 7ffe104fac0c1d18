//! The start and the end of what a child prints.

use std::collections::VecDeque;
use std::io::{self, PipeReader, PipeWriter, Read};

use crate::wrap::Findings;

/// Both ends are kept: the first complaint usually names the cause, and the last one the effect.
const HEAD: usize = 4 << 10;
const TAIL: usize = 12 << 10;

/// Enough reads to empty a full pipe. There is a limit because a child may write without end.
const READS_PER_DRAIN: usize = 16;

pub(super) struct Output {
    pipe: Option<PipeReader>,
    head: Vec<u8>,
    tail: VecDeque<u8>,
    dropped: u64,
    pub findings: Findings,
}

impl Output {
    pub fn pipe() -> io::Result<(Self, PipeWriter)> {
        let (reader, writer) = io::pipe()?;
        rustix::io::ioctl_fionbio(&reader, true)?;
        let output = Self {
            pipe: Some(reader),
            head: Vec::new(),
            tail: VecDeque::new(),
            dropped: 0,
            findings: Findings::default(),
        };
        Ok((output, writer))
    }

    /// The pipe, until every writer has closed it.
    pub fn source(&self) -> Option<&PipeReader> {
        self.pipe.as_ref()
    }

    pub fn drain(&mut self) {
        let mut chunk = [0; 8 << 10];
        for _ in 0..READS_PER_DRAIN {
            match self.pipe.as_mut().map(|pipe| pipe.read(&mut chunk)) {
                Some(Ok(0)) => self.pipe = None,
                Some(Ok(length)) => self.keep(&chunk[..length]),
                Some(Err(_)) | None => return,
            }
        }
    }

    fn keep(&mut self, bytes: &[u8]) {
        self.findings.read(bytes);
        let (head, tail) = bytes.split_at(bytes.len().min(HEAD - self.head.len()));
        self.head.extend(head);
        self.tail.extend(tail);
        let excess = self.tail.len().saturating_sub(TAIL);
        self.tail.drain(..excess);
        self.dropped += excess as u64;
    }

    pub fn take(&mut self) -> String {
        self.drain();
        let mut bytes = std::mem::take(&mut self.head);
        match std::mem::take(&mut self.dropped) {
            0 => {}
            dropped => bytes.extend(format!("\n[{dropped} bytes left out]\n").bytes()),
        }
        bytes.extend(self.tail.drain(..));
        String::from_utf8_lossy(&bytes).into_owned()
    }
}

#[cfg(test)]
mod tests {
    use std::io::Write;

    use super::*;

    #[test]
    fn long_output_keeps_both_ends_and_counts_the_rest() {
        let (mut output, mut writer) = Output::pipe().unwrap();
        writer.write_all(b"first\xff").unwrap();
        writer.write_all(&[b'x'; HEAD + TAIL]).unwrap();
        writer.write_all(b"last").unwrap();

        let text = output.take();

        assert!(text.starts_with("first\u{fffd}x") && text.ends_with("xlast"));
        assert!(text.contains("[10 bytes left out]"));
        assert_eq!(output.take(), "");
    }
}
