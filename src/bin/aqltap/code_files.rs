//! What the commands that read code objects share.

use std::fs::{self, File};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use memmap2::Mmap;

/// Maps a file, since host libraries reach gigabytes of which little is read.
pub fn map_file(path: &Path) -> Result<Mmap> {
    let map = || {
        ensure!(fs::metadata(path)?.is_file(), "it is not a regular file");
        // SAFETY: nothing here writes to the file; outputs are renamed into place. As for any
        // linker or debugger, no other process may change it meanwhile.
        Ok(unsafe { Mmap::map(&File::open(path)?) }?)
    };
    map().with_context(|| format!("cannot read {}", path.display()))
}

/// Whether the `--target` options admit this target. One without features admits all its variants.
pub fn is_wanted(target_id: &str, wanted: &[String]) -> bool {
    let admits = |wanted: &String| {
        wanted
            .split(':')
            .all(|part| target_id.split(':').any(|own| own == part))
    };
    wanted.is_empty() || wanted.iter().any(admits)
}
