//! Records the names that a program gives to its threads, streams and GPUs through roctx.

use std::collections::BTreeMap;
use std::env;
use std::ffi::c_char;

use aqltap_apis::args;
use aqltap_trace::model::Named;
use aqltap_trace::write::Recorder;

use crate::api::Call;
use crate::api::calls::{peek, streams};
use crate::hooks::session;
use crate::os::PerProcess;
use crate::trace::warning_once;

/// A name is cut at this many bytes.
const MAX_NAME: usize = 256;
/// The most names that a process records. A name that changes counts again.
const MAX_NAMES: usize = 4096;

#[derive(Default)]
struct Recorded {
    latest: BTreeMap<Named, Vec<u8>>,
    count: usize,
}

static RECORDED: PerProcess<Recorded> = PerProcess::new();

/// Records the name that `call` gives, if it is one of roctx's naming calls. That is done even while
/// capture is off, because the name holds for later records too.
pub(super) fn record(recorder: &Recorder, call: &Call) {
    let Some((named, address)) = subject(call) else {
        return;
    };
    let mut bytes = [0; MAX_NAME];
    let read = peek::peek(address as u64, &mut bytes, true);
    let name = bytes[..read].split(|&byte| byte == 0).next();
    let Some(name) = name.filter(|name| !name.is_empty()) else {
        return;
    };
    let mut recorded = RECORDED.lock();
    if recorded.latest.get(&named).is_some_and(|it| it == name) {
        return;
    }
    if recorded.count == MAX_NAMES {
        drop(recorded);
        return warning_once!(
            "{MAX_NAMES} names were given through roctx, and no more are recorded"
        );
    }
    recorded.count += 1;
    recorded.latest.insert(named, name.to_vec());
    recorder.name(named, name);
}

/// What a call names, and where the name is.
fn subject(call: &Call) -> Option<(Named, *const c_char)> {
    if let Some(&args::roctxNameOsThread { name }) = call.args() {
        Some((Named::Thread(call.thread()), name))
    } else if let Some(&args::roctxNameHipStream { name, stream }) = call.args() {
        Some((Named::Stream(streams::id(stream as u64, false)), name))
    } else if let Some(&args::roctxNameHipDevice { name, device_id }) = call.args() {
        Some((Named::Gpu(gpu_of_device(device_id.try_into().ok()?)?), name))
    } else {
        let &args::roctxNameHsaAgent { name, agent } = call.args()?;
        let mut handle = [0; size_of::<u64>()];
        if peek::peek(agent as u64, &mut handle, false) < handle.len() {
            return None;
        }
        let gpu = session::gpu(u64::from_ne_bytes(handle))?;
        Some((Named::Gpu(gpu.index()), name))
    }
}

/// The index of the GPU that HIP knows as `device`. There is none if HIP was given its GPU by UUID.
fn gpu_of_device(device: u32) -> Option<u32> {
    let lists = ["HIP_VISIBLE_DEVICES", "CUDA_VISIBLE_DEVICES"].into_iter();
    match lists
        .filter_map(|name| env::var(name).ok())
        .find(|list| !list.is_empty())
    {
        Some(list) => list.split(',').nth(device as usize)?.trim().parse().ok(),
        None => Some(device),
    }
}
