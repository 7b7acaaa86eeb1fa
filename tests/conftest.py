import os
import subprocess
import sys
from contextlib import ExitStack, suppress
from pathlib import Path

import pytest
from hypothesis import settings

from rulec.errors import MissingToolError
from rulec.runners.sql import mysql, postgres
from tests.engines import connected
from tests.support import need_program

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def servers():
    """A server of each kind for the whole run, by dialect."""
    with ExitStack() as stack, pytest.MonkeyPatch.context() as patch:
        found = {}
        for dialect, engine in (("postgres", postgres), ("mysql", mysql)):
            with suppress(MissingToolError):
                found[dialect] = stack.enter_context(engine.private_server())
        patch.setenv("RULEC_DATABASE", " ".join(found.values()))
        yield found


@pytest.fixture
def run(dialect, servers):
    """Runs a statement in the engine of the test's `dialect`, and gives its rows."""
    with connected(dialect, servers) as execute:
        yield execute


@pytest.fixture(autouse=True)
def one_build_of_c(request, monkeypatch):
    """Outside CI, only the tests of `verify`'s paths pay for building each C file three times."""
    if not os.environ.get("CI") and request.path.name != "test_verify_paths.py":
        monkeypatch.setattr("rulec.runners.c.further_builds", lambda _: ([], ()))


@pytest.fixture
def shell(tmp_path):
    """Runs a script as a user would, with rulec on PATH."""
    need_program("git", "git")
    who = {
        f"GIT_{role}_{part}": "test"
        for role in ("AUTHOR", "COMMITTER")
        for part in ("NAME", "EMAIL")
    }
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    environment = {**os.environ, **who, "PATH": path, "GIT_CONFIG_GLOBAL": os.devnull}

    def run(script, status=0, **more):
        done = subprocess.run(
            [need_program("bash", "bash"), "-ec", script],
            cwd=tmp_path,
            env=environment | more,
            capture_output=True,
            encoding="utf-8",
        )
        assert done.returncode == status, done.stdout + done.stderr
        return done.stdout + done.stderr

    return run
