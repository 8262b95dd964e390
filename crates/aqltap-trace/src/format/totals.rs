//! The bytes of a process's totals, as a waypoint holds them.

use super::bytes::{ByteReader, ByteWriter, MAX_UINT};
use super::tool_use::{decode_use, encode_use, room_for_use};
use crate::totals::busy::{Busy, Gap, MOST_GAPS};
use crate::totals::{DURATION_BOUNDS_NS, GpuTotals, KERNEL_BYTES, KernelTotals, Totals};

/// The most numbers of one GPU's.
const GPU_FIELDS: usize = 16 + DURATION_BOUNDS_NS.len() + 5 * MOST_GAPS;

pub fn max_len(totals: &Totals) -> usize {
    let kernels = totals.kernels.iter().chain([&totals.other]);
    let kernels = kernels.map(|it| KERNEL_BYTES + it.name.len() + room_for_use(&it.tool_use));
    kernels.sum::<usize>() + (2 + totals.gpus.len() * GPU_FIELDS) * MAX_UINT
}

fn numbers(out: &mut ByteWriter<'_>, numbers: &[u64]) {
    numbers.iter().for_each(|&number| out.uint(number));
}

pub fn encode(totals: &Totals, out: &mut ByteWriter<'_>) {
    out.uint(totals.kernels.len() as u64 + 1);
    for it in totals.kernels.iter().chain([&totals.other]) {
        out.string(&it.name);
        encode_use(&it.tool_use, out);
        numbers(out, &[it.calls, it.without_times, it.total_ns, it.first_ns]);
    }
    out.uint(totals.gpus.len() as u64);
    for (&agent, gpu) in &totals.gpus {
        let busy = &gpu.busy;
        numbers(out, &[agent.into(), gpu.calls, gpu.total_ns]);
        numbers(out, &gpu.durations);
        numbers(out, &[busy.first, busy.until]);
        out.delta(busy.least_wait_ns as u64, 0);
        out.uint(busy.busy_ns);
        numbers(out, &busy.idle_ns);
        numbers(out, &busy.most_idle_ns);
        out.uint(busy.gaps.len() as u64);
        let mut end = 0;
        for gap in &busy.gaps {
            numbers(out, &[gap.start - end, gap.end - gap.start]);
            numbers(out, &gap.idle_ns);
            end = gap.end;
        }
    }
}

pub fn decode(input: &mut ByteReader<'_>) -> Option<Totals> {
    let mut kernels = input.list(|i| KernelTotals {
        name: i.text(),
        tool_use: decode_use(i),
        calls: i.uint(),
        without_times: i.uint(),
        total_ns: i.uint(),
        first_ns: i.uint(),
    });
    let other = kernels.pop()?;
    let gpus = input.list(|i| {
        let agent = i.u32();
        let gpu = GpuTotals {
            calls: i.uint(),
            total_ns: i.uint(),
            durations: std::array::from_fn(|_| i.uint()),
            busy: decode_busy(i)?,
        };
        Some((agent, gpu))
    });
    input.checked(Totals {
        kernels,
        other,
        gpus: gpus.into_iter().collect::<Option<_>>()?,
    })
}

fn decode_busy(i: &mut ByteReader<'_>) -> Option<Busy> {
    let mut end = 0u64;
    let busy = Busy {
        first: i.uint(),
        until: i.uint(),
        least_wait_ns: i.delta(0) as i64,
        busy_ns: i.uint(),
        idle_ns: std::array::from_fn(|_| i.uint()),
        most_idle_ns: std::array::from_fn(|_| i.uint()),
        gaps: i.list(|i| {
            let start = end.saturating_add(i.uint());
            end = start.saturating_add(i.uint());
            Gap {
                start,
                end,
                idle_ns: std::array::from_fn(|_| i.uint()),
            }
        }),
    };
    (busy.gaps.len() < MOST_GAPS && end <= busy.until).then_some(busy)
}
