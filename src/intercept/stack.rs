//! A tool's interceptors, in order, each behind a switch that a panic throws.

use std::any::Any;
use std::marker::PhantomData;
use std::panic::{self, AssertUnwindSafe};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, OnceLock, Weak};
use std::{fmt, mem};

use super::chain::{Bound, Stage};
use super::gate::{self, GateWait};
use super::{
    Allocation, CodeLoad, Completion, ComputeUnits, Gate, Interceptor, MemoryQuery, Setup,
};
use crate::hsa::CodeObject;
use crate::os::Unpoison;
use crate::os::panics;
use crate::trace::warning;

/// Interceptors in the order in which they see a packet: the first is nearest the program,
/// and the last nearest the GPU.
#[derive(Default)]
#[must_use]
pub struct Stack(pub(crate) Vec<&'static Installed>);

impl Stack {
    /// A stack that forwards everything.
    pub fn new() -> Self {
        Self::default()
    }

    /// Adds `interceptor` nearest the GPU. It is never dropped.
    pub fn with<State: Default + Send + 'static, I: Interceptor<State>>(
        self,
        interceptor: I,
    ) -> Self {
        self.with_named(std::any::type_name::<I>(), interceptor)
    }

    /// The same, with the name that messages call it by.
    pub fn with_named<State: Default + Send + 'static>(
        mut self,
        name: &str,
        interceptor: impl Interceptor<State>,
    ) -> Self {
        self.0.push(Installed::new(name, interceptor));
        self
    }

    /// Calls each interceptor that is still on.
    pub(crate) fn each(&self, mut call: impl FnMut(&dyn Events)) {
        for installed in &self.0 {
            installed.guard(|| call(&*installed.interceptor));
        }
    }
}

/// For the test kit.
impl Stack {
    /// Keeps failures off stderr, for a caller that reads [`Self::failures`].
    pub(crate) fn mute(&self) {
        for installed in &self.0 {
            installed.muted.store(true, Relaxed);
        }
    }

    /// What switched interceptors off.
    pub(crate) fn failures(&self) -> impl Iterator<Item = &'static str> {
        self.0
            .iter()
            .filter_map(|installed| Some(installed.failure.get()?.as_str()))
    }

    /// The first interceptor of this type.
    pub(crate) fn find<I: Any>(&self) -> Option<&'static I> {
        self.0
            .iter()
            .find_map(|installed| installed.interceptor.as_any().downcast_ref())
    }
}

impl fmt::Debug for Stack {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list()
            .entries(self.0.iter().map(|installed| &installed.name))
            .finish()
    }
}

/// One interceptor of a stack.
pub(crate) struct Installed {
    name: String,
    pub(super) interceptor: Box<dyn Events>,
    /// Relaxed throughout: a late sight of it only costs one more call.
    off: AtomicBool,
    /// Why it is off.
    failure: OnceLock<String>,
    /// Relaxed: set before the stack is used.
    muted: AtomicBool,
    /// The gates that it has put packets behind.
    gates: Mutex<Vec<Weak<gate::Shared>>>,
}

impl Installed {
    fn new<State: Default + Send + 'static>(
        name: &str,
        interceptor: impl Interceptor<State>,
    ) -> &'static Self {
        Box::leak(Box::new(Self {
            name: name.into(),
            interceptor: Box::new(Typed(interceptor, PhantomData)),
            off: AtomicBool::new(false),
            failure: OnceLock::new(),
            muted: AtomicBool::new(false),
            gates: Mutex::default(),
        }))
    }

    #[inline(always)]
    fn is_off(&self) -> bool {
        self.off.load(Relaxed)
    }

    /// Runs the interceptor's code unless it is off.
    pub(crate) fn guard(&self, call: impl FnOnce()) {
        if !self.is_off()
            && let Err(failure) = panics::catch(call)
        {
            self.switch_off(failure);
        }
    }

    /// Runs the interceptor's code in the doorbell, unless it is off. An error says that it panicked.
    ///
    /// Unlike [`Self::guard`], this does not hold off thread cancellation, which would cost two
    /// calls for each packet.
    #[inline(always)]
    pub(super) fn guard_in_place(&self, call: impl FnOnce()) -> Result<(), ()> {
        if self.is_off() {
            return Ok(());
        }
        panic::catch_unwind(AssertUnwindSafe(call))
            .map_err(|panic| self.switch_off(panics::describe(panic)))
    }

    #[cold]
    fn switch_off(&self, failure: String) {
        self.off.store(true, Relaxed);
        let message = format!("the interceptor {} {failure}", self.name);
        if self.failure.set(message.clone()).is_ok() && !self.muted.load(Relaxed) {
            warning!("{message} and is switched off; packets go on without it");
        }
        let gates = mem::take(&mut *self.gates.lock().unpoison());
        gates
            .iter()
            .filter_map(Weak::upgrade)
            .for_each(|gate| gate.open());
    }

    /// Remembers `gate`, to open it should the interceptor be switched off.
    pub(super) fn adopt(&self, gate: &Gate) -> Arc<GateWait> {
        let mut gates = self.gates.lock().unpoison();
        // The lock orders this with the emptying of the list in `switch_off`.
        if self.is_off() {
            gate.open();
        }
        if gates.len() == gates.capacity() {
            gates.retain(|gate| gate.upgrade().is_some_and(|gate| !gate.is_open()));
            let kept = gates.len();
            gates.reserve(kept);
        }
        let shared = Arc::downgrade(&gate.0);
        if !gates.last().is_some_and(|last| last.ptr_eq(&shared)) {
            gates.push(shared);
        }
        gate.wait()
    }

    pub(crate) fn complete(&self, completion: &Completion) {
        self.guard(|| self.interceptor.on_completion(completion));
    }
}

/// An interceptor with its state's type erased.
pub(crate) trait Events: Send + Sync {
    fn on_load(&self, setup: &mut Setup);
    fn on_completion(&self, completion: &Completion);
    fn on_code_loading(&self, code: &mut CodeLoad);
    fn on_code_loaded(&self, code: &CodeObject);
    fn on_code_unloaded(&self, code: &CodeObject);
    fn on_compute_units(&self, units: &mut ComputeUnits);
    fn on_allocating(&self, allocation: &mut Allocation);
    fn on_allocated(&self, allocation: &Allocation);
    fn on_freed(&self, allocation: &Allocation);
    fn on_memory_query(&self, query: &mut MemoryQuery);
    fn on_unload(&self);
    fn on_exit(&self);
    fn as_any(&self) -> &dyn Any;
    /// The interceptor with fresh state, for one queue.
    fn stage(&'static self, installed: &'static Installed) -> Box<dyn Stage>;
}

struct Typed<I, State>(I, PhantomData<fn() -> State>);

impl<State: Default + Send + 'static, I: Interceptor<State>> Events for Typed<I, State> {
    fn on_load(&self, setup: &mut Setup) {
        self.0.on_load(setup);
    }

    fn on_completion(&self, completion: &Completion) {
        self.0.on_completion(completion);
    }

    fn on_code_loading(&self, code: &mut CodeLoad) {
        self.0.on_code_loading(code);
    }

    fn on_code_loaded(&self, code: &CodeObject) {
        self.0.on_code_loaded(code);
    }

    fn on_code_unloaded(&self, code: &CodeObject) {
        self.0.on_code_unloaded(code);
    }

    fn on_compute_units(&self, units: &mut ComputeUnits) {
        self.0.on_compute_units(units);
    }

    fn on_allocating(&self, allocation: &mut Allocation) {
        self.0.on_allocating(allocation);
    }

    fn on_allocated(&self, allocation: &Allocation) {
        self.0.on_allocated(allocation);
    }

    fn on_freed(&self, allocation: &Allocation) {
        self.0.on_freed(allocation);
    }

    fn on_memory_query(&self, query: &mut MemoryQuery) {
        self.0.on_memory_query(query);
    }

    fn on_unload(&self) {
        self.0.on_unload();
    }

    fn on_exit(&self) {
        self.0.on_exit();
    }

    fn as_any(&self) -> &dyn Any {
        &self.0
    }

    fn stage(&'static self, installed: &'static Installed) -> Box<dyn Stage> {
        Box::new(Bound {
            interceptor: &self.0,
            installed,
            state: State::default(),
        })
    }
}
