//! The texts of stacks, made once for all the records that name each.

use std::rc::Rc;

use aqltap_trace::model::Stacks;
use rustc_hash::FxHashMap;

/// When the texts that are kept take this many bytes, they are dropped and made again as needed.
const MAX_BYTES: usize = 32 << 20;

/// Where a kernel or a copy came from.
pub struct Site {
    /// An id that no stack of another process has.
    pub id: u64,
    pub caller: String,
    /// Each frame, innermost first.
    pub frames: Vec<String>,
    /// If a graph replayed it, where that was launched.
    pub replay: Option<Rc<Site>>,
}

impl Site {
    /// The frames as one text, with a line for each.
    pub fn stack(&self) -> String {
        self.frames.join("\n")
    }

    /// Its values for the columns `caller`, `call_stack` and `replay_stack`.
    pub fn texts(&self) -> [String; 3] {
        let replay = self.replay.as_ref().map(|replay| replay.stack());
        [
            self.caller.clone(),
            self.stack(),
            replay.unwrap_or_default(),
        ]
    }
}

/// The sites of the process that is being read.
#[derive(Default)]
pub struct Sites {
    /// What is added to this process's ids, and the highest of those.
    base: u64,
    highest: u64,
    known: FxHashMap<u32, Option<Rc<Site>>>,
    bytes: usize,
}

impl Sites {
    pub fn next_process(&mut self, stacks: &Stacks) {
        self.base += self.highest;
        self.highest = stacks.ids().last().unwrap_or(0).into();
        (self.known, self.bytes) = Default::default();
    }

    #[inline]
    pub fn of(&mut self, stacks: &Stacks, stack: u32) -> Option<Rc<Site>> {
        if stack == 0 {
            return None;
        }
        if let Some(known) = self.known.get(&stack) {
            return known.clone();
        }
        if self.bytes > MAX_BYTES {
            (self.known, self.bytes) = Default::default();
        }
        let launch = stacks.replayed_by(stack);
        let replay = launch.and_then(|launch| self.make(stacks, launch, None));
        let site = self.make(stacks, stack, replay);
        self.known.insert(stack, site.clone());
        site
    }

    fn make(&mut self, stacks: &Stacks, stack: u32, replay: Option<Rc<Site>>) -> Option<Rc<Site>> {
        let frames = Vec::from_iter(stacks.frames(stack).iter().map(ToString::to_string));
        self.bytes += frames.iter().map(String::len).sum::<usize>();
        Some(Rc::new(Site {
            id: self.base + u64::from(stack),
            caller: stacks.caller(stack)?.to_string(),
            frames,
            replay,
        }))
    }
}
