//! Output files that appear under their names only once all of them are whole.

use std::cell::RefCell;
use std::fs::{self, File, Permissions};
use std::io::{self, BufWriter, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use rustix::fs::{Advice, fadvise};
use tempfile::TempPath;

/// Files being written under hidden names. Dropping it removes them.
#[derive(Default)]
pub struct Staging {
    files: RefCell<Vec<(TempPath, PathBuf)>>,
    obsolete: RefCell<Vec<PathBuf>>,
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

fn make_folder(path: &Path) -> io::Result<&Path> {
    let folder = path.parent().filter(|folder| *folder != Path::new(""));
    let folder = folder.unwrap_or(Path::new("."));
    fs::create_dir_all(folder).map(|()| folder)
}

impl Staging {
    /// Makes the file that will be `path`, and its folder. Returns it and its name for now.
    pub fn reserve(&self, path: &Path) -> Result<(File, PathBuf)> {
        ensure!(
            !path.is_dir(),
            "cannot write {}: it is a folder",
            path.display()
        );
        let mut builder = tempfile::Builder::new();
        // As for any new file, the umask has the last word.
        builder.permissions(Permissions::from_mode(0o666));
        builder.prefix(".aqltap-").suffix(".part");
        let made = make_folder(path).and_then(|folder| builder.tempfile_in(folder));
        let (file, hidden) = made.map_err(|error| failed(path, error))?.into_parts();
        let name = hidden.to_path_buf();
        self.files.borrow_mut().push((hidden, path.to_owned()));
        Ok((file, name))
    }

    /// Starts the file that will be `path`.
    pub fn create(&self, path: &Path) -> Result<Writer> {
        Ok(Named::buffered(self.reserve(path)?.0, path))
    }

    /// Has `path` removed at the end, unless it is written anew: an earlier export's file would
    /// pass for a part of this one.
    pub fn replaces(&self, path: PathBuf) {
        self.obsolete.borrow_mut().push(path);
    }

    /// Gives every file its name, and returns the names.
    pub fn commit(self) -> Result<Vec<PathBuf>> {
        let files = self.files.into_inner();
        // A network file system may report a full disk only now.
        for (hidden, path) in &files {
            let synced = File::open(hidden).and_then(|file| file.sync_data());
            synced.map_err(|error| failed(path, error))?;
        }
        let mut names = Vec::new();
        for (hidden, path) in files {
            hidden
                .persist(&path)
                .map_err(|failure| failed(&path, failure.error))?;
            names.push(path);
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
pub struct Spool(pub Writer);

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
