//! Threads that the program does not notice.
//!
//! The standard library's threads would not do. Each takes the dynamic linker's lock as it starts,
//! so it cannot run while a library's constructor does, and that constructor may be waiting for it.

use std::ffi::{CStr, c_int, c_void};
use std::io::Write;
use std::mem::{self, ManuallyDrop};
use std::panic::{self, AssertUnwindSafe};
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::time::Duration;
use std::{io, ptr};

const STACK_BYTES: usize = 2 << 20;

/// A thread that was started. Dropping this handle lets the thread run on.
pub struct Thread(libc::pthread_t);

/// Starts a thread that no signal is delivered to. The program's handlers and `sigwait` calls then
/// get the signals that they would get without us, and a write past the file size limit fails with
/// an error instead of killing the process.
///
/// A panic that leaves `body` ends the process, since packets could wait for ever on a dead thread.
pub fn spawn(name: &'static CStr, body: impl FnOnce() + Send + 'static) -> io::Result<Thread> {
    spawn_with_stack(name, STACK_BYTES, move || {
        let must_finish = AbortOnPanic(name.to_str().unwrap_or_default());
        body();
        must_finish.finished();
    })
}

/// Ends the process with a message if a panic unwinds past it. It names the work that it guards.
pub struct AbortOnPanic(pub &'static str);

impl AbortOnPanic {
    /// Ends the guard, now that the work is done.
    #[inline(always)]
    pub fn finished(self) {
        mem::forget(self);
    }
}

impl Drop for AbortOnPanic {
    #[cold]
    fn drop(&mut self) {
        // Cancelling a thread unwinds it too, and is the program's own doing.
        if std::thread::panicking() {
            let what = self.0;
            _ = writeln!(
                io::stderr(),
                "aqltap: a fault in aqltap ({what}) could hang the program, so it is ended here"
            );
            std::process::abort();
        }
    }
}

/// Starts a thread as [`spawn`] does, except that a panic ends only that thread.
pub(crate) fn spawn_with_stack(
    name: &'static CStr,
    stack_bytes: usize,
    body: impl FnOnce() + Send + 'static,
) -> io::Result<Thread> {
    type Start = (&'static CStr, Box<dyn FnOnce() + Send>);
    extern "C" fn run(start: *mut c_void) -> *mut c_void {
        // SAFETY: `start` comes from the `Box::into_raw` in `spawn_with_stack`, which gave the box
        // to this thread alone.
        let (name, body) = *unsafe { Box::from_raw(start.cast::<Start>()) };
        // SAFETY: `PR_SET_NAME` only reads the name, which is a `CStr` and so ends in a zero.
        unsafe { libc::prctl(libc::PR_SET_NAME, name.as_ptr()) };
        _ = panic::catch_unwind(AssertUnwindSafe(body));
        ptr::null_mut()
    }

    let start = Box::into_raw(Box::<Start>::new((name, Box::new(body))));
    // SAFETY: all zeros is a valid value of both C types, and `pthread_attr_init` runs before the
    // attributes are used. The box behind `start` is freed here only if no thread was started to
    // own it.
    without_signals(|| unsafe {
        let (mut attributes, mut id) = mem::zeroed();
        libc::pthread_attr_init(&mut attributes);
        libc::pthread_attr_setstacksize(&mut attributes, stack_bytes);
        let mut error = libc::pthread_create(&mut id, &attributes, run, start.cast());
        // glibc takes the program's thread-local variables out of each thread's stack. If they do
        // not fit in the size that we asked for, we try again with the default size.
        if error == libc::EINVAL {
            error = libc::pthread_create(&mut id, ptr::null(), run, start.cast());
        }
        libc::pthread_attr_destroy(&mut attributes);
        if error != 0 {
            drop(Box::from_raw(start));
            return Err(io::Error::from_raw_os_error(error));
        }
        Ok(Thread(id))
    })
}

/// Runs `work` with every signal blocked, so that no handler interrupts it.
pub fn without_signals<T>(work: impl FnOnce() -> T) -> T {
    struct Before(libc::sigset_t);
    impl Drop for Before {
        fn drop(&mut self) {
            // SAFETY: `pthread_sigmask` only reads the saved set, and accepts a null pointer for
            // the old one.
            unsafe { libc::pthread_sigmask(libc::SIG_SETMASK, &self.0, ptr::null_mut()) };
        }
    }
    // SAFETY: all zeros is a valid `sigset_t`, and the two calls write only to these local sets.
    let _before = unsafe {
        let (mut all, mut before) = mem::zeroed();
        libc::sigfillset(&mut all);
        libc::pthread_sigmask(libc::SIG_SETMASK, &all, &mut before);
        Before(before)
    };
    work()
}

/// Runs `work`, on what may be one of the program's threads, without acting on a `pthread_cancel`.
///
/// When we open, write, sleep or join, those calls are cancellation points where the program
/// expects none, and a cancellation that meets a `catch_unwind` aborts the process.
pub fn uncancelled<T>(work: impl FnOnce() -> T) -> T {
    const DISABLE: c_int = 1;
    unsafe extern "C" {
        safe fn pthread_setcancelstate(state: c_int, before: &mut c_int) -> c_int;
    }
    struct Before(c_int);
    impl Drop for Before {
        fn drop(&mut self) {
            pthread_setcancelstate(self.0, &mut 0);
        }
    }
    let mut before = Before(DISABLE);
    pthread_setcancelstate(DISABLE, &mut before.0);
    work()
}

impl Thread {
    /// Waits for the thread to end. Called on that thread itself, it returns at once.
    pub fn join(self) {
        // SAFETY: a thread's id is valid until the thread is joined or detached. Only this handle
        // can do either, and `ManuallyDrop` keeps it from detaching the thread after the join.
        unsafe {
            if self.0 != libc::pthread_self() {
                libc::pthread_join(ManuallyDrop::new(self).0, ptr::null_mut());
            }
        }
    }
}

impl Drop for Thread {
    fn drop(&mut self) {
        // SAFETY: the thread's id is still valid, because a handle that joins its thread is never
        // dropped.
        unsafe { libc::pthread_detach(self.0) };
    }
}

/// Lets one thread sleep for a limited time, and any other thread wake it. Waking takes no lock.
#[derive(Default)]
pub struct Alarm(AtomicU32);

impl Alarm {
    const QUIET: u32 = 0;
    const SLEEPING: u32 = 1;
    const RUNG: u32 = 2;

    /// Sleeps for at most `most`. It returns at once if [`Self::wake`] was called since the last
    /// sleep.
    pub fn sleep(&self, most: Duration) {
        // Relaxed: this only decides whether to sleep. What the waking thread wrote is acquired by
        // the swap at the end of this function.
        if (self
            .0
            .compare_exchange(Self::QUIET, Self::SLEEPING, Relaxed, Relaxed))
        .is_ok()
        {
            let most = libc::timespec {
                tv_sec: most.as_secs().try_into().unwrap_or(i64::MAX),
                tv_nsec: most.subsec_nanos().into(),
            };
            self.futex(libc::FUTEX_WAIT, Self::SLEEPING, Some(&most));
        }
        // Acquire: pairs with the Release in `wake`, so that the woken thread sees the work that it
        // was woken for.
        self.0.swap(Self::QUIET, Acquire);
    }

    /// Ends the current sleep, or the next one.
    pub fn wake(&self) {
        // Release: pairs with the Acquire at the end of `sleep`, so that the woken thread sees all
        // that this thread wrote before waking it.
        if self.0.swap(Self::RUNG, Release) == Self::SLEEPING {
            self.futex(libc::FUTEX_WAKE, 1, None);
        }
    }

    fn futex(&self, operation: i32, value: u32, most: Option<&libc::timespec>) {
        let operation = operation | libc::FUTEX_PRIVATE_FLAG;
        let most = most.map_or(ptr::null(), ptr::from_ref);
        // SAFETY: the futex call only reads the atomic word and the timeout, and both outlive the
        // call.
        unsafe { libc::syscall(libc::SYS_futex, self.0.as_ptr(), operation, value, most) };
    }
}

#[cfg(test)]
mod tests {
    use std::sync::{Arc, mpsc};

    use super::*;

    #[test]
    fn a_panic_that_leaves_a_thread_ends_the_process_with_a_message() {
        use std::os::unix::process::ExitStatusExt;
        const IN_CHILD: &str = "AQLTAP_TEST_THREAD_PANICS";
        if std::env::var_os(IN_CHILD).is_some() {
            return spawn(c"doomed", || panic!("oh no")).unwrap().join();
        }
        let child = std::process::Command::new(std::env::current_exe().unwrap())
            .args(["--nocapture", "a_panic_that_leaves_a_thread"])
            .env(IN_CHILD, "1")
            .output()
            .unwrap();
        assert_eq!(child.status.signal(), Some(libc::SIGABRT));
        let said = String::from_utf8_lossy(&child.stderr);
        assert!(said.contains("oh no") && said.contains("a fault in aqltap (doomed)"));
    }

    #[test]
    fn no_wake_up_is_lost_whether_it_comes_before_the_sleep_or_during_it() {
        let (alarm, (woke, woken)) = (Arc::new(Alarm::default()), mpsc::channel());
        let theirs = alarm.clone();
        let sleeper = spawn(c"sleeper", move || {
            for _ in 0..2000 {
                theirs.sleep(Duration::MAX);
                woke.send(()).unwrap();
            }
        });
        // The sleeping thread needs one wake-up for each sleep. We send the next as soon as it reports
        // the last, so some arrive before the sleep begins and some during it.
        alarm.wake();
        for _ in 0..2000 {
            assert_eq!(woken.recv_timeout(Duration::from_secs(60)), Ok(()));
            alarm.wake();
        }
        sleeper.unwrap().join();
    }
}
