//! The syntax of `HSA_TOOLS_LIB`: paths separated by spaces, where double quotes or a backslash let
//! a path contain a space.

use std::ffi::{OsStr, OsString};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::path::{Path, PathBuf};

/// The libraries in `list`, as the runtime reads it. It splits at each space that is neither
/// between double quotes nor after a backslash.
pub fn split(list: &OsStr) -> Vec<PathBuf> {
    let (mut paths, mut quoted) = (vec![Vec::new()], false);
    let mut bytes = list.as_bytes().iter().copied();
    while let (Some(byte), Some(path)) = (bytes.next(), paths.last_mut()) {
        match byte {
            b'\\' => path.extend(bytes.next()),
            b'"' => quoted = !quoted,
            b' ' if !quoted => paths.push(Vec::new()),
            _ => path.push(byte),
        }
    }
    let paths = paths.into_iter().filter(|path| !path.is_empty());
    paths.map(|path| OsString::from_vec(path).into()).collect()
}

/// Builds a value for `HSA_TOOLS_LIB` that names the libraries at `paths`. Spaces, quotes and
/// backslashes in a path are escaped.
pub fn join(paths: impl IntoIterator<Item: AsRef<Path>>) -> OsString {
    let mut list = Vec::new();
    for path in paths {
        list.extend((!list.is_empty()).then_some(b' '));
        for &byte in path.as_ref().as_os_str().as_bytes() {
            list.extend(b" \"\\".contains(&byte).then_some(b'\\'));
            list.push(byte);
        }
    }
    OsString::from_vec(list)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_path_survives_whatever_characters_it_holds() {
        let paths = split(r#" a.so  "/b c/d.so" /x\ y/\"z\\.so"#.as_ref());
        assert_eq!(
            paths,
            ["a.so", "/b c/d.so", r#"/x y/"z\.so"#].map(Path::new)
        );
        assert_eq!(join(&paths), r#"a.so /b\ c/d.so /x\ y/\"z\\.so"#);
    }
}
