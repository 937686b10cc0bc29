//! The formats that hold their own samples and sites.

use std::path::PathBuf;

use pyo3::prelude::*;

use super::genotypes::PyGenotypes;
use super::runtime::Runtime;
use crate::genotype::formats::{Decoded, Wanted, bgen, vcf};

/// The calls, the sample names, and the other fields of `Decoded`.
type Read = (PyGenotypes, Vec<String>, Vec<u8>, Vec<u32>, bool);

fn parts(samples: usize, names: Vec<String>, mut decoded: Decoded) -> Read {
    let calls = decoded.take_genotypes(samples).into();
    (calls, names, decoded.sites, decoded.haploid, decoded.unscaled)
}

#[pyfunction]
pub fn read_vcf(
    py: Python,
    runtime: &Runtime,
    path: PathBuf,
    field: Option<&str>,
) -> PyResult<Read> {
    let wanted = match field {
        Some("DS") => Wanted::Dosages,
        Some(_) => Wanted::Calls,
        None => Wanted::Sites,
    };
    runtime.run(py, |control| {
        let (names, decoded) = vcf::read(&path, wanted, control)?;
        Ok(parts(names.len(), names, decoded))
    })
}

#[pyfunction]
pub fn read_bgen(py: Python, runtime: &Runtime, path: PathBuf) -> PyResult<Read> {
    runtime.run(py, |control| {
        bgen::read(&path, control).map(|file| parts(file.samples, file.names, file.decoded))
    })
}
