//! A packet in the chain, with all that interceptors have asked for it.

use std::sync::Arc;
use std::sync::atomic::AtomicU32;

use aqltap_trace::model::Flags;

use super::gate::Latch;
use super::stack::Member;
use crate::aql::Packet;
use crate::runtime::origin::Origin;
use crate::{Kernel, Queue, trace};

/// One packet and its marks.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Item {
    pub packet: Packet,
    /// Set if the packet is a dispatch, or was one before it was dropped.
    pub kernel: Option<&'static Kernel>,
    pub flags: Flags,
    /// Tells it from the other items that came of the same application packet, which is 0.
    pub id: u32,
}

impl Item {
    /// The kernel that it will run.
    #[inline]
    pub(crate) fn running_kernel(&self) -> Option<&'static Kernel> {
        self.kernel.filter(|_| !self.flags.contains(Flags::DROPPED))
    }
}

/// Something to do for an item once it has left the chain.
pub(crate) enum Request {
    /// Report its times to this member, with this tag.
    Time(&'static Member, u64),
    /// Make it, a barrier, wait on the GPU for this.
    Wait(Arc<Latch>),
    /// Keep it on the host until this opens.
    Defer(Arc<Latch>),
}

/// How things stood when a doorbell announced packets that had to wait in the application's ring.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Moment {
    pub ns: u64,
    pub capturing: bool,
}

impl Moment {
    pub(crate) fn now() -> Self {
        Self {
            ns: crate::now_ns(),
            capturing: trace::is_capturing(),
        }
    }
}

/// One queue's workbench. Its vectors are reused, so that steady state allocates nothing.
pub(crate) struct Work {
    pub queue: Queue,
    /// How a `kernel_object` is named.
    pub kernel_at: fn(u64) -> &'static Kernel,
    /// The application packet's place in its queue.
    pub index: u64,
    pub origin: Origin,
    /// When it was submitted, unless that is now.
    pub submit_ns: Option<u64>,
    /// Not 0 if capture was on then. As a rule this is the trace's own switch.
    pub capture: &'static AtomicU32,
    pub item: Item,
    /// Whether the current interceptor has edited `item` or inserted beside it.
    pub touched: bool,
    /// `item` before that, and the first `requests` that were there then.
    pub untouched: (Item, usize),
    /// A stage may be made of steps. If one has touched `item`, this is the step that follows.
    pub next_step: Option<usize>,
    /// The step at which such a stage takes `item` up.
    pub first_step: usize,
    pub before: Vec<Item>,
    pub after: Vec<Item>,
    /// By item id.
    pub requests: Vec<(u32, Request)>,
    last_id: u32,
}

impl Work {
    pub(crate) fn new(queue: Queue, kernel_at: fn(u64) -> &'static Kernel) -> Self {
        let item = Item {
            packet: Packet::from_bytes([0; 64]),
            kernel: None,
            flags: Flags::empty(),
            id: 0,
        };
        Self {
            queue,
            kernel_at,
            index: 0,
            origin: Origin::default(),
            submit_ns: None,
            capture: trace::switch(None),
            item,
            touched: false,
            untouched: (item, 0),
            next_step: None,
            first_step: 0,
            before: Vec::new(),
            after: Vec::new(),
            requests: Vec::new(),
            last_id: 0,
        }
    }

    pub(super) fn date(&mut self, moment: Option<Moment>) {
        self.submit_ns = moment.map(|moment| moment.ns);
        self.capture = trace::switch(moment.map(|moment| moment.capturing));
    }

    /// Notes how things stand before an interceptor first changes them.
    pub(super) fn touch(&mut self) {
        if !self.touched {
            self.touched = true;
            self.untouched = (self.item, self.requests.len());
        }
    }

    /// Undoes what the current interceptor did, after it panicked.
    pub(super) fn undo(&mut self) {
        self.next_step = None;
        if self.touched {
            self.item = self.untouched.0;
            self.requests.truncate(self.untouched.1);
            self.before.clear();
            self.after.clear();
            self.touched = false;
        }
    }

    pub(super) fn kernel_of(&self, packet: &Packet) -> Option<&'static Kernel> {
        packet
            .as_dispatch()
            .map(|dispatch| (self.kernel_at)(dispatch.kernel_object()))
    }

    /// An item for a packet that an interceptor made.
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

    /// Takes what was asked for the current item.
    pub(crate) fn take_requests(&mut self) -> impl Iterator<Item = Request> {
        let id = self.item.id;
        self.requests
            .extract_if(.., move |(item, _)| *item == id)
            .map(|(_, request)| request)
    }
}
