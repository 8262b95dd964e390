//! The texts of the ranges that the calling thread has pushed. Memory outlives the record of the range
//! in which it was allocated, so the memory ledger keeps that range's text.

use std::cell::RefCell;
use std::sync::Arc;

use aqltap_trace::model::Holder;

use super::Origin;
use crate::link::{self, Ask};

/// How many bytes of texts a thread keeps. When they do not fit, it forgets the outermost half.
const ROOM: usize = 2048;

/// The texts, outermost first. Each is followed by its length, in one byte.
struct Texts {
    bytes: [u8; ROOM],
    len: usize,
}

const _: () = assert!(Holder::MOST_TEXT <= u8::MAX as usize);

thread_local! {
    // This has a constant start and no destructor, so that hooks can still use it while the thread or
    // the process is exiting.
    static TEXTS: RefCell<Texts> = const { RefCell::new(Texts { bytes: [0; ROOM], len: 0 }) };
}

impl Texts {
    /// Where the innermost text lies, unless there is none or its start has been forgotten.
    fn innermost(&self) -> Option<std::ops::Range<usize>> {
        let end = self.len.checked_sub(1)?;
        Some(end.checked_sub(self.bytes[end].into())?..end)
    }
}

/// Runs `work` on the thread's texts, unless a signal handler has interrupted their use.
#[inline]
fn with_texts<T>(work: impl FnOnce(&mut Texts) -> T) -> Option<T> {
    TEXTS.with(|texts| Some(work(&mut *texts.try_borrow_mut().ok()?)))
}

#[inline]
pub(crate) fn push(text: &[u8]) {
    let text = &text[..text.len().min(Holder::MOST_TEXT)];
    with_texts(|texts| {
        if texts.len + text.len() >= ROOM {
            texts.bytes.copy_within(texts.len - ROOM / 2..texts.len, 0);
            texts.len = ROOM / 2;
        }
        let end = texts.len + text.len();
        texts.bytes[texts.len..end].copy_from_slice(text);
        (texts.bytes[end], texts.len) = (text.len() as u8, end + 1);
    });
}

#[inline]
pub(crate) fn pop() {
    with_texts(|texts| texts.len = texts.innermost().map_or(0, |text| text.start));
}

/// The text of the innermost range. It is empty if there is none.
pub(crate) fn innermost() -> Arc<[u8]> {
    let text = with_texts(|texts| Some(texts.bytes[texts.innermost()?].into()));
    text.flatten().unwrap_or_default()
}

/// The text of the range with this id. Only a thread that is just inside that range has it.
pub(crate) fn of(range: u64) -> Option<Vec<u8>> {
    let is_inside = range != 0 && Origin::current().range == range;
    let mut text = is_inside.then(|| innermost().to_vec());
    link::ask_to_look(Ask::RangeText(range), |hosts| text = Some(hosts.to_vec()));
    text
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn too_many_texts_cost_the_outermost_and_never_give_a_wrong_one() {
        let text = |depth| format!("range {depth}").into_bytes();
        (0..1000).for_each(|depth| push(&text(depth)));
        for depth in (0..1000).rev() {
            let found = innermost();
            assert!(*found == text(depth) || found.is_empty() && depth < 900);
            pop();
        }
        push(&[b'x'; 1000]);
        assert_eq!(innermost().len(), Holder::MOST_TEXT);
        pop();
        assert!(innermost().is_empty());
    }
}
