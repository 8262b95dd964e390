//! Shows what is known of one launch in an explanation: its call stack and its arguments.

use crate::explain::{Argument, Packet};
use crate::text::shorten;

/// The most characters of a name or a value that are shown.
const WIDTH: usize = 160;
/// The most frames, arguments, and pointers in one struct that are shown.
const FRAMES: usize = 24;
const ARGUMENTS: usize = 32;
const POINTERS: usize = 8;

/// The lines that follow a packet's first ones.
pub fn details(packet: &Packet) -> Vec<String> {
    let frames = |frames: &[String]| {
        let shown = frames.iter().map(|frame| shorten(frame, WIDTH).into());
        at_most(FRAMES, shown).collect()
    };
    let mut lines = Vec::new();
    if packet.replayed_by.is_empty() {
        lines.extend(labelled("stack:", frames(&packet.stack)));
    } else {
        let range = packet.captured_in.iter();
        let mut capture: Vec<_> = frames(&packet.stack);
        capture.extend(range.map(|range| format!("inside {}", shorten(range, WIDTH))));
        lines.extend(labelled("captured:", capture));
        lines.extend(labelled("replayed:", frames(&packet.replayed_by)));
    }
    let arguments = packet.kernel.as_ref().and_then(|it| it.arguments.as_ref());
    lines.extend(labelled(
        "arguments:",
        argument_lines(arguments.map_or(&[], Vec::as_slice)),
    ));
    lines
}

/// Puts `label` before the first line, and indents the others as far.
fn labelled(label: &str, lines: Vec<String>) -> impl Iterator<Item = String> {
    let labels = std::iter::once(label).chain(std::iter::repeat(""));
    (labels.zip(lines)).map(|(label, line)| format!("    {label:<11}{line}"))
}

fn at_most(
    most: usize,
    lines: impl ExactSizeIterator<Item = String>,
) -> impl Iterator<Item = String> {
    let more = lines.len().saturating_sub(most);
    let rest = (more > 0).then(|| format!("and {more} more; `aqltap explain --json` has all"));
    lines.take(most).chain(rest)
}

fn argument_lines(arguments: &[Argument]) -> Vec<String> {
    if !arguments.is_empty() && arguments.iter().all(|it| it.value.is_none()) {
        return vec!["the host cannot read the memory that holds them".into()];
    }
    let mut lines = Vec::new();
    for (place, argument) in arguments.iter().enumerate().take(ARGUMENTS) {
        let words = [&argument.type_name, &argument.name].into_iter().flatten();
        let declared: String = words
            .map(|it| format!(" {}", shorten(it, WIDTH / 2)))
            .collect();
        let value = argument.value.as_deref().unwrap_or("not read");
        let mut line = format!("#{place}{declared} = {}", shorten(value, WIDTH));
        let mut within = &argument.pointers[..];
        if let [only] = within
            && value.starts_with(&only.address)
        {
            line += &format!(", {}", only.buffer.text);
            within = &[];
        }
        lines.push(line);
        let within = within.iter();
        let within = within.map(|it| format!("holds {}, {}", it.address, it.buffer.text));
        lines.extend(at_most(POINTERS, within).map(|line| format!("   {line}")));
    }
    if let more @ 1.. = arguments.len().saturating_sub(ARGUMENTS) {
        lines.push(format!("and {more} more; `aqltap explain --json` has all"));
    }
    lines
}
