//! A tool's interceptors, in order. An interceptor that panics is switched off, and the rest go on.

use std::any::Any;
use std::marker::PhantomData;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex, OnceLock, Weak};
use std::{fmt, mem};

use super::chain::{Bound, Stage};
use super::gate::{self, GateWait};
use super::{
    Allocation, CodeLoad, Completion, ComputeUnits, Gate, Interceptor, MemoryQuery, Setup,
};
use crate::hsa::{CodeObject, Queue};
use crate::os::{Unpoison, panics};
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

    /// Adds `interceptor` as [`Self::with`] does, with the name that messages call it by.
    pub fn with_named<State: Default + Send + 'static>(
        mut self,
        name: &str,
        interceptor: impl Interceptor<State>,
    ) -> Self {
        self.0.push(Installed::new(name, interceptor, false));
        self
    }

    /// Adds an interceptor that may [send packets early](super::early), and wait for them.
    pub(crate) fn with_waiting<State: Default + Send + 'static>(
        mut self,
        name: &str,
        interceptor: impl Interceptor<State>,
    ) -> Self {
        self.0.push(Installed::new(name, interceptor, true));
        self
    }

    /// Runs `call` on each interceptor that has not been switched off. If the call panics, that
    /// interceptor is switched off.
    pub(crate) fn each(&self, mut call: impl FnMut(&dyn Events)) {
        for installed in &self.0 {
            installed.call(&mut call);
        }
    }

    /// Switches every interceptor off, because a part of aqltap itself has failed. That opens all
    /// gates, and leaves no packet to be timed. `what` names the part, and `failure` says how.
    #[cold]
    pub(crate) fn give_up(&self, what: &str, failure: &str) {
        self.0.iter().for_each(|installed| installed.stop());
        warning!(
            "{what} {failure}, which is a fault in aqltap; from now on, packets go to the GPU unchanged and untraced"
        );
    }
}

/// These methods let the test kit look into a stack.
impl Stack {
    /// Stops the warning that an interceptor's panic would print, for a caller that reads
    /// [`Self::failures`] instead.
    pub(crate) fn mute(&self) {
        for installed in &self.0 {
            // Relaxed: this happens before the stack is shared with any other thread.
            installed.muted.store(true, Relaxed);
        }
    }

    /// For each interceptor that has been switched off, the message that says why.
    pub(crate) fn failures(&self) -> impl Iterator<Item = &'static str> {
        self.0
            .iter()
            .filter_map(|installed| Some(installed.failure.get()?.as_str()))
    }

    /// Opens each gate that has a deadline, and that a packet has been put behind.
    pub(crate) fn pass_deadlines(&self) {
        for installed in &self.0 {
            let gates = installed.gates.lock().unpoison().clone();
            let gates = gates.iter().filter_map(Weak::upgrade);
            (gates.filter(|gate| gate.deadline_ns.is_some())).for_each(|gate| gate.open());
        }
    }

    /// The first interceptor in the stack whose type is `I`.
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

/// One interceptor of a stack, with what it takes to switch the interceptor off if it panics.
pub(crate) struct Installed {
    pub name: String,
    pub(super) may_wait: bool,
    pub(super) interceptor: Box<dyn Events>,
    /// Whether the interceptor has been switched off. Relaxed accesses are enough: a thread that
    /// sees the change late only calls the interceptor once more.
    off: AtomicBool,
    /// The message about the panic that switched the interceptor off.
    failure: OnceLock<String>,
    /// Whether a panic in the interceptor goes without a warning. Relaxed accesses are enough,
    /// because the flag is set before the stack is used.
    muted: AtomicBool,
    /// The gates that the interceptor has put packets behind. They are opened if it is switched
    /// off, since it would never open them itself.
    gates: Mutex<Vec<Weak<gate::Shared>>>,
}

impl Installed {
    fn new<State: Default + Send + 'static>(
        name: &str,
        interceptor: impl Interceptor<State>,
        may_wait: bool,
    ) -> &'static Self {
        Box::leak(Box::new(Self {
            name: name.into(),
            may_wait,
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

    /// Runs `call`, which calls into the interceptor, unless the interceptor has been switched off.
    /// A panic in the call switches it off.
    pub(crate) fn guard(&self, call: impl FnOnce()) {
        if !self.is_off()
            && let Err(failure) = panics::catch(call)
        {
            self.switch_off(failure);
        }
    }

    /// Runs `call`, which gives the interceptor a packet, unless the interceptor has been switched
    /// off. If the call panics, this switches the interceptor off and returns an error.
    #[inline(always)]
    pub(super) fn guard_in_doorbell(&self, call: impl FnOnce()) -> Result<(), ()> {
        if self.is_off() {
            return Ok(());
        }
        panics::catch_quickly(call).map_err(|failure| self.switch_off(failure))
    }

    /// Stops all further calls to the interceptor, tells the user of its `failure`, and opens its
    /// gates.
    #[cold]
    fn switch_off(&self, failure: String) {
        self.stop();
        let message = format!("the interceptor {} {failure}", self.name);
        if self.failure.set(message.clone()).is_ok() && !self.muted.load(Relaxed) {
            warning!("{message} and is switched off; packets go on without it");
        }
    }

    /// Stops all further calls to the interceptor, and opens its gates.
    fn stop(&self) {
        self.off.store(true, Relaxed);
        let gates = mem::take(&mut *self.gates.lock().unpoison());
        for gate in gates.iter().filter_map(Weak::upgrade) {
            gate.open();
        }
    }

    /// Notes that the interceptor is putting a packet behind `gate`, so that the gate is opened if
    /// the interceptor is switched off. Returns the state that the waiting packet must keep.
    pub(crate) fn track_gate(&self, gate: &Gate) -> Arc<GateWait> {
        let mut gates = self.gates.lock().unpoison();
        // `stop` sets the flag and then empties the list of gates under the lock that we
        // hold. So either it finds this gate in the list and opens it, or we see the flag and open
        // the gate here.
        if self.is_off() {
            gate.open();
        }
        // When the list is full, forget the gates that are open or gone. Then leave room for as
        // many again as remain, so that the list is not searched at every call.
        if gates.len() == gates.capacity() {
            gates.retain(|gate| gate.upgrade().is_some_and(|gate| !gate.is_open()));
            let kept = gates.len();
            gates.reserve(kept);
        }
        let shared = Arc::downgrade(&gate.0);
        if !gates.last().is_some_and(|last| last.ptr_eq(&shared)) {
            gates.push(shared);
        }
        gate.wait_state()
    }

    /// Calls one of the interceptor's methods, unless it is switched off.
    pub(crate) fn call(&self, method: impl FnOnce(&dyn Events)) {
        self.guard(|| method(&*self.interceptor));
    }
}

/// An interceptor without the type of its state for a queue, so that interceptors of all kinds can
/// be kept in one list. The methods that take that state are reached through [`Self::stage`].
pub(crate) trait Events: Interceptor {
    fn as_any(&self) -> &dyn Any;
    /// Makes the interceptor's stage for a new queue's chain, with a default state for that queue.
    fn stage(&'static self, installed: &'static Installed) -> Box<dyn Stage>;
}

/// Pairs an interceptor with the type of its state for a queue, so that it can implement
/// [`Events`].
struct Typed<I, State>(I, PhantomData<fn() -> State>);

impl<State: 'static, I: Interceptor<State>> Interceptor for Typed<I, State> {
    fn on_load(&self, setup: &mut Setup) {
        self.0.on_load(setup);
    }

    fn on_completion(&self, completion: &Completion) {
        self.0.on_completion(completion);
    }

    fn on_completions_missed(&self, count: u64) {
        self.0.on_completions_missed(count);
    }

    fn on_queue_error(&self, queue: &Queue, status: u32) {
        self.0.on_queue_error(queue, status);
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
}

impl<State: Default + Send + 'static, I: Interceptor<State>> Events for Typed<I, State> {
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
