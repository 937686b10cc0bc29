"""`raresieve import` beside `plink2 --make-pgen`, on parts of `exome` in each format.

python -m benches.reading [FORMAT ...] [--threads 1,2] [--runs 3]
"""

import argparse
import subprocess
from pathlib import Path

import numpy as np

import raresieve as rs
from benches.report import print_row
from benches.speed import race
from benches.workloads import RARESIEVE, call, workload

# The file; the chromosomes in it, enough to keep plink2 busy; and how plink2 writes and reads it.
FORMATS = {
    "vcf": ("a.vcf.gz", "1-2", ["--export", "vcf", "bgz"], ["--vcf"]),
    "vcf-depths": ("depths.vcf.gz", None, [], ["--vcf"]),
    "bcf": ("a.bcf", "1-3", ["--export", "bcf"], ["--bcf"]),
    "bed": ("a.bed", "1-22", ["--make-bed"], ["--bfile"]),
    "bgen": ("a.bgen", "1-2", ["--export", "bgen-1.2", "bits=8", "ref-first"], ["--bgen"]),
    "bgen-zstd": ("z.bgen", "1-2", ["--export", "bgen-1.3", "bits=8"], ["--bgen"]),
}


def write_with_depths(source: Path, path: Path, records: int = 200, repeats: int = 75) -> None:
    """A joint-called VCF, with GT:AD:DP:GQ. Its records repeat, to save time in making it."""
    genotypes, rng = rs.open_genotypes(source), np.random.default_rng(1)
    pool = np.array(
        [
            [f"{gt}:{d - d * k // 2},{d * k // 2}:{d}:{min(99, 3 * d)}" for d in range(100)]
            for k, gt in enumerate(["0/0", "0/1", "1/1"])
        ],
        dtype=object,
    )
    lines = []
    for place, calls in enumerate(genotypes.to_numpy(range(records)).T.astype(int), 1):
        fields = pool[calls, rng.poisson(30, calls.size)]
        lines.append("\t".join([f"1\t{place}\t.\tA\tC\t.\t.\t.\tGT:AD:DP:GQ", *fields]) + "\n")
    names = ["#CHROM", "POS", "ID", "REF", "ALT", "QUAL", "FILTER", "INFO", "FORMAT"]
    header = "##fileformat=VCFv4.2\n" + "\t".join([*names, *genotypes.samples["iid"]]) + "\n"
    head, body = (
        subprocess.run(["bgzip"], input=text.encode(), capture_output=True, check=True).stdout
        for text in (header, "".join(lines))
    )
    end = 28  # Bytes in the block that ends a BGZF file.
    path.write_bytes(head[:-end] + body[:-end] * repeats + body[-end:])


def make(name: str) -> Path:
    file, chromosomes, export, _ = FORMATS[name]
    (source,) = workload("exome").genotypes
    path = source.parent / "formats" / file
    path.parent.mkdir(exist_ok=True)
    if not path.exists() and chromosomes:
        prefix = path.with_name(file.split(".")[0])
        call(
            "plink2",
            "--pfile",
            source.with_suffix(""),
            "--chr",
            chromosomes,
            *export,
            "--out",
            prefix,
        )
    elif not path.exists():
        write_with_depths(source, path)
    return path


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("formats", nargs="*", default=FORMATS)
    parser.add_argument("--threads", default="1,2")
    parser.add_argument("--runs", type=int, default=3)
    args = parser.parse_args()
    print_row("Format", "GB", "Threads", "`import`, s", "plink2, s", "Speed-up", header=True)
    for name in args.formats:
        path = make(name)
        given = [*FORMATS[name][3], path.with_suffix("") if name == "bed" else path]
        given += ["ref-first" if name == "bgen" else "ref-last"] if "bgen" in name else []
        for threads in args.threads.split(","):
            shared = ["--threads", threads, "--out", path.with_name("out")]
            ours = [*RARESIEVE, "import", path, "--overwrite", *shared]
            (seconds, _), (theirs, _) = race(
                [ours, ["plink2", *given, "--make-pgen", *shared]], args.runs
            )
            figures = (f"{x:.2f}" for x in (seconds, theirs, theirs / seconds))
            print_row(name, f"{path.stat().st_size / 1e9:.2f}", threads, *figures)


if __name__ == "__main__":
    main()
