//! Hooks on each way of moving a queue's write index. They note which thread reserved each packet.

use hsa_sys::hsa_queue_t;

use crate::hooks::session::PROXIES;
use crate::hsa::tables::next;

macro_rules! reservation_hooks {
    (add: $($add:ident $add_entry:ident),+; cas: $($cas:ident $cas_entry:ident),+; store: $($store:ident $store_entry:ident),+;) => {
        $(pub(crate) unsafe extern "C-unwind" fn $add(queue: *const hsa_queue_t, count: u64) -> u64 {
            // SAFETY: this passes the program's call on. The program is using the queue, so it is
            // not destroying the proxy.
            unsafe {
                let in_runtime = || next!(core.$add_entry(queue, count));
                match PROXIES.get(queue) {
                    Some(proxy) => proxy.reserve(count, in_runtime),
                    None => in_runtime(),
                }
            }
        })+
        $(pub(crate) unsafe extern "C-unwind" fn $cas(queue: *const hsa_queue_t, expected: u64, new: u64) -> u64 {
            // SAFETY: this passes the program's call on. The program is using the queue, so it is
            // not destroying the proxy.
            unsafe {
                let found = next!(core.$cas_entry(queue, expected, new));
                if let Some(proxy) = PROXIES.get(queue).filter(|_| found == expected) {
                    proxy.note_reserved(found, new.saturating_sub(found));
                }
                found
            }
        })+
        $(pub(crate) unsafe extern "C-unwind" fn $store(queue: *const hsa_queue_t, new: u64) {
            // SAFETY: this passes the program's call on, after reading the index of the same queue.
            // Only a queue's sole producer stores the index, so it does not move in between.
            unsafe {
                if let Some(proxy) = PROXIES.get(queue) {
                    let first = next!(core.hsa_queue_load_write_index_relaxed_fn(queue));
                    proxy.note_reserved(first, new.saturating_sub(first));
                }
                next!(core.$store_entry(queue, new));
            }
        })+
    };
}

reservation_hooks! {
    add:
        add_relaxed hsa_queue_add_write_index_relaxed_fn,
        add_scacquire hsa_queue_add_write_index_scacquire_fn,
        add_screlease hsa_queue_add_write_index_screlease_fn,
        add_scacq_screl hsa_queue_add_write_index_scacq_screl_fn;
    cas:
        cas_relaxed hsa_queue_cas_write_index_relaxed_fn,
        cas_scacquire hsa_queue_cas_write_index_scacquire_fn,
        cas_screlease hsa_queue_cas_write_index_screlease_fn,
        cas_scacq_screl hsa_queue_cas_write_index_scacq_screl_fn;
    store:
        store_relaxed hsa_queue_store_write_index_relaxed_fn,
        store_screlease hsa_queue_store_write_index_screlease_fn;
}
