"""Small cohorts made with NumPy alone, and their files."""

from dataclasses import dataclass

import numpy as np

import raresieve as rs


@dataclass
class Cohort:
    #: Samples x variants, with NaN for a missing call.
    calls: np.ndarray
    labels: list
    covariates: np.ndarray
    y: np.ndarray

    @property
    def genes(self):
        labels = np.array(self.labels)
        return {name: np.flatnonzero(labels == name) for name in dict.fromkeys(self.labels) if name}

    @property
    def ids(self):
        return [f"P{i}" for i in range(self.y.size)]

    def add_variant(self, label, carriers, effect=0.0):
        column = np.zeros(self.y.size)
        column[carriers] = 1
        self.calls = np.column_stack([self.calls, column])
        self.labels.append(label)
        self.y += effect * column
        return str(len(self.labels) - 1)

    def add_signal(self, name, strength, signs=(1,)):
        """On all of a gene's rare variants, with this sum of squares."""
        calls = np.nan_to_num(self.calls[:, self.genes[name]])
        rare = calls[:, calls.mean(axis=0) < 0.02]
        genetic = rare @ np.resize(signs, rare.shape[1])
        self.y += np.sqrt(strength) * genetic / np.linalg.norm(genetic)

    def study(self, **options):
        return rs.Study.from_arrays(
            self.calls, self.y, groups=self.labels, covariates=self.covariates, **options
        )

    def select(self, **options):
        return rs.select(self.study(), **options)

    def as_cases(self, prevalence):
        """Those with the highest values of the trait."""
        self.y = (self.y > np.quantile(self.y, 1 - prevalence)).astype(float)
        return self

    def write(self, folder):
        """Returns the keywords of `Study.from_files`."""
        write_vcf(folder / "calls.vcf", self.calls, self.ids)
        sets = [(label, f"v{j}") for j, label in enumerate(self.labels) if label]
        write_rows(folder / "genes.txt", sets)
        write_rows(folder / "pheno.tsv", [("IID", "LDL"), *zip(self.ids, self.y, strict=True)])
        covariates = zip(self.ids, *self.covariates.T, strict=True)
        write_rows(folder / "covar.tsv", [("IID", "age", "sex"), *covariates])
        return {
            "genotypes": folder / "calls.vcf",
            "genes": folder / "genes.txt",
            "pheno": folder / "pheno.tsv",
            "covar": folder / "covar.tsv",
        }


def random_cohort(seed, samples=1200, genes=30, missing=0.0):
    """Rare, common and mostly-ALT variants, with a null trait."""
    rng = np.random.default_rng(seed)
    sizes = rng.integers(6, 16, genes)
    frequency = np.exp(rng.uniform(np.log(0.5 / samples), np.log(0.009), sizes.sum()))
    common = rng.random(frequency.size) < 0.12
    frequency[common] = rng.uniform(0.02, 0.5, common.sum())
    frequency = np.where(rng.random(frequency.size) < 0.05, 1 - frequency, frequency)
    calls = rng.binomial(2, frequency, (samples, frequency.size)).astype(float)
    calls[rng.random(calls.shape) < missing] = np.nan
    covariates = np.column_stack([rng.normal(50, 8, samples), rng.integers(2, size=samples)])
    y = covariates @ [0.03, 0.4] + rng.normal(size=samples)
    labels = [f"G{gene}" for gene in np.repeat(np.arange(genes), sizes)]
    return Cohort(calls, labels, covariates, y)


def cohort_with_signals(seed, **shape):
    """G3, G11 and G20 are causal."""
    cohort = random_cohort(seed, **shape)
    cohort.add_signal("G3", 90)
    cohort.add_signal("G11", 120, signs=(1, -1))
    cohort.add_signal("G20", 70, signs=(-1,))
    return cohort


def family_cohort(seed, families=200, genes=24, heritability=0.6):
    """Parents with two children and a tenth as many unrelated people, shuffled; their kinship."""
    rng, count = np.random.default_rng(seed), 4 * families
    cohort = random_cohort(seed, samples=count + count // 10, genes=genes)
    members = rng.permutation(cohort.y.size)[:count].reshape(-1, 4)
    for child in (2, 3):
        cohort.calls[members[:, child]] = rng.binomial(1, cohort.calls[members[:, :2]] / 2).sum(
            axis=1
        )
    kinship = np.eye(cohort.y.size)
    kinship[members[:, :, None], members[:, None]] = 0.5 + np.eye(4) / 2
    kinship[members[:, 0], members[:, 1]] = kinship[members[:, 1], members[:, 0]] = 0
    polygenic = np.linalg.cholesky(kinship) @ rng.normal(size=cohort.y.size)
    cohort.y += np.sqrt(heritability / (1 - heritability)) * polygenic
    return cohort, kinship, members


def write_rows(path, rows, separator="\t"):
    path.write_text("".join(separator.join(map(str, row)) + "\n" for row in rows))
    return path


def write_records(path, ids, records, keys="GT", info=None):
    """Each record is CHROM, POS, ID, REF, ALT, FILTER and the list of calls.

    `info` is a header line, and then each record's INFO.
    """
    header = ["#CHROM", "POS", "ID", "REF", "ALT", "QUAL", "FILTER", "INFO", "FORMAT", *ids]
    records = list(records)
    declared, *fields = info or ["##source=tests", *["."] * len(records)]
    rows = [
        (*site, ".", passed, own, keys, *calls)
        for (*site, passed, calls), own in zip(records, fields, strict=True)
    ]
    meta = [
        "##fileformat=VCFv4.2",
        '##FORMAT=<ID=GT,Number=1,Type=String,Description="Call">',
        '##FORMAT=<ID=DS,Number=A,Type=Float,Description="Dosage">',
        declared,
        *(f"##contig=<ID={chrom}>" for chrom in dict.fromkeys(row[0] for row in rows)),
    ]
    return write_rows(path, [*zip(meta), header, *rows])


def write_vcf(path, calls, ids, first=0, info=None):
    """Variant j is `vj`, at position 10 (j + 1) of chromosome 1."""
    texts = np.array(["0/0", "0/1", "1/1", "./."])[np.nan_to_num(calls, nan=3).astype(int)]
    sites = ((1, 10 * (j + 1), f"v{j}", "A", "C", "PASS", c) for j, c in enumerate(texts.T, first))
    return write_records(path, ids, sites, info=info)


def write_dosages(path, dosages, ids):
    texts = np.where(np.isnan(dosages), ".", dosages.astype(str))
    sites = ((1, 10 * (j + 1), f"v{j}", "A", "C", "PASS", c) for j, c in enumerate(texts.T))
    return write_records(path, ids, sites, "DS")


def blurred(calls, seed=0):
    """Dosages near the calls, in steps that every format can hold. A third of the variants are
    uncertain in every sample, and a third in a few."""
    rng = np.random.default_rng(seed)
    unsure = rng.random(calls.shape) < np.resize([1, 0.02, 0], calls.shape[1])
    noise = unsure * np.where(
        calls > 0, rng.integers(-64, 65, calls.shape), rng.integers(3, size=calls.shape)
    )
    return np.clip(calls + noise / 256, 0, 2)


def reasons(result, kind):
    return dict(result.excluded.filter(kind=kind).select("id", "reason").iter_rows())


def write_bed(prefix, calls, ids):
    codes = np.array([3, 2, 0, 1], dtype=np.uint8)[np.nan_to_num(calls, nan=3).astype(int)].T
    bits = np.stack([codes & 1, codes >> 1], axis=2).reshape(len(codes), -1)
    body = np.packbits(bits, axis=1, bitorder="little").tobytes()
    prefix.with_suffix(".bed").write_bytes(b"\x6c\x1b\x01" + body)
    sites = [(1, f"v{j}", 0, 10 * (j + 1), "C", "A") for j in range(len(codes))]
    write_rows(prefix.with_suffix(".bim"), sites)
    write_rows(prefix.with_suffix(".fam"), [(i, i, 0, 0, 0, -9) for i in ids], " ")
    return prefix.with_suffix(".bed")


def all_calls(genotypes):
    return genotypes.to_numpy(range(genotypes.variants.height))


def row(result, gene):
    return result.genes.filter(gene=gene).row(0, named=True)
