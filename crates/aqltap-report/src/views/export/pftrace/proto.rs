//! The messages and fields of Perfetto's protobuf schema that we write.

use prost::Message;

use super::super::numbers::{put_varint, varint_len};

pub const STATE_CLEARED: u32 = 1;
pub const NEEDS_STATE: u32 = 2;
pub const UNIT_BYTES: i32 = 3;

// The types of event.
pub const BEGIN: u64 = 1;
pub const END: u64 = 2;
pub const INSTANT: u64 = 3;
pub const COUNTER: u64 = 4;

// Nearly all packets are events, so those are encoded directly, without a message for each. These
// are the numbers of their fields: in a `Trace`, a `TracePacket`, a `TrackEvent` and a `DebugAnnotation`.
pub const PACKET: u64 = 1;

pub const TIMESTAMP: u64 = 8;
pub const SEQUENCE_ID: u64 = 10;
pub const TRACK_EVENT: u64 = 11;
pub const SEQUENCE_FLAGS: u64 = 13;

pub const CATEGORY_IID: u64 = 3;
pub const ANNOTATION: u64 = 4;
pub const TYPE: u64 = 9;
pub const NAME_IID: u64 = 10;
pub const TRACK_UUID: u64 = 11;
pub const COUNTER_VALUE: u64 = 30;
pub const FLOW_ID: u64 = 47;
pub const TERMINATING_FLOW_ID: u64 = 48;

pub const KEY_IID: u64 = 1;
pub const UINT_VALUE: u64 = 3;
pub const STRING_VALUE: u64 = 6;
pub const STRING_VALUE_IID: u64 = 17;

/// Appends a field that is a varint.
#[inline(always)]
pub fn put_number(bytes: &mut Vec<u8>, field: u64, number: u64) {
    put_varint(bytes, field << 3);
    put_varint(bytes, number);
}

#[inline(always)]
pub fn put_fixed64(bytes: &mut Vec<u8>, field: u64, number: u64) {
    put_varint(bytes, field << 3 | 1);
    bytes.extend_from_slice(&number.to_le_bytes());
}

/// Appends an annotation with the key of this number, and a value that is a varint in `field`.
#[inline(always)]
pub fn put_annotation(event: &mut Vec<u8>, key: u64, field: u64, number: u64) {
    let length = [KEY_IID << 3, key, field << 3, number].map(varint_len);
    put_varint(event, ANNOTATION << 3 | 2);
    event.push(length.iter().sum::<usize>() as u8);
    put_number(event, KEY_IID, key);
    put_number(event, field, number);
}

/// Appends a field that is a message or a text, whose bytes `fill` appends.
#[inline(always)]
pub fn put_nested(bytes: &mut Vec<u8>, field: u64, fill: impl FnOnce(&mut Vec<u8>)) {
    put_varint(bytes, field << 3 | 2);
    bytes.push(0);
    let start = bytes.len();
    fill(bytes);
    match bytes.len() - start {
        length @ ..0x80 => bytes[start - 1] = length as u8,
        length => put_long_length(bytes, start - 1, length),
    }
}

/// Replaces the byte at `at` with a varint that takes several.
fn put_long_length(bytes: &mut Vec<u8>, mut at: usize, mut length: usize) {
    while length >= 0x80 {
        bytes.insert(at, length as u8 | 0x80);
        (at, length) = (at + 1, length >> 7);
    }
    bytes[at] = length as u8;
}

#[derive(Message)]
pub struct Trace {
    #[prost(message, required, tag = "1")]
    pub packet: TracePacket,
}

/// A packet that is no event.
#[derive(Message)]
pub struct TracePacket {
    #[prost(uint32, tag = "10")]
    pub trusted_packet_sequence_id: u32,
    #[prost(message, optional, tag = "12")]
    pub interned_data: Option<InternedData>,
    #[prost(uint32, tag = "13")]
    pub sequence_flags: u32,
    #[prost(message, optional, boxed, tag = "60")]
    pub track_descriptor: Option<Box<TrackDescriptor>>,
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
