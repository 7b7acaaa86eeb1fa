"""Prints, for each model and target, how many of the edits that matter the probes catch.

The exit status is 1 if they miss any for a tree or a table, or over 5% for the booster.
"""

import argparse
import sys
from concurrent.futures import ProcessPoolExecutor
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.mutation.bench import TARGETS, Bench
from tests.mutation.models import MODELS

_MAY_MISS = {"booster": 0.05}


def tally(job):
    name, target, options = job
    with TemporaryDirectory() as folder:
        return Bench(name, target, Path(folder)).tally(options.edits, options.seed)


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.mutation", description=__doc__)
    parser.add_argument("--edits", type=int, default=100, help="for each model and target")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--model", action="append", choices=MODELS)
    parser.add_argument("--target", action="append", choices=TARGETS)
    parser.add_argument("--jobs", type=int, help="processes; by default, one for each core")
    options = parser.parse_args()

    names = options.model or list(MODELS)
    jobs = list(product(names, options.target or TARGETS, [options]))
    wrong, missed = dict.fromkeys(names, 0), dict.fromkeys(names, 0)
    with ProcessPoolExecutor(options.jobs) as pool:
        for (name, target, _), found in zip(jobs, pool.map(tally, jobs), strict=True):
            wrong[name] += found.wrong
            missed[name] += len(found.missed)
            print(f"{name}, {target}: caught {found.wrong - len(found.missed)} of {found.wrong}")
            print(*(f"  missed {each}\n" for each in found.missed), sep="", end="", flush=True)
    return any(not wrong[n] or missed[n] > _MAY_MISS.get(n, 0) * wrong[n] for n in names)


if __name__ == "__main__":
    sys.exit(main())
