//! A packet on its way through the chain, with all that interceptors have asked for it.

use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering::Relaxed};

use aqltap_trace::model::Flags;
use aqltap_trace::write::Recorder;

use super::gate::GateWait;
use super::stack::Installed;
use crate::aql::Packet;
use crate::hsa::kernels::KernelMap;
use crate::hsa::{Kernel, Queue};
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
        self.packets_switch = match announced {
            Some(announced) if announced.capturing => &ALWAYS_ON,
            Some(_) => &ALWAYS_OFF,
            None => self.switch,
        };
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
            self.touched = false;
        }
    }

    #[inline(always)]
    pub(super) fn kernel_of(&self, packet: &Packet) -> Option<&'static Kernel> {
        let dispatch = packet.as_dispatch()?;
        Some(self.kernels.at(dispatch.kernel_object()))
    }

    /// A new item, for a packet that an interceptor made.
    pub(super) fn injected(&mut self, packet: Packet) -> Item {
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
