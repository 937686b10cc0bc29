//! SKAT and SKAT-O on a gene's kernel WVW.

use std::borrow::Cow;
use std::cell::OnceCell;

use super::{Answer, Method, skato};
use crate::design::Summary;
use crate::numeric::lanczos;
use crate::numeric::linalg::{as_column, dot};
use crate::numeric::quadratic::Form;

/// How many rows of a large kernel are found, and the least p for which they are enough.
const DEPTHS: [(usize, f64); 3] = [(32, 0.2), (128, 0.05), (768, 0.0)];

pub struct Kernel<'a> {
    summary: Cow<'a, Summary>,
    weights: Vec<f64>,
    /// The score of the weighted sum.
    burden: f64,
    trace: f64,
    /// At each depth. The first basis vector is the direction of the burden.
    forms: [OnceCell<Form>; 3],
}

impl<'a> Kernel<'a> {
    pub fn new(summary: Cow<'a, Summary>, weights: Vec<f64>, burden: f64) -> Self {
        let squares: Vec<f64> = weights.iter().map(|weight| weight * weight).collect();
        let trace = dot(&squares, &summary.variances());
        Self { summary, weights, burden, trace, forms: Default::default() }
    }

    pub fn skat(&self) -> Answer {
        self.deepen(|form, [squares, _]| {
            let method = if form.rest.is_some() { Method::ContourMatched } else { Method::Contour };
            Answer::new(form.tail(squares), method)
        })
    }

    pub fn skato(&self) -> Answer {
        if self.summary.variance_along(&self.weights) == 0.0 {
            return self.skat();
        }
        self.deepen(|form, statistics| skato::test(form, self.weights.len(), statistics))
    }

    /// `test` gets a form, the sum of the squared weighted scores, and the square of their sum.
    fn deepen(&self, test: impl Fn(&Form, [f64; 2]) -> Answer) -> Answer {
        let mut answer = Answer::none(Method::Explained);
        let scores: Vec<f64> =
            self.weights.iter().zip(&self.summary.score).map(|(w, u)| w * u).collect();
        let statistics = [dot(&scores, &scores), self.burden.powi(2)];
        for (cell, (steps, enough)) in self.forms.iter().zip(DEPTHS).filter(|_| self.trace > 0.0) {
            let form = cell.get_or_init(|| self.reduce(steps));
            answer = test(form, statistics.map(|q| q / self.summary.fit.dispersion()));
            if form.rest.is_none() || answer.ln_p > enough.ln() {
                break;
            }
        }
        answer
    }

    fn reduce(&self, steps: usize) -> Form {
        let weigh =
            |x: &[f64]| -> Vec<f64> { x.iter().zip(&self.weights).map(|(x, w)| x * w).collect() };
        let size = self.weights.len();
        // Shared missing calls link every two variants.
        if self.summary.gram.pairs.len() > size * size / 8 {
            let dense = self.summary.kernel(&(0..size).collect::<Vec<_>>(), &self.weights);
            let times = |x: &[f64]| (&dense * as_column(x)).col_as_slice(0).to_vec();
            let traces = [self.trace, dense.squared_norm_l2()];
            return lanczos::reduce(times, vec![1.0; size], steps, traces);
        }
        let square = if size > steps {
            self.summary.kernel_row_squares(&self.weights).iter().sum()
        } else {
            0.0
        };
        lanczos::reduce(
            |x| weigh(&self.summary.times(&weigh(x))),
            vec![1.0; size],
            steps,
            [self.trace, square],
        )
    }
}
