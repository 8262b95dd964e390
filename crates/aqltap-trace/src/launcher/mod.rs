//! How `aqltap run` looks after the traces of all processes of its run.
//!
//! A process that opens its trace sends the launcher one message, with a descriptor of its live
//! segment. That needs neither the disk nor `/dev/shm`, so the launcher also hears of a process that
//! can use neither. The process never waits for the launcher, and gets no answer. The [`Keeper`]
//! does the rest from outside. A process that records stacks also sends each binary that they name.

#[cfg(feature = "symbols")]
mod keeper;
pub(crate) mod socket;
#[cfg(feature = "symbols")]
mod watched;

#[cfg(feature = "symbols")]
pub use keeper::Keeper;

use crate::format::bytes::{ByteReader, ByteWriter, MAX_UINT};
use crate::format::header::{self, FileHeader};
use crate::format::stacks::{decode_binary, encode_binary};
use crate::model::{Binary, Ledger};
use socket::Socket;
use std::ffi::OsStr;
use std::fs::File;
use std::os::unix::ffi::OsStrExt;
use std::path::PathBuf;

/// A process whose trace is missing or could not be written in full, which that trace may be unable
/// to say itself.
#[derive(Clone, Debug, Default)]
#[allow(missing_docs)]
pub struct Shortfall {
    pub rank: Option<u32>,
    pub pid: u32,
    pub host: String,
    /// What happened, as the end of a sentence that begins "the trace".
    pub cause: String,
    /// If there is no trace to read, the ledger that stands in for it.
    pub missing: Option<Ledger>,
    /// The process wrote its trace to the end, and the file was removed afterwards.
    pub was_removed_whole: bool,
}

/// What a process tells the launcher.
pub(crate) struct Greeting {
    pub header: FileHeader,
    pub trace: PathBuf,
    /// Why the trace file could not be made. It is empty if the file was made.
    pub refusal: String,
}

impl Greeting {
    pub fn encode(&self) -> Vec<u8> {
        let header = self.header.encode();
        let parts = [
            &header[header::PREFIX_LEN..],
            self.trace.as_os_str().as_bytes(),
            self.refusal.as_bytes(),
        ];
        let room = parts.iter().map(|part| part.len() + MAX_UINT).sum();
        ByteWriter::collect(room, |out| parts.iter().for_each(|part| out.string(part)))
    }

    fn decode(bytes: &[u8]) -> Option<Self> {
        let mut input = ByteReader::new(bytes);
        let greeting = Self {
            header: FileHeader::decode_body(input.string())?,
            trace: OsStr::from_bytes(input.string()).into(),
            refusal: input.text(),
        };
        input.checked(greeting)
    }
}

/// How the message that carries a binary begins. A greeting begins with a length, and so never
/// with a zero byte.
const BINARY: u8 = 0;

/// Sends the launcher of `run`, if there is one, a binary that the trace with this `id` names.
pub(crate) fn hand_over(run: &str, id: u128, binary: &Binary, file: &File) {
    let Some(socket) = (!run.is_empty())
        .then(|| Socket::connect(run.as_bytes()))
        .flatten()
    else {
        return;
    };
    let room = binary.path.as_os_str().len() + binary.build_id.len() + 8 * MAX_UINT;
    let message = ByteWriter::collect(room, |out| {
        out.raw(&[BINARY]);
        out.raw(&id.to_le_bytes());
        encode_binary(binary, out);
    });
    _ = socket.send(&message, Some(file));
}

/// The trace's id and the binary in a message that [`hand_over`] sent.
fn handed_over(message: &[u8]) -> Option<(u128, Binary)> {
    let (id, rest) = message.strip_prefix(&[BINARY])?.split_first_chunk()?;
    let mut input = ByteReader::new(rest);
    let binary = decode_binary(&mut input);
    input.checked((u128::from_le_bytes(*id), binary))
}
