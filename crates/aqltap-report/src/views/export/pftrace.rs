//! Writes Perfetto's own format, which is a sequence of protobuf packets.

use std::io::Write;

use anyhow::Result;
use prost::Message;
use rustc_hash::FxHashMap;

use super::OutputFiles;
use super::details::Value;
use super::sites::Site;
use super::timeline::{Arrow, Counter, Slice, TimelineFormat, Track};
use crate::files::FileWriter;

/// The messages and fields of Perfetto's protobuf schema that we write.
mod proto {
    use prost::Message;

    pub const STATE_CLEARED: u32 = 1;
    pub const NEEDS_STATE: u32 = 2;
    pub const BEGIN: i32 = 1;
    pub const END: i32 = 2;
    pub const INSTANT: i32 = 3;
    pub const COUNTER: i32 = 4;
    pub const UNIT_BYTES: i32 = 3;

    /// The tag of an event's annotation, and the tags of the fields in that. A kernel has many
    /// annotations, so they are encoded directly, without a message for each.
    pub const ANNOTATION: u64 = 4 << 3 | HAS_LENGTH;
    pub const NAME_IID: u64 = 1 << 3;
    pub const UINT_VALUE: u64 = 3 << 3;
    pub const STRING_VALUE: u64 = 6 << 3 | HAS_LENGTH;
    pub const STRING_VALUE_IID: u64 = 17 << 3;
    const HAS_LENGTH: u64 = 2;

    #[derive(Message)]
    pub struct Trace {
        #[prost(message, required, tag = "1")]
        pub packet: TracePacket,
    }

    #[derive(Message)]
    pub struct TracePacket {
        #[prost(uint64, optional, tag = "8")]
        pub timestamp: Option<u64>,
        #[prost(uint32, tag = "10")]
        pub trusted_packet_sequence_id: u32,
        /// An encoded [`TrackEvent`], with its annotations.
        #[prost(bytes = "vec", tag = "11")]
        pub track_event: Vec<u8>,
        #[prost(message, optional, tag = "12")]
        pub interned_data: Option<InternedData>,
        #[prost(uint32, tag = "13")]
        pub sequence_flags: u32,
        #[prost(message, optional, boxed, tag = "60")]
        pub track_descriptor: Option<Box<TrackDescriptor>>,
    }

    #[derive(Message)]
    pub struct TrackEvent {
        #[prost(uint64, optional, tag = "3")]
        pub category_iid: Option<u64>,
        #[prost(int32, tag = "9")]
        pub kind: i32,
        #[prost(uint64, optional, tag = "10")]
        pub name_iid: Option<u64>,
        #[prost(uint64, tag = "11")]
        pub track_uuid: u64,
        #[prost(int64, optional, tag = "30")]
        pub counter_value: Option<i64>,
        #[prost(fixed64, optional, tag = "47")]
        pub flow_id: Option<u64>,
        #[prost(fixed64, optional, tag = "48")]
        pub terminating_flow_id: Option<u64>,
    }

    #[derive(Message)]
    pub struct InternedData {
        #[prost(message, repeated, tag = "1")]
        pub event_categories: Vec<Interned>,
        #[prost(message, repeated, tag = "2")]
        pub event_names: Vec<Interned>,
        #[prost(message, repeated, tag = "3")]
        pub debug_annotation_names: Vec<Interned>,
        #[prost(message, repeated, tag = "29")]
        pub debug_annotation_string_values: Vec<Interned>,
    }

    #[derive(Message)]
    pub struct Interned {
        #[prost(uint64, tag = "1")]
        pub iid: u64,
        #[prost(string, required, tag = "2")]
        pub name: String,
    }

    #[derive(Message)]
    pub struct TrackDescriptor {
        #[prost(uint64, tag = "1")]
        pub uuid: u64,
        #[prost(string, optional, tag = "2")]
        pub name: Option<String>,
        #[prost(message, optional, tag = "3")]
        pub process: Option<ProcessDescriptor>,
        #[prost(message, optional, tag = "4")]
        pub thread: Option<ThreadDescriptor>,
        #[prost(uint64, optional, tag = "5")]
        pub parent_uuid: Option<u64>,
        #[prost(message, optional, tag = "8")]
        pub counter: Option<CounterDescriptor>,
    }

    #[derive(Message)]
    pub struct CounterDescriptor {
        #[prost(int32, tag = "3")]
        pub unit: i32,
    }

    #[derive(Message)]
    pub struct ProcessDescriptor {
        #[prost(uint32, tag = "1")]
        pub pid: u32,
        #[prost(string, tag = "6")]
        pub process_name: String,
    }

    #[derive(Message)]
    pub struct ThreadDescriptor {
        #[prost(uint32, tag = "1")]
        pub pid: u32,
        #[prost(uint32, tag = "2")]
        pub tid: u32,
        #[prost(string, tag = "5")]
        pub thread_name: String,
    }
}

/// Once the names that we have given numbers to take this many bytes, we forget them, tell the
/// file's reader to do the same, and start numbering again. That bounds the memory of both.
const MAX_INTERNED: usize = 16 << 20;
/// An estimate of the bytes that remembering a text takes, beyond the text itself.
const TEXT_OVERHEAD: usize = 64;

/// Gives each text a number, so that the file holds the text once and later events refer to it by
/// number.
#[derive(Default)]
struct Interner {
    ids: FxHashMap<Box<str>, u64>,
    bytes: usize,
}

impl Interner {
    /// Returns the number of `text`. If the text has none yet, it gets one, and the definition to
    /// write is added to `new`.
    fn id(&mut self, text: &str, new: &mut Vec<proto::Interned>) -> u64 {
        self.ids.get(text).copied().unwrap_or_else(|| {
            let (iid, name) = (self.ids.len() as u64 + 1, text.to_owned());
            self.bytes += text.len() + TEXT_OVERHEAD;
            self.ids.insert(text.into(), iid);
            new.push(proto::Interned { iid, name });
            iid
        })
    }
}

pub struct Pftrace {
    file: FileWriter,
    buffer: Vec<u8>,
    /// The encoded event of the next packet, if it has one.
    event: Vec<u8>,
    /// Holds the text of one annotation at a time.
    text: Vec<u8>,
    categories: Interner,
    names: Interner,
    keys: Interner,
    values: Interner,
    /// The numbers among `values` of each stack's caller and frames.
    sites: FxHashMap<u64, [u64; 2]>,
}

/// Returns the id by which Perfetto knows a process. A track's id is its `tid`, which has 32 bits
/// and is unique in the file, so the two kinds of id cannot collide.
fn process_uuid(pid: u32) -> u64 {
    u64::from(pid) << 32
}

/// Appends a number in protobuf's encoding, which has seven bits in each byte.
fn put_varint(bytes: &mut Vec<u8>, mut number: u64) {
    while number >= 0x80 {
        bytes.push(number as u8 | 0x80);
        number >>= 7;
    }
    bytes.push(number as u8);
}

fn varint_len(number: u64) -> usize {
    (number | 1).ilog2() as usize / 7 + 1
}

/// Appends an annotation with this key and one more field, which is `tag`, `number` and `text`. A
/// field of text has its length as the number, and any other has no text.
fn put_annotation(event: &mut Vec<u8>, key: u64, tag: u64, number: u64, text: &[u8]) {
    let fields = [proto::NAME_IID, key, tag, number];
    let length = fields.map(varint_len).iter().sum::<usize>() + text.len();
    put_varint(event, proto::ANNOTATION);
    put_varint(event, length as u64);
    fields.into_iter().for_each(|part| put_varint(event, part));
    event.extend_from_slice(text);
}

impl Pftrace {
    pub fn new(out: OutputFiles<'_>) -> Result<Self> {
        let file = out.pending.create(&out.options.path("results.pftrace"))?;
        let (buffer, categories, names, keys, values, sites) = Default::default();
        let mut pftrace = Self {
            file,
            buffer,
            event: Vec::new(),
            text: Vec::new(),
            categories,
            names,
            keys,
            values,
            sites,
        };
        pftrace.forget()?;
        Ok(pftrace)
    }

    fn write(&mut self, mut packet: proto::TracePacket) -> Result<()> {
        packet.trusted_packet_sequence_id = 1;
        packet.track_event = std::mem::take(&mut self.event);
        let trace = proto::Trace { packet };
        self.buffer.clear();
        trace.encode(&mut self.buffer)?;
        self.event = trace.packet.track_event;
        self.event.clear();
        Ok(self.file.write_all(&self.buffer)?)
    }

    fn forget(&mut self) -> Result<()> {
        (self.categories, self.names, self.keys) = Default::default();
        (self.values, self.sites) = Default::default();
        self.write(proto::TracePacket {
            sequence_flags: proto::STATE_CLEARED,
            ..Default::default()
        })
    }

    /// Gives the next event a site's caller and frames under these keys. Each text is written once.
    fn annotate_site(&mut self, keys: [&str; 2], site: &Site, new: &mut proto::InternedData) {
        let values = *self.sites.entry(site.id).or_insert_with(|| {
            let new = &mut new.debug_annotation_string_values;
            [&site.caller, &site.stack()].map(|text| self.values.id(text, new))
        });
        for (key, value) in keys.into_iter().zip(values) {
            let key = self.keys.id(key, &mut new.debug_annotation_names);
            put_annotation(&mut self.event, key, proto::STRING_VALUE_IID, value, &[]);
        }
    }

    /// Gives the next event a detail, unless its value is absent.
    fn annotate(&mut self, key: &str, value: Value<'_>, new: &mut proto::InternedData) {
        if matches!(value, Value::Absent) {
            return;
        }
        let key = self.keys.id(key, &mut new.debug_annotation_names);
        if let Value::Number(number) = value {
            put_annotation(&mut self.event, key, proto::UINT_VALUE, number, &[]);
        } else {
            self.text.clear();
            value.append_to(&mut self.text);
            let length = self.text.len() as u64;
            put_annotation(
                &mut self.event,
                key,
                proto::STRING_VALUE,
                length,
                &self.text,
            );
        }
    }

    fn describe(&mut self, track: proto::TrackDescriptor) -> Result<()> {
        self.write(proto::TracePacket {
            track_descriptor: Some(Box::new(track)),
            ..Default::default()
        })
    }
}

impl TimelineFormat for Pftrace {
    /// As in rocprofv3's traces.
    const KERNEL_CATEGORY: &'static str = "kernel_dispatch";

    fn process(&mut self, pid: u32, name: &str) -> Result<()> {
        let process_name = name.to_owned();
        self.describe(proto::TrackDescriptor {
            uuid: process_uuid(pid),
            process: Some(proto::ProcessDescriptor { pid, process_name }),
            ..Default::default()
        })
    }

    fn track(&mut self, track: Track, name: &str) -> Result<()> {
        let (Track { pid, tid }, thread_name) = (track, name.to_owned());
        let mut descriptor = proto::TrackDescriptor {
            uuid: tid.into(),
            ..Default::default()
        };
        if track.is_thread() {
            descriptor.thread = Some(proto::ThreadDescriptor {
                pid,
                tid,
                thread_name,
            });
        } else {
            descriptor.name = Some(thread_name);
            descriptor.parent_uuid = Some(process_uuid(pid));
        }
        self.describe(descriptor)
    }

    fn slice(&mut self, slice: &Slice<'_>) -> Result<()> {
        if self.names.bytes + self.values.bytes > MAX_INTERNED {
            self.forget()?;
        }
        let mut new = proto::InternedData::default();
        for &(key, value) in slice.details {
            self.annotate(key, value, &mut new);
        }
        if let Some(site) = slice.site {
            self.annotate_site(["caller", "stack"], site, &mut new);
            if let Some(replay) = &site.replay {
                self.annotate_site(["replayed_at", "replay_stack"], replay, &mut new);
            }
        }
        let track_uuid = slice.track.tid.into();
        let mut event = proto::TrackEvent {
            category_iid: Some(
                self.categories
                    .id(slice.category, &mut new.event_categories),
            ),
            name_iid: Some(self.names.id(slice.name, &mut new.event_names)),
            kind: slice.end_ns.map_or(proto::INSTANT, |_| proto::BEGIN),
            track_uuid,
            ..Default::default()
        };
        match slice.arrow {
            Arrow::None => {}
            Arrow::From(id) => event.flow_id = Some(id),
            Arrow::To(id) => event.terminating_flow_id = Some(id),
        }
        event.encode(&mut self.event)?;
        self.write(proto::TracePacket {
            timestamp: Some(slice.start_ns),
            interned_data: (new.encoded_len() > 0).then_some(new),
            sequence_flags: proto::NEEDS_STATE,
            ..Default::default()
        })?;
        if slice.end_ns.is_none() {
            return Ok(());
        }
        let event = proto::TrackEvent {
            kind: proto::END,
            track_uuid,
            ..Default::default()
        };
        event.encode(&mut self.event)?;
        self.write(proto::TracePacket {
            timestamp: slice.end_ns,
            ..Default::default()
        })
    }

    fn counter(&mut self, counter: &Counter, is_new: bool, at_ns: u64, value: u64) -> Result<()> {
        let track_uuid = counter.track.tid.into();
        if is_new {
            let unit = proto::UNIT_BYTES;
            self.describe(proto::TrackDescriptor {
                uuid: track_uuid,
                name: Some(counter.name.clone()),
                parent_uuid: Some(process_uuid(counter.track.pid)),
                counter: Some(proto::CounterDescriptor { unit }),
                ..Default::default()
            })?;
        }
        let event = proto::TrackEvent {
            kind: proto::COUNTER,
            track_uuid,
            counter_value: Some(value as i64),
            ..Default::default()
        };
        event.encode(&mut self.event)?;
        self.write(proto::TracePacket {
            timestamp: Some(at_ns),
            ..Default::default()
        })
    }

    fn finish(mut self) -> Result<()> {
        Ok(self.file.flush()?)
    }
}
