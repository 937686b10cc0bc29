//! SKAT-O (Lee, Wu and Lin 2012): the least p of `(1 - rho) SKAT + rho burden` over a grid of rho.
//!
//! Given the burden's chi-square x, each statistic is a line in x and in kappa, the squared length
//! of the weighted scores across the burden's direction. In a basis that starts with that direction
//! each kernel differs from SKAT's in one row, so one reduction serves all.

use std::f64::consts::PI;

use statrs::distribution::{ChiSquared, ContinuousCDF};

use super::{Answer, Method};
use crate::numeric::quadratic::Form;
use crate::numeric::tail;

/// The last stands for 1, at which kappa would drop out.
const RHOS: [f64; 7] = [0.0, 0.01, 0.04, 0.09, 0.25, 0.5, 0.999];
/// Down to this least p, the paper's approximations are made, as the SKAT package makes them.
/// Further out they would overstate the evidence.
const MOMENTS_DOWN_TO: f64 = 1e-5;
const STRIPS: usize = 128;
const NODES: usize = 8;

/// The statistics are SKAT's and the burden's, and the gene has `size` variants.
pub fn test(form: &Form, size: usize, [skat, burden]: [f64; 2]) -> Answer {
    // What rho multiplies the burden's direction by, relative to the others.
    let stretch = |rho: f64| 1.0 + rho * size as f64 / (1.0 - rho);
    let forms = RHOS.map(|rho| {
        let mut own = form.scaled(1.0 - rho);
        own.rows[0][0] *= stretch(rho);
        if let Some(second) = own.rows.get_mut(1) {
            second[1] *= stretch(rho);
        }
        own
    });
    let tails =
        forms.iter().zip(RHOS).map(|(own, rho)| own.tail((1.0 - rho) * skat + rho * burden));
    let least = tails.fold(0.0, f64::min);

    let &[[first, _], [second, link], ..] = form.rows.as_slice() else {
        return Answer::new(least, Method::Contour);
    };
    let (mut kappa, shared) = (form.clone(), link / first);
    kappa.rows.remove(0);
    kappa.rows[0] = [(second - shared).max(0.0), 0.0];
    if kappa.traces()[0] <= 1e-9 * first || least > -1e-9 {
        return Answer::new(least, Method::Contour);
    }
    let deep = least < MOMENTS_DOWN_TO.ln();
    // No statistic passes its quantile while kappa is under all of these lines in x.
    let lines: Vec<[f64; 2]> = (forms.iter().zip(RHOS))
        .map(|(own, rho)| {
            let quantile =
                if deep { own.quantile(least) } else { moment_quantile(own, least.exp()) };
            [quantile / (1.0 - rho), first * stretch(rho)]
        })
        .collect();
    let (ln_p, method) = if deep {
        (exactly(&kappa, shared, &lines, least), Method::SkatoExact)
    } else {
        (as_published(&kappa, shared, &lines, least), Method::SkatoMoments)
    };
    Answer::new(ln_p.min(least + (RHOS.len() as f64).ln()).min(least * 1e-3), method)
}

/// Given x, the first of kappa's scores has the squared mean `shared x`.
fn exactly(kappa: &Form, shared: f64, lines: &[[f64; 2]], least: f64) -> f64 {
    let below = kappa.rows.iter().skip(1).map(|row| row[1]).chain([0.0]);
    let mut rows: Vec<_> = kappa.rows.iter().zip(below).map(|(row, link)| [row[0], link]).collect();
    rows.reverse();
    let mut form = Form { rows, ..*kappa };
    let ln_tail = |x: f64, limit: f64| {
        form.shift = shared * x;
        form.tail(limit)
    };
    integrate(ln_tail, lines, 0.0, least).max(least)
}

/// The paper takes that mean to add `shared x` to kappa and to widen it, whatever x is.
fn as_published(kappa: &Form, shared: f64, lines: &[[f64; 2]], least: f64) -> f64 {
    let [mean, square, _] = kappa.traces();
    let narrowing = (square / (square + 2.0 * shared * kappa.rows[0][0])).sqrt();
    let line = |[height, slope]: &[f64; 2]| {
        [mean + narrowing * (height - mean), narrowing * (slope + shared)]
    };
    let lines: Vec<_> = lines.iter().map(line).collect();
    let low = (mean - 4.5 * (2.0 * square).sqrt()).max(0.0);
    let high = lines.iter().map(|line| line[0]).fold(f64::MAX, f64::min).max(low);
    let ln_tail = interpolate(|root| kappa.tail(root * root), low.sqrt(), high.sqrt());
    integrate(|_, limit| ln_tail(limit.sqrt()).min(0.0), &lines, low, least)
}

/// Of the chi-square that is shifted and scaled to have the form's mean, variance and kurtosis.
fn moment_quantile(form: &Form, p: f64) -> f64 {
    let [mean, square, fourth] = form.traces();
    let df = square * square / fourth;
    mean + (ChiSquared::new(df).expect("positive").inverse_cdf(1.0 - p) - df) * (square / df).sqrt()
}

/// ln P(kappa > the least of `height - slope x`) for a chi-square x, from `ln_tail(x, that limit)`.
/// kappa is all but certain to be over `low`, and `scale` is near the answer.
fn integrate(
    mut ln_tail: impl FnMut(f64, f64) -> f64,
    lines: &[[f64; 2]],
    low: f64,
    scale: f64,
) -> f64 {
    let limit =
        |x: f64| lines.iter().map(|[height, slope]| height - slope * x).fold(f64::MAX, f64::min);
    let last = lines.iter().map(|[height, slope]| (height - low) / slope).fold(f64::MAX, f64::min);
    if last <= 0.0 {
        return 0.0;
    }
    let width = last.sqrt() / STRIPS as f64;
    let terms = (0..STRIPS).map(|strip| {
        let x = ((strip as f64 + 0.5) * width).powi(2);
        ln_tail(x, limit(x)) - x / 2.0 + (width * (2.0 / PI).sqrt()).ln()
    });
    scale + terms.chain([tail::chi_square(last)]).map(|term| (term - scale).exp()).sum::<f64>().ln()
}

/// The polynomial through a function's values at Chebyshev's points, in barycentric form.
fn interpolate(function: impl Fn(f64) -> f64, low: f64, high: f64) -> impl Fn(f64) -> f64 {
    let node = |k: usize| {
        let (sine, cosine) = (PI * (k as f64 + 0.5) / NODES as f64).sin_cos();
        let point = low + (high - low) * (1.0 + cosine) / 2.0;
        [point, function(point), if k.is_multiple_of(2) { sine } else { -sine }]
    };
    let nodes: Vec<[f64; 3]> = (0..NODES).map(node).collect();
    move |x| {
        let terms =
            nodes.iter().map(|[point, value, weight]| (value, weight / (x - point + 1e-200)));
        let (sum, total) =
            terms.fold((0.0, 0.0), |(a, b), (value, weight)| (a + value * weight, b + weight));
        sum / total
    }
}
