//! How a trace begins.

use super::lanes::Lanes;
use super::log::LogWriter;
use super::output::{self, Output};
use super::packets::Packets;
use super::pool::{Outlet, Pool};
use super::{LogMode, Recorder};
use crate::format::checkpoint::Checkpoint;
use crate::format::event::{CopyRow, MarkerRow};
use crate::format::file::{TraceFile, beginning};
use crate::format::header::{self, Header};
use crate::format::stream;
use crate::host;
use crate::model::Process;
use crate::segment::{self, owner::Segment};
use std::io;
use std::path::{self, Path, PathBuf};
use std::sync::Mutex;
use std::sync::atomic::Ordering::Relaxed;

/// The least [`Options::max_size`]. A smaller one is raised to this.
pub const MIN_SIZE: u64 = header::MIN_SIZE;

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
    /// Told what the user should know, from within `start` and `flush`.
    pub warn: Option<fn(&str)>,
    /// A folder on tmpfs for the live segment, in place of `/dev/shm`.
    pub segment_dir: Option<PathBuf>,
}

impl Recorder {
    /// Creates a trace file that no other process overwrites. In [`LogMode::Continuous`] it also
    /// starts the log thread.
    pub fn start(options: Options) -> io::Result<&'static Self> {
        let (dir, exposed) = output::prepare_folder(&options.dir)?;
        let segment_dir = options.segment_dir.as_deref();
        let header = Header {
            id: host::random_id(),
            max_size: options.max_size.map(|size| size.max(MIN_SIZE)),
            segment_dir: path::absolute(segment_dir.unwrap_or(Path::new(segment::DEFAULT_DIR)))?,
            pid_namespace: host::pid_namespace(),
            start_ticks: host::start_ticks("self").unwrap_or(0),
            process: Process {
                modelled_times: options.modelled_times,
                ..host::this_process()
            },
        };
        let path = dir.join(output::file_name(&header.process, header.id));
        let first = Checkpoint {
            at_ns: header.process.start_ns,
            unix_ns: header.process.start_unix_ns,
            capturing: !options.paused,
            ..Checkpoint::default()
        };
        let (bytes, layout) = beginning(&header, &first);

        // The segment comes first, so that whoever finds the file finds it too.
        let segment = Segment::create(segment::path(&header.segment_dir, header.id), &path)?;
        let control = segment.control();
        // Relaxed, twice: readers come by way of the file, which does not exist yet.
        control.capturing.store(first.capturing.into(), Relaxed);
        control.alive_ns.store(first.at_ns, Relaxed);
        let output = Output::create(&path, &bytes).inspect_err(|_| segment.unlink())?;
        let pool = Box::leak(Box::new(Pool::new(
            segment,
            layout.capacity(),
            layout.ring.is_some(),
        )));
        let recorder: &Recorder = Box::leak(Box::new(Recorder {
            control,
            pool,
            lanes: Lanes::new(pool),
            pid: header.process.pid,
            path,
            warn: options.warn,
            packets: Mutex::new(Packets::new(pool)),
            definitions: Mutex::new(Outlet::new(pool, stream::DEFINITIONS)),
            markers: Mutex::new((Outlet::new(pool, stream::MARKERS), MarkerRow::default())),
            copies: Mutex::new((Outlet::new(pool, stream::COPIES), CopyRow::default())),
            inventory: Mutex::default(),
            flushes: Box::leak(Box::default()),
        }));
        let writer = LogWriter::new(recorder, TraceFile::new(output, layout), first);
        recorder.flushes.install(writer);
        recorder.set_log_mode(options.log_mode);

        if pool.segment.path.is_none() {
            recorder.note(&format!(
                "{:?} could not be used, so capture cannot be switched from outside and a kill costs what is not yet in the file", header.segment_dir
            ));
        }
        if exposed {
            recorder.warn(&format!(
                "any user can replace the traces in {dir:?}; `chmod +t` on it prevents that"
            ));
        }
        Ok(recorder)
    }
}
