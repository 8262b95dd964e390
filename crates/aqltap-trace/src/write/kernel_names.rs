//! Saves room on the names of kernels in a trace with a size limit.

use crate::format::definition::Definition;
use crate::format::header::FileLayout;
use crate::model::Kernel;
use std::collections::BTreeMap;

/// About how many bytes a kernel's definition has besides its name.
const OTHER_FIELDS: usize = 40;

/// The names that a trace has been given.
pub struct KernelNames {
    /// A longer name would leave no room for other definitions, so it is cut. A name that this many
    /// bytes have followed may be gone from the file, so it is written out again.
    longest: usize,
    /// About how many bytes of kernels have been defined.
    written: usize,
    /// For each name, the kernel whose definition holds it, and `written` after its last use.
    holders: BTreeMap<Vec<u8>, (u32, usize)>,
}

impl KernelNames {
    /// `None` for a file without a size limit, in which every kernel has its whole name.
    pub fn of(layout: &FileLayout) -> Option<Self> {
        layout.cell_layout.map(|_| Self {
            longest: layout.room_for_definitions() / 4 * 3,
            written: 0,
            holders: BTreeMap::new(),
        })
    }

    /// Has `write` define `kernel`. A code object that is loaded again does not repeat its names.
    pub fn define(&mut self, kernel: &Kernel, write: impl FnOnce(&Definition<'_>)) {
        let mut kernel = kernel.clone();
        if kernel.name.len() > self.longest {
            kernel.name.truncate(self.longest);
            kernel.name.extend_from_slice(b"...");
        }
        self.written += OTHER_FIELDS;
        let holder = match self.holders.get(&kernel.name) {
            Some(&(holder, used)) if holder != kernel.id && self.written - used < self.longest => {
                write(&Definition::Namesake(&kernel, holder));
                holder
            }
            _ => {
                write(&Definition::Kernel(&kernel));
                self.written += kernel.name.len();
                kernel.id
            }
        };
        self.holders.insert(kernel.name, (holder, self.written));
    }
}
