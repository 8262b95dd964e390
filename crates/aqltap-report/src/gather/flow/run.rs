//! One dispatch, as it waits in the window.

/// What a kernel is for, as far as its name tells.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Role {
    #[default]
    Compute,
    /// It meets the other ranks of a job, so its time includes waiting for them.
    Collective,
    /// It exchanges data with only some ranks.
    Message,
    /// HIP copies memory with it.
    Copy,
    /// Any other of HIP's own kernels.
    Runtime,
}

/// Parts of the names of collectives, in lower case and without underscores.
const COLLECTIVES: &str = "nccl rccl msccl allreduce allgather reducescatter alltoall \
    crossdevicereduce collective";

impl Role {
    pub fn of(symbol: &str) -> Self {
        let plain = symbol.to_ascii_lowercase().replace('_', "");
        match () {
            () if symbol.starts_with("__amd_rocclr_copy") => Self::Copy,
            () if symbol.starts_with("__amd_rocclr_") => Self::Runtime,
            () if plain.contains("sendrecv") => Self::Message,
            () if COLLECTIVES.split(' ').any(|part| plain.contains(part)) => Self::Collective,
            () => Self::Compute,
        }
    }
}

/// A dispatch that has times. They are on the host's clock.
#[derive(Clone, Copy, Debug, Default)]
pub struct Run {
    pub submit: u64,
    pub start: u64,
    pub end: u64,
    /// When the last wait at a barrier on its queue began and ended.
    pub wait: [u64; 2],
    /// The index of its kernel's name.
    pub kernel: u32,
    /// The index of its kernel and grid among all grids.
    pub grid: u32,
    pub thread: u32,
    pub stack: u32,
    pub workgroups: u16,
    pub role: Role,
    /// A limit or another interceptor held it back.
    pub throttled: bool,

    // The fields below are filled in once the runs are in order.
    /// How many kernels ran between the previous time that the GPU waited for the host and this
    /// one's start, up to 255.
    pub burst: u8,
    /// The GPU's busy time in that burst.
    pub burst_ns: u64,
    /// For how long the GPU had been idle when it started.
    pub idle_ns: u64,
    /// For how long it was the only kernel that ran.
    pub alone_ns: u64,
}

impl Run {
    #[inline]
    pub fn duration(&self) -> u64 {
        self.end - self.start
    }

    /// The part of the idle time before it during which it stood behind a barrier.
    #[inline]
    pub fn barrier_ns(&self) -> u64 {
        let from = (self.start - self.idle_ns)
            .max(self.submit)
            .max(self.wait[0]);
        self.wait[1].min(self.start).saturating_sub(from)
    }

    /// The part of the idle time before it during which it had not been submitted.
    #[inline]
    pub fn host_ns(&self) -> u64 {
        (self.idle_ns).saturating_sub(self.start.saturating_sub(self.submit))
    }
}
