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
        let panel = basis_and(&weights, &basis, &[&residual]);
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

    /// The basis, the residual and then another whitened vector.
    pub fn panel_with(&self, other: &[f64]) -> Panel {
        basis_and(&self.weights, &self.basis, &[&self.residual, other])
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
        let variants = self.variants(&genes.concat());
        let products = match pairs {
            Pairs::Rough => self.panel.rough_products(&variants, self.basis.ncols()),
            _ => self.panel.products(&variants),
        };
        self.summaries_from(products, genes, pairs)
    }

    /// From the variants' products with a panel that starts with the basis and the residual.
    pub fn summaries_from<'a>(
        &'a self,
        products: Matrix,
        genes: &'a [&[u32]],
        pairs: Pairs,
    ) -> impl Iterator<Item = Summary> + 'a {
        let squares = self.squares(&genes.concat());
        let (rank, mut end) = (self.basis.ncols(), 0);
        genes.iter().map(move |ids| {
            let start = end;
            end += ids.len();
            Summary {
                score: (start..end).map(|j| products[(rank, j)]).collect(),
                gram: Gram {
                    diagonal: squares[start..end].to_vec(),
                    pairs: self.pairs(ids, pairs),
                },
                loadings: products.submatrix(0, start, rank, ids.len()).to_owned(),
                fit: self.fit,
            }
        })
    }

    /// Likewise, for any columns.
    pub fn summary_of(&self, columns: &[Predictor], products: &Matrix) -> Summary {
        let square = |column: &Predictor| {
            let mut sum = 0.0;
            column.for_each(|sample, value| sum += self.weights[sample] * value * value);
            sum
        };
        let (rank, numbered): (_, Vec<_>) = (self.basis.ncols(), (0..).zip(columns).collect());
        Summary {
            score: products.row(rank).iter().copied().collect(),
            gram: Gram {
                diagonal: columns.iter().map(square).collect(),
                pairs: gram::pairs(&numbered, &self.weights),
            },
            loadings: products.subrows(0, rank).to_owned(),
            fit: self.fit,
        }
    }

    fn pairs(&self, ids: &[u32], pairs: Pairs) -> Vec<(u32, u32, f64)> {
        let wanted = |&(_, &id): &(u32, &u32)| match pairs {
            Pairs::None => false,
            Pairs::Rare | Pairs::Rough => self.cohort.maf(id) < RARE_MAF,
            Pairs::All => true,
        };
        let column = |id: u32| match (self.cohort.variant(id), pairs) {
            (variant, Pairs::Rough) => Predictor::from(variant.without_missing()),
            (variant, _) => Predictor::from(variant),
        };
        let paired: Vec<_> =
            (0..).zip(ids).filter(wanted).map(|(j, &id)| (j, column(id))).collect();
        gram::pairs(&paired.iter().map(|(j, x)| (*j, x)).collect::<Vec<_>>(), &self.weights)
    }

    fn squares(&self, ids: &[u32]) -> Vec<f64> {
        if let Some(weights) = &self.unequal {
            return weights.square_products(&self.variants(ids)).row(0).iter().copied().collect();
        }
        ids.iter().map(|&id| self.cohort.squares(id)).collect()
    }
}

fn basis_and(weights: &[f64], basis: &Matrix, others: &[&[f64]]) -> Panel {
    let rank = basis.ncols();
    Panel::new(weights.len(), rank + others.len(), |i, k| {
        weights[i].sqrt() * if k < rank { basis[(i, k)] } else { others[k - rank][i] }
    })
}
