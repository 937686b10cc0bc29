//! Linear algebra and tail probabilities. Probabilities are natural logs throughout.

pub mod binomials;
pub mod lanczos;
pub mod linalg;
pub mod quadratic;
pub mod tail;
