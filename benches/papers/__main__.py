"""The experiments of the group ISIS and PeRC papers, as the tables of docs/papers.md.

python -m benches.papers [isis] [perc] [families] [--cohorts mini,real] [--sets N] [--resume]
"""

import argparse
import logging

from benches.papers import isis, perc
from benches.papers.sets import Sets
from benches.workloads import available

EXPERIMENTS = ("isis", "perc", "families")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("experiments", nargs="*", default=EXPERIMENTS)
    parser.add_argument("--cohorts", default="mini,real")
    parser.add_argument("--sets", type=int, help="behind each figure; default as in the page")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--threads", type=int)
    parser.add_argument("--resume", action="store_true", help="keep the sets of earlier runs")
    args = parser.parse_args()
    if unknown := set(args.experiments) - set(EXPERIMENTS):
        parser.error(f"no experiment {unknown.pop()}; choose from {', '.join(EXPERIMENTS)}")
    # The tables count the searches that end early, so a warning for each adds nothing.
    logging.disable(logging.WARNING)
    sets = Sets(args.sets, args.seed, args.threads, args.resume)
    for name, report in (("isis", isis.report), ("perc", perc.report)):
        if name in args.experiments:
            for cohort in filter(available, args.cohorts.split(",")):
                report(cohort, sets)
    if "families" in args.experiments:
        perc.report_families(sets)


if __name__ == "__main__":
    main()
