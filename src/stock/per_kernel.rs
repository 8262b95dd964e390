//! A cache of one value for each kernel, such as whether the kernel's name matches a pattern.

use std::sync::OnceLock;

use crate::Kernel;

/// The table has one block for each bit of a kernel's id.
const BLOCKS: usize = u32::BITS as usize;

/// A value for each kernel, made when it is first asked for. Reading one takes no lock.
pub(crate) struct PerKernel<T> {
    /// The values, indexed by kernel id. Block `n` holds those for the ids from 2^n up to but not
    /// including 2^(n+1), and is allocated when first needed. So the table grows without moving a
    /// value.
    blocks: [OnceLock<Box<[OnceLock<T>]>>; BLOCKS],
}

impl<T> PerKernel<T> {
    pub(crate) const fn new() -> Self {
        Self {
            blocks: [const { OnceLock::new() }; BLOCKS],
        }
    }

    /// The value for `kernel`. The first call for each kernel gets it from `make`.
    #[inline]
    pub(crate) fn get(&self, kernel: &Kernel, make: impl FnOnce() -> T) -> &T {
        let id = kernel.id().max(1) as usize;
        let first = 1 << id.ilog2();
        let block = self.blocks[id.ilog2() as usize]
            .get_or_init(|| (0..first).map(|_| OnceLock::new()).collect());
        block[id - first].get_or_init(make)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_kernel_has_its_own_value_made_once() {
        let (table, mut made) = (PerKernel::new(), 0);
        let kernels: Vec<_> = (0..100)
            .map(|_| Kernel::register(Default::default()))
            .collect();
        for kernel in kernels.iter().cycle().take(300) {
            let value = table.get(kernel, || {
                made += 1;
                kernel.id()
            });
            assert_eq!(*value, kernel.id());
        }
        assert_eq!(made, 100);
    }
}
