//! A second thread that writes full batches to a file, while the first fills the next.

use std::sync::mpsc::{self, Receiver, Sender};
use std::thread::{self, JoinHandle};
use std::{io, mem, panic};

/// The thread that has the file `F`, and writes batches `B`. Dropping this abandons the file.
pub struct Worker<F, B> {
    full: Sender<B>,
    empty: Receiver<io::Result<B>>,
    thread: JoinHandle<F>,
}

impl<F: Send + 'static, B: Send + 'static> Worker<F, B> {
    /// `write` must leave its batch empty. The thread can fall behind by as many batches as there are `spares`.
    pub fn start(
        mut file: F,
        spares: impl IntoIterator<Item = B>,
        mut write: impl FnMut(&mut F, &mut B) -> io::Result<()> + Send + 'static,
    ) -> io::Result<Self> {
        let ((full, batches), (done, empty)) = (mpsc::channel(), mpsc::channel());
        spares.into_iter().for_each(|it| _ = done.send(Ok(it)));
        let thread = thread::Builder::new().spawn(move || {
            for mut batch in batches {
                if done
                    .send(write(&mut file, &mut batch).map(|()| batch))
                    .is_err()
                {
                    break;
                }
            }
            file
        })?;
        Ok(Self {
            full,
            empty,
            thread,
        })
    }

    /// Gives `batch` to the thread, and puts an empty one in its place. An error is that of an
    /// earlier batch.
    pub fn swap(&mut self, batch: &mut B) -> io::Result<()> {
        let empty = self.empty.recv().map_err(io::Error::other)??;
        // If the thread has panicked, the next call says so.
        _ = self.full.send(mem::replace(batch, empty));
        Ok(())
    }

    /// Waits until all batches have been written, and returns the file.
    pub fn finish(self) -> io::Result<F> {
        drop(self.full);
        self.empty.iter().try_for_each(|result| result.map(drop))?;
        Ok((self.thread.join()).unwrap_or_else(|cause| panic::resume_unwind(cause)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn batches_are_written_in_order_and_no_error_is_lost() {
        let write = |file: &mut Vec<u8>, batch: &mut u8| {
            file.push(mem::take(batch));
            match file.len() {
                6 => Err(io::Error::other("full")),
                _ => Ok(()),
            }
        };
        let run = |batches| {
            let mut worker = Worker::start(Vec::new(), [0, 0], write)?;
            (1..=batches).try_for_each(|mut batch| worker.swap(&mut batch))?;
            worker.finish()
        };
        assert_eq!(run(5).unwrap(), [1, 2, 3, 4, 5]);
        for batches in [6, 20] {
            assert_eq!(run(batches).unwrap_err().to_string(), "full");
        }
    }
}
