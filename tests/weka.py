"""Running Weka, to compare with its output. It is GPL, so none of its code or data is kept here."""

import csv
import re
import subprocess
from pathlib import Path

import pandas as pd

from tests.support import lacking, need_program

JAR, EXAMPLES = Path("/usr/share/java/weka.jar"), Path("/usr/share/doc/weka/examples")


def example(name):
    if not (JAR.exists() and (path := EXAMPLES / f"{name}.arff").exists()):
        lacking("needs Weka and its example data: apt install weka")
    return path


def _cells(line):
    return [cell.strip() for cell in next(csv.reader([line], quotechar="'", skipinitialspace=True))]


def read_arff(path):
    """The features and the labels, with nominal values in their declared order."""
    lines = [line.strip() for line in path.read_text(encoding="latin-1").splitlines()]
    lines = [line for line in lines if line and not line.startswith("%")]
    start = [line.lower() for line in lines].index("@data")
    header = [re.match(r"(?i)@attribute\s+('.*?'|\S+)\s*(.*)", line) for line in lines[:start]]
    kinds = {each[1].strip("'"): each[2] for each in header if each}
    frame = pd.DataFrame(map(_cells, lines[start + 1 :]), columns=list(kinds)).replace("?", None)
    for name, kind in kinds.items():
        nominal = kind.startswith("{")
        frame[name] = frame[name].astype(
            pd.CategoricalDtype(_cells(kind[1:-1])) if nominal else float
        )
    return frame.iloc[:, :-1], frame.iloc[:, -1]


def grow(classifier, path):
    """Weka's tree, a line per branch: its depth, feature, test, value, label and weight."""
    command = [
        need_program("java", "default-jdk-headless"),
        "-cp",
        JAR,
        f"weka.classifiers.trees.{classifier}",
    ]
    text = subprocess.check_output([*command, "-t", path, "-no-cv"], text=True)
    tree = text.split("Number of Leaves")[0].split("Time taken")[0]
    pattern = r"(?m)^((?:\| +)*)(\S.*?) (<=|>|=) (.*?)(?:: (.*?)(?: \(([\d.]+)(?:/[\d.]+)?\))?)?$"
    return [(bars.count("|"), *rest) for bars, *rest in re.findall(pattern, tree)]
