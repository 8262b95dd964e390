//! The Trace Event JSON of chrome://tracing, which Perfetto and others read too.

use std::fmt;
use std::io::Write;

use anyhow::Result;
use serde_json::{json, to_writer};

use super::OutputFiles;
use super::details::Value;
use super::timeline::{Arrow, Counter, Slice, TimelineFormat, Track};
use crate::files::FileWriter;

pub struct Chrome {
    file: FileWriter,
    /// The bytes to write before the next event: a newline before the first, and a comma and a
    /// newline before the rest.
    separator: &'static [u8],
    /// The details of the slice that is being written.
    args: Vec<u8>,
}

/// Formats nanoseconds as microseconds with three decimals. It avoids floating point, which would
/// lose digits of a large timestamp.
fn micros(ns: u64) -> impl fmt::Display {
    fmt::from_fn(move |f| write!(f, "{}.{:03}", ns / 1000, ns % 1000))
}

/// Adds a key and its value to the members of an object, unless the value is absent.
fn put_member(members: &mut Vec<u8>, key: &str, value: Value<'_>) -> Result<()> {
    if matches!(value, Value::Absent) {
        return Ok(());
    }
    if !members.is_empty() {
        members.push(b',');
    }
    members.push(b'"');
    members.extend_from_slice(key.as_bytes());
    members.extend_from_slice(b"\":");
    match value {
        Value::Number(_) => value.append_to(members),
        Value::Text(text) => to_writer(members, text)?,
        _ => {
            members.push(b'"');
            value.append_to(members);
            members.push(b'"');
        }
    }
    Ok(())
}

impl Chrome {
    pub fn new(out: OutputFiles<'_>) -> Result<Self> {
        let mut file = out.pending.create(&out.options.path("chrome.json"))?;
        file.write_all(br#"{"displayTimeUnit":"ns","traceEvents":["#)?;
        Ok(Self {
            file,
            separator: b"\n",
            args: Vec::new(),
        })
    }

    fn next(&mut self) -> Result<&mut FileWriter> {
        self.file
            .write_all(std::mem::replace(&mut self.separator, b",\n"))?;
        Ok(&mut self.file)
    }

    fn name(&mut self, what: &str, Track { pid, tid }: Track, name: &str) -> Result<()> {
        let event =
            json!({"ph": "M", "name": what, "pid": pid, "tid": tid, "args": {"name": name}});
        Ok(to_writer(self.next()?, &event)?)
    }

    /// Writes the start or the end of an arrow. The viewer attaches it to the slice that is open on
    /// the track at `at_ns`.
    fn flow(&mut self, phase: char, Track { pid, tid }: Track, at_ns: u64, id: u64) -> Result<()> {
        let ts = micros(at_ns);
        Ok(write!(
            self.next()?,
            r#"{{"ph":"{phase}","cat":"flow","name":"flow","id":{id},"pid":{pid},"tid":{tid},"ts":{ts},"bp":"e"}}"#
        )?)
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

    fn slice(&mut self, slice: &Slice<'_>) -> Result<()> {
        let Slice {
            track,
            category,
            start_ns,
            ..
        } = *slice;
        let (Track { pid, tid }, ts) = (track, micros(start_ns));
        let file = self.next()?;
        match slice.end_ns {
            Some(end_ns) => write!(file, r#"{{"ph":"X","dur":{},"#, micros(end_ns - start_ns)),
            None => write!(file, r#"{{"ph":"i","s":"t","#),
        }?;
        write!(
            file,
            r#""cat":"{category}","pid":{pid},"tid":{tid},"ts":{ts},"name":"#
        )?;
        to_writer(&mut *file, slice.name)?;
        self.args.clear();
        for &(key, value) in slice.details {
            put_member(&mut self.args, key, value)?;
        }
        // This format would repeat a whole stack in every event, so it gets only the callers.
        let replay = slice.site.and_then(|site| site.replay.as_deref());
        for (key, site) in [("caller", slice.site), ("replayed_at", replay)] {
            let caller = site.map_or(Value::Absent, |site| Value::Text(&site.caller));
            put_member(&mut self.args, key, caller)?;
        }
        for piece in [&br#","args":{"#[..], &self.args, b"}}"] {
            self.file.write_all(piece)?;
        }
        match slice.arrow {
            Arrow::None => Ok(()),
            Arrow::From(id) => self.flow('s', track, start_ns, id),
            Arrow::To(id) => self.flow('f', track, start_ns, id),
        }
    }

    fn counter(&mut self, counter: &Counter, _: bool, at_ns: u64, value: u64) -> Result<()> {
        let (pid, ts, name) = (counter.track.pid, micros(at_ns), json!(counter.name));
        Ok(write!(
            self.next()?,
            r#"{{"ph":"C","name":{name},"pid":{pid},"ts":{ts},"args":{{"bytes":{value}}}}}"#
        )?)
    }

    fn finish(mut self) -> Result<()> {
        self.file.write_all(b"\n]}\n")?;
        Ok(self.file.flush()?)
    }
}
