//! Shows the results of the analyses, or the records themselves, to people and to other tools.

pub mod export;
pub mod html;
mod live_json;
mod metrics;
mod sentences;
pub mod terminal;
