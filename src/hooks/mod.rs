//! Every way into the library from outside: the functions that we put in the runtime's tables, and
//! the handlers for loading and exit.
//!
//! Only code in this layer looks up the state of the process, which is in [`session`]. It passes
//! what it finds to the earlier layers as arguments.

mod code;
mod copies;
mod events;
mod export;
pub(crate) mod life;
pub(crate) mod memory;
mod neighbours;
mod preload;
mod queues;
pub(crate) mod register;
pub(crate) mod session;
mod signals;
pub(crate) mod table;
mod waits;
