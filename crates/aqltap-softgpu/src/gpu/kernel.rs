//! Tells what a kernel is from its descriptor and its name, once for each load.

use std::collections::HashMap;
use std::hash::{BuildHasherDefault, Hasher};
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
    /// Nothing, but it takes time.
    Opaque,
    SpinNs,
    WaitWord,
    AddWord,
    MeetWord,
    StoreOrder,
    StoreSignal,
    Blit(Blit),
}

const NAMED_MODELS: [(&str, Model); 6] = [
    ("spin_ns", Model::SpinNs),
    ("wait_word", Model::WaitWord),
    ("add_word", Model::AddWord),
    ("meet_word", Model::MeetWord),
    ("store_order", Model::StoreOrder),
    ("store_signal", Model::StoreSignal),
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Owner {
    /// ROCr, which runs its kernels on queues of its own.
    Runtime,
    /// HIP or OpenCL, which run theirs on the application's queues.
    Language,
    Application,
}

pub struct Kernel {
    pub name: Arc<str>,
    pub model: Model,
    pub owner: Owner,
    pub wave32: bool,
    /// The cost of a work-item, from 1 to 8. It comes from the name, so that kernels differ.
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
                    Blit::of_language(view, name, &symbol.object)?.map(Model::Blit),
                    Owner::Language,
                ),
                None => {
                    let named = NAMED_MODELS
                        .iter()
                        .find(|(word, _)| symbol.name.contains(word));
                    (named.map(|named| named.1), Owner::Application)
                }
            };
            (symbol.name, model.unwrap_or(Model::Opaque), owner)
        } else {
            (String::new(), Model::Opaque, Owner::Application)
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

/// Hashes one address with one multiplication.
#[derive(Default)]
struct AddressHasher(u64);

impl Hasher for AddressHasher {
    fn write(&mut self, bytes: &[u8]) {
        bytes.iter().for_each(|&byte| self.write_u64(byte.into()));
    }

    fn write_u64(&mut self, word: u64) {
        self.0 = (self.0 ^ word)
            .wrapping_mul(0x9e37_79b9_7f4a_7c15)
            .rotate_left(26);
    }

    fn finish(&self) -> u64 {
        self.0
    }
}

/// The kernels seen since code was last loaded or unmapped, by address.
#[derive(Default)]
pub struct Kernels(HashMap<u64, Kernel, BuildHasherDefault<AddressHasher>>);

impl Kernels {
    #[inline]
    pub fn get(&mut self, view: View<'_>, address: u64) -> Result<&Kernel, Violation> {
        use std::collections::hash_map::Entry;
        // Another GPU may have put it in the cache.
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
