//! Telling ROCm's releases apart. The runtime's table of AMD functions grows with each, and gives its
//! size in bytes as its minor version.

use super::tables::Tables;

/// A release of ROCm, as the size of its AMD table. A later release compares as greater or equal.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Release(u32);

impl Release {
    pub(crate) const ROCM_6_2: Self = Self(576);
    pub(crate) const ROCM_7_0: Self = Self(608);
    pub(crate) const ROCM_7_2: Self = Self(624);
    /// The newest release whose entries we know.
    pub(crate) const NEWEST_KNOWN: Self = Self(16 + 93 * 8);
}

impl Tables {
    pub(crate) fn release(&self) -> Release {
        Release(self.amd.version.minor_id)
    }

    pub(crate) fn is_rocm_5(&self) -> bool {
        const AMD_MAJOR_OF_ROCM_5: u32 = 1;
        self.amd.version.major_id == AMD_MAJOR_OF_ROCM_5
    }
}
