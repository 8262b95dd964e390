//! Judges what the probes observed through aqltap. What fails without aqltap too is not its fault, and
//! is only noted.

use super::Checklist;
use super::probes::{PATIENCE, Probed, WORDS};

/// A result, or else why there is nothing to judge.
type Verdict = Result<Result<String, String>, &'static str>;

pub fn check(checklist: &mut Checklist, plain: &Probed, traced: &Probed, is_own_ring: bool) {
    let of_own_ring = |verdict| match is_own_ring {
        true => verdict,
        false => Err("only aqltap's own ring promises this"),
    };
    for (what, verdict) in [
        ("index", of_own_ring(read_index(plain, traced))),
        ("doorbell", of_own_ring(doorbell(plain, traced))),
        ("overlap", overlap(plain, traced)),
        ("memory", Ok(memory(traced))),
    ] {
        match verdict {
            Ok(result) => _ = checklist.check(what, result),
            Err(why) => checklist.note(what, format_args!("not judged: {why}")),
        }
    }
}

fn read_index(plain: &Probed, traced: &Probed) -> Verdict {
    // A GPU may count the barrier at which it waits as read.
    if plain.index_while_held > 1 || !plain.index_arrived {
        return Err("even without aqltap, the read index does not show where the GPU is");
    }
    Ok(match (traced.index_while_held, traced.index_arrived) {
        (0 | 1, true) => Ok("the read index waited at a shut barrier, and then caught up".into()),
        (0 | 1, false) => Err(format!(
            "the read index had not caught up after {PATIENCE:?}"
        )),
        (index, _) => Err(format!(
            "the read index was {index} while the GPU waited at packet 0"
        )),
    })
}

fn doorbell(plain: &Probed, traced: &Probed) -> Verdict {
    let text = match (plain.rung, traced.rung) {
        (None | Some([false, _]), _) => {
            return Err("even without aqltap, a plain store rings no doorbell");
        }
        (_, None) => Err("the doorbell has no address".into()),
        (_, Some([false, _])) => Err(format!("the host's store went unheard for {PATIENCE:?}")),
        (_, Some([true, true])) => Ok("plain stores by the host and by a kernel rang it".into()),
        (Some([_, true]), _) => Err(format!("a kernel's store went unheard for {PATIENCE:?}")),
        _ => {
            Ok("a plain store by the host rang it; no kernel can here, even without aqltap".into())
        }
    };
    Ok(text)
}

fn overlap(plain: &Probed, traced: &Probed) -> Verdict {
    match (plain.overlapped, traced.overlapped) {
        (false, _) => Err("even without aqltap, one queue's kernels run one at a time"),
        (true, true) => Ok(Ok("two kernels of one queue ran side by side".into())),
        (true, false) => Ok(Err(format!(
            "a kernel without the barrier bit waited {PATIENCE:?} for the one ahead of it"
        ))),
    }
}

fn memory(traced: &Probed) -> Result<String, String> {
    match traced.wrong_words.clone() {
        None => Err("aqltap's library was not loaded".into()),
        Some(Err(why)) => Err(format!("device memory cannot be read: {why}")),
        Some(Ok(0)) => Ok("aqltap read from device memory what a kernel had written".into()),
        Some(Ok(wrong)) => Err(format!(
            "{wrong} of {WORDS} words that were read from device memory are wrong"
        )),
    }
}
