//! The core of raresieve: everything whose cost grows with the data.
//!
//! A module uses only those declared before it.

#[cfg(target_endian = "big")]
compile_error!("packed genotypes and the store are little-endian");

pub mod error;

pub mod memory;

pub mod control;

pub mod numeric;

pub mod genotype;

pub mod design;

pub mod penalty;

pub mod solver;

pub mod screen;

pub mod assoc;

#[cfg(feature = "python")]
mod bindings;
