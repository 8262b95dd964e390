//! Call stacks: what a process stores of them, and the frames that users see.

mod owner;

use std::collections::BTreeMap;
use std::fmt;
use std::fs::Metadata;
use std::path::PathBuf;
use std::time::UNIX_EPOCH;

pub use owner::Owner;

/// A program or a shared library.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Binary {
    /// Where its file was.
    pub path: PathBuf,
    /// Its GNU build id, which is empty if it was linked without one.
    pub build_id: Vec<u8>,
    /// The file's size. With `modified_ns`, it identifies a file that has no build id.
    pub size: u64,
    /// When the file was last written, in nanoseconds since 1970.
    pub modified_ns: u64,
    /// It is the process's executable, and no library.
    pub is_program: bool,
    /// The Python interpreter is linked into it.
    pub has_python: bool,
}

impl Binary {
    /// The `size` and `modified_ns` of a file.
    pub fn version_of(file: &Metadata) -> (u64, u64) {
        let modified = file.modified().ok();
        let age = modified.and_then(|modified| modified.duration_since(UNIX_EPOCH).ok());
        (file.len(), age.map_or(0, |age| age.as_nanos() as u64))
    }
}

/// Code that a frame can be in.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Source {
    /// Machine code.
    Binary(Binary),
    /// A function that an interpreter runs.
    Function {
        /// Its name.
        name: String,
        /// The file that defines it.
        file: String,
    },
}

/// A frame as it is stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Place {
    /// The id of its [`Source`].
    pub source: u32,
    /// In a binary, an address within the call instruction, as the file counts addresses. In an
    /// interpreted function, the line.
    pub at: u64,
}

/// One stack, as it is stored.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Stack {
    /// The frames of a thread, innermost first.
    Frames(Vec<Place>),
    /// Work that a graph has launched again.
    Replay {
        /// The id of the stack that put it in the graph.
        captured: u32,
        /// The id of the stack that launched the graph.
        launched: u32,
        /// The text of the innermost range around the capture. It is empty if there was none.
        range: String,
    },
}

/// What a binary's symbols and debug information say of an address.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct Symbol {
    pub function: String,
    pub file: String,
    pub line: u32,
}

/// One function in a stack. A function that was inlined has a frame of its own.
///
/// It prints as `FUNCTION (FILE:LINE)`. Without debug information that becomes
/// `FUNCTION (LIBRARY+0xOFFSET)`, and without symbols `LIBRARY+0xOFFSET`.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub struct Frame {
    /// The function's name, without its parameters. It is empty if it is not known.
    pub function: String,
    /// The source file. It is empty if it is not known.
    pub file: String,
    /// The line that made the call, or 0.
    pub line: u32,
    /// The path of the program or library. It is empty for an interpreted function.
    pub binary: String,
    /// An address within the call instruction, as `binary` counts addresses.
    pub offset: u64,
    /// Whose code it is.
    pub owner: Owner,
}

impl fmt::Display for Frame {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let place = match self.file.is_empty() {
            true => format!("{}+{:#x}", file_name(&self.binary), self.offset),
            false => format!("{}:{}", self.file, self.line),
        };
        match self.function.as_str() {
            "" => f.write_str(&place),
            function => write!(f, "{function} ({place})"),
        }
    }
}

fn file_name(path: &str) -> &str {
    path.rsplit_once('/').map_or(path, |(_, name)| name)
}

/// The frame that a launch, a copy or an allocation is put down to.
///
/// It is the innermost frame of the user's own code. A stack with no such frame, as that of a
/// framework's worker thread, has its innermost frame outside ROCm, which prints with a mark.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Caller(pub Frame);

impl Caller {
    /// What follows a frame that is not the user's own.
    pub const MARK: &str = " [no user frame]";
}

impl fmt::Display for Caller {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.0.owner {
            Owner::User => self.0.fmt(f),
            _ => write!(f, "{}{}", self.0, Self::MARK),
        }
    }
}

/// The stacks of one process. Ids start at 1, and records have 0 for no stack.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Stacks {
    pub(crate) sources: BTreeMap<u32, Source>,
    pub(crate) stacks: BTreeMap<u32, Stack>,
    /// The functions at each address, innermost first. The list is empty if the binary has no
    /// symbol there.
    pub(crate) symbols: BTreeMap<Place, Vec<Symbol>>,
    /// The addresses whose symbols the trace does not hold, and that the reader has yet to look up.
    pub(crate) unresolved: Vec<Place>,
    /// The folder `lib` of the Python installation that the process ran.
    pub(crate) python_libraries: Option<PathBuf>,
}

impl Stacks {
    /// Whether the process recorded no stack.
    pub fn is_empty(&self) -> bool {
        self.stacks.is_empty()
    }

    /// The id of every stack.
    pub fn ids(&self) -> impl Iterator<Item = u32> + '_ {
        self.stacks.keys().copied()
    }

    /// A stack's frames, innermost first, without those of the Python interpreter itself. For work
    /// that a graph replayed, they are those of its capture.
    pub fn frames(&self, id: u32) -> Vec<Frame> {
        self.frames_of(id).collect()
    }

    /// The frame that a stack is put down to.
    pub fn caller(&self, id: u32) -> Option<Caller> {
        let first_of = |owner| self.frames_of(id).find(|frame| frame.owner == owner);
        let frame = first_of(Owner::User).or_else(|| first_of(Owner::Package));
        frame.or_else(|| self.frames_of(id).next()).map(Caller)
    }

    /// For work that a graph replayed, the id of the stack that launched the graph.
    pub fn replayed_by(&self, id: u32) -> Option<u32> {
        match self.stacks.get(&id)? {
            Stack::Replay { launched, .. } => Some(*launched),
            Stack::Frames(_) => None,
        }
    }

    /// For work that a graph replayed, the text of the innermost range in which it was captured.
    pub fn captured_in(&self, id: u32) -> Option<&str> {
        match self.stacks.get(&id)? {
            Stack::Replay { range, .. } if !range.is_empty() => Some(range),
            _ => None,
        }
    }

    fn places(&self, id: u32) -> &[Place] {
        let stack = match self.stacks.get(&id) {
            Some(Stack::Replay { captured, .. }) => self.stacks.get(captured),
            stack => stack,
        };
        match stack {
            Some(Stack::Frames(places)) => places,
            _ => &[],
        }
    }

    fn frames_of(&self, id: u32) -> impl Iterator<Item = Frame> {
        (self.places(id).iter()).flat_map(|place| self.frames_at(*place))
    }

    fn frames_at(&self, place: Place) -> Vec<Frame> {
        let owned = |mut frame: Frame, is_program| {
            frame.owner = Owner::of(&frame, is_program, self.python_libraries.as_deref());
            frame
        };
        match self.sources.get(&place.source) {
            Some(Source::Function { name, file }) => {
                let frame = Frame {
                    function: name.clone(),
                    file: file.clone(),
                    line: place.at as u32,
                    ..Frame::default()
                };
                vec![owned(frame, false)]
            }
            Some(Source::Binary(binary)) if !owner::is_python(&binary.path) => {
                let unknown = [Symbol::default()];
                let symbols = self.symbols.get(&place).filter(|found| !found.is_empty());
                let frame = |symbol: &Symbol| Frame {
                    function: symbol.function.clone(),
                    file: symbol.file.clone(),
                    line: symbol.line,
                    binary: binary.path.to_string_lossy().into_owned(),
                    offset: place.at,
                    owner: Owner::User,
                };
                (symbols.map_or(&unknown[..], Vec::as_slice).iter())
                    .filter(|symbol| !(binary.has_python && owner::may_be_pythons(symbol)))
                    .map(|symbol| owned(frame(symbol), binary.is_program))
                    .collect()
            }
            _ => Vec::new(),
        }
    }

    /// Defines the source that has this id.
    pub fn add_source(&mut self, id: u32, source: Source) {
        if let Source::Binary(binary) = &source
            && owner::is_python(&binary.path)
        {
            let installation = binary.path.ancestors().nth(2);
            self.python_libraries = installation.map(|folder| folder.join("lib"));
        }
        self.sources.insert(id, source);
    }

    /// Defines the stack that has this id.
    pub fn add_stack(&mut self, id: u32, stack: Stack) {
        if let Stack::Frames(places) = &stack {
            self.unresolved.extend(places);
        }
        self.stacks.insert(id, stack);
    }
}
