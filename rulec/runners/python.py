"""Runs the generated module in a Python that sees no installed package."""

import sys

from rulec.evaluate import Answers
from rulec.render import render
from rulec.runners.json_exchange import read_answers, write_rows
from rulec.runners.runner import Run, execute


def run(job: Run) -> Answers:
    write_rows(job)
    driver = render("drivers/python.py.j2", signature=job.manifest.signature)
    (job.scratch / "driver.py").write_bytes(driver)
    execute([sys.executable, "-I", "-S", "driver.py", job.paths[0]], job.scratch, "python")
    return read_answers(job)
