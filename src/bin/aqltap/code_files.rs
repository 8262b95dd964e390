//! What the commands that read code objects share.

use std::fs::{self, File};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use memmap2::Mmap;

/// Maps a file into memory instead of reading it, since host libraries reach gigabytes and only a
/// small part of one is needed.
pub fn map_file(path: &Path) -> Result<Mmap> {
    let map = || {
        ensure!(fs::metadata(path)?.is_file(), "it is not a regular file");
        // SAFETY: the mapped file must not change. This command never writes to an input, because
        // it renames its outputs into place. As with any linker or debugger, the user must keep
        // other processes from changing it meanwhile.
        Ok(unsafe { Mmap::map(&File::open(path)?) }?)
    };
    map().with_context(|| format!("cannot read {}", path.display()))
}

/// Whether the `--target` options select the code object whose target is `target_id`. An option
/// with no features, such as `gfx90a`, selects all variants, such as `gfx90a:xnack-`.
pub fn is_wanted(target_id: &str, wanted: &[String]) -> bool {
    let admits = |wanted: &String| {
        wanted
            .split(':')
            .all(|part| target_id.split(':').any(|own| own == part))
    };
    wanted.is_empty() || wanted.iter().any(admits)
}
