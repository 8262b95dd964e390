//! The record of a tool's annotation. It lies in the marker stream, and uses none of that stream's
//! remembered values.

use super::PreviousMarker;
use crate::format::bytes::{ByteReader, ByteWriter, MAX_UINT, cut};
use crate::format::record::Record;
use crate::model::Annotation;

pub const ANNOTATION: u8 = 3;
/// A key is cut at this many bytes.
const MAX_KEY: usize = 256;

impl Record for Annotation {
    type State = PreviousMarker;

    fn kind(&self) -> u8 {
        ANNOTATION
    }

    fn max_len(&self) -> usize {
        7 * MAX_UINT + self.key.len().min(MAX_KEY)
    }

    fn encode(&self, _: &mut PreviousMarker, out: &mut ByteWriter<'_>) {
        out.uint(self.queue);
        out.uint(self.sequence);
        out.uint(self.dispatch);
        out.uint(self.kernel);
        out.uint(self.at_ns);
        out.string(cut(self.key.as_bytes(), MAX_KEY));
        out.delta(self.value.cast_unsigned(), 0);
    }
}

/// Returns `None` if the record is cut short.
pub fn decode_annotation(mut input: ByteReader<'_>) -> Option<Annotation> {
    let annotation = Annotation {
        queue: input.u32(),
        sequence: input.uint(),
        dispatch: input.uint(),
        kernel: input.u32(),
        at_ns: input.uint(),
        key: input.text(),
        value: input.delta(0).cast_signed(),
    };
    input.checked(annotation)
}
