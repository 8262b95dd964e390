//! The records of the definition stream, which describe the agents, queues, kernels and names that
//! other records refer to by id.

use super::bytes::{ByteReader, ByteWriter, MAX_UINT, cut};
use super::chunk::{NUMBER_BITS, RecordSpan};
use super::event::{PreviousPacket, decode_packet};
use super::fault;
use super::record::{self, Record};
use super::stacks::{self, StackDefinition, StackPart};
use super::stream;
use super::tool_use::{decode_use, encode_use, room_for_use};
use crate::model::{
    Agent, Api, Arguments, ClockOffset, CodeLoad, Counter, Definitions, Domain, Fault, Hip, Kernel,
    Named, Note, Packet, Queue,
};
use std::collections::BTreeMap;

/// A kernel's name, a label and a note are cut at this many bytes.
pub const MAX_NAME: usize = 16 << 20;

/// No definition has more numbers than this, apart from an agent's properties and a packet's fields.
const MAX_FIELDS: usize = 12;

// The kinds 12 to 16 are those of `stacks`.
const AGENT: u8 = 1;
const QUEUE: u8 = 2;
const QUEUE_DESTROYED: u8 = 3;
const KERNEL: u8 = 4;
const API: u8 = 5;
const LABEL: u8 = 6;
const NOTE: u8 = 7;
const COUNTER: u8 = 8;
const ABANDONED: u8 = 9;
const CLOCK: u8 = 10;
const NAMESAKE: u8 = 11;
const FAULT: u8 = 22;
const ARGUMENTS: u8 = 23;
const CODE_LOAD: u8 = 27;
const GIVEN_NAME: u8 = 28;
const LONGEST: u8 = 29;

/// Whether a snapshot takes over a definition of this kind as it stands. The others depend on the
/// checkpoint, or on the snapshot's window.
pub fn is_timeless(kind: u8) -> bool {
    !matches!(kind, COUNTER | ABANDONED | CODE_LOAD | FAULT | LONGEST)
}

pub enum Definition<'a> {
    Agent(&'a Agent),
    Queue(&'a Queue),
    QueueDestroyed {
        id: u32,
        at_ns: u64,
    },
    Kernel(&'a Kernel),
    /// A kernel that has the same name as the earlier one with this id.
    Namesake(&'a Kernel, u32),
    Fault(&'a Fault),
    Arguments(&'a Arguments),
    Api(&'a Api),
    Label(u32, &'a str),
    Note(&'a str),
    GivenName(Named, &'a [u8]),
    /// Gives a name to the counter whose value is at `index` in each checkpoint's list of counters.
    Counter {
        index: u32,
        name: &'a str,
        agent: Option<u32>,
    },
    /// A packet that was still in flight when its queue was destroyed.
    Abandoned(&'a Packet),
    /// Bounds on the offset of an agent's clock. Those of earlier records hold too.
    Clock(u32, ClockOffset),
    CodeLoad(CodeLoad),
    Stack(StackDefinition<'a>),
    /// No dispatch, barrier, copy or call has lasted longer than this many nanoseconds.
    Longest(u64),
    /// The kind and the body of a definition from another trace.
    Encoded(u8, &'a [u8]),
}

impl Record for Definition<'_> {
    type State = ();

    fn kind(&self) -> u8 {
        match self {
            Self::Agent(_) => AGENT,
            Self::Queue(_) => QUEUE,
            Self::QueueDestroyed { .. } => QUEUE_DESTROYED,
            Self::Kernel(_) => KERNEL,
            Self::Namesake(..) => NAMESAKE,
            Self::Fault(_) => FAULT,
            Self::Arguments(_) => ARGUMENTS,
            Self::Api(_) => API,
            Self::Label(..) => LABEL,
            Self::Note(_) => NOTE,
            Self::GivenName(..) => GIVEN_NAME,
            Self::Counter { .. } => COUNTER,
            Self::Abandoned(_) => ABANDONED,
            Self::Clock(..) => CLOCK,
            Self::CodeLoad(_) => CODE_LOAD,
            Self::Stack(part) => part.kind(),
            Self::Longest(_) => LONGEST,
            Self::Encoded(kind, _) => *kind,
        }
    }

    fn max_len(&self) -> usize {
        let variable = match self {
            Self::Agent(a) => {
                let properties: usize = a.properties.iter().map(|p| p.0.len() + 2 * MAX_UINT).sum();
                a.name.len() + a.product.len() + a.vendor.len() + a.uuid.len() + properties
            }
            Self::Queue(_) | Self::QueueDestroyed { .. } | Self::Clock(..) | Self::CodeLoad(_) => 0,
            Self::Kernel(kernel) => {
                kernel.name.len().min(MAX_NAME) + room_for_use(&kernel.tool_use)
            }
            Self::Namesake(kernel, _) => room_for_use(&kernel.tool_use),
            Self::Fault(it) => fault::room_for_fault(it),
            Self::Arguments(it) => fault::room_for_arguments(it),
            Self::Api(api) => api.name.len(),
            Self::Label(_, text) | Self::Note(text) | Self::Counter { name: text, .. } => {
                text.len().min(MAX_NAME)
            }
            Self::GivenName(_, name) => name.len().min(MAX_NAME),
            Self::Abandoned(packet) => packet.max_len(),
            Self::Stack(part) => part.max_len(),
            Self::Longest(_) => 0,
            Self::Encoded(_, body) => body.len(),
        };
        MAX_FIELDS * MAX_UINT + variable
    }

    fn encode(&self, _: &mut (), out: &mut ByteWriter<'_>) {
        match *self {
            Self::Agent(a) => {
                out.uint(a.node);
                out.uint(a.logical_node);
                out.option(a.gpu_index);
                [&a.name, &a.product, &a.vendor, &a.uuid]
                    .into_iter()
                    .for_each(|text| out.string(text));
                out.uint(a.pci_domain);
                out.uint(a.pci_bdf);
                out.uint(a.properties.len() as u64);
                for (name, value) in &a.properties {
                    out.string(name);
                    out.uint(*value);
                }
            }
            Self::Queue(q) => {
                [q.id, q.agent, q.size]
                    .into_iter()
                    .for_each(|value| out.uint(value));
                out.uint(q.cooperative);
                out.uint(q.runtime_back_end);
                out.uint(q.created_ns);
                if q.hip != Hip::Absent {
                    out.uint(q.hip as u8);
                }
            }
            Self::QueueDestroyed { id, at_ns } => {
                out.uint(id);
                out.uint(at_ns);
            }
            Self::Kernel(k) | Self::Namesake(k, _) => {
                out.uint(k.id);
                match *self {
                    Self::Namesake(_, other) => out.uint(other),
                    _ => out.string(cut(&k.name, MAX_NAME)),
                }
                out.uint(k.address);
                let sizes = [
                    k.static_lds,
                    k.static_scratch,
                    k.kernarg_size,
                    k.vgprs,
                    k.accum_vgprs,
                    k.sgprs,
                    k.wave_size,
                ];
                sizes.into_iter().for_each(|value| out.uint(value));
                if k.tool_use.is_some() {
                    encode_use(&k.tool_use, out);
                }
            }
            Self::Fault(it) => fault::encode_fault(it, out),
            Self::Arguments(it) => fault::encode_arguments(it, out),
            Self::Api(api) => {
                out.uint(api.domain.0);
                out.uint(api.id);
                out.string(&api.name);
            }
            Self::Label(n, text) => {
                out.uint(n);
                out.string(cut(text.as_bytes(), MAX_NAME));
            }
            Self::Note(text) => out.string(cut(text.as_bytes(), MAX_NAME)),
            Self::GivenName(named, name) => {
                let (what, id) = match named {
                    Named::Thread(id) => (1u8, id),
                    Named::Stream(id) => (2, id),
                    Named::Gpu(id) => (3, id),
                };
                out.uint(what);
                out.uint(id);
                out.string(cut(name, MAX_NAME));
            }
            Self::Counter { index, name, agent } => {
                out.uint(index);
                out.string(cut(name.as_bytes(), MAX_NAME));
                out.option(agent);
            }
            Self::Abandoned(packet) => packet.encode(&mut PreviousPacket::default(), out),
            Self::Stack(ref part) => part.encode(out),
            Self::Longest(ns) => out.uint(ns),
            Self::Encoded(_, body) => out.raw(body),
            Self::CodeLoad(load) => {
                out.uint(load.thread);
                out.uint(load.start_ns);
                out.uint(load.end_ns.wrapping_sub(load.start_ns));
            }
            Self::Clock(agent, offset) => {
                out.uint(agent);
                out.delta(offset.at_least_ns as u64, 0);
                out.delta(offset.at_most_ns as u64, 0);
            }
        }
    }
}

/// What a definition is about.
pub enum Subject {
    Kernel {
        id: u32,
        /// The kernel whose definition holds this one's name.
        name_from: Option<u32>,
    },
    Queue(u32),
    DestroyedQueue(u32),
    /// A part of the call stacks, and the other parts that it refers to.
    Stack(StackPart, Vec<StackPart>),
    /// A fault, and the stacks of the buffer that it names.
    Fault(Vec<StackPart>),
    /// The arguments of a dispatch, and the stacks of the buffers that they name.
    Arguments(Vec<StackPart>),
    /// A note, a given name or an abandoned packet, of which a process may have any number.
    Remark,
    /// An agent, a clock, or the name of a function, a label or a counter.
    Process,
}

impl Subject {
    /// The subject of the definition of this kind whose body begins with `start`.
    pub fn of(kind: u8, mut start: ByteReader<'_>) -> Self {
        match kind {
            KERNEL | NAMESAKE => Self::Kernel {
                id: start.u32(),
                name_from: (kind == NAMESAKE).then(|| start.u32()),
            },
            FAULT => Self::Fault(fault::decode_stacks(&mut start)),
            ARGUMENTS => Self::Arguments(fault::decode_stacks(&mut start)),
            QUEUE => Self::Queue(start.u32()),
            QUEUE_DESTROYED => Self::DestroyedQueue(start.u32()),
            NOTE | GIVEN_NAME | ABANDONED => Self::Remark,
            _ => StackPart::of(kind, start)
                .map_or(Self::Process, |(part, uses)| Self::Stack(part, uses)),
        }
    }
}

/// Calls `visit` with the number, the kind and the body of each record in a chunk of definitions or
/// of their copies. Returns `None` if the chunk is malformed.
pub fn each_in(span: RecordSpan, body: &[u8], mut visit: impl FnMut(u64, u8, &[u8])) -> Option<()> {
    let mut input = ByteReader::new(body);
    for place in span.first..span.end() {
        let (kind, mut body) = record::next(&mut input)?;
        let number = match span.stream {
            stream::DEFINITIONS => place,
            _ => Some(body.uint()).filter(|number| number >> NUMBER_BITS == 0)?,
        };
        visit(body.checked(number)?, kind, body.rest());
    }
    Some(())
}

/// What the definition stream holds that has no place in the public [`Definitions`].
#[derive(Debug, Default)]
pub struct OtherDefinitions {
    /// The counters' names and agents, by their index in a checkpoint. The values are left at 0
    /// here.
    pub counters: BTreeMap<u32, Counter>,
    pub abandoned: Vec<Packet>,
    /// A bound on the duration of every record, if the trace gives one.
    pub longest_ns: Option<u64>,
}

/// Decodes one definition and adds it to `into` or `extras`. A kind that this version does not know
/// is skipped. Returns `None` if the record is cut short, or needs the name of a kernel that `into`
/// lacks.
pub fn apply(
    kind: u8,
    mut input: ByteReader<'_>,
    into: &mut Definitions,
    extras: &mut OtherDefinitions,
) -> Option<()> {
    let i = &mut input;
    match kind {
        AGENT => {
            let agent = Agent {
                node: i.u32(),
                logical_node: i.u32(),
                gpu_index: i.option(),
                name: i.text(),
                product: i.text(),
                vendor: i.text(),
                uuid: i.text(),
                pci_domain: i.u32(),
                pci_bdf: i.u32(),
                properties: i.list(|i| (i.text(), i.uint())),
            };
            into.agents.insert(agent.logical_node, i.checked(agent)?);
        }
        QUEUE => {
            let queue = Queue {
                id: i.u32(),
                agent: i.u32(),
                size: i.u32(),
                cooperative: i.bool(),
                runtime_back_end: i.bool(),
                created_ns: i.uint(),
                hip: match (!i.is_empty()).then(|| i.uint()) {
                    None | Some(0) => Hip::Absent,
                    Some(2) => Hip::Followed,
                    Some(_) => Hip::Unseen,
                },
            };
            let queue = i.checked(queue)?;
            into.hip = into.hip.max(queue.hip);
            into.queues.insert(queue.id, queue);
        }
        QUEUE_DESTROYED => {
            let (id, at_ns) = (i.u32(), i.uint());
            into.destroyed_queues.insert(id, i.checked(at_ns)?);
        }
        KERNEL | NAMESAKE => {
            let kernel = Kernel {
                id: i.u32(),
                name: match kind {
                    KERNEL => i.string().to_vec(),
                    _ => into.kernels.get(&i.u32())?.name.clone(),
                },
                address: i.uint(),
                static_lds: i.u32(),
                static_scratch: i.u32(),
                kernarg_size: i.u32(),
                vgprs: i.u32(),
                accum_vgprs: i.u32(),
                sgprs: i.u32(),
                wave_size: i.u32(),
                tool_use: (!i.is_empty()).then(|| decode_use(i)).flatten(),
            };
            into.kernels.insert(kernel.id, i.checked(kernel)?);
        }
        FAULT => fault::apply_fault(i, into)?,
        ARGUMENTS => fault::apply_arguments(i, into)?,
        API => {
            let (domain, id, name) = (Domain(i.uint() as u8), i.u32(), i.text());
            into.apis.insert((domain, id), i.checked(name)?);
        }
        LABEL => {
            let (n, text) = (i.u32(), i.text());
            into.labels.insert(n, i.checked(text)?);
        }
        NOTE => {
            let text = i.text();
            into.notes.push(Note::from_stored(i.checked(text)?));
        }
        GIVEN_NAME => {
            let (what, id, name) = (
                i.uint(),
                i.u32(),
                crate::names::decode(i.string()).into_owned(),
            );
            let named = match i.checked(what)? {
                1 => Named::Thread(id),
                2 => Named::Stream(id),
                3 => Named::Gpu(id),
                _ => return Some(()),
            };
            into.names.insert(named, name);
        }
        COUNTER => {
            let (index, counter) = (
                i.u32(),
                Counter {
                    name: i.text(),
                    agent: i.option(),
                    value: 0,
                },
            );
            extras.counters.insert(index, i.checked(counter)?);
        }
        ABANDONED => extras
            .abandoned
            .push(decode_packet(i, &mut PreviousPacket::default())?),
        CODE_LOAD => {
            let (thread, start_ns) = (i.u32(), i.uint());
            let load = CodeLoad {
                thread,
                start_ns,
                end_ns: start_ns.wrapping_add(i.uint()),
            };
            into.code_loads.push(i.checked(load)?);
        }
        LONGEST => extras.longest_ns = extras.longest_ns.max(Some(i.uint())),
        CLOCK => {
            let agent = i.u32();
            let offset = ClockOffset {
                at_least_ns: i.delta(0) as i64,
                at_most_ns: i.delta(0) as i64,
            };
            let offset = i.checked(offset)?;
            let known = into.clocks.entry(agent).or_insert(offset);
            *known = known.and(offset);
        }
        _ => stacks::apply(kind, i, &mut into.stacks)?,
    }
    Some(())
}
