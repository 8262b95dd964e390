//! Fits a flame graph into the page, in the shape of `Flames` in `data.js`.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};

use serde_json::{Value, json};

use super::embed::text;
use crate::gather::origins::Flames;

/// The most frames, the most bytes of their different texts, and the most pairs of a frame and a kernel.
const MAX_FRAMES: usize = 20_000;
const TEXT_BYTES: usize = 700_000;
const MAX_TIMES: usize = 10_000;

/// Keeps the stacks with the most time. The kernels of the rest stand under one frame of their own.
pub fn fit(all: &Flames) -> Value {
    let mut texts = vec!["(other stacks)".to_owned()];
    let (mut by_text, mut bytes) = (HashMap::new(), 0);
    // Each kept frame's text and outer frame, and its new number by its old one.
    let (mut frames, mut numbers) = (vec![(0, 0)], HashMap::from([(0, 0)]));
    let mut heaviest = Vec::from_iter(&all.times);
    heaviest.sort_by_key(|(_, ns)| Reverse(**ns));

    let mut times = BTreeMap::<_, u64>::new();
    for (place, (&(frame, kernel), &ns)) in heaviest.into_iter().enumerate() {
        let outwards = |&frame: &u32| Some(all.frames[frame.checked_sub(1)? as usize].1);
        let chain = std::iter::successors(Some(frame), outwards);
        let new = Vec::from_iter(chain.take_while(|frame| !numbers.contains_key(frame)));
        for &frame in new.iter().rev() {
            if place >= MAX_TIMES || frames.len() >= MAX_FRAMES || bytes >= TEXT_BYTES {
                break;
            }
            let (name, outer) = &all.frames[frame as usize - 1];
            let name = *by_text.entry(name).or_insert_with(|| {
                texts.push(text(name));
                bytes += super::embed::embed(&json!(texts.last())).len();
                texts.len() - 1
            });
            frames.push((name, numbers[outer]));
            numbers.insert(frame, frames.len());
        }
        let kept = numbers.get(&frame).filter(|_| place < MAX_TIMES);
        let total = times.entry((*kept.unwrap_or(&1), kernel)).or_default();
        *total = total.saturating_add(ns);
    }
    let times = times
        .into_iter()
        .map(|((frame, kernel), ns)| (frame, kernel, ns));
    json!({ "texts": texts, "frames": frames, "times": Vec::from_iter(times) })
}
