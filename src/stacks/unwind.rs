//! Walks native frames by the tables in `.eh_frame`, so that no frame pointer is needed.
//!
//! The walk ends at the first frame that it cannot be sure of. It never guesses, and reads only memory
//! that is known to be readable.

use std::arch::asm;
use std::ops::Range;

use gimli::{
    BaseAddresses, CfaRule, EhFrame, EhFrameHdr, Encoding, EndianSlice, LittleEndian, Operation,
    RegisterRule, UnwindContext, UnwindExpression, UnwindSection, X86_64,
};

use crate::os::{PAGE, thread_stack};

const WORD: usize = size_of::<usize>();

/// The registers that locate a frame.
#[derive(Clone, Copy)]
pub(super) struct Registers {
    /// An address within the instruction that the frame is running.
    pub at: usize,
    rsp: usize,
    rbp: usize,
}

impl Registers {
    /// Those of the function that this is inlined into. They are good until that returns.
    #[inline(always)]
    pub(super) fn here() -> Self {
        let (at, rsp, rbp);
        // SAFETY: the instructions only copy registers. `rbp` is read first, since the compiler may
        // choose it for an output.
        unsafe {
            asm!(
                "mov rax, rbp", "mov rcx, rsp", "lea rdx, [rip - 1]",
                out("rax") rbp, out("rcx") rsp, out("rdx") at,
                options(nomem, nostack, preserves_flags),
            );
        }
        Self { at, rsp, rbp }
    }

    /// Where the frame's memory begins. That of the frames which it has called lies below.
    pub(super) fn stack_pointer(self) -> usize {
        self.rsp
    }
}

/// How to find where a frame ends, which is just above its return address.
#[derive(Clone, Copy)]
enum End {
    FromRsp(i32),
    FromRbp(i32),
    /// It is stored at this offset from `rbp`, by a function that has aligned its stack anew.
    StoredAtRbp(i32),
}

/// Where a frame keeps its caller's `rbp`.
#[derive(Clone, Copy)]
enum SavedRbp {
    InRegister,
    FromEnd(i32),
    FromRbp(i32),
}

/// How to get from a frame to its caller's.
#[derive(Clone, Copy)]
pub(super) struct Step(End, SavedRbp);

/// What the tables say of one address.
#[derive(Clone, Copy, Default)]
pub(super) struct Rule {
    /// `None` if the walk ends here.
    pub step: Option<Step>,
    /// The frame is the one from which the kernel has called a signal handler.
    pub is_signal: bool,
    /// The address at which the function begins.
    pub function: usize,
}

type Bytes = EndianSlice<'static, LittleEndian>;

/// Looks `address` up in a binary's tables. `header` is its `.eh_frame_hdr`, and `segment_at` gives
/// the bytes from an address to the end of the loaded segment that holds it.
pub(super) fn rule(
    header: &'static [u8],
    segment_at: impl Fn(usize) -> Option<&'static [u8]>,
    address: usize,
) -> Option<Rule> {
    let bases = BaseAddresses::default().set_eh_frame_hdr(header.as_ptr().addr() as u64);
    let header = EhFrameHdr::new(header, LittleEndian);
    let header = header.parse(&bases, WORD as u8).ok()?;
    let start = header.eh_frame_ptr().direct().ok()?;
    let frames = EhFrame::new(segment_at(start as usize)?, LittleEndian);
    let (bases, address) = (bases.set_eh_frame(start), address as u64);
    let entry = (header.table()?)
        .fde_for_address(&frames, &bases, address, EhFrame::cie_from_offset)
        .ok()?;
    let mut context = Box::new(UnwindContext::new());
    let row = (entry.unwind_info_for_address(&frames, &bases, &mut context, address)).ok()?;

    let encoding = entry.cie().encoding();
    let offset = |offset: i64| i32::try_from(offset).ok();
    let end = match *row.cfa() {
        CfaRule::RegisterAndOffset {
            register,
            offset: by,
        } => match register {
            X86_64::RSP => offset(by).map(End::FromRsp),
            X86_64::RBP => offset(by).map(End::FromRbp),
            _ => None,
        },
        CfaRule::Expression(it) => from_rbp(it, &frames, encoding, 1).map(End::StoredAtRbp),
    };
    let rbp = match row.register(X86_64::RBP) {
        None | Some(RegisterRule::SameValue) => Some(SavedRbp::InRegister),
        Some(RegisterRule::Offset(by)) => offset(by).map(SavedRbp::FromEnd),
        Some(RegisterRule::Expression(it)) => {
            from_rbp(it, &frames, encoding, 0).map(SavedRbp::FromRbp)
        }
        Some(_) => None,
    };
    let returns = row.register(X86_64::RA) == Some(RegisterRule::Offset(-(WORD as i64)));
    Some(Rule {
        step: (end.zip(rbp).filter(|_| returns)).map(|(end, rbp)| Step(end, rbp)),
        is_signal: entry.is_signal_trampoline(),
        function: entry.initial_address() as usize,
    })
}

/// The offset in an expression that adds one to `rbp`, and then loads this many times.
fn from_rbp(
    expression: UnwindExpression<usize>,
    frames: &EhFrame<Bytes>,
    encoding: Encoding,
    loads: usize,
) -> Option<i32> {
    let mut operations = expression.get(frames).ok()?.operations(encoding);
    let Operation::RegisterOffset {
        register: X86_64::RBP,
        offset,
        ..
    } = operations.next().ok()??
    else {
        return None;
    };
    let mut next = || operations.next().ok();
    let is_that = (0..loads).all(|_| matches!(next(), Some(Some(Operation::Deref { .. }))));
    i32::try_from(offset)
        .ok()
        .filter(|_| is_that && next() == Some(None))
}

/// The memory that a walk may read.
pub(super) struct Memory {
    /// The addresses at which a word is known to be readable.
    known: Range<usize>,
    /// Whether `known` is the thread's own stack. The bounds of any other, such as a fibre's, are not
    /// known, so the kernel is asked about each page.
    is_threads: bool,
}

impl Memory {
    #[inline]
    pub(super) fn of_this_thread() -> Self {
        let known = thread_stack::live();
        Self {
            is_threads: !known.is_empty(),
            known,
        }
    }

    #[inline(always)]
    fn word(&mut self, base: usize, offset: i32) -> Option<usize> {
        let address = base.wrapping_add_signed(offset as isize);
        let is_readable =
            address.is_multiple_of(WORD) && (self.known.contains(&address) || self.ask(address));
        // SAFETY: the address is aligned, and its page is readable.
        is_readable.then(|| unsafe { (address as *const usize).read_volatile() })
    }

    #[cold]
    fn ask(&mut self, address: usize) -> bool {
        let is_readable = !self.is_threads && aqltap_shim::is_readable(address) == Some(true);
        if is_readable {
            let page = address - address % PAGE;
            self.known = page..page + PAGE;
        }
        is_readable
    }
}

impl Step {
    /// The registers of the caller of the frame that has `own`.
    #[inline(always)]
    pub(super) fn take(self, own: Registers, memory: &mut Memory) -> Option<Registers> {
        let end = match self.0 {
            End::FromRsp(offset) => own.rsp.wrapping_add_signed(offset as isize),
            End::FromRbp(offset) => own.rbp.wrapping_add_signed(offset as isize),
            End::StoredAtRbp(offset) => memory.word(own.rbp, offset)?,
        };
        if end <= own.rsp {
            return None;
        }
        Some(Registers {
            // The return address may belong to the next line, or even to the next function.
            at: memory.word(end, -(WORD as i32))?.checked_sub(1)?,
            rsp: end,
            rbp: match self.1 {
                SavedRbp::InRegister => own.rbp,
                SavedRbp::FromEnd(offset) => memory.word(end, offset)?,
                SavedRbp::FromRbp(offset) => memory.word(own.rbp, offset)?,
            },
        })
    }
}
