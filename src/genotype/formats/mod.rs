//! Decoders of genotype bytes. Python reads the sample and variant tables beside them.

mod bcf_record;
pub mod bed;
pub mod bgen;
mod bgen_record;
mod consequences;
mod cursor;
mod difflist;
mod header;
mod inflate;
pub mod pgen;
mod pgen_record;
pub mod pgen_writer;
mod sink;
pub mod vcf;
mod vcf_record;

pub use header::Wanted;
pub use sink::Decoded;

use std::fs::File;
use std::path::Path;

use memmap2::Mmap;

use crate::error::{Error, Result};

pub(super) fn map(path: &Path) -> Result<Mmap> {
    // SAFETY: inputs are not changed while they are read, and stores are replaced by renaming.
    File::open(path)
        .and_then(|file| unsafe { Mmap::map(&file) })
        .map_err(|error| Error::file(path, error))
}

/// Lets go of the pages of a decoded range, so that a large input does not count as memory in use.
fn release(map: &Mmap, bytes: std::ops::Range<usize>) {
    #[cfg(unix)]
    // SAFETY: the map is a read-only view of a file, so dropped pages read back the same.
    let _ = unsafe {
        map.unchecked_advise_range(memmap2::UncheckedAdvice::DontNeed, bytes.start, bytes.len())
    };
    #[cfg(not(unix))]
    let _ = (map, bytes);
}
