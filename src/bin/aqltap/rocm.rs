//! Finds and loads ROCm's libraries at run time, since the command links none of them.

use std::env;
use std::ffi::{CStr, CString, OsStr, c_void};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::ptr::NonNull;

use anyhow::{Result, anyhow, bail};

/// The file name of the HSA runtime.
pub const RUNTIME: &str = "libhsa-runtime64.so.1";

/// The folder in which ROCm's libraries are looked for if the dynamic loader does not find them.
pub fn library_folder() -> PathBuf {
    PathBuf::from(env::var_os("ROCM_PATH").unwrap_or("/opt/rocm".into())).join("lib")
}

/// A loaded library of ROCm's or of our own. It is never unloaded.
pub struct Library(NonNull<c_void>);

impl Library {
    /// Loads the first of `names` that the dynamic loader finds, or else the first that is in
    /// [`library_folder`]. The error has a line for each attempt.
    pub fn open(names: &[&str]) -> Result<Self> {
        let mut reasons = String::new();
        for folder in [PathBuf::new(), library_folder()] {
            for name in names {
                match Self::at(&folder.join(name)) {
                    Ok(library) => return Ok(library),
                    Err(reason) => reasons += &format!("\n  {reason}"),
                }
            }
        }
        bail!(reasons)
    }

    /// Loads the library at `path`. The error is the dynamic loader's.
    pub fn at(path: &Path) -> Result<Self> {
        let path = CString::new(path.as_os_str().as_bytes())?;
        // SAFETY: the path ends in a NUL, and the constructors of these libraries do not start the
        // runtime or touch this program's state.
        let handle = unsafe { libc::dlopen(path.as_ptr(), libc::RTLD_LAZY) };
        if let Some(handle) = NonNull::new(handle) {
            return Ok(Self(handle));
        }
        // SAFETY: after a failed `dlopen` on this thread, `dlerror` gives a C string.
        let reason = unsafe { CStr::from_ptr(libc::dlerror()) };
        bail!("{}", reason.to_string_lossy())
    }

    /// Loads the HSA runtime, without starting it.
    pub fn runtime() -> Result<Self> {
        Self::open(&[RUNTIME]).map_err(|reasons| {
            anyhow!(
                "cannot load the ROCm runtime{reasons}\n  \
                 Install it (on Debian, `sudo apt install libhsa-runtime64-1`), or set ROCM_PATH."
            )
        })
    }

    /// The address of the function that the library exports as `name`.
    pub fn function(&self, name: &CStr) -> Option<NonNull<c_void>> {
        // SAFETY: the library is never unloaded, so its handle is valid. The name ends in a NUL.
        NonNull::new(unsafe { libc::dlsym(self.0.as_ptr(), name.as_ptr()) })
    }

    /// The path of the file that defines the library's function `name`.
    pub fn file_with(&self, name: &CStr) -> Option<PathBuf> {
        let address = self.function(name)?.as_ptr();
        // SAFETY: `Dl_info` holds only pointers, which may be zero. A successful `dladdr` sets
        // the file's name to a C string that lasts while the library is loaded, which is for ever.
        unsafe {
            let mut found: libc::Dl_info = std::mem::zeroed();
            (libc::dladdr(address, &mut found) != 0)
                .then(|| OsStr::from_bytes(CStr::from_ptr(found.dli_fname).to_bytes()).into())
        }
    }
}
