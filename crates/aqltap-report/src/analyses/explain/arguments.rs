//! Turns the bytes of a kernel's arguments into values. HIP's metadata has no types, so those come
//! from the kernel's demangled name.

use aqltap_trace::model::{self, Definitions, Dispatch};
use aqltap_trace::names::demangle;
use serde::Serialize;

use super::buffers::{self, Buffer};

/// One argument of a kernel that faulted or stalled.
#[derive(Debug, Serialize)]
pub struct Argument {
    /// The parameter's name, if the code object has it.
    pub name: Option<String>,
    /// The parameter's type, if the code object or the kernel's name has it.
    #[serde(rename = "type")]
    pub type_name: Option<String>,
    /// Its value. A struct is shown as 32-bit words. It is `None` if the host could not read it.
    pub value: Option<String>,
    /// The buffer that a pointer leads to, and those that the aligned words of a struct lie in.
    pub pointers: Vec<Pointer>,
}

/// An address among the arguments, and its buffer.
#[derive(Debug, Serialize)]
pub struct Pointer {
    /// The address, in hexadecimal.
    pub address: String,
    /// The buffer that it lies in or beside.
    pub buffer: Buffer,
}

/// The arguments of a dispatch, if the trace has them.
pub fn describe(definitions: &Definitions, dispatch: &Dispatch) -> Option<Vec<Argument>> {
    let stored = definitions.arguments_of(dispatch)?;
    let kernel = definitions.kernels.get(&dispatch.kernel);
    let signature = kernel.map_or_else(String::new, |kernel| demangle(&kernel.name));
    let types = parameter_types(&signature).filter(|types| types.len() == stored.values.len());
    let some = |text: &str| (!text.is_empty()).then(|| text.to_owned());
    let pointer = |pointee: &model::Pointee| Pointer {
        address: format!("{:#x}", pointee.address),
        buffer: buffers::describe(definitions, pointee, stored.at_ns),
    };
    let values = stored.values.iter().enumerate().map(|(place, value)| {
        let type_name = some(&value.type_name).or_else(|| some(types.as_ref()?[place]));
        Argument {
            name: some(&value.name),
            value: show(value, type_name.as_deref().unwrap_or_default()),
            type_name,
            pointers: value.pointees.iter().map(pointer).collect(),
        }
    });
    Some(values.collect())
}

/// The types between the last pair of parentheses of a demangled name.
fn parameter_types(signature: &str) -> Option<Vec<&str>> {
    let text = signature.strip_suffix(')')?;
    let (mut types, mut depth, mut end) = (Vec::new(), 0_usize, text.len());
    for (place, character) in text.char_indices().rev() {
        match character {
            ',' | '(' if depth == 0 => {
                types.push(text[place + 1..end].trim());
                end = place;
                if character == '(' {
                    types.reverse();
                    return Some(types);
                }
            }
            ')' | '>' | ']' | '}' => depth += 1,
            '(' | '<' | '[' | '{' => depth = depth.checked_sub(1)?,
            _ => {}
        }
    }
    None
}

fn show(value: &model::Argument, type_name: &str) -> Option<String> {
    let bytes = &value.bytes[..];
    let number = |bytes: &[u8]| (bytes.iter().rev()).fold(0, |n, &byte| n << 8 | u64::from(byte));
    if ![1, 2, 4, 8].contains(&bytes.len()) {
        let words = Vec::from_iter(bytes.chunks(4).map(|word| format!("{:#x}", number(word))));
        return (!bytes.is_empty()).then(|| format!("{{{}}}", words.join(", ")));
    }
    let (bits, unused) = (number(bytes), 64 - 8 * bytes.len());
    let signed = ((bits << unused) as i64) >> unused;
    Some(match (type_name, bytes.len()) {
        _ if value.is_pointer || type_name.ends_with('*') => format!("{bits:#x}"),
        ("float", 4) => format!("{:?}", f32::from_bits(bits as u32)),
        ("double", 8) => format!("{:?}", f64::from_bits(bits)),
        ("bool", _) if bits <= 1 => (bits == 1).to_string(),
        ("char" | "signed char" | "short" | "int" | "long" | "long long", _) => signed.to_string(),
        ("uchar" | "ushort" | "uint" | "ulong", _) => bits.to_string(),
        _ if type_name.starts_with("unsigned ") => bits.to_string(),
        _ => format!("{bits:#x} ({signed})"),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn commas_and_parentheses_inside_a_type_do_not_split_it() {
        let name = "void (anonymous namespace)::each<4, f(int)::{lambda(int, int)#1}>(int, \
                    Array<char*, 3>, f(int)::{lambda(int, int)#1}, void (*)(int, int))";
        let lambda = "f(int)::{lambda(int, int)#1}";
        let types = ["int", "Array<char*, 3>", lambda, "void (*)(int, int)"];
        assert_eq!(parameter_types(name).unwrap(), types);
        assert_eq!(parameter_types("plain_c_name"), None);
        assert_eq!(parameter_types("unbalanced<)"), None);
    }
}
