//! Saves the first dispatch of a kernel whose name contains `CAPTURE_KERNEL`, so that another program
//! can replay it. The folder `CAPTURE_DIR`, by default `capture`, gets:
//!
//! - `name`, `code`, `packet` and `arguments`;
//! - `pointers`, with a line `OFFSET BUFFER` for each word of the arguments that points into a buffer;
//! - `BUFFER.before` and `BUFFER.after` for each of those, where `BUFFER` is its address.
#![forbid(unsafe_code)]
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Once;
use std::{env, fs, io};

use aqltap::{Buffer, Interceptor, Kernel, ParameterKind, Setup, Stopped, Submission};

struct Capture(String, Once);

impl Interceptor for Capture {
    fn on_load(&self, setup: &mut Setup) {
        setup.track_buffers();
        setup.keep_code();
    }

    fn on_packet(&self, packet: &mut Submission) {
        if let Some(kernel) = packet.kernel().filter(|it| it.name().contains(&self.0)) {
            self.1.call_once(|| report(capture(kernel, packet)));
        }
    }
}

fn capture(kernel: &Kernel, packet: &mut Submission) -> io::Result<()> {
    let folder = PathBuf::from(env::var_os("CAPTURE_DIR").unwrap_or("capture".into()));
    let (Some(code), Some(parameters)) = (kernel.code(), kernel.parameters()) else {
        return Err(io::Error::other("the kernel's code is not known"));
    };
    let arguments = packet.arguments()?;
    let (mut pointers, mut buffers) = (String::new(), BTreeSet::new());
    // A struct may hold pointers too, so every word of every parameter is looked up.
    let is_given = |offset| {
        let mut given = parameters
            .iter()
            .filter(|it| it.kind != ParameterKind::Hidden);
        given.any(|it| it.offset <= offset && offset + 8 <= it.offset + it.bytes)
    };
    let words = (0..).step_by(8).zip(arguments.as_chunks().0);
    for (offset, &word) in words.filter(|&(offset, _)| is_given(offset)) {
        if let Some(buffer) = packet.queue().gpu().buffer_at(u64::from_le_bytes(word)) {
            pointers += &format!("{offset} {}\n", buffer.address);
            buffers.insert(buffer);
        }
    }
    fs::create_dir_all(&folder)?;
    fs::write(folder.join("name"), kernel.name_bytes())?;
    fs::write(folder.join("code"), code)?;
    fs::write(folder.join("packet"), packet.packet().as_bytes())?;
    fs::write(folder.join("arguments"), arguments)?;
    fs::write(folder.join("pointers"), pointers)?;
    for buffer in buffers {
        let path = |when| folder.join(format!("{}.{when}", buffer.address));
        let [before, after] = ["before", "after"].map(path);
        packet.before(move |stopped| save(stopped, buffer, &before));
        packet.after(move |stopped| save(stopped, buffer, &after));
    }
    Ok(())
}

fn save(stopped: &Stopped, buffer: Buffer, path: &Path) {
    let bytes = stopped.read(buffer.address, buffer.bytes);
    report(bytes.and_then(|bytes| fs::write(path, bytes)));
}

fn report(result: io::Result<()>) {
    result.unwrap_or_else(|error| eprintln!("capture: {error}"));
}

aqltap::export_tool!({
    let wanted = env::var("CAPTURE_KERNEL").unwrap_or_default();
    Capture(wanted, Once::new())
});
