//! Callbacks that get each library's table of functions as it appears.

use std::ffi::c_void;
use std::ops::BitOr;

use aqltap_shim::handover::library;
use hsa_sys::HsaApiTable;

use super::{ConfigurationLocked, PanicSwitch, Registry, in_host};
use crate::link::{self, Ask, Handle};

/// A set of libraries. The empty set stands for all of them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Libraries(pub(super) u32);

impl Libraries {
    /// Every library, those that later releases add included.
    pub const ALL: Self = Self(0);
    /// The HSA runtime: one table, an `HsaApiTable`.
    pub const HSA: Self = Self(1);
    /// The HIP runtime: one table, a `HipDispatchTable`.
    pub const HIP_RUNTIME: Self = Self(library::HIP_RUNTIME);
    /// The calls that HIP's compiler generates: one table, a `HipCompilerDispatchTable`.
    pub const HIP_COMPILER: Self = Self(library::HIP_COMPILER);
    /// roctx: its core, control and name tables.
    pub const ROCTX: Self = Self(library::ROCTX);
    /// The preload library's table for HIP functions that HIP's own tables lack.
    pub(super) const HIP_OTHER: Self = Self(library::HIP_OTHER);

    /// The set with this mask, or `None` if it has an unknown bit.
    pub(crate) const fn from_bits(bits: u32) -> Option<Self> {
        if bits < 2 * Self::ROCTX.0 {
            Some(Self(bits))
        } else {
            None
        }
    }

    /// Its mask, as in the C interface.
    pub const fn bits(self) -> u32 {
        self.0
    }

    fn includes(self, library: Self) -> bool {
        self == Self::ALL || self.0 & library.0 != 0
    }
}

impl BitOr for Libraries {
    type Output = Self;

    fn bitor(self, other: Self) -> Self {
        if self == Self::ALL || other == Self::ALL {
            Self::ALL
        } else {
            Self(self.0 | other.0)
        }
    }
}

/// The tables through which a program's calls to one library go.
///
/// Each begins with its size, and an older release's is shorter: touch no entry beyond it.
#[derive(Debug)]
pub struct ApiTables<'a> {
    pub(super) library: Libraries,
    pub(super) version: u64,
    pub(super) instance: u64,
    pub(super) tables: &'a [*mut c_void],
}

impl ApiTables<'_> {
    /// The one library that the tables belong to.
    pub fn library(&self) -> Libraries {
        self.library
    }

    /// Major × 10000 + minor × 100 + patch, or 0 if it is not known. HSA's is that of its tables.
    pub fn version(&self) -> u64 {
        self.version
    }

    /// How often the library has started before in this process.
    pub fn instance(&self) -> u64 {
        self.instance
    }

    /// The address of each table.
    pub fn tables(&self) -> &[*mut c_void] {
        self.tables
    }

    /// The root table, if the library is HSA. Entries of its AMD table moved between releases:
    /// find them with [`hsa_sys::layout`].
    pub fn hsa(&self) -> Option<*mut HsaApiTable> {
        (self.library == Libraries::HSA).then(|| self.tables[0].cast())
    }
}

/// A tool's callback that wants the tables of certain libraries.
struct Registration {
    libraries: Libraries,
    callback: Box<dyn Fn(&ApiTables<'_>) + Send + Sync>,
    switch: PanicSwitch,
}

static REGISTRATIONS: Registry<Registration> = Registry::new();

/// Has `callback` run as the tables of each of `libraries` appear, and again each time that the HSA
/// runtime restarts. It may patch them.
///
/// Callbacks run in the order of registration, so the last one's patch is nearest the program.
/// aqltap's queue hooks lie below all patches, and its API tracing above them.
pub fn at_table_registration(
    libraries: Libraries,
    callback: impl Fn(&ApiTables<'_>) + Send + Sync + 'static,
) -> Result<(), ConfigurationLocked> {
    let registration = Registration {
        libraries,
        callback: Box::new(callback),
        switch: PanicSwitch::default(),
    };
    match link::own_side() {
        Some(own) => in_host(Ask::OnTables(own, link::lend(registration), libraries.0)),
        None => REGISTRATIONS.push(registration),
    }
}

impl Registration {
    fn run(&self, tables: &ApiTables<'_>) {
        (self.switch).run("a table-registration callback", || (self.callback)(tables));
    }
}

/// Gives a library's tables to the callback that was registered with the host under `callback`.
///
/// # Safety
/// [`at_table_registration`] made that handle.
pub(crate) unsafe fn deliver_from_host(
    callback: Handle,
    library: u32,
    version: u64,
    instance: u64,
    tables: &[*mut c_void],
) {
    // SAFETY: the caller promises the handle of a registration, which is never taken back.
    unsafe { link::follow::<Registration>(callback) }.run(&ApiTables {
        library: Libraries(library),
        version,
        instance,
        tables,
    });
}

/// Gives `tables` to each callback that was registered for their library. The preload library's
/// extra table of HIP functions is no part of the public API, so no callback gets that one.
pub(super) fn deliver(tables: &ApiTables<'_>) {
    if Libraries::from_bits(tables.library.0).is_some() {
        for registration in REGISTRATIONS
            .all()
            .iter()
            .filter(|r| r.libraries.includes(tables.library))
        {
            registration.run(tables);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::Libraries;

    #[test]
    fn a_mask_with_an_unknown_bit_is_refused_and_zero_means_all() {
        assert_eq!([16, 17, 1 << 31].map(Libraries::from_bits), [None; 3]);
        let hip = Libraries::HIP_RUNTIME | Libraries::HIP_COMPILER;
        assert_eq!(Libraries::from_bits(6), Some(hip));
        assert!(hip.includes(Libraries::HIP_COMPILER) && !hip.includes(Libraries::HSA));
        assert!((Libraries::ALL | Libraries::HSA).includes(Libraries::ROCTX));
    }
}
