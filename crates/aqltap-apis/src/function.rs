//! What is known of a traced function.

use crate::rows::FUNCTIONS;

/// A family of functions. The numbers are those of the trace and of the C interface.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Domain {
    /// HSA's core table.
    HsaCore = 0,
    /// AMD's extensions to HSA.
    HsaAmd = 1,
    /// The HIP runtime.
    HipRuntime = 2,
    /// The calls that HIP's compiler generates.
    HipCompiler = 3,
    /// roctx.
    Marker = 4,
}

/// A table of function pointers through which a library's calls go.
#[doc(hidden)]
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Table {
    HsaCore,
    HsaAmd,
    HipRuntime,
    HipCompiler,
    /// The preload library's own, for the few functions that HIP's tables lack.
    HipOther,
    RoctxCore,
    RoctxControl,
    RoctxName,
}

/// How a value is read and printed. Numbers give their size in bytes.
#[derive(Debug)]
pub(crate) enum Kind {
    Void,
    Bool,
    Int(u8),
    Uint(u8),
    Float(u8),
    /// A pointer that is not followed.
    Address,
    /// A `hipStream_t`.
    Stream,
    /// An HSA handle.
    Handle,
    Enum(&'static &'static [(u32, &'static str)]),
    Struct(&'static &'static [Member]),
    /// A pointer to a string.
    Text,
    /// A pointer to a string that a successful call has written.
    TextOut,
    /// A pointer to a value that a successful call has written.
    Out(&'static Kind),
}

/// A parameter in its function's record, or a field in its struct.
#[derive(Debug)]
pub(crate) struct Member {
    pub name: &'static str,
    pub offset: usize,
    pub kind: Kind,
}

impl Kind {
    /// The bytes that a value takes, not counting padding at its end.
    pub(crate) const fn size(&self) -> usize {
        match self {
            Self::Void => 0,
            Self::Bool => 1,
            Self::Int(bytes) | Self::Uint(bytes) | Self::Float(bytes) => *bytes as usize,
            Self::Enum(_) => 4,
            Self::Struct([.., last]) => last.offset + last.kind.size(),
            _ => 8,
        }
    }
}

/// A function that can be traced.
#[derive(Debug)]
pub struct Function {
    id: u32,
    name: &'static str,
    table: Table,
    slot: u16,
    /// The offset of the stream among the arguments.
    stream: Option<u16>,
    pub(crate) parameters: &'static [Member],
    pub(crate) result: Kind,
}

impl Function {
    /// How many there are.
    #[doc(hidden)]
    pub const COUNT: usize = crate::rows::COUNT;

    pub(crate) const fn new(
        id: u32,
        (table, slot): (Table, u16),
        name: &'static str,
        parameters: &'static [Member],
        result: Kind,
    ) -> Self {
        let (mut stream, mut rest) = (None, parameters);
        while let [before @ .., last] = rest {
            if let Kind::Stream = last.kind {
                stream = Some(last.offset as u16);
            }
            rest = before;
        }
        Self {
            id,
            name,
            table,
            slot,
            stream,
            parameters,
            result,
        }
    }

    /// Every function, in the order of ids.
    #[inline]
    pub fn all() -> &'static [Self] {
        &FUNCTIONS
    }

    /// The function with this id.
    #[inline]
    pub fn with_id(id: u32) -> Option<&'static Self> {
        FUNCTIONS.get(id as usize)
    }

    /// The function with this name, such as `hipMalloc`.
    pub fn named(name: &str) -> Option<&'static Self> {
        FUNCTIONS.iter().find(|function| function.name == name)
    }

    /// Its id, which no release of aqltap changes. Ids are unique across domains.
    #[inline]
    pub fn id(&self) -> u32 {
        self.id
    }

    /// Its name.
    pub fn name(&self) -> &'static str {
        self.name
    }

    /// Its family.
    #[inline]
    pub fn domain(&self) -> Domain {
        match self.table {
            Table::HsaCore => Domain::HsaCore,
            Table::HsaAmd => Domain::HsaAmd,
            Table::HipRuntime | Table::HipOther => Domain::HipRuntime,
            Table::HipCompiler => Domain::HipCompiler,
            Table::RoctxCore | Table::RoctxControl | Table::RoctxName => Domain::Marker,
        }
    }

    /// Its table, and the index of its entry there. HSA's tables are those of `hsa-sys`.
    #[doc(hidden)]
    pub fn place(&self) -> (Table, usize) {
        (self.table, self.slot.into())
    }

    /// The `hipStream_t` among a call's arguments, if the function takes one.
    ///
    /// # Safety
    /// `arguments` points to this function's record.
    #[doc(hidden)]
    #[inline]
    pub unsafe fn stream(&self, arguments: *const u8) -> Option<u64> {
        // SAFETY: the record has a pointer at that offset.
        self.stream
            .map(|offset| unsafe { arguments.add(offset.into()).cast::<u64>().read() })
    }

    /// The bits of a result that is a number or a pointer; 0 for any other.
    ///
    /// # Safety
    /// `result` points to what this function returned.
    #[doc(hidden)]
    #[inline]
    pub unsafe fn result_bits(&self, result: *const u8) -> u64 {
        // SAFETY: the value has that size, and no padding.
        unsafe {
            match self.result.size() {
                1 => result.read().into(),
                4 => result.cast::<u32>().read().into(),
                8 => result.cast::<u64>().read(),
                _ => 0,
            }
        }
    }
}

/// The record of one function's arguments. Each struct in [`args`](crate::args) is one.
pub trait Arguments: Copy + crate::rows::Sealed + 'static {
    /// The function's id.
    const ID: u32;
    /// What the function returns.
    type Result: Copy;
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_and_ids_lead_to_each_other() {
        for (id, function) in (0..).zip(Function::all()) {
            assert_eq!(function.id(), id);
            assert_eq!(Function::named(function.name()).unwrap().id(), id);
        }
        assert!(Function::named("hipNothing").is_none());
        assert!(Function::with_id(Function::COUNT as u32).is_none());
    }

    #[test]
    fn released_ids_never_change() {
        let names = Function::all()[..644]
            .iter()
            .flat_map(|f| f.name().bytes().chain([0]));
        let digest = names.fold(0u64, |sum, byte| {
            sum.wrapping_mul(1_000_003) ^ u64::from(byte)
        });
        assert_eq!(digest, 11_405_777_221_985_598_112);
    }
}
