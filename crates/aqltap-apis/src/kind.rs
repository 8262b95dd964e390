//! The types of arguments and results, as far as reading and printing them needs.

use crate::expand::{ENUMS, STRUCTS};

/// How an argument or a result is read and printed. The variants for numbers hold the number's size
/// in bytes.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Kind {
    Void,
    Bool,
    Int(u8),
    Uint(u8),
    Float(u8),
    /// A pointer that is printed as an address, without reading what it points to.
    Address,
    /// A HIP stream, `hipStream_t`. It is printed as an address, and names the stream that the
    /// call's work goes to.
    Stream,
    /// An HSA handle, such as an agent or a signal, which is printed as one hexadecimal number.
    Handle,
    /// An enum, whose constants are at this index of [`ENUMS`].
    Enum(u8),
    /// A struct that is passed by value, whose fields are at this index of [`STRUCTS`].
    Struct(u8),
    /// A pointer to a C string that the call reads. The string's text is recorded.
    Text,
    /// A pointer to a string that a successful call has written.
    TextOut,
}

impl Kind {
    /// The bytes that a value takes, not counting padding at its end.
    #[inline]
    pub(crate) fn size(self) -> usize {
        match self {
            Self::Void => 0,
            Self::Bool => 1,
            Self::Int(bytes) | Self::Uint(bytes) | Self::Float(bytes) => bytes.into(),
            Self::Enum(_) => 4,
            Self::Struct(index) => Members::of_struct(index).size(),
            _ => 8,
        }
    }

    pub(crate) const fn at(self, offset: usize) -> Member {
        Member {
            offset: offset as u16,
            kind: self,
            is_output: false,
        }
    }
}

/// Marks an output parameter in the generated tables: a pointer to a value of this kind, which a
/// successful call has written.
pub(crate) struct Out(pub Kind);

impl Out {
    pub(crate) const fn at(self, offset: usize) -> Member {
        Member {
            is_output: true,
            ..self.0.at(offset)
        }
    }
}

/// The offset and type of one parameter in a function's record of arguments, or of one field in a
/// struct.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Member {
    pub offset: u16,
    pub kind: Kind,
    /// Whether the member is an output parameter, which points to a value of `kind` instead of
    /// being one.
    pub is_output: bool,
}

/// A function's parameters, or a struct's fields.
#[derive(Clone, Copy)]
pub(crate) struct Members {
    /// The names of the parameters or fields, in order, with spaces between them.
    pub names: &'static str,
    pub list: &'static [Member],
}

impl Members {
    pub(crate) fn of_struct(index: u8) -> Self {
        STRUCTS[usize::from(index)]
    }

    pub(crate) fn named(self) -> impl Iterator<Item = (&'static str, Member)> {
        let names = self.names.split_whitespace();
        let names = names.map(|name| name.trim_start_matches("r#"));
        names.zip(self.list.iter().copied())
    }

    fn size(self) -> usize {
        let end = |last: &Member| usize::from(last.offset) + last.kind.size();
        self.list.last().map_or(0, end)
    }
}

/// The names and values of a C enum's constants, by which a value is printed.
pub(crate) struct Constants {
    /// The names of the enum's constants, in the order of `values`, with spaces between them.
    pub names: &'static str,
    pub values: &'static [u32],
}

/// The name of the constant that has `value` in the enum at `index` of [`ENUMS`].
pub(crate) fn constant(index: u8, value: u64) -> Option<&'static str> {
    let Constants { names, values } = ENUMS[usize::from(index)];
    let place = values.iter().position(|&one| u64::from(one) == value)?;
    names.split(' ').nth(place)
}
