//! Makes the summary's rows for the physical GPUs, from each process's use of them.

use aqltap_trace::model::{self, ClockOffset};
use aqltap_trace::read::Trace;

use super::{Gpu, GpuUse};
use crate::analyses::words::Words;
use crate::gather::flow::LaneTotals;
use crate::gather::host::Inside;
use crate::gather::idle::{IdleTotals, revisit};
use crate::gather::machines::Devices;
use crate::gather::names::entry;
use crate::gather::shared_gpu::{self, ProcessOnGpu};
use crate::gather::totals::{AgentUse, Totals};
use crate::idle::Idle;

#[derive(Default)]
struct GpuTotals<'a> {
    dispatches: u64,
    /// The processes that ran kernels on it.
    users: Vec<ProcessOnGpu<'a>>,
    /// What all processes together found of its clock.
    clock: Option<ClockOffset>,
}

#[derive(Default)]
pub struct Gpus<'a> {
    pub devices: Devices,
    /// By the index of the device.
    totals: Vec<GpuTotals<'a>>,
}

/// Finds a process's lane on the GPU with a logical node. Lanes are in the order of their processes.
fn lane_of<'l>(lanes: &'l [LaneTotals], user: &ProcessOnGpu<'_>) -> Option<&'l LaneTotals> {
    let first = lanes.partition_point(|lane| lane.process < user.process);
    let mut own = (lanes[first..].iter()).take_while(|lane| lane.process == user.process);
    own.find(|lane| lane.node == user.node)
}

impl<'a> Gpus<'a> {
    /// Adds the use that a process made of one agent, if the trace defines the agent. `process` is
    /// its index in the report.
    pub fn add(
        &mut self,
        trace: &'a Trace,
        summary: &model::Summary,
        process: usize,
        used: AgentUse,
    ) -> Option<GpuUse> {
        let definitions = &summary.definitions;
        let agent = definitions.agents.get(&used.node)?;
        let gpu = self.devices.find(trace.process(), agent);
        let totals = entry(&mut self.totals, gpu);
        totals.dispatches += used.dispatches;
        if let Some(&found) = definitions.clocks.get(&used.node) {
            totals.clock = Some(totals.clock.map_or(found, |known| known.and(found)));
        }
        let idle = used.gaps.finish();
        let busy_ns = idle.busy_ns();
        if busy_ns > 0 {
            totals.users.push(ProcessOnGpu {
                trace,
                node: used.node,
                process,
                alive_until_ns: summary.as_of_ns,
                idle,
            });
        }
        Some(GpuUse {
            gpu,
            index: agent.gpu_index,
            dispatches: used.dispatches,
            busy_ns,
        })
    }

    /// Returns each GPU's idle time, with what the host was in during each of its largest gaps.
    pub fn idle_time(
        &mut self,
        lanes: &[LaneTotals],
        totals: &mut Totals,
    ) -> Vec<(IdleTotals, Vec<Inside>)> {
        // A GPU may have had only its memory used.
        (self.totals).resize_with(self.devices.all().len(), GpuTotals::default);
        let of_gpu = |gpu: &mut GpuTotals<'_>| {
            let idle = shared_gpu::idle_time(&mut gpu.users);
            let mut inside = vec![Inside::default(); idle.largest.len()];
            for user in &gpu.users {
                let lane = lane_of(lanes, user);
                let Some(lane) = lane.filter(|l| l.evidence.calls || l.evidence.ranges) else {
                    continue;
                };
                let (mut places, mut unknown) = (Vec::new(), Vec::new());
                let gaps = idle.largest.iter().enumerate();
                let own = gaps.filter(|(_, gap)| gap.after.kernel.process as usize == user.process);
                for (place, gap) in own {
                    let on_host = |ns: u64| ns.saturating_sub_signed(lane.clock_offset_ns);
                    let time = on_host(gap.start)..on_host(gap.end);
                    match lane.largest.iter().find(|(known, _)| *known == time) {
                        Some((_, known)) => inside[place] = *known,
                        None => {
                            places.push(place);
                            unknown.push((gap.after.thread, time));
                        }
                    }
                }
                if !unknown.is_empty() {
                    let ranges = &mut totals.ranges.names;
                    let found = revisit(user.trace, &unknown, &totals.api_names, ranges);
                    (places.into_iter().zip(found)).for_each(|(n, found)| inside[n] = found);
                }
            }
            (idle, inside)
        };
        self.totals.iter_mut().map(of_gpu).collect()
    }

    /// Makes the rows from what [`Gpus::idle_time`] returned.
    pub fn rows(
        &self,
        idle: &[(IdleTotals, Vec<Inside>)],
        lanes: &[LaneTotals],
        words: &Words<'_>,
    ) -> Vec<Gpu> {
        let devices = self.devices.all().iter().zip(self.devices.labels());
        let rows =
            (devices.zip(&self.totals).zip(idle)).map(|(((device, label), totals), idle)| {
                let (idle, inside) = idle;
                let lanes = totals.users.iter().filter_map(|user| lane_of(lanes, user));
                let (busy_ns, span_ns) = (idle.busy_ns(), idle.span_ns());
                Gpu {
                    label,
                    host: device.host.clone(),
                    node: device.agent.node,
                    pci: device.agent.pci_address(),
                    uuid: device.agent.uuid.clone(),
                    name: device.agent.name.clone(),
                    product: device.agent.product.clone(),
                    dispatches: totals.dispatches,
                    busy_ns,
                    span_ns,
                    busy_percent: 100.0 * (busy_ns as f64 / span_ns.max(1) as f64),
                    idle: Idle::new(idle, inside, &lanes.collect::<Vec<_>>(), words),
                    clock_offset_ns: totals.clock.map_or(0, ClockOffset::estimate_ns),
                    clock_offset_range_ns: totals.clock.map(ClockOffset::range_ns),
                    ..Gpu::default()
                }
            });
        rows.collect()
    }
}
