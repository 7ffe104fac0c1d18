//! Writing files so that a reader sees the old content or the new, never a part.

use std::fs::{self, File, Permissions};
use std::io::{self, BufWriter, Write};
use std::os::fd::AsRawFd;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use rustix::fs::{AtFlags, CWD, OFlags, linkat};
use tempfile::TempPath;

use crate::{Report, html, junit, markdown};

/// A file or folder could not be written. What was there before is still there.
#[derive(Debug, thiserror::Error)]
#[error("cannot write {}: {cause}; choose a writable folder with free space", path.display())]
pub struct WriteError {
    path: PathBuf,
    cause: io::Error,
}

fn cannot_write(path: &Path) -> impl FnOnce(io::Error) -> WriteError {
    move |cause| WriteError {
        path: path.to_owned(),
        cause,
    }
}

/// Creates `folder` and checks that a file can be written there, so that a run can refuse to start.
pub fn prepare_folder(folder: &Path) -> Result<(), WriteError> {
    fs::create_dir_all(folder)
        .and_then(|()| tempfile::tempfile_in(folder).map(drop))
        .map_err(cannot_write(folder))
}

/// As [`prepare_folder`], for the folder that is to hold `file`.
pub fn prepare_file(file: &Path) -> Result<(), WriteError> {
    if file.is_dir() {
        return Err(cannot_write(file)(io::Error::other("it is a folder")));
    }
    prepare_folder(&folder_of(file))
}

/// Replaces the file at `path` with what `write` produces, or leaves it as it was.
pub fn write_atomically(
    path: &Path,
    write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> Result<(), WriteError> {
    Staged::new(path, write)?.commit()
}

/// The start of the name that new content has just before it replaces a file.
const STAGED: &str = ".memcts-";

/// New content on disk, in the folder of the file that it will replace. Where the file system
/// allows it, the content has no name yet, so a kill leaves nothing behind.
struct Staged {
    content: File,
    name: Option<TempPath>,
    path: PathBuf,
}

impl Staged {
    fn new(
        path: &Path,
        write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
    ) -> Result<Self, WriteError> {
        // If the path is a symbolic link, its target is replaced and the link stays.
        let path = fs::canonicalize(path).unwrap_or_else(|_| path.to_owned());
        let stage = || {
            remove_abandoned(&folder_of(&path));
            let (content, name) = create_in(&folder_of(&path))?;
            // The lock tells `remove_abandoned` that this file is in use.
            let _ = content.try_lock();
            if let Ok(old) = fs::metadata(&path) {
                if !old.is_file() {
                    return Err(io::Error::other("it exists and is not a regular file"));
                }
                content.set_permissions(old.permissions())?;
            }
            let mut writer = BufWriter::with_capacity(1 << 16, &content);
            write(&mut writer)?;
            writer.flush()?;
            drop(writer);
            content.sync_all()?;
            Ok((content, name))
        };
        let (content, name) = stage().map_err(cannot_write(&path))?;
        Ok(Self {
            content,
            name,
            path,
        })
    }

    fn commit(self) -> Result<(), WriteError> {
        let unnamed = format!("/proc/self/fd/{}", self.content.as_raw_fd());
        let link = |name: &Path| Ok(linkat(CWD, &unnamed, CWD, name, AtFlags::SYMLINK_FOLLOW)?);
        let name = self.name.map(Ok).unwrap_or_else(|| {
            let linked = tempfile::Builder::new()
                .prefix(STAGED)
                .make_in(folder_of(&self.path), link);
            linked.map(|linked| linked.into_temp_path())
        });
        let replaced = name.and_then(|name| Ok(name.persist(&self.path)?));
        replaced.map_err(cannot_write(&self.path))
    }
}

fn folder_of(file: &Path) -> PathBuf {
    Path::new(".").join(file.parent().unwrap_or(file))
}

/// A new file in `folder`. It has a name only on a file system that needs one, as NFS does.
fn create_in(folder: &Path) -> io::Result<(File, Option<TempPath>)> {
    let flags = OFlags::TMPFILE | OFlags::WRONLY | OFlags::CLOEXEC;
    if let Ok(unnamed) = rustix::fs::open(folder, flags, 0o666.into()) {
        return Ok((unnamed.into(), None));
    }
    let named = tempfile::Builder::new()
        .prefix(STAGED)
        .permissions(Permissions::from_mode(0o666))
        .tempfile_in(folder)?;
    let (file, name) = named.into_parts();
    Ok((file, Some(name)))
}

/// Removes the staged files of processes that were killed.
fn remove_abandoned(folder: &Path) {
    for entry in fs::read_dir(folder).into_iter().flatten().flatten() {
        let name = entry.file_name();
        let random = name.to_str().and_then(|name| name.strip_prefix(STAGED));
        let is_random = |it: &str| it.len() == 6 && it.bytes().all(|b| b.is_ascii_alphanumeric());
        // A user's own `.memcts-config` has six letters too, but hardly any random name is all lower case.
        if random.is_some_and(|it| is_random(it) && !it.bytes().all(|b| b.is_ascii_lowercase()))
            && entry.file_type().is_ok_and(|kind| kind.is_file())
            && File::options()
                .write(true)
                .open(entry.path())
                .is_ok_and(|it| it.try_lock().is_ok())
        {
            let _ = fs::remove_file(entry.path());
        }
    }
}

impl Report {
    /// Writes `report.json`, `report.html`, `junit.xml` and `summary.md` into `folder`. No file is
    /// replaced until all four are on disk, so a full disk leaves the earlier report whole.
    pub fn save(&self, folder: &Path) -> Result<(), WriteError> {
        prepare_folder(folder)?;
        let staged = [
            Staged::new(&folder.join("report.json"), |out| self.write_json(out))?,
            Staged::new(&folder.join("report.html"), |out| html::write(self, out))?,
            Staged::new(&folder.join("junit.xml"), |out| junit::write(self, out))?,
            Staged::new(&folder.join("summary.md"), |out| markdown::write(self, out))?,
        ];
        staged.into_iter().try_for_each(Staged::commit)
    }
}
