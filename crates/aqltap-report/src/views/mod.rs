//! Shows the results of the analyses, or the records themselves, to people and to other tools.

pub mod export;
pub mod html;
pub mod terminal;
