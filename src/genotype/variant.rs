//! A column as a predictor.

use super::absent::Absent;
use super::column::{Calls, Column};
use super::doses::{self, Doses};
use super::packed;

/// Copies of the minor allele up to a constant, with the mean for a missing call. The constant
/// does not matter, because every model has an intercept.
#[derive(Clone, Copy)]
pub struct Variant<'a> {
    pub column: Column<'a>,
    /// The value of each code. Code 0 has the value 0, so that sums need only the other entries.
    pub values: [f64; 4],
}

impl Variant<'_> {
    /// Visits each sample whose level is not 0, analysed or not, with its value.
    #[inline]
    pub fn for_each(&self, mut visit: impl FnMut(usize, f64)) {
        match self.column.calls {
            Calls::Doses(doses) => doses.for_each(|i, x| visit(i, doses::value(x, &self.values))),
            _ => self.column.for_each(|sample, code| visit(sample, self.values[usize::from(code)])),
        }
    }

    /// Whether it holds a value for every sample.
    pub fn is_dense(&self) -> bool {
        matches!(self.column.calls, Calls::Packed(_) | Calls::Doses(Doses::Dense(_)))
    }

    /// One sample's value. Quick for a dense column.
    #[inline]
    pub fn value(&self, sample: usize) -> f64 {
        let code = match self.column.calls {
            Calls::Packed(words) => usize::from(packed::get(words, sample)),
            Calls::Lists(..) => {
                let mut found = 0;
                self.column.for_each(|i, code| found |= if i == sample { code } else { 0 });
                usize::from(found)
            }
            Calls::Doses(doses) => return doses::value(doses.get(sample), &self.values),
        };
        self.values[code]
    }

    /// With 0 for a missing call. Those of a rare variant can far outnumber its carriers, but their
    /// mean is so small that they hold under 0.2% of its sum of squares.
    #[inline]
    pub fn without_missing(mut self) -> Self {
        if let Calls::Lists(_, absent) = &mut self.column.calls {
            *absent = Absent::NONE;
        }
        (self.values[3], self.column.counts.missing) = (0.0, 0);
        self
    }
}
