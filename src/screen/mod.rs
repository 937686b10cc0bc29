//! Ranking genes by their evidence given a model, and choosing how they enter it.

pub mod drivers;
pub mod entry;
pub mod evidence;
mod probes;
mod profile;
mod scan;

pub use scan::{Scan, Screen};
