//! Ids that no two processes of an export share.

/// Numbers one kind of id on from where the last process's ended. Zero, which means none, stays.
#[derive(Default)]
pub struct Numbering {
    pub base: u64,
    highest: u64,
}

impl Numbering {
    pub fn wide(&mut self, id: &mut u64) {
        if *id != 0 {
            *id = id.saturating_add(self.base);
            self.highest = self.highest.max(*id);
        }
    }

    pub fn narrow(&mut self, id: &mut u32) {
        let mut wide = u64::from(*id);
        self.wide(&mut wide);
        *id = wide as u32;
    }
}

#[derive(Default)]
pub struct Ids {
    pub queue: Numbering,
    pub stream: Numbering,
    pub kernel: Numbering,
    pub dispatch: Numbering,
    pub correlation: Numbering,
}

impl Ids {
    pub fn next_process(&mut self) {
        let Self {
            queue,
            stream,
            kernel,
            dispatch,
            correlation,
        } = self;
        for numbering in [queue, stream, kernel, dispatch, correlation] {
            numbering.base = numbering.highest;
        }
    }
}
