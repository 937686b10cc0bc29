//! Linear algebra and tail probabilities. Probabilities are natural logs throughout.

pub mod binomials;
pub mod lanczos;
pub mod linalg;
pub mod quadratic;
pub mod tail;

/// Runs an `#[inline(always)]` closure with the processor's vector instructions. Given straight to
/// pulp, a closure would be called through a shim that is compiled without them.
#[inline]
pub fn vectorized<T>(work: impl FnOnce() -> T) -> T {
    pulp::Arch::new().dispatch(work)
}
