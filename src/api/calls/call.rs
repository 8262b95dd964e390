//! Callbacks on entry to and exit from API functions.

use std::fmt;

use aqltap_apis::snapshot::{self, Printed};
use aqltap_apis::{Arguments, Domain, Function};

use super::{peek, wrappers};
use crate::api::{ConfigurationLocked, PanicSwitch, Registry, in_host};
use crate::link::{self, Ask, Calls, Handle};

/// The functions that a callback is for. A [`Domain`] and a [`Function`] both convert to one.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Selection {
    /// Every function.
    All,
    /// The functions of one family.
    Domain(Domain),
    /// The function with this id.
    Id(u32),
}

impl Selection {
    /// The function whose arguments are `A`, as in `Selection::of::<args::hipMalloc>()`.
    pub const fn of<A: Arguments>() -> Self {
        Self::Id(A::ID)
    }

    #[inline]
    pub(super) fn includes(self, function: &Function) -> bool {
        match self {
            Self::All => true,
            Self::Domain(domain) => function.domain() == domain,
            Self::Id(id) => function.id() == id,
        }
    }
}

impl From<Domain> for Selection {
    fn from(domain: Domain) -> Self {
        Self::Domain(domain)
    }
}

impl From<&Function> for Selection {
    fn from(function: &Function) -> Self {
        Self::Id(function.id())
    }
}

/// Which side of a call a callback is on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Phase {
    /// The function is about to be called.
    Enter,
    /// The function has returned.
    Exit,
}

/// One call. It prints as `name(parameter=value, …) = result`, and no bad pointer can crash that.
#[derive(Debug)]
pub struct Call {
    pub(super) function: &'static Function,
    pub(super) correlation: u64,
    pub(super) thread: u32,
    /// The address of the struct that holds the call's arguments, which is one of the types in
    /// `args`. A callback only ever borrows a `Call`, so it cannot keep this pointer beyond the
    /// call.
    pub(crate) arguments: *const u8,
    /// The address of the value that the function returned, or `None` if it has not returned yet.
    pub(crate) result: Option<*const u8>,
}

impl Call {
    /// The function called.
    pub fn function(&self) -> &'static Function {
        self.function
    }

    /// Whether the function is about to be called, or has returned.
    pub fn phase(&self) -> Phase {
        if self.result.is_some() {
            Phase::Exit
        } else {
            Phase::Enter
        }
    }

    /// The call's id, which is the same on entry and exit. The call's packets [carry
    /// it](crate::Submission::correlation). A tool that runs by itself has its own numbers.
    pub fn correlation(&self) -> u64 {
        self.correlation
    }

    /// The calling thread's id.
    pub fn thread(&self) -> u32 {
        self.thread
    }

    /// The arguments, if this is a call of `A`'s function.
    pub fn args<A: Arguments>(&self) -> Option<&A> {
        // SAFETY: the function's id is `A`'s, so its wrapper put the arguments in an `A`, which
        // lives until the call is over.
        (self.function.id() == A::ID).then(|| unsafe { &*self.arguments.cast() })
    }

    /// The result, if this is a call of `A`'s function that has returned.
    pub fn result<A: Arguments>(&self) -> Option<A::Result> {
        let result = self.result.filter(|_| self.function.id() == A::ID)?;
        // SAFETY: the function's id is `A`'s, so the value that it has returned is an `A::Result`.
        Some(unsafe { result.cast::<A::Result>().read() })
    }

    /// The bits of a result that is a status, a number or a pointer, once the call has returned.
    #[inline]
    pub fn result_bits(&self) -> Option<u64> {
        // SAFETY: `result` points to the value that this very function has returned.
        self.result
            .map(|result| unsafe { self.function.result_bits(result) })
    }

    /// A call that the host has seen, unless this library does not know its function.
    pub(crate) fn in_host(
        function: u32,
        thread: u32,
        correlation: u64,
        arguments: *const u8,
        result: Option<*const u8>,
    ) -> Option<Self> {
        Some(Self {
            function: Function::with_id(function)?,
            correlation,
            thread,
            arguments,
            result,
        })
    }

    /// Gives it to the callback that was registered with the host under `callback`.
    ///
    /// # Safety
    /// [`on_call`] made that handle.
    pub(crate) unsafe fn tell(&self, callback: Handle) {
        // SAFETY: the caller promises the handle of a subscriber, which is never taken back.
        unsafe { link::follow::<Subscriber>(callback) }.tell(self);
    }

    /// Appends a copy of the call's arguments to `bytes`, together with the strings and the outputs
    /// that they point to, so that the call can be printed later.
    pub(crate) fn snapshot(&self, bytes: &mut Vec<u8>) {
        // SAFETY: the two pointers are to this very function's arguments and result, which live
        // until the call is over. Pointers among the arguments are followed only through `peek`,
        // which checks them.
        unsafe {
            snapshot::take(
                self.function,
                self.arguments,
                self.result,
                peek::peek,
                bytes,
            )
        }
    }
}

impl fmt::Display for Call {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut snapshot = Vec::new();
        self.snapshot(&mut snapshot);
        Printed {
            function: self.function,
            snapshot: &snapshot,
            result: self.result_bits(),
        }
        .fmt(f)
    }
}

/// A tool's callback on API calls, with the functions that it is for.
pub(super) struct Subscriber {
    pub selection: Selection,
    callback: Box<dyn Fn(&Call) + Send + Sync>,
    switch: PanicSwitch,
}

impl Subscriber {
    pub(super) fn tell(&self, call: &Call) {
        if self.selection.includes(call.function) {
            self.switch.run("an API callback", || (self.callback)(call));
        }
    }
}

pub(super) static SUBSCRIBERS: Registry<Subscriber> = Registry::new();

/// Has `callback` run on the calling thread, before and after each call of the selected functions.
///
/// Callbacks run in the order of registration on entry, and in the reverse order on exit. Calls
/// that a callback makes are not reported, nor are HIP's calls to itself. A callback that panics is
/// switched off. Functions that nobody selects are not wrapped, and cost nothing.
///
/// ```
/// use aqltap::api::{self, Phase, Selection, args};
///
/// fn stack() -> aqltap::Stack {
///     let watch = |call: &api::Call| {
///         if let (Phase::Exit, Some(args)) = (call.phase(), call.args::<args::hipMalloc>()) {
///             eprintln!("{} bytes: {call}", args.size);
///         }
///     };
///     api::on_call(Selection::of::<args::hipMalloc>(), watch).expect("the tool is being built");
///     aqltap::Stack::new()
/// }
///
/// aqltap::export_tool!(stack: stack());
/// ```
pub fn on_call(
    selection: impl Into<Selection>,
    callback: impl Fn(&Call) + Send + Sync + 'static,
) -> Result<(), ConfigurationLocked> {
    let subscriber = Subscriber {
        selection: selection.into(),
        callback: Box::new(callback),
        switch: PanicSwitch::default(),
    };
    if let Some(own) = link::own_side() {
        peek::prepare();
        let calls = match subscriber.selection {
            Selection::All => Calls::All,
            Selection::Domain(domain) => Calls::Domain(domain as u32),
            Selection::Id(id) => Calls::Function(id),
        };
        return in_host(Ask::OnCalls(own, link::lend(subscriber), calls));
    }
    SUBSCRIBERS.push(subscriber)?;
    wrappers::enable();
    Ok(())
}
