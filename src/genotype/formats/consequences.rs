//! VEP's `CSQ` and `SnpEff`'s `ANN`: what each ALT does to each gene.

use super::sink::Site;

/// Where an entry has its fields.
#[derive(Clone)]
pub struct Layout {
    /// The INFO key.
    pub key: String,
    by_vep: bool,
    allele: Option<usize>,
    number: Option<usize>,
    terms: usize,
    /// The symbol, and then the stable ID.
    genes: [Option<usize>; 2],
    biotype: Option<usize>,
}

impl Layout {
    /// From a header line that declares either key and lists its fields.
    pub fn declared(line: &str) -> Option<Self> {
        let (key, rest) = line.strip_prefix("##INFO=<ID=")?.split_once(',')?;
        let (_, listed) = rest.rsplit_once(':').filter(|_| matches!(key, "CSQ" | "ANN" | "vep"))?;
        let names: Vec<_> =
            listed.split('|').map(|name| name.trim_matches(|c| " '\">".contains(c))).collect();
        let find = |wanted: &[&str]| names.iter().position(|name| wanted.contains(name));
        Some(Self {
            key: key.to_owned(),
            by_vep: names.contains(&"Consequence"),
            allele: find(&["Allele"]),
            number: find(&["ALLELE_NUM"]),
            terms: find(&["Consequence", "Annotation"])?,
            genes: [find(&["SYMBOL", "Gene_Name"]), find(&["Gene", "Gene_ID"])],
            biotype: find(&["BIOTYPE", "Transcript_BioType"]),
        })
    }

    /// The key's value in a VCF's INFO field.
    pub fn find<'a>(&self, info: &'a [u8]) -> Option<&'a [u8]> {
        let mut fields = info.split(|&byte| byte == b';');
        fields.find_map(|field| field.strip_prefix(self.key.as_bytes())?.strip_prefix(b"="))
    }

    /// For each ALT, its distinct `gene|terms|biotype`, with commas between.
    pub fn by_alt(&self, value: &[u8], site: &Site) -> Vec<String> {
        let value = String::from_utf8_lossy(value).replace(['\t', '\n', '\r'], " ");
        let entries: Vec<Vec<&str>> = value.split(',').map(|e| e.split('|').collect()).collect();
        let mut found = vec![Vec::new(); site.alts.len()];
        for (entry, alt) in entries.iter().zip(self.owners(&entries, site)) {
            let gene = self.genes.iter().map(|&k| field(entry, k)).find(|name| !name.is_empty());
            if let (Some(gene), Some(own)) = (gene, alt.and_then(|alt| found.get_mut(alt))) {
                own.push([gene, field(entry, Some(self.terms)), field(entry, self.biotype)]);
            }
        }
        let join = |mut own: Vec<[&str; 3]>| {
            own.sort_unstable();
            own.dedup();
            own.iter().map(|parts| parts.join("|")).collect::<Vec<_>>().join(",")
        };
        found.into_iter().map(join).collect()
    }

    /// Each entry's ALT. Names come before numbers, which are stale once a site has been split.
    fn owners(&self, entries: &[Vec<&str>], site: &Site) -> Vec<Option<usize>> {
        let names: Vec<_> = entries.iter().map(|entry| field(entry, self.allele)).collect();
        // VEP drops the base that all alleles of an indel start with.
        let bases = || site.alts.iter().filter(|alt| **alt != "*");
        let first = site.reference.get(..1).unwrap_or_default();
        let padded = bases().all(|alt| alt.starts_with(first))
            && bases().any(|alt| alt.len() != site.reference.len());
        let short = |alt: &'_ str, name: &str| match alt.strip_prefix(first) {
            Some("") => name == "-",
            rest => rest.unwrap_or(alt) == name,
        };
        let by_name = |trimmed: bool| -> Vec<_> {
            let is = |alt: &str, name: &str| if trimmed { short(alt, name) } else { alt == name };
            names.iter().map(|name| site.alts.iter().position(|alt| is(alt, name))).collect()
        };
        let mut tried = [padded && self.by_vep, false].into_iter().map(by_name);
        if let Some(owners) = tried.find(|owners| owners.iter().any(Option::is_some)) {
            return owners;
        }
        if site.alts.len() == 1 {
            return vec![names.iter().all(|name| *name == names[0]).then_some(0); names.len()];
        }
        let number = |entry: &Vec<&str>| field(entry, self.number).parse::<usize>().ok();
        entries.iter().map(|entry| number(entry)?.checked_sub(1)).collect()
    }
}

fn field<'a>(entry: &[&'a str], place: Option<usize>) -> &'a str {
    place.and_then(|place| entry.get(place)).copied().unwrap_or_default()
}
