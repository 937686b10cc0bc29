//! Genotype columns: their two forms, their kernels, and the files they come from.

mod block;
mod carriers;
mod cohort;
mod column;
pub mod formats;
pub mod kernel;
mod matrix;
mod packed;
mod panel;
pub mod simulate;
pub mod store;

pub use block::Block;
pub use carriers::Carriers;
pub use cohort::{Cohort, Variant};
pub use column::{Calls, Column, Counts};
pub use matrix::Genotypes;
pub use panel::Panel;
