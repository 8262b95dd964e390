//! Output files that appear under their names only once all of them are whole.

use std::cell::RefCell;
use std::fs::{self, File, Permissions};
use std::io::{self, BufWriter, Write};
use std::os::fd::{AsFd, BorrowedFd};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use anyhow::{Result, ensure};
use tempfile::TempPath;

/// A set of output files that are written under hidden names, and get their real names together at
/// [`PendingFiles::commit`]. Dropping the set removes the hidden files.
///
/// If a real name is a link, the file that it leads to is replaced. If it is a device or a pipe,
/// the contents are written to that. A link, device or pipe is never itself replaced.
#[derive(Default)]
pub struct PendingFiles {
    makes_folders: bool,
    files: RefCell<Vec<PendingFile>>,
    obsolete: RefCell<Vec<PathBuf>>,
}

struct PendingFile {
    hidden: TempPath,
    /// The path as the user gave it, which error messages use.
    path: PathBuf,
    /// The regular file that this one will replace, with links resolved. It is `None` if the path
    /// is a device or a pipe, to which the contents are copied instead.
    target: Option<PathBuf>,
}

/// A buffered output file whose errors say which file it is. The caller must flush it.
pub type FileWriter = BufWriter<NamedFile>;

/// An open file, with the path to name in its error messages.
pub struct NamedFile {
    file: File,
    path: PathBuf,
}

const BUFFER_BYTES: usize = 256 << 10;

fn failed(path: &Path, error: io::Error) -> io::Error {
    io::Error::new(
        error.kind(),
        format!("cannot write {}: {error}", path.display()),
    )
}

impl Write for NamedFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        (self.file.write(bytes)).map_err(|error| failed(&self.path, error))
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl AsFd for NamedFile {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.file.as_fd()
    }
}

impl NamedFile {
    fn buffered(file: File, path: &Path) -> FileWriter {
        let path = path.to_owned();
        BufWriter::with_capacity(BUFFER_BYTES, Self { file, path })
    }
}

fn folder_of(path: &Path) -> &Path {
    let folder = path.parent().filter(|folder| *folder != Path::new(""));
    folder.unwrap_or(Path::new("."))
}

fn make_folder(path: &Path) -> io::Result<&Path> {
    let folder = folder_of(path);
    fs::create_dir_all(folder).map(|()| folder)
}

/// Returns the full path of the file that `path` leads to, which need not exist. Returns `None` if
/// there is no such name to replace: for a device, a pipe, or an open file that has been deleted.
pub fn target(path: &Path) -> io::Result<Option<PathBuf>> {
    match fs::metadata(path) {
        Ok(about) if about.is_file() || about.is_dir() => Ok(fs::canonicalize(path).ok()),
        Ok(_) => Ok(None),
        Err(error) if error.kind() != io::ErrorKind::NotFound => Err(error),
        Err(missing) => match fs::read_link(path) {
            Ok(next) => target(&folder_of(path).join(next)),
            Err(_) => {
                let name = path.file_name().ok_or(missing)?;
                Ok(Some(fs::canonicalize(folder_of(path))?.join(name)))
            }
        },
    }
}

impl PendingFile {
    fn new(path: &Path) -> io::Result<(File, Self)> {
        let (path, target) = (path.to_owned(), target(path)?);
        let mut builder = tempfile::Builder::new();
        builder.prefix(".aqltap-").suffix(".part");
        let made = match &target {
            // Temporary files are private by default. This one asks for the mode of an ordinary new
            // file, which the user's umask then narrows.
            Some(target) => builder
                .permissions(Permissions::from_mode(0o666))
                .tempfile_in(folder_of(target)),
            None => builder.tempfile(),
        };
        let (file, hidden) = made?.into_parts();
        Ok((
            file,
            Self {
                hidden,
                path,
                target,
            },
        ))
    }

    fn deliver(self, go_on: impl FnMut() -> Result<()>) -> Result<()> {
        let Self {
            hidden,
            path,
            target,
        } = self;
        let delivered = match target {
            Some(target) => hidden.persist(target).map_err(io::Error::from),
            None => {
                let (contents, stream) = (File::open(&hidden), path.clone());
                // The hidden file is deleted now, while we have it open. Writing to a pipe can
                // block until we are killed, and the file would then be left behind.
                drop(hidden);
                let copy = move || io::copy(&mut contents?, &mut File::create(stream)?).map(drop);
                wait_for(copy, go_on)?
            }
        };
        Ok(delivered.map_err(|error| failed(&path, error))?)
    }
}

/// Runs `work` on another thread and waits for its result, but gives up if `go_on` returns an error
/// meanwhile. A thread is needed because Ctrl-C does not interrupt the wait for a pipe that nobody
/// opens or reads.
fn wait_for<T: Send + 'static>(
    work: impl FnOnce() -> T + Send + 'static,
    mut go_on: impl FnMut() -> Result<()>,
) -> Result<T> {
    let (sender, result) = mpsc::channel();
    thread::Builder::new().spawn(move || sender.send(work()))?;
    loop {
        match result.recv_timeout(Duration::from_millis(50)) {
            Err(RecvTimeoutError::Timeout) => go_on()?,
            result => return Ok(result?),
        }
    }
}

impl PendingFiles {
    /// Returns an empty set that creates any missing folders for its files.
    pub fn making_folders() -> Self {
        Self {
            makes_folders: true,
            ..Self::default()
        }
    }

    /// Creates the hidden file that will become `path`. Returns the open file and its hidden name.
    pub(crate) fn reserve(&self, path: &Path) -> Result<(File, PathBuf)> {
        ensure!(
            !path.is_dir(),
            "cannot write {}: it is a folder",
            path.display()
        );
        if self.makes_folders {
            make_folder(path).map_err(|error| failed(path, error))?;
        }
        let (file, pending) = PendingFile::new(path).map_err(|error| failed(path, error))?;
        let name = pending.hidden.to_path_buf();
        self.files.borrow_mut().push(pending);
        Ok((file, name))
    }

    /// Makes the file that will be `path`, with all its contents.
    pub fn write(&self, path: &Path, bytes: &[u8]) -> Result<()> {
        let mut file = self.create(path)?;
        file.write_all(bytes)?;
        Ok(file.flush()?)
    }

    /// Whether one of the files will take the place of this [`target`].
    pub fn writes_to(&self, target: &Path) -> bool {
        (self.files.borrow().iter()).any(|file| file.target.as_deref() == Some(target))
    }

    /// Starts the file that will be `path`.
    pub fn create(&self, path: &Path) -> Result<FileWriter> {
        Ok(NamedFile::buffered(self.reserve(path)?.0, path))
    }

    /// Has `path` removed at the commit, unless this set writes a file of that name. Otherwise a
    /// file from an earlier export would pass for a part of this one.
    pub(crate) fn replaces(&self, path: PathBuf) {
        self.obsolete.borrow_mut().push(path);
    }

    /// Gives every file its name, and returns the names.
    pub fn commit(self) -> Result<Vec<PathBuf>> {
        self.commit_if(|| Ok(()))
    }

    /// Commits the files, unless `go_on` returns an error, as it does after Ctrl-C. It is called
    /// after the files have been synced to disk, which can take long, and repeatedly while waiting
    /// for a pipe.
    pub(crate) fn commit_if(self, mut go_on: impl FnMut() -> Result<()>) -> Result<Vec<PathBuf>> {
        let mut files = self.files.into_inner();
        // The files are synced before any is renamed, because a network file system may report a
        // full disk only then.
        for file in files.iter().filter(|file| file.target.is_some()) {
            let synced = File::open(&file.hidden).and_then(|file| file.sync_data());
            synced.map_err(|error| failed(&file.path, error))?;
        }
        go_on()?;
        // Pipes and devices are written before any file is renamed, because they are the likelier
        // to fail.
        files.sort_by_key(|file| file.target.is_some());
        let mut names = Vec::new();
        for file in files {
            names.push(file.path.clone());
            file.deliver(&mut go_on)?;
        }
        names.sort();
        for path in self.obsolete.into_inner() {
            if names.binary_search(&path).is_err() {
                let _ = fs::remove_file(path);
            }
        }
        Ok(names)
    }
}

/// A temporary file that holds one part of an output file until the parts before it have been
/// written.
pub(crate) struct Spool(pub FileWriter);

impl Spool {
    /// Creates a spool in the folder of the output file `path`, which must have room for the data
    /// anyway.
    pub fn beside(path: &Path) -> Result<Self> {
        let file = make_folder(path).and_then(tempfile::tempfile_in);
        Ok(Self(NamedFile::buffered(
            file.map_err(|error| failed(path, error))?,
            path,
        )))
    }

    /// Appends the spool's contents to `writer`.
    pub fn drain_into(mut self, writer: &mut impl Write) -> io::Result<()> {
        self.0.flush()?;
        let file = &mut self.0.get_mut().file;
        io::Seek::rewind(file)?;
        io::copy(file, writer).map(drop)
    }
}
