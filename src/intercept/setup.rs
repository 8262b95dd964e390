//! The hooks and records that cost something, and that a tool therefore has to ask for.

/// What an interceptor can ask for as the runtime starts.
#[derive(Debug)]
#[non_exhaustive]
pub struct Setup {
    pub(crate) code: bool,
    /// Whether to keep a copy of each code object, which needs `code`.
    pub(crate) files: bool,
    pub(crate) memory: bool,
    /// Whether to keep the memory ledger, which `memory` and an open trace need too.
    pub(crate) ledger: bool,
    pub(crate) compute_units: bool,
    /// Whether to trace asynchronous memory copies. Only the stock tool asks for that.
    pub(crate) copies: bool,
}

impl Setup {
    pub(crate) const NOTHING: Self = Self {
        code: false,
        files: false,
        memory: false,
        ledger: false,
        compute_units: false,
        copies: false,
    };

    fn switches(&mut self) -> [&mut bool; 5] {
        let Self {
            code,
            files,
            memory,
            ledger,
            compute_units,
            ..
        } = self;
        [code, files, memory, ledger, compute_units]
    }

    /// What has been asked for, as it crosses the link to another library.
    pub(crate) fn bits(&mut self) -> u64 {
        let switches = self.switches().into_iter().zip(0..);
        switches.map(|(is_on, bit)| u64::from(*is_on) << bit).sum()
    }

    pub(crate) fn add_bits(&mut self, bits: u64) {
        (self.switches().into_iter().zip(0..))
            .for_each(|(is_on, bit)| *is_on |= bits >> bit & 1 != 0);
    }

    /// Has [`Interceptor::on_code_loading`](crate::Interceptor::on_code_loading) called. Without
    /// this, the loader is left alone.
    pub fn intercept_code(&mut self) {
        self.code = true;
    }

    /// Keeps a copy of each code object while it is loaded, for [`Kernel::code`](crate::Kernel::code).
    pub fn keep_code(&mut self) {
        (self.code, self.files) = (true, true);
    }

    /// Follows the program's buffers, for [`Gpu::buffer_at`](crate::Gpu::buffer_at). The program then
    /// also waits to free one that a stop is reading.
    pub fn track_buffers(&mut self) {
        self.ledger = true;
    }

    /// Walks the call stack of each launch, for [`Submission::stack`](crate::Submission::stack).
    pub fn record_stacks(&mut self) {
        crate::stacks::keep();
    }

    /// Has [`Interceptor::on_allocating`](crate::Interceptor::on_allocating) and its companions called.
    pub fn intercept_memory(&mut self) {
        self.memory = true;
    }

    /// Has [`Interceptor::on_compute_units`](crate::Interceptor::on_compute_units) called.
    pub fn intercept_compute_units(&mut self) {
        self.compute_units = true;
    }

    /// Opens the [trace](crate::trace) in `AQLTAP_OUTPUT`, for
    /// [`Submission::record`](crate::Submission::record) to write to. If that fails, the user is
    /// told and nothing is recorded.
    pub fn open_trace(&mut self) {
        crate::trace::open();
    }
}
