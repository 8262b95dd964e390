//! Hooks on the runtime's functions for queues.

pub(super) mod create;
pub(super) mod redirect;
pub(super) mod reserve;
