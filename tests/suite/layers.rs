//! The library's layers. A module may name only its own layer and earlier ones.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};

use proc_macro2::{Delimiter, TokenStream, TokenTree};

/// From the bottom up. The command, in `bin`, is a crate of its own above all of them.
const LAYERS: [&str; 16] = [
    "os",
    "aql",
    "link",
    "options",
    "trace",
    "stacks",
    "hsa",
    "intercept",
    "timing",
    "faults",
    "queue",
    "api",
    "guest",
    "hooks",
    "stock",
    "testing",
];

fn source_folder() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("src")
}

fn files_under(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).unwrap().map(|it| it.unwrap().path());
    let expand = |path: PathBuf| match path.is_dir() {
        true => files_under(&path),
        false => vec![path],
    };
    entries.flat_map(expand).collect()
}

fn is_word(token: &TokenTree, word: &str) -> bool {
    matches!(token, TokenTree::Ident(ident) if ident == word)
}

/// The tokens after a leading `::`.
fn after_separator(tokens: &[TokenTree]) -> Option<&[TokenTree]> {
    let is_colon = |token: &TokenTree| matches!(token, TokenTree::Punct(it) if it.as_char() == ':');
    let (separator, rest) = tokens.split_at_checked(2)?;
    separator.iter().all(is_colon).then_some(rest)
}

/// Adds the names at the crate's root that a path leads to. The path starts `depth` modules below
/// the root. It may fork, as in `{a, b::c}`, and may go up with `super`.
fn follow(path: &[TokenTree], depth: usize, names: &mut Vec<String>) {
    let rest = path.get(1..).and_then(after_separator).unwrap_or_default();
    match path.first() {
        Some(TokenTree::Group(fork)) => {
            let tokens = Vec::from_iter(fork.stream());
            let is_comma =
                |it: &TokenTree| matches!(it, TokenTree::Punct(it) if it.as_char() == ',');
            for branch in tokens.split(is_comma) {
                follow(branch, depth, names);
            }
        }
        Some(word) if is_word(word, "super") => follow(rest, depth - 1, names),
        Some(word) if is_word(word, "internal") && depth == 0 => follow(rest, 0, names),
        Some(name) if depth == 0 => names.push(name.to_string()),
        _ => {}
    }
}

/// Every name at the crate's root that `code`, a module `depth` levels below it, refers to. That
/// takes in imports, paths in expressions and the bodies of macros, but no comment or string.
fn root_names(code: TokenStream, depth: usize) -> Vec<String> {
    let (tokens, mut names) = (Vec::from_iter(code), Vec::new());
    for (at, token) in tokens.iter().enumerate() {
        let before = |count: usize| at.checked_sub(count).map(|at| &tokens[at..]);
        let continues_a_path = before(2).and_then(after_separator).is_some();
        match token {
            TokenTree::Group(group)
                if !continues_a_path || group.delimiter() != Delimiter::Brace =>
            {
                let is_module = before(2).is_some_and(|tokens| is_word(&tokens[0], "mod"));
                names.extend(root_names(group.stream(), depth + usize::from(is_module)));
            }
            _ if is_word(token, "crate") => {
                follow(
                    after_separator(&tokens[at + 1..]).unwrap_or_default(),
                    0,
                    &mut names,
                );
            }
            _ if is_word(token, "super") && !continues_a_path => {
                follow(&tokens[at..], depth, &mut names)
            }
            _ => {}
        }
    }
    names
}

/// The layer of each name at the crate's root: the layers themselves, and what `lib.rs` re-exports.
fn layer_of_names() -> HashMap<String, usize> {
    let mut layers: HashMap<_, _> = LAYERS.map(String::from).into_iter().zip(0..).collect();
    layers.insert("export_tool".into(), layers["hooks"]);
    let lib = fs::read_to_string(source_folder().join("lib.rs")).unwrap();
    for export in lib.split("pub use ").skip(1) {
        let path = export
            .split(';')
            .next()
            .unwrap()
            .trim_start_matches("crate::");
        let (first, last) = (path.split("::").next(), path.rsplit("::").next());
        if let Some(&layer) = layers.get(first.unwrap()) {
            let names = last
                .unwrap()
                .split(|c: char| !c.is_alphanumeric() && c != '_');
            layers.extend(names.map(|name| (name.into(), layer)));
        }
    }
    layers
}

/// The names in `code` that belong to a later layer than the file at `path`, or to no known layer.
fn later_names(path: &Path, code: &str) -> Vec<String> {
    let layers = layer_of_names();
    let own = layers[path.iter().next().unwrap().to_str().unwrap()];
    let depth = path.iter().count() - usize::from(path.ends_with("mod.rs"));
    let mut names = root_names(code.parse().unwrap(), depth);
    names.retain(|name| layers.get(name).is_none_or(|&layer| layer > own));
    names
}

#[test]
fn no_module_names_a_later_layer() {
    let (folder, mut faults) = (source_folder(), Vec::new());
    for file in LAYERS
        .iter()
        .flat_map(|layer| files_under(&folder.join(layer)))
    {
        let path = file.strip_prefix(&folder).unwrap();
        let names = later_names(path, &fs::read_to_string(&file).unwrap());
        faults.extend(
            names
                .iter()
                .map(|name| format!("{} names {name}", path.display())),
        );
    }
    assert_eq!(faults, [""; 0]);
}

#[test]
fn the_library_has_no_code_outside_its_layers() {
    let entries = fs::read_dir(source_folder()).unwrap();
    let mut others = Vec::from_iter(entries.map(|entry| entry.unwrap().file_name()));
    others.retain(|name| !LAYERS.iter().any(|layer| name == layer));
    others.sort();
    assert_eq!(others, ["bin", "lib.rs"]);
}

#[test]
fn a_later_layer_is_found_however_it_is_named() {
    for (code, expected) in [
        ("use crate::queue::Proxies;", "queue"),
        ("use crate::{os::{Span, Nanos}, hooks::life};", "hooks"),
        ("use crate::{Kernel, Gate};", "Gate"),
        ("use super::super::timing;", "timing"),
        ("use super::{agents, super::api};", "api"),
        ("mod tests { use super::super::super::stock; }", "stock"),
        ("fn f() { g(crate::Stack::new()) }", "Stack"),
        (
            "macro_rules! m { () => { $crate::internal::on_load } }",
            "on_load",
        ),
        ("use crate::*;", "*"),
    ] {
        assert_eq!(
            later_names(Path::new("hsa/queue.rs"), code),
            [expected],
            "{code}"
        );
    }
    let sound = "/// See [`crate::Gate`].\npub(crate) use {super::agents, crate::trace::Label};";
    assert_eq!(later_names(Path::new("hsa/queue.rs"), sound), [""; 0]);
}
