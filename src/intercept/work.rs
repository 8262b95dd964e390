//! A packet on its way through the chain, with all that interceptors have asked for it.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use aqltap_trace::model::Flags;
use aqltap_trace::write::Recorder;

use super::Side;
use super::gate::GateWait;
use super::stack::Installed;
use super::stop::Job;
use crate::aql::Packet;
use crate::hsa::kernels::{Found, KernelMap, RecentKernels};
use crate::hsa::{Kernel, Memory, Queue};
use crate::os::Nanos;
use crate::trace::Origin;

/// One packet in the chain: the program's own, or one that an interceptor inserted beside it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Item {
    pub packet: Packet,
    /// The kernel, if the packet is a dispatch or was one before an interceptor dropped it.
    pub kernel: Option<&'static Kernel>,
    pub flags: Flags,
    /// 0 for the program's own packet. Each inserted packet has a number of its own.
    pub id: u32,
}

impl Item {
    /// The kernel that the GPU will run for this packet, which is none if it was dropped.
    #[inline]
    pub(crate) fn running_kernel(&self) -> Option<&'static Kernel> {
        self.kernel.filter(|_| !self.flags.contains(Flags::DROPPED))
    }
}

/// Something that an interceptor wants done for a packet once that has left the chain.
pub(crate) enum Request {
    /// Report the packet's times to this interceptor, with this tag.
    Time(&'static Installed, u64),
    /// Have the packet, which is a barrier, wait on the GPU until this gate opens.
    Wait(Arc<GateWait>),
    /// Keep the packet on the host until this gate opens.
    Defer(Arc<GateWait>),
    /// Stop the queue on this side of the packet, and run this job.
    Stop(Side, Job),
    /// Keep this memory until the packet is done.
    Keep(Vec<Memory>),
    /// Complete the packet's signal only after all that is inserted behind it.
    SignalLast(u64),
    /// Record this key and value with the packet.
    Annotate(Box<str>, i64),
}

/// When a doorbell announced packets that then had to wait in the program's ring, and whether
/// capture was on. Those packets are traced as of that time, not as of when we got to them.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Announcement {
    pub at: Nanos,
    pub capturing: bool,
}

static ALWAYS_OFF: AtomicU32 = AtomicU32::new(0);
static ALWAYS_ON: AtomicU32 = AtomicU32::new(1);

/// The packet that one queue's chain is working on, and the changes that are asked for.
///
/// Each queue keeps one and reuses its vectors, so that a steady stream of packets allocates nothing.
pub(crate) struct Work {
    pub queue: Queue,
    pub kernels: &'static KernelMap,
    recent: RecentKernels,
    /// The kernel that was last looked up.
    found: Found,
    /// The trace's capture switch, which is not 0 while capture is on.
    switch: &'static AtomicU32,
    /// The switch to go by for the current packet: the trace's, or a fixed one if it is backdated.
    packets_switch: &'static AtomicU32,
    /// The index of the program's packet in its queue.
    pub index: u64,
    pub origin: Origin,
    /// `None` for a packet whose doorbell has only just rung.
    pub announced: Option<Announcement>,
    pub item: Item,
    /// Whether the interceptor that is running has edited `item` or inserted beside it.
    pub touched: bool,
    /// `item` and the number of `requests` before that interceptor's first change, to go back to
    /// if it panics.
    untouched: (Item, usize),
    pub before: Vec<Item>,
    pub after: Vec<Item>,
    /// Each request, with the id of the item that it is for.
    pub requests: Vec<(u32, Request)>,
    last_id: u32,
    /// The kernel that the program asked for, while its packet has the flag `REPLACED`.
    pub replaced: Option<&'static Kernel>,
    /// The address of the [`Rest`](super::early::Rest) of the chain while an interceptor that may wait
    /// is running, and otherwise 0.
    pub(super) rest: usize,
    /// Whether that interceptor has passed `item` on already.
    pub(super) is_gone: bool,
}

impl Work {
    pub(super) fn new(
        queue: Queue,
        kernels: &'static KernelMap,
        recorder: Option<&'static Recorder>,
    ) -> Self {
        let switch = recorder.map_or(&ALWAYS_OFF, Recorder::switch);
        let item = Item {
            packet: Packet::from_bytes([0; 64]),
            kernel: None,
            flags: Flags::empty(),
            id: 0,
        };
        Self {
            queue,
            kernels,
            recent: RecentKernels::new(kernels),
            found: Found::default(),
            switch,
            packets_switch: switch,
            index: 0,
            origin: Origin::default(),
            announced: None,
            item,
            touched: false,
            untouched: (item, 0),
            before: Vec::new(),
            after: Vec::new(),
            requests: Vec::new(),
            last_id: 0,
            replaced: None,
            rest: 0,
            is_gone: false,
        }
    }

    /// Whether the trace was capturing when the current packet was submitted.
    #[inline(always)]
    pub(super) fn is_captured(&self) -> bool {
        // Relaxed: the switch guards no data.
        self.packets_switch.load(Relaxed) != 0
    }

    pub(super) fn is_capturing_now(&self) -> bool {
        // Relaxed: the switch guards no data.
        self.switch.load(Relaxed) != 0
    }

    /// Has the next packets count as submitted at `announced`, or with `None` as they come.
    pub(super) fn backdate(&mut self, announced: Option<Announcement>) {
        self.announced = announced;
        match announced {
            Some(announced) => self.fix_capture(announced.capturing),
            None => self.packets_switch = self.switch,
        }
    }

    pub(super) fn fix_capture(&mut self, is_on: bool) {
        self.packets_switch = if is_on { &ALWAYS_ON } else { &ALWAYS_OFF };
    }

    /// Puts what an interceptor has left on `waiting`, with the packet that goes first at the end.
    /// `stage` is the number of the next stage for each.
    pub(super) fn spread(&mut self, waiting: &mut Vec<(Item, usize)>, stage: usize) {
        self.touched = false;
        let own = (!std::mem::take(&mut self.is_gone)).then_some(self.item);
        let items = self.before.drain(..).chain(own).chain(self.after.drain(..));
        waiting.extend(items.rev().map(|item| (item, stage)));
    }

    /// The packet as it is, and as it came to the running interceptor, while later ones use the rest.
    pub(super) fn save(&self) -> [Item; 2] {
        [self.item, self.untouched.0]
    }

    /// Goes on with the interceptor for which [`Self::save`] was called.
    pub(super) fn restore(&mut self, [item, untouched]: [Item; 2], is_gone: bool) {
        (self.item, self.untouched) = (item, (untouched, self.requests.len()));
        (self.touched, self.is_gone) = (true, is_gone);
    }

    /// Call this before any change. At an interceptor's first, it saves the state to go back to.
    pub(super) fn touch(&mut self) {
        if !self.touched {
            self.touched = true;
            self.untouched = (self.item, self.requests.len());
        }
    }

    /// Undoes the changes of the interceptor that has just panicked.
    pub(super) fn undo(&mut self) {
        if self.touched {
            self.item = self.untouched.0;
            self.requests.truncate(self.untouched.1);
            self.before.clear();
            self.after.clear();
            self.touched = self.is_gone;
        }
    }

    #[inline(always)]
    pub(super) fn kernel_of(&mut self, packet: &Packet) -> Option<&'static Kernel> {
        self.found = self.recent.at(packet.as_dispatch()?.kernel_object());
        self.found.kernel
    }

    /// The id of the item's kernel if the trace is known to have its definition, and otherwise 0. This
    /// does not read the kernel's memory.
    #[inline(always)]
    pub(crate) fn defined_id(&self) -> u32 {
        let address = |kernel: Option<&Kernel>| kernel.map_or(std::ptr::null(), std::ptr::from_ref);
        match address(self.found.kernel) == address(self.item.kernel) {
            true => self.found.defined_id,
            false => 0,
        }
    }

    /// A new item, for a packet that an interceptor made.
    pub(crate) fn injected(&mut self, packet: Packet) -> Item {
        self.touch();
        self.last_id = self.last_id.checked_add(1).unwrap_or(1);
        Item {
            packet,
            kernel: self.kernel_of(&packet),
            flags: Flags::INJECTED,
            id: self.last_id,
        }
    }

    /// Removes and returns the requests for the current item.
    pub(crate) fn take_requests(&mut self) -> impl Iterator<Item = Request> {
        let id = self.item.id;
        self.requests
            .extract_if(.., move |(item, _)| *item == id)
            .map(|(_, request)| request)
    }
}
