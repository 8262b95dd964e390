//! What is known of a traced function.

use std::fmt;

use crate::expand::{COUNT, FUNCTIONS};
use crate::kind::{Kind, Member, Members};

/// A family of functions. The numbers are the trace's; the C interface has `1 << number`.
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
    /// The HIP preload library's own table, for the few functions that HIP's tables lack.
    HipOther,
    RoctxCore,
    RoctxControl,
    RoctxName,
}

/// A function that can be traced.
pub struct Function {
    id: u32,
    name: &'static str,
    pub(crate) parameters: Members,
    table: Table,
    slot: u16,
    /// The byte offset of the `hipStream_t` in the record of the function's arguments, if it takes
    /// a stream.
    stream: Option<u16>,
    pub(crate) result: Kind,
}

impl Function {
    /// The number of functions that can be traced.
    #[doc(hidden)]
    pub const COUNT: usize = COUNT;

    pub(crate) const fn new(
        id: u32,
        (table, slot): (Table, u16),
        name: &'static str,
        parameters: Members,
        result: Kind,
    ) -> Self {
        let (mut stream, mut rest) = (None, parameters.list);
        while let [before @ .., last] = rest {
            if let Member {
                kind: Kind::Stream,
                is_output: false,
                offset,
            } = *last
            {
                stream = Some(offset);
            }
            rest = before;
        }
        Self {
            id,
            name,
            parameters,
            table,
            slot,
            stream,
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
        FUNCTIONS.iter().find(|function| function.name() == name)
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

    /// Whether a `hipStream_t` is among its parameters.
    #[doc(hidden)]
    pub fn takes_stream(&self) -> bool {
        self.stream.is_some()
    }

    /// The `hipStream_t` among a call's arguments, if the function takes one.
    ///
    /// # Safety
    /// `arguments` points to this function's record.
    #[doc(hidden)]
    #[inline]
    pub unsafe fn stream(&self, arguments: *const u8) -> Option<u64> {
        // SAFETY: the caller passes this function's record of arguments, and the generated offset
        // is that of an aligned stream pointer in that record.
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
        // SAFETY: the caller passes a pointer to this function's result, and a result of 1, 4 or 8
        // bytes has no padding.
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

impl fmt::Debug for Function {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())
    }
}

/// The record of one function's arguments. Each struct in [`args`](crate::args) is one.
pub trait Arguments: Copy + crate::expand::Sealed + 'static {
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
