//! The lambda at which any gene would enter, for many residuals in one pass over the data.

use rayon::prelude::*;

use crate::control::Control;
use crate::design::{Predictor, Scaled, sample_vector};
use crate::error::Result;
use crate::numeric::linalg::{MatrixRef, add_scaled, single_precision_product};
use crate::penalty::Penalty;

/// Columns in one task, and dense columns in one matrix product.
const TASK: usize = 4096;
const BATCH: usize = 64;

/// `residuals` has a column for each, weighted and with a sum of 0. Single precision is
/// ample for a quantile of the results.
pub fn find(
    scaled: &Scaled,
    penalty: &impl Penalty,
    residuals: MatrixRef,
    control: &Control,
) -> Result<Vec<f64>> {
    let count = residuals.ncols();
    let weighted =
        residuals.row_iter().flat_map(|row| row.iter().map(|x| (x / scaled.size) as f32));
    let by_sample: Vec<f32> = weighted.collect();
    let units: Vec<usize> = (0..penalty.units()).collect();
    let task = |unit: usize| penalty.columns(unit).start / TASK;
    let tasks: Vec<&[usize]> = units.chunk_by(|&a, &b| task(a) == task(b)).collect();
    control.begin(tasks.len());
    let largest = tasks.into_par_iter().map_init(Vec::new, |room, units| {
        let (first, end) =
            (penalty.columns(units[0]).start, penalty.columns(units[units.len() - 1]).end);
        let products = products(&scaled.predictors.columns()[first..end], &by_sample, count, room);
        let (mut largest, mut scores) = (vec![0f64; count], Vec::new());
        for &unit in units {
            for (k, largest) in largest.iter_mut().enumerate() {
                let score = |j: usize| {
                    f64::from(products[(j - first) * count + k]) * scaled.moments[j].factor
                };
                scores.clear();
                scores.extend(penalty.columns(unit).map(score));
                *largest = largest.max(penalty.critical(unit, &mut scores));
            }
        }
        control.advance(1).map(|()| largest)
    });
    let larger = |a: Vec<f64>, b: Vec<f64>| Ok(a.iter().zip(b).map(|(a, b)| a.max(b)).collect());
    largest.try_reduce(|| vec![0.0; count], larger)
}

/// `count` products for each column, from `count` values for each sample. `expanded` is scratch.
fn products(
    columns: &[Predictor],
    by_sample: &[f32],
    count: usize,
    expanded: &mut Vec<f32>,
) -> Vec<f32> {
    let samples = by_sample.len() / count;
    let mut products = vec![0.0; count * columns.len()];
    let (mut dense, sparse): (Vec<_>, Vec<_>) =
        columns.iter().zip(products.chunks_mut(count)).partition(|(column, _)| column.is_dense());
    for (column, sums) in sparse {
        column
            .for_each(|i, value| add_scaled(sums, value as f32, &by_sample[i * count..][..count]));
    }
    let mut vector = sample_vector(samples, 0);
    for batch in dense.chunks_mut(BATCH) {
        expanded.clear();
        for (column, _) in &*batch {
            let vector = vector.col_as_slice_mut(0);
            vector.fill(0.0);
            column.add_to(vector, 1.0, None);
            expanded.extend(vector[..samples].iter().map(|&value| value as f32));
        }
        let found = single_precision_product(by_sample, expanded, samples);
        batch
            .iter_mut()
            .zip(found.chunks(count))
            .for_each(|((_, sums), own)| sums.copy_from_slice(own));
    }
    products
}
