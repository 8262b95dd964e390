//! The list of every entry of the HSA tables that we replace with a hook. Installing the hooks,
//! taking them out again and naming them all work from this one list.

use super::code::{self, readers, replace};
use super::memory::{borrowed, pools, queries, virtual_memory};
use super::queues::{create, redirect, reserve};
use super::{copies, events, life, signals, waits};
use crate::hsa::tables::Tables;
use crate::intercept::Setup;

/// Hooks that serve one purpose, and are installed either all together or not at all.
struct HookGroup {
    /// Says whether the group is needed, given what the interceptors asked for in `on_load`.
    wanted: fn(&Setup) -> bool,
    /// The names of the table entries that the group replaces.
    names: &'static [&'static str],
    /// Writes each hook of the group into its entry. The entries are typed, so a hook with the
    /// wrong signature does not compile.
    fill: fn(&mut Tables),
}

macro_rules! hooks {
    ($($(#[doc = $purpose:literal])+ if $wanted:expr => {
        $($table:ident.$entry:ident => $hook:expr,)+
    })+) => {
        const GROUPS: &[HookGroup] = &[$(HookGroup {
            wanted: $wanted,
            names: &[$(stringify!($entry)),+],
            fill: |tables| { $(tables.$table.$entry = Some($hook);)+ },
        }),+];
    };
}

fn always(_: &Setup) -> bool {
    true
}

hooks! {
    /// These hooks put a proxy in front of each GPU queue that the program makes, and remove it
    /// again.
    if always => {
        core.hsa_queue_create_fn                 => create::queue_create,
        core.hsa_queue_destroy_fn                => create::queue_destroy,
        amd.hsa_amd_queue_intercept_create_fn    => create::intercept_create,
        newer.hsa_amd_queue_create_fn            => create::amd_queue_create,
        newer.hsa_amd_counted_queue_acquire_fn   => create::counted_acquire,
        newer.hsa_amd_counted_queue_release_fn   => create::counted_release,
    }
    /// These hooks apply to the real queue what the program asks of its proxy.
    if always => {
        core.hsa_queue_inactivate_fn                  => redirect::inactivate,
        core.hsa_queue_load_read_index_relaxed_fn     => redirect::load_read_index_relaxed,
        core.hsa_queue_load_read_index_scacquire_fn   => redirect::load_read_index_scacquire,
        amd.hsa_amd_queue_set_priority_fn             => redirect::set_priority,
        amd.hsa_amd_queue_cu_set_mask_fn              => redirect::cu_set_mask,
        amd.hsa_amd_queue_cu_get_mask_fn              => redirect::cu_get_mask,
        amd.hsa_amd_queue_get_info_fn                 => redirect::get_info,
        amd.hsa_amd_profiling_set_profiler_enabled_fn => redirect::set_profiler_enabled,
        newer.hsa_amd_queue_signal_external_semaphore_fn => redirect::signal_semaphore,
        newer.hsa_amd_queue_wait_external_semaphore_fn   => redirect::wait_semaphore,
    }
    /// These hooks notice when the program rings the doorbell of an own ring, which it does by
    /// storing to a signal.
    if always => {
        core.hsa_signal_store_relaxed_fn          => signals::store_relaxed::<false>,
        core.hsa_signal_store_screlease_fn        => signals::store_screlease::<false>,
        core.hsa_signal_silent_store_relaxed_fn   => signals::silent_store_relaxed::<false>,
        core.hsa_signal_silent_store_screlease_fn => signals::silent_store_screlease::<false>,
    }
    /// These hooks note which thread reserves each place in a queue, and so where each packet comes
    /// from.
    if always => {
        core.hsa_queue_add_write_index_relaxed_fn     => reserve::add_relaxed,
        core.hsa_queue_add_write_index_scacquire_fn   => reserve::add_scacquire,
        core.hsa_queue_add_write_index_screlease_fn   => reserve::add_screlease,
        core.hsa_queue_add_write_index_scacq_screl_fn => reserve::add_scacq_screl,
        core.hsa_queue_cas_write_index_relaxed_fn     => reserve::cas_relaxed,
        core.hsa_queue_cas_write_index_scacquire_fn   => reserve::cas_scacquire,
        core.hsa_queue_cas_write_index_screlease_fn   => reserve::cas_screlease,
        core.hsa_queue_cas_write_index_scacq_screl_fn => reserve::cas_scacq_screl,
        core.hsa_queue_store_write_index_relaxed_fn   => reserve::store_relaxed,
        core.hsa_queue_store_write_index_screlease_fn => reserve::store_screlease,
    }
    /// These hooks track which of the program's signals can be borrowed, and read a borrowed
    /// signal's stamps before they are lost. They also give the program the right times for its own
    /// packets.
    if always => {
        core.hsa_signal_create_fn                  => signals::create,
        amd.hsa_amd_signal_create_fn               => signals::amd_create,
        amd.hsa_amd_ipc_signal_attach_fn           => signals::ipc_attach,
        core.hsa_signal_destroy_fn                 => signals::destroy,
        core.hsa_signal_add_relaxed_fn             => signals::add_relaxed,
        core.hsa_signal_add_scacquire_fn           => signals::add_scacquire,
        core.hsa_signal_add_screlease_fn           => signals::add_screlease,
        core.hsa_signal_add_scacq_screl_fn         => signals::add_scacq_screl,
        amd.hsa_amd_memory_async_copy_fn           => copies::async_copy,
        amd.hsa_amd_memory_async_copy_on_engine_fn => copies::async_copy_on_engine,
        amd.hsa_amd_memory_async_copy_rect_fn      => copies::async_copy_rect,
        amd.hsa_amd_profiling_get_dispatch_time_fn => signals::get_dispatch_time,
    }
    /// These hooks record what has finished before the program learns of it.
    if always => {
        core.hsa_signal_load_relaxed_fn             => waits::load_relaxed,
        core.hsa_signal_load_scacquire_fn           => waits::load_scacquire,
        core.hsa_signal_wait_relaxed_fn             => waits::wait_relaxed,
        core.hsa_signal_wait_scacquire_fn           => waits::wait_scacquire,
        core.hsa_signal_group_wait_any_relaxed_fn   => waits::group_wait_relaxed,
        core.hsa_signal_group_wait_any_scacquire_fn => waits::group_wait_scacquire,
        amd.hsa_amd_signal_wait_any_fn              => waits::wait_any,
        newer.hsa_amd_signal_wait_all_fn            => waits::wait_all,
        amd.hsa_amd_signal_async_handler_fn         => waits::async_handler,
    }
    /// This hook records the last finished packets while the runtime can still convert their stamps
    /// to times.
    if always => {
        core.hsa_shut_down_fn => life::shut_down,
    }
    /// This hook sees to it that we hear of a GPU fault before the program's own handler does.
    if always => {
        amd.hsa_amd_register_system_event_handler_fn => events::register_handler,
    }
    /// These hooks time the loading of code, learn each kernel's name and resources, and forget them
    /// when it is unloaded.
    if always => {
        core.hsa_executable_load_agent_code_object_fn => code::load,
        core.hsa_executable_freeze_fn  => code::freeze,
        core.hsa_executable_destroy_fn => code::destroy,
    }
    /// These hooks let interceptors see and replace code objects as the program loads them.
    if |setup| setup.code => {
        core.hsa_code_object_reader_create_from_memory_fn => readers::from_memory,
        core.hsa_code_object_reader_create_from_file_fn   => readers::from_file,
        core.hsa_code_object_reader_destroy_fn            => readers::reader_destroy,
        core.hsa_system_get_extension_table_fn            => readers::get_extension_table,
        core.hsa_system_get_major_extension_table_fn      => readers::get_major_extension_table,
        core.hsa_code_object_deserialize_fn               => readers::deserialize,
        core.hsa_code_object_destroy_fn                   => readers::object_destroy,
        core.hsa_executable_load_agent_code_object_fn     => replace::load_agent_code_object,
        core.hsa_executable_load_program_code_object_fn   => replace::load_program_code_object,
        core.hsa_executable_load_code_object_fn           => replace::load_code_object,
    }
    /// These hooks keep the memory ledger, and let interceptors follow and refuse allocations of GPU
    /// memory.
    if |setup| setup.ledger => {
        amd.hsa_amd_memory_pool_allocate_fn         => pools::pool_allocate,
        amd.hsa_amd_memory_pool_free_fn             => pools::pool_free,
        core.hsa_memory_allocate_fn                 => pools::region_allocate,
        core.hsa_memory_free_fn                     => pools::region_free,
        amd.hsa_amd_vmem_handle_create_fn           => virtual_memory::create,
        amd.hsa_amd_vmem_handle_release_fn          => virtual_memory::release,
        amd.hsa_amd_vmem_retain_alloc_handle_fn     => virtual_memory::retain,
        amd.hsa_amd_vmem_import_shareable_handle_fn => virtual_memory::import,
        amd.hsa_amd_vmem_map_fn                     => virtual_memory::map,
        amd.hsa_amd_vmem_unmap_fn                   => virtual_memory::unmap,
        amd.hsa_amd_memory_lock_fn                  => borrowed::lock,
        amd.hsa_amd_memory_lock_to_pool_fn          => borrowed::lock_to_pool,
        amd.hsa_amd_memory_unlock_fn                => borrowed::unlock,
        core.hsa_memory_register_fn                 => borrowed::register,
        core.hsa_memory_deregister_fn               => borrowed::deregister,
        amd.hsa_amd_ipc_memory_attach_fn            => borrowed::ipc_attach,
        amd.hsa_amd_ipc_memory_detach_fn            => borrowed::ipc_detach,
        amd.hsa_amd_interop_map_buffer_fn           => borrowed::interop_map,
        amd.hsa_amd_interop_unmap_buffer_fn         => borrowed::interop_unmap,
        amd.hsa_amd_svm_attributes_set_fn           => borrowed::svm_set,
        amd.hsa_amd_svm_prefetch_async_fn           => borrowed::svm_prefetch,
    }
    /// These hooks let interceptors lower the sizes of memory that the program is told.
    if |setup| setup.memory => {
        amd.hsa_amd_memory_pool_get_info_fn => queries::pool_info,
        core.hsa_region_get_info_fn         => queries::region_info,
        core.hsa_agent_get_info_fn          => queries::agent_info,
    }
    /// These hooks record a finished copy before the program changes the value of its signal. The
    /// four stores take the place of the ones that only listen for doorbells, which are quicker
    /// because they do not look for copies.
    if |setup| setup.copies => {
        core.hsa_signal_store_relaxed_fn           => signals::store_relaxed::<true>,
        core.hsa_signal_store_screlease_fn         => signals::store_screlease::<true>,
        core.hsa_signal_silent_store_relaxed_fn    => signals::silent_store_relaxed::<true>,
        core.hsa_signal_silent_store_screlease_fn  => signals::silent_store_screlease::<true>,
        core.hsa_signal_exchange_relaxed_fn        => signals::exchange_relaxed,
        core.hsa_signal_exchange_scacquire_fn      => signals::exchange_scacquire,
        core.hsa_signal_exchange_screlease_fn      => signals::exchange_screlease,
        core.hsa_signal_exchange_scacq_screl_fn    => signals::exchange_scacq_screl,
        core.hsa_signal_subtract_relaxed_fn        => signals::subtract_relaxed,
        core.hsa_signal_subtract_scacquire_fn      => signals::subtract_scacquire,
        core.hsa_signal_subtract_screlease_fn      => signals::subtract_screlease,
        core.hsa_signal_subtract_scacq_screl_fn    => signals::subtract_scacq_screl,
        amd.hsa_amd_profiling_async_copy_enable_fn => copies::async_copy_enable,
    }
}

fn wanted(setup: &Setup) -> impl Iterator<Item = &'static HookGroup> {
    GROUPS.iter().filter(move |group| (group.wanted)(setup))
}

/// Tables that hold the hooks which `setup` calls for, and null in every other entry.
pub(crate) fn select(setup: &Setup) -> Tables {
    let mut hooks = Tables::EMPTY;
    wanted(setup).for_each(|group| (group.fill)(&mut hooks));
    hooks
}

/// The names of the functions that every tool with a trace hooks, where the runtime has them.
pub fn declared_hooks() -> Vec<&'static str> {
    let setup = Setup {
        ledger: true,
        ..Setup::NOTHING
    };
    let names = wanted(&setup).flat_map(|group| group.names);
    names.map(|name| name.trim_end_matches("_fn")).collect()
}
