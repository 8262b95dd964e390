//! Gives each distinct stack of this process an id, and defines it in the trace once.

use std::collections::HashMap;
use std::hash::{BuildHasher, Hash, Hasher};
use std::path::PathBuf;
use std::sync::{OnceLock, RwLock};

use aqltap_trace::model::{self, Binary, Place, Source, Stack, Stacks};
use aqltap_trace::slot::Slot;
use aqltap_trace::write::Recorder;
use foldhash::{fast, quality};

use super::binaries::{self, Binaries, Loaded};
use super::python::{self, Python};
use super::unwind::{Memory, Registers, Step};
use crate::os::{PerProcess, ProcessRef, Unpoison, sanitizer, threads};
use crate::trace::{self, Counter, warning, warning_once};

/// The most native frames of one stack that are walked.
const MOST_NATIVE_FRAMES: usize = 2048;
/// The most frames that all stored stacks have together.
const MOST_FRAMES: usize = 4 << 20;
/// The most addresses whose rules are remembered. Beyond that, all are learnt afresh.
const MOST_ADDRESSES: usize = 1 << 17;

/// What is known of an address at which a frame has been.
#[derive(Clone, Copy, Default)]
struct Address {
    /// The frame as it is stored. Its source is 0 if it is left out: it is aqltap's, or in no binary.
    source: u32,
    offset: u64,
    step: Option<Step>,
    is_signal: bool,
    /// The frame is in the function with which Python runs bytecode.
    runs_python: bool,
}

/// One frame of a walk.
enum Frame<'a> {
    Native(Place),
    Python(python::Frame<'a>),
}

pub(super) struct Table {
    recorder: Option<&'static Recorder>,
    known: RwLock<Known>,
    /// Counts the stacks that there was no room for.
    unkept: OnceLock<Counter>,
}

#[derive(Default)]
struct Known {
    binaries: Binaries,
    addresses: HashMap<usize, Address, fast::FixedState>,
    /// The id of each stack, by its hash. Two of 65,535 stacks have the same 64 bits in about one
    /// process of ten billion.
    ids: HashMap<u64, u32, fast::FixedState>,
    frames: usize,
    sources: Sources,
}

#[derive(Default)]
struct Sources {
    /// Each binary's id and description, by the name that it was opened by and its build id.
    binaries: HashMap<(PathBuf, Vec<u8>), (u32, Binary), fast::FixedState>,
    functions: HashMap<Source, u32, fast::FixedState>,
    last_id: u32,
    /// The sources and the stacks, if a tool has asked for those.
    kept: Stacks,
}

impl Table {
    /// The calling process's table, once its trace is open or a tool has asked for stacks.
    #[inline]
    pub(super) fn of_this_process() -> Option<&'static Self> {
        static TABLE: ProcessRef<Table> = ProcessRef::none();
        static MAKING: PerProcess<()> = PerProcess::new();
        TABLE.get().or_else(|| {
            let recorder = trace::recorder();
            let _making = (recorder.is_some() || super::are_kept()).then(|| MAKING.lock())?;
            if TABLE.get().is_none() {
                TABLE.set(Some(sanitizer::ignoring_leaks(|| {
                    Box::leak(Box::new(Self {
                        recorder,
                        known: RwLock::default(),
                        unkept: OnceLock::new(),
                    }))
                })));
            }
            TABLE.get()
        })
    }

    /// The id of the stack whose innermost frame has the registers `start`, or 0 if there is no room.
    pub(super) fn id_of_stack(&self, start: Registers) -> u32 {
        // The dynamic linker is never asked under our lock. A thread that holds the dynamic linker's
        // may be waiting for ours.
        let changes = binaries::changes();
        let known = self.known.read().unpoison();
        if known.binaries.changes < changes {
            drop(known);
            return threads::uncancelled(|| self.learn(start, Some(Binaries::now())));
        }
        let mut hash = StackHash::new();
        let address = |at| known.addresses.get(&at).copied();
        let is_whole = walk(start, known.python(), address, |frame| hash.add(&frame));
        match known.ids.get(&hash.finish()) {
            Some(&id) if is_whole => id,
            None if is_whole && known.is_full() => self.unkept(),
            _ => {
                drop(known);
                threads::uncancelled(|| self.learn(start, None))
            }
        }
    }

    /// Walks a stack that may be new, and stores it if it is.
    #[cold]
    fn learn(&self, start: Registers, binaries: Option<Binaries>) -> u32 {
        let known = &mut *self.known.write().unpoison();
        if let Some(binaries) = binaries.filter(|now| now.changes > known.binaries.changes) {
            if let Some(Err(version)) = &binaries.python {
                warning_once!(
                    "stacks have only native frames, because aqltap cannot read those of Python {version}"
                );
            }
            known.binaries = binaries;
            known.addresses.clear();
        }
        if known.addresses.len() >= MOST_ADDRESSES {
            known.addresses.clear();
        }
        let python = known.python().copied();
        let (mut hash, mut frames) = (StackHash::new(), Vec::new());
        let address = |at| Some(known.learn_address(at, self.recorder));
        walk(start, python.as_ref(), address, |frame| {
            hash.add(&frame);
            frames.push(frame);
        });
        self.id_or_store(known, hash.finish(), |sources| {
            let place = |frame| match frame {
                Frame::Native(place) => Some(place),
                Frame::Python(frame) => Some(Place {
                    at: frame.line()?.into(),
                    source: sources.id_of_function(frame.function(), self.recorder),
                }),
            };
            Stack::Frames(frames.into_iter().filter_map(place).collect())
        })
    }

    /// The id for work that the stack `captured` put in a graph inside `range`, and that the stack
    /// `launched` has replayed. It is 0 if there is no room.
    pub(super) fn id_of_replay(&self, captured: u32, range: &str, launched: u32) -> u32 {
        let hash = quality::FixedState::with_seed(1).hash_one((captured, launched, range));
        if let Some(&id) = self.known.read().unpoison().ids.get(&hash) {
            return id;
        }
        self.id_or_store(&mut self.known.write().unpoison(), hash, |_| {
            Stack::Replay {
                captured,
                launched,
                range: range.into(),
            }
        })
    }

    fn id_or_store(
        &self,
        known: &mut Known,
        hash: u64,
        stack: impl FnOnce(&mut Sources) -> Stack,
    ) -> u32 {
        if let Some(&id) = known.ids.get(&hash) {
            return id;
        }
        if known.is_full() {
            return self.unkept();
        }
        let (id, stack) = (known.ids.len() as u32 + 1, stack(&mut known.sources));
        if let Stack::Frames(places) = &stack {
            known.frames += places.len();
        }
        self.recorder.inspect(|to| to.stack(id, &stack));
        if super::are_kept() {
            known.sources.kept.add_stack(id, stack);
        }
        known.ids.insert(hash, id);
        id
    }

    /// The frames of a stack that is kept for tools, without symbols.
    pub(super) fn frames(&self, id: u32) -> Vec<model::Frame> {
        self.known.read().unpoison().sources.kept.frames(id)
    }

    /// Counts a stack that there is no room for. Returns the id 0.
    #[cold]
    fn unkept(&self) -> u32 {
        let counter = self.unkept.get_or_init(|| {
            let most = Slot::MOST_STACKS;
            warning!(
                "a process keeps {most} different stacks with {MOST_FRAMES} frames at most, so what comes from any other has none"
            );
            Counter::of_node("stacks not kept", None)
        });
        counter.add(1);
        0
    }
}

impl Known {
    fn python(&self) -> Option<&Python> {
        self.binaries.python.as_ref()?.as_ref().ok()
    }

    fn is_full(&self) -> bool {
        self.ids.len() >= Slot::MOST_STACKS as usize || self.frames >= MOST_FRAMES
    }

    /// What there is to know of `at`, where the calling thread has a frame.
    fn learn_address(&mut self, at: usize, recorder: Option<&Recorder>) -> Address {
        let python = self.python().map(Python::evaluator);
        *self.addresses.entry(at).or_insert_with(|| {
            let Some(loaded) = self.binaries.at(at) else {
                return Address::default();
            };
            // SAFETY: the thread has a frame in the binary, and a program does not unload code that
            // it will return to.
            let rule = unsafe { loaded.rule(at) }.unwrap_or_default();
            Address {
                source: match loaded.is_ours() {
                    true => 0,
                    false => self.sources.id_of_binary(loaded, recorder),
                },
                offset: at.wrapping_sub(loaded.bias) as u64,
                step: rule.step,
                is_signal: rule.is_signal,
                runs_python: Some(rule.function) == python,
            }
        })
    }
}

impl Sources {
    fn id_of_binary(&mut self, loaded: &Loaded, recorder: Option<&Recorder>) -> u32 {
        let key = (loaded.name.clone(), loaded.build_id.clone());
        let known = self.binaries.get(&key);
        if let Some((id, _)) = known.filter(|_| !loaded.build_id.is_empty()) {
            return *id;
        }
        // Without a build id, only the file tells whether the library has been rebuilt and reloaded.
        let (binary, file) = loaded.open();
        let version = |binary: &Binary| (binary.size, binary.modified_ns);
        if let Some((id, old)) = known
            && (file.is_none() || version(old) == version(&binary))
        {
            return *id;
        }
        self.last_id += 1;
        let source = Source::Binary(binary.clone());
        recorder.inspect(|to| to.source(self.last_id, &source, file.as_ref()));
        if super::are_kept() {
            self.kept.add_source(self.last_id, source);
        }
        self.binaries.insert(key, (self.last_id, binary));
        self.last_id
    }

    fn id_of_function(&mut self, function: Source, recorder: Option<&Recorder>) -> u32 {
        *(self.functions.entry(function)).or_insert_with_key(|function| {
            self.last_id += 1;
            recorder.inspect(|to| to.source(self.last_id, function, None));
            if super::are_kept() {
                self.kept.add_source(self.last_id, function.clone());
            }
            self.last_id
        })
    }
}

/// Gives `visit` the calling thread's frames from `start` outwards, with Python's among the native
/// ones. Returns false if it had to stop because `address` did not know one.
#[inline(always)]
fn walk<'a>(
    start: Registers,
    python: Option<&'a Python>,
    mut address: impl FnMut(usize) -> Option<Address>,
    mut visit: impl FnMut(Frame<'a>),
) -> bool {
    let (mut own, mut memory) = (start, Memory::of_this_thread());
    let mut natives = 0;
    let mut scripts = python.and_then(Python::frames);
    loop {
        let Some(known) = address(own.at) else {
            return false;
        };
        if known.is_signal {
            // The interpreter may have been interrupted while it was changing its frames.
            return true;
        }
        let caller = known.step.and_then(|step| step.take(own, &mut memory));
        if let (Some(scripts), Some(caller)) = (&mut scripts, caller) {
            let memory = own.stack_pointer()..caller.stack_pointer();
            scripts.run_by(memory, known.runs_python, |it| visit(Frame::Python(it)));
        }
        if known.source != 0 {
            visit(Frame::Native(Place {
                source: known.source,
                at: known.offset,
            }));
        }
        natives += 1;
        match caller {
            Some(caller) if natives < MOST_NATIVE_FRAMES => own = caller,
            _ => break,
        }
    }
    if let Some(scripts) = scripts {
        scripts.rest(|it| visit(Frame::Python(it)));
    }
    true
}

struct StackHash(quality::FoldHasher<'static>);

impl StackHash {
    #[inline(always)]
    fn new() -> Self {
        Self(quality::FixedState::with_seed(0).build_hasher())
    }

    #[inline(always)]
    fn add(&mut self, frame: &Frame<'_>) {
        match frame {
            Frame::Native(place) => self.0.write_u64(place.at ^ u64::from(place.source) << 40),
            Frame::Python(frame) => frame.hash(&mut self.0),
        }
    }

    fn finish(&self) -> u64 {
        self.0.finish()
    }
}
