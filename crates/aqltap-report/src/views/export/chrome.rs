//! The Trace Event JSON of chrome://tracing, which Perfetto and others read too.

use std::io::Write;

use anyhow::Result;
use serde_json::{json, to_writer};

use super::OutputFiles;
use super::details::Value;
use super::numbers::put_decimal;
use super::output::Output;
use super::timeline::{Arrow, Counter, Slice, Style, TimelineFormat, Track};

pub struct Chrome {
    file: Output,
    has_events: bool,
}

/// Appends `before`, and then a number.
#[inline(always)]
fn put_number(text: &mut Vec<u8>, before: &[u8], number: impl Into<u64>) {
    text.extend_from_slice(before);
    put_decimal(text, number.into());
}

/// Appends `before`, and then nanoseconds as microseconds with three decimals. It avoids floating
/// point, which would lose digits of a large timestamp.
#[inline(always)]
fn put_micros(text: &mut Vec<u8>, before: &[u8], ns: u64) {
    put_number(text, before, ns / 1000);
    let digit = |unit| b'0' + (ns % 1000 / unit % 10) as u8;
    text.extend_from_slice(&[b'.', digit(100), digit(10), digit(1)]);
}

/// Appends a key, its value and a comma, unless the value is absent. The key needs no escapes.
#[inline(always)]
fn put_member(members: &mut Vec<u8>, key: &str, value: Value<'_>) {
    if matches!(value, Value::Absent) {
        return;
    }
    members.push(b'"');
    members.extend_from_slice(key.as_bytes());
    members.extend_from_slice(b"\":");
    match value {
        Value::Number(number) => put_decimal(members, number),
        Value::Text(text) => to_writer(&mut *members, text).expect("a `Vec` takes any text"),
        _ => {
            members.push(b'"');
            value.append_to(members);
            members.push(b'"');
        }
    }
    members.push(b',');
}

impl Chrome {
    pub fn new(out: OutputFiles<'_>) -> Result<Self> {
        let mut file = out.create_long(&out.options.path("chrome.json"))?;
        file.write_all(br#"{"displayTimeUnit":"ns","traceEvents":["#)?;
        Ok(Self {
            file,
            has_events: false,
        })
    }

    /// Starts a line, and returns the text to append its event to.
    #[inline]
    fn next(&mut self) -> Result<&mut Vec<u8>> {
        let text = self.file.tail()?;
        if std::mem::replace(&mut self.has_events, true) {
            text.push(b',');
        }
        text.push(b'\n');
        Ok(text)
    }

    fn name(&mut self, what: &str, Track { pid, tid }: Track, name: &str) -> Result<()> {
        let event =
            json!({"ph": "M", "name": what, "pid": pid, "tid": tid, "args": {"name": name}});
        Ok(to_writer(self.next()?, &event)?)
    }
}

impl TimelineFormat for Chrome {
    /// As in PyTorch's traces.
    const KERNEL_CATEGORY: &'static str = "kernel";

    fn process(&mut self, pid: u32, name: &str) -> Result<()> {
        self.name("process_name", Track { pid, tid: pid }, name)
    }

    fn track(&mut self, track: Track, name: &str) -> Result<()> {
        self.name("thread_name", track, name)
    }

    /// A style is an event's category and name, and the start of its `args`.
    fn style(&mut self, style: &Style<'_>) -> Result<Vec<u8>> {
        let mut shared = Vec::with_capacity(256);
        shared.push(b',');
        put_member(&mut shared, "cat", Value::Text(style.category));
        put_member(&mut shared, "name", Value::Text(style.name));
        shared.extend_from_slice(br#""args":{"#);
        // This format would repeat a whole stack in every event, so it gets only the callers.
        let replay = style.site.and_then(|site| site.replay.as_deref());
        let callers = [("caller", style.site), ("replayed_at", replay)].map(|(key, site)| {
            (
                key,
                site.map_or(Value::Absent, |it| Value::Text(&it.caller)),
            )
        });
        for &(key, value) in style.details.iter().chain(&callers) {
            put_member(&mut shared, key, value);
        }
        Ok(shared)
    }

    fn slice(&mut self, style: &[u8], slice: &Slice<'_>) -> Result<()> {
        let text = self.next()?;
        match slice.end_ns {
            Some(end_ns) => put_micros(text, br#"{"ph":"X","dur":"#, end_ns - slice.start_ns),
            None => text.extend_from_slice(br#"{"ph":"i","s":"t""#),
        }
        let place_at = text.len();
        put_number(text, br#","pid":"#, slice.track.pid);
        put_number(text, br#","tid":"#, slice.track.tid);
        put_micros(text, br#","ts":"#, slice.start_ns);
        let place = place_at..text.len();
        text.extend_from_slice(style);
        slice.own_details(
            #[inline(always)]
            |key, value| put_member(text, key, value),
        );
        text.pop_if(|last| *last == b',');
        text.extend_from_slice(b"}}");

        // The viewer attaches an arrow's start or end to the slice that is open at that place.
        let (phase, id) = match slice.arrow {
            Arrow::None => return Ok(()),
            Arrow::From(id) => (b",\n{\"ph\":\"s\"", id),
            Arrow::To(id) => (b",\n{\"ph\":\"f\"", id),
        };
        text.extend_from_slice(phase);
        put_number(text, br#","cat":"flow","name":"flow","id":"#, id);
        text.extend_from_within(place);
        text.extend_from_slice(br#","bp":"e"}"#);
        Ok(())
    }

    fn counter(&mut self, counter: &Counter, _: bool, at_ns: u64, value: u64) -> Result<()> {
        let text = self.next()?;
        text.extend_from_slice(br#"{"ph":"C","#);
        put_member(text, "name", Value::Text(&counter.name));
        put_number(text, br#""pid":"#, counter.track.pid);
        put_micros(text, br#","ts":"#, at_ns);
        put_number(text, br#","args":{"bytes":"#, value);
        text.extend_from_slice(b"}}");
        Ok(())
    }

    fn finish(mut self) -> Result<()> {
        self.file.write_all(b"\n]}\n")?;
        Ok(self.file.finish()?)
    }
}
