//! Renumbers the ids of queues, streams, kernels, dispatches and calls, so that no two processes in
//! an export use the same id.

/// Renumbers one kind of id, by adding the highest id that any earlier process was given. Zero,
/// which means that there is no id, stays zero.
#[derive(Default)]
pub struct Numbering {
    base: u64,
    highest: u64,
}

impl Numbering {
    pub fn renumber(&mut self, id: &mut u64) {
        if *id != 0 {
            *id = id.saturating_add(self.base);
            self.highest = self.highest.max(*id);
        }
    }

    pub fn renumber_u32(&mut self, id: &mut u32) {
        let mut wide = u64::from(*id);
        self.renumber(&mut wide);
        *id = wide as u32;
    }
}

#[derive(Default)]
pub struct Ids {
    pub queue: Numbering,
    stream: Numbering,
    pub kernel: Numbering,
    pub dispatch: Numbering,
    pub correlation: Numbering,
}

impl Ids {
    /// Renumbers a stream, if it is known.
    pub fn stream(&mut self, mut stream: Option<u32>) -> Option<u32> {
        self.stream.renumber_u32(stream.as_mut()?);
        stream
    }

    pub fn next_process(&mut self) {
        for numbering in [
            &mut self.queue,
            &mut self.stream,
            &mut self.kernel,
            &mut self.dispatch,
            &mut self.correlation,
        ] {
            numbering.base = numbering.highest;
        }
    }
}
