//! The records of the definition stream. Each stands alone.

use super::bytes::{In, MAX_UINT, Out, cut};
use super::event::{PacketRow, decode_packet};
use super::record::Record;
use crate::model::{Agent, Api, Counter, Definitions, Domain, Kernel, Packet, Queue};
use std::collections::BTreeMap;

/// A kernel's name, a label and a note are cut at this many bytes.
pub const MAX_NAME: usize = 16 << 20;

const AGENT: u8 = 1;
const QUEUE: u8 = 2;
const QUEUE_DESTROYED: u8 = 3;
const KERNEL: u8 = 4;
const API: u8 = 5;
const LABEL: u8 = 6;
const NOTE: u8 = 7;
const COUNTER: u8 = 8;
const ABANDONED: u8 = 9;

pub enum Definition<'a> {
    Agent(&'a Agent),
    Queue(&'a Queue),
    QueueDestroyed {
        id: u32,
        at_ns: u64,
    },
    Kernel(&'a Kernel),
    Api(&'a Api),
    Label(u32, &'a str),
    Note(&'a str),
    /// Names the value at `index` in checkpoints.
    Counter {
        index: u32,
        name: &'a str,
        agent: Option<u32>,
    },
    /// A packet whose queue was destroyed under it.
    Abandoned(&'a Packet),
}

impl Record for Definition<'_> {
    type State = ();

    fn kind(&self) -> u8 {
        match self {
            Self::Agent(_) => AGENT,
            Self::Queue(_) => QUEUE,
            Self::QueueDestroyed { .. } => QUEUE_DESTROYED,
            Self::Kernel(_) => KERNEL,
            Self::Api(_) => API,
            Self::Label(..) => LABEL,
            Self::Note(_) => NOTE,
            Self::Counter { .. } => COUNTER,
            Self::Abandoned(_) => ABANDONED,
        }
    }

    fn max_len(&self) -> usize {
        let variable = match self {
            Self::Agent(a) => {
                let properties: usize = a.properties.iter().map(|p| p.0.len() + 2 * MAX_UINT).sum();
                a.name.len() + a.product.len() + a.vendor.len() + a.uuid.len() + properties
            }
            Self::Queue(_) | Self::QueueDestroyed { .. } => 0,
            Self::Kernel(kernel) => kernel.name.len().min(MAX_NAME),
            Self::Api(api) => api.name.len(),
            Self::Label(_, text) | Self::Note(text) | Self::Counter { name: text, .. } => {
                text.len().min(MAX_NAME)
            }
            Self::Abandoned(packet) => packet.max_len(),
        };
        12 * MAX_UINT + variable
    }

    fn encode(&self, _: &mut (), out: &mut Out<'_>) {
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
            }
            Self::QueueDestroyed { id, at_ns } => {
                out.uint(id);
                out.uint(at_ns);
            }
            Self::Kernel(k) => {
                out.uint(k.id);
                out.string(cut(&k.name, MAX_NAME));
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
            }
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
            Self::Counter { index, name, agent } => {
                out.uint(index);
                out.string(cut(name.as_bytes(), MAX_NAME));
                out.option(agent);
            }
            Self::Abandoned(packet) => packet.encode(&mut PacketRow::default(), out),
        }
    }
}

/// What the definition stream holds besides [`Definitions`].
#[derive(Debug, Default)]
pub struct Extras {
    /// By index, without their values.
    pub counters: BTreeMap<u32, Counter>,
    pub abandoned: Vec<Packet>,
}

/// Decodes a record into its place. A kind that it does not know is skipped.
pub fn apply(
    kind: u8,
    mut input: In<'_>,
    into: &mut Definitions,
    extras: &mut Extras,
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
            };
            into.queues.insert(queue.id, i.checked(queue)?);
        }
        QUEUE_DESTROYED => {
            let (id, at_ns) = (i.u32(), i.uint());
            into.destroyed_queues.insert(id, i.checked(at_ns)?);
        }
        KERNEL => {
            let kernel = Kernel {
                id: i.u32(),
                name: i.string().to_vec(),
                address: i.uint(),
                static_lds: i.u32(),
                static_scratch: i.u32(),
                kernarg_size: i.u32(),
                vgprs: i.u32(),
                accum_vgprs: i.u32(),
                sgprs: i.u32(),
                wave_size: i.u32(),
            };
            into.kernels.insert(kernel.id, i.checked(kernel)?);
        }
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
            into.notes
                .push(crate::model::Note::from_stored(i.checked(text)?));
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
            .push(decode_packet(i, &mut PacketRow::default())?),
        _ => {}
    }
    Some(())
}
