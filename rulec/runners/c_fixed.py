"""Runs an integer header here, and on a simulated Cortex-M0+ if there is a compiler for one."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from rulec.errors import MissingToolError, RulecError
from rulec.evaluate import Answers
from rulec.files import read_bytes
from rulec.render import render
from rulec.runners import cortex
from rulec.runners.c import build_and_run, driver_view
from rulec.runners.c_fixed_helpers import Helpers, as_inputs
from rulec.runners.runner import Run

_ANSWERING, _TIMING = 100_000_000, 20_000_000
"""How many simulated instructions each may take: a few seconds in all."""
_TIMED_ROWS = 1000


@dataclass(frozen=True)
class Simulated(Answers):
    """With what the simulator found, or why it did not run."""

    remark: str = ""
    footprint: cortex.Footprint | None = None


def run(job: Run) -> Answers:
    exchange, helpers = Exchange(job), Helpers(job)
    exchange.rows.tofile(job.scratch / "rows.bin")
    build_and_run(job, "drivers/c-fixed/host.c.j2", helpers=helpers.calls, **exchange.view)
    records = np.fromfile(job.scratch / "answers.bin", exchange.record)
    if len(records) != len(job.frame):
        raise RulecError("the program ended before it had answered every row")
    answers = exchange.answers(records)
    if cortex.is_installed() and len(records):
        try:
            cortex.simulator()
        except MissingToolError as error:
            answers = replace(answers, remark=f"Not run on Cortex-M0+, which {error}")
        else:
            answers = _simulated(exchange, records)
    return replace(answers, faults=tuple(helpers.faults()), not_run=_not_run(job, helpers))


def _not_run(job: Run, helpers: Helpers) -> tuple[str, ...]:
    header, outside, found = read_bytes(job.paths[0]), f"{job.manifest.name}_outside", []
    if b"pgm_read_" in header:
        found.append("Not run: the macros that read the tables on AVR.")
    if f"{outside}(".encode() in header and "outside" not in helpers.calls:
        found.append(f"Not run: {outside}, as the manifest lacks its ranges; compile again.")
    return tuple(found)


class Exchange:
    """The rows as the header takes them, and the records in which a driver gives its answers."""

    def __init__(self, job: Run) -> None:
        manifest, signature = job.manifest, job.manifest.signature
        assert manifest.fixed_point is not None
        self.job, self.fixed = job, manifest.fixed_point
        self._ends = np.cumsum([len(signature.classes), signature.probabilities, signature.scores])
        rule_bytes = (int(manifest.details["longest_rule_id"]) // 8 + 1) * 8
        self.record = np.dtype(
            [("numbers", np.int64, (self._ends[-1],)), ("rule", f"S{rule_bytes}")]
        )
        self.view = {"manifest": manifest, "fixed": self.fixed, "rule_bytes": rule_bytes}
        self.rows = self._rows()

    def _rows(self) -> NDArray[Any]:
        grid, categories = self.fixed.grid, self.job.manifest.details["categories"]
        rows = np.empty(self.job.frame.shape, dtype=np.int64)
        for index, (name, column) in enumerate(self.job.frame.items()):
            if name in categories:
                known = dict(map(tuple, categories[name]))
                unseen = max(known.values()) + 1
                found = [known.get(value, unseen) for value in column.tolist()]
                rows[:, index] = np.where(column.isna(), grid.missing or 0, found)
            else:
                rows[:, index] = grid.integers(index, column.to_numpy())
        return as_inputs(rows, grid)

    def answers(self, records: NDArray[Any]) -> Simulated:
        fixed, signature, numbers = self.fixed, self.job.manifest.signature, records["numbers"]
        table = np.where(numbers == np.iinfo(np.int64).min, np.nan, numbers)
        predictions, probabilities, scores = np.hsplit(table, self._ends[:-1])
        rules = [each.decode(errors="replace") or None for each in records["rule"].tolist()]
        return Simulated(
            predictions / fixed.value_scale,
            probabilities / fixed.probability_scale if signature.probabilities else None,
            scores / fixed.score_scale if signature.scores else None,
            np.array(rules, dtype=object) if signature.rules else None,
        )


def _simulated(exchange: Exchange, records: NDArray[Any]) -> Simulated:
    """Rows are shuffled, so that those that time allows are a fair sample."""
    job, source = exchange.job, exchange.job.scratch / "rulec-cortex.c"
    source.write_bytes(render("drivers/c-fixed/cortex.c.j2", **driver_view(job), **exchange.view))
    flags = [*cortex.BARE, "-iquote", job.folder.resolve()]
    order = np.random.default_rng(0).permutation(len(records) - job.bulk_rows)
    chip = cortex.Chip(cortex.build(source, "answer_rows", flags))
    rows, out, counter = map(
        chip.place, (exchange.rows[order].tobytes(), bytes(records[order].nbytes), bytes(4))
    )
    chip.call(rows, out, len(order), counter, limit=_ANSWERING)
    done = order[: int.from_bytes(chip.read(counter, 4), "little")]
    if not len(done):
        raise RulecError(f"on Cortex-M0+ it gave no answer in {_ANSWERING:,} instructions")

    # Integer code gives the same everywhere. Where it does not, Python judges both predictions.
    theirs = records.copy()
    theirs[done] = np.frombuffer(chip.read(out, len(done) * records.itemsize), records.dtype)
    answers, echo = exchange.answers(records), exchange.answers(theirs).predictions
    if (theirs != records).any() and np.array_equal(echo, answers.predictions, equal_nan=True):
        raise RulecError("its probabilities, scores or rules on Cortex-M0+ differ from those here")

    timed = order[order < job.data_rows] if job.data_rows else order
    footprint = measure(cortex.build(source, "predict", flags), exchange.rows[timed[:_TIMED_ROWS]])
    if (budget := exchange.fixed.flash_budget) and footprint.flash > budget:
        raise RulecError(
            f"it takes {footprint.flash:,} bytes of flash, over its budget of {budget:,}"
        )
    remark = f"A simulated Cortex-M0+ ran {len(done):,} of the rows. At -Os, {footprint}."
    return replace(
        answers, echoes={"prediction on Cortex-M0+": echo}, remark=remark, footprint=footprint
    )


def measure(image: bytes, rows: NDArray[Any], limit: int = _TIMING) -> cortex.Footprint:
    """Call an image's `predict(x, out)` for each row, until that has taken `limit` instructions."""
    chip, counts = cortex.Chip(image), list[int]()
    first, out = chip.place(rows.tobytes()), chip.place(bytes(1 << 16))
    for row in range(len(rows)):
        if (count := chip.call(first + row * rows[0].nbytes, out, limit=_ANSWERING)) is None:
            raise RulecError(f"on Cortex-M0+ it gave no answer in {_ANSWERING:,} instructions")
        counts.append(count)
        if (limit := limit - count) < 0:
            break
    return cortex.Footprint(len(image), chip.stack, tuple(counts))
