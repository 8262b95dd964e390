//! Finds the parameters of a kernel, which say what lies where in its block of arguments.

use crate::{NOTE_NAME, NOTE_TYPE, Reader};

/// One parameter of a kernel.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Parameter {
    /// Where its value begins in the block of arguments.
    pub offset: u32,
    /// The size of its value.
    pub bytes: u32,
    /// What sort of value it takes.
    pub kind: ParameterKind,
    /// Its name in the source, which HIP's compiler usually leaves out. A hidden one is named after
    /// its purpose, as in `hidden_block_count_x`.
    pub name: Option<String>,
    /// Its type in the source. HIP's compiler usually leaves it out.
    pub type_name: Option<String>,
}

/// What sort of value a [`Parameter`] takes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum ParameterKind {
    /// A number, a struct or a handle. Pointers inside a struct are not marked.
    #[default]
    Value,
    /// An address in global memory.
    Pointer,
    /// One that the compiler has added, and that the runtime fills in.
    Hidden,
}

/// The parameters of the kernel whose symbol is `name`, without `.kd`. `image` is its code object,
/// as a file or as it was loaded. The result is `None` if no note there describes the kernel.
pub fn parameters(image: &[u8], name: &[u8]) -> Option<Vec<Parameter>> {
    notes(image).find_map(|note| in_note(note, name))
}

/// The contents of each metadata note. A loaded image has no section headers, and need not have
/// program headers, so a note is found by its own header.
fn notes(image: &[u8]) -> impl Iterator<Item = &[u8]> {
    /// The sizes of the name and of the contents, the type, and the name with its padding.
    const HEADER_WORDS: usize = 5;
    let headers = image.as_chunks::<4>().0.windows(HEADER_WORDS);
    headers.enumerate().filter_map(|(place, header)| {
        let number = |index: usize| u32::from_le_bytes(header[index]) as usize;
        let is_note = number(0) == NOTE_NAME.len() + 1
            && number(2) == NOTE_TYPE as usize
            && header[3..].as_flattened().starts_with(NOTE_NAME);
        is_note.then(|| image[4 * (place + HEADER_WORDS)..].get(..number(1)))?
    })
}

fn in_note(note: &[u8], name: &[u8]) -> Option<Vec<Parameter>> {
    let mut found = None;
    Reader::new(note).kernels(|reader| {
        // The list comes before the symbol, so its place is kept until we know whose it is.
        let (mut list, mut is_wanted) = (None, false);
        reader.map(|reader, key| match key {
            b".symbol" => reader.symbol().map(|symbol| is_wanted = symbol == name),
            b".args" => {
                list = Some(reader.clone());
                reader.skip()
            }
            _ => reader.skip(),
        })?;
        if is_wanted {
            let all = found.insert(Vec::new());
            if let Some(mut list) = list {
                list.array(|reader| parameter(reader).map(|it| all.push(it)))?;
            }
        }
        Some(())
    })?;
    found
}

fn parameter(reader: &mut Reader<'_>) -> Option<Parameter> {
    let mut parameter = Parameter::default();
    let text = |bytes| Some(String::from_utf8_lossy(bytes).into_owned());
    reader.map(|reader, key| {
        match key {
            b".offset" => parameter.offset = reader.number()?.try_into().ok()?,
            b".size" => parameter.bytes = reader.number()?.try_into().ok()?,
            b".name" => parameter.name = text(reader.string()?),
            b".type_name" => parameter.type_name = text(reader.string()?),
            b".value_kind" => {
                parameter.kind = match reader.string()? {
                    b"global_buffer" => ParameterKind::Pointer,
                    kind if kind.starts_with(b"hidden_") => {
                        parameter.name = text(kind);
                        ParameterKind::Hidden
                    }
                    _ => ParameterKind::Value,
                }
            }
            _ => reader.skip()?,
        }
        Some(())
    })?;
    Some(parameter)
}

#[cfg(test)]
mod tests {
    use rmp::encode::{write_array_len, write_map_len, write_str, write_uint};

    use super::*;

    /// A note, with its header, on one kernel whose parameters have these offsets and kinds.
    fn note(symbol: &str, list: &[(u64, &str)]) -> Vec<u8> {
        let mut body = Vec::new();
        let out = &mut body;
        write_map_len(out, 1).unwrap();
        write_str(out, "amdhsa.kernels").unwrap();
        write_array_len(out, 1).unwrap();
        write_map_len(out, 2).unwrap();
        write_str(out, ".args").unwrap();
        write_array_len(out, list.len() as u32).unwrap();
        for &(offset, kind) in list {
            write_map_len(out, 2).unwrap();
            write_str(out, ".offset").unwrap();
            write_uint(out, offset).unwrap();
            write_str(out, ".value_kind").unwrap();
            write_str(out, kind).unwrap();
        }
        write_str(out, ".symbol").unwrap();
        write_str(out, symbol).unwrap();
        let header = [7, body.len() as u32, NOTE_TYPE].map(u32::to_le_bytes);
        body.resize(body.len().next_multiple_of(4), 0);
        [header.as_flattened(), b"AMDGPU\0\0", &body].concat()
    }

    fn image() -> Vec<u8> {
        let list = [(0, "global_buffer"), (8, "by_value"), (16, "hidden_none")];
        [vec![7; 64], note("first.kd", &[]), note("second.kd", &list)].concat()
    }

    #[test]
    fn a_kernel_is_found_in_any_of_the_notes() {
        use ParameterKind::{Hidden, Pointer, Value};
        let second = parameters(&image(), b"second").unwrap();
        let second: Vec<_> = second.iter().map(|it| (it.offset, it.kind)).collect();
        assert_eq!(second, [(0, Pointer), (8, Value), (16, Hidden)]);
        assert_eq!(parameters(&image(), b"first"), Some(Vec::new()));
        assert_eq!(parameters(&image(), b"third"), None);
    }

    #[test]
    fn a_damaged_note_never_gives_more_than_it_holds() {
        let image = image();
        for place in 0..image.len() - 4 {
            assert_eq!(parameters(&image[..place], b"second"), None);
            for byte in [0, 0x80, 0xdd, 0xdf, 0xff] {
                let mut damaged = image.clone();
                damaged[place] = byte;
                assert!(parameters(&damaged, b"second").is_none_or(|all| all.len() <= 3));
            }
        }
    }
}
