//! Kernels and executables, as interceptors see them.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::sync::atomic::Ordering::{Acquire, Relaxed, Release};
use std::sync::atomic::{AtomicBool, AtomicU32};
use std::sync::{Arc, OnceLock};

use aqltap_metadata::Parameter;
use aqltap_trace::make;
use aqltap_trace::model::{self, ToolUse};
use aqltap_trace::write::Recorder;

use super::image::Image;
use crate::link::{self, Ask, Handle};
use crate::os::{PerProcess, Unpoison};

/// A kernel, as it was when it was loaded. It stays valid after it is unloaded.
#[derive(Debug)]
pub struct Kernel {
    about: model::Kernel,
    /// Whether the kernel's definition has been written to the trace.
    defined: AtomicBool,
    code: Code,
    parameters: OnceLock<Option<Vec<Parameter>>>,
    demangled: OnceLock<String>,
}

/// Where a kernel's code can be had.
#[derive(Debug)]
enum Code {
    Unknown,
    In(&'static Image),
    /// From the library whose chain this one has joined, which has this handle for the kernel.
    Host(Handle),
}

impl Kernel {
    /// Makes a kernel from its description, and gives it a new id. A kernel is never freed, because
    /// packets and completions may refer to it after its code has been unloaded.
    pub(crate) fn register(about: model::Kernel) -> &'static Self {
        Self::register_in(about, None)
    }

    /// Does what [`Self::register`] does, for a kernel whose metadata is in `image`.
    pub(super) fn register_in(
        mut about: model::Kernel,
        image: Option<&'static Image>,
    ) -> &'static Self {
        static NEXT_ID: AtomicU32 = AtomicU32::new(1);
        // Relaxed: the counter only has to give each kernel a different id.
        about.id = NEXT_ID.fetch_add(1, Relaxed);
        Self::leaked(about, image.map_or(Code::Unknown, Code::In))
    }

    fn leaked(about: model::Kernel, code: Code) -> &'static Self {
        Box::leak(Box::new(Self {
            about,
            defined: AtomicBool::new(false),
            demangled: OnceLock::new(),
            code,
            parameters: OnceLock::new(),
        }))
    }

    /// A guest's value for the host's kernel with this description and handle.
    pub(crate) fn of_host(about: model::Kernel, handle: Handle) -> &'static Self {
        Self::leaked(about, Code::Host(handle))
    }

    /// The kernel under which the trace has this one's dispatches when a tool has injected them, or
    /// has put them in place of those of `replaced`.
    pub(crate) fn as_run_by_a_tool(&self, replaced: Option<&Self>) -> &'static Self {
        static KNOWN: PerProcess<BTreeMap<(u32, Option<u32>), &Kernel>> = PerProcess::new();
        let new = || {
            let tool_use = Some(match replaced {
                None => ToolUse::Injected,
                Some(theirs) if theirs.id() == self.id() => ToolUse::Changed,
                Some(theirs) => ToolUse::InPlaceOf(theirs.about.name.clone()),
            });
            Self::register(make!(model::Kernel {
                tool_use,
                ..self.about.clone()
            }))
        };
        let key = (self.id(), replaced.map(Self::id));
        KNOWN.lock().entry(key).or_insert_with(new)
    }

    /// Does what [`Self::register`] does, for a kernel of the test kit's.
    pub(crate) fn fake(
        about: model::Kernel,
        parameters: Vec<Parameter>,
        code: Option<Arc<[u8]>>,
    ) -> &'static Self {
        let kernel = Self::register_in(about, Some(Image::fake(code)));
        _ = kernel.parameters.set(Some(parameters));
        kernel
    }

    /// A small number, from 1, that no other kernel of this process has had or will have.
    #[inline]
    pub fn id(&self) -> u32 {
        self.about.id
    }

    /// Its symbol's name, mangled and without `.kd`. A kernel that no known code object holds is
    /// named after its address.
    pub fn name(&self) -> Cow<'_, str> {
        String::from_utf8_lossy(&self.about.name)
    }

    /// Its name as reports show it, such as `gemm<float>(float*)`. The first call is slow.
    pub fn demangled_name(&self) -> String {
        (self
            .demangled
            .get_or_init(|| aqltap_trace::names::demangle(&self.about.name)))
        .clone()
    }

    /// Its symbol's name as bytes, for the rare one that is not UTF-8.
    pub fn name_bytes(&self) -> &[u8] {
        &self.about.name
    }

    /// The `kernel_object` that its dispatches carry.
    pub fn address(&self) -> u64 {
        self.about.address
    }

    /// Bytes of LDS for each workgroup, without what a dispatch adds.
    pub fn static_lds_bytes(&self) -> u32 {
        self.about.static_lds
    }

    /// Bytes of scratch memory for each work-item, without what a dispatch adds.
    pub fn static_scratch_bytes(&self) -> u32 {
        self.about.static_scratch
    }

    /// Bytes of arguments.
    pub fn kernarg_bytes(&self) -> u32 {
        self.about.kernarg_size
    }

    /// Vector registers allocated to each work-item, without the accumulators.
    pub fn vgprs(&self) -> u32 {
        self.about.vgprs
    }

    /// Accumulator registers allocated to each work-item.
    pub fn accum_vgprs(&self) -> u32 {
        self.about.accum_vgprs
    }

    /// Scalar registers allocated to each wave.
    pub fn sgprs(&self) -> u32 {
        self.about.sgprs
    }

    /// Work-items in a wave: 32 or 64.
    pub fn wave_size(&self) -> u32 {
        self.about.wave_size
    }

    /// Its parameters, hidden ones included. The first call reads its code object's metadata, and
    /// gives `None` if there is none or the code has been unloaded.
    pub fn parameters(&self) -> Option<&[Parameter]> {
        let parameters = self.parameters.get_or_init(|| {
            let mut found = None;
            self.read_image(&mut |image| {
                found = aqltap_metadata::parameters(image, &self.about.name)
            });
            found
        });
        parameters.as_deref()
    }

    /// Gives `look` its code object as that is loaded, unless it is unknown or gone.
    pub(crate) fn read_image(&self, look: &mut dyn FnMut(&[u8])) {
        match self.code {
            Code::Unknown => {}
            Code::In(image) => image.read(look),
            Code::Host(handle) => link::ask_to_look(Ask::KernelImage(handle), look),
        }
    }

    /// The ELF file that it was loaded from, until that is unloaded. For the program's kernels, this
    /// needs [`Setup::keep_code`](crate::Setup::keep_code).
    pub fn code(&self) -> Option<Arc<[u8]>> {
        let mut file = None;
        match self.code {
            Code::Unknown => {}
            Code::In(image) => file = image.file.lock().unpoison().clone(),
            Code::Host(it) => {
                link::ask_to_look(Ask::KernelFile(it), |bytes| file = Some(bytes.into()))
            }
        }
        file
    }

    /// Says that its code is about to be destroyed.
    pub(super) fn unloaded(&self) {
        if let Code::In(image) = self.code {
            image.withdraw();
        }
    }

    /// Whether the trace has the kernel's definition.
    #[inline(always)]
    pub(crate) fn is_defined(&self) -> bool {
        // Acquire: pairs with the store in `define_in`, so that no thread records a dispatch of the
        // kernel before its definition is in the trace.
        self.defined.load(Acquire)
    }

    /// Puts the kernel's definition in the trace, unless it is there. This waits for the kernel's
    /// first dispatch, because libraries load thousands of kernels that never run.
    pub(crate) fn define_in(&self, recorder: &Recorder) {
        if !self.is_defined() {
            recorder.kernel(&self.about);
            // Release: pairs with the load in `is_defined`.
            self.defined.store(true, Release);
        }
    }
}

/// The code that one `hsa_executable_t` holds.
#[derive(Clone, Debug)]
pub struct CodeObject {
    pub(crate) handle: u64,
    pub(crate) kernels: Vec<&'static Kernel>,
}

impl CodeObject {
    /// The runtime's `hsa_executable_t` for it, which may be reused once it is unloaded.
    pub fn handle(&self) -> u64 {
        self.handle
    }

    /// Its kernels.
    pub fn kernels(&self) -> &[&'static Kernel] {
        &self.kernels
    }
}
