"""C99 on doubles: a header and a source file."""

from dataclasses import replace
from typing import NamedTuple

from rulec.artifact import Files
from rulec.ir.formula import operations
from rulec.layouts.tabulate import prepare
from rulec.render import render
from rulec.search.branches import Branches
from rulec.search.walks import ValueWalks
from rulec.targets.c_literals import LITERALS, hexadecimal, string
from rulec.targets.curly import Constants, CurlyNotation, Plan, class_remarks, comment_on
from rulec.targets.target import Exposes, Job, ReasonOptions, Target

_BATCH_BYTES, _SPARE_BYTES = 34 << 10, 2 << 10
"""The stack for the rows that a batch holds at a time, and for what a compiler spills."""


class _Stack(NamedTuple):
    rows: int
    block_rows: int
    """How many rows a batch takes at a time, without blocks and with them, if there is room."""
    one_row: int
    batch: int
    """The most bytes."""

    @staticmethod
    def of(plan: Plan) -> "_Stack":
        tables, model = plan.tables, plan.model
        columns = len(tables.search.heaps.columns) if tables and tables.search.heaps else 0
        inputs = 8 * len(model.inputs) * bool(model.derived)
        row = 8 * plan.flat.base.size + inputs + 12 * columns + 16
        rows, block_rows = max(1, min(64, _BATCH_BYTES // row)), 0
        if tables and isinstance(tables.search, Branches | ValueWalks):
            rows = min(rows, 2)  # They read the rows themselves, which must stay in the cache.
        one_row, held = row + _SPARE_BYTES + 16 * len(model.formulas), rows * row
        if tables and (blocks := tables.blocks):
            row = 8 * plan.flat.base.size + len(blocks.slot_column) + blocks.groups.lanes
            block_rows = next((each for each in (256, 128, 64) if each * row <= _BATCH_BYTES), 0)
            held = max(held, block_rows * row + inputs + 4 * len(blocks.heaps.columns))
        return _Stack(rows, block_rows, one_row, one_row + _SPARE_BYTES + held)


class _Notation(CurlyNotation):
    IS_NAN = "isnan({})"


def _emit(job: Job, options: ReasonOptions) -> Files:
    job = job.with_reasons(options)
    contents, constants = _sources(job)
    if job.reasons:
        name, model = f"{job.name}_reasons", job.reasons.model
        contents |= _sources(replace(job, name=name, model=model, reasons=None, interface=None))[0]
    return job.files(contents, constants=constants.public)


def _sources(job: Job) -> tuple[dict[str, bytes], Constants]:
    model, name = prepare(job.model), job.name
    constants = Constants(model, f"{name.upper()}_", reserved=["FEATURE_COUNT", "CLASS_COUNT"])
    helpers = {"*": "product", "min": "smaller", "max": "larger", "nonzero": "nonzero"}
    functions = {op: f"{name}_{helper}({{}})" for op, helper in helpers.items()}
    plan = Plan(model, _Notation(constants, functions | {"float32": "(double)(float)({})"}))

    results = model.results
    used = operations(model.formulas, results) | operations((), [v for _, v in model.derived])
    words = sorted(
        (index, str(category).encode(), int(feature.category_numbers[code]))
        for index, feature in enumerate(model.features)
        if feature.is_text
        for category, code in feature.codes.items()
    )
    view = {
        "name": name,
        "NAME": name.upper(),
        "fingerprint": job.fingerprint,
        "interface": job.interface,
        "class_remarks": class_remarks(job.interface, constants),
        "reasons": job.reasons,
        "comment": comment_on,
        "model": model,
        "constants": constants,
        "plan": plan,
        "operations": used | ({"*"} if plan.linear else set()),
        "fourfold": lambda columns: [hexadecimal(each * 0x01010101) for each in columns],
        "stack": _Stack.of(plan),
        "words": [(index, string(text.decode()), code) for index, text, code in words],
        **LITERALS,
    }
    contents = {
        f"{name}.h": render("c/header.h.j2", **view),
        f"{name}.c": render("c/source.c.j2", **view),
    }
    return contents, constants


TARGET = Target(ReasonOptions, _emit, lambda _: Exposes.CODES)
