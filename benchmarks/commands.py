"""Each command on a data file and on ten times its rows: `commands.py FILE LABEL`."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import pandas as pd

COMMANDS = {
    "train": "train rows.csv --label {label} --max-rules 200 -o model.json",
    "refit": "refit model.json rows.csv -o refitted.json",
    "distill": "distill model.json rows.csv -o small.json",
    "compile": "compile model.json -t sql -t c --reasons --data rows.csv -o build",
    "verify": "verify model.json build --data rows.csv",
    "predict": "predict model.json rows.csv --reasons",
    "table": "table model.json --data rows.csv -o table.md",
    "diff": "diff model.json small.json --data rows.csv",
    "lint": "lint model.json --data rows.csv",
    "explain": "explain model.json rows.csv --row 1",
    "show": "show model.json --data rows.csv",
    "report": "report model.json --data rows.csv -o report.html",
    "inspect": "inspect rows.csv --label {label}",
    "compare": "compare rows.csv --label {label}",
}


def measured(command, folder):
    """Processor seconds and peak megabytes."""
    timer = ["/usr/bin/time", "-q", "-f", "%U %S %M", "-o", "used", sys.executable, "-m", "rulec"]
    environment = {k: v for k, v in os.environ.items() if k != "PYTHONDONTWRITEBYTECODE"}
    done = subprocess.run(
        [*timer, *command.split()], cwd=folder, env=environment, capture_output=True
    )
    assert done.returncode < 2, done.stderr
    user, system, peak = map(float, (folder / "used").read_text().split())
    return f"{user + system:.1f} | {peak / 1024:,.0f}"


def main(path, label):
    frame, cells = pd.read_csv(path), {name: [] for name in COMMANDS}
    for rows in (50_000, 500_000):
        with tempfile.TemporaryDirectory() as scratch:
            frame.sample(rows, replace=True, random_state=0).to_csv(
                f"{scratch}/rows.csv", index=False
            )
            for name, command in COMMANDS.items():
                cells[name].append(measured(command.format(label=label), Path(scratch)))
    print("| command | 50,000 rows: s | MB | 500,000 rows: s | MB |\n|---|--:|--:|--:|--:|")
    print(*(f"| `{name}` | {' | '.join(each)} |" for name, each in cells.items()), sep="\n")


if __name__ == "__main__":
    main(*sys.argv[1:])
