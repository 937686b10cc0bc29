//! Genotypes on their way to another process. Calls in a store travel as their place in it.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::path::PathBuf;
use std::sync::Arc;

use bytemuck::{cast_slice, pod_collect_to_vec};
use pyo3::prelude::*;
use pyo3::types::PyBytes;

use crate::error::Error;
use crate::genotype::Genotypes;
use crate::genotype::ploidy::Sexes;
use crate::memory::{Mapped, Words};

#[derive(FromPyObject, IntoPyObject)]
pub enum Block<'py> {
    Whole(Bound<'py, PyBytes>),
    Stored(PathBuf, usize, usize),
}

/// The samples, the blocks, each variant's place, and any males and ploidies.
pub type State<'py> = (usize, Vec<Block<'py>>, Bound<'py, PyBytes>, Option<(Vec<bool>, Vec<u8>)>);

pub fn state<'py>(py: Python<'py>, genotypes: &Genotypes) -> State<'py> {
    let block = |words: &Words| match words {
        Words::Mapped(map, bytes) if map.path.is_some() => {
            Block::Stored(map.path.clone().unwrap_or_default(), bytes.start, bytes.end)
        }
        _ => Block::Whole(PyBytes::new(py, cast_slice(words.get()))),
    };
    let sexes = genotypes.sexes.as_ref();
    (
        genotypes.samples,
        genotypes.blocks.iter().map(block).collect(),
        PyBytes::new(py, cast_slice(&genotypes.places)),
        sexes.map(|own| (own.male.clone(), own.ploidy.iter().map(|&p| p as u8).collect())),
    )
}

/// The store was checked by the process that opened it, so nothing of it is read here.
pub fn restore((samples, blocks, places, sexes): State) -> PyResult<Genotypes> {
    let mut maps = HashMap::new();
    let words = |block| -> Result<Words, Error> {
        Ok(match block {
            Block::Whole(bytes) => Words::Owned(pod_collect_to_vec(bytes.as_bytes()).into()),
            Block::Stored(path, start, end) => {
                let map = match maps.entry(path.clone()) {
                    Entry::Occupied(known) => known.into_mut(),
                    Entry::Vacant(new) => new.insert(Mapped::open(&path)?),
                };
                Words::Mapped(map.clone(), start..end)
            }
        })
    };
    let sexes = sexes.map(|(male, ploidy)| Arc::new(Sexes::new(male, &ploidy)));
    let blocks = blocks.into_iter().map(words).collect::<Result<_, _>>()?;
    Ok(Genotypes { samples, blocks, places: pod_collect_to_vec(places.as_bytes()), sexes })
}
