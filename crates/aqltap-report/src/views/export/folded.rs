//! Writes folded stacks, which flame-graph tools read: a line for each stack, outermost frame first
//! and the kernel last, with its GPU time in nanoseconds.

use std::collections::BTreeMap;
use std::io::Write;

use anyhow::Result;
use rustc_hash::FxHashMap;

use super::OutputFiles;
use super::records::{ExportTotals, ExportedDispatch, Exporter};
use crate::files::FileWriter;
use crate::text::printable;

pub struct Folded {
    file: FileWriter,
    /// The number of each text of a frame, so that a stack is kept as a list of those.
    texts: FxHashMap<String, u32>,
    /// The index in `times` of each stack, and of each pair of a site and a kernel's name.
    by_frames: BTreeMap<Vec<u32>, usize>,
    by_ids: FxHashMap<(u64, usize), usize>,
    times: Vec<u64>,
}

impl Folded {
    pub fn new(out: OutputFiles<'_>) -> Result<Self> {
        Ok(Self {
            file: out.pending.create(&out.options.path("kernels.folded"))?,
            texts: FxHashMap::default(),
            by_frames: BTreeMap::new(),
            by_ids: FxHashMap::default(),
            times: Vec::new(),
        })
    }
}

impl Exporter for Folded {
    fn kernel(&mut self, row: &ExportedDispatch<'_>) -> Result<()> {
        if !row.dispatch.has_times() {
            return Ok(());
        }
        let ids = (row.site.map_or(0, |site| site.id), row.name.index);
        let line = *self.by_ids.entry(ids).or_insert_with(|| {
            let frames = row.site.into_iter().flat_map(|it| it.frames.iter().rev());
            let number = |text: &String| {
                // The format has no way to escape its separator.
                let (text, next) = (printable(text).replace(';', ":"), self.texts.len() as u32);
                *self.texts.entry(text).or_insert(next)
            };
            let frames = frames.chain([&row.name.shown]).map(number).collect();
            *self.by_frames.entry(frames).or_insert_with(|| {
                self.times.push(0);
                self.times.len() - 1
            })
        });
        self.times[line] = self.times[line].saturating_add(row.dispatch.duration_ns());
        Ok(())
    }

    fn finish(mut self: Box<Self>, _: &ExportTotals<'_>) -> Result<()> {
        let mut texts = vec![""; self.texts.len()];
        (self.texts.iter()).for_each(|(text, &number)| texts[number as usize] = text);
        for (frames, &line) in &self.by_frames {
            let frames = Vec::from_iter(frames.iter().map(|&number| texts[number as usize]));
            writeln!(self.file, "{} {}", frames.join(";"), self.times[line])?;
        }
        Ok(self.file.flush()?)
    }
}
