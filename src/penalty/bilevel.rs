//! Penalties that select genes and variants within them: a concave function of each gene's sum of
//! penalties on its standardised columns. A step minimises their tangent, which lies above them.

use std::ops::Range;

use super::{Curvatures, Penalty, Shape, replace, soft_threshold};
use crate::design::{Local, Scaled};

const GAMMA: f64 = 3.0;
const TAU: f64 = 1.0 / 3.0;

#[derive(Clone, Copy)]
pub enum Family {
    /// `M(sum_j M(|b_j|; s, gamma); s, K gamma s / 2)` for K columns, with M the MCP and `s^2 = lambda`.
    CompositeMcp,
    /// `lambda^2 / tau (1 - exp(-tau sum_j |b_j| / lambda))`.
    Exponential,
}

pub struct Bilevel {
    family: Family,
    /// Each column's gene.
    genes: Vec<u32>,
    /// Each gene's K.
    sizes: Vec<f64>,
    /// Each gene's sum of inner penalties, and the outer slope there over that at 0.
    sums: Vec<(f64, f64)>,
    lambda: f64,
    root: f64,
    curvatures: Curvatures,
}

impl Bilevel {
    pub fn new(family: Family, scaled: &Scaled, starts: &[usize]) -> Self {
        let ranges = starts.windows(2).map(|ends| ends[0]..ends[1]);
        let genes = (0..).zip(ranges.clone()).flat_map(|(gene, range)| range.map(move |_| gene));
        let sizes: Vec<f64> = ranges.map(|range| scaled.varying(range).max(1) as f64).collect();
        let sums = vec![(0.0, 1.0); sizes.len()];
        Self {
            family,
            genes: genes.collect(),
            sizes,
            sums,
            lambda: 0.0,
            root: 0.0,
            curvatures: Curvatures::default(),
        }
    }

    #[inline]
    fn inner(&self, t: f64) -> f64 {
        match self.family {
            Family::CompositeMcp => Shape::Mcp(GAMMA).value(t, self.root),
            Family::Exponential => t,
        }
    }

    fn outer_mcp(&self, gene: usize) -> Shape {
        Shape::Mcp(self.sizes[gene] * GAMMA * self.root / 2.0)
    }

    #[inline]
    fn set_sum(&mut self, gene: usize, sum: f64) {
        let relief = match self.family {
            Family::CompositeMcp => self.outer_mcp(gene).slope(sum, self.root) / self.root,
            Family::Exponential => (-TAU * sum / self.lambda).exp(),
        };
        self.sums[gene] = (sum, relief);
    }

    /// Of the whole penalty, in the size t of one coefficient.
    #[inline]
    fn slope(&self, column: usize, t: f64) -> f64 {
        let inner = match self.family {
            Family::CompositeMcp => self.root * Shape::Mcp(GAMMA).slope(t, self.root),
            Family::Exponential => self.lambda,
        };
        inner * self.sums[self.genes[column] as usize].1
    }
}

impl Penalty for Bilevel {
    fn units(&self) -> usize {
        self.genes.len()
    }

    fn is_convex(&self) -> bool {
        false
    }

    #[inline]
    fn columns(&self, unit: usize) -> Range<usize> {
        unit..unit + 1
    }

    fn visit(&mut self, lambda: f64, active: &[u32], parameters: &[f64]) -> f64 {
        (self.lambda, self.root) = (lambda, lambda.sqrt());
        let (mut total, mut rest) = (0.0, active);
        while let Some(&first) = rest.first() {
            let gene = self.genes[first as usize];
            let count = rest.iter().take_while(|&&j| self.genes[j as usize] == gene).count();
            let own = rest.split_off(..count).expect("within the slice");
            let sum = own.iter().map(|&j| self.inner(parameters[j as usize].abs())).sum();
            self.set_sum(gene as usize, sum);
            total += match self.family {
                Family::CompositeMcp => self.outer_mcp(gene as usize).value(sum, self.root),
                Family::Exponential => lambda * lambda / TAU * (1.0 - self.sums[gene as usize].1),
            };
        }
        total
    }

    #[inline]
    fn critical(&self, unit: usize, scores: &mut [f64]) -> f64 {
        scores[0].abs() / self.sums[self.genes[unit] as usize].1.max(f64::MIN_POSITIVE)
    }

    fn bend(&mut self, unit: usize, local: &Local) {
        self.curvatures.set(unit, local);
    }

    #[inline]
    fn update(&mut self, unit: usize, parameters: &mut [f64], scores: &mut [f64]) -> f64 {
        let old = parameters[0].abs();
        let curvature = self.curvatures.get(unit).unwrap_or(1.0);
        let z = curvature * parameters[0] + scores[0];
        let new = soft_threshold(z, self.slope(unit, old)) / curvature;
        let gene = self.genes[unit] as usize;
        self.set_sum(gene, self.sums[gene].0 + self.inner(new.abs()) - self.inner(old));
        replace(parameters, scores, new) * curvature.sqrt()
    }

    fn df(&self, unit: usize, parameters: &[f64], curvature: f64) -> f64 {
        let t = parameters[0].abs();
        t / (t + self.slope(unit, t) / curvature)
    }
}
