//! Every environment variable that the software GPU reads.

use std::ffi::OsString;
use std::ops::RangeInclusive;
use std::path::PathBuf;

use crate::clock::{Counter, Nanos, TICK};

/// How many compute units each GPU has.
pub const COMPUTE_UNITS: u32 = 16;
pub const LDS_BYTES: u32 = 64 << 10;
const MAX_GPUS: u64 = 32;

/// A chip that the software GPU can claim to be.
#[derive(Debug)]
pub struct Target {
    pub name: &'static str,
    /// The PCI device id. If the runtime knows this id, it takes the chip's type from it and
    /// ignores `version`.
    pub device_id: u32,
    pub version: u32,
    /// The chip's family, as one of libdrm's `AMDGPU_FAMILY_*` numbers.
    pub family: u32,
    pub firmware: u32,
}

impl Target {
    pub fn is_rdna(&self) -> bool {
        self.version >= 100_000
    }
}

const fn target(name: &'static str, device_id: u32, version: u32, family: u32) -> Target {
    Target {
        name,
        device_id,
        version,
        family,
        firmware: 1000,
    }
}

const FAMILY_AI: u32 = 141;
const FAMILY_NV: u32 = 143;
const FAMILY_GC_11: u32 = 145;

pub const TARGETS: [Target; 7] = [
    target("gfx90a", 0x740f, 90010, FAMILY_AI),
    target("gfx900", 0x6860, 90000, FAMILY_AI),
    target("gfx906", 0x66a1, 90006, FAMILY_AI),
    target("gfx908", 0x738c, 90008, FAMILY_AI),
    // gfx942 claims an old firmware, because with a later one the runtime reclaims scratch memory
    // asynchronously, which is not modelled.
    Target {
        firmware: 150,
        ..target("gfx942", 0x74a1, 90402, FAMILY_AI)
    },
    target("gfx1030", 0x73bf, 100_300, FAMILY_NV),
    target("gfx1100", 0x744c, 110_000, FAMILY_GC_11),
];

/// A fault that `AQLTAP_SOFTGPU_INJECT` gives to one dispatch, in its timestamps or in how it runs.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Injection {
    /// The dispatch's start timestamp equals the end timestamp of the queue's previous dispatch.
    Touch,
    /// The dispatch's start timestamp is 27 ns before the end of the queue's previous dispatch.
    Overlap,
    /// Both of the dispatch's timestamps lie between those of the queue's previous dispatch.
    Inside,
    Zero,
    Reversed,
    /// The dispatch raises a GPU memory fault instead of running.
    Fault,
    /// The dispatch stops its queue with a trap instead of running, as a failed `assert` does.
    Trap,
    /// The dispatch never ends.
    Hang,
}

const INJECTIONS: [(&str, Injection); 8] = [
    ("touch", Injection::Touch),
    ("overlap", Injection::Overlap),
    ("inside", Injection::Inside),
    ("zero", Injection::Zero),
    ("reversed", Injection::Reversed),
    ("fault", Injection::Fault),
    ("trap", Injection::Trap),
    ("hang", Injection::Hang),
];

#[derive(Debug)]
pub struct Config {
    pub gpus: u32,
    pub target: &'static Target,
    pub vram_bytes: u64,
    /// Whether the host can reach device memory.
    pub large_bar: bool,
    /// Whether the driver has the debugger interface, which reports queue errors as exceptions.
    pub exceptions: bool,
    /// Whether the GPUs have copy engines. Without them, the runtime copies memory with kernels.
    pub sdma: bool,
    pub kernel_ns: Option<Nanos>,
    /// For each GPU from the first, by how much the runtime's conversion of its stamps is later than
    /// the truth. The last value holds for any further GPUs.
    clock_offsets_ns: Vec<i64>,
    pub log: Option<PathBuf>,
    /// Whether the GPU copies each packet as soon as its header is valid, and checks before running
    /// it that the packet has not changed.
    pub prefetch: bool,
    pub stall_file: Option<PathBuf>,
    /// The faults to inject, each with the number of the program's dispatch that gets it, counted
    /// from 0.
    pub injections: Vec<(u64, Injection)>,
}

impl Config {
    pub fn from_environment() -> Result<Self, String> {
        Self::parse(&|name| std::env::var_os(name))
    }

    pub fn parse(lookup: &dyn Fn(&str) -> Option<OsString>) -> Result<Self, String> {
        let variables = Variables(lookup);
        let switch = |name, default| {
            Ok::<_, String>(variables.number(name, 0..=1)?.map_or(default, |n| n == 1))
        };
        let log = variables.path("LOG");
        Ok(Self {
            gpus: variables.number("GPUS", 1..=MAX_GPUS)?.unwrap_or(1) as u32,
            target: variables.target()?,
            vram_bytes: variables
                .number("VRAM_MIB", 16..=1 << 20)?
                .unwrap_or(16 << 10)
                << 20,
            large_bar: switch("LARGE_BAR", true)?,
            exceptions: switch("EXCEPTIONS", true)?,
            sdma: switch("SDMA", false)?,
            kernel_ns: variables.number("KERNEL_NS", 0..=1 << 50)?,
            clock_offsets_ns: variables.clock_offsets()?,
            prefetch: switch("PREFETCH", log.is_some())?,
            log,
            stall_file: variables.path("STALL_FILE"),
            injections: variables.injections()?,
        })
    }

    /// A GPU's timestamp counter. It runs at 1 GHz if an overlap is injected, since the usual tick
    /// of 10 ns cannot express that overlap of 27 ns.
    pub fn counter(&self, gpu: u32) -> Counter {
        let fine = self.injections.iter().any(|i| i.1 == Injection::Overlap);
        Counter::new(gpu, if fine { 1 } else { TICK })
    }

    /// What the driver says that a GPU's counter reads at the system time `now`. A driver that reads
    /// the counter too early makes every stamp seem that much later.
    pub fn reported_ticks(&self, gpu: u32, now: Nanos) -> u64 {
        let offsets = &self.clock_offsets_ns;
        let offset = offsets.get(gpu as usize).or(offsets.last());
        let read_at = now.saturating_sub_signed(offset.copied().unwrap_or(0));
        self.counter(gpu).at(read_at)
    }
}

struct Variables<'a>(&'a dyn Fn(&str) -> Option<OsString>);

impl Variables<'_> {
    fn get(&self, name: &str) -> Option<OsString> {
        self.0(&format!("AQLTAP_SOFTGPU_{name}")).filter(|value| !value.is_empty())
    }

    fn text(&self, name: &str) -> Option<String> {
        Some(self.get(name)?.to_string_lossy().into_owned())
    }

    fn path(&self, name: &str) -> Option<PathBuf> {
        let path = PathBuf::from(self.get(name)?);
        Some(std::path::absolute(&path).unwrap_or(path))
    }

    fn number(&self, name: &str, range: RangeInclusive<u64>) -> Result<Option<u64>, String> {
        let Some(text) = self.text(name) else {
            return Ok(None);
        };
        match text.parse() {
            Ok(number) if range.contains(&number) => Ok(Some(number)),
            _ => Err(format!(
                "AQLTAP_SOFTGPU_{name} is {text:?}; it takes a whole number from {} to {}",
                range.start(),
                range.end()
            )),
        }
    }

    fn target(&self) -> Result<&'static Target, String> {
        let Some(name) = self.text("TARGET") else {
            return Ok(&TARGETS[0]);
        };
        TARGETS.iter().find(|t| t.name == name).ok_or_else(|| {
            let known = TARGETS.map(|t| t.name).join(", ");
            format!("AQLTAP_SOFTGPU_TARGET is {name:?}; it takes one of {known}")
        })
    }

    fn clock_offsets(&self) -> Result<Vec<i64>, String> {
        /// The runtime converts a stamp wrongly if it lies more than 62 ms in the future.
        const MOST: i64 = 50_000_000;
        let text = self.text("CLOCK_OFFSET_NS").unwrap_or_default();
        let parse = |item: &str| {
            let offset = item.trim().parse().ok();
            offset
                .filter(|ns| (-MOST..=MOST).contains(ns))
                .ok_or_else(|| {
                    format!(
                        "AQLTAP_SOFTGPU_CLOCK_OFFSET_NS holds {item:?}; \
                     each item is a whole number from -{MOST} to {MOST}"
                    )
                })
        };
        text.split_terminator(',').map(parse).collect()
    }

    fn injections(&self) -> Result<Vec<(u64, Injection)>, String> {
        let parse = |item: &str| {
            let (name, ordinal) = item.trim().split_once('@')?;
            let (_, injection) = INJECTIONS.iter().find(|known| known.0 == name)?;
            Some((ordinal.parse().ok()?, *injection))
        };
        let text = self.text("INJECT").unwrap_or_default();
        text.split_terminator(',')
            .map(|item| {
                parse(item).ok_or_else(|| {
                    let known = INJECTIONS.map(|i| i.0).join(", ");
                    format!(
                        "AQLTAP_SOFTGPU_INJECT holds {item:?}; each item is WHAT@N, \
                         where WHAT is one of {known} and N counts dispatches from 0"
                    )
                })
            })
            .collect()
    }
}

#[cfg(test)]
impl Config {
    /// The configuration that these environment variables give. Their names lack the
    /// `AQLTAP_SOFTGPU_` prefix.
    pub fn with(variables: &[(&str, &str)]) -> Result<Self, String> {
        Self::parse(&|name| {
            let name = name.strip_prefix("AQLTAP_SOFTGPU_")?;
            Some(variables.iter().find(|v| v.0 == name)?.1.into())
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_bad_value_is_refused_by_the_name_of_its_variable() {
        for (name, value) in [
            ("GPUS", "0"),
            ("GPUS", "33"),
            ("TARGET", "gfx1"),
            ("KERNEL_NS", "1ms"),
            ("LARGE_BAR", "yes"),
            ("CLOCK_OFFSET_NS", "10,2us"),
            ("CLOCK_OFFSET_NS", "-50000001"),
            ("INJECT", "zero@1,explode@2"),
            ("INJECT", "zero"),
        ] {
            let error = Config::with(&[(name, value)]).unwrap_err();
            assert!(
                error.starts_with(&format!("AQLTAP_SOFTGPU_{name} ")),
                "{error}"
            );
        }
    }

    #[test]
    fn prefetching_follows_the_log_unless_set() {
        let prefetch = |variables| Config::with(variables).unwrap().prefetch;
        assert!(!prefetch(&[("LOG", "")]));
        assert!(prefetch(&[("LOG", "x")]));
        assert!(!prefetch(&[("LOG", "x"), ("PREFETCH", "0")]));
    }
}
