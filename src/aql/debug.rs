//! How packets print with `{:?}`: by their fields, with handles and addresses in hexadecimal.

use std::fmt::{self, Debug, DebugStruct, Formatter};

use super::{BarrierPacket, BarrierValuePacket, DispatchPacket, Header, Kind, Packet};

struct Hex(u64);

impl Debug for Hex {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        write!(f, "{:#x}", self.0)
    }
}

impl Debug for Kind {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.write_str(match *self {
            Self::VENDOR => "VENDOR",
            Self::INVALID => "INVALID",
            Self::KERNEL_DISPATCH => "KERNEL_DISPATCH",
            Self::BARRIER_AND => "BARRIER_AND",
            Self::AGENT_DISPATCH => "AGENT_DISPATCH",
            Self::BARRIER_OR => "BARRIER_OR",
            Self(other) => return write!(f, "Kind({other})"),
        })
    }
}

impl Debug for Header {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        f.debug_struct("Header")
            .field("kind", &self.kind())
            .field("barrier", &self.barrier())
            .field("acquire", &self.acquire())
            .field("release", &self.release())
            .finish()
    }
}

/// A packet prints all of its bytes, so that two packets which differ never print the same.
impl Debug for Packet {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let words: [_; 8] = std::array::from_fn(|n| Hex(self.u64_at(8 * n)));
        f.debug_struct("Packet")
            .field("header", &self.header())
            .field("words", &words)
            .finish()
    }
}

/// Finishes printing a packet's view, with the fields that packets of every kind have: the header
/// and the completion signal.
fn finish(fields: &mut DebugStruct<'_, '_>, packet: &Packet) -> fmt::Result {
    fields
        .field("header", &packet.header())
        .field("completion_signal", &packet.completion_signal().map(Hex))
        .finish()
}

impl Debug for DispatchPacket<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let mut fields = f.debug_struct("DispatchPacket");
        fields
            .field("grid", &self.grid())
            .field("workgroup", &self.workgroup())
            .field("scratch_bytes", &self.scratch_bytes())
            .field("lds_bytes", &self.lds_bytes())
            .field("kernel_object", &Hex(self.kernel_object()))
            .field("kernarg_address", &Hex(self.kernarg_address()));
        finish(&mut fields, self.0)
    }
}

impl Debug for BarrierPacket<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let mut fields = f.debug_struct("BarrierPacket");
        fields.field(
            "dependencies",
            &Vec::from_iter(self.dependencies().map(Hex)),
        );
        finish(&mut fields, self.0)
    }
}

impl Debug for BarrierValuePacket<'_> {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let mut fields = f.debug_struct("BarrierValuePacket");
        fields
            .field("signal", &self.signal().map(Hex))
            .field("value", &self.value())
            .field("mask", &Hex(self.mask().cast_unsigned()))
            .field("condition", &self.condition());
        finish(&mut fields, self.0)
    }
}
