//! An output file that may grow to gigabytes.

use std::io::{self, Write};

use nix::fcntl::{PosixFadviseAdvice::POSIX_FADV_DONTNEED, posix_fadvise};

use super::worker::Worker;
use crate::files::FileWriter;

/// A buffer goes to the writing thread once it holds this many bytes.
const BUFFER_BYTES: usize = 1 << 20;
const SPARE_BUFFERS: usize = 3;
/// How many bytes are written between two requests to move the file from memory to the disk.
const RELEASE_BYTES: usize = 16 << 20;

/// A buffered file that a second thread writes. Only [`Self::finish`] makes it whole.
pub struct Output {
    buffer: Vec<u8>,
    worker: Worker<FileWriter, Vec<u8>>,
}

impl Output {
    pub fn new(file: FileWriter) -> io::Result<Self> {
        let mut cached = 0;
        let write = move |file: &mut FileWriter, buffer: &mut Vec<u8>| {
            file.write_all(buffer)?;
            cached += buffer.len();
            buffer.clear();
            if cached >= RELEASE_BYTES {
                // Linux starts to write the dirty pages, and frees the clean ones. So the disk works
                // while we do, and the file does not push all else out of the page cache.
                _ = posix_fadvise(file.get_ref(), 0, 0, POSIX_FADV_DONTNEED);
                cached = 0;
            }
            Ok(())
        };
        Ok(Self {
            buffer: Vec::new(),
            worker: Worker::start(file, vec![Vec::new(); SPARE_BUFFERS], write)?,
        })
    }

    /// The bytes at the file's end, for the caller to append a record to.
    #[inline]
    pub fn tail(&mut self) -> io::Result<&mut Vec<u8>> {
        if self.buffer.len() >= BUFFER_BYTES {
            self.worker.swap(&mut self.buffer)?;
        }
        Ok(&mut self.buffer)
    }

    pub fn finish(mut self) -> io::Result<()> {
        self.worker.swap(&mut self.buffer)?;
        self.worker.finish()?.flush()
    }
}

impl Write for Output {
    #[inline]
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.write_all(bytes).map(|()| bytes.len())
    }

    #[inline]
    fn write_all(&mut self, bytes: &[u8]) -> io::Result<()> {
        self.tail()?.extend_from_slice(bytes);
        Ok(())
    }

    /// Hands the buffer to the thread, and does not wait for it to be written.
    fn flush(&mut self) -> io::Result<()> {
        self.worker.swap(&mut self.buffer)
    }
}
