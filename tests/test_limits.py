"""Files past a limit, damaged files, and runs that fail part of the way."""

import gzip
import json
import os
import random
import signal
import socket
import subprocess
import sys
import tempfile
import time
import zipfile
from contextlib import suppress
from pathlib import Path

import pytest

import rulec
from rulec import limits
from rulec.files import write_files
from tests import fuzz
from tests.support import ROOT, lacking

MODEL = next((ROOT / "golden").glob("*/model.json"))
TABLE = "rulec 1\ninput x: number\n{}\noutput y: {{a, b}}\ntable t: one match\nR1: always -> a\n"
CAPPED = """
import resource, sys
from pathlib import Path
import pandas, rulec.api, rulec.recipe, rulec.formats.data as data, rulec.formats.sources as sources
used = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (used + (2 << 30),) * 2)
resource.setrlimit(resource.RLIMIT_CPU, (90, 90))
readers = {".toml": rulec.recipe.read_recipe, ".gz": lambda path: data.Data(sources.DataFile(path))}
for path in map(Path, sys.argv[1:]):
    try:
        readers.get(path.suffix, rulec.load)(path)
        print("read")
    except rulec.RulecError as error:
        print(str(error)[-90:].splitlines()[-1])
"""


def hollow(size):
    def write(path):
        with path.open("wb") as file:
            file.truncate(size + 1)

    return write


def packed(path):
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("schema.json", "{}")
        archive.filelist[0].file_size = 2 * limits.LARGEST_MODEL


def relinked(child):
    document = json.loads(MODEL.read_text(encoding="utf-8"))
    document["ensembles"][0]["trees"][0][0]["children"][0] = child
    return json.dumps(document)


PAST = {
    "big.json": (hollow(limits.LARGEST_MODEL), "over 1,024 MiB"),
    "big.rules": (hollow(limits.LARGEST_TABLE), "over 256 MiB"),
    "big.toml": (hollow(limits.LARGEST_RECIPE), "over 4 MiB"),
    "big.skops": (packed, "over 1,024 MiB"),
    "endless.toml": (lambda path: path.symlink_to("/dev/zero"), "over 4 MiB"),
    "line.gz": (
        lambda path: path.write_bytes(gzip.compress(b"a" * limits.MIB) * 4000),
        "characters long",
    ),
    "line.rules": (TABLE.format("derived d = x" + " + x" * limits.MIB), "characters long"),
    "deep.rules": (TABLE.format("derived d = " + "-" * 50_000 + "x"), "deeper than 64"),
    "chain.rules": (TABLE.format("derived d = x" + " - x" * 50_000), "deeper than 64"),
    "sum.rules": (TABLE.format("derived d = x" + " + x" * 100_000), "read"),
    "deep.toml": ("a = " + "[" * limits.MIB, "deeper than 32"),
    "key.toml": ("a" + ".a" * limits.MIB + " = 1", "deeper than 32"),
    "deep.json": ('{"format": "rulec-model", "features": ' + "[" * limits.MIB, "recursion limit"),
    "other.json": ('{"learner": ' + "[" * limits.MIB, "while decoding a JSON array"),
    "deep.ubj": ("{i\x01a" + "[" * limits.MIB, "deeper than 32"),
    "cyclic.json": (relinked(0), "must be later nodes"),
    "loose.json": (relinked(10**18), "must be later nodes"),
    "short.json": (MODEL.read_text(encoding="utf-8")[:-40], "EOF"),
}


@pytest.mark.skipif(sys.platform != "linux", reason="caps memory and time with rlimits")
def test_files_past_a_limit_are_refused_under_a_cap(tmp_path):
    for name, (content, _) in PAST.items():
        path = tmp_path / name
        content(path) if callable(content) else path.write_text(content, encoding="utf-8")
    done = subprocess.run(
        [sys.executable, "-c", CAPPED, *PAST], cwd=tmp_path, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout + done.stderr[-2000:]
    for (name, (_, cause)), said in zip(PAST.items(), done.stdout.splitlines(), strict=True):
        assert cause in said, name


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("parser", fuzz.SUFFIXES)
def test_a_damaged_file_is_read_or_refused(parser, tmp_path):
    draw, path, read = random.Random(0), tmp_path / f"file{fuzz.SUFFIXES[parser]}", set()
    for _ in range(60):
        path.write_bytes(fuzz.damaged(parser, draw))
        read.add(fuzz.attempt(parser, path))
    assert read == {True, False}


@pytest.mark.parametrize("failure", [KeyboardInterrupt, OSError])
def test_a_write_that_stops_leaves_the_earlier_files_whole(failure, tmp_path, monkeypatch):
    write_files(before := {tmp_path / "a": b"old", tmp_path / "b": b"old"})
    write = Path.write_bytes

    def failing(path, content):
        write(path, content[:1])
        if content == b"second":
            raise failure

    monkeypatch.setattr(Path, "write_bytes", failing)
    with pytest.raises((KeyboardInterrupt, rulec.RulecError)):
        write_files(dict(zip(before, [b"first", b"second"], strict=True)))
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_a_file_that_cannot_be_replaced_puts_the_others_back(tmp_path, monkeypatch):
    write_files(before := {tmp_path / "a": b"old", tmp_path / "locked": b"old"})
    replace = Path.replace

    def failing(draft, path):
        if path.name == "locked":
            raise PermissionError
        return replace(draft, path)

    monkeypatch.setattr(Path, "replace", failing)
    with pytest.raises(rulec.RulecError, match="locked: cannot be written"):
        write_files({tmp_path / name: b"new" for name in ("a", "b", "locked")})
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


@pytest.mark.skipif(os.name != "posix", reason="makes a pipe")
def test_a_pipe_is_not_replaced(tmp_path):
    os.mkfifo(path := tmp_path / "pipe")
    with pytest.raises(rulec.RulecError, match="a device or a pipe"):
        write_files({path: b"new"})
    assert path.is_fifo()


@pytest.mark.skipif(os.name != "posix", reason="needs modes")
def test_a_private_file_stays_private(tmp_path):
    (path := tmp_path / "a").touch(0o600)
    write_files({path: b"new"})
    assert (path.read_bytes(), path.stat().st_mode & 0o777) == (b"new", 0o600)


@pytest.mark.skipif(os.name != "posix", reason="signals a process group")
@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGHUP"])
def test_an_interrupted_run_leaves_no_server_or_folder(name, servers, tmp_path):
    if "postgres" not in servers:
        lacking("needs PostgreSQL: apt install postgresql")
    rulec.compile(MODEL, "sql:postgres").write(tmp_path)
    (query,) = tmp_path.glob("*.sql")
    query.write_text("SELECT pg_sleep(60)")
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch).chmod(0o777)  # The server may run as another user.
        with subprocess.Popen(
            [sys.executable, "-m", "rulec", "verify", MODEL, tmp_path],
            env=os.environ | {"TMPDIR": scratch, "RULEC_DATABASE": ""},
            start_new_session=True,
            preexec_fn=lambda: signal.signal(signal.Signals[name], signal.SIG_DFL),
        ) as child:
            while not (port := _serving(Path(scratch))):
                assert child.poll() is None
                time.sleep(0.02)
            for _ in range(2):
                os.killpg(child.pid, signal.Signals[name])
                time.sleep(0.02)
        assert list(Path(scratch).iterdir()) == []
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection(("127.0.0.1", port))


def _serving(scratch):
    """The port of the private server in that folder, once it is ready."""
    with suppress(OSError, ValueError):
        (path,) = scratch.glob("*/data/postmaster.pid")
        lines = path.read_text().splitlines()
        return lines and lines[-1].strip() == "ready" and int(lines[3])


@pytest.mark.parametrize("name", ["../up", "/top", "a/b", "a\\b", "C:x", "a.b", "x;y"])
def test_a_name_cannot_leave_the_folder(name):
    with pytest.raises(rulec.RulecError, match="must start with a letter"):
        rulec.compile(MODEL, "python", name=name)
