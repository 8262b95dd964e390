//! Turns the indices that were gathered into the names that a user knows.

use std::path::{Path, PathBuf};

use aqltap_trace::model::Definitions;
use aqltap_trace::read::{Trace, TraceSet};
use rustc_hash::FxHashMap;

use crate::gather::families::Label;
use crate::gather::flow::{LaneTotals, Place, Role};
use crate::gather::idle::KernelId;
use crate::gather::machines::{Clocks, machine};
use crate::gather::names::{truncate, unknown_kernel};
use crate::gather::totals::Totals;
use crate::text::shorten;

/// The most characters that a name takes in a sentence.
const NAME_WIDTH: usize = 60;

/// What one process's numbers stand for.
pub struct ProcessWords<'a> {
    pub trace: &'a Trace,
    /// The index of each kernel's name, by the kernel's id.
    pub kernels: FxHashMap<u32, usize>,
    /// The caller of each stack that some time was lost to, by the stack's id.
    pub callers: FxHashMap<u32, Option<String>>,
}

impl ProcessWords<'_> {
    /// Looks up the callers that a lane refers to, while the process's definitions are at hand.
    pub fn learn_callers(&mut self, definitions: &Definitions, lane: &LaneTotals) {
        let in_steps = lane.steps.iter().flat_map(|steps| steps.waste.rows());
        let places = in_steps.chain(lane.waste.rows()).map(|(p, _)| p.stack);
        let waits = lane.host_time.by_stack.rows().iter().map(|&(id, _)| id);
        for stack in places.chain(waits).filter(|&stack| stack != 0) {
            let caller = || Some(definitions.stacks.caller(stack)?.to_string());
            self.callers.entry(stack).or_insert_with(caller);
        }
    }
}

pub struct Words<'a> {
    totals: &'a Totals,
    processes: &'a [ProcessWords<'a>],
    functions: Vec<&'a str>,
    clocks: Clocks,
}

impl<'a> Words<'a> {
    pub fn new(totals: &'a Totals, processes: &'a [ProcessWords<'a>], clocks: Clocks) -> Self {
        let mut functions = vec![""; totals.api_names.len()];
        (totals.api_names.iter()).for_each(|(name, &index)| functions[index] = name);
        Self {
            totals,
            processes,
            functions,
            clocks,
        }
    }

    pub fn kernel(&self, index: u32) -> &'a str {
        &self.totals.names.all()[index as usize].shown
    }

    /// A kernel's name in a form that suits a sentence.
    pub fn brief_kernel(&self, index: u32) -> String {
        let name = &self.totals.names.all()[index as usize];
        let brief = match &name.symbol {
            Some(symbol) if name.shown.len() > NAME_WIDTH => truncate(&name.shown, symbol),
            _ => &name.shown,
        };
        shorten(brief, NAME_WIDTH).into_owned()
    }

    pub fn role(&self, kernel: u32) -> Role {
        self.totals.roles[kernel as usize]
    }

    /// The index of the name of the kernel that a grid belongs to.
    pub fn kernel_of_grid(&self, grid: u32) -> u32 {
        self.totals.flow.grids.all[grid as usize].kernel as u32
    }

    pub fn kernel_with_id(&self, id: KernelId) -> String {
        match self.processes[id.process as usize].kernels.get(&id.kernel) {
            Some(&index) => self.kernel(index as u32).to_owned(),
            None => unknown_kernel(id.kernel),
        }
    }

    pub fn function(&self, index: u32) -> &'a str {
        self.functions[index as usize]
    }

    /// The text of a range.
    pub fn text(&self, index: u32) -> &'a str {
        &self.totals.ranges.names.names()[index as usize]
    }

    /// The name of a range, or of its family if that is numbered.
    pub fn range(&self, label: Label) -> Option<String> {
        self.totals.ranges.families.name(label)
    }

    /// The same in quotes, in a form that suits a sentence.
    pub fn quoted_range(&self, label: Label) -> Option<String> {
        self.range(label).map(|name| quoted(&name))
    }

    pub fn caller(&self, process: usize, stack: u32) -> Option<String> {
        self.processes[process].callers.get(&stack)?.clone()
    }

    /// Says what the host was in at a place, as in `in hipMalloc in range "load"`.
    pub fn inside(&self, place: Place) -> Option<String> {
        let call = place.call.map(|call| format!("in {}", self.function(call)));
        let range = (self.quoted_range(place.range)).map(|range| format!("in range {range}"));
        let parts: Vec<_> = call.into_iter().chain(range).collect();
        (!parts.is_empty()).then(|| parts.join(" "))
    }

    /// Converts one of a process's times to the time since the first trace began.
    pub fn since_start(&self, process: usize, ns: u64) -> u64 {
        self.clocks
            .since_start(self.processes[process].trace.process(), ns)
    }

    /// Whether these processes all ran on one machine.
    pub fn share_a_clock(&self, processes: impl Iterator<Item = usize>) -> bool {
        let machines =
            Vec::from_iter(processes.map(|it| machine(self.processes[it].trace.process())));
        machines.windows(2).all(|pair| pair[0] == pair[1])
    }

    /// The words that give these traces, and their window, to another command.
    pub fn path(&self) -> String {
        let mut words = self.folder();
        if let Some(window) = self.processes.first().and_then(|it| it.trace.window()) {
            for (option, ns) in [("--from", *window.start()), ("--to", *window.end())] {
                if !matches!(ns, 0 | u64::MAX) {
                    words += &format!(" {option} {}s", self.since_start(0, ns) as f64 / 1e9);
                }
            }
        }
        words
    }

    /// The path of these traces, as one word for a shell.
    fn folder(&self) -> String {
        let files: Vec<_> = self.processes.iter().map(|p| p.trace.path()).collect();
        let mut folders = files
            .first()
            .into_iter()
            .flat_map(|f| f.ancestors().skip(1));
        let folder = folders.find(|folder| files.iter().all(|file| file.starts_with(folder)));
        let folder = folder.filter(|folder| !folder.as_os_str().is_empty());
        let folder = folder.unwrap_or(Path::new("."));
        let path: PathBuf = match files[..] {
            [only] if TraceSet::directly_in(folder).traces.len() != 1 => only.into(),
            _ => folder.into(),
        };
        let path = path.to_string_lossy();
        let is_plain = |c: char| c.is_alphanumeric() || "/._-+,:@%=".contains(c);
        let dot = if path.starts_with('-') { "./" } else { "" };
        match path.chars().all(is_plain) {
            true => format!("{dot}{path}"),
            false => format!("'{dot}{}'", path.replace('\'', r"'\''")),
        }
    }
}

/// A user's text in quotes, in a form that suits a sentence.
pub fn quoted(text: &str) -> String {
    format!("\"{}\"", shorten(text, NAME_WIDTH))
}
