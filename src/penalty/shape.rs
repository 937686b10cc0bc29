//! Penalties on one size t >= 0, with the slope l at 0.

#[derive(Clone, Copy)]
pub enum Shape {
    Lasso,
    /// The slope falls to 0 at `t = gamma l`.
    Mcp(f64),
    /// The slope is l up to `t = l`, and falls to 0 at `t = gamma l`.
    Scad(f64),
}

impl Shape {
    pub const MCP: Self = Self::Mcp(3.0);
    pub const SCAD: Self = Self::Scad(4.0);

    #[inline]
    pub fn value(self, t: f64, l: f64) -> f64 {
        let (gamma, start) = match self {
            Self::Lasso => return l * t,
            Self::Mcp(gamma) => (gamma, 0.0),
            Self::Scad(gamma) => (gamma, 1.0),
        };
        let t = t.min(gamma * l);
        l * t - (t - start * l).max(0.0).powi(2) / (2.0 * (gamma - start))
    }

    #[inline]
    pub fn slope(self, t: f64, l: f64) -> f64 {
        match self {
            Self::Lasso => l,
            Self::Mcp(gamma) => (l - t / gamma).max(0.0),
            Self::Scad(gamma) => ((gamma * l - t) / (gamma - 1.0)).clamp(0.0, l),
        }
    }

    /// The t that minimises `(t - z)^2 / 2` plus the penalty, for z >= 0.
    #[inline]
    pub fn shrink(self, z: f64, l: f64) -> f64 {
        let soft = (z - l).max(0.0);
        match self {
            Self::Lasso => soft,
            Self::Mcp(gamma) => (soft * gamma / (gamma - 1.0)).min(z),
            Self::Scad(gamma) => soft.max(((gamma - 1.0) * z - gamma * l) / (gamma - 2.0)).min(z),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn shrinking_finds_the_minimum_and_the_slope_is_the_derivative() {
        for shape in [Shape::Lasso, Shape::MCP, Shape::SCAD] {
            for z in (0..60).map(|step| 0.013 + 0.06 * f64::from(step)) {
                let objective = |t: f64| (t - z).powi(2) / 2.0 + shape.value(t, 0.7);
                let grid = (0..4000).map(|step| objective(0.001 * f64::from(step)));
                assert!(objective(shape.shrink(z, 0.7)) <= grid.fold(f64::MAX, f64::min) + 1e-12);
                let rise = shape.value(z + 1e-7, 0.7) - shape.value(z, 0.7);
                assert!((rise / 1e-7 - shape.slope(z, 0.7)).abs() < 1e-6);
            }
        }
    }
}
