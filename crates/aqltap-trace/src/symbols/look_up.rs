//! Reads what one binary's debug information and symbol tables say of some addresses.

use super::debug_file::Elf;
use crate::model::{Binary, Symbol};
use crate::names;
use addr2line::Loader;
use object::{Object, ObjectSymbol, SymbolKind};
use std::fs::File;

/// The functions at each of the sorted `addresses`, innermost first. It is `None` if neither the
/// binary nor its debug file can be found.
pub fn symbols(
    binary: &Binary,
    open: Option<&File>,
    addresses: &[u64],
) -> Option<Vec<Vec<Symbol>>> {
    let own = Elf::of(binary, open);
    let debug = match &own {
        Some(own) if own.has_debug_information() => None,
        _ => Elf::debug_file_of(binary, own.as_ref()),
    };
    let best = debug.as_ref().or(own.as_ref())?;
    let loader = Loader::new_with_sup(&best.path, best.supplement()).ok();
    let mut functions = vec![None; addresses.len()];
    for elf in debug.iter().chain(&own) {
        name_from_tables(elf, addresses, &mut functions);
    }
    let at = |(&address, function): (&u64, Option<&[u8]>)| {
        let inlined = loader.as_ref().map(|loader| inlined(loader, address));
        let mut symbols = inlined.unwrap_or_default();
        // The symbol table has the outermost function's full name, which line tables alone lack.
        match (symbols.last_mut(), function.map(names::function)) {
            (Some(outermost), Some(function)) => outermost.function = function,
            (None, Some(function)) => symbols.push(Symbol {
                function,
                ..Symbol::default()
            }),
            (_, None) => {}
        }
        symbols
    };
    Some(addresses.iter().zip(functions).map(at).collect())
}

/// Names the function that holds each address. In a stripped library, the nearest symbol is mostly
/// another function's, so one counts only if its size reaches the address.
fn name_from_tables<'a>(elf: &'a Elf, addresses: &[u64], functions: &mut [Option<&'a [u8]>]) {
    let Some(parsed) = elf.parsed() else { return };
    let symbols = parsed.dynamic_symbols().chain(parsed.symbols());
    for symbol in symbols.filter(|symbol| symbol.kind() == SymbolKind::Text) {
        let span = [0, symbol.size()].map(|offset| symbol.address().saturating_add(offset));
        let [first, end] = span.map(|bound| addresses.partition_point(|&at| at < bound));
        for function in &mut functions[first..end] {
            *function = function.or(symbol.name_bytes().ok());
        }
    }
}

fn inlined(loader: &Loader, address: u64) -> Vec<Symbol> {
    let Ok(mut frames) = loader.find_frames(address) else {
        return Vec::new();
    };
    let frames = std::iter::from_fn(|| frames.next().ok().flatten());
    let symbols = frames.map(|frame| {
        let name = frame.function.as_ref().and_then(|it| it.raw_name().ok());
        let (file, line) = frame.location.map_or((None, None), |at| (at.file, at.line));
        Symbol {
            function: name.map_or_else(String::new, |name| names::function(name.as_bytes())),
            file: file.unwrap_or_default().into(),
            line: line.unwrap_or(0),
        }
    });
    symbols.collect()
}
