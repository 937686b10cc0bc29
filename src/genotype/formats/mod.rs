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
