//! Where each release keeps each entry of its API tables.
//!
//! A table is an [`ApiTableVersion`], whose `minor_id` is the table's size in bytes, and then
//! function pointers. The core table has only ever been appended to. The AMD table had entries
//! inserted twice within major version 1, so only its size tells those layouts apart.

use core::fmt;

use crate::ApiTableVersion;

const HEADER: usize = size_of::<ApiTableVersion>();

/// The indices of the two entries for copy engines that ROCm 5.6 inserted into the middle of the
/// AMD table.
const COPY_ENGINE: core::ops::Range<usize> = 16..18;
/// The indices of the three entries for streaming performance counters that ROCm 5.5 inserted into
/// the middle of the AMD table.
const STREAMING_COUNTERS: core::ops::Range<usize> = 49..52;

/// How the entries of one table of the running runtime relate to those that this crate declares.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Layout {
    entries: usize,
    /// The indices of the entries that this crate declares but that are missing from the middle of
    /// the runtime's table, so that later entries have moved up.
    lacks: &'static [core::ops::Range<usize>],
}

/// A table whose entries cannot be located.
#[derive(Clone, Copy, Debug)]
pub struct Unknown {
    table: &'static str,
    version: ApiTableVersion,
}

impl fmt::Display for Unknown {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let ApiTableVersion {
            major_id, minor_id, ..
        } = self.version;
        let table = self.table;
        write!(
            f,
            "the runtime's {table} table has an unknown layout (version {major_id}, {minor_id} bytes)"
        )
    }
}

impl core::error::Error for Unknown {}

impl Layout {
    fn new(version: ApiTableVersion, lacks: &'static [core::ops::Range<usize>]) -> Self {
        let entries = (version.minor_id as usize).saturating_sub(HEADER) / size_of::<usize>();
        Self { entries, lacks }
    }

    /// Checks that a root table with this header starts with the core and AMD tables.
    pub fn check_root(version: ApiTableVersion) -> Result<(), Unknown> {
        match version.major_id {
            1..=3 if Self::new(version, &[]).entries >= 2 => Ok(()),
            _ => Err(Unknown {
                table: "root",
                version,
            }),
        }
    }

    /// The layout of a core table with this header.
    pub fn core(version: ApiTableVersion) -> Result<Self, Unknown> {
        match version.major_id {
            1 | 2 => Ok(Self::new(version, &[])),
            _ => Err(Unknown {
                table: "core",
                version,
            }),
        }
    }

    /// The layout of an AMD extension table with this header.
    pub fn amd(version: ApiTableVersion) -> Result<Self, Unknown> {
        match (version.major_id, version.minor_id) {
            (1, 400) => Ok(Self::new(version, &[COPY_ENGINE, STREAMING_COUNTERS])),
            (1, 424) => Ok(Self::new(version, &[COPY_ENGINE])),
            (1, 456) | (2, _) => Ok(Self::new(version, &[])),
            _ => Err(Unknown {
                table: "AMD",
                version,
            }),
        }
    }

    /// The byte offset in the runtime's table of the entry that this crate declares at `index`, or
    /// `None` if that table lacks it. The entry lies wholly within the table.
    pub fn offset_of(&self, index: usize) -> Option<usize> {
        if self.lacks.iter().any(|gap| gap.contains(&index)) {
            return None;
        }
        let before = self.lacks.iter().filter(|gap| gap.end <= index);
        let actual = index - before.map(ExactSizeIterator::len).sum::<usize>();
        (actual < self.entries).then_some(HEADER + actual * size_of::<usize>())
    }
}

#[cfg(test)]
mod tests {
    use core::mem::offset_of;

    use super::*;
    use crate::AmdExtTable;

    fn version(major_id: u32, minor_id: u32) -> ApiTableVersion {
        ApiTableVersion {
            major_id,
            minor_id,
            ..Default::default()
        }
    }

    /// The index of the entry that lies `offset` bytes into its table.
    fn index_at(offset: usize) -> usize {
        (offset - HEADER) / size_of::<usize>()
    }

    /// The index at which ROCm 5.0, 5.5, 5.6 and 7.2 each keep the AMD table's entry that this
    /// crate declares at byte `offset`.
    fn places(offset: usize) -> [Option<usize>; 4] {
        [(1, 400), (1, 424), (1, 456), (2, 624)].map(|(major, size)| {
            let layout = Layout::amd(version(major, size)).unwrap();
            layout.offset_of(index_at(offset)).map(index_at)
        })
    }

    #[test]
    fn entries_are_found_on_both_sides_of_each_insertion() {
        macro_rules! places {
            ($entry:ident) => {
                places(offset_of!(AmdExtTable, $entry))
            };
        }
        assert_eq!(places!(hsa_amd_memory_async_copy_fn), [Some(15); 4]);
        assert_eq!(
            places!(hsa_amd_memory_async_copy_on_engine_fn),
            [None, None, Some(16), Some(16)]
        );
        assert_eq!(
            places!(hsa_amd_queue_intercept_create_fn),
            [35, 35, 37, 37].map(Some)
        );
        assert_eq!(
            places!(hsa_amd_spm_acquire_fn),
            [None, Some(47), Some(49), Some(49)]
        );
        assert_eq!(
            places!(hsa_amd_queue_cu_get_mask_fn),
            [47, 50, 52, 52].map(Some)
        );
        assert_eq!(
            places!(hsa_amd_queue_get_info_fn),
            [None, None, None, Some(68)]
        );
    }

    #[test]
    fn no_entry_lies_past_the_end_of_a_table() {
        for size in 0..700 {
            let layout = Layout::amd(version(2, size)).unwrap();
            let found = (0..100).filter_map(|index| layout.offset_of(index));
            assert!(found.clone().all(|offset| offset + 8 <= size as usize));
            assert_eq!(found.count(), layout.entries);
        }
    }

    #[test]
    fn unknown_tables_are_refused() {
        assert!(Layout::amd(version(1, 408)).is_err());
        assert!(Layout::amd(version(3, 584)).is_err());
        assert!(Layout::core(version(3, 1016)).is_err());
        assert!(Layout::check_root(version(4, 64)).is_err());
        assert!(Layout::check_root(version(3, 24)).is_err());
    }
}
