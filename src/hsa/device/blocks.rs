//! Blocks of host memory that every GPU reads and writes coherently, for a kernel's arguments and
//! for copies to pass through. They are reused, because getting such memory takes system calls.

use std::collections::HashMap;
use std::sync::Mutex;
use std::{io, mem, ptr};

use super::attempt;
use crate::hsa::Gpu;
use crate::hsa::memory::ring_region;
use crate::hsa::tables::next;
use crate::os::Unpoison;

/// The size of the smallest block. A block is aligned to its size, or to a page.
const SMALLEST: usize = 256;
/// The least that is allocated at a time.
const SLAB: usize = 64 << 10;

#[derive(Default)]
pub(super) struct Blocks(Mutex<Pool>);

#[derive(Default)]
struct Pool {
    /// The addresses of the unused blocks of each size.
    spare: HashMap<usize, Vec<u64>>,
    slabs: Vec<u64>,
    in_use: usize,
}

fn size_for(bytes: usize) -> usize {
    bytes.next_power_of_two().max(SMALLEST)
}

impl Blocks {
    /// The address of a block of at least `bytes`.
    pub(super) fn take(&self, gpu: &Gpu, bytes: usize) -> io::Result<u64> {
        let size = size_for(bytes);
        loop {
            let mut pool = self.0.lock().unpoison();
            if let Some(block) = pool.spare.entry(size).or_default().pop() {
                pool.in_use += 1;
                return Ok(block);
            }
            // The lock is not held over a call to the runtime, which may run another tool's code.
            drop(pool);
            let region = ring_region(gpu)
                .ok_or_else(|| io::Error::other("the runtime has no memory for arguments"))?;
            let (length, mut slab) = (size.max(SLAB), ptr::null_mut());
            // SAFETY: the region is the runtime's, and `slab` takes the result.
            let status = unsafe { next!(core.hsa_memory_allocate_fn(region, length, &mut slab)) };
            attempt("allocate host memory", status)?;
            let slab = slab.expose_provenance() as u64;
            let mut pool = self.0.lock().unpoison();
            pool.slabs.push(slab);
            let blocks = (slab..slab + length as u64).step_by(size);
            pool.spare.entry(size).or_default().extend(blocks);
        }
    }

    /// Takes back a block that was asked for with this many `bytes`.
    pub(super) fn give_back(&self, block: u64, bytes: usize) {
        let mut pool = self.0.lock().unpoison();
        pool.spare.entry(size_for(bytes)).or_default().push(block);
        pool.in_use -= 1;
    }

    /// Frees the memory, unless a GPU may still be using some. Returns whether it did.
    pub(super) fn free_if_unused(&self) -> bool {
        let mut pool = self.0.lock().unpoison();
        let is_unused = pool.in_use == 0;
        if is_unused {
            let slabs = mem::take(&mut *pool).slabs;
            drop(pool);
            for slab in slabs {
                let slab = ptr::with_exposed_provenance_mut(slab as usize);
                // SAFETY: the slab is ours, and none of its blocks is in use or can be found again.
                unsafe { next!(core.hsa_memory_free_fn(slab)) };
            }
        }
        is_unused
    }
}
