//! Counts among the analysed samples.

use std::sync::Arc;

use numpy::{IntoPyArray, PyArray2, PyReadonlyArray1, PyReadonlyArray2};
use pyo3::prelude::*;
use rayon::prelude::*;

use super::genotypes::PyGenotypes;
use super::runtime::Runtime;
use super::{Array, from_matrix, split, to_matrix, to_vec};
use crate::design::ancestry;
use crate::genotype::{Cohort, Subset};

type Counts<'py> =
    (Array<'py, u32>, Array<'py, f64>, Array<'py, u32>, Array<'py, f32>, Array<'py, bool>);

#[pyclass(frozen, name = "Cohort")]
pub struct PyCohort(pub Arc<Cohort>);

#[pymethods]
impl PyCohort {
    #[new]
    #[pyo3(signature = (calls, analysed, crowded=None))]
    fn new(
        calls: &PyGenotypes,
        analysed: PyReadonlyArray1<bool>,
        crowded: Option<PyReadonlyArray1<bool>>,
    ) -> Self {
        let cohort = Cohort::new(calls.0.clone(), to_vec(&analysed));
        Self(Arc::new(cohort.with_crowded(crowded.as_ref().map(to_vec).unwrap_or_default())))
    }

    #[getter]
    fn size(&self) -> usize {
        self.0.size()
    }

    fn counts<'py>(
        &self,
        py: Python<'py>,
        runtime: &Runtime,
        first: u32,
        end: u32,
    ) -> PyResult<Counts<'py>> {
        let (cohort, variants) = (&self.0, || (first..end).into_par_iter().with_min_len(4096));
        let (mac, maf, called, info, minor_is_alt) = runtime.run(py, |control| {
            variants().try_for_each(|variant| {
                cohort.called(variant);
                control.pass(variant as usize)
            })?;
            Ok((
                variants().map(|variant| cohort.mac(variant) as u32).collect::<Vec<_>>(),
                variants().map(|variant| cohort.maf(variant)).collect::<Vec<_>>(),
                variants().map(|variant| cohort.called(variant)).collect::<Vec<_>>(),
                variants().map(|variant| cohort.info(variant) as f32).collect::<Vec<_>>(),
                variants().map(|variant| cohort.minor_is_alt(variant)).collect::<Vec<_>>(),
            ))
        })?;
        Ok((
            mac.into_pyarray(py),
            maf.into_pyarray(py),
            called.into_pyarray(py),
            info.into_pyarray(py),
            minor_is_alt.into_pyarray(py),
        ))
    }

    /// The sum of the variants' minor alleles with these coefficients, up to a constant.
    fn times<'py>(
        &self,
        py: Python<'py>,
        variants: PyReadonlyArray1<u32>,
        coefficients: PyReadonlyArray1<f64>,
    ) -> Array<'py, f64> {
        let mut sums = vec![0.0; self.0.genotypes().samples()];
        for (&variant, coefficient) in variants.as_array().iter().zip(coefficients.as_array()) {
            self.0.variant(variant).for_each(|sample, value| sums[sample] += coefficient * value);
        }
        sums.into_pyarray(py)
    }

    fn unlinked<'py>(
        &self,
        py: Python<'py>,
        runtime: &Runtime,
        variants: PyReadonlyArray1<u32>,
        samples: PyReadonlyArray1<u32>,
    ) -> PyResult<Array<'py, u32>> {
        let (variants, samples) = (variants.as_slice()?, samples.as_slice()?);
        let kept =
            runtime.run(py, |control| ancestry::unlinked(&self.0, variants, samples, control))?;
        Ok(kept.into_pyarray(py))
    }

    fn relationship_times<'py>(
        &self,
        py: Python<'py>,
        runtime: &Runtime,
        variants: PyReadonlyArray1<u32>,
        vectors: PyReadonlyArray2<f64>,
    ) -> PyResult<Bound<'py, PyArray2<f64>>> {
        let (variants, vectors) = (variants.as_slice()?, to_matrix(&vectors));
        let product = runtime.run(py, |control| {
            ancestry::relationship_times(&self.0, variants, &vectors, control)
        })?;
        Ok(from_matrix(py, &product))
    }

    fn carriers<'py>(
        &self,
        py: Python<'py>,
        runtime: &Runtime,
        variants: PyReadonlyArray1<u32>,
        starts: PyReadonlyArray1<usize>,
        among: PyReadonlyArray1<bool>,
    ) -> PyResult<(Array<'py, u32>, Array<'py, u32>)> {
        let (genes, among) =
            (split(variants.as_slice()?, starts.as_slice()?), Subset::new(to_vec(&among)));
        let (all, some): (Vec<_>, Vec<_>) = runtime.run(py, |control| {
            let count = |ids: &&[u32]| {
                control.advance(0).map(|()| <(u32, u32)>::from(self.0.carriers(ids, &among)))
            };
            genes.par_iter().map(count).collect()
        })?;
        Ok((all.into_pyarray(py), some.into_pyarray(py)))
    }

    fn carrying<'py>(&self, py: Python<'py>, variants: Vec<u32>) -> Array<'py, bool> {
        let mut flags = vec![false; self.0.genotypes().samples()];
        for variant in variants {
            self.0.for_each_carrier(variant, |sample, called| flags[sample] |= called);
        }
        flags.into_pyarray(py)
    }

    fn fingerprints<'py>(
        &self,
        py: Python<'py>,
        runtime: &Runtime,
        variants: PyReadonlyArray1<u32>,
    ) -> PyResult<Array<'py, u64>> {
        let variants = to_vec(&variants);
        let hashes: Vec<u64> = runtime
            .run(py, |_| Ok(variants.par_iter().map(|&v| self.0.fingerprint(v)).collect()))?;
        Ok(hashes.into_pyarray(py))
    }
}
