//! What the newest packaged HIP headers add to the installed ones.
//!
//! Those headers are in a Debian suite that keeps changing. So they are read only on request, into a
//! committed file, and every other run of the generator reads that file.

use std::path::Path;

use anyhow::{Result, ensure};
use clang::{Clang, Index};
use serde::{Deserialize, Serialize};

use super::parse::{Declaration, Headers, Ty};
use super::{COPYRIGHT, INPUTS, RENAMINGS, input, installed_hip, lines};
use crate::GeneratedFile;

const FILE: &str = "newest_hip.txt";

/// One line of the file.
#[derive(Serialize, Deserialize)]
enum Addition {
    Function(String, Declaration),
    /// A new enum, or the new constants of an old one.
    Constants(String, Vec<(String, u32)>),
    Struct(String, Vec<(String, Ty)>),
}

/// Adds what the file lists to the installed headers' declarations.
pub(super) fn add(root: &Path, hip: &mut Headers) -> Result<()> {
    for line in lines(&input(root, FILE)?) {
        match serde_json::from_str(line)? {
            Addition::Function(name, it) => _ = hip.functions.insert(name, it),
            Addition::Constants(name, new) => hip.enums.entry(name).or_default().extend(new),
            Addition::Struct(name, fields) => _ = hip.structs.insert(name, fields),
        }
    }
    Ok(())
}

/// Makes the file from the headers under `prefix`. A function that is declared already keeps its
/// declaration, since tools name its parameters; it must be passed its arguments in the same way.
pub fn read(root: &Path, prefix: &Path) -> Result<GeneratedFile> {
    let clang = Clang::new().map_err(anyhow::Error::msg)?;
    let index = Index::new(&clang, false, false);
    let (old, folder) = (installed_hip(&index, root)?, prefix.join("include"));
    let flags = [
        "-D__HIP_PLATFORM_AMD__".into(),
        format!("-I{}", folder.display()),
    ];
    let new = Headers::parse(&index, &folder.join("hip/hip_runtime_api.h"), &flags)?;

    let (mut additions, mut changed) = (Vec::new(), Vec::new());
    for (name, declaration) in new.functions {
        let base = RENAMINGS
            .iter()
            .find_map(|ending| name.strip_suffix(ending));
        match (old.functions.get(&name)).or_else(|| old.functions.get(base?)) {
            Some(known) if known.abi() != declaration.abi() => changed.push(name),
            Some(_) => {}
            None => additions.push(Addition::Function(name, declaration)),
        }
    }
    ensure!(
        changed.is_empty(),
        "one wrapper cannot serve every release of {changed:?}"
    );
    for (name, mut constants) in new.enums {
        // A number that has a name keeps it, so that no release's number is shown under a wrong one.
        let known = old.enums.get(&name).map_or(&[][..], Vec::as_slice);
        constants.retain(|new| known.iter().all(|old| old.0 != new.0 && old.1 != new.1));
        if !constants.is_empty() {
            additions.push(Addition::Constants(name, constants));
        }
    }
    let structs = new
        .structs
        .into_iter()
        .filter(|it| !old.structs.contains_key(&it.0));
    additions.extend(structs.map(|(name, fields)| Addition::Struct(name, fields)));

    let mut text = format!(
        "# Generated from HIP's newest headers by `cargo xtask generate --newest-hip`. Do not edit.\n# {COPYRIGHT}\n"
    );
    for addition in &additions {
        text += &(serde_json::to_string(addition)? + "\n");
    }
    Ok(GeneratedFile::new(format!("{INPUTS}/{FILE}"), text))
}
