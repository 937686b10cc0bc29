//! Tests of one gene or one variant at a time, given the covariates.

mod acat;
mod collapsed;
mod gene;
mod kernel;
mod skato;
mod tester;
mod threshold;

pub use gene::Test;
pub use tester::Tester;

/// How a p-value was found, or why there is none.
#[derive(Clone, Copy)]
pub enum Method {
    ChiSquare,
    StudentT,
    Saddlepoint,
    Contour,
    /// A contour integral in which one chi-square stands for a large gene's small eigenvalues.
    ContourMatched,
    SkatoMoments,
    SkatoExact,
    Cauchy,
    Sampled,
    NoVariants,
    Explained,
}

impl Method {
    /// In the order of the variants.
    pub const NAMES: [&str; 11] = [
        "chi-square",
        "t",
        "saddlepoint",
        "contour",
        "contour-matched",
        "skato-moments",
        "skato-exact",
        "cauchy",
        "importance-sampling",
        "no variants",
        "explained by the covariates",
    ];
}

#[derive(Clone, Copy)]
pub struct Answer {
    /// NaN if there is no test, as are the effect and its standard error if there are none.
    pub ln_p: f64,
    pub effect: (f64, f64),
    pub method: Method,
}

impl Answer {
    fn new(ln_p: f64, method: Method) -> Self {
        Self { ln_p, effect: (f64::NAN, f64::NAN), method }
    }

    fn none(why: Method) -> Self {
        Self::new(f64::NAN, why)
    }
}
