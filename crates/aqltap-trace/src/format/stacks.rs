//! The definitions that describe call stacks.

use super::bytes::{ByteReader, ByteWriter, MAX_UINT, cut};
use crate::model::{Binary, Place, Source, Stack, Stacks, Symbol};
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;

/// A path, a function's name and a range's text are cut at this many bytes.
const MAX_TEXT: usize = 4096;

const BINARY: u8 = 12;
const FUNCTION: u8 = 13;
const FRAMES: u8 = 14;
const REPLAY: u8 = 15;
const SYMBOLS: u8 = 16;

pub enum StackDefinition<'a> {
    Source(u32, &'a Source),
    Stack(u32, &'a Stack),
    Symbols(Place, &'a [Symbol]),
}

/// What one of these definitions describes, or refers to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum StackPart {
    Source(u32),
    Stack(u32),
    Symbols(Place),
}

fn text(out: &mut ByteWriter<'_>, text: &[u8]) {
    out.string(cut(text, MAX_TEXT));
}

fn place(input: &mut ByteReader<'_>) -> Place {
    Place {
        source: input.u32(),
        at: input.uint(),
    }
}

impl StackDefinition<'_> {
    pub fn kind(&self) -> u8 {
        match self {
            Self::Source(_, Source::Binary(_)) => BINARY,
            Self::Source(_, Source::Function { .. }) => FUNCTION,
            Self::Stack(_, Stack::Frames(_)) => FRAMES,
            Self::Stack(_, Stack::Replay { .. }) => REPLAY,
            Self::Symbols(..) => SYMBOLS,
        }
    }

    /// The most bytes that its texts and lists take.
    pub fn max_len(&self) -> usize {
        match self {
            Self::Source(_, Source::Binary(it)) => it.path.as_os_str().len() + it.build_id.len(),
            Self::Source(_, Source::Function { name, file }) => name.len() + file.len(),
            Self::Stack(_, Stack::Frames(places)) => places.len() * 2 * MAX_UINT,
            Self::Stack(_, Stack::Replay { range, .. }) => range.len(),
            Self::Symbols(_, symbols) => (symbols.iter())
                .map(|symbol| symbol.function.len() + symbol.file.len() + 3 * MAX_UINT)
                .sum(),
        }
    }

    pub fn encode(&self, out: &mut ByteWriter<'_>) {
        match *self {
            Self::Source(id, Source::Binary(binary)) => {
                out.uint(id);
                encode_binary(binary, out);
            }
            Self::Source(id, Source::Function { name, file }) => {
                out.uint(id);
                text(out, name.as_bytes());
                text(out, file.as_bytes());
            }
            Self::Stack(id, Stack::Frames(places)) => {
                out.uint(id);
                out.uint(places.len() as u64);
                for place in places {
                    out.uint(place.source);
                    out.uint(place.at);
                }
            }
            Self::Stack(
                id,
                Stack::Replay {
                    captured,
                    launched,
                    range,
                },
            ) => {
                out.uint(id);
                out.uint(*captured);
                out.uint(*launched);
                text(out, range.as_bytes());
            }
            Self::Symbols(place, symbols) => {
                out.uint(place.source);
                out.uint(place.at);
                out.uint(symbols.len() as u64);
                for symbol in symbols {
                    text(out, symbol.function.as_bytes());
                    text(out, symbol.file.as_bytes());
                    out.uint(symbol.line);
                }
            }
        }
    }
}

pub fn encode_binary(binary: &Binary, out: &mut ByteWriter<'_>) {
    text(out, binary.path.as_os_str().as_bytes());
    text(out, &binary.build_id);
    out.uint(binary.size);
    out.uint(binary.modified_ns);
    out.uint(binary.is_program);
    out.uint(binary.has_python);
}

pub fn decode_binary(input: &mut ByteReader<'_>) -> Binary {
    Binary {
        path: OsStr::from_bytes(input.string()).into(),
        build_id: input.string().to_vec(),
        size: input.uint(),
        modified_ns: input.uint(),
        is_program: input.bool(),
        has_python: input.bool(),
    }
}

impl StackPart {
    /// What the definition of this kind whose body begins with `start` describes, and the parts
    /// that it refers to within those bytes. It is `None` for any other kind of definition.
    pub fn of(kind: u8, mut start: ByteReader<'_>) -> Option<(Self, Vec<Self>)> {
        let input = &mut start;
        Some(match kind {
            BINARY | FUNCTION => (Self::Source(input.u32()), Vec::new()),
            FRAMES => {
                let (id, places) = (input.u32(), input.list(place));
                let parts = |&place: &Place| [Self::Source(place.source), Self::Symbols(place)];
                (Self::Stack(id), places.iter().flat_map(parts).collect())
            }
            REPLAY => {
                let [own, captured, launched] = [(); 3].map(|()| Self::Stack(input.u32()));
                (own, vec![captured, launched])
            }
            SYMBOLS => (Self::Symbols(place(input)), Vec::new()),
            _ => return None,
        })
    }
}

/// Decodes one definition and adds it to `into`. Any other kind is skipped. Returns `None` if the
/// record is cut short.
pub fn apply(kind: u8, input: &mut ByteReader<'_>, into: &mut Stacks) -> Option<()> {
    match kind {
        BINARY => {
            let (id, binary) = (input.u32(), decode_binary(input));
            into.add_source(id, input.checked(Source::Binary(binary))?);
        }
        FUNCTION => {
            let (id, name, file) = (input.u32(), input.text(), input.text());
            into.add_source(id, input.checked(Source::Function { name, file })?);
        }
        FRAMES => {
            let (id, places) = (input.u32(), input.list(place));
            into.add_stack(id, input.checked(Stack::Frames(places))?);
        }
        REPLAY => {
            let id = input.u32();
            let replay = Stack::Replay {
                captured: input.u32(),
                launched: input.u32(),
                range: input.text(),
            };
            into.add_stack(id, input.checked(replay)?);
        }
        SYMBOLS => {
            let place = place(input);
            let symbols = input.list(|input| Symbol {
                function: input.text(),
                file: input.text(),
                line: input.u32(),
            });
            into.symbols.insert(place, input.checked(symbols)?);
        }
        _ => {}
    }
    Some(())
}
