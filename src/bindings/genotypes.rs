//! Reading, building and writing genotypes.

use std::path::PathBuf;
use std::sync::Arc;

use numpy::{IntoPyArray, PyArray1, PyReadonlyArray1, PyReadonlyArray2};
use pyo3::prelude::*;
use rayon::prelude::*;

use super::runtime::Runtime;
use super::{Array, pickled, to_vec};
use crate::genotype::doses::{self, Entry};
use crate::genotype::formats::{bed, pgen, pgen_writer};
use crate::genotype::ploidy::{self, Counter, Sexes};
use crate::genotype::{Genotypes, Subset, simulate, store};

#[pyclass(frozen, name = "Calls", module = "raresieve._core")]
pub struct PyGenotypes(pub Arc<Genotypes>);

impl From<Genotypes> for PyGenotypes {
    fn from(genotypes: Genotypes) -> Self {
        Self(Arc::new(genotypes))
    }
}

#[pymethods]
impl PyGenotypes {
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
    fn from_dense(py: Python, runtime: &Runtime, levels: PyReadonlyArray2<u16>) -> PyResult<Self> {
        let levels = levels.as_array();
        Self::collect(py, runtime, levels.dim(), |variant, entries| {
            entries.extend(
                (0..).zip(levels.column(variant)).map(|(i, &x)| (i, x)).filter(|e| e.1 != 0),
            );
        })
    }

    #[staticmethod]
    fn from_sparse(
        py: Python,
        runtime: &Runtime,
        samples: usize,
        starts: PyReadonlyArray1<usize>,
        rows: PyReadonlyArray1<u32>,
        levels: PyReadonlyArray1<u16>,
    ) -> PyResult<Self> {
        let (starts, rows, levels) = (starts.as_slice()?, rows.as_slice()?, levels.as_slice()?);
        Self::collect(py, runtime, (samples, starts.len() - 1), |variant, entries| {
            let own = (starts[variant]..starts[variant + 1]).map(|k| (rows[k], levels[k]));
            entries.extend(own.filter(|&(_, level)| level != 0));
        })
    }

    #[staticmethod]
    fn simulate(
        py: Python,
        runtime: &Runtime,
        people: (usize, usize),
        genes: (usize, PyReadonlyArray1<u32>),
        common_share: f64,
        missing_rate: f64,
        seed: u64,
    ) -> PyResult<Self> {
        let (gene_sizes, (samples, family_size)) = (genes.1.as_slice()?, people);
        let settings = simulate::Settings {
            samples,
            gene_sizes,
            first_gene: genes.0,
            common_share,
            missing_rate,
            family_size,
            seed,
        };
        runtime.run(py, |control| simulate::genotypes(&settings, control)).map(Self::from)
    }

    #[staticmethod]
    fn concatenate(py: Python, runtime: &Runtime, parts: Vec<PyRef<Self>>) -> PyResult<Self> {
        let parts: Vec<&Genotypes> = parts.iter().map(|part| &*part.0).collect();
        runtime.run(py, |_| Ok(Genotypes::concatenate(&parts))).map(Self::from)
    }

    #[new]
    fn restore(state: pickled::State) -> PyResult<Self> {
        pickled::restore(state).map(Self::from)
    }

    fn __getnewargs__<'py>(&self, py: Python<'py>) -> (pickled::State<'py>,) {
        (pickled::state(py, &self.0),)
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

    #[getter]
    fn has_dosages(&self) -> bool {
        (0..self.0.variants()).any(|variant| self.0.column(variant).has_doses())
    }

    fn alt_copies<'py>(&self, py: Python<'py>, variant: usize) -> Array<'py, f64> {
        let levels = self.0.column(variant).alt_levels(self.0.samples()).into_iter();
        PyArray1::from_iter(py, levels.map(|x| doses::value(x, &[0.0, 1.0, 2.0, f64::NAN])))
    }

    fn allele_counts<'py>(
        &self,
        py: Python<'py>,
        runtime: &Runtime,
    ) -> PyResult<(Array<'py, f64>, Array<'py, u32>)> {
        let everyone = Subset::new(vec![true; self.0.samples()]);
        let counter = Counter::new(&self.0, everyone);
        let count = |variant| {
            let column = self.0.column(variant);
            let (_, copies, alleles) = counter.count(variant, &column);
            (if column.flipped { f64::from(alleles) - copies } else { copies }, alleles)
        };
        let (alt, called): (Vec<_>, Vec<_>) = runtime.run(py, |control| {
            let variants = (0..self.0.variants()).into_par_iter();
            variants.map(|variant| control.pass(variant).map(|()| count(variant))).collect()
        })?;
        Ok((alt.into_pyarray(py), called.into_pyarray(py)))
    }

    fn with_sexes(&self, male: PyReadonlyArray1<bool>, ploidy: PyReadonlyArray1<u8>) -> Self {
        let mut genotypes = Genotypes::clone(&self.0);
        genotypes.sexes = Some(Arc::new(Sexes::new(to_vec(&male), &to_vec(&ploidy))));
        genotypes.into()
    }

    fn male_calls(
        &self,
        py: Python,
        runtime: &Runtime,
        male: PyReadonlyArray1<bool>,
        variants: PyReadonlyArray1<u32>,
    ) -> PyResult<Vec<[u32; 3]>> {
        let (male, variants) = (Subset::new(to_vec(&male)), variants.as_slice()?);
        let count = |&variant: &u32| ploidy::male_calls(&self.0.column(variant as usize), &male);
        runtime.run(py, |_| Ok(variants.par_iter().map(count).collect()))
    }

    fn conform(&self, py: Python, runtime: &Runtime, double: bool) -> PyResult<Self> {
        runtime.run(py, |control| ploidy::conform(&self.0, double, control)).map(Self::from)
    }
}

impl PyGenotypes {
    fn collect(
        py: Python,
        runtime: &Runtime,
        (samples, variants): (usize, usize),
        fill: impl Fn(usize, &mut Vec<Entry>) + Sync + Send,
    ) -> PyResult<Self> {
        let genotypes = runtime.run(py, |control| {
            Genotypes::build(samples, variants, control, |range, block| {
                let mut entries = Vec::new();
                for variant in range {
                    entries.clear();
                    fill(variant, &mut entries);
                    block.push_levels(&mut entries, false);
                }
                Ok(())
            })
        });
        genotypes.map(Self::from)
    }
}
