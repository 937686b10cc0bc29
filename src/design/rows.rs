//! The columns X of a model, indexed by sample so that X'G costs only G's carriers.

use super::null::Null;
use super::predictor::Predictor;
use crate::genotype::{Panel, Variant};
use crate::numeric::linalg::{Matrix, MatrixRef};

/// Part of a model column: `coefficient` times a packed variant.
struct PackedPart {
    column: usize,
    variant: u32,
    coefficient: f64,
}

pub struct Rows {
    /// Each sample's `(column, value)` entries from carrier lists, by increasing column.
    sparse: Vec<Vec<(u32, f64)>>,
    packed: Vec<PackedPart>,
    columns: usize,
}

impl Rows {
    pub fn new(samples: usize) -> Self {
        Self { sparse: vec![Vec::new(); samples], packed: Vec::new(), columns: 0 }
    }

    /// Appends the sum of the `(variant, coefficient)` parts.
    pub fn push(&mut self, null: &Null, parts: impl Iterator<Item = (u32, f64)>) {
        let column = self.columns;
        self.columns += 1;
        for (id, coefficient) in parts {
            let variant = null.cohort.variant(id);
            if variant.is_dense() {
                self.packed.push(PackedPart { column, variant: id, coefficient });
                continue;
            }
            variant.for_each(|sample, value| match self.sparse[sample].last_mut() {
                Some((last, sum)) if *last == column as u32 => *sum += coefficient * value,
                _ => self.sparse[sample].push((column as u32, coefficient * value)),
            });
        }
    }

    pub fn truncate(&mut self, columns: usize) {
        self.columns = columns;
        self.packed.retain(|part| part.column < columns);
        for row in &mut self.sparse {
            while row.pop_if(|&mut (column, _)| column as usize >= columns).is_some() {}
        }
    }

    /// X'G.
    pub fn cross(&self, null: &Null, variants: &[Variant]) -> Matrix {
        let mut result = Matrix::zeros(self.columns, variants.len());
        if self.columns == 0 {
            return result;
        }
        let packed: Vec<_> = self.packed.iter().map(|p| null.cohort.variant(p.variant)).collect();
        let mut entries = Vec::new();
        for (j, variant) in variants.iter().enumerate() {
            let target = result.col_as_slice_mut(j);
            null.metric.weighted_entries(&Predictor::from(*variant), &mut entries);
            for &(sample, weighted) in &entries {
                for &(column, value) in &self.sparse[sample] {
                    target[column as usize] += weighted * value;
                }
            }
            for (part, product) in self.packed.iter().zip(self.products(&packed, &entries)) {
                target[part.column] += part.coefficient * product;
            }
        }
        result
    }

    /// Products of packed variants with a sparse vector.
    fn products(&self, packed: &[Variant], entries: &[(usize, f64)]) -> Vec<f64> {
        let samples = self.sparse.len();
        // A lookup costs about as much as eight samples of the vector kernel, and a panel as much
        // as one lookup for every sample.
        if entries.len() * packed.len() <= samples * (8 + packed.len()) / 8 {
            let product = |v: &Variant| entries.iter().map(|&(i, x)| x * v.value(i)).sum();
            return packed.iter().map(product).collect();
        }
        let mut dense = vec![0.0; samples];
        for &(sample, value) in entries {
            dense[sample] += value;
        }
        <Panel>::new(samples, 1, |i, _| dense[i]).products(packed).row(0).iter().copied().collect()
    }

    /// XB.
    pub fn times(&self, null: &Null, coefficients: MatrixRef) -> Matrix {
        let (samples, count) = (self.sparse.len(), coefficients.ncols());
        let (by_column, mut sums) = (coefficients.transpose().to_owned(), vec![0.0; count]);
        let mut result = Matrix::zeros(samples.next_multiple_of(16), count);
        for (sample, row) in self.sparse.iter().enumerate().filter(|(_, row)| !row.is_empty()) {
            for &(column, value) in row {
                let terms = sums.iter_mut().zip(by_column.col_as_slice(column as usize));
                terms.for_each(|(sum, coefficient)| *sum += value * coefficient);
            }
            sums.iter_mut()
                .enumerate()
                .for_each(|(k, sum)| result[(sample, k)] = std::mem::take(sum));
        }
        for k in 0..count {
            for part in &self.packed {
                let scale = part.coefficient * coefficients[(part.column, k)];
                Predictor::from(null.cohort.variant(part.variant)).add_to(
                    result.col_as_slice_mut(k),
                    scale,
                    None,
                );
            }
        }
        result.truncate(samples, count);
        result
    }
}
