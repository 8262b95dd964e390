//! The packet that an interceptor is given, and the methods with which it reads or changes the
//! packet.

use std::fmt;

use aqltap_trace::model::Flags;

use super::stack::Installed;
use super::work::{Item, Request, Work};
use super::{Barrier, Gate};
use crate::aql::{Packet, Scope, View};
use crate::hsa::{Kernel, Queue};
use crate::options::BackEnd;
use crate::os::now_ns;
use crate::trace::Label;

/// A packet on its way to the GPU, and the means to change its way.
///
/// The packet goes on exactly once, when [`on_packet`](crate::Interceptor::on_packet) returns.
/// Later interceptors see it as it is left, and see what is inserted beside it.
///
/// It cannot be kept beyond that call:
///
/// ```compile_fail,E0521
/// # use aqltap::{Interceptor, Submission};
/// # struct Mine;
/// impl Interceptor for Mine {
///     fn on_packet(&self, packet: &mut Submission) {
///         std::thread::spawn(move || packet.skip());
///     }
/// }
/// ```
///
/// A view cannot outlive a change to what it shows:
///
/// ```compile_fail,E0502
/// fn grid_after_skipping(packet: &mut aqltap::Submission) -> Option<[u32; 3]> {
///     let dispatch = packet.packet().as_dispatch()?;
///     packet.skip();
///     Some(dispatch.grid())
/// }
/// ```
///
/// And no packet that a tool made up reaches the GPU without `unsafe`:
///
/// ```compile_fail,E0133
/// fn forge(packet: &mut aqltap::Submission) {
///     packet.replace(aqltap::aql::Packet::from_bytes([2; 64]));
/// }
/// ```
///
/// ```compile_fail,E0133
/// fn run_twice(packet: &mut aqltap::Submission) {
///     packet.insert_raw_after(*packet.packet());
/// }
/// ```
///
/// ```compile_fail,E0594
/// fn overwrite(packet: &mut aqltap::Submission) {
///     *packet.packet() = aqltap::aql::Packet::from_bytes([2; 64]);
/// }
/// ```
pub struct Submission<'a, State = ()> {
    pub(crate) work: &'a mut Work,
    pub(crate) installed: &'static Installed,
    pub(crate) state: &'a mut State,
}

/// Whether an inserted packet goes ahead of the submitted packet or behind it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Side {
    Before,
    After,
}

/// Reading.
impl<State> Submission<'_, State> {
    /// The packet, with the program's own completion signal.
    #[inline]
    pub fn packet(&self) -> &Packet {
        &self.work.item.packet
    }

    /// The packet's fields, by kind.
    #[inline]
    pub fn view(&self) -> View<'_> {
        self.packet().view()
    }

    /// The kernel, if the packet is a dispatch.
    #[inline]
    pub fn kernel(&self) -> Option<&'static Kernel> {
        self.work.item.running_kernel()
    }

    /// The queue that it was submitted to.
    #[inline]
    pub fn queue(&self) -> &Queue {
        &self.work.queue
    }

    /// Its index in that queue. An inserted packet has the index of the one it stands beside.
    pub fn index(&self) -> u64 {
        self.work.index
    }

    /// The id of the thread that submitted it, which need not be the calling thread.
    pub fn thread(&self) -> u32 {
        self.work.origin.thread
    }

    /// When it was submitted. That is now, unless it had to wait behind a full or deferred queue.
    pub fn submit_ns(&self) -> u64 {
        self.work
            .announced
            .map_or_else(now_ns, |announced| announced.at.0)
    }

    /// Whether the [trace](crate::trace) was capturing at that time.
    #[inline]
    pub fn is_captured(&self) -> bool {
        self.work.is_captured()
    }

    /// The [id](crate::api) of the call that launched it, or 0 unless that is traced or watched.
    pub fn correlation(&self) -> u64 {
        self.work.origin.correlation
    }

    /// Whether an earlier interceptor inserted it.
    pub fn is_injected(&self) -> bool {
        self.work.item.flags.contains(Flags::INJECTED)
    }

    /// This interceptor's state for the queue.
    #[inline]
    pub fn state(&mut self) -> &mut State {
        self.state
    }
}

/// Editing, dropping and inserting.
impl<State> Submission<'_, State> {
    /// Gives access to the packet for a change, after saving the state to go back to should the
    /// interceptor panic.
    pub(crate) fn edit(&mut self) -> &mut Item {
        self.work.touch();
        &mut self.work.item
    }

    /// Has the packet wait for all earlier packets of its queue.
    pub fn set_barrier(&mut self) {
        let packet = &mut self.edit().packet;
        packet.set_header(packet.header().with_barrier(true));
    }

    /// Widens the packet's memory fences to at least these scopes.
    pub fn widen_fences(&mut self, acquire: Scope, release: Scope) {
        let packet = &mut self.edit().packet;
        let header = packet.header();
        packet.set_header(
            header.with_fences(header.acquire().max(acquire), header.release().max(release)),
        );
    }

    /// Drops the packet's work. What is left is a barrier with the same barrier bit, fences and
    /// dependencies, which completes the packet's signal; so a barrier stays as it is.
    ///
    /// The program is not told, and goes on to read memory that the kernel never wrote.
    pub fn skip(&mut self) {
        let item = self.edit();
        item.packet = item.packet.without_work();
        item.flags |= Flags::DROPPED;
    }

    /// Inserts a barrier ahead of the packet, after any that this call has put there.
    pub fn insert_before(&mut self, barrier: Barrier) {
        self.insert(Side::Before, barrier);
    }

    /// Inserts a barrier behind the packet, after any that this call has put there.
    pub fn insert_after(&mut self, barrier: Barrier) {
        self.insert(Side::After, barrier);
    }

    pub(crate) fn insert(&mut self, side: Side, barrier: Barrier) {
        let mut item = self.work.injected(Packet::barrier(barrier.header));
        item.flags |= barrier.labels;
        let wait = barrier
            .gate
            .map(|gate| Request::Wait(self.installed.track_gate(&gate)));
        self.place(side, item, barrier.tag, wait);
    }

    /// Inserts `item` on one side of the packet. It is timed if it has a `tag`, and `wait` is its
    /// request to wait at a gate, if it has one.
    pub(super) fn place(
        &mut self,
        side: Side,
        mut item: Item,
        tag: Option<u64>,
        wait: Option<Request>,
    ) {
        let time = tag.map(|tag| Request::Time(self.installed, tag));
        for request in [time, wait].into_iter().flatten() {
            item.flags |= Flags::REQUESTED;
            self.work.requests.push((item.id, request));
        }
        match side {
            Side::Before => self.work.before.push(item),
            Side::After => self.work.after.push(item),
        }
    }

    /// Puts another packet in this one's place: another kernel, grid or arguments, say.
    ///
    /// # Safety
    /// The GPU will act on every field. The kernel object, the arguments and the signals must be
    /// mapped for it and stay so until the packet is done, and the kernel must stay within its
    /// memory at that grid size. Unless the new packet completes the old one's signal, the
    /// program may wait for ever.
    pub unsafe fn replace(&mut self, packet: Packet) {
        let (kernel, old) = (self.work.kernel_of(&packet), self.work.item);
        if kernel.and(old.kernel).is_some()
            && !old.flags.intersects(Flags::INJECTED | Flags::REPLACED)
            && packet.work() != old.packet.work()
        {
            self.edit().flags |= Flags::REPLACED;
            self.work.replaced = old.kernel;
        }
        let item = self.edit();
        item.packet = packet;
        if kernel.is_some() {
            item.kernel = kernel;
            item.flags -= Flags::DROPPED;
        } else if item.kernel.is_some() {
            // A dispatch is being replaced by a packet that runs no kernel. Keep its kernel and
            // mark it as dropped, so that the ledger still accounts for the dispatch.
            item.flags |= Flags::DROPPED;
        }
    }

    /// Inserts any packet ahead of this one.
    ///
    /// # Safety
    /// As for [`Self::replace`].
    pub unsafe fn insert_raw_before(&mut self, packet: Packet) {
        // SAFETY: the caller promises that the GPU can safely run the packet.
        unsafe { self.insert_raw(Side::Before, packet, None) }
    }

    /// Inserts any packet behind this one.
    ///
    /// # Safety
    /// As for [`Self::replace`].
    pub unsafe fn insert_raw_after(&mut self, packet: Packet) {
        // SAFETY: the caller promises that the GPU can safely run the packet.
        unsafe { self.insert_raw(Side::After, packet, None) }
    }

    /// Inserts a packet of any kind on one side of this one. With a `tag`, the new packet is timed.
    ///
    /// # Safety
    /// The GPU will act on every field of the packet. All the memory and signals that it names must
    /// stay mapped until it is done, and its kernel must stay within its memory.
    pub(crate) unsafe fn insert_raw(&mut self, side: Side, packet: Packet, tag: Option<u64>) {
        let item = self.work.injected(packet);
        self.place(side, item, tag, None);
    }
}

/// Timing, holding and tracing.
impl<State> Submission<'_, State> {
    /// Asks for something to be done for the packet once it has left the chain.
    pub(crate) fn request(&mut self, request: Request) {
        let item = self.edit();
        item.flags |= Flags::REQUESTED;
        let id = item.id;
        self.work.requests.push((id, request));
    }

    /// Has [`on_completion`](crate::Interceptor::on_completion) called with the packet's own times
    /// and `tag`. The program's signal, and the times read from it, stay what they were.
    pub fn time(&mut self, tag: u64) {
        self.request(Request::Time(self.installed, tag));
    }

    /// Has the GPU stop ahead of this packet until `gate` is open. Earlier packets run on, and the
    /// program can go on submitting.
    pub fn hold(&mut self, gate: &Gate) {
        self.insert_before(Barrier::new().unordered().until(gate));
    }

    /// Keeps this packet and all later ones on the host until `gate` is open.
    ///
    /// Unlike [`Self::hold`] this adds no packet, and later packets stay in the program's ring,
    /// unseen. It suits pacing by measured times.
    ///
    /// # Errors
    /// Only the own ring has a backlog to keep packets in.
    pub fn defer(&mut self, gate: &Gate) -> Result<(), CannotDefer> {
        if self.queue().back_end() != BackEnd::OwnRing {
            return Err(CannotDefer);
        }
        self.request(Request::Defer(self.installed.track_gate(gate)));
        self.work.item.flags |= Flags::DEFERRED;
        Ok(())
    }

    /// Times the packet and puts it in the [trace](crate::trace), as it finally leaves the chain.
    #[inline]
    pub fn record(&mut self) {
        self.work.item.flags |= Flags::COUNTED | Flags::RECORDED;
    }

    /// Counts a dispatch as filtered in the trace's ledger, unless it is recorded too.
    #[inline]
    pub fn leave_out(&mut self) {
        self.work.item.flags |= Flags::COUNTED;
    }

    /// Records a number with the packet, if that is in the [trace](crate::trace). The summary adds up
    /// each `key` for each kernel, and exports have every value.
    pub fn annotate(&mut self, key: &str, value: i64) {
        self.request(Request::Annotate(key.into(), value));
    }

    /// Marks the packet in the trace.
    pub fn label(&mut self, label: Label) {
        self.edit().flags |= label.flag();
    }
}

impl<State> fmt::Debug for Submission<'_, State> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = f.debug_struct("Submission");
        fields
            .field("queue", &self.queue().id())
            .field("index", &self.index());
        fields.field("packet", &self.view()).finish_non_exhaustive()
    }
}

/// [`Submission::defer`] was called on a queue of the runtime's back end.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct CannotDefer;

impl fmt::Display for CannotDefer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("the runtime's intercept queue cannot keep packets on the host")
    }
}

impl std::error::Error for CannotDefer {}
