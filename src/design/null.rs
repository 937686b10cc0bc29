//! One trait's null model: sample weights, covariates and residual.

use std::sync::Arc;

use super::RARE_MAF;
use super::gram::{self, Gram, Pairs};
use super::predictor::Predictor;
use super::summary::{Fit, Summary};
use crate::genotype::{Cohort, Panel, Variant};
use crate::numeric::linalg::{Matrix, dot};

pub struct Null {
    pub cohort: Arc<Cohort>,
    pub fit: Fit,
    pub(super) weights: Vec<f64>,
    /// Whitened and orthonormal, with the intercept in its span.
    pub(super) basis: Matrix,
    /// Whitened.
    pub(super) residual: Vec<f64>,
    /// The basis and then the residual.
    panel: Panel,
    /// The weights, unless every analysed sample has weight 1.
    unequal: Option<Panel>,
}

impl Null {
    /// `basis` and `residual` are whitened, and have a row for every sample of the genotypes.
    pub fn new(cohort: Arc<Cohort>, weights: Vec<f64>, basis: Matrix, residual: Vec<f64>) -> Self {
        let samples = cohort.genotypes().samples();
        assert_eq!([weights.len(), basis.nrows(), residual.len()], [samples; 3]);
        let rank = basis.ncols();
        let panel = Panel::new(samples, rank + 1, |i, k| {
            weights[i].sqrt() * if k < rank { basis[(i, k)] } else { residual[i] }
        });
        let equal = weights.iter().all(|weight| [0.0, 1.0].contains(weight));
        let unequal = (!equal).then(|| Panel::new(samples, 1, |i, _| weights[i]));
        let fit = Fit { rss: dot(&residual, &residual), df: (cohort.size() - rank) as f64 };
        Self { cohort, fit, weights, basis, residual, panel, unequal }
    }

    /// Products of genotypes with this panel are inner products with the whitened columns.
    pub fn panel(&self, whitened: &Matrix) -> Panel {
        let value = |i: usize, k| self.weights[i].sqrt() * whitened[(i, k)];
        Panel::new(whitened.nrows(), whitened.ncols(), value)
    }

    pub fn variants(&self, ids: &[u32]) -> Vec<Variant<'_>> {
        ids.iter().map(|&id| self.cohort.variant(id)).collect()
    }

    pub fn summary(&self, ids: &[u32], pairs: Pairs) -> Summary {
        self.summaries(&[ids], pairs).next().expect("one for each gene")
    }

    /// Genes in one batch share passes over the panel.
    pub fn summaries<'a>(
        &'a self,
        genes: &'a [&[u32]],
        pairs: Pairs,
    ) -> impl Iterator<Item = Summary> + 'a {
        let all_ids = genes.concat();
        let variants = self.variants(&all_ids);
        let products = self.panel.products(&variants);
        let squares = self.squares(&all_ids, &variants);
        let (rank, mut end) = (self.basis.ncols(), 0);
        genes.iter().map(move |ids| {
            let start = end;
            end += ids.len();
            let wanted = |&(j, _): &(u32, Variant)| match pairs {
                Pairs::None => false,
                Pairs::Rare => self.cohort.maf(ids[j as usize]) < RARE_MAF,
                Pairs::All => true,
            };
            let paired = (0..).zip(variants[start..end].iter().copied()).filter(wanted);
            let paired: Vec<_> = paired.map(|(j, variant)| (j, Predictor::from(variant))).collect();
            let paired: Vec<_> = paired.iter().map(|(j, column)| (*j, column)).collect();
            Summary {
                score: (start..end).map(|j| products[(rank, j)]).collect(),
                gram: Gram {
                    diagonal: squares[start..end].to_vec(),
                    pairs: gram::pairs(&paired, &self.weights),
                },
                loadings: products.submatrix(0, start, rank, ids.len()).to_owned(),
                fit: self.fit,
            }
        })
    }

    fn squares(&self, ids: &[u32], variants: &[Variant]) -> Vec<f64> {
        if let Some(weights) = &self.unequal {
            return weights.square_products(variants).row(0).iter().copied().collect();
        }
        let from_counts = |(&id, variant): (&u32, &Variant)| {
            let counts = self.cohort.counts(id);
            let imputed = f64::from(counts.missing) * variant.values[3].powi(2);
            f64::from(counts.ones) + 4.0 * f64::from(counts.twos) + imputed
        };
        ids.iter().zip(variants).map(from_counts).collect()
    }
}
