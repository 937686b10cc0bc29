//! Forward selection among the variants of one gene.

use crate::design::{COLLINEAR, Fit, Summary};
use crate::numeric::linalg::{Matrix, add_scaled};

pub struct Forward<'a> {
    summary: &'a Summary,
    pub chosen: Vec<usize>,
    /// Given the chosen variants, as are the scores and variances.
    pub fit: Fit,
    score: Vec<f64>,
    variances: Vec<f64>,
    /// For each chosen variant's orthonormal direction: its products with all the variants, and
    /// with the residual.
    directions: Vec<(Vec<f64>, f64)>,
}

impl<'a> Forward<'a> {
    /// The summary needs all pairs of the Gram matrix.
    pub fn new(summary: &'a Summary) -> Self {
        Self::with_scores(summary, summary.score.clone(), summary.fit)
    }

    pub fn with_scores(summary: &'a Summary, score: Vec<f64>, fit: Fit) -> Self {
        let variances = summary.variances();
        Self { summary, chosen: Vec::new(), fit, score, variances, directions: Vec::new() }
    }

    /// The fall in RSS if the variant were taken. None if the model explains the variant.
    #[inline]
    pub fn gain(&self, variant: usize) -> Option<f64> {
        let variance = self.variances[variant];
        (variance > COLLINEAR * self.summary.gram.diagonal[variant])
            .then(|| self.score[variant].powi(2) / variance)
    }

    /// The variant with the largest gain, and that gain.
    pub fn best(&self) -> Option<(usize, f64)> {
        let mut best = None;
        for (j, gain) in (0..self.score.len()).filter_map(|j| Some((j, self.gain(j)?))) {
            // Among equal gains the first wins, whatever the rounding.
            if best.is_none_or(|(_, most)| gain > most * (1.0 + 1e-9)) {
                best = Some((j, gain));
            }
        }
        best.filter(|_| self.fit.df > 2.0)
    }

    pub fn take(&mut self, variant: usize) {
        let mut direction = self.summary.covariances(variant);
        for (earlier, _) in &self.directions {
            add_scaled(&mut direction, -earlier[variant], earlier);
        }
        let inverse = self.variances[variant].sqrt().recip();
        let along = self.score[variant] * inverse;
        for ((x, score), variance) in
            direction.iter_mut().zip(&mut self.score).zip(&mut self.variances)
        {
            *x *= inverse;
            *score -= along * *x;
            *variance -= *x * *x;
        }
        self.fit = self.fit.less(along * along, 1.0);
        self.chosen.push(variant);
        self.directions.push((direction, along));
    }

    /// The summary given the chosen variants.
    pub fn remainder(&self) -> Summary {
        let mut summary = self.summary.clone();
        let loadings = |k: usize, j: usize| self.directions[k].0[j];
        let along: Vec<f64> = self.directions.iter().map(|(_, along)| *along).collect();
        summary.extend(&Matrix::from_fn(along.len(), self.score.len(), loadings), &along);
        Summary { fit: self.fit, ..summary }
    }
}
