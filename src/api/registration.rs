//! Callbacks that get each library's table of functions as it appears.

use std::ffi::c_void;
use std::ops::BitOr;

use hsa_sys::HsaApiTable;

use super::{ConfigurationLocked, Fuse, Registry};

/// A set of libraries. The empty set stands for all of them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Libraries(pub(super) u32);

impl Libraries {
    /// Every library, those that later releases add included.
    pub const ALL: Self = Self(0);
    /// The HSA runtime: one table, an `HsaApiTable`.
    pub const HSA: Self = Self(1);
    /// The HIP runtime: one table, a `HipDispatchTable`.
    pub const HIP_RUNTIME: Self = Self(2);
    /// The calls that HIP's compiler generates: one table, a `HipCompilerDispatchTable`.
    pub const HIP_COMPILER: Self = Self(4);
    /// roctx: its core, control and name tables.
    pub const ROCTX: Self = Self(8);
    /// The preload library's table for HIP functions that HIP's own tables lack.
    #[cfg(feature = "api-calls")]
    pub(super) const HIP_OTHER: Self = Self(1 << 31);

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
    /// The one library that they belong to.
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

#[cfg(feature = "api-calls")]
mod entries {
    use std::ffi::c_void;
    use std::sync::atomic::AtomicPtr;
    use std::sync::atomic::Ordering::{Acquire, Release};

    use aqltap_apis::{Function, Table};
    use hsa_sys::ApiTableVersion;
    use hsa_sys::layout::Layout;

    use super::{ApiTables, Libraries};

    impl ApiTables<'_> {
        /// What `function`'s entry holds, in whatever release; `None` if these tables lack it.
        pub fn get(&self, function: &Function) -> Option<*mut c_void> {
            // Acquire: pairs with the store in `set`, by another tool.
            Some(self.entry(function)?.load(Acquire)).filter(|address| !address.is_null())
        }

        /// Sends the program's calls to `replacement`. Returns whether the tables have the entry.
        /// Calls may arrive at once, so first keep what [`Self::get`] gives, to call next.
        ///
        /// # Safety
        /// `replacement` has `function`'s signature and contract, and is never unloaded.
        pub unsafe fn set(&self, function: &Function, replacement: *mut c_void) -> bool {
            // Release: pairs with the load by which a call goes through the entry.
            self.entry(function)
                .map(|entry| entry.store(replacement, Release))
                .is_some()
        }

        fn entry(&self, function: &Function) -> Option<&AtomicPtr<c_void>> {
            let (table, slot) = function.place();
            let (library, which) = match table {
                Table::HsaCore | Table::HsaAmd => (Libraries::HSA, 0),
                Table::HipRuntime => (Libraries::HIP_RUNTIME, 0),
                Table::HipCompiler => (Libraries::HIP_COMPILER, 0),
                Table::HipOther => (Libraries::HIP_OTHER, 0),
                Table::RoctxCore => (Libraries::ROCTX, 0),
                Table::RoctxControl => (Libraries::ROCTX, 1),
                Table::RoctxName => (Libraries::ROCTX, 2),
            };
            let base = *self
                .tables
                .get(which)
                .filter(|base| library == self.library && !base.is_null())?;
            // SAFETY: each table begins with its size, and the entry is checked to lie within it.
            // HSA's root table is offered only once it is known to have its first two.
            unsafe {
                let (base, offset) = if let Some(root) = self.hsa() {
                    let is_core = table == Table::HsaCore;
                    let base: *mut c_void = if is_core {
                        (*root).core_.cast()
                    } else {
                        (*root).amd_ext_.cast()
                    };
                    let version = base.cast::<ApiTableVersion>().read();
                    let layout = if is_core {
                        Layout::core(version)
                    } else {
                        Layout::amd(version)
                    };
                    (base, layout.ok()?.offset_of(slot)?)
                } else {
                    let offset = (1 + slot) * size_of::<usize>();
                    (offset + size_of::<usize>() <= base.cast::<usize>().read())
                        .then_some((base, offset))?
                };
                Some(AtomicPtr::from_ptr(base.byte_add(offset).cast()))
            }
        }
    }
}

struct Registration {
    libraries: Libraries,
    callback: Box<dyn Fn(&ApiTables<'_>) + Send + Sync>,
    fuse: Fuse,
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
    REGISTRATIONS.push(Registration {
        libraries,
        callback: Box::new(callback),
        fuse: Fuse::default(),
    })
}

pub(super) fn deliver(tables: &ApiTables<'_>) {
    if Libraries::from_bits(tables.library.0).is_some() {
        for registration in REGISTRATIONS
            .all()
            .iter()
            .filter(|r| r.libraries.includes(tables.library))
        {
            registration.fuse.run("a table-registration callback", || {
                (registration.callback)(tables)
            });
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
