//! Reads the calling thread's Python frames straight from CPython's memory.
//!
//! It takes no GIL and runs no Python code. It needs neither: the thread is in a native call below
//! those frames, so they stand still, and they keep their code objects alive.

mod layout;
mod lines;

use std::ffi::{CStr, c_char, c_int};
use std::hash::{Hash, Hasher};
use std::ops::Range;
use std::sync::atomic::{Ordering::Acquire, fence};
use std::{mem, slice};

use aqltap_trace::model::Source;

use layout::{Calls, Instruction, Layout, OWNED_BY_INTERPRETER};

/// The most Python frames of one stack that are read.
const MOST_FRAMES: usize = 1024;

/// An interpreter that is loaded in this process.
#[derive(Clone, Copy)]
pub(super) struct Python {
    layout: Layout,
    /// The address of the function that runs bytecode.
    evaluator: usize,
    // Both of these may be called without the GIL.
    this_threads_state: extern "C" fn() -> usize,
    is_finalizing: extern "C" fn() -> c_int,
}

/// Reads the field at `offset` in the structure at `address`.
///
/// # Safety
/// The structure is alive, and has a `T` there.
#[inline(always)]
unsafe fn field<T: Copy>(address: usize, offset: usize) -> T {
    // SAFETY: the caller promises that the field is there.
    unsafe { ((address + offset) as *const T).read_volatile() }
}

impl Python {
    /// The interpreter in a binary, if it has one. The error is the version of one that we cannot
    /// read.
    ///
    /// # Safety
    /// `symbol` gives the addresses of a loaded binary's symbols.
    pub(super) unsafe fn among(
        symbol: impl Fn(&CStr) -> Option<usize>,
    ) -> Option<Result<Self, String>> {
        let evaluator = symbol(c"_PyEval_EvalFrameDefault")?;
        // SAFETY: these are CPython's symbols, with the types that its headers give them. The
        // version is a C string, and `_PyRuntime` is larger than any list of offsets.
        unsafe {
            // Older versions have no constant, only a function that formats the version.
            let text = symbol(c"Py_GetVersion").filter(|_| symbol(c"Py_Version").is_none());
            let (major, minor, is_released) = match text {
                Some(text) => {
                    let text = mem::transmute::<usize, extern "C" fn() -> *const c_char>(text)();
                    let text = CStr::from_ptr(text).to_str().ok()?;
                    let mut numbers = text.split('.').map(|number| number.parse().ok());
                    (numbers.next()??, numbers.next()??, true)
                }
                None => {
                    const RELEASE_CANDIDATE: u64 = 0xc;
                    let version: u64 = field(symbol(c"Py_Version")?, 0);
                    let is_released = version >> 4 & 15 >= RELEASE_CANDIDATE;
                    (version >> 24, version >> 16 & 255, is_released)
                }
            };
            // A build that traces references has a longer header on every object.
            let is_usual = is_released && symbol(c"PyModule_Create2TraceRefs").is_none();
            let known = || {
                let runtime = symbol(c"_PyRuntime").filter(|_| major == 3 && is_usual)?;
                let finalizing = symbol(c"Py_IsFinalizing").or(symbol(c"_Py_IsFinalizing"))?;
                let state = symbol(c"PyGILState_GetThisThreadState")?;
                Some(Self {
                    layout: Layout::of(minor, |index| field(runtime, 8 * index))?,
                    evaluator,
                    this_threads_state: mem::transmute::<usize, extern "C" fn() -> usize>(state),
                    is_finalizing: mem::transmute::<usize, extern "C" fn() -> c_int>(finalizing),
                })
            };
            let build = if is_usual { "" } else { " in this build" };
            Some(known().ok_or_else(|| format!("{major}.{minor}{build}")))
        }
    }

    pub(super) fn evaluator(&self) -> usize {
        self.evaluator
    }

    /// The calling thread's frames, if it has any.
    #[inline]
    pub(super) fn frames(&self) -> Option<Frames<'_>> {
        // An interpreter that is shutting down frees the states of its daemon threads, though not
        // their frames. So the state counts only if it was not shutting down before or after.
        let is_running = || (self.is_finalizing)() == 0;
        let state = is_running().then(|| (self.this_threads_state)());
        let (state, layout) = (state.filter(|&state| state != 0)?, &self.layout);
        // SAFETY: this is the calling thread's own state, and the offsets are its version's.
        let (first, record) = unsafe {
            let record = match layout.calls {
                Calls::Recorded { innermost, .. } => field(state, innermost),
                _ => 0,
            };
            (field(state, layout.innermost.0), record)
        };
        // This keeps the loads above ahead of the check below, which pairs with the store by which
        // the interpreter says that it is shutting down.
        fence(Acquire);
        if !is_running() || first == 0 {
            return None;
        }
        let mut frames = Frames {
            layout,
            // SAFETY: the state points to a record of the thread's innermost call of the evaluator.
            next: (layout.innermost.1).map_or(first, |at| unsafe { field(first, at) }),
            record,
            left: MOST_FRAMES,
        };
        frames.find_entry_frame();
        (frames.next != 0).then_some(frames)
    }
}

/// The frames of the calling thread that have not been visited yet.
pub(super) struct Frames<'a> {
    layout: &'a Layout,
    next: usize,
    /// The address on the native stack that marks the call which runs `next`.
    record: usize,
    left: usize,
}

impl<'a> Frames<'a> {
    /// Visits the frames that a native frame is running. That frame takes up `memory`, and
    /// `is_evaluator` says whether it is in the function that runs bytecode.
    #[inline(always)]
    pub(super) fn run_by(
        &mut self,
        memory: Range<usize>,
        is_evaluator: bool,
        visit: impl FnMut(Frame<'a>),
    ) {
        let is_its = match self.layout.calls {
            Calls::OneFrameEach => is_evaluator,
            _ => memory.contains(&self.record),
        };
        if is_its {
            self.one_call(visit);
        }
    }

    /// Visits all the frames that are left.
    pub(super) fn rest(mut self, mut visit: impl FnMut(Frame<'a>)) {
        while self.next != 0 && self.left > 0 {
            self.one_call(&mut visit);
        }
    }

    /// Visits the frames that one native call of the evaluator is running.
    fn one_call(&mut self, mut visit: impl FnMut(Frame<'a>)) {
        let layout = self.layout;
        // SAFETY: each frame and record is in a chain of the calling thread's, which ends in null,
        // and the offsets are its version's.
        unsafe {
            while self.next != 0 && self.left > 0 {
                let frame = self.next;
                (self.next, self.left) = (field(frame, layout.previous), self.left - 1);
                if matches!(layout.calls, Calls::EntryFrames { .. }) && frame == self.record {
                    return self.find_entry_frame();
                }
                visit(Frame::at(frame, layout));
                match layout.calls {
                    Calls::OneFrameEach => return,
                    Calls::Recorded {
                        previous, is_entry, ..
                    } if is_entry.is_none_or(|flag| field::<u8>(frame, flag) != 0) => {
                        if self.record != 0 {
                            self.record = field(self.record, previous);
                        }
                        return;
                    }
                    _ => {}
                }
            }
        }
    }

    /// Sets `record` to the next frame that is the interpreter's own, in versions that have those.
    #[inline]
    fn find_entry_frame(&mut self) {
        let Calls::EntryFrames { owner } = self.layout.calls else {
            return;
        };
        let some = |frame: usize| Some(frame).filter(|&frame| frame != 0);
        // SAFETY: each frame is in the calling thread's chain, and the offsets are its version's.
        unsafe {
            let previous = |&frame: &usize| some(field(frame, self.layout.previous));
            let mut frames = std::iter::successors(some(self.next), previous).take(self.left);
            let entry = frames.find(|&frame| field::<u8>(frame, owner) >= OWNED_BY_INTERPRETER);
            self.record = entry.unwrap_or(0);
        }
    }
}

/// One frame of the calling thread's. It must not outlive the native call in which it was read.
pub(super) struct Frame<'a> {
    layout: &'a Layout,
    code: usize,
    /// The instruction that it is running, in bytes from the start of its bytecode.
    offset: usize,
}

impl<'a> Frame<'a> {
    /// # Safety
    /// `frame` is in the calling thread's chain, and is not one of the interpreter's own.
    #[inline(always)]
    unsafe fn at(frame: usize, layout: &'a Layout) -> Self {
        /// From 3.14 on, these bits of a frame's reference say how it is counted.
        const TAG: usize = 3;
        // SAFETY: such a frame has a code object, and the offsets are its version's.
        unsafe {
            let code = field::<usize>(frame, layout.code) & !TAG;
            let offset = match layout.instruction {
                Instruction::Index(at, unit) => field::<c_int>(frame, at).max(0) as usize * unit,
                Instruction::Pointer { at, bytecode } => {
                    field::<usize>(frame, at).saturating_sub(code + bytecode)
                }
                Instruction::IntoCopy { at, which, copies } => {
                    // The list is its length, and then the copies.
                    let which = field::<u32>(frame, which) as usize;
                    let copy = field(field(code, copies), 8 + 8 * which);
                    field::<usize>(frame, at).saturating_sub(copy)
                }
            };
            Self {
                layout,
                code,
                offset,
            }
        }
    }

    /// The characters of the string that the code object has at `offset`, and the size of each.
    #[inline(always)]
    fn characters(&self, offset: usize) -> (&[u8], usize) {
        let layout = self.layout;
        // SAFETY: the frame keeps its code object alive, and that its strings, which never change.
        // The flags say where their characters are.
        unsafe {
            let text: usize = field(self.code, offset);
            let flags = field::<u32>(text, layout.flags.0) >> layout.flags.1;
            let start = match flags >> 3 & 3 {
                3 => layout.characters.0,
                1 => layout.characters.1,
                // Only an instance of a subclass of `str` keeps its characters elsewhere.
                _ => return (b"?", 1),
            };
            let size = (flags & 7) as usize;
            let bytes = size * field::<usize>(text, layout.length);
            (slice::from_raw_parts((text + start) as _, bytes), size)
        }
    }

    fn text(&self, offset: usize) -> String {
        let (bytes, size) = self.characters(offset);
        let number = |bytes: &[u8]| (bytes.iter().rev()).fold(0, |n, &it| n << 8 | u32::from(it));
        let characters = bytes.chunks(size).map(number).map(char::from_u32);
        (characters.map(|it| it.unwrap_or(char::REPLACEMENT_CHARACTER))).collect()
    }

    /// The function's first line, and its table of lines.
    #[inline(always)]
    fn lines(&self) -> (c_int, &[u8]) {
        let layout = self.layout;
        // SAFETY: the frame keeps its code object alive, and that its table, which never changes.
        unsafe {
            let table: usize = field(self.code, layout.lines.0);
            let bytes =
                slice::from_raw_parts((table + layout.bytes) as _, field(table, layout.length));
            (field(self.code, layout.first_line), bytes)
        }
    }

    /// The line that it is running. The frames that Python adds for its own ends have none.
    pub(super) fn line(&self) -> Option<u32> {
        let (first, table) = self.lines();
        let line = i64::from(first) + self.layout.lines.1.line(table, self.offset)?;
        line.try_into().ok()
    }

    pub(super) fn function(&self) -> Source {
        Source::Function {
            name: self.text(self.layout.name),
            file: self.text(self.layout.file),
        }
    }
}

/// Hashes what the function and the line depend on. The code object's address would not do,
/// because another one may be given it later.
impl Hash for Frame<'_> {
    #[inline(always)]
    fn hash<H: Hasher>(&self, state: &mut H) {
        let (first_line, table) = self.lines();
        state.write_u64((self.offset as u64) << 32 | u64::from(first_line as u32));
        // A module's table may have megabytes. Its length and its ends tell it from another's.
        const END: usize = 128;
        if table.len() > 2 * END {
            state.write_usize(table.len());
            state.write(&table[..END]);
            state.write(&table[table.len() - END..]);
        } else {
            state.write(table);
        }
        state.write(self.characters(self.layout.name).0);
        state.write(self.characters(self.layout.file).0);
    }
}
