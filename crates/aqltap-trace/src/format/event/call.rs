//! The record of an API call.

use super::{MAX_TEXT, Previous};
use crate::format::bytes::{ByteReader, ByteWriter, MAX_UINT, cut};
use crate::format::record::Record;
use crate::model::{Call, Domain};

pub type PreviousCall = Previous<9>;

impl Record for Call<'_> {
    type State = PreviousCall;

    #[inline(always)]
    fn max_len(&self) -> usize {
        PreviousCall::MAX_LEN + MAX_UINT + self.args.len().min(MAX_TEXT)
    }

    #[inline(always)]
    fn encode(&self, state: &mut PreviousCall, out: &mut ByteWriter<'_>) {
        let args = cut(self.args, MAX_TEXT);
        let fields = [
            self.start_ns,
            self.end_ns.wrapping_sub(self.start_ns),
            self.correlation,
            self.api.into(),
            self.result,
            args.len() as u64,
            self.domain.0.into(),
            self.thread.into(),
            self.range,
        ];
        state.encode(fields, out);
        if !args.is_empty() {
            out.raw(args);
        }
        if self.stack != 0 {
            out.uint(self.stack);
        }
    }
}

#[inline]
pub fn decode_call<'a>(mut input: ByteReader<'a>, state: &mut PreviousCall) -> Option<Call<'a>> {
    let [
        start_ns,
        duration,
        correlation,
        api,
        result,
        len,
        domain,
        thread,
        range,
    ] = state.decode(&mut input);
    let args = input.take(len).rest();
    let stack = if input.is_empty() { 0 } else { input.u32() };
    input.checked(Call {
        domain: Domain(domain as u8),
        api: api as u32,
        thread: thread as u32,
        correlation,
        range,
        stack,
        start_ns,
        end_ns: start_ns.wrapping_add(duration),
        result,
        args,
    })
}
