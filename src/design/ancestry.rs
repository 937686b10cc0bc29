//! What principal components need of the genotypes.

use std::collections::VecDeque;

use rayon::prelude::*;

use super::predictor::Predictor;
use crate::control::Control;
use crate::error::Result;
use crate::genotype::{Cohort, Panel};
use crate::numeric::linalg::{Matrix, long_dot, subtract_product};

/// A variant is linked if its r^2 with one of the last `WINDOW` kept is over this.
const LINKED: f64 = 0.2;
const WINDOW: usize = 50;
/// Variants that are pruned together, and that are multiplied together.
const RUN: usize = 2048;
const BATCH: usize = 32;
/// Partial sums. Their number is fixed, so that results cannot depend on the threads.
const PARTS: usize = 16;

/// The variants that are not linked to earlier ones, as judged in these samples.
pub fn unlinked(
    cohort: &Cohort,
    ids: &[u32],
    samples: &[u32],
    control: &Control,
) -> Result<Vec<u32>> {
    control.begin(ids.len());
    let runs = ids.par_chunks(RUN).map(|run| {
        let (mut kept, mut window) = (Vec::new(), VecDeque::<Vec<f64>>::new());
        for &id in run {
            let variant = cohort.variant(id);
            let values = || samples.iter().map(|&i| variant.value(i as usize));
            let mean = values().sum::<f64>() / samples.len() as f64;
            let length = values().map(|x| (x - mean).powi(2)).sum::<f64>().sqrt();
            let values: Vec<f64> = values().map(|x| (x - mean) / length).collect();
            if length > 1e-6
                && window.iter().all(|other| long_dot(other, &values).powi(2) <= LINKED)
            {
                kept.push(id);
                window.truncate(WINDOW - 1);
                window.push_front(values);
            }
        }
        control.advance(run.len()).map(|()| kept)
    });
    Ok(runs.collect::<Result<Vec<_>>>()?.concat())
}

/// `X X' V` for variants scaled by `1 / sqrt(2 MAF (1 - MAF))`. X is not centred, so the caller
/// centres V and the result.
pub fn relationship_times(
    cohort: &Cohort,
    ids: &[u32],
    vectors: &Matrix,
    control: &Control,
) -> Result<Matrix> {
    let (samples, count) = vectors.shape();
    let (panel, padded) =
        (<Panel>::new(samples, count, |i, k| vectors[(i, k)]), samples.next_multiple_of(16));
    control.begin(ids.len());
    let parts = ids.par_chunks(ids.len().div_ceil(PARTS).max(1)).map(|part| {
        let (mut sum, mut expanded) = (Matrix::zeros(padded, count), Matrix::zeros(padded, BATCH));
        for batch in part.chunks(BATCH) {
            let variants: Vec<_> = batch.iter().map(|&id| cohort.variant(id)).collect();
            let products = panel.products(&variants);
            for (j, (variant, &id)) in variants.into_iter().zip(batch).enumerate() {
                let (target, maf) = (expanded.col_as_slice_mut(j), cohort.maf(id));
                target.fill(0.0);
                Predictor::from(variant).add_to(target, -0.5 / (maf * (1.0 - maf)), None);
            }
            subtract_product(sum.as_mut(), expanded.subcols(0, batch.len()), products.transpose());
            control.advance(batch.len())?;
        }
        Ok(sum)
    });
    let total = parts
        .collect::<Result<Vec<_>>>()?
        .into_iter()
        .fold(Matrix::zeros(padded, count), |a, b| a + b);
    Ok(total.subrows(0, samples).to_owned())
}
