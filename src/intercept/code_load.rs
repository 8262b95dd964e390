//! A code object on its way into the runtime.

use std::fmt;

use crate::hsa::Gpu;

/// A code object that the program is loading. See
/// [`Interceptor::on_code_loading`](crate::Interceptor::on_code_loading).
pub struct CodeLoad<'a> {
    pub(crate) original: &'a [u8],
    pub(crate) gpu: Option<Gpu>,
    pub(crate) replacement: Option<Vec<u8>>,
    pub(crate) fallback: bool,
    pub(crate) failed: bool,
}

impl CodeLoad<'_> {
    /// The ELF file, as the interceptors ahead of this one have left it. Nothing has checked it yet.
    pub fn bytes(&self) -> &[u8] {
        self.replacement.as_deref().unwrap_or(self.original)
    }

    /// The GPU that it is for. `None` for one that holds only data that all agents share.
    pub fn gpu(&self) -> Option<&Gpu> {
        self.gpu.as_ref()
    }

    /// That GPU's stepping, where 0 is A0, if the runtime tells it.
    pub fn asic_revision(&self) -> Option<u32> {
        self.gpu()?.0.asic_revision
    }

    /// Loads `bytes` instead. They are kept until the executable is destroyed.
    ///
    /// If the runtime rejects them, the user is told and the original is loaded.
    ///
    /// # Safety
    /// They must be a whole code object, as the runtime trusts the sizes in one. Kernels must keep
    /// their names and arguments, which HIP takes from the original, and stay within their memory.
    pub unsafe fn replace(&mut self, bytes: Vec<u8>) {
        self.replacement = Some(bytes);
    }

    /// If the runtime rejects a replacement, fails the load rather than load the original.
    pub fn forbid_fallback(&mut self) {
        self.fallback = false;
    }

    /// Fails the load, with `HSA_STATUS_ERROR_INVALID_CODE_OBJECT`.
    pub fn fail(&mut self) {
        self.failed = true;
    }
}

impl fmt::Debug for CodeLoad<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("CodeLoad")
            .field("length", &self.bytes().len())
            .field("gpu", &self.gpu)
            .finish_non_exhaustive()
    }
}
