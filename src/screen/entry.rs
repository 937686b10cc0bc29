//! How a selected gene enters the model.

use super::drivers;
use super::evidence::Weights;
use crate::design::{Feature, Model, Pairs, Summary, combine};
use crate::numeric::linalg::{conjugate_gradient, dot};

/// A gene enters whole while it has at most this many variants,
const WHOLE_GENE: usize = 500;
/// and the model would have at most this many columns and this share of the degrees of freedom.
const WHOLE_MODEL: usize = 1200;
const WHOLE_SHARE: f64 = 1.0 / 3.0;
/// Every test costs the square of the model's columns. From so many on, a gene keeps only its first
/// drivers apart, and all its other columns become one.
const CROWDED: usize = 1500;
const LEADS: usize = 2;

/// With all its variants, so that none of its signal is left for a gene that shares carriers.
/// Past the limits: with its drivers, its burdens and a ridge fit of the rest.
pub fn add(model: &mut Model, ids: &[u32]) {
    let room = WHOLE_MODEL.min((WHOLE_SHARE * model.null.fit.df) as usize);
    if ids.len() == 1 || (ids.len() <= WHOLE_GENE && model.rank() + ids.len() <= room) {
        return whole(model, ids);
    }
    let summary = {
        let view = model.view(None);
        view.calibrated(view.summary(ids, Pairs::All), ids)
    };
    let drivers = drivers::select(&summary);
    let mut features: Vec<_> = drivers.chosen.iter().copied().map(Feature::single).collect();
    features.extend(Weights::new(&model.null.cohort, ids).kernels().map(Feature::weighted));
    let (coefficients, df) = ridge(&drivers.remainder());
    features.push(Feature::weighted(&coefficients));
    if model.rank() < CROWDED {
        return model.push(ids, &features, df);
    }
    let apart = drivers.chosen.len().min(LEADS);
    let (joint, mut sum) = (combine(&summary, &features), vec![0.0; ids.len()]);
    let fit = conjugate_gradient(|x| joint.times(x), &joint.score);
    for (feature, coefficient) in features.drain(apart..).zip(&fit[apart..]) {
        feature.0.iter().for_each(|&(j, weight)| sum[j] += coefficient * weight);
    }
    features.push(Feature::weighted(&sum));
    model.push(ids, &features, df + (fit.len() - features.len()) as f64);
}

pub fn whole(model: &mut Model, ids: &[u32]) {
    model.push(ids, &(0..ids.len()).map(Feature::single).collect::<Vec<_>>(), 0.0);
}

/// Ridge coefficients, and the degrees of freedom that a column fitted so takes beyond its own.
fn ridge(summary: &Summary) -> (Vec<f64>, f64) {
    let variances = summary.variances();
    // Moment estimate of the effects' variance over the residual variance, from E z^2 = 1 + t V.
    let live = summary.score.iter().zip(&variances).filter(|(_, v)| **v > 0.0);
    let excess: f64 = live.map(|(u, v)| u * u / (v * summary.fit.dispersion()) - 1.0).sum();
    let penalty = variances.iter().sum::<f64>() / excess;
    if penalty.is_nan() || penalty <= 0.0 {
        return (vec![0.0; variances.len()], 0.0);
    }
    let penalized = |x: &[f64]| {
        summary.times(x).into_iter().zip(x).map(|(product, x)| product + penalty * x).collect()
    };
    let shrinkage: Vec<f64> = variances.iter().map(|v| v / (v + penalty)).collect();
    let df = shrinkage.iter().sum::<f64>().powi(2) / dot(&shrinkage, &shrinkage);
    (conjugate_gradient(penalized, &summary.score), (df - 1.0).min(summary.fit.df / 2.0))
}
