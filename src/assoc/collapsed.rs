//! Columns that say who carries a gene's rare alleles, and are not sums of its variants.

use crate::design::Entries;
use crate::genotype::Cohort;

/// 1 for a carrier of any of the variants. A missing call carries nothing.
pub fn any_allele(cohort: &Cohort, ids: &[u32]) -> Entries {
    by_carrier(cohort, ids, |_, _| 1.0)
}

/// The share of a person's called variants at which they carry the minor allele.
pub fn share_of_sites(cohort: &Cohort, ids: &[u32]) -> Entries {
    by_carrier(cohort, ids, |carried, called| carried / called)
}

fn by_carrier(cohort: &Cohort, ids: &[u32], value: impl Fn(f64, f64) -> f64) -> Entries {
    let (mut counts, mut rows) = (vec![[0u32; 2]; cohort.genotypes().samples()], Vec::new());
    for &id in ids {
        cohort.for_each_carrier(id, |sample, called| {
            rows.extend((called && counts[sample][0] == 0).then_some(sample as u32));
            counts[sample][usize::from(!called)] += 1;
        });
    }
    let own = |&row: &u32| {
        let [carried, missing] = counts[row as usize].map(f64::from);
        value(carried, ids.len() as f64 - missing)
    };
    let values = rows.iter().map(own).collect();
    (rows, values)
}
