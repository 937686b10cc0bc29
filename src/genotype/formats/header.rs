//! The header that VCF and BCF share.

use std::collections::HashMap;

use super::consequences::Layout;
use super::sink::{Outcome, check_samples};

/// What to take from each record.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Wanted {
    /// GT, or DS where there is none.
    Calls,
    /// DS, or GT where there is none.
    Dosages,
    /// No genotypes.
    Sites,
}

/// Names that BCF's records give as numbers: their places in the header, unless `IDX` says.
#[derive(Default)]
pub struct Dictionary {
    names: HashMap<usize, String>,
    numbers: HashMap<String, usize>,
}

impl Dictionary {
    fn add(&mut self, name: &str, number: Option<usize>) {
        let next = self.numbers.len();
        let number = *self.numbers.entry(name.to_owned()).or_insert(number.unwrap_or(next));
        self.names.insert(number, name.to_owned());
    }

    pub fn name(&self, number: usize) -> Option<&str> {
        self.names.get(&number).map(String::as_str)
    }

    pub fn number(&self, name: &str) -> Option<usize> {
        self.numbers.get(name).copied()
    }
}

pub struct Header {
    pub wanted: Wanted,
    /// None until the `#CHROM` line.
    pub samples: Option<Vec<String>>,
    pub consequences: Option<Layout>,
    pub contigs: Dictionary,
    /// Of FILTER, INFO and FORMAT.
    pub keys: Dictionary,
}

impl Header {
    pub fn new(wanted: Wanted) -> Self {
        let (contigs, mut keys) = (Dictionary::default(), Dictionary::default());
        keys.add("PASS", None);
        Self { wanted, samples: None, consequences: None, contigs, keys }
    }

    /// The samples whose calls are read.
    pub fn sample_count(&self) -> usize {
        self.samples.as_ref().map_or(0, Vec::len)
    }

    pub fn add_line(&mut self, line: &[u8]) -> Outcome {
        let line = line.strip_prefix("\u{feff}".as_bytes()).unwrap_or(line).trim_ascii();
        if line.is_empty() || line.starts_with(b"##") {
            self.declare(&String::from_utf8_lossy(line));
            return Ok(());
        }
        if !line.starts_with(b"#CHROM\t") {
            let cause = "is not the tab-separated #CHROM line that must come before the records";
            return Err(cause.into());
        }
        let line = str::from_utf8(line).map_err(|_| "has sample names that are not UTF-8")?;
        let names = line.split('\t').skip(9).filter(|_| self.wanted != Wanted::Sites);
        check_samples(names.clone().count())?;
        self.samples = Some(names.map(str::to_owned).collect());
        Ok(())
    }

    fn declare(&mut self, line: &str) -> Option<()> {
        self.consequences = self.consequences.take().or_else(|| Layout::declared(line));
        let (kind, fields) = line.strip_suffix('>')?.split_once("=<")?;
        let name = fields.split(',').find_map(|field| field.strip_prefix("ID="))?;
        let number = fields.rsplit_once(",IDX=").and_then(|(_, number)| number.parse().ok());
        match kind {
            "##contig" => self.contigs.add(name, number),
            "##FILTER" | "##INFO" | "##FORMAT" => self.keys.add(name, number),
            _ => {}
        }
        Some(())
    }
}
