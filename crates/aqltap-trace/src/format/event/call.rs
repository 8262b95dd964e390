//! API calls.

use super::{MAX_TEXT, Row};
use crate::format::bytes::{In, Out, cut};
use crate::format::record::Record;
use crate::model::{Call, Domain};

pub type CallRow = Row<9>;

impl Record for Call<'_> {
    type State = CallRow;

    #[inline(always)]
    fn max_len(&self) -> usize {
        CallRow::MAX_LEN + self.args.len().min(MAX_TEXT)
    }

    #[inline(always)]
    fn encode(&self, state: &mut CallRow, out: &mut Out<'_>) {
        let args = cut(self.args, MAX_TEXT);
        let row = [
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
        state.encode(row, out);
        if !args.is_empty() {
            out.raw(args);
        }
    }
}

#[inline]
pub fn decode_call<'a>(mut input: In<'a>, state: &mut CallRow) -> Option<Call<'a>> {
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
    input.checked(Call {
        domain: Domain(domain as u8),
        api: api as u32,
        thread: thread as u32,
        correlation,
        range,
        start_ns,
        end_ns: start_ns.wrapping_add(duration),
        result,
        args,
    })
}
