//! Output files that appear under their names only once all of them are whole.

use std::cell::RefCell;
use std::fs::{self, File, Permissions};
use std::io::{self, BufWriter, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use anyhow::{Result, ensure};
use rustix::fs::{Advice, fadvise};
use tempfile::TempPath;

/// Files being written under hidden names. Dropping it removes them.
///
/// Links are followed, and a device or a pipe is written to: neither is ever replaced.
#[derive(Default)]
pub struct Staging {
    makes_folders: bool,
    files: RefCell<Vec<Staged>>,
    obsolete: RefCell<Vec<PathBuf>>,
}

struct Staged {
    hidden: TempPath,
    /// The name that the user knows it by.
    path: PathBuf,
    /// The file that it replaces. `None` for a stream.
    target: Option<PathBuf>,
}

/// A file whose errors say which file it is. It must be flushed.
pub type Writer = BufWriter<Named>;

/// A file, and the name that the user knows it by.
pub struct Named {
    file: File,
    path: PathBuf,
    written: u64,
}

/// Each time that this much is written, the kernel is told to write it out and forget it. An export
/// of gigabytes would otherwise push the job's own data out of the page cache.
const CACHED: u64 = 32 << 20;

fn failed(path: &Path, error: io::Error) -> io::Error {
    io::Error::new(
        error.kind(),
        format!("cannot write {}: {error}", path.display()),
    )
}

impl Write for Named {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let count = (self.file.write(bytes)).map_err(|error| failed(&self.path, error))?;
        let before = self.written;
        self.written += count as u64;
        if before / CACHED != self.written / CACHED {
            let _ = fadvise(&self.file, 0, None, Advice::DontNeed);
        }
        Ok(count)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Named {
    fn buffered(file: File, path: &Path) -> Writer {
        let path = path.to_owned();
        BufWriter::with_capacity(
            256 << 10,
            Self {
                file,
                path,
                written: 0,
            },
        )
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

/// The full path of the file that `path` leads to, which need not exist. `None` for a stream: a
/// device, a pipe, or an open file that has lost its name.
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

impl Staged {
    fn new(path: &Path) -> io::Result<(File, Self)> {
        let (path, target) = (path.to_owned(), target(path)?);
        let mut builder = tempfile::Builder::new();
        builder.prefix(".aqltap-").suffix(".part");
        let made = match &target {
            // As for any new file, the umask has the last word.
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
                // A pipe can keep us waiting until we are killed.
                drop(hidden);
                let copy = move || io::copy(&mut contents?, &mut File::create(stream)?).map(drop);
                wait_for(copy, go_on)?
            }
        };
        Ok(delivered.map_err(|error| failed(&path, error))?)
    }
}

/// Runs `work`, and abandons it if `go_on` fails meanwhile. It gets a thread, since no signal ends
/// the wait for a stream that nobody opens or reads.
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

impl Staging {
    /// One that makes the folders that its files need.
    pub(crate) fn making_folders() -> Self {
        Self {
            makes_folders: true,
            ..Self::default()
        }
    }

    /// Makes the file that will be `path`. Returns it and its name for now.
    pub(crate) fn reserve(&self, path: &Path) -> Result<(File, PathBuf)> {
        ensure!(
            !path.is_dir(),
            "cannot write {}: it is a folder",
            path.display()
        );
        if self.makes_folders {
            make_folder(path).map_err(|error| failed(path, error))?;
        }
        let (file, staged) = Staged::new(path).map_err(|error| failed(path, error))?;
        let name = staged.hidden.to_path_buf();
        self.files.borrow_mut().push(staged);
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
    pub fn create(&self, path: &Path) -> Result<Writer> {
        Ok(Named::buffered(self.reserve(path)?.0, path))
    }

    /// Has `path` removed at the end, unless it is written anew: an earlier export's file would
    /// pass for a part of this one.
    pub(crate) fn replaces(&self, path: PathBuf) {
        self.obsolete.borrow_mut().push(path);
    }

    /// Gives every file its name, and returns the names.
    pub fn commit(self) -> Result<Vec<PathBuf>> {
        self.commit_if(|| Ok(()))
    }

    /// The same, unless `go_on` fails. It is asked after the wait for the disk, which can be long,
    /// and during that for a stream, which can be endless.
    pub(crate) fn commit_if(self, mut go_on: impl FnMut() -> Result<()>) -> Result<Vec<PathBuf>> {
        let mut files = self.files.into_inner();
        // A network file system may report a full disk only now.
        for file in files.iter().filter(|file| file.target.is_some()) {
            let synced = File::open(&file.hidden).and_then(|file| file.sync_data());
            synced.map_err(|error| failed(&file.path, error))?;
        }
        go_on()?;
        // Streams go first, since they are the likelier to fail.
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

/// A nameless file that holds a part of an output file until its turn comes.
pub(crate) struct Spool(pub Writer);

impl Spool {
    /// Makes one beside `path`, where there has to be room anyway.
    pub fn beside(path: &Path) -> Result<Self> {
        let file = make_folder(path).and_then(tempfile::tempfile_in);
        Ok(Self(Named::buffered(
            file.map_err(|error| failed(path, error))?,
            path,
        )))
    }

    /// Appends all that it holds to `writer`.
    pub fn drain_into(mut self, writer: &mut Writer) -> io::Result<()> {
        self.0.flush()?;
        let file = &mut self.0.get_mut().file;
        io::Seek::rewind(file)?;
        io::copy(file, writer).map(drop)
    }
}
