//! Starts a recorder: creates its live segment and its file, and sets up its streams.

use super::buffers::{BufferPool, StreamWriter};
use super::calls::CallStreams;
use super::file::LogFile;
use super::flushes::Flushes;
use super::folder;
use super::kernel_names::KernelNames;
use super::log::LogWriter;
use super::memory::MemoryStream;
use super::packets::PacketStreams;
use super::{LogMode, Recorder};
use crate::format::checkpoint::Checkpoint;
use crate::format::event::{PreviousCopy, PreviousMarker};
use crate::format::file::{TraceFile, beginning};
use crate::format::header::{self, FileHeader};
use crate::format::stream;
use crate::launcher::{Greeting, socket::Socket};
use crate::model::Process;
use crate::os::{clock, host};
use crate::segment::{self, writer::SegmentWriter};
use crate::{fold, job};
use std::os::unix::ffi::OsStrExt;
use std::path::{self, Path, PathBuf};
use std::sync::Mutex;
use std::sync::atomic::Ordering::Relaxed;
use std::{env, io};

/// The least [`Options::max_size`]. A smaller one is raised to this.
pub const MIN_SIZE: u64 = header::MIN_SIZE;

const RUN_ID: &str = "AQLTAP_RUN_ID";
const MAX_RUN_ID_CHARS: usize = 256;

/// How to record.
#[non_exhaustive]
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// The folder for the trace. It is made if it is missing.
    pub dir: PathBuf,
    /// Keep the file within this many bytes, by overwriting its oldest records.
    pub max_size: Option<u64>,
    /// Start with capture off.
    pub paused: bool,
    /// When the log thread exists, until [`Recorder::set_log_mode`] changes that.
    pub log_mode: LogMode,
    /// The times come from a model of a GPU.
    pub modelled_times: bool,
    /// Called with each warning for the user, on the thread that is in one of the recorder's
    /// methods.
    pub warn: Option<fn(&str)>,
    /// A folder on tmpfs for the live segment, in place of `/dev/shm`.
    pub segment_dir: Option<PathBuf>,
}

impl Recorder {
    /// Creates a trace file that no other process overwrites. In [`LogMode::Continuous`] it also
    /// starts the log thread.
    ///
    /// Under a launcher it succeeds even if the file cannot be made, so that the launcher can count
    /// what is lost. With none, it first folds the segments that dead processes have left.
    pub fn start(options: Options) -> io::Result<&'static Self> {
        let launcher = env::var_os(RUN_ID).and_then(|run| Socket::connect(run.as_bytes()));
        let folder = folder::prepare(&options.dir);
        let segment_dir = options.segment_dir.as_deref();
        let mut header = FileHeader {
            id: host::random_id(),
            max_size: options.max_size.map(|size| size.max(MIN_SIZE)),
            segment_dir: path::absolute(segment_dir.unwrap_or(Path::new(segment::DEFAULT_DIR)))?,
            pid_namespace: host::pid_namespace(),
            start_ticks: host::start_ticks("self").unwrap_or(0),
            process: this_process(options.modelled_times),
        };
        header.fit_to_limit();
        let (dir, exposed) = folder
            .as_ref()
            .map_or((&options.dir, false), |(dir, exposed)| (dir, *exposed));
        let path = dir.join(header.file_name());
        let exposure = exposed.then(|| {
            format!("any user can replace the traces in {dir:?}; `chmod +t` on it prevents that")
        });
        let first = Checkpoint {
            at_ns: header.process.start_ns,
            unix_ns: header.process.start_unix_ns,
            capturing: !options.paused,
            ..Checkpoint::default()
        };
        let (bytes, layout) = beginning(&header, &first);

        if launcher.is_none() {
            fold::sweep_from_program(&header.segment_dir);
        }
        // The segment is created before the file, so that a reader that finds the file also finds
        // the segment. It names no file in a folder that was refused, so that nobody folds it there.
        let (segment, shared) = SegmentWriter::create(
            segment::path(&header.segment_dir, header.id),
            if folder.is_ok() { &path } else { Path::new("") },
            launcher.is_some(),
        )?;
        let control = segment.control();
        // Relaxed, twice: a reader learns the segment's name from the trace file, which is created
        // only after these stores.
        control.capturing.store(first.capturing.into(), Relaxed);
        control.alive_ns.store(first.at_ns, Relaxed);
        let file = folder.and_then(|_| LogFile::create(&path, &bytes));
        let greeting = Greeting {
            header,
            trace: path,
            refusal: (file.as_ref().err()).map_or_else(String::new, ToString::to_string),
        };
        let is_greeted =
            launcher.is_some_and(|socket| socket.send(&greeting.encode(), shared.as_ref()).is_ok());
        drop(shared);
        let Greeting {
            header,
            trace: path,
            refusal,
        } = greeting;
        let file = match file {
            Err(_) if is_greeted => LogFile::refused(refusal.clone()),
            file => file.inspect_err(|_| segment.unlink())?,
        };
        let pool = Box::leak(Box::new(BufferPool::new(
            segment,
            layout.capacity(),
            layout.cell_layout.is_some(),
        )));
        let recorder: &Recorder = Box::leak(Box::new(Recorder {
            control,
            pool,
            calls: CallStreams::new(pool),
            id: header.id,
            run: header.process.run.clone(),
            pid: header.process.pid,
            path,
            warn: options.warn,
            packets: Mutex::new(PacketStreams::new(pool)),
            definitions: Mutex::new(StreamWriter::new(pool, stream::DEFINITIONS)),
            kernel_names: KernelNames::of(&layout).map(Mutex::new),
            markers: Mutex::new((
                StreamWriter::new(pool, stream::MARKERS),
                PreviousMarker::default(),
            )),
            copies: Mutex::new((
                StreamWriter::new(pool, stream::COPIES),
                PreviousCopy::default(),
            )),
            memory: MemoryStream::new(pool, header.max_size),
            allocations: Mutex::default(),
            flushes: Flushes::default(),
            longest_ns: Default::default(),
        }));
        let writer = LogWriter::new(recorder, TraceFile::new(file, layout), first);
        recorder.flushes.install(writer);
        recorder.set_log_mode(options.log_mode);

        if let Err(error) = &pool.segment.path {
            let at_risk = match is_greeted && pool.segment.is_shared {
                true => "",
                false => ", and a kill, _exit or exec costs what is not yet in the file",
            };
            recorder.note(&format!(
                "{:?} could not be used ({error}), so capture cannot be switched from outside{at_risk}",
                header.segment_dir
            ));
        }
        if !refusal.is_empty() {
            recorder.warn(&format!(
                "cannot write a trace in {}: {refusal}; this process's dispatches count as lost",
                options.dir.display()
            ));
        }
        exposure.iter().for_each(|text| recorder.warn(text));
        Ok(recorder)
    }
}

fn this_process(modelled_times: bool) -> Process {
    Process {
        pid: std::process::id(),
        ppid: std::os::unix::process::parent_id(),
        host: host::name(),
        boot_id: host::boot_id(),
        rank: job::rank(),
        run: env::var(RUN_ID)
            .unwrap_or_default()
            .chars()
            .take(MAX_RUN_ID_CHARS)
            .collect(),
        command: host::command_line().unwrap_or_default(),
        start_ns: clock::boottime_ns(),
        start_unix_ns: clock::unix_ns(),
        modelled_times,
        writer: env!("CARGO_PKG_VERSION").to_owned(),
        snapshot_reason: None,
    }
}
