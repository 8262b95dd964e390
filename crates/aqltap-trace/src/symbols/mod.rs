//! Turns the addresses in stacks into functions, files and lines, outside the traced program.
//!
//! The launcher does that when a process ends, and adds the result to its trace. For any other
//! trace, each reader does it, from the binaries that it can find.

mod debug_file;
mod look_up;
mod store;

pub(crate) use store::Symbolizer;

use crate::model::{Binary, Place, Source, Stacks, Symbol};
use crate::os::Unpoison;
use std::collections::{BTreeMap, HashMap};
use std::fs::File;
use std::sync::{Arc, LazyLock, Mutex};

/// The open files that a process has handed to its launcher.
pub(crate) type OpenFiles = HashMap<Binary, Arc<File>>;

/// The symbols that have been found, by binary and address. The processes of a job mostly share them.
type Found = HashMap<Binary, HashMap<u64, Vec<Symbol>>>;
static FOUND: LazyLock<Mutex<Found>> = LazyLock::new(Mutex::default);
/// When [`FOUND`] has this many binaries, it starts afresh.
const MOST_BINARIES: usize = 1024;

/// Looks up the addresses of `stacks` that have no symbols yet. Returns those that now have.
pub(crate) fn resolve(stacks: &mut Stacks, open: &OpenFiles) -> Vec<Place> {
    let mut wanted = BTreeMap::<u32, Vec<u64>>::new();
    let mut places = std::mem::take(&mut stacks.unresolved);
    places.sort_unstable();
    places.dedup();
    places.retain(|place| !stacks.symbols.contains_key(place));
    for place in &places {
        wanted.entry(place.source).or_default().push(place.at);
    }
    for (source, addresses) in wanted {
        let Some(Source::Binary(binary)) = stacks.sources.get(&source) else {
            continue;
        };
        let mut found = FOUND.lock().unpoison();
        if found.len() >= MOST_BINARIES {
            found.clear();
        }
        let known = found.entry(binary.clone()).or_default();
        let new = addresses.iter().filter(|at| !known.contains_key(at));
        let new = Vec::from_iter(new.copied());
        if !new.is_empty() {
            let symbols = look_up::symbols(binary, open.get(binary).map(Arc::as_ref), &new);
            known.extend(new.into_iter().zip(symbols.unwrap_or_default()));
        }
        for at in addresses {
            let symbols = known.get(&at).cloned();
            (stacks.symbols).extend(symbols.map(|symbols| (Place { source, at }, symbols)));
        }
    }
    places.retain(|place| stacks.symbols.contains_key(place));
    places
}
