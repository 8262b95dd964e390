//! What a GPU does with a script's packets, by HSA's rules. It starts each packet as soon as it may.

pub enum Work {
    /// The kernel with this number.
    Kernel(usize),
    /// A barrier that waits for all of these signals.
    And(Vec<usize>),
    /// A barrier that waits for any of these signals.
    Or(Vec<usize>),
    /// A kernel that rings a queue's doorbell with an index.
    Ring { queue: usize, index: usize },
}

pub struct Packet {
    pub work: Work,
    /// Whether the packet has the barrier bit.
    pub ordered: bool,
    pub signal: Option<usize>,
    /// Whether the packet is in its slot, which until then is only reserved.
    pub written: bool,
}

#[derive(Default)]
pub struct Queue {
    /// Every packet for which a slot has been reserved, by its index.
    pub packets: Vec<Packet>,
    /// The doorbell has rung for the packets below this index.
    pub rung: usize,
    /// The GPU has taken the packets below this index.
    pub taken: usize,
    /// The index and the number of each kernel that has started and not ended.
    pub running: Vec<(usize, usize)>,
}

impl Queue {
    /// How many packets a program knows to be taken, just by watching its kernels and signals.
    pub fn visibly_taken(&self) -> usize {
        let shows =
            |packet: &Packet| packet.signal.is_some() || matches!(packet.work, Work::Kernel(_));
        let last = self.packets[..self.taken].iter().rposition(shows);
        last.map_or(0, |index| index + 1)
    }
}

pub struct Kernel {
    /// Whether the kernel, once started, keeps running.
    pub held: bool,
    pub started: bool,
}

#[derive(Default)]
pub struct Gpu {
    pub queues: Vec<Queue>,
    pub kernels: Vec<Kernel>,
    /// The value of each signal.
    pub values: Vec<i64>,
}

impl Gpu {
    /// Starts and ends packets until nothing more can happen without the host.
    pub fn settle(&mut self) {
        while (0..self.queues.len()).any(|queue| self.end_one(queue) || self.start_one(queue)) {}
    }

    fn end_one(&mut self, queue: usize) -> bool {
        let running = &mut self.queues[queue].running;
        let may_end = |&(_, kernel): &(usize, usize)| !self.kernels[kernel].held;
        let Some(place) = running.iter().position(may_end) else {
            return false;
        };
        let (index, _) = running.remove(place);
        self.complete(queue, index);
        true
    }

    fn start_one(&mut self, id: usize) -> bool {
        let queue = &mut self.queues[id];
        let index = queue.taken;
        let Some(packet) = queue.packets[..queue.rung].get(index) else {
            return false;
        };
        let is_zero = |&signal: &usize| self.values[signal] == 0;
        let is_met = match &packet.work {
            Work::And(signals) => signals.iter().all(is_zero),
            Work::Or(signals) => signals.iter().any(is_zero),
            Work::Kernel(_) | Work::Ring { .. } => true,
        };
        if !packet.written || !is_met || packet.ordered && !queue.running.is_empty() {
            return false;
        }
        queue.taken += 1;
        match packet.work {
            Work::Kernel(kernel) => {
                self.kernels[kernel].started = true;
                queue.running.push((index, kernel));
                return true;
            }
            Work::Ring { queue, index } => self.ring(queue, index),
            Work::And(_) | Work::Or(_) => {}
        }
        self.complete(id, index);
        true
    }

    pub fn ring(&mut self, queue: usize, index: usize) {
        let rung = &mut self.queues[queue].rung;
        *rung = (*rung).max(index + 1);
    }

    fn complete(&mut self, queue: usize, index: usize) {
        if let Some(signal) = self.queues[queue].packets[index].signal {
            self.values[signal] -= 1;
        }
    }
}
