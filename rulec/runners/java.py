"""Builds the generated class with a small driver, and runs it in the JVM."""

import os
import shutil
from pathlib import Path

from rulec.errors import MissingToolError, RulecError
from rulec.evaluate import Answers
from rulec.render import render
from rulec.runners.exchange import check_labels, read_answers, write_rows
from rulec.runners.runner import Run, execute, find_program

_QUICK_START = ("-XX:+UseSerialGC", "-XX:-UsePerfData")
_HOW_TO_GET = (
    "needs a JDK, and there is no javac on PATH or in JAVA_HOME: install one with "
    "`apt install default-jdk-headless`, `brew install openjdk` or "
    "`winget install Microsoft.OpenJDK.21`"
)


def run(job: Run) -> Answers:
    homes = [Path(home, "bin") for home in [os.environ.get("JAVA_HOME")] if home]
    if not (javac := find_program("javac", homes)):
        raise MissingToolError(_HOW_TO_GET)
    java = find_program("java", [Path(javac).resolve().parent])
    write_rows(job)
    driver = render(
        "drivers/java.java.j2",
        signature=job.manifest.signature,
        reasons=job.manifest.reasons,
        rows=len(job.frame),
        **job.manifest.details,
    )
    (job.scratch / "Rulec_Driver.java").write_bytes(driver)
    # In an ASCII locale the JVM cannot open a path with other letters, so it gets plain copies.
    sources = [Path(shutil.copy(each, job.scratch)).name for each in job.paths]
    flags = [f"-J{flag}" for flag in (*_QUICK_START, "-XX:TieredStopAtLevel=1")]
    try:
        execute([javac, *flags, "-d", ".", "Rulec_Driver.java", *sources], job.scratch, "javac")
    except RulecError as error:
        if "Unable to locate a Java Runtime" in str(error):  # The stand-in that macOS ships.
            raise MissingToolError(_HOW_TO_GET) from None
        raise
    execute([java, *_QUICK_START, "-cp", ".", "Rulec_Driver"], job.scratch, "java")
    check_labels(job)
    return read_answers(job, "predict(Input)", "predictBatch")
