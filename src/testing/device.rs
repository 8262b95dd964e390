//! A rig's memory and code loader.

use std::collections::{BTreeMap, HashMap};
use std::io;
use std::sync::Mutex;

use super::kernels::{self, FakeKernel};
use crate::hsa::device::{Device, Purpose, unreadable};
use crate::hsa::{Buffer, CodeObject, Gpu};
use crate::os::Unpoison;

#[derive(Debug, Default)]
pub(super) struct FakeDevice {
    /// Each piece of memory by its address, and whether it is the program's.
    memory: Mutex<BTreeMap<u64, (Vec<u8>, bool)>>,
    /// The kernels in each file that a tool may load.
    pub files: Mutex<HashMap<Vec<u8>, Vec<FakeKernel>>>,
}

impl FakeDevice {
    pub(super) fn add(&self, contents: &[u8], is_programs: bool) -> u64 {
        let address = kernels::fresh_range(contents.len());
        (self.memory.lock().unpoison()).insert(address, (contents.into(), is_programs));
        address
    }

    /// Runs `work` on `bytes` bytes at `address`, if one piece of memory holds them.
    pub(super) fn with(
        &self,
        address: u64,
        bytes: usize,
        work: impl FnOnce(&mut [u8]),
    ) -> io::Result<()> {
        let mut memory = self.memory.lock().unpoison();
        let part = (memory.range_mut(..=address).next_back()).and_then(|(start, (piece, _))| {
            piece
                .get_mut((address - start) as usize..)?
                .get_mut(..bytes)
        });
        let part = part.or((bytes == 0).then_some(&mut []));
        part.map(work).ok_or_else(|| unreadable(address, bytes))
    }
}

impl Device for FakeDevice {
    fn buffer_at(&self, address: u64) -> Option<Buffer> {
        let memory = self.memory.lock().unpoison();
        let (&start, (piece, is_programs)) = memory.range(..=address).next_back()?;
        (*is_programs && address - start < piece.len() as u64).then_some(Buffer {
            address: start,
            bytes: piece.len(),
        })
    }

    fn read(&self, _: &Gpu, address: u64, into: &mut [u8]) -> io::Result<()> {
        self.with(address, into.len(), |part| into.copy_from_slice(part))
    }

    fn allocate(&self, _: &Gpu, _: Purpose, contents: &[u8]) -> io::Result<u64> {
        Ok(self.add(contents, false))
    }

    unsafe fn free(&self, _: Purpose, address: u64, _: usize) {
        self.memory.lock().unpoison().remove(&address);
    }

    unsafe fn load(&self, _: &Gpu, elf: &[u8]) -> io::Result<CodeObject> {
        let listed = self.files.lock().unpoison().get(elf).cloned();
        let listed = listed.ok_or_else(|| io::Error::other("the rig was offered no such code"))?;
        Ok(kernels::load(listed.into_iter().map(|it| it.code(elf))))
    }
}
