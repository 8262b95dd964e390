//! The kernel driver (KFD) as the runtime sees it: device files, topology and ioctls.

pub mod allocations;
pub mod device;
pub mod events;
mod ioctl;
pub mod topology;

use std::ptr;
use std::sync::atomic::{AtomicBool, AtomicPtr, Ordering};
use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::config::Config;
use crate::gpu::Processor;
use crate::report;
use allocations::Allocations;
use device::Devices;
use events::Events;

/// An `errno` value.
pub type Errno = i32;

/// All state of one process. It is never freed, so it outlasts every exit handler.
pub struct Driver {
    pub config: &'static Config,
    pub devices: Devices,
    pub processor: Processor,
    events: &'static Events,
    /// Locked before the processor's machine, never after.
    allocations: Mutex<Allocations>,
    /// Whether the runtime has asked for queue errors as exceptions.
    exceptions: AtomicBool,
}

static DRIVER: AtomicPtr<Driver> = AtomicPtr::new(ptr::null_mut());

/// A forked child inherits no queues or GPU memory, and perhaps held locks: it starts afresh.
extern "C" fn forget_in_child() {
    // Relaxed: the child has one thread.
    DRIVER.store(ptr::null_mut(), Ordering::Relaxed);
}

impl Driver {
    /// The driver, if this process has used it.
    pub fn existing() -> Option<&'static Self> {
        // Acquire: pairs with the exchange in `get`.
        // SAFETY: the pointer is null or comes from a leaked box.
        unsafe { DRIVER.load(Ordering::Acquire).as_ref() }
    }

    pub fn get() -> &'static Self {
        if let Some(driver) = Self::existing() {
            return driver;
        }
        let config = Config::from_environment().unwrap_or_else(|error| report::refuse(error));
        let config = &*Box::leak(Box::new(config));
        let events = &*Box::leak(Box::default());
        let devices = Devices::new(config.gpus).unwrap_or_else(|error| {
            report::refuse(format_args!("cannot create the device files: {error}"))
        });
        let driver = Box::into_raw(Box::new(Self {
            config,
            devices,
            processor: Processor::new(config, events),
            events,
            allocations: Mutex::new(Allocations::new(config)),
            exceptions: AtomicBool::new(false),
        }));
        // SAFETY: the handler only stores to an atomic, and may run any number of times.
        unsafe { libc::pthread_atfork(None, None, Some(forget_in_child)) };
        // Release: publishes the driver to `existing`. The loser of a race leaks an unused one.
        let _ = DRIVER.compare_exchange(
            ptr::null_mut(),
            driver,
            Ordering::Release,
            Ordering::Relaxed,
        );
        Self::get()
    }

    pub fn allocations(&self) -> MutexGuard<'_, Allocations> {
        self.allocations
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
    }
}
