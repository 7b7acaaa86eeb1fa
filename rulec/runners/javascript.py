"""Runs the generated module in Node.js."""

from rulec.errors import MissingToolError
from rulec.evaluate import Answers
from rulec.render import render
from rulec.runners.json_exchange import read_answers, write_rows
from rulec.runners.runner import Run, execute, find_program


def run(job: Run) -> Answers:
    if not (node := find_program("node")):
        raise MissingToolError(
            "needs Node.js: `apt install nodejs`, `brew install node` or `winget install nodejs`"
        )
    write_rows(job)
    driver = render("drivers/javascript.mjs.j2", signature=job.manifest.signature)
    (job.scratch / "driver.mjs").write_bytes(driver)
    execute([node, "driver.mjs", job.paths[-1].as_uri()], job.scratch, "node")
    return read_answers(job)
