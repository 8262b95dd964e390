//! Shows one frame of `aqltap top` as lines of text.

use super::table::Table;
use crate::live::Frame;
use crate::text::{count, duration, printable, shorten};

/// On a terminal with fewer columns than this, the tables leave out their less important columns.
const NARROW: usize = 72;
/// The width in characters of the bar that shows how busy a GPU is.
const BAR: usize = 20;
/// The most characters of a GPU's name, with its host's, that are shown.
const GPU_WIDTH: usize = 40;

/// A line of a frame.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FrameLine {
    /// The line's text, with control characters escaped.
    pub text: String,
    /// Whether the line holds a table's column headings.
    pub heading: bool,
}

struct FrameTable {
    heading: Vec<&'static str>,
    rows: Vec<Vec<String>>,
    /// The indices of the columns that are left out on a narrow terminal. They are in falling
    /// order, so that removing one does not move the next.
    lesser: &'static [usize],
}

fn rate(per_second: f64) -> String {
    match per_second {
        ..9.95 => format!("{per_second:.1}"),
        ..99_999.5 => format!("{per_second:.0}"),
        _ => format!("{:.0}k", per_second / 1e3),
    }
}

impl Frame {
    /// Lays the frame out as at most `height` lines of at most `width` characters.
    pub fn lines(&self, width: usize, height: usize) -> Vec<FrameLine> {
        let line = |text: &str, heading| FrameLine {
            text: printable(text).chars().take(width).collect(),
            heading,
        };
        let mut lines = vec![line(&self.title(), false)];
        let errors = self.errors.iter().take(1);
        lines.extend(errors.map(|error| line(&format!("warning: {error}"), false)));

        let mut tables = vec![self.gpu_rows(), self.queue_rows(), self.kernel_rows()];
        tables.retain(|shown| !shown.rows.is_empty());
        let room = height.saturating_sub(lines.len() + 2 * tables.len());
        let shares = share_out(room, tables.iter().map(|shown| shown.rows.len()));
        for (mut shown, share) in tables.into_iter().zip(shares) {
            let hidden = shown.rows.len() - share;
            shown.rows.truncate(share);
            for &column in shown.lesser.iter().filter(|_| width < NARROW) {
                shown.heading.remove(column);
                (shown.rows.iter_mut()).for_each(|row| _ = row.remove(column));
            }
            let mut table = Table::new(&shown.heading, width);
            shown.rows.into_iter().for_each(|row| table.row(row));
            let table = table.to_string();
            let mut rows = table.lines();
            let mut heading = rows.next().unwrap_or_default().to_owned();
            if hidden > 0 {
                heading += &format!(" ({hidden} more)");
            }
            lines.extend([line("", false), line(&heading, true)]);
            lines.extend(rows.map(|row| line(row, false)));
        }
        lines.truncate(height);
        lines
    }

    fn title(&self) -> String {
        let mut title = match self.running {
            0 => "aqltap: no process is running".to_owned(),
            running => format!("aqltap: {} running", count(running, "process")),
        };
        for (n, what) in [
            (self.paused, "with capture off"),
            (self.ended, "ended"),
            (self.lost, "dispatches lost"),
        ] {
            if n > 0 {
                title += &format!(", {n} {what}");
            }
        }
        title
            + if self.modelled {
                "; modelled times"
            } else {
                ""
            }
    }

    fn label(&self, device: usize) -> String {
        shorten(&self.labels[device], GPU_WIDTH).into_owned()
    }

    fn gpu_rows(&self) -> FrameTable {
        let rows = self.gpus.iter().map(|(&(_, _, device), gpu)| {
            let share = gpu.busy_ns as f64 / gpu.frame_ns.max(1) as f64;
            let filled = (share * BAR as f64).round() as usize;
            vec![
                format!("{:.1}%", 100.0 * share),
                format!("[{:<BAR$}]", "|".repeat(filled)),
                rate(gpu.rate),
                gpu.depth.to_string(),
                format!("{}: {}", self.label(device), gpu.name),
            ]
        });
        FrameTable {
            heading: vec!["busy", "", "calls/s", "depth", "GPU"],
            rows: rows.collect(),
            lesser: &[1],
        }
    }

    fn queue_rows(&self) -> FrameTable {
        let rows = self.queues.iter().map(|queue| {
            vec![
                queue.process.clone(),
                queue.gpu.map_or("?".into(), |device| self.label(device)),
                queue.queue.to_string(),
                queue.depth.to_string(),
                duration(queue.age_ns as f64),
                queue.now.clone(),
            ]
        });
        FrameTable {
            heading: vec!["process", "GPU", "queue", "depth", "for", "now"],
            rows: rows.collect(),
            lesser: &[1, 0],
        }
    }

    fn kernel_rows(&self) -> FrameTable {
        let whole: f64 = self.kernels.iter().map(|kernel| kernel.ns as f64).sum();
        let rows = self.kernels.iter().map(|kernel| {
            vec![
                format!("{:.1}%", 100.0 * kernel.ns as f64 / whole.max(1.0)),
                rate(kernel.rate),
                match kernel.timed_calls {
                    0 => "-".into(),
                    calls => duration(kernel.finished_ns as f64 / calls as f64),
                },
                kernel.name.clone(),
            ]
        });
        FrameTable {
            heading: vec!["share", "calls/s", "mean", "kernel"],
            rows: rows.collect(),
            lesser: &[2],
        }
    }
}

/// Divides `room` lines among tables that want the given numbers of rows. Lines are dealt one at a
/// time to each table that wants more, so a long table cannot crowd out a short one.
fn share_out(mut room: usize, wanted: impl Iterator<Item = usize>) -> Vec<usize> {
    let mut shares: Vec<_> = wanted.map(|wanted| (0, wanted)).collect();
    while room > 0 && shares.iter().any(|(given, wanted)| given < wanted) {
        for (given, wanted) in &mut shares {
            let more = usize::from(room > 0 && given < wanted);
            (*given, room) = (*given + more, room - more);
        }
    }
    shares.into_iter().map(|(given, _)| given).collect()
}
