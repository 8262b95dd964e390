//! Puts each kernel and copy that a graph replays down to the line that captured it.
//!
//! A packet does not say which node it is for. But no node is submitted before those that it depends
//! on, so a packet is for one of the nodes that are ready, and its kernel's name and grid say which.

use std::collections::VecDeque;
use std::sync::Arc;

use super::alone;
use super::table::Table;
use crate::aql::Packet;
use crate::os::PerProcess;
use crate::trace::Origin;

/// The bit of [`Origin::stack`] that says that the stack is launching a graph. No record has it.
pub(crate) const LAUNCHING: u32 = 1 << 31;
/// How many of the latest launches are remembered. A launch's packets may pass after its call has
/// returned, if another thread is serving their queue.
const MOST_LAUNCHES: usize = 64;
/// How the names begin of the kernels with which HIP fills and copies memory.
const FILL_KERNEL: &[u8] = b"__amd_rocclr_fill";
const COPY_KERNEL: &[u8] = b"__amd_rocclr_copy";

static LAUNCHES: PerProcess<VecDeque<(u64, Launch)>> = PerProcess::new();

/// What a node does.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) enum Work {
    Kernel {
        /// Its symbol, if HIP tells.
        name: Option<Arc<[u8]>>,
        /// In work-items.
        grid: [u32; 3],
    },
    Fill,
    Copy,
    /// Nothing that is recorded with a stack.
    #[default]
    Other,
}

impl Work {
    /// Whether this work's name is unknown, and whether its grid differs from a dispatch's. It is
    /// `None` if the dispatch cannot be this work. A grid can be changed between launches.
    fn misfit(&self, its_name: &[u8], its_grid: [u32; 3]) -> Option<(bool, bool)> {
        let Self::Kernel { name, grid } = self else {
            return None;
        };
        let may_be = name.as_deref().is_none_or(|name| name == its_name);
        may_be.then_some((name.is_none(), *grid != its_grid))
    }
}

/// Where a node was put in its graph.
#[derive(Clone, Debug, Default)]
pub(crate) struct Site {
    pub stack: u32,
    /// The text of the innermost range there, or nothing.
    pub range: Arc<str>,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Node {
    pub work: Work,
    pub site: Site,
    /// What the program calls it by.
    pub handle: usize,
    /// The program has switched it off, so it sends no packet.
    pub is_off: bool,
    /// The indices of the nodes that depend on it.
    pub followers: Vec<usize>,
}

/// A graph's nodes, in the order in which they were put in it.
pub(crate) type Plan = Arc<[Node]>;

/// One launch of a graph, and how far its packets have got.
struct Launch {
    plan: Plan,
    /// For each node, how many of those that it depends on are still to come, and the queue that
    /// the last of the others went to.
    waits: Vec<(u32, usize)>,
    /// The kernel nodes that may come next.
    ready: Vec<usize>,
    /// The fills and copies that may come next. Each may take any number of packets, or none.
    transfers: VecDeque<usize>,
    last_transfer: Option<usize>,
}

impl Launch {
    fn new(plan: Plan) -> Self {
        let mut waits = vec![(0, 0); plan.len()];
        (plan.iter().flat_map(|node| &node.followers)).for_each(|&next| waits[next].0 += 1);
        let roots = Vec::from_iter((0..plan.len()).filter(|&node| waits[node].0 == 0));
        let mut launch = Self {
            plan,
            waits,
            ready: Vec::new(),
            transfers: VecDeque::new(),
            last_transfer: None,
        };
        for root in roots {
            if launch.open(root) {
                launch.pass(root, 0);
            }
        }
        launch
    }

    /// Notes that a node waits for nothing more. Returns whether its followers need not wait for a
    /// packet of its own.
    fn open(&mut self, node: usize) -> bool {
        match self.plan[node].work {
            _ if self.plan[node].is_off => {}
            Work::Kernel { .. } => {
                self.ready.push(node);
                return false;
            }
            Work::Fill | Work::Copy => self.transfers.push_back(node),
            Work::Other => {}
        }
        true
    }

    /// Lets the followers of a node that went to `queue` stop waiting for it.
    fn pass(&mut self, node: usize, queue: usize) {
        let (mut passed, mut more) = (Some(node), Vec::new());
        while let Some(node) = passed {
            for index in 0..self.plan[node].followers.len() {
                let next = self.plan[node].followers[index];
                self.waits[next] = (self.waits[next].0 - 1, queue);
                if self.waits[next].0 == 0 && self.open(next) {
                    more.push(next);
                }
            }
            passed = more.pop();
        }
    }

    /// The node that a dispatch on `queue` is for.
    fn kernel(&mut self, name: &[u8], grid: [u32; 3], queue: usize) -> Option<usize> {
        let best = self.best_ready(name, grid, queue).or_else(|| {
            // A node sends no such packet if it has been given another kernel.
            let is_next = |&next: &usize| {
                self.waits[next].0 == 1 && self.plan[next].work.misfit(name, grid).is_some()
            };
            let is_in_the_way = |&node: &usize| self.plan[node].followers.iter().any(is_next);
            let place = self.ready.iter().position(is_in_the_way)?;
            let skipped = self.ready.swap_remove(place);
            self.pass(skipped, queue);
            self.best_ready(name, grid, queue)
        })?;
        let node = self.ready.swap_remove(best);
        let plan = &self.plan;
        (self.transfers).retain(|&transfer| !plan[transfer].followers.contains(&node));
        self.pass(node, queue);
        Some(node)
    }

    /// The place in `ready` of the node that fits a dispatch best. Twins on parallel branches are
    /// told apart by the queue that each branch was on, and then by their order.
    fn best_ready(&self, name: &[u8], grid: [u32; 3], queue: usize) -> Option<usize> {
        let ranks = self.ready.iter().enumerate().filter_map(|(place, &node)| {
            let misfit = self.plan[node].work.misfit(name, grid)?;
            Some((misfit, self.waits[node].1 != queue, node, place))
        });
        ranks.min().map(|(.., place)| place)
    }

    /// The node that a fill or a copy is for.
    fn transfer(&mut self, work: &Work) -> Option<usize> {
        let is_such = |node: &usize| self.plan[*node].work == *work;
        match self.transfers.iter().position(is_such) {
            Some(place) => self.last_transfer = self.transfers.remove(place),
            None => self.last_transfer = self.last_transfer.filter(is_such),
        }
        self.last_transfer
    }
}

/// Notes that the call with this correlation id is about to launch a graph.
pub(crate) fn launching(correlation: u64, plan: Plan) {
    alone(|| {
        let (launch, mut launches) = (Launch::new(plan), LAUNCHES.lock());
        launches.truncate(MOST_LAUNCHES - 1);
        launches.push_front((correlation, launch));
        Some(())
    });
}

/// The stack to record for what `origin` submits. In a graph's launch, `node` says which node that
/// is. Whatever is no node of a known site gets the stack of the launch.
#[inline]
fn stack(origin: &Origin, node: impl FnOnce(&mut Launch) -> Option<usize>) -> u32 {
    if origin.stack & LAUNCHING == 0 {
        return origin.stack;
    }
    let launched = origin.stack & !LAUNCHING;
    let replayed = alone(|| {
        let mut launches = LAUNCHES.lock();
        let (_, launch) = launches.iter_mut().find(|it| it.0 == origin.correlation)?;
        let node = node(launch)?;
        let site = Some(&launch.plan[node].site).filter(|site| site.stack != 0)?;
        match Table::of_this_process()?.id_of_replay(site.stack, &site.range, launched) {
            0 => Some(site.stack),
            id => Some(id),
        }
    });
    replayed.unwrap_or(launched)
}

/// The stack to record for a packet from `origin`. `queue` is any number that tells its queue from others.
#[inline(never)]
pub(crate) fn stack_of_packet(
    origin: &Origin,
    packet: &Packet,
    kernel_name: Option<&[u8]>,
    queue: usize,
) -> u32 {
    stack(origin, |launch| match kernel_name? {
        name if name.starts_with(FILL_KERNEL) => launch.transfer(&Work::Fill),
        name if name.starts_with(COPY_KERNEL) => launch.transfer(&Work::Copy),
        name => launch.kernel(name, packet.as_dispatch()?.grid(), queue),
    })
}

/// The stack to record for a copy from `origin`.
pub(crate) fn stack_of_copy(origin: &Origin) -> u32 {
    stack(origin, |launch| launch.transfer(&Work::Copy))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// A launch of nodes that are each a kernel's name, or `fill` or `event`, with their followers.
    fn launch(nodes: &[(&str, &[usize])]) -> Launch {
        let node = |&(name, followers): &(&str, &[usize])| Node {
            work: match name {
                "fill" => Work::Fill,
                "event" => Work::Other,
                _ => Work::Kernel {
                    name: Some(name.as_bytes().into()),
                    grid: [1; 3],
                },
            },
            followers: followers.to_vec(),
            ..Node::default()
        };
        Launch::new(nodes.iter().map(node).collect())
    }

    #[test]
    fn twins_on_two_branches_follow_their_queues_whichever_goes_first() {
        let nodes: [(_, &[_]); 5] = [
            ("a", &[1]),
            ("twin", &[4]),
            ("b", &[3]),
            ("twin", &[4]),
            ("twin", &[]),
        ];
        let mut launch = launch(&nodes);
        let packets = [("b", 2), ("a", 1), ("twin", 2), ("twin", 1), ("twin", 2)];
        let found = packets.map(|(name, queue)| launch.kernel(name.as_bytes(), [1; 3], queue));
        assert_eq!(found, [2, 0, 3, 1, 4].map(Some));
        assert_eq!(launch.kernel(b"twin", [1; 3], 1), None);
    }

    #[test]
    fn a_node_that_runs_another_kernel_holds_no_later_one_up() {
        let mut launch = launch(&[("a", &[1]), ("b", &[2]), ("c", &[])]);
        let found = ["a", "other", "c"].map(|name| launch.kernel(name.as_bytes(), [1; 3], 1));
        assert_eq!(found, [Some(0), None, Some(2)]);
    }

    #[test]
    fn a_fill_may_take_no_packet_or_several() {
        let nodes: [(_, &[_]); 4] = [("fill", &[1]), ("a", &[2]), ("event", &[3]), ("fill", &[])];
        let mut launch = launch(&nodes);
        assert_eq!(launch.kernel(b"stranger", [1; 3], 1), None);
        assert_eq!(launch.kernel(b"a", [2; 3], 1), Some(1));
        assert_eq!([(); 2].map(|()| launch.transfer(&Work::Fill)), [Some(3); 2]);
        assert_eq!(launch.transfer(&Work::Copy), None);
    }
}
