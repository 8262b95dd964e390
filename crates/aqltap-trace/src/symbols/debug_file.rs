//! Finds a binary's file and its separate debug file, and checks that each is the right one.

use crate::model::Binary;
use memmap2::Mmap;
use object::Object;
use object::read::elf::ElfFile64;
use std::ffi::OsStr;
use std::fs::File;
use std::os::fd::AsRawFd;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::{env, iter};

const SYSTEM_DEBUG_DIR: &str = "/usr/lib/debug";
/// The variable that lists more folders of debug files.
const DEBUG_DIRS: &str = "AQLTAP_DEBUG_DIRS";

/// An ELF file, mapped.
pub struct Elf {
    pub path: PathBuf,
    bytes: Mmap,
}

impl Elf {
    /// Maps the file at `path`. Nothing but a regular file is opened, since a pipe would block.
    fn open(path: PathBuf) -> Option<Self> {
        let file = File::open(Some(&path).filter(|path| path.is_file())?).ok()?;
        // SAFETY: the bytes are only read. Linkers and package managers replace a binary, and do
        // not write into it.
        let bytes = unsafe { Mmap::map(&file) }.ok()?;
        Some(Self { path, bytes })
    }

    pub fn parsed(&self) -> Option<ElfFile64<'_>> {
        ElfFile64::parse(&*self.bytes).ok()
    }

    fn has_build_id(&self, id: &[u8]) -> bool {
        !id.is_empty() && (self.parsed()).is_some_and(|elf| elf.build_id() == Ok(Some(id)))
    }

    pub fn has_debug_information(&self) -> bool {
        self.parsed().is_some_and(|elf| elf.has_debug_symbols())
    }

    /// The file that a process ran, if it is still at its path or `open` holds it.
    pub fn of(binary: &Binary, open: Option<&File>) -> Option<Self> {
        let held = open.map(|file| format!("/proc/self/fd/{}", file.as_raw_fd()).into());
        let is_unchanged = |elf: &Self| {
            let now = elf.path.metadata().map(|now| Binary::version_of(&now));
            now.is_ok_and(|now| now == (binary.size, binary.modified_ns))
        };
        let paths = iter::once(binary.path.clone()).chain(held);
        paths.filter_map(Self::open).find(|elf| {
            elf.has_build_id(&binary.build_id) || (binary.build_id.is_empty() && is_unchanged(elf))
        })
    }

    /// The separate debug file of `binary`, in the places where gdb looks: by its build id, and then
    /// by the link in its own file.
    pub fn debug_file_of(binary: &Binary, own: Option<&Self>) -> Option<Self> {
        Self::by_build_id(&binary.build_id).or_else(|| {
            let (name, checksum) = own?.parsed()?.gnu_debuglink().ok()??;
            let folder = binary.path.parent()?;
            let relative = folder.strip_prefix("/").unwrap_or(folder);
            let elsewhere = debug_dirs().flat_map(|dir| [dir.join(relative), dir]);
            ([folder.to_owned(), folder.join(".debug")].into_iter())
                .chain(elsewhere)
                .filter_map(|folder| Self::open(folder.join(OsStr::from_bytes(name))))
                .find(|elf| {
                    elf.has_build_id(&binary.build_id) || crc32fast::hash(&elf.bytes) == checksum
                })
        })
    }

    fn by_build_id(id: &[u8]) -> Option<Self> {
        let digits = String::from_iter(id.iter().map(|byte| format!("{byte:02x}")));
        let (first, rest) = digits.split_at_checked(2)?;
        debug_dirs()
            .filter_map(|dir| Self::open(dir.join(format!(".build-id/{first}/{rest}.debug"))))
            .find(|elf| elf.has_build_id(id))
    }

    /// The file into which `dwz` has moved what this debug file shares with others.
    pub fn supplement(&self) -> Option<PathBuf> {
        let (name, id) = self.parsed()?.gnu_debugaltlink().ok()??;
        let beside = self.path.with_file_name(Path::new(OsStr::from_bytes(name)));
        let named = Self::open(beside).filter(|elf| elf.has_build_id(id));
        Some(named.or_else(|| Self::by_build_id(id))?.path)
    }
}

fn debug_dirs() -> impl Iterator<Item = PathBuf> {
    let listed = env::var_os(DEBUG_DIRS).unwrap_or_default();
    let listed = env::split_paths(&listed).filter(|dir| !dir.as_os_str().is_empty());
    (Vec::from_iter(listed).into_iter()).chain([SYSTEM_DEBUG_DIR.into()])
}
