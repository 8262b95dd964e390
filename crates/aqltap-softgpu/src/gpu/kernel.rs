//! Works out from a kernel's descriptor and name what running it should do. The result is cached
//! until code is loaded or unmapped.

use std::collections::btree_map::{BTreeMap, Entry};
use std::sync::Arc;

use super::blit::Blit;
use super::{Violation, bad, elf};
use crate::memory::View;

const ENTRY_OFFSET: u64 = 16;
const PROPERTIES: u64 = 56;
const WAVE32: u32 = 1 << 10;

/// What running a kernel does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Model {
    /// The kernel has no effect on memory, and only takes time.
    Opaque,
    SpinNs,
    WaitWord,
    AddWord,
    MeetWord,
    PokeWord,
    StoreOrder,
    StoreSignal,
    FillWords,
    CopyWords,
    Blit(Blit),
}

const NAMED_MODELS: [(&str, Model); 9] = [
    ("spin_ns", Model::SpinNs),
    ("wait_word", Model::WaitWord),
    ("add_word", Model::AddWord),
    ("meet_word", Model::MeetWord),
    ("poke_word", Model::PokeWord),
    ("store_order", Model::StoreOrder),
    ("store_signal", Model::StoreSignal),
    ("fill_words", Model::FillWords),
    ("copy_words", Model::CopyWords),
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Owner {
    /// The kernel is ROCr's, which runs its kernels on queues of its own.
    Runtime,
    /// The kernel is built into HIP or OpenCL, which run their kernels on the program's queues.
    HipOrOpenCl,
    Program,
}

pub struct Kernel {
    pub name: Arc<str>,
    pub model: Model,
    pub owner: Owner,
    pub wave32: bool,
    /// The modelled cost of one work-item, from 1 to 8. It is derived from the kernel's name, so
    /// that different kernels take different times.
    pub weight: u64,
}

impl Kernel {
    fn identify(view: View<'_>, address: u64) -> Result<Self, Violation> {
        view.locate(address, 64, 64).map_err(bad("kernel object"))?;
        let entry = view
            .read64(address + ENTRY_OFFSET)
            .map_err(bad("kernel object"))?;
        if entry == 0 {
            return Err(Violation::Dangling(format!(
                "bad kernel object: {address:#x} holds no kernel descriptor"
            )));
        }
        view.mapping(address.wrapping_add(entry))
            .map_err(bad("kernel entry point"))?;
        let (name, model, owner) = if let Some((name, blit)) = Blit::of_runtime(view, address) {
            (name.to_owned(), Model::Blit(blit), Owner::Runtime)
        } else if let Some(symbol) = elf::symbol_at(view, address) {
            let (model, owner) = match symbol.name.strip_prefix("__amd_rocclr_") {
                Some(name) => (
                    Blit::of_hip_or_opencl(view, name, &symbol.object)?.map(Model::Blit),
                    Owner::HipOrOpenCl,
                ),
                None => {
                    let named = NAMED_MODELS
                        .iter()
                        .find(|(word, _)| symbol.name.contains(word));
                    (named.map(|named| named.1), Owner::Program)
                }
            };
            (symbol.name, model.unwrap_or(Model::Opaque), owner)
        } else {
            (String::new(), Model::Opaque, Owner::Program)
        };
        Ok(Self {
            weight: 1 + name.bytes().map(u64::from).sum::<u64>() % 8,
            name: name.into(),
            model,
            owner,
            wave32: view
                .read32(address + PROPERTIES)
                .is_ok_and(|bits| bits & WAVE32 != 0),
        })
    }
}

/// The kernels seen since code was last loaded or unmapped, by address.
#[derive(Default)]
pub struct Kernels(BTreeMap<u64, Kernel>);

impl Kernels {
    #[inline]
    pub fn get(&mut self, view: View<'_>, address: u64) -> Result<&Kernel, Violation> {
        // The cache is shared by all GPUs, so finding a kernel there does not show that its address
        // is mapped to this GPU.
        view.mapping(address).map_err(bad("kernel object"))?;
        Ok(match self.0.entry(address) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(unknown) => unknown.insert(Kernel::identify(view, address)?),
        })
    }

    pub fn forget(&mut self) {
        self.0.clear();
    }
}
