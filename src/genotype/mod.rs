//! Genotype columns: their forms, their kernels, and the files they come from.

mod absent;
mod block;
mod carriers;
mod cohort;
mod column;
pub mod doses;
pub mod formats;
pub mod kernel;
mod matrix;
mod multiply;
mod packed;
mod panel;
pub mod ploidy;
pub mod simulate;
pub mod store;
mod subset;
mod variant;

pub use absent::Absent;
pub use block::Block;
pub use carriers::Carriers;
pub use cohort::Cohort;
pub use column::{Calls, Column, Counts};
pub use matrix::Genotypes;
pub use multiply::Real;
pub use panel::{Panel, RoughPanel};
pub use subset::Subset;
pub use variant::Variant;

/// Ten times the largest biobank.
pub const MAX_SAMPLES: usize = 5_000_000;
