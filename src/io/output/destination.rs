//! Opening an output path: a descriptor, a device or FIFO, or a regular file that is replaced
//! only when its new content is complete.

use std::fs::{self, File, Metadata};
use std::io::{self, ErrorKind, Read, Seek};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use tempfile::TempPath;

/// The temporary files of unfinished outputs, or `None` after [`remove_unfinished_outputs`].
static PENDING_PATHS: Mutex<Option<Vec<PathBuf>>> = Mutex::new(Some(Vec::new()));

fn lock_pending_paths() -> MutexGuard<'static, Option<Vec<PathBuf>>> {
    PENDING_PATHS.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Removes the temporary file of every unfinished [`Output`](super::Output), and makes the creation
/// of new ones fail.
///
/// It is for the thread that handles Ctrl-C, just before it ends the process.
pub fn remove_unfinished_outputs() {
    let mut list = lock_pending_paths();
    for path in list.take().unwrap_or_default() {
        // The process is exiting, so an error cannot be reported.
        let _ = fs::remove_file(path);
    }
}

/// The handle to write to, and for a regular file the replacement to commit afterwards.
pub(super) fn open_destination(path: &Path) -> io::Result<(File, Option<PendingFile>)> {
    let existing = match fs::metadata(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => None,
        result => Some(result?),
    };
    // Follow symbolic links, dangling ones too, so that the target is replaced and not the link.
    // The chain is finite, since `metadata` fails on a loop.
    let mut path = std::path::absolute(path)?;
    loop {
        let directory = fs::canonicalize(path.parent().ok_or(ErrorKind::IsADirectory)?)?;
        #[cfg(unix)]
        if let Some(file) = open_descriptor(&directory, &path)? {
            return Ok((file, None));
        }
        match fs::read_link(&path) {
            Ok(target) => path = directory.join(target),
            Err(_) => break,
        }
    }
    if existing.as_ref().is_some_and(|existing| !existing.is_file()) {
        return Ok((File::options().write(true).open(path)?, None));
    }
    let pending = PendingFile::create(path, existing)?;
    Ok((pending.file.try_clone()?, Some(pending)))
}

/// The open descriptor that `path` names, if its canonical `directory` is a descriptor table.
#[cfg(unix)]
#[allow(unsafe_code)]
fn open_descriptor(directory: &Path, path: &Path) -> io::Result<Option<File>> {
    let is_dev_fd = directory == Path::new("/dev/fd");
    let is_table = is_dev_fd || (directory.starts_with("/proc") && directory.ends_with("fd"));
    let descriptor_number = path.file_name().and_then(|name| name.to_str()?.parse().ok());
    let Some(descriptor_number) = descriptor_number.filter(|_| is_table) else { return Ok(None) };
    if !is_dev_fd && !directory.starts_with(fs::canonicalize("/proc/self")?) {
        return File::options().append(true).open(path).map(Some);
    }
    fs::symlink_metadata(path)?;
    // A duplicate shares the offset and the append flag, unlike a reopened file.
    // SAFETY: the descriptor is open, as just checked, and is borrowed only to duplicate it.
    let descriptor = unsafe { std::os::fd::BorrowedFd::borrow_raw(descriptor_number) };
    Ok(Some(descriptor.try_clone_to_owned()?.into()))
}

/// A temporary file that replaces `destination` when it is complete.
pub(super) struct PendingFile {
    file: File,
    temporary: TempPath,
    destination: PathBuf,
    /// Whether to copy into the existing file, as a rename would lose its owner or hard links.
    in_place: bool,
}

impl PendingFile {
    fn create(destination: PathBuf, existing: Option<Metadata>) -> io::Result<Self> {
        if let Some(existing) = &existing {
            if existing.permissions().readonly() {
                return Err(ErrorKind::PermissionDenied.into());
            }
            // A rename would bypass the file's own permissions.
            File::options().write(true).open(&destination)?;
        }
        let mut list = lock_pending_paths();
        let list = list.as_mut().ok_or(ErrorKind::Interrupted)?;
        let mut builder = tempfile::Builder::new();
        builder.prefix(".propagraph-").suffix(".part");
        let directory = destination.parent().ok_or(ErrorKind::InvalidFilename)?;
        let (temporary, in_place) = match existing {
            None => (builder.make_in(directory, |name| File::create_new(name))?, false),
            Some(existing) => match builder.tempfile_in(directory) {
                Ok(temporary) => {
                    let can_rename = copy_metadata(&existing, temporary.as_file());
                    (temporary, !can_rename)
                }
                // A writable file in a read-only directory.
                Err(_) => (builder.tempfile()?, true),
            },
        };
        if in_place {
            check_not_mappable(&destination)?;
        }
        let (file, temporary) = temporary.into_parts();
        list.retain(|pending_path| pending_path.exists());
        list.push(temporary.to_path_buf());
        Ok(Self { file, temporary, destination, in_place })
    }

    pub fn commit(mut self) -> io::Result<()> {
        // Some file systems report a full disk only now.
        self.file.sync_data()?;
        // A signal handler waits for this lock, so it cannot interrupt the copy.
        let list = lock_pending_paths();
        list.as_ref().ok_or(ErrorKind::Interrupted)?;
        if !self.in_place {
            match self.temporary.persist(&self.destination) {
                // A bind-mounted file cannot be renamed over.
                Err(failure) if failure.error.kind() == ErrorKind::ResourceBusy => {
                    check_not_mappable(&self.destination)?
                }
                result => return Ok(result?),
            }
        }
        let mut destination = File::options().write(true).open(&self.destination)?;
        self.file.rewind()?;
        let length = io::copy(&mut self.file, &mut destination)?;
        destination.set_len(length)?;
        destination.sync_data()
    }
}

/// Gives `file` the owner and mode of `existing`. Returns whether a rename then loses nothing.
fn copy_metadata(existing: &Metadata, file: &File) -> bool {
    #[cfg(unix)]
    {
        use std::os::unix::fs::{MetadataExt, fchown};
        let (user, group) = (existing.uid(), existing.gid());
        let is_same = file.metadata().is_ok_and(|new| (new.uid(), new.gid()) == (user, group));
        if existing.nlink() > 1 || !(is_same || fchown(file, Some(user), Some(group)).is_ok()) {
            return false;
        }
    }
    file.set_permissions(existing.permissions()).is_ok()
}

/// Readers map a binary graph into memory, so its bytes must never change.
fn check_not_mappable(path: &Path) -> io::Result<()> {
    let mut magic = [0; 7];
    let result = File::open(path).and_then(|mut file| file.read_exact(&mut magic));
    if result.is_ok() && &magic == b"\x89PGRAPH" {
        return Err(io::Error::other(
            "this binary graph may be memory-mapped, and cannot be replaced by a rename that keeps \
             its owner and hard links: remove it first, or choose another name",
        ));
    }
    Ok(())
}
