//! Writes Perfetto's own format, which is a sequence of protobuf packets.

mod proto;

use anyhow::Result;
use aqltap_trace::model::Dispatch;
use prost::Message;
use rustc_hash::FxHashMap;

use super::OutputFiles;
use super::details::{self, Value};
use super::output::Output;
use super::sites::Site;
use super::timeline::{Arrow, Counter, Slice, Style, TimelineFormat, Track};
use proto::{put_annotation, put_fixed64, put_nested, put_number};

/// The id of the one sequence that all packets belong to.
const SEQUENCE: u32 = 1;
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
    file: Output,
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

/// Gives an event a detail with the key of this number, unless its value is absent.
#[inline(always)]
fn put_detail(event: &mut Vec<u8>, key: u64, value: Value<'_>) {
    match value {
        Value::Absent => {}
        Value::Number(number) => put_annotation(event, key, proto::UINT_VALUE, number),
        _ => put_nested(event, proto::ANNOTATION, |annotation| {
            put_number(annotation, proto::KEY_IID, key);
            put_nested(annotation, proto::STRING_VALUE, |it| value.append_to(it));
        }),
    }
}

impl Pftrace {
    pub fn new(out: OutputFiles<'_>) -> Result<Self> {
        let file = out.create_long(&out.options.path("results.pftrace"))?;
        let (categories, names, keys, values, sites) = Default::default();
        let mut pftrace = Self {
            file,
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
        packet.trusted_packet_sequence_id = SEQUENCE;
        Ok(proto::Trace { packet }.encode(self.file.tail()?)?)
    }

    /// Writes an event of this type, whose other fields `fill` appends.
    #[inline(always)]
    fn event(
        &mut self,
        kind: u64,
        track: Track,
        at_ns: u64,
        fill: impl FnOnce(&mut Vec<u8>),
    ) -> Result<()> {
        put_nested(self.file.tail()?, proto::PACKET, |packet| {
            put_number(packet, proto::TIMESTAMP, at_ns);
            put_number(packet, proto::SEQUENCE_ID, SEQUENCE.into());
            if matches!(kind, proto::BEGIN | proto::INSTANT) {
                put_number(packet, proto::SEQUENCE_FLAGS, proto::NEEDS_STATE.into());
            }
            put_nested(packet, proto::TRACK_EVENT, |event| {
                put_number(event, proto::TYPE, kind);
                put_number(event, proto::TRACK_UUID, track.tid.into());
                fill(event);
            });
        });
        Ok(())
    }

    fn forget(&mut self) -> Result<()> {
        (self.categories, self.names, self.keys) = Default::default();
        (self.values, self.sites) = Default::default();
        // The keys of a dispatch's own details come first, so that `slice` can count them from 1.
        let mut new = proto::InternedData::default();
        details::of_dispatch(&Dispatch::default(), (0, 0), |key, _| {
            self.keys.id(key, &mut new.debug_annotation_names);
        });
        self.write(proto::TracePacket {
            interned_data: Some(new),
            sequence_flags: proto::STATE_CLEARED,
            ..Default::default()
        })
    }

    /// Gives an event a site's caller and frames under these keys. Each text is written once.
    fn put_site(
        &mut self,
        event: &mut Vec<u8>,
        keys: [&str; 2],
        site: &Site,
        new: &mut proto::InternedData,
    ) {
        let values = *self.sites.entry(site.id).or_insert_with(|| {
            let new = &mut new.debug_annotation_string_values;
            [&site.caller, &site.stack()].map(|text| self.values.id(text, new))
        });
        for (key, value) in keys.into_iter().zip(values) {
            let key = self.keys.id(key, &mut new.debug_annotation_names);
            put_annotation(event, key, proto::STRING_VALUE_IID, value);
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

    /// A style is some of an event's fields.
    fn style(&mut self, style: &Style<'_>) -> Result<Vec<u8>> {
        let (mut shared, mut new) = (Vec::with_capacity(128), proto::InternedData::default());
        let category = (self.categories).id(style.category, &mut new.event_categories);
        put_number(&mut shared, proto::CATEGORY_IID, category);
        let name = self.names.id(style.name, &mut new.event_names);
        put_number(&mut shared, proto::NAME_IID, name);
        for &(key, value) in style.details {
            let key = self.keys.id(key, &mut new.debug_annotation_names);
            put_detail(&mut shared, key, value);
        }
        if let Some(site) = style.site {
            self.put_site(&mut shared, ["caller", "stack"], site, &mut new);
            if let Some(replay) = &site.replay {
                let keys = ["replayed_at", "replay_stack"];
                self.put_site(&mut shared, keys, replay, &mut new);
            }
        }
        if new.encoded_len() > 0 {
            self.write(proto::TracePacket {
                interned_data: Some(new),
                sequence_flags: proto::NEEDS_STATE,
                ..Default::default()
            })?;
        }
        Ok(shared)
    }

    fn slice(&mut self, style: &[u8], slice: &Slice<'_>) -> Result<()> {
        let kind = slice.end_ns.map_or(proto::INSTANT, |_| proto::BEGIN);
        self.event(kind, slice.track, slice.start_ns, |event| {
            event.extend_from_slice(style);
            let mut key = 0;
            slice.own_details(
                #[inline(always)]
                |_, value| {
                    key += 1;
                    put_detail(event, key, value);
                },
            );
            match slice.arrow {
                Arrow::None => {}
                Arrow::From(id) => put_fixed64(event, proto::FLOW_ID, id),
                Arrow::To(id) => put_fixed64(event, proto::TERMINATING_FLOW_ID, id),
            }
        })?;
        match slice.end_ns {
            Some(end_ns) => self.event(proto::END, slice.track, end_ns, |_| {}),
            None => Ok(()),
        }
    }

    fn make_room(&mut self) -> Result<bool> {
        let is_full = self.names.bytes + self.values.bytes > MAX_INTERNED;
        if is_full {
            self.forget()?;
        }
        Ok(is_full)
    }

    fn counter(&mut self, counter: &Counter, is_new: bool, at_ns: u64, value: u64) -> Result<()> {
        if is_new {
            let unit = proto::UNIT_BYTES;
            self.describe(proto::TrackDescriptor {
                uuid: counter.track.tid.into(),
                name: Some(counter.name.clone()),
                parent_uuid: Some(process_uuid(counter.track.pid)),
                counter: Some(proto::CounterDescriptor { unit }),
                ..Default::default()
            })?;
        }
        self.event(proto::COUNTER, counter.track, at_ns, |event| {
            put_number(event, proto::COUNTER_VALUE, value);
        })
    }

    fn finish(self) -> Result<()> {
        Ok(self.file.finish()?)
    }
}
