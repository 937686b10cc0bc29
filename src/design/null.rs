//! One trait's null model: sample weights, covariates and residual.

use std::cell::LazyCell;
use std::sync::atomic::AtomicU32;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, OnceLock};

use super::RARE_MAF;
use super::gram::{self, Gram, Pairs};
use super::metric::Metric;
use super::predictor::Predictor;
use super::risks::Risks;
use super::summary::{Fit, Summary};
use crate::genotype::{Calls, Cohort, Panel, Real, RoughPanel, Variant};
use crate::numeric::linalg::{Matrix, dot};

pub struct Null {
    pub cohort: Arc<Cohort>,
    pub fit: Fit,
    pub metric: Arc<Metric>,
    /// Of a binary trait.
    pub risks: Option<Risks>,
    /// Orthonormal, with the intercept in its span.
    pub(super) basis: Matrix,
    /// For a binary trait, the working residual.
    pub(super) residual: Vec<f64>,
    /// The basis and then the residual.
    panel: OnceLock<Panel>,
    /// The basis alone.
    rough: OnceLock<RoughPanel>,
    /// The metric's diagonal, unless every analysed sample has weight 1.
    unequal: Option<(Panel, RoughPanel)>,
    /// What each variant's missing calls add to its score, once that is known.
    absent: OnceLock<(Vec<f32>, Vec<AtomicU32>)>,
}

impl Null {
    /// Vectors have a row for every sample of the genotypes. `chances` are those of being a case.
    pub fn new(
        cohort: Arc<Cohort>,
        metric: Arc<Metric>,
        basis: Matrix,
        residual: Vec<f64>,
        chances: Option<Vec<f64>>,
    ) -> Self {
        let samples = cohort.genotypes().samples();
        assert_eq!([metric.samples, basis.nrows(), residual.len()], [samples; 3]);
        let weights = metric.diagonal();
        let equal = weights.iter().all(|weight| [0.0, 1.0].contains(weight));
        let unequal = (!equal).then(|| {
            (Panel::new(samples, 1, |i, _| weights[i]), Panel::new(samples, 1, |i, _| weights[i]))
        });
        let df = (cohort.size() - basis.ncols()) as f64;
        let fit = match chances {
            Some(_) => Fit::binary(df),
            None => Fit { rss: dot(&residual, &metric.times(&residual)), df, binary: false },
        };
        Self {
            cohort,
            fit,
            metric,
            risks: chances.map(Risks::new),
            basis,
            residual,
            unequal,
            panel: OnceLock::new(),
            rough: OnceLock::new(),
            absent: OnceLock::new(),
        }
    }

    /// Products of genotypes with this panel are inner products with the columns.
    pub fn panel<T: Real, const W: usize>(&self, columns: &Matrix) -> Panel<T, W> {
        weighted_panel(&self.metric, columns, &[])
    }

    /// The basis, the residual and then another vector.
    pub fn panel_with(&self, other: &[f64]) -> Panel {
        weighted_panel(&self.metric, &self.basis, &[&self.residual, other])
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
        let ids = genes.concat();
        let products = if matches!(pairs, Pairs::Rough) {
            let panel = self.rough.get_or_init(|| self.panel(&self.basis));
            let mut products = panel.products(&self.rough_variants(&ids));
            products.resize_with(self.basis.ncols() + 1, ids.len(), |_, _| 0.0);
            products
        } else {
            let panel = || weighted_panel(&self.metric, &self.basis, &[&self.residual]);
            self.panel.get_or_init(panel).products(&self.variants(&ids))
        };
        self.summaries_from(products, genes, pairs)
    }

    /// With a panel that starts with a residual. The missing calls of carrier lists count for that
    /// alone, and as they do for the null's: they are many, and a model's terms hardly touch them.
    pub fn rough_products(&self, panel: &RoughPanel, ids: &[u32]) -> Matrix {
        let variants = self.rough_variants(ids);
        let mut products = panel.products(&variants);
        for (j, &id) in ids.iter().enumerate() {
            if self.cohort.called(id) < self.cohort.size() as u32 {
                products[(0, j)] += self.absent_score(id);
            }
        }
        products
    }

    fn rough_variants(&self, ids: &[u32]) -> Vec<Variant<'_>> {
        let variants = ids.iter().map(|&id| self.cohort.variant(id));
        let listed = |variant: &Variant| matches!(variant.column.calls, Calls::Lists(..));
        variants.map(|own| if listed(&own) { own.without_missing() } else { own }).collect()
    }

    fn absent_score(&self, id: u32) -> f64 {
        let (residual, known) = self.absent.get_or_init(|| {
            let unknown = (0..self.cohort.genotypes().variants()).map(|_| AtomicU32::new(u32::MAX));
            (
                self.metric.times(&self.residual).into_iter().map(f32::near).collect(),
                unknown.collect(),
            )
        });
        let mut bits = known[id as usize].load(Relaxed);
        if bits == u32::MAX {
            let variant = self.cohort.variant(id);
            let Calls::Lists(_, absent) = variant.column.calls else { return 0.0 };
            bits = f32::near(variant.values[3] * absent.sum(residual)).to_bits();
            known[id as usize].store(bits, Relaxed);
        }
        f32::from_bits(bits).into()
    }

    /// From the variants' products with a panel that starts with the basis and the residual.
    pub fn summaries_from<'a>(
        &'a self,
        products: Matrix,
        genes: &'a [&[u32]],
        pairs: Pairs,
    ) -> impl Iterator<Item = Summary> + 'a {
        let squares = self.squares(&genes.concat(), pairs);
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

    /// Likewise, for any one column.
    pub fn summary_of(&self, column: Predictor, products: &Matrix) -> Summary {
        let (diagonal, rank) = (gram::squares(&[column], &self.metric), self.basis.ncols());
        Summary {
            score: vec![products[(rank, 0)]],
            gram: Gram { diagonal, pairs: Vec::new() },
            loadings: products.subrows(0, rank).to_owned(),
            fit: self.fit,
        }
    }

    /// The weighted product of a column with each variant.
    pub fn shared(&self, column: &Predictor, ids: &[u32]) -> Vec<f64> {
        let weighted = LazyCell::new(|| self.metric.times_column(column));
        self.variants(ids).into_iter().map(|own| Predictor::from(own).dot(&weighted)).collect()
    }

    fn predictor(&self, id: u32, pairs: Pairs) -> Predictor<'_> {
        let rough = matches!(pairs, Pairs::Rough) && self.cohort.maf(id) < RARE_MAF;
        let variant = self.cohort.variant(id);
        Predictor::from(if rough { variant.without_missing() } else { variant })
    }

    fn pairs(&self, ids: &[u32], pairs: Pairs) -> Vec<(u32, u32, f64)> {
        let wanted = |&(_, &id): &(u32, &u32)| match pairs {
            Pairs::None => false,
            Pairs::Rare | Pairs::Rough => self.cohort.maf(id) < RARE_MAF,
            Pairs::All => true,
        };
        let paired = (0..).zip(ids).filter(wanted).map(|(j, &id)| (j, self.predictor(id, pairs)));
        let paired: Vec<_> = paired.collect();
        gram::pairs(&paired.iter().map(|(j, x)| (*j, x)).collect::<Vec<_>>(), &self.metric)
    }

    fn squares(&self, ids: &[u32], pairs: Pairs) -> Vec<f64> {
        let mut squares: Vec<f64> = match &self.unequal {
            Some((exact, rough)) => {
                let squares = match pairs {
                    Pairs::Rough => rough.square_products(&self.rough_variants(ids)),
                    _ => exact.square_products(&self.variants(ids)),
                };
                squares.row(0).iter().copied().collect()
            }
            None => ids.iter().map(|&id| self.cohort.squares(id)).collect(),
        };
        if !self.metric.is_diagonal() {
            let columns: Vec<_> = ids.iter().map(|&id| self.predictor(id, pairs)).collect();
            gram::add_family_squares(&columns, &self.metric, &mut squares);
        }
        squares
    }
}

fn weighted_panel<T: Real, const W: usize>(
    metric: &Metric,
    columns: &Matrix,
    others: &[&[f64]],
) -> Panel<T, W> {
    let all = (0..columns.ncols()).map(|k| columns.col_as_slice(k)).chain(others.iter().copied());
    let weighted: Vec<_> = all.map(|vector| metric.times(vector)).collect();
    Panel::new(metric.samples, weighted.len(), |i, k| weighted[k][i])
}
