//! Ranking genes by their evidence given a model, and choosing how they enter it.

pub mod drivers;
pub mod entry;
pub mod evidence;
mod forward;
mod probes;
mod profile;
mod ranking;
mod scan;
mod within;

pub use ranking::Ranking;
pub use scan::{Scan, Screen};
pub use within::Within;
