//! All the C interceptors as one stage of the chain, so that a packet which they only forward pays
//! once for what they share.

use std::panic::{self, AssertUnwindSafe};
use std::slice;

use super::Guard;
use super::describe::{Bytes, CQueue};
use super::interceptor::{Data, Foreign, SubmitCallback};
use super::loan::Loan;
use super::output::{Output, Writer, write_packets};
use crate::intercept::panics;
use crate::intercept::stack::Member;
use crate::{CodeObject, Interceptor, Queue, Submission};

/// Each has a member of its own, which gets its completions and is switched off alone.
pub(super) struct Row {
    members: Vec<(&'static Member, Foreign)>,
    /// One C++ tool's `try` block catches the exceptions of all.
    guard: Guard,
    pass: Pass,
}

/// A submit callback, for one queue.
struct Step {
    callback: SubmitCallback,
    data: Data,
    member: &'static Member,
}

#[derive(Default)]
pub(super) struct QueueState {
    /// What each interceptor keeps for the queue.
    data: Vec<Data>,
    steps: Vec<Step>,
    output: Output,
}

// SAFETY: as for `Foreign`.
unsafe impl Send for QueueState {}

impl Row {
    pub(super) fn new(interceptors: Vec<(String, Foreign)>) -> Self {
        let mut guards = interceptors.iter().map(|(_, one)| one.guard.0);
        let guard = Guard(guards.find_map(|try_block| try_block));
        let with_member = |(name, one): (String, Foreign)| (Member::new(&name, one), one);
        Self {
            members: interceptors.into_iter().map(with_member).collect(),
            guard,
            pass: if is_x86_feature_detected!("avx2") {
                pass_with_avx2
            } else {
                pass_anywhere
            },
        }
    }

    fn each(&self, mut call: impl FnMut(&Foreign)) {
        for (member, one) in &self.members {
            member.guard(|| call(one));
        }
    }
}

#[cfg(test)]
impl Row {
    pub(super) fn muted(self) -> Self {
        self.members.iter().for_each(|(member, _)| member.mute());
        self
    }

    /// As on a processor without AVX2.
    pub(super) fn narrow(mut self) -> Self {
        self.pass = pass_anywhere;
        self
    }
}

impl Interceptor<QueueState> for Row {
    #[inline]
    fn on_packet(&self, packet: &mut Submission<'_, QueueState>) {
        let (mut packet, QueueState { steps, output, .. }) = packet.split_state();
        let (index, mut rest) = (packet.index(), steps[packet.first_step()..].iter());
        loop {
            let mut all_forwarded = false;
            let passed = output.during(&packet, |loan| {
                // SAFETY: the tools' own functions and data, and `new` has looked at the processor.
                let pass = || all_forwarded = unsafe { (self.pass)(&mut rest, loan, index) };
                panic::catch_unwind(AssertUnwindSafe(|| self.guard.call(pass)))
            });
            if all_forwarded {
                return;
            }
            let next = steps.len() - rest.len();
            let member = steps[next - 1].member;
            if let Err(thrown) = passed {
                output.discard();
                member.switch_off(panics::describe(thrown));
                continue;
            }
            packet.stop_before_step(next, member);
            // SAFETY: what a tool writes is its responsibility, as under the runtime's intercept queue.
            return unsafe { output.rewrite(&mut packet) };
        }
    }

    fn on_queue_created(&self, queue: &Queue, state: &mut QueueState) {
        let queue = state.output.connect(CQueue::of(queue));
        for &(member, one) in &self.members {
            let mut data = one.data();
            member.guard(|| data = one.queue_created(queue));
            state.data.push(data);
            state.steps.extend(one.on_submit().map(|callback| Step {
                callback,
                data,
                member,
            }));
        }
    }

    fn on_queue_destroyed(&self, queue: &Queue, state: &mut QueueState) {
        let queue = CQueue::of(queue);
        for ((member, one), &data) in self.members.iter().zip(&state.data) {
            member.guard(|| one.queue_destroyed(&queue, data));
        }
    }

    fn on_code_loaded(&self, code: &CodeObject) {
        self.each(|one| one.on_code_loaded(code));
    }

    fn on_code_unloaded(&self, code: &CodeObject) {
        self.each(|one| one.on_code_unloaded(code));
    }

    fn on_exit(&self) {
        self.each(Foreign::on_exit);
    }
}

/// Lends the packet with this index to each step in turn. Returns false after one that does
/// anything but forward it.
type Pass = unsafe fn(&mut slice::Iter<'_, Step>, &Loan, u64) -> bool;

/// # Safety
/// Each callback takes its data.
#[inline(always)]
unsafe fn pass(steps: &mut slice::Iter<'_, Step>, loan: &Loan, index: u64, writer: Writer) -> bool {
    steps.all(|step| {
        step.member.is_off() || {
            // SAFETY: the caller's promise.
            unsafe { (step.callback)(loan.lend(), 1, index, step.data, writer) };
            loan.only_came_back()
        }
    })
}

/// Defines a [`Pass`] with its own writer. Copying and comparing the packet are most of the work,
/// and wider registers halve them.
macro_rules! define_pass {
    ($(#[$features:meta])? $name:ident) => {
        $(#[$features])?
        unsafe fn $name(steps: &mut slice::Iter<'_, Step>, loan: &Loan, index: u64) -> bool {
            $(#[$features])?
            unsafe extern "C" fn writer(packets: *const Bytes, count: u64) {
                // SAFETY: the header asks this of tools.
                unsafe { write_packets(packets, count) }
            }
            // SAFETY: the caller's promise.
            unsafe { pass(steps, loan, index, writer) }
        }
    };
}

define_pass!(pass_anywhere);
define_pass!(
    #[target_feature(enable = "avx2")]
    pass_with_avx2
);
