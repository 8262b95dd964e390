//! A frame as lines of text.

use super::Frame;
use crate::table::Table;
use crate::text::{count, duration, printable, shorten};

/// Below this width, the tables lose their lesser columns.
const NARROW: usize = 72;
/// The cells of the bar that shows a GPU's busy share.
const BAR: usize = 20;

/// A line of a frame.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Line {
    /// Nothing in it can drive a terminal.
    pub text: String,
    /// It heads a table.
    pub heading: bool,
}

struct Section {
    heading: Vec<&'static str>,
    rows: Vec<Vec<String>>,
    /// The columns that a narrow terminal does without, from the right.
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
    /// At most `height` lines of at most `width` characters.
    pub fn lines(&self, width: usize, height: usize) -> Vec<Line> {
        let line = |text: &str, heading| Line {
            text: printable(text).chars().take(width).collect(),
            heading,
        };
        let mut lines = vec![line(&self.title(), false)];
        let errors = self.errors.iter().take(1);
        lines.extend(errors.map(|error| line(&format!("warning: {error}"), false)));

        let mut sections = vec![self.gpu_rows(), self.queue_rows(), self.kernel_rows()];
        sections.retain(|section| !section.rows.is_empty());
        let room = height.saturating_sub(lines.len() + 2 * sections.len());
        let shares = share_out(room, sections.iter().map(|section| section.rows.len()));
        for (mut section, share) in sections.into_iter().zip(shares) {
            let hidden = section.rows.len() - share;
            section.rows.truncate(share);
            for &column in section.lesser.iter().filter(|_| width < NARROW) {
                section.heading.remove(column);
                (section.rows.iter_mut()).for_each(|row| _ = row.remove(column));
            }
            let mut table = Table::new(&section.heading, width);
            section.rows.into_iter().for_each(|row| table.row(row));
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

    fn gpu_rows(&self) -> Section {
        let rows = self.gpus.iter().map(|((host, node, _), gpu)| {
            let share = gpu.busy_ns as f64 / gpu.window_ns.max(1) as f64;
            let filled = (share * BAR as f64).round() as usize;
            vec![
                format!("{:.1}%", 100.0 * share),
                format!("[{:<BAR$}]", "|".repeat(filled)),
                rate(gpu.rate),
                gpu.depth.to_string(),
                format!("{node}: {} on {}", gpu.name, shorten(host, 40)),
            ]
        });
        Section {
            heading: vec!["busy", "", "calls/s", "depth", "GPU node"],
            rows: rows.collect(),
            lesser: &[1],
        }
    }

    fn queue_rows(&self) -> Section {
        let rows = self.queues.iter().map(|queue| {
            vec![
                queue.process.clone(),
                queue.node.map_or("?".into(), |node| node.to_string()),
                queue.queue.to_string(),
                queue.depth.to_string(),
                duration(queue.age_ns as f64),
                queue.now.clone(),
            ]
        });
        Section {
            heading: vec!["process", "node", "queue", "depth", "for", "now"],
            rows: rows.collect(),
            lesser: &[1, 0],
        }
    }

    fn kernel_rows(&self) -> Section {
        let whole: f64 = self.kernels.iter().map(|kernel| kernel.ns as f64).sum();
        let rows = self.kernels.iter().map(|kernel| {
            vec![
                format!("{:.1}%", 100.0 * kernel.ns as f64 / whole.max(1.0)),
                rate(kernel.rate),
                match kernel.calls {
                    0 => "-".into(),
                    calls => duration(kernel.finished_ns as f64 / calls as f64),
                },
                kernel.name.clone(),
            ]
        });
        Section {
            heading: vec!["share", "calls/s", "mean", "kernel"],
            rows: rows.collect(),
            lesser: &[2],
        }
    }
}

/// Deals `room` rows out in turn, to each that wants more.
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
