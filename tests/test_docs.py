"""The examples in the docs are run."""

import re

import pytest

import rulec
from tests.support import ROOT


def blocks(language):
    for page in [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]:
        found = re.findall(r"^```(\w*)\n(.*?)^```", page.read_text(encoding="utf-8"), re.M | re.S)
        yield from (text for kind, text in found if kind == language)


@pytest.mark.parametrize("code", list(blocks("python")), ids=lambda code: str(len(code)))
def test_python(code, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    exec(code, {})
    assert [*tmp_path.rglob("*.rulec.json"), *tmp_path.glob("*.rules")]


@pytest.mark.parametrize(
    "text", [b for b in blocks("") if b.startswith("rulec 1")], ids=lambda text: str(len(text))
)
def test_rule_table(text, tmp_path):
    (tmp_path / "table.rules").write_text(text, encoding="utf-8")
    rulec.compile(tmp_path / "table.rules", "sql").write(tmp_path)
    assert rulec.verify(tmp_path / "table.rules", tmp_path).ok
