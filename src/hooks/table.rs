//! Every entry of the HSA tables that we replace. Installing, restoring and listing derive from it.

use super::code::{self, readers, replace};
use super::memory::{self, queries, virtual_memory};
use super::queues::{create, redirect, reserve};
use super::{copies, life, signals};
use crate::hsa::tables::Tables;
use crate::intercept::Setup;

/// Hooks that go in together.
struct Group {
    /// Whether the interceptors asked for what the group does.
    wanted: fn(&Setup) -> bool,
    names: &'static [&'static str],
    /// Writes the hooks into their entries, whose types check the signatures.
    fill: fn(&mut Tables),
}

macro_rules! hooks {
    ($($(#[doc = $purpose:literal])+ if $wanted:expr => {
        $($table:ident.$entry:ident => $hook:expr,)+
    })+) => {
        const GROUPS: &[Group] = &[$(Group {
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
    /// Put a proxy in front of each GPU queue.
    if always => {
        core.hsa_queue_create_fn                 => create::queue_create,
        core.hsa_queue_destroy_fn                => create::queue_destroy,
        amd.hsa_amd_queue_intercept_create_fn    => create::intercept_create,
        newer.hsa_amd_queue_create_fn            => create::amd_queue_create,
        newer.hsa_amd_counted_queue_acquire_fn   => create::counted_acquire,
        newer.hsa_amd_counted_queue_release_fn   => create::counted_release,
    }
    /// Apply to the real queue what is asked of its proxy.
    if always => {
        core.hsa_queue_inactivate_fn                  => redirect::inactivate,
        core.hsa_queue_load_read_index_relaxed_fn     => redirect::load_read_index_relaxed,
        amd.hsa_amd_queue_set_priority_fn             => redirect::set_priority,
        amd.hsa_amd_queue_cu_set_mask_fn              => redirect::cu_set_mask,
        amd.hsa_amd_queue_cu_get_mask_fn              => redirect::cu_get_mask,
        amd.hsa_amd_queue_get_info_fn                 => redirect::get_info,
        amd.hsa_amd_profiling_set_profiler_enabled_fn => redirect::set_profiler_enabled,
        newer.hsa_amd_queue_signal_external_semaphore_fn => redirect::signal_semaphore,
        newer.hsa_amd_queue_wait_external_semaphore_fn   => redirect::wait_semaphore,
    }
    /// Hear the own ring's doorbell.
    if always => {
        core.hsa_signal_store_relaxed_fn          => signals::store_relaxed::<false>,
        core.hsa_signal_store_screlease_fn        => signals::store_screlease::<false>,
        core.hsa_signal_silent_store_relaxed_fn   => signals::silent_store_relaxed::<false>,
        core.hsa_signal_silent_store_screlease_fn => signals::silent_store_screlease::<false>,
    }
    /// Learn which thread each packet comes from.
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
    /// Read a borrowed signal's stamps before they go, and keep the program's own times true.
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
    /// Convert the last ticks while the runtime still answers.
    if always => {
        core.hsa_shut_down_fn => life::shut_down,
    }
    /// Know each kernel's name and resources.
    if always => {
        core.hsa_executable_freeze_fn  => code::freeze,
        core.hsa_executable_destroy_fn => code::destroy,
    }
    /// Let interceptors see and replace code as it is loaded.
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
    /// Let interceptors follow, refuse and understate device memory.
    if |setup| setup.memory => {
        amd.hsa_amd_memory_pool_allocate_fn     => memory::pool_allocate,
        amd.hsa_amd_memory_pool_free_fn         => memory::pool_free,
        core.hsa_memory_allocate_fn             => memory::region_allocate,
        core.hsa_memory_free_fn                 => memory::region_free,
        amd.hsa_amd_vmem_handle_create_fn       => virtual_memory::create,
        amd.hsa_amd_vmem_handle_release_fn      => virtual_memory::release,
        amd.hsa_amd_vmem_retain_alloc_handle_fn => virtual_memory::retain,
        amd.hsa_amd_vmem_map_fn                 => virtual_memory::map,
        amd.hsa_amd_vmem_unmap_fn               => virtual_memory::unmap,
        amd.hsa_amd_memory_pool_get_info_fn     => queries::pool_info,
        core.hsa_region_get_info_fn             => queries::region_info,
        core.hsa_agent_get_info_fn              => queries::agent_info,
    }
    /// Record each copy before the program changes its signal. These stores replace the ones above,
    /// which are quicker for not looking out for copies.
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

fn wanted(setup: &Setup) -> impl Iterator<Item = &'static Group> {
    GROUPS.iter().filter(move |group| (group.wanted)(setup))
}

/// The hooks that `setup` calls for, in otherwise empty tables.
pub(crate) fn select(setup: &Setup) -> Tables {
    let mut hooks = Tables::EMPTY;
    wanted(setup).for_each(|group| (group.fill)(&mut hooks));
    hooks
}

/// The names of the functions that every tool hooks, where the runtime has them.
pub fn declared_hooks() -> Vec<&'static str> {
    let names = wanted(&Setup::NOTHING).flat_map(|group| group.names);
    names.map(|name| name.trim_end_matches("_fn")).collect()
}
