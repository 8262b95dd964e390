//! The lists `kernel_symbols` and `code_objects`, which scripts index by id.

use std::collections::BTreeMap;
use std::io::Write;

use anyhow::Result;
use rustc_hash::FxHashMap;
use serde_json::{Value, to_vec, to_writer};

use super::super::records::ExportedDispatch;
use super::super::symbols::{CodeObjects, Symbol};
use crate::gather::names::Naming;

/// The most places that the list leaves unused. A kernel whose id would need more gets the next
/// free id, so that a wild id cannot fill the disk.
const MAX_UNUSED: usize = 1 << 20;

pub struct SymbolList {
    naming: Naming,
    /// The place in the list of each kernel of the current process, by its exported id.
    places: FxHashMap<u32, u32>,
    symbols: BTreeMap<u32, Symbol>,
    numbering: CodeObjects,
    code_objects: Vec<Value>,
}

impl SymbolList {
    pub fn new(naming: Naming) -> Self {
        Self {
            naming,
            places: FxHashMap::default(),
            symbols: BTreeMap::new(),
            numbering: CodeObjects::default(),
            code_objects: vec![CodeObjects::unused()],
        }
    }

    pub fn next_process(&mut self) {
        self.places.clear();
        self.numbering.next_process();
    }

    /// Returns the place of a dispatch's kernel in the list, and adds the kernel if it is new.
    pub fn place(&mut self, row: &ExportedDispatch<'_>) -> u32 {
        let id = row.dispatch.kernel;
        *self.places.entry(id).or_insert_with(|| {
            let is_near = id as usize <= self.symbols.len() + MAX_UNUSED;
            let place = match is_near && !self.symbols.contains_key(&id) {
                true => id,
                false => self.symbols.keys().next_back().map_or(1, |last| last + 1),
            };
            let (code_object, new) = self.numbering.on(row.device);
            self.code_objects.extend(new);
            let symbol = Symbol::of(row, self.naming, place, code_object);
            self.symbols.insert(place, symbol);
            place
        })
    }

    /// Writes both lists, as two members of an object.
    pub fn write(&self, file: &mut impl Write) -> Result<()> {
        file.write_all(br#""code_objects":"#)?;
        to_writer(&mut *file, &self.code_objects)?;
        file.write_all(b",\n\"kernel_symbols\":[")?;
        let unused = to_vec(&Symbol::default())?;
        for place in 0..=self.symbols.keys().next_back().copied().unwrap_or(0) {
            file.write_all(if place == 0 { b"\n" } else { b",\n" })?;
            match self.symbols.get(&place) {
                Some(symbol) => to_writer(&mut *file, symbol)?,
                None => file.write_all(&unused)?,
            }
        }
        Ok(file.write_all(b"]")?)
    }
}
