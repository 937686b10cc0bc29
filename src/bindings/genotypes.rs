//! Reading, building and writing genotypes.

use std::path::PathBuf;
use std::sync::Arc;

use numpy::{IntoPyArray, PyReadonlyArray1, PyReadonlyArray2};
use pyo3::prelude::*;

use super::runtime::Runtime;
use super::{Array, to_vec};
use crate::genotype::formats::{bed, pgen, pgen_writer, vcf};
use crate::genotype::{Carriers, Genotypes, simulate, store};

#[pyclass(frozen, name = "Calls")]
pub struct PyGenotypes(pub Arc<Genotypes>);

impl From<Genotypes> for PyGenotypes {
    fn from(genotypes: Genotypes) -> Self {
        Self(Arc::new(genotypes))
    }
}

#[pymethods]
impl PyGenotypes {
    #[staticmethod]
    fn read_vcf(
        py: Python,
        runtime: &Runtime,
        path: PathBuf,
    ) -> PyResult<(Self, Vec<String>, Vec<u8>)> {
        let vcf = runtime.run(py, |control| vcf::read(&path, control))?;
        Ok((vcf.genotypes.into(), vcf.samples, vcf.sites))
    }

    #[staticmethod]
    fn read_bed(
        py: Python,
        runtime: &Runtime,
        path: PathBuf,
        samples: usize,
        variants: usize,
    ) -> PyResult<Self> {
        runtime.run(py, |control| bed::read(&path, samples, variants, control)).map(Self::from)
    }

    #[staticmethod]
    fn read_pgen(
        py: Python,
        runtime: &Runtime,
        path: PathBuf,
        samples: usize,
        alts: PyReadonlyArray1<u32>,
    ) -> PyResult<Self> {
        let alts = to_vec(&alts);
        runtime.run(py, |control| pgen::read(&path, samples, &alts, control)).map(Self::from)
    }

    #[staticmethod]
    fn read_store(py: Python, runtime: &Runtime, path: PathBuf) -> PyResult<Self> {
        runtime.run(py, |control| store::open(&path, control)).map(Self::from)
    }

    #[staticmethod]
    fn from_dense(py: Python, runtime: &Runtime, codes: PyReadonlyArray2<u8>) -> PyResult<Self> {
        let codes = codes.as_array();
        Self::collect(py, runtime, codes.dim(), |variant, carriers| {
            codes.column(variant).iter().enumerate().for_each(|(i, &code)| carriers.add(i, code));
        })
    }

    #[staticmethod]
    fn from_sparse(
        py: Python,
        runtime: &Runtime,
        samples: usize,
        starts: PyReadonlyArray1<usize>,
        rows: PyReadonlyArray1<u32>,
        codes: PyReadonlyArray1<u8>,
    ) -> PyResult<Self> {
        let (starts, rows, codes) = (starts.as_slice()?, rows.as_slice()?, codes.as_slice()?);
        Self::collect(py, runtime, (samples, starts.len() - 1), |variant, carriers| {
            (starts[variant]..starts[variant + 1])
                .for_each(|k| carriers.add(rows[k] as usize, codes[k]));
        })
    }

    #[staticmethod]
    fn simulate(
        py: Python,
        runtime: &Runtime,
        samples: usize,
        gene_sizes: PyReadonlyArray1<u32>,
        common_share: f64,
        missing_rate: f64,
        seed: u64,
    ) -> PyResult<Self> {
        let gene_sizes = gene_sizes.as_slice()?;
        let settings = simulate::Settings { samples, gene_sizes, common_share, missing_rate, seed };
        runtime.run(py, |control| simulate::genotypes(&settings, control)).map(Self::from)
    }

    #[staticmethod]
    fn concatenate(py: Python, runtime: &Runtime, parts: Vec<PyRef<Self>>) -> PyResult<Self> {
        let parts: Vec<&Genotypes> = parts.iter().map(|part| &*part.0).collect();
        runtime.run(py, |_| Ok(Genotypes::concatenate(&parts))).map(Self::from)
    }

    fn take_samples(
        &self,
        py: Python,
        runtime: &Runtime,
        samples: PyReadonlyArray1<u32>,
    ) -> PyResult<Self> {
        let samples = to_vec(&samples);
        runtime.run(py, |control| self.0.take_samples(&samples, control)).map(Self::from)
    }

    fn write_store(&self, py: Python, runtime: &Runtime, path: PathBuf) -> PyResult<()> {
        runtime.run(py, |control| store::write(&path, &self.0, control))
    }

    fn write_pgen(&self, py: Python, runtime: &Runtime, path: PathBuf) -> PyResult<()> {
        runtime.run(py, |control| pgen_writer::write(&path, &self.0, control))
    }

    #[getter]
    fn shape(&self) -> (usize, usize) {
        (self.0.samples(), self.0.variants())
    }

    fn alt_codes<'py>(&self, py: Python<'py>, variant: usize) -> Array<'py, u8> {
        self.0.alt_codes(variant).into_pyarray(py)
    }

    fn allele_counts<'py>(&self, py: Python<'py>) -> (Array<'py, u32>, Array<'py, u32>) {
        let samples = self.0.samples();
        let count = |variant| {
            let column = self.0.column(variant);
            let alt = if column.flipped { column.counts.flip(samples) } else { column.counts };
            (alt.copies() as u32, 2 * alt.called(samples) as u32)
        };
        let (alt, called): (Vec<_>, Vec<_>) = (0..self.0.variants()).map(count).unzip();
        (alt.into_pyarray(py), called.into_pyarray(py))
    }
}

impl PyGenotypes {
    fn collect(
        py: Python,
        runtime: &Runtime,
        (samples, variants): (usize, usize),
        fill: impl Fn(usize, &mut Carriers) + Sync + Send,
    ) -> PyResult<Self> {
        let genotypes = runtime.run(py, |control| {
            Genotypes::build(samples, variants, control, |range, block| {
                let mut carriers = Carriers::default();
                for variant in range {
                    carriers.clear();
                    fill(variant, &mut carriers);
                    block.push(&carriers);
                }
                Ok(())
            })
        });
        genotypes.map(Self::from)
    }
}
