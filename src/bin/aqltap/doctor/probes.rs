//! The doctor's second HSA program. It tries what aqltap's queues promise beyond order and times, and
//! what the software GPU can only model.

use std::ffi::{CStr, c_char, c_int, c_void};
use std::sync::atomic::{AtomicU32, Ordering};
use std::time::{Duration, Instant};
use std::{mem, thread};

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};

use crate::demo::workload::pick_gpu;
use crate::hsa::queue::{Order, Queue};
use crate::hsa::{Gpu, Memory, Runtime};

const WAIT_WORD: &CStr = c"_Z9wait_wordPKjj.kd";
const ADD_WORD: &CStr = c"_Z8add_wordPjj.kd";
const STORE_SIGNAL: &CStr = c"_Z12store_signalPK8Doorbellm.kd";

/// How long all that should happen at once is waited for.
pub const PATIENCE: Duration = Duration::from_secs(5);
/// The number of kernels that stand behind a shut barrier while the read index is looked at.
const HELD: u64 = 3;
/// The size of the buffer in device memory, and what a kernel adds to its last word.
pub const WORDS: u32 = 1 << 18;
const ADDED: u32 = 0x5a5a;

/// What the probes observed in one run.
#[derive(Serialize, Deserialize)]
pub struct Probed {
    /// The read index while the queue's first packet, a barrier, was shut. It is the greater of the
    /// function's answer and the field's.
    pub index_while_held: u64,
    /// Whether both then reached the write index.
    pub index_arrived: bool,
    /// Whether a kernel ran after a plain store to the doorbell, first by the host and then by another
    /// kernel. It is `None` if the doorbell has no address.
    pub rung: Option<[bool; 2]>,
    /// Whether a kernel ran while the one ahead of it in its queue waited for it.
    pub overlapped: bool,
    /// How many words aqltap read wrongly from device memory, or why it read none. It is `None` without
    /// aqltap.
    pub wrong_words: Option<Result<usize, String>>,
}

/// The argument block of the probes' kernels: an address and a number. A kernel whose number has 32
/// bits reads the lower half.
#[repr(C, align(16))]
struct Arguments(u64, u64);

pub fn work() -> Result<Probed> {
    let runtime = Runtime::start()?;
    let (gpu, code) = pick_gpu(runtime.gpus()?)?;
    let executable = runtime.load(&gpu, code)?;
    let prepare = |symbol, address, number| {
        runtime.prepare(&gpu, executable, symbol, Arguments(address, number))
    };
    let word = || -> Result<&AtomicU32> {
        let word = runtime.allocate::<AtomicU32>(&gpu, Memory::Shared, 1)?;
        // SAFETY: the allocation is new and aligned, the host can reach it, and it lasts as long as
        // the runtime.
        unsafe {
            word.write(AtomicU32::new(0));
            Ok(&*word)
        }
    };
    let on = |symbol, word: &AtomicU32| prepare(symbol, word.as_ptr().addr() as u64, 1);
    // Acquire: pairs with the kernel's release of the word.
    let is_set = |word: &AtomicU32| word.load(Ordering::Acquire) > 0;
    let write = |queue: &Queue, launch, order| {
        // SAFETY: each address is that of a word or of a queue's doorbell signal, as its kernel needs.
        // Every queue is finished before any of them is dropped.
        unsafe { queue.write_single(launch, order) }
    };
    let run = |queue: &Queue, launch, order| queue.ring(write(queue, launch, order)?);
    let new_queue = || Queue::new(&runtime, &gpu);
    let (main, overlapping) = (new_queue()?, new_queue()?);
    let (by_host, by_kernel) = (new_queue()?, new_queue()?);

    let hold = main.signal(1)?;
    main.barrier(Some(hold))?;
    let count = on(ADD_WORD, word()?)?;
    (0..HELD).try_for_each(|_| run(&main, count, Order::AfterEarlier))?;
    thread::sleep(Duration::from_millis(50));
    let index_while_held = main.read_indices()?.into_iter().fold(0, u64::max);
    main.set(hold, 0)?;

    let wrong_words = Stock::find().map(|stock| {
        let add = |address| -> Result<()> {
            let launch = prepare(ADD_WORD, address, ADDED.into())?;
            run(&main, launch, Order::AfterEarlier)?;
            main.finish()
        };
        (stock.count_wrong_words(&gpu, add)).map_err(|error| format!("{error:#}"))
    });

    // The probes that may wait in vain all start here, so that they wait together.
    let met = word()?;
    run(&overlapping, on(WAIT_WORD, met)?, Order::BesideEarlier)?;
    run(&overlapping, on(ADD_WORD, met)?, Order::BesideEarlier)?;

    let ran = [word()?, word()?];
    let first = write(&by_host, on(ADD_WORD, ran[0])?, Order::AfterEarlier)?;
    let second = write(&by_kernel, on(ADD_WORD, ran[1])?, Order::AfterEarlier)?;
    let has_address = by_host.ring_by_plain_store(first);
    if has_address {
        let ringer = prepare(STORE_SIGNAL, by_kernel.doorbell().handle, second)?;
        run(&main, ringer, Order::AfterEarlier)?;
    }
    main.finish()?;

    let deadline = Instant::now() + PATIENCE;
    let written = main.write_index()?;
    let index_arrived = comes_by(deadline, || {
        (main.read_indices()).is_ok_and(|indices| indices == [written; 2])
    });
    let overlapped = comes_by(deadline, || is_set(met));
    let rung = has_address.then(|| ran.map(|word| comes_by(deadline, || is_set(word))));

    // Whatever still waits is let go. The barrier of each `finish` rings through the runtime.
    // Release: pairs with the acquiring load in `wait_word`.
    met.store(1, Ordering::Release);
    for queue in [&overlapping, &by_host, &by_kernel] {
        queue.finish()?;
    }
    Ok(Probed {
        index_while_held,
        index_arrived,
        rung,
        overlapped,
        wrong_words,
    })
}

fn comes_by(deadline: Instant, holds: impl Fn() -> bool) -> bool {
    while !holds() && Instant::now() < deadline {
        thread::sleep(Duration::from_millis(1));
    }
    holds()
}

/// The functions of `aqltap.h` with which a tool reaches device memory.
struct Stock {
    create: unsafe extern "C" fn(agent: u64, *const u32, bytes: usize) -> *mut c_void,
    address: unsafe extern "C" fn(*const c_void) -> u64,
    read: unsafe extern "C" fn(*const c_void, *mut u32, bytes: usize) -> c_int,
    last_error: extern "C" fn() -> *const c_char,
}

impl Stock {
    /// Looks them up, if aqltap is in this process.
    fn find() -> Option<Self> {
        /// # Safety
        /// `F` is the type of a pointer to the function `name`.
        unsafe fn function<F>(name: &CStr) -> Option<F> {
            // SAFETY: the name ends in a NUL, and the caller vouches for the type.
            unsafe {
                let address = libc::dlsym(libc::RTLD_DEFAULT, name.as_ptr());
                (!address.is_null()).then(|| mem::transmute_copy(&address))
            }
        }
        // SAFETY: each field has the type that the header gives its function.
        unsafe {
            Some(Self {
                create: function(c"aqltap_memory_create")?,
                address: function(c"aqltap_memory_address")?,
                read: function(c"aqltap_memory_read")?,
                last_error: function(c"aqltap_last_error")?,
            })
        }
    }

    /// Fills a buffer in device memory, has `add` change its last word with a kernel, and reads it back.
    fn count_wrong_words(&self, gpu: &Gpu, add: impl Fn(u64) -> Result<()>) -> Result<usize> {
        let mut expected = Vec::from_iter(1..=WORDS);
        let mut found = vec![0; expected.len()];
        let bytes = size_of_val(&*expected);
        // SAFETY: both vectors have that many bytes. The buffer is used only if it was made, and lasts
        // until the runtime shuts down. After a failure, `aqltap_last_error` gives a C string.
        unsafe {
            let why = || CStr::from_ptr((self.last_error)()).to_string_lossy();
            let buffer = (self.create)(gpu.agent.handle, expected.as_ptr(), bytes);
            ensure!(!buffer.is_null(), "{}", why());
            add((self.address)(buffer) + bytes as u64 - 4)?;
            let status = (self.read)(buffer, found.as_mut_ptr(), bytes);
            ensure!(status == 0, "{}", why());
        }
        expected[WORDS as usize - 1] += ADDED;
        Ok(found.iter().zip(&expected).filter(|(a, b)| a != b).count())
    }
}
