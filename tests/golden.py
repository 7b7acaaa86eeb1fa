"""Refresh the golden files: `python -m tests.golden`.

This rewrites the text of each target, and docs/commands.md. A case's model, rows and answers are
written only when they are absent, so that a change in rulec cannot change what is expected of it.
"""

import json
import shutil

import numpy as np
import onnx
import pandas as pd
import typer

import rulec
from rulec.cli import app
from rulec.evaluate.answers import labels
from rulec.evaluate.rows import decode, normalize
from rulec.formats.markdown import cell
from rulec.verification.trial import Trial
from tests.support import ROOT
from tests.support import TARGETS as USUAL

GOLDEN = ROOT / "golden"
TARGETS = [*USUAL, "sql:spark"]
OPTIONS = {"c-fixed": {"scale": 100}, "sql": {"keep": ["id"]}}
REFUSALS = {
    ("lightgbm_linear_leaves", "rules"): "linear leaves",
    ("lightgbm_linear_leaves", "c-fixed"): "linear leaves",
    ("derived_input", "c-fixed"): "derived inputs",
}


def folder_of(case, target):
    return GOLDEN / case / target.replace(":", "-")


def compiled(case, target):
    return rulec.compile(GOLDEN / case / "model.json", target, **OPTIONS.get(target, {}))


def read_lines(path):
    return [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]


def read_rows(case):
    model = rulec.load(GOLDEN / case / "model.json").ir
    return normalize(pd.DataFrame(read_lines(GOLDEN / case / "rows.jsonl"), dtype=object), model)


def _write_lines(path, records):
    lines = [json.dumps(record, ensure_ascii=False) + "\n" for record in records]
    path.write_bytes("".join(lines).encode())


def _create(case, made):
    written = isinstance(made, tuple)
    model = rulec.LoadedModel(made.model) if written else rulec.load(made)
    model.save(GOLDEN / case / "model.json")
    (GOLDEN / case / ".model.json.checksums").unlink()
    grids = [None]
    if (case, "c-fixed") not in REFUSALS:
        grids.append(compiled(case, "c-fixed").manifest.fixed_point.grid)
    probes = np.vstack([Trial(model.evaluator, None, grid=grid).rows for grid in grids])
    frame = decode(probes, model.ir.features).drop_duplicates()
    rows = frame.astype(object).where(frame.notna(), None).to_numpy().tolist()
    _write_lines(GOLDEN / case / "rows.jsonl", rows)
    answers = (
        [made.answer(*row) for row in frame.to_numpy(object)] if written else _asked(model, frame)
    )
    _write_lines(GOLDEN / case / "answers.jsonl", answers)


def _asked(model, frame):
    """The source library's answers, or those of our own estimator."""
    truth = Trial(model.evaluator, model.source, frame).truth
    for row in range(len(frame)):
        if not truth.valid[row]:
            yield {"prediction": None}
            continue
        values = [
            labels(truth.predictions[[row], place], each.classes).tolist()[0]
            if each.classes
            else truth.predictions[row, place]
            for place, each in enumerate(model.ir.outputs)
        ]
        tables = {"probabilities": truth.probabilities, "scores": truth.scores}
        yield {"prediction": values if len(values) > 1 else values[0]} | {
            kind: table[row].tolist() for kind, table in tables.items() if table is not None
        }


def refresh():
    from tests.cases import CASES

    for case, make in CASES.items():
        if not (GOLDEN / case / "answers.jsonl").exists():
            _create(case, make())
        for target in TARGETS:
            shutil.rmtree(folder := folder_of(case, target), ignore_errors=True)
            if (case, target) not in REFUSALS:
                compiled(case, target).write(folder)
        graph = onnx.load(folder_of(case, "onnx") / "model.onnx")
        (folder_of(case, "onnx") / "model.onnx.txt").write_bytes(
            onnx.printer.to_text(graph).encode()
        )


def command_reference():
    """docs/commands.md, from the commands' own help."""
    group = typer.main.get_command(app)
    lines = ["# Every command and option", "", "This is `rulec COMMAND --help`, as tables."]
    for name, command in group.commands.items():
        if not command.hidden:
            context = typer.Context(command)
            records = filter(None, (each.get_help_record(context) for each in command.params))
            lines += ["", f"## `rulec {name}`", "", command.help, ""]
            lines += ["| Give | For |", "|---|---|"]
            lines += [
                f"| `{cell(given.partition(' <')[0])}` | {cell(text)} |" for given, text in records
            ]
    return "\n".join(lines) + "\n"


if __name__ == "__main__":
    refresh()
    (ROOT / "docs/commands.md").write_bytes(command_reference().encode())
