//! A gene's G'G. Rare variants seldom share carriers, so it is sparse.

use std::cell::RefCell;

use super::metric::Metric;
use super::predictor::Predictor;

/// Which off-diagonal entries are wanted.
#[derive(Clone, Copy)]
pub enum Pairs {
    None,
    Rare,
    /// Of rare variants, with 0 for a missing call. Such a summary is in single precision, and has no scores.
    Rough,
    All,
}

#[derive(Clone, Default)]
pub struct Gram {
    pub diagonal: Vec<f64>,
    /// `(j, k, value)` once for each two columns.
    pub pairs: Vec<(u32, u32, f64)>,
}

/// One of a family's entries, linked to the one before it. An unrelated sample is a family.
struct Link {
    value: f64,
    column: u32,
    previous: u32,
    sample: u32,
}

#[derive(Default)]
struct Scratch {
    /// One more than each family's latest link. All zero between calls.
    latest: Vec<u32>,
    links: Vec<Link>,
}

thread_local!(static SCRATCH: RefCell<Scratch> = RefCell::default());

impl Scratch {
    /// Visits the earlier entries of the same family with their weighted products, and adds this one.
    #[inline]
    fn link(
        &mut self,
        metric: &Metric,
        (column, sample, value): (u32, usize, f64),
        mut visit: impl FnMut(u32, f64),
    ) {
        let family = metric.family(sample);
        let previous = self.latest[family];
        let mut at = previous;
        while at != 0 {
            let link = &self.links[at as usize - 1];
            visit(link.column, metric.between(sample, link.sample as usize) * value * link.value);
            at = link.previous;
        }
        self.links.push(Link { value, column, previous, sample: sample as u32 });
        self.latest[family] = self.links.len() as u32;
    }

    fn with<T>(metric: &Metric, work: impl FnOnce(&mut Self) -> T) -> T {
        SCRATCH.with_borrow_mut(|scratch| {
            scratch.latest.resize(metric.samples, 0);
            let result = work(scratch);
            for link in scratch.links.drain(..) {
                scratch.latest[metric.family(link.sample as usize)] = 0;
            }
            result
        })
    }
}

/// The non-zero weighted products among the numbered columns, which are in increasing order.
pub fn pairs(columns: &[(u32, &Predictor)], metric: &Metric) -> Vec<(u32, u32, f64)> {
    let (dense, sparse): (Vec<_>, Vec<_>) = columns.iter().partition(|(_, x)| x.is_dense());
    let mut pairs = sparse_pairs(&sparse, metric);
    for (place, &(j, column)) in dense.iter().enumerate().skip(usize::from(sparse.is_empty())) {
        let vector = metric.times_column(column);
        let products = sparse.iter().chain(&dense[..place]).map(|&(k, x)| (j, k, x.dot(&vector)));
        pairs.extend(products.filter(|&(.., product)| product != 0.0));
    }
    pairs
}

/// The cost is one step for each entry, and one for each two entries of the same family.
fn sparse_pairs(columns: &[(u32, &Predictor)], metric: &Metric) -> Vec<(u32, u32, f64)> {
    let mut pairs = Vec::new();
    let [_, .., (last, _)] = columns else { return pairs };
    Scratch::with(metric, |scratch| {
        let (mut sums, mut touched) = (vec![0.0; *last as usize + 1], Vec::new());
        for &(column, variant) in columns {
            variant.for_each(|sample, value| {
                if value == 0.0 {
                    return;
                }
                scratch.link(metric, (column, sample, value), |other, product| {
                    if sums[other as usize] == 0.0 {
                        touched.push(other);
                    }
                    sums[other as usize] += product;
                });
            });
            for other in touched.drain(..) {
                let sum = std::mem::take(&mut sums[other as usize]);
                if sum != 0.0 && other != column {
                    pairs.push((column, other, sum));
                }
            }
        }
    });
    pairs
}

/// Each column's x'Wx.
pub fn squares(columns: &[Predictor], metric: &Metric) -> Vec<f64> {
    let mut squares: Vec<f64> = columns.iter().map(|x| x.square_dot(metric.diagonal())).collect();
    if !metric.is_diagonal() {
        add_family_squares(columns, metric, &mut squares);
    }
    squares
}

/// Adds to each column's square what pairs of relatives add to x'Wx.
pub fn add_family_squares(columns: &[Predictor], metric: &Metric, squares: &mut [f64]) {
    let dense: Vec<_> = columns.iter().filter(|column| column.is_dense()).collect();
    let mut of_dense = metric.dense_family_squares(&dense).into_iter();
    for (column, square) in columns.iter().zip(squares) {
        if column.is_dense() {
            *square += of_dense.next().expect("one for each dense column");
            continue;
        }
        Scratch::with(metric, |scratch| {
            column.for_each(|i, x| {
                scratch.link(metric, (0, i, x), |_, product| *square += 2.0 * product);
            });
        });
    }
}

impl Gram {
    pub fn times(&self, vector: &[f64]) -> Vec<f64> {
        let mut result = vec![0.0; vector.len()];
        self.add_times(1.0, vector, &mut result);
        result
    }

    /// `target += scale G'G vector`.
    #[inline]
    pub fn add_times(&self, scale: f64, vector: &[f64], target: &mut [f64]) {
        for ((sum, diagonal), x) in target.iter_mut().zip(&self.diagonal).zip(vector) {
            *sum += scale * diagonal * x;
        }
        for &(j, k, value) in &self.pairs {
            target[j as usize] += scale * value * vector[k as usize];
            target[k as usize] += scale * value * vector[j as usize];
        }
    }
}
