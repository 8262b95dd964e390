//! Parses log files. `write.rs` has the format.

use std::path::Path;
use std::str::{FromStr, Split};
use std::{fs, io};

use super::{Change, EXTENSION, Kind, Packet, Process, Queue, Transfer};
use crate::packet::{Raw, Type};

/// Reads every log in `dir`, ordered by process id. A folder that does not exist holds none.
///
/// A log may still be growing, or may have been cut short: a last line with no end is ignored.
///
/// # Errors
/// If a file cannot be read, or holds a line that the software GPU does not write.
pub fn read_dir(dir: impl AsRef<Path>) -> io::Result<Vec<Process>> {
    let entries = match fs::read_dir(dir) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(Vec::new()),
        entries => entries?,
    };
    let mut paths = entries
        .map(|entry| Ok(entry?.path()))
        .collect::<io::Result<Vec<_>>>()?;
    paths.retain(|path| path.extension().is_some_and(|e| e == EXTENSION));
    paths.sort();
    let mut processes = Vec::new();
    for path in paths {
        let process = parse(&fs::read(&path)?).map_err(|line| {
            let message = format!("{}:{line}: not a software GPU record", path.display());
            io::Error::new(io::ErrorKind::InvalidData, message)
        })?;
        processes.extend(process);
    }
    processes.sort_by_key(|process| process.pid);
    Ok(processes)
}

/// Parses one log file. Returns `None` if the log has no whole line yet. An error holds the number
/// of the first line that is no valid record.
pub(super) fn parse(bytes: &[u8]) -> Result<Option<Process>, usize> {
    let Some(end) = bytes.iter().rposition(|&byte| byte == b'\n') else {
        return Ok(None);
    };
    let mut process = Process::default();
    for (number, line) in String::from_utf8_lossy(&bytes[..end])
        .split('\n')
        .enumerate()
    {
        apply(&mut process, Fields(line.split('\t'))).ok_or(number + 1)?;
    }
    process.packets.sort_by_key(|p| (p.queue, p.index));
    for packets in process.packets.chunk_by(|a, b| a.queue == b.queue) {
        let runtimes = |p: &Packet| p.kind == Kind::Other || p.name.starts_with('<');
        process.queues[packets[0].queue as usize].internal = packets.iter().any(runtimes)
            && (packets.iter()).all(|p| p.kind != Kind::Dispatch || runtimes(p));
    }
    Ok(Some(process))
}

struct Fields<'a>(Split<'a, char>);

impl Fields<'_> {
    fn number<T: FromStr>(&mut self) -> Option<T> {
        self.0.next()?.parse().ok()
    }
}

fn apply(process: &mut Process, mut fields: Fields<'_>) -> Option<()> {
    let record = fields.0.next()?;
    let id: u32 = fields.number()?;
    if record == "process" {
        process.pid = id;
        return Some(());
    }
    if record == "transfer" {
        process.transfers.push(Transfer {
            gpu: id,
            bytes: fields.number()?,
            start_ns: fields.number()?,
            end_ns: fields.number()?,
        });
        return Some(());
    }
    if record == "queue" && id as usize == process.queues.len() {
        process.queues.push(Queue {
            id,
            gpu: fields.number()?,
            slots: fields.number()?,
            ..Queue::default()
        });
        return Some(());
    }
    let queue = process.queues.get_mut(id as usize)?;
    match record {
        "priority" => {
            let (from_index, value) = (fields.number()?, fields.number()?);
            queue.priority = value;
            queue.priorities.push(Change { from_index, value });
        }
        "cu_mask" => {
            let from_index = fields.number()?;
            let words = fields.0.map(|word| u32::from_str_radix(word, 16).ok());
            queue.cu_mask = words.collect::<Option<_>>()?;
            let value = queue.cu_mask.clone();
            queue.cu_masks.push(Change { from_index, value });
        }
        "cooperative" => queue.cooperative = true,
        "destroyed" => queue.destroyed = true,
        "scratch" => queue.scratch_requests += 1,
        "assumed_ring" => queue.assumed_rings += 1,
        "error" => queue.error = Some(fields.number()?),
        "fault" => queue.faulted_kernel = Some(unescape(fields.0.next()?)),
        "packet" => {
            let packet = packet(queue, process.packets.len() as u64, fields)?;
            process.packets.push(packet);
        }
        _ => return None,
    }
    Some(())
}

fn packet(queue: &Queue, sequence: u64, mut fields: Fields<'_>) -> Option<Packet> {
    let (index, start_ns, end_ns) = (fields.number()?, fields.number()?, fields.number()?);
    let mut raw = Raw::default();
    for word in &mut raw.0 {
        *word = u64::from_str_radix(fields.0.next()?, 16).ok()?;
    }
    let mut packet = Packet {
        queue: queue.id,
        gpu: queue.gpu,
        index,
        sequence,
        kind: match raw.packet_type() {
            Type::Dispatch | Type::ClusterDispatch => Kind::Dispatch,
            Type::BarrierAnd => Kind::BarrierAnd,
            Type::BarrierOr => Kind::BarrierOr,
            Type::BarrierValue => Kind::BarrierValue,
            _ => Kind::Other,
        },
        header: raw.header(),
        name: unescape(fields.0.next()?),
        dependencies: raw.dependencies().collect(),
        completion_signal: raw.completion_signal(),
        start_ns,
        end_ns,
        words: raw.0,
        ..Packet::default()
    };
    if packet.kind == Kind::Dispatch {
        packet.kernel_object = raw.kernel_object();
        packet.grid = raw.grid();
        packet.workgroup = raw.workgroup();
        packet.private_segment_size = raw.private_segment_size();
        packet.group_segment_size = raw.group_segment_size();
    }
    Some(packet)
}

fn unescape(text: &str) -> String {
    let mut plain = String::with_capacity(text.len());
    let mut characters = text.chars();
    while let Some(character) = characters.next() {
        plain.push(match character {
            '\\' => match characters.next() {
                Some('n') => '\n',
                Some('t') => '\t',
                _ => '\\',
            },
            other => other,
        });
    }
    plain
}
