//! What a merge needs to know about the journal that the harness keeps beside a report.

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::path::Path;

/// The name of the journal in an `--out` folder.
pub const JOURNAL_FILE: &str = "journal.jsonl";

/// The last line of a journal whose run has written its reports.
pub const JOURNAL_END: &str = "\"reported\"\n";

/// Whether a later run started in the folder of the report at `path` and did not finish. This reads
/// the journal and ignores file times, because copying a folder changes them.
pub(crate) fn is_superseded(path: &Path) -> bool {
    let journal = match path.is_dir() {
        true => path.join(JOURNAL_FILE),
        false if path.ends_with("report.json") => path.with_file_name(JOURNAL_FILE),
        false => return false,
    };
    let is_unfinished = || {
        let file = File::open(&journal).ok()?;
        let mut end = [0; JOURNAL_END.len()];
        let start = file.metadata().ok()?.len().checked_sub(end.len() as u64)?;
        file.read_exact_at(&mut end, start).ok()?;
        Some(end != JOURNAL_END.as_bytes())
    };
    journal.is_file() && is_unfinished() == Some(true)
}
