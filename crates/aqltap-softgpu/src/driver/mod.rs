//! The kernel driver (KFD) as the runtime sees it: device files, topology and ioctls.

pub mod allocations;
pub mod device;
pub mod events;
mod ioctl;
pub mod topology;

use std::ptr;
use std::sync::atomic::{AtomicBool, AtomicPtr, Ordering};
use std::sync::{Mutex, MutexGuard};

use crate::config::Config;
use crate::gpu::Processor;
use crate::{report, unpoisoned};
use allocations::Allocations;
use device::Devices;
use events::Events;

/// An `errno` value.
pub type Errno = i32;

/// All of the software GPU's state in one process. It is never freed, so it outlasts every exit
/// handler.
pub struct Driver {
    pub config: &'static Config,
    pub devices: Devices,
    pub processor: Processor,
    events: &'static Events,
    /// The runtime's buffers. A thread that needs both this lock and the packet processor's must
    /// take this one first.
    allocations: Mutex<Allocations>,
    /// Whether the runtime has asked for queue errors as exceptions.
    exceptions: AtomicBool,
}

static DRIVER: AtomicPtr<Driver> = AtomicPtr::new(ptr::null_mut());

/// Makes a forked child start with a new driver. As on hardware, the child inherits no queues or
/// GPU memory, and the locks of its parent's driver may have been held at the fork.
extern "C" fn forget_in_child() {
    // Relaxed: just after a fork the child has only one thread, so there is nothing to pair with.
    DRIVER.store(ptr::null_mut(), Ordering::Relaxed);
}

impl Driver {
    /// The driver, or `None` if this process has not used the software GPU yet.
    pub fn existing() -> Option<&'static Self> {
        // Acquire: pairs with the release by which `Driver::get` publishes a new driver, so that
        // its fields are seen initialised.
        // SAFETY: the pointer is null, or comes from a box that `Driver::get` leaked and that is
        // never freed.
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
        // SAFETY: the fork handler only stores to an atomic, and does no harm if it is registered
        // more than once.
        unsafe { libc::pthread_atfork(None, None, Some(forget_in_child)) };
        // Release: pairs with the acquire in `Driver::existing`. If two threads create a driver at
        // once, the loser's is leaked unused, and its failed exchange needs no ordering.
        let _ = DRIVER.compare_exchange(
            ptr::null_mut(),
            driver,
            Ordering::Release,
            Ordering::Relaxed,
        );
        Self::get()
    }

    pub fn allocations(&self) -> MutexGuard<'_, Allocations> {
        unpoisoned(self.allocations.lock())
    }
}
