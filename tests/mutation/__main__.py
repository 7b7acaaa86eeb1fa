"""Prints, for each model and target, how many of the edits that matter the probes catch."""

import argparse
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.mutation.bench import TARGETS, Bench
from tests.mutation.models import MODELS

parser = argparse.ArgumentParser(prog="python -m tests.mutation", description=__doc__)
parser.add_argument("--edits", type=int, default=100, help="for each model and target")
parser.add_argument("--seed", type=int, default=0)
parser.add_argument("--model", action="append", choices=MODELS)
parser.add_argument("--target", action="append", choices=TARGETS)
options = parser.parse_args()

for name in options.model or MODELS:
    for target in options.target or TARGETS:
        with TemporaryDirectory() as folder:
            wrong, missed, _ = Bench(name, target, Path(folder)).tally(options.edits, options.seed)
        print(f"{name}, {target}: caught {wrong - len(missed)} of {wrong}", flush=True)
        for each in missed:
            print(f"  missed {each}", flush=True)
