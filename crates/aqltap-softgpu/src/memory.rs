//! The GPUs' address space: which addresses each can reach, and where they are in this process.

use std::cell::Cell;
use std::collections::BTreeMap;
use std::fmt;
use std::sync::atomic::{AtomicU32, AtomicU64};

pub const PAGE: u64 = 4096;

/// A range of GPU addresses.
#[derive(Clone, Copy, Debug, Default)]
pub struct Mapping {
    pub start: u64,
    pub len: u64,
    /// The address at which this process reaches the range. It differs from the GPU address for
    /// pinned memory, and for device memory that the program cannot reach.
    pub host: u64,
    /// A bit for each GPU that may use the range.
    pub gpus: u32,
}

impl Mapping {
    fn serves(&self, gpu: u32, address: u64) -> bool {
        address.wrapping_sub(self.start) < self.len && self.gpus >> gpu & 1 != 0
    }
}

/// An access that would be a memory fault on hardware.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum BadAddress {
    Unmapped(u64),
    Misaligned(u64),
}

impl fmt::Display for BadAddress {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Unmapped(address) => write!(f, "{address:#x} is not mapped to this GPU"),
            Self::Misaligned(address) => write!(f, "{address:#x} is misaligned"),
        }
    }
}

const RECENT: usize = 256;

pub struct AddressSpace {
    mappings: BTreeMap<u64, Mapping>,
    /// A cache of recently used mappings, indexed by the low bits of an address's page number.
    recent: Box<[Cell<Mapping>; RECENT]>,
}

impl Default for AddressSpace {
    fn default() -> Self {
        Self {
            mappings: BTreeMap::new(),
            recent: Box::new(std::array::from_fn(|_| Cell::default())),
        }
    }
}

impl AddressSpace {
    /// Lets the GPUs in `mapping.gpus` use an address range, in addition to any GPUs that already
    /// may.
    ///
    /// # Safety
    /// The host range must stay readable and writable until it is unmapped from every GPU.
    pub unsafe fn map(&mut self, mapping: Mapping) {
        let entry = self.mappings.entry(mapping.start).or_insert(mapping);
        *entry = Mapping {
            gpus: entry.gpus | mapping.gpus,
            ..mapping
        };
    }

    /// Takes the range that begins at `start` away from `gpus`.
    pub fn unmap(&mut self, start: u64, gpus: u32) {
        if let Some(mapping) = self.mappings.get_mut(&start) {
            mapping.gpus &= !gpus;
            if mapping.gpus == 0 {
                self.mappings.remove(&start);
            }
            self.recent.fill(Cell::default());
        }
    }

    /// The host address of the range that begins at `start`.
    pub fn host_of(&self, start: u64) -> Option<u64> {
        Some(self.mappings.get(&start)?.host)
    }

    pub fn view(&self, gpu: u32) -> View<'_> {
        View { space: self, gpu }
    }
}

/// Memory as one GPU sees it. It borrows the address space, so nothing can be unmapped while a view
/// exists.
#[derive(Clone, Copy)]
pub struct View<'a> {
    space: &'a AddressSpace,
    gpu: u32,
}

impl<'a> View<'a> {
    #[inline]
    pub fn mapping(self, address: u64) -> Result<Mapping, BadAddress> {
        let recent = &self.space.recent[(address / PAGE) as usize % RECENT];
        if !recent.get().serves(self.gpu, address) {
            let below = self.space.mappings.range(..=address).next_back();
            match below {
                Some((_, mapping)) if mapping.serves(self.gpu, address) => recent.set(*mapping),
                _ => return Err(BadAddress::Unmapped(address)),
            }
        }
        Ok(recent.get())
    }

    /// Translates a GPU address to a host address. Also returns how many of the next `len` bytes
    /// lie in the same mapping.
    #[inline]
    fn run(self, address: u64, len: u64) -> Result<(*mut u8, u64), BadAddress> {
        let mapping = self.mapping(address)?;
        let offset = address - mapping.start;
        let host = (mapping.host + offset) as *mut u8;
        Ok((host, len.min(mapping.len - offset)))
    }

    /// The host address of an aligned object that lies within one mapping.
    #[inline]
    pub fn locate(self, address: u64, len: u64, align: u64) -> Result<*mut u8, BadAddress> {
        match self.run(address, len)? {
            _ if !address.is_multiple_of(align) => Err(BadAddress::Misaligned(address)),
            (host, run) if run == len => Ok(host),
            (_, run) => Err(BadAddress::Unmapped(address + run)),
        }
    }

    pub fn word32(self, address: u64) -> Result<&'a AtomicU32, BadAddress> {
        // SAFETY: `locate` has checked that the word is aligned and mapped, and nothing can be
        // unmapped while this view borrows the address space.
        Ok(unsafe { AtomicU32::from_ptr(self.locate(address, 4, 4)?.cast()) })
    }

    /// The `N` 64-bit words at a GPU address, which must be aligned to `align` bytes.
    #[inline]
    pub fn words<const N: usize>(
        self,
        address: u64,
        align: u64,
    ) -> Result<&'a [AtomicU64; N], BadAddress> {
        let host = self.locate(address, 8 * N as u64, align.max(8))?;
        // SAFETY: `locate` has checked that the words are aligned and mapped, and nothing can be
        // unmapped while this view borrows the address space.
        Ok(unsafe { &*host.cast() })
    }

    pub fn word64(self, address: u64) -> Result<&'a AtomicU64, BadAddress> {
        Ok(&self.words::<1>(address, 8)?[0])
    }

    /// Splits a range of GPU addresses at the borders between mappings, and calls `visit` with each
    /// piece's host address, its offset in the range, and its length.
    fn pieces(
        self,
        address: u64,
        len: u64,
        mut visit: impl FnMut(*mut u8, u64, usize) -> Result<(), BadAddress>,
    ) -> Result<(), BadAddress> {
        let mut done = 0;
        while done < len {
            let (host, run) = self.run(address.wrapping_add(done), len - done)?;
            visit(host, done, run as usize)?;
            done += run;
        }
        Ok(())
    }

    pub fn read_into(self, address: u64, bytes: &mut [u8]) -> Result<(), BadAddress> {
        self.pieces(address, bytes.len() as u64, |host, offset, len| {
            // SAFETY: the source piece of GPU memory is mapped, and `bytes` is as long as the whole
            // range, so it has room for the piece at its offset.
            unsafe { host.copy_to(bytes[offset as usize..].as_mut_ptr(), len) };
            Ok(())
        })
    }

    pub fn read<const N: usize>(self, address: u64) -> Result<[u8; N], BadAddress> {
        let mut bytes = [0; N];
        self.read_into(address, &mut bytes)?;
        Ok(bytes)
    }

    pub fn read32(self, address: u64) -> Result<u32, BadAddress> {
        self.read(address).map(u32::from_le_bytes)
    }

    pub fn read64(self, address: u64) -> Result<u64, BadAddress> {
        self.read(address).map(u64::from_le_bytes)
    }

    pub fn copy(self, from: u64, to: u64, len: u64) -> Result<(), BadAddress> {
        self.pieces(from, len, |source, offset, len| {
            self.pieces(
                to.wrapping_add(offset),
                len as u64,
                |target, within, len| {
                    // SAFETY: the source and target pieces of GPU memory are both mapped, and the
                    // target pieces together are exactly as long as the source piece. `copy_to`
                    // allows them to overlap.
                    unsafe { source.add(within as usize).copy_to(target, len) };
                    Ok(())
                },
            )
        })
    }

    /// Repeats `pattern`, which must not be empty, over `len` bytes.
    pub fn fill(self, to: u64, len: u64, pattern: &[u8]) -> Result<(), BadAddress> {
        let block_len = len.min(16 * PAGE) as usize;
        let block = pattern.repeat(block_len / pattern.len() + 2);
        self.pieces(to, len, |target, offset, len| {
            for done in (0..len).step_by(block_len) {
                let phase = (offset as usize + done) % pattern.len();
                let source = &block[phase..][..block_len.min(len - done)];
                // SAFETY: the target piece of GPU memory is mapped, and the bytes copied were cut
                // to the `len - done` that remain of it.
                unsafe { target.add(done).copy_from(source.as_ptr(), source.len()) };
            }
            Ok(())
        })
    }
}

#[cfg(test)]
impl AddressSpace {
    /// Maps fresh zeroed memory, which is never freed, at `start`.
    pub fn map_zeroed(&mut self, start: u64, len: u64, gpus: u32) {
        let host = vec![0u64; len as usize / 8].leak().as_mut_ptr() as u64;
        let mapping = Mapping {
            start,
            len,
            host,
            gpus,
        };
        // SAFETY: the host memory was leaked, so it stays readable and writable for ever.
        unsafe { self.map(mapping) };
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_gpu_reaches_only_what_is_mapped_to_it_now() {
        let mut space = AddressSpace::default();
        space.map_zeroed(PAGE, PAGE, 0b011);
        assert_eq!(space.view(1).read64(PAGE), Ok(0));
        assert_eq!(space.view(2).read64(PAGE), Err(BadAddress::Unmapped(PAGE)));
        assert_eq!(
            space.view(1).read64(2 * PAGE - 4),
            Err(BadAddress::Unmapped(2 * PAGE))
        );
        space.unmap(PAGE, 0b010);
        assert_eq!(space.view(0).read64(PAGE), Ok(0));
        assert_eq!(space.view(1).read64(PAGE), Err(BadAddress::Unmapped(PAGE)));
    }

    #[test]
    fn fills_and_copies_run_across_adjacent_mappings() {
        let mut space = AddressSpace::default();
        space.map_zeroed(PAGE, 40 * PAGE, 1);
        space.map_zeroed(41 * PAGE, 40 * PAGE, 1);
        space.map_zeroed(81 * PAGE, 80 * PAGE, 1);
        let (view, len) = (space.view(0), 60 * PAGE);
        view.fill(PAGE + 1, len, &[1, 2, 3]).unwrap();
        view.copy(PAGE, 70 * PAGE, len + 2).unwrap();
        let mut bytes = vec![9; len as usize + 2];
        view.read_into(70 * PAGE, &mut bytes).unwrap();
        assert!(bytes == [&[0][..], &[1, 2, 3].repeat(len as usize / 3), &[0]].concat());
    }
}
