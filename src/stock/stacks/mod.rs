//! Takes the stack of each HIP call that launches, copies, allocates or waits, as the call begins.
//!
//! All that the call then submits has that stack. Work that comes by any other way has its stack
//! taken where it reaches the HSA runtime.

mod captures;
mod hip;

use std::cell::Cell;

use aqltap_apis::{Domain, Function};

use crate::api::calls::wrappers::{self, StackTaker, untraced};
use crate::api::{self, Call, Libraries};
use crate::options;
use crate::stacks::{self, graphs};
use crate::trace::{self, is_on};

/// How deep the arguments of one `<<<>>>` launch may hold others, for its line to be known.
const MOST_CONFIGURED: usize = 4;

/// What a function's calls have to do with stacks.
#[derive(Clone, Copy, PartialEq)]
enum Role {
    None,
    /// The compiler calls it on the line of a `<<<>>>` launch, before the kernel's stub. By the time
    /// that the stub launches, that line may have no frame: the call of the stub is often a jump.
    Configures,
    /// The stub calls it just before it launches.
    TakesConfiguration,
    /// It launches, copies, allocates or waits.
    Works,
    LaunchesGraph,
    /// It begins or ends a capture, or changes a graph.
    Builds,
}

impl Role {
    fn of(function: &Function) -> Self {
        const WORK: [&str; 9] = [
            "Alloc",
            "Free",
            "HostRegister",
            "Launch",
            "Malloc",
            "Memcpy",
            "Memset",
            "ModuleLoad",
            "Synchronize",
        ];
        match function.name() {
            "__hipPushCallConfiguration" => Self::Configures,
            "__hipPopCallConfiguration" => Self::TakesConfiguration,
            _ if function.domain() != Domain::HipRuntime => Self::None,
            "hipGraphLaunch" | "hipGraphLaunch_spt" => Self::LaunchesGraph,
            name if captures::follows(name) => Self::Builds,
            name if name.starts_with("hipGraph") || name.starts_with("hipMemGet") => Self::None,
            name if WORK.iter().any(|word| name.contains(word)) => Self::Works,
            _ => Self::None,
        }
    }
}

thread_local! {
    /// The stacks of the `<<<>>>` launches whose stubs have not been called yet, innermost first.
    static CONFIGURED: Cell<[u32; MOST_CONFIGURED]> = const { Cell::new([0; _]) };
    /// The stack of the `<<<>>>` launch whose stub is running.
    static IN_STUB: Cell<u32> = const { Cell::new(0) };
}

/// The role of each function, by its id.
struct HipStacks(Vec<Role>);

/// Starts recording stacks if the environment asks for them, and returns whether it does.
pub(super) fn start() -> bool {
    if !is_on(options::STACKS) {
        return false;
    }
    stacks::start();
    let roles = Function::all().iter().map(Role::of).collect();
    wrappers::take_stacks_with(Box::leak(Box::new(HipStacks(roles))));
    _ = api::at_table_registration(Libraries::HIP_RUNTIME, hip::note_functions);
    true
}

/// The calling thread's stack, if anything may come to be recorded with it.
#[inline]
fn stack() -> u32 {
    match trace::is_capturing() || captures::is_any_open() {
        true => stacks::here(),
        false => 0,
    }
}

impl StackTaker for HipStacks {
    fn wants(&self, function: &Function) -> bool {
        self.0[function.id() as usize] != Role::None
    }

    fn enter(&self, call: &Call) -> u32 {
        match self.0[call.function().id() as usize] {
            Role::Configures => {
                let [a, b, c, _] = CONFIGURED.get();
                CONFIGURED.set([stack(), a, b, c]);
                0
            }
            Role::TakesConfiguration => {
                let [innermost, a, b, c] = CONFIGURED.get();
                CONFIGURED.set([a, b, c, 0]);
                IN_STUB.set(innermost);
                0
            }
            Role::Works => match IN_STUB.take() {
                0 => stack(),
                configured => configured,
            },
            Role::LaunchesGraph => match captures::plan_of_launch(call) {
                Some(plan) => {
                    graphs::launching(call.correlation(), plan);
                    stack() | graphs::LAUNCHING
                }
                None => stack(),
            },
            Role::Builds | Role::None => 0,
        }
    }

    fn exit(&self, call: &Call, stack: u32) {
        let follow = |work: &dyn Fn()| untraced(|| trace::contain("following a graph", work));
        match self.0[call.function().id() as usize] {
            Role::Works | Role::LaunchesGraph if captures::is_any_open() => {
                follow(&|| captures::after_work(call, stack & !graphs::LAUNCHING));
            }
            Role::Builds => follow(&|| captures::after_building(call)),
            _ => {}
        }
    }
}
