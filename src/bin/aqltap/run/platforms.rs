//! Naming a library in `LD_PRELOAD` so that only the programs that can load it do.
//!
//! Every child of the traced program inherits that variable. Our libraries need a 64-bit glibc: a
//! child that is linked with musl could not start, and a 32-bit one would print a complaint. So the
//! library's path is given a folder `$PLATFORM`, which glibc replaces with the kind of processor.
//!
//! | The child has | That folder |
//! |---|---|
//! | a 64-bit glibc | is a link to the library's own |
//! | a 32-bit glibc | holds an empty library of the same name |
//! | musl | does not exist, because musl replaces nothing. It skips a missing file in silence |

use std::ffi::CStr;
use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

use crate::embedded::{make_private, write_unless_there};
use crate::options::PLATFORM_FOLDER;

/// What glibc calls the processor in a 64-bit program.
const PLATFORMS: [&str; 3] = ["x86_64", "haswell", "xeon_phi"];
/// What it calls any x86-64 processor in a 32-bit program.
const PLATFORM_32: &str = "i686";

/// The entry of `LD_PRELOAD` for an unpacked library. It is the plain path if the folders cannot be
/// made, as in a cache that cannot hold links.
pub fn preload_entry(library: &Path) -> PathBuf {
    make_folders(library).unwrap_or_else(|_| library.into())
}

fn make_folders(library: &Path) -> Result<PathBuf> {
    ensure!(kernel_names_the_platform(), "glibc cannot expand the path");
    let (folder, name) = (library.parent().zip(library.file_name())).context("no library")?;
    for link in PLATFORMS.map(|platform| folder.join(platform)) {
        // The link may exist already, so what counts is where it leads.
        _ = symlink(".", &link);
        ensure!(fs::read_link(link)? == Path::new("."), "another link");
    }
    let for_32_bits = make_private(&folder.join(PLATFORM_32))?.join(name);
    write_unless_there(&for_32_bits, &empty_32_bit_library())?;
    Ok(folder.join(PLATFORM_FOLDER).join(name))
}

/// An emulation of Linux may not, and glibc then skips every entry that has the token.
fn kernel_names_the_platform() -> bool {
    // SAFETY: the value of `AT_PLATFORM` is 0 or the address of a C string that is never freed.
    unsafe {
        let name = libc::getauxval(libc::AT_PLATFORM);
        name != 0 && CStr::from_ptr(name as *const _).to_bytes() == PLATFORMS[0].as_bytes()
    }
}

/// An ELF shared object for i386 that has no code and defines no symbol.
fn empty_32_bit_library() -> Vec<u8> {
    use object::elf::*;
    // The offsets of the file's parts, which are their addresses too.
    const SEGMENTS: u32 = 52;
    const DYNAMIC: u32 = SEGMENTS + 3 * 32;
    const HASH: u32 = DYNAMIC + 6 * 8;
    const SYMBOLS: u32 = HASH + 16;
    const STRINGS: u32 = SYMBOLS + 16;
    const END: u32 = STRINGS + 4;
    const READ_WRITE: u32 = libc::PF_R | libc::PF_W;

    let halves = |low: u16, high: u16| u32::from(low) | u32::from(high) << 16;
    let segment =
        |kind, at, end: u32, align| [kind, at, at, at, end - at, end - at, READ_WRITE, align];
    let tag = |tag: DynamicTag| tag.0 as u32;
    let words = [
        // The identification: 32 bits, little-endian, version 1.
        &[u32::from_le_bytes(ELFMAG), 0x01_01_01, 0, 0][..],
        &[halves(libc::ET_DYN, libc::EM_386), 1, 0, SEGMENTS, 0, 0],
        // The sizes of this header and of a program header, the count of those, and no sections.
        &[halves(SEGMENTS as u16, 32), halves(3, 0), 0],
        &segment(libc::PT_LOAD, 0, END, 4096),
        &segment(libc::PT_DYNAMIC, DYNAMIC, HASH, 4),
        // Without this entry, loading the library would make the program's stack executable.
        &segment(libc::PT_GNU_STACK, 0, 0, 16),
        &[
            tag(DT_HASH),
            HASH,
            tag(DT_SYMTAB),
            SYMBOLS,
            tag(DT_SYMENT),
            16,
        ],
        &[tag(DT_STRTAB), STRINGS, tag(DT_STRSZ), 1, tag(DT_NULL), 0],
        // One empty bucket and one chain; then the null symbol and the empty string.
        &[1, 1, 0, 0],
        &[0; 5],
    ]
    .concat();
    words.into_iter().flat_map(u32::to_le_bytes).collect()
}
