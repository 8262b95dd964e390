//! Reads definitions. Under a size limit they may come out of order, more than once, or not at all.

use super::decode::StreamProgress;
use crate::format::bytes::ByteReader;
use crate::format::chunk::RecordSpan;
use crate::format::definition::{self, OtherDefinitions, Subject};
use crate::format::record::{self, PartJoiner};
use crate::model::Definitions;
use std::collections::{BTreeMap, BTreeSet};

/// The most bytes of names that a reader copies from one kernel to others. Without a limit, a small
/// file could ask for any amount of memory.
const MAX_SHARED_NAMES: usize = 1 << 30;

/// Collects the records of the definition stream, and applies each once.
#[derive(Debug, Default)]
pub struct DefinitionReader {
    seen: BTreeSet<u64>,
    /// The kind and the body of each record that has not been applied, by its number.
    waiting: BTreeMap<u64, (u8, Vec<u8>)>,
    shared_names: usize,
    /// If this is set, the kind and the body of each record that is applied are added to it.
    pub encoded: Option<Vec<(u8, Vec<u8>)>>,
}

impl DefinitionReader {
    /// Collects a chunk's records whose numbers are below `limit`. Returns whether that was all of
    /// them, or `None` if the chunk is malformed.
    pub fn collect(&mut self, span: RecordSpan, body: &[u8], limit: u64) -> Option<bool> {
        let mut all = true;
        definition::each_in(span, body, |number, kind, body| {
            all &= number < limit;
            if number < limit && self.seen.insert(number) {
                self.waiting.insert(number, (kind, body.to_vec()));
            }
        })?;
        Some(all)
    }

    /// Applies the collected records in order. One that lacks a piece or its name, or that is
    /// malformed, goes on waiting, and so counts as lost.
    pub fn apply(
        &mut self,
        into: &mut Definitions,
        extras: &mut OtherDefinitions,
        progress: &mut StreamProgress,
    ) {
        let mut apply = |kind, body: ByteReader<'_>| {
            if let Subject::Kernel {
                name_from: Some(other),
                ..
            } = Subject::of(kind, body.clone())
            {
                let total = self.shared_names + into.kernels.get(&other)?.name.len();
                self.shared_names = Some(total).filter(|&total| total <= MAX_SHARED_NAMES)?;
            }
            definition::apply(kind, body.clone(), into, extras)?;
            if let Some(encoded) = &mut self.encoded {
                encoded.push((kind, body.rest().to_vec()));
            }
            Some(())
        };
        let (mut parts, mut first_part, mut applied) = (PartJoiner::default(), 0, Vec::new());
        for (&number, (kind, body)) in &self.waiting {
            let body = ByteReader::new(body);
            if !record::is_part(*kind) {
                applied.extend(apply(*kind, body).map(|()| number));
                continue;
            }
            if record::part_header(&mut body.clone()).2 == 0 {
                first_part = number;
            }
            parts.add(number, body, &mut |kind, whole| {
                apply(kind, whole).map(|()| applied.extend(first_part..=number))
            });
        }
        for number in applied {
            self.waiting.remove(&number);
        }
        progress.next = self.seen.last().map_or(0, |last| last + 1);
        progress.read = (self.seen.len() - self.waiting.len()) as u64;
    }
}
