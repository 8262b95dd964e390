//! The shared libraries that travel inside the command, and the cache that they are unpacked to.
//!
//! Traced programs run whatever code is in the cache, so the cache must be in a folder that no
//! other user can change.

use std::env;
use std::fs::{self, DirBuilder, Permissions};
use std::io::Write;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::{DirBuilderExt, MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use nix::sys::statvfs::{FsFlags, statvfs};
use nix::unistd::geteuid;

/// A shared library whose bytes are embedded in the command's executable.
pub struct Library {
    /// The file name that the library is unpacked under.
    pub name: &'static str,
    hash: &'static str,
    bytes: &'static [u8],
}

/// Embeds the library whose path `build.rs` has put in the variable `$built`.
macro_rules! embed {
    ($name:literal, $built:literal) => {
        Library {
            name: $name,
            hash: env!(concat!($built, "_HASH")),
            bytes: include_bytes!(env!($built)),
        }
    };
}

/// aqltap's tool library, which the HSA runtime loads into the traced program.
pub static TOOL: Library = embed!("libaqltap.so", "AQLTAP_TOOL_LIB");

/// The software GPU, a preload library that imitates an AMD GPU and its driver.
pub static SOFTWARE_GPU: Library = embed!("libaqltap_softgpu.so", "AQLTAP_SOFTGPU_LIB");

/// The preload library through which the program's HIP calls are traced.
pub static HIP: Library = embed!("libaqltap_shim_hip.so", "AQLTAP_HIP_LIB");

/// The library that rocprofiler-register hands HIP's dispatch tables to, for `--hip-tables`.
pub static REGISTER: Library = embed!("libaqltap_shim_register.so", "AQLTAP_REGISTER_LIB");

/// The preload library through which the program's roctx calls are traced.
static ROCTX: Library = embed!("libaqltap_shim_roctx.so", "AQLTAP_ROCTX_LIB");

/// The program that `aqltap demo` traces.
pub static DEMO: Library = embed!("libheat.so", "AQLTAP_DEMO_LIB");

/// The names under which programs look for a roctx library.
pub const ROCTX_NAMES: [&str; 5] = [
    "libroctx64.so",
    "libroctx64.so.4",
    "librocprofiler-sdk-roctx.so",
    "librocprofiler-sdk-roctx.so.0",
    "librocprofiler-sdk-roctx.so.1",
];

/// Unpacks our roctx library, with a link beside it for each of [`ROCTX_NAMES`].
pub fn roctx() -> Result<PathBuf> {
    let path = ROCTX.unpack()?;
    for link in ROCTX_NAMES.map(|name| path.with_file_name(name)) {
        if let Err(error) = std::os::unix::fs::symlink(ROCTX.name, &link) {
            ensure!(link.exists(), "cannot make {}: {error}", link.display());
        }
    }
    Ok(path)
}

impl Library {
    /// Puts the library in the first cache that is fit for it, and returns its absolute path.
    pub fn unpack(&self) -> Result<PathBuf> {
        let mut reasons = String::new();
        for cache in caches() {
            match self.unpack_into(&cache) {
                Ok(path) => return Ok(path),
                Err(error) => reasons += &format!("\n  {}: {error:#}", cache.display()),
            }
        }
        bail!(
            "found no folder to unpack {} into{reasons}\n  \
             Set AQLTAP_CACHE_DIR to a folder of your own from which programs may run.",
            self.name
        )
    }

    fn unpack_into(&self, cache: &Path) -> Result<PathBuf> {
        check_spelling(cache)?;
        let folder = make_private(&make_private(cache)?.join(self.hash))?;
        check_spelling(&folder)?;
        let is_noexec = statvfs(&folder)?.flags().contains(FsFlags::ST_NOEXEC);
        ensure!(!is_noexec, "its file system is mounted noexec");

        let path = folder.join(self.name);
        write_unless_there(&path, self.bytes)?;
        Ok(path)
    }
}

/// Makes `path` a file of this user's that holds `bytes`, unless it is one.
pub fn write_unless_there(path: &Path, bytes: &[u8]) -> Result<()> {
    let ours = |file: fs::Metadata| {
        file.is_file() && file.uid() == geteuid().as_raw() && file.mode() & WRITABLE_BY_OTHERS == 0
    };
    let is_there = || {
        fs::symlink_metadata(path).is_ok_and(ours) && fs::read(path).is_ok_and(|held| held == bytes)
    };
    if !is_there() {
        // The file is written under a temporary name and renamed into place. The ranks of a parallel
        // job may all do so at once, which is harmless because they write the same bytes.
        let mut file = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(path))?;
        file.write_all(bytes)?;
        file.as_file()
            .set_permissions(Permissions::from_mode(0o755))?;
        if let Err(error) = file.persist_noclobber(path)
            && !is_there()
        {
            error.file.persist(path)?;
        }
    }
    Ok(())
}

const WRITABLE_BY_OTHERS: u32 = 0o022;

/// The folders that may serve as the cache of unpacked libraries, best first. If the user names
/// one, no other is tried.
fn caches() -> Vec<PathBuf> {
    let folder = |name| env::var_os(name).filter(|value| !value.is_empty());
    if let Some(chosen) = folder("AQLTAP_CACHE_DIR") {
        return vec![chosen.into()];
    }
    let own = format!("aqltap-{}", geteuid().as_raw());
    [
        (folder("XDG_CACHE_HOME"), "aqltap"),
        (folder("HOME"), ".cache/aqltap"),
        (folder("TMPDIR"), &own),
        (Some("/tmp".into()), &own),
        (Some("/var/tmp".into()), &own),
    ]
    .into_iter()
    .filter_map(|(base, rest)| Some(Path::new(&base?).join(rest)))
    .filter(|path| path.is_absolute())
    .collect()
}

/// Refuses the characters that split or expand an entry of `HSA_TOOLS_LIB` or `LD_PRELOAD`.
fn check_spelling(path: &Path) -> Result<()> {
    let special = |byte: &&u8| byte.is_ascii_whitespace() || b":\"\\$".contains(byte);
    match path.as_os_str().as_bytes().iter().find(special) {
        Some(&byte) => bail!(
            "HSA_TOOLS_LIB and LD_PRELOAD cannot name a path that contains {:?}",
            char::from(byte)
        ),
        None => Ok(()),
    }
}

/// Makes `folder`, and returns its real path if no other user can change what that path leads to.
pub fn make_private(folder: &Path) -> Result<PathBuf> {
    let made = DirBuilder::new().recursive(true).mode(0o755).create(folder);
    made.context("cannot be created")?;
    let folder = folder.canonicalize()?;
    // The owner of `/` is trusted like root, because in a user namespace the administrator's files
    // show under some other id than 0.
    let trusted = [geteuid().as_raw(), 0, fs::metadata("/")?.uid()];
    for (depth, path) in folder.ancestors().enumerate() {
        let found = fs::symlink_metadata(path)?;
        let path = path.display();
        ensure!(
            trusted.contains(&found.uid()),
            "{path} belongs to another user"
        );
        // A sticky folder, like /tmp, lets others add names but not replace ours.
        let sticky = depth > 0 && found.mode() & libc::S_ISVTX != 0;
        ensure!(
            sticky || found.mode() & WRITABLE_BY_OTHERS == 0,
            "other users can write to {path}"
        );
    }
    Ok(folder)
}

#[cfg(test)]
mod tests {
    use super::*;

    static SAMPLE: Library = Library {
        name: "libsample.so",
        hash: "1234",
        bytes: b"code",
    };

    #[test]
    fn a_damaged_or_redirected_library_is_replaced() {
        let cache = tempfile::tempdir().unwrap();
        let path = SAMPLE.unpack_into(cache.path()).unwrap();
        fs::write(&path, "evil").unwrap();
        assert_eq!(SAMPLE.unpack_into(cache.path()).unwrap(), path);
        assert_eq!(fs::read(&path).unwrap(), b"code");

        let elsewhere = cache.path().join("elsewhere");
        fs::rename(&path, &elsewhere).unwrap();
        std::os::unix::fs::symlink(&elsewhere, &path).unwrap();
        SAMPLE.unpack_into(cache.path()).unwrap();
        assert!(!path.is_symlink());
    }

    #[test]
    fn a_cache_that_others_can_change_is_refused() {
        let parent = tempfile::tempdir().unwrap();
        fs::set_permissions(&parent, Permissions::from_mode(0o777)).unwrap();
        for cache in [parent.path(), &parent.path().join("below")] {
            let error = SAMPLE.unpack_into(cache).unwrap_err();
            assert!(error.to_string().contains("other users can write"));
        }
    }

    #[test]
    fn a_cache_whose_real_path_has_a_space_is_refused() {
        let parent = tempfile::tempdir().unwrap();
        let (real, link) = (parent.path().join("my files"), parent.path().join("link"));
        DirBuilder::new().mode(0o700).create(&real).unwrap();
        std::os::unix::fs::symlink(&real, &link).unwrap();
        let error = SAMPLE.unpack_into(&link).unwrap_err();
        assert!(error.to_string().contains("contains ' '"));
    }
}
