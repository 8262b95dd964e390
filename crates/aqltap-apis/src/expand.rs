//! The macros that expand the generated lists of functions, enums and structs into tables, records
//! of arguments and wrappers.

#![allow(non_camel_case_types, non_snake_case, non_upper_case_globals)]
#![allow(missing_docs, reason = "ROCm documents these names")]

use std::ffi::{c_char, c_void};
use std::mem::{MaybeUninit, offset_of, transmute};

use hsa_sys::*;

use self::types::*;
use crate::function::{Arguments, Function, Table};
use crate::kind::Kind::*;
use crate::kind::{Constants, Members, Out};
use crate::wrap::around;

pub trait Sealed {}

macro_rules! members {
    ($of:ty { $($name:ident = $kind:expr),* }) => {
        Members {
            names: concat!($(stringify!($name), " "),*),
            list: &[$($kind.at(offset_of!($of, $name))),*],
        }
    };
}

macro_rules! define {
    (hsa $($rest:tt)*) => {};
    (ours enum $name:ident { $($constant:ident = $value:literal),* }) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        #[repr(transparent)]
        pub struct $name(pub u32);
        impl $name { $(pub const $constant: Self = Self($value);)* }
    };
    (ours struct $name:ident { $($field:ident: $type:ty),* }) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        #[repr(C)]
        pub struct $name { $(pub $field: $type),* }
    };
}

macro_rules! enums {
    ($($owner:ident $name:ident { $($constant:ident = $value:literal),* })*) => {
        mod enums { $(define!($owner enum $name { $($constant = $value),* });)* }
        #[allow(dead_code, reason = "some enums occur only behind pointers that are not followed")]
        enum EnumIndex { $($name),* }
        pub(crate) static ENUMS: &[Constants] = &[$(Constants {
            names: concat!($(stringify!($constant), " "),*),
            values: &[$($value),*],
        }),*];
    };
}

macro_rules! structs {
    ($($owner:ident $name:ident { $($field:ident: $type:ty = $kind:expr),* })*) => {
        mod structs {
            use super::*;
            $(define!($owner struct $name { $($field: $type),* });)*
        }
        enum StructIndex { $($name),* }
        pub(crate) static STRUCTS: &[Members] = &[$(members!(types::$name { $($field = $kind),* })),*];
    };
}

macro_rules! functions {
    ($count:literal; $(
        $id:literal $table:ident[$slot:literal] $name:ident($($parameter:ident: $type:ty = $kind:expr),*)
            -> $result:ty = $result_kind:expr;
    )*) => {
        pub(crate) const COUNT: usize = $count;

        pub(crate) static FUNCTIONS: [Function; COUNT] = [$(Function::new(
            $id,
            (Table::$table, $slot),
            stringify!($name),
            members!(args::$name { $($parameter = $kind),* }),
            $result_kind,
        )),*];

        /// For each function, a record of its arguments under the function's own name.
        pub mod args {
            use super::*;
            $(
                #[derive(Clone, Copy)]
                #[repr(C)]
                pub struct $name { $(pub $parameter: $type),* }
                impl Sealed for $name {}
                impl Arguments for $name {
                    const ID: u32 = $id;
                    type Result = $result;
                }
            )*
        }

        /// The address of each function's wrapper.
        #[allow(unused_variables, clippy::unused_unit, clippy::too_many_arguments)]
        pub(crate) fn wrappers() -> &'static [*const (); COUNT] {
            &[$({
                unsafe fn invoke(next: usize, arguments: *const u8, result: *mut u8) {
                    // SAFETY: the caller passes the wrapper's own record of arguments and its place
                    // for the result. `next` is the function that the wrapper replaced in its
                    // table, so it has this signature.
                    unsafe {
                        let next = transmute::<usize, unsafe extern "C-unwind" fn($($type),*) -> $result>(next);
                        let arguments = &*(arguments as *const args::$name);
                        *(result as *mut $result) = next($(arguments.$parameter),*);
                    }
                }
                unsafe extern "C-unwind" fn wrapper($($parameter: $type),*) -> $result {
                    let mut arguments = MaybeUninit::<args::$name>::uninit();
                    // The stores are volatile so that each argument is copied by itself. One wide load of
                    // two that the caller has just pushed would stall the processor.
                    // SAFETY: each pointer is to a field of the local record.
                    $(unsafe { (&raw mut (*arguments.as_mut_ptr()).$parameter).write_volatile($parameter) };)*
                    let mut result = MaybeUninit::<$result>::uninit();
                    // SAFETY: the id, the record of arguments, the place for the result and
                    // `invoke` all belong to this one function. `around` returns only after it has
                    // called `invoke`, which writes the result.
                    unsafe {
                        around($id, &raw mut arguments as _, &raw mut result as _, invoke);
                        result.assume_init()
                    }
                }
                wrapper as *const ()
            }),*]
        }
    };
}

// `Kind` holds the index of an enum or a struct in one byte, so there can be at most 256 of each.
const _: () = assert!(ENUMS.len() <= 256 && STRUCTS.len() <= 256);

/// HIP's enums, and the structs that its functions take by value. HSA's types are in `hsa-sys`.
pub mod types {
    pub use super::enums::*;
    pub use super::structs::*;
}

include!("generated/types.rs");
include!("generated/functions.rs");
