//! Writing files so that a reader sees the old content or the new, never a part.

use std::fs::{self, Permissions};
use std::io::{self, BufWriter, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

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
    prepare_folder(&Path::new(".").join(file.parent().unwrap_or(file)))
}

/// Replaces the file at `path` with what `write` produces, or leaves it as it was.
pub fn write_atomically(
    path: &Path,
    write: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> Result<(), WriteError> {
    Staged::new(path, write)?.commit()
}

/// New content on disk beside the file that it will replace.
struct Staged {
    content: NamedTempFile,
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
            let content = tempfile::Builder::new()
                .prefix(".memcts-")
                .permissions(Permissions::from_mode(0o666))
                .tempfile_in(path.parent().unwrap_or(Path::new(".")))?;
            if let Ok(old) = fs::metadata(&path) {
                if !old.is_file() {
                    return Err(io::Error::other("it exists and is not a regular file"));
                }
                content.as_file().set_permissions(old.permissions())?;
            }
            let mut writer = BufWriter::with_capacity(1 << 16, content.as_file());
            write(&mut writer)?;
            writer.flush()?;
            drop(writer);
            content.as_file().sync_all()?;
            Ok(content)
        };
        let content = stage().map_err(cannot_write(&path))?;
        Ok(Self { content, path })
    }

    fn commit(self) -> Result<(), WriteError> {
        match self.content.persist(&self.path) {
            Ok(_) => Ok(()),
            Err(failed) => Err(cannot_write(&self.path)(failed.error)),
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
