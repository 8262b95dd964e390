//! The names that reports give to kernels, API functions and copies. A kernel has one name and one
//! index over all processes, although each process has its own id for it.

use std::collections::HashMap;

use aqltap_trace::model::{Call, Definitions, Direction, Dispatch, Flags, ToolUse};
use aqltap_trace::names::{decode, demangle};
use aqltap_trace::totals::KernelTotals;
use rustc_hash::FxHashMap;

use super::ranges::RangeNames;

/// The name of the kernels for whose totals a trace with a size limit had no room.
const OTHER_KERNELS: &str = "(other kernels)";

/// How kernels are named.
#[derive(Clone, Copy, Debug, Default)]
pub struct Naming {
    /// Leave symbols mangled.
    pub mangled: bool,
    /// Keep only the bare function name. Kernels that then look alike are still counted apart.
    pub truncated: bool,
    /// Name a dispatch after the innermost marker range around its launch, if there is one.
    pub after_range: bool,
}

impl Naming {
    pub(crate) fn of_symbol(self, symbol: &[u8]) -> String {
        self.shown(&decode(symbol), &demangle(symbol)).to_owned()
    }

    pub(crate) fn of_totals(self, totals: &KernelTotals) -> String {
        match totals.name.as_bytes() {
            [] => OTHER_KERNELS.into(),
            symbol => self.of_symbol(symbol) + &self.of_use(&totals.tool_use),
        }
    }

    /// What follows the name of a kernel that a tool ran, to keep it apart from the program's.
    pub(crate) fn of_use(self, tool_use: &Option<ToolUse>) -> String {
        match tool_use {
            None => String::new(),
            Some(ToolUse::Injected) => " [injected by a tool]".into(),
            Some(ToolUse::InPlaceOf(theirs)) => {
                format!(" [in place of {}]", self.of_symbol(theirs))
            }
            Some(_) => " [changed by a tool]".into(),
        }
    }

    /// What to show for a kernel with this symbol.
    pub(crate) fn shown<'a>(self, symbol: &'a str, demangled: &'a str) -> &'a str {
        match self {
            Self {
                truncated: true, ..
            } => truncate(demangled, symbol),
            Self { mangled: true, .. } => symbol,
            _ => demangled,
        }
    }
}

/// One kernel's name.
#[derive(Clone, Debug)]
pub struct Name {
    /// The name's index in [`KernelNames::all`], which tables of per-kernel figures also use.
    pub index: usize,
    /// The name in the form that the user asked for.
    pub shown: String,
    /// The kernel's mangled symbol. It is `None` if the dispatch is named after a marker range.
    pub symbol: Option<String>,
}

/// The names of the kernels in all the traces that have been read so far.
#[derive(Default)]
pub struct KernelNames {
    naming: Naming,
    all: Vec<Name>,
    by_symbol: HashMap<(Vec<u8>, Option<ToolUse>), usize>,
    by_range: FxHashMap<usize, usize>,
    /// The index of each kernel's name, by the kernel's id in the process that is being read.
    by_kernel: FxHashMap<u32, usize>,
}

impl KernelNames {
    /// Returns an empty table that names kernels as `naming` says.
    pub fn new(naming: Naming) -> Self {
        Self {
            naming,
            ..Self::default()
        }
    }

    /// Forgets the kernel ids of the previous process, since the next one uses the same numbers for
    /// other kernels.
    pub fn next_process(&mut self) {
        self.by_kernel.clear();
    }

    /// The name of a dispatch of the current process.
    #[inline]
    pub fn of(&mut self, definitions: &Definitions, ranges: &RangeNames, d: &Dispatch) -> &Name {
        if self.naming.after_range
            && !d.flags.intersects(Flags::INJECTED | Flags::REPLACED)
            && let Some((range, text)) = ranges.of_launch(d)
        {
            let add = || push(&mut self.all, text.to_owned(), None);
            let index = *self.by_range.entry(range).or_insert_with(add);
            return &self.all[index];
        }
        self.of_kernel(definitions, d.kernel)
    }

    /// The name of a kernel of the current process.
    #[inline]
    pub fn of_kernel(&mut self, definitions: &Definitions, kernel: u32) -> &Name {
        let index = match self.by_kernel.get(&kernel) {
            Some(&index) => index,
            None => self.learn(definitions, kernel),
        };
        &self.all[index]
    }

    #[cold]
    fn learn(&mut self, definitions: &Definitions, kernel: u32) -> usize {
        let key = match definitions.kernels.get(&kernel) {
            Some(known) => (known.name.clone(), known.tool_use.clone()),
            None => (unknown_kernel(kernel).into_bytes(), None),
        };
        let index = self.find(key);
        self.by_kernel.insert(kernel, index);
        index
    }

    /// The index of the name of the kernel that these totals are of.
    pub fn of_totals(&mut self, totals: &KernelTotals) -> usize {
        let name = Some(&*totals.name).filter(|name| !name.is_empty());
        self.find((
            name.unwrap_or(OTHER_KERNELS).into(),
            totals.tool_use.clone(),
        ))
    }

    fn find(&mut self, key: (Vec<u8>, Option<ToolUse>)) -> usize {
        let known = self.by_symbol.entry(key);
        *known.or_insert_with_key(|(symbol, tool_use)| {
            let shown = self.naming.of_symbol(symbol) + &self.naming.of_use(tool_use);
            push(&mut self.all, shown, Some(decode(symbol).into_owned()))
        })
    }

    /// All the names, in the order of their [`Name::index`].
    pub fn all(&self) -> &[Name] {
        &self.all
    }
}

fn push(all: &mut Vec<Name>, shown: String, symbol: Option<String>) -> usize {
    let index = all.len();
    all.push(Name {
        index,
        shown,
        symbol,
    });
    index
}

/// The bare function name in `demangled`: no result type, scope, template arguments or parameters.
pub fn truncate<'a>(demangled: &'a str, symbol: &str) -> &'a str {
    if demangled == symbol {
        return demangled;
    }
    let mut name = demangled.trim_end_matches(" const");
    while let Some(shorter) = without_last_group(name.trim_end()) {
        name = shorter.trim_end_matches(" const");
    }
    let bare = name.trim_end().rsplit([' ', ':']).next();
    bare.filter(|bare| !bare.is_empty()).unwrap_or(demangled)
}

/// Removes a final `(…)`, `<…>` or `[…]` from a name. Returns `None` if the name does not end in
/// one.
fn without_last_group(name: &str) -> Option<&str> {
    let close = name.bytes().last()?;
    let open = match close {
        b')' => b'(',
        b'>' => b'<',
        b']' => b'[',
        _ => return None,
    };
    let mut depth = 0;
    let start = name.bytes().rposition(|byte| {
        depth += i32::from(byte == close) - i32::from(byte == open);
        depth == 0
    })?;
    Some(&name[..start])
}

/// The name for a kernel whose definition is missing from a damaged trace.
pub fn unknown_kernel(id: u32) -> String {
    format!("unknown kernel {id}")
}

/// The name of the function that a call was made to. A damaged trace may not have it.
pub fn api_name<'a>(definitions: &'a Definitions, call: &Call<'_>) -> &'a str {
    let name = definitions.api_name(call.domain, call.api);
    name.unwrap_or("unknown function")
}

/// rocprofv3's name for a copy's direction.
pub fn direction_name(direction: Direction) -> &'static str {
    match direction {
        Direction::HostToHost => "MEMORY_COPY_HOST_TO_HOST",
        Direction::HostToDevice => "MEMORY_COPY_HOST_TO_DEVICE",
        Direction::DeviceToHost => "MEMORY_COPY_DEVICE_TO_HOST",
        Direction::DeviceToDevice => "MEMORY_COPY_DEVICE_TO_DEVICE",
        _ => "MEMORY_COPY_NONE",
    }
}

/// Returns the entry at `index` of a table, first growing the table with default entries if it is
/// too short.
#[inline]
pub fn entry<T: Default>(table: &mut Vec<T>, index: usize) -> &mut T {
    if index >= table.len() {
        table.resize_with(index + 1, T::default);
    }
    &mut table[index]
}

#[cfg(test)]
mod tests {
    use super::truncate;

    #[test]
    fn truncation_leaves_the_bare_function_name() {
        for (full, bare) in [
            ("void at::add<f<1, 2>, void (*)(int)>(float*, int)", "add"),
            ("(anonymous namespace)::k(int) [clone .jit.1]", "k"),
            ("a::b::run[abi:cxx11]() const", "run"),
        ] {
            assert_eq!(truncate(full, "_Z"), bare);
        }
        assert_eq!(truncate("plain (name)", "plain (name)"), "plain (name)");
    }
}
