"""The examples in the docs are run. test_git, test_sql and test_cli run the others."""

import inspect
import re

import pytest

import rulec
from rulec.formats.glossary import glossary_of
from rulec.recipe import read_recipe
from tests.golden import command_reference
from tests.support import ROOT, applicants, code_blocks, lacking, need_program, scripts, verdicts

DOCS = ROOT / "docs"
PAGES = [ROOT / "README.md", *sorted(DOCS.glob("*.md"))]


def blocks(language):
    return [text for page in PAGES for text in code_blocks(page, language)]


@pytest.mark.parametrize("code", blocks("python"), ids=lambda code: str(len(code)))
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


@pytest.mark.parametrize(
    ("page", "written"),
    [
        ("explaining.md", "tree.svg"),
        ("extending.md", "out/c/loan.h"),
        ("training.md", "small.rules"),
        ("sql.md", "review/swaps.sql"),
    ],
)
def test_commands(page, written, shell, servers, tmp_path):
    url = servers.get("postgres", "")
    if page == "sql.md" and not url:
        lacking("needs PostgreSQL: apt install postgresql")
    for script in scripts(DOCS / page):
        shell(script, DATABASE_URL=url)
    assert (tmp_path / written).stat().st_size


def test_the_firmware_guide(shell, tmp_path):
    need_program("cc", "gcc")
    shell("rulec example sensor .")
    built, called, forest = map(shell, scripts(tmp_path / "README.md"))
    assert called == "replace the bearing\n"
    assert "agrees" in built and "agrees" in forest


def test_recipes(tmp_path):
    (recipe,), (wording,) = (code_blocks(DOCS / n, "toml") for n in ("usage.md", "explaining.md"))
    (tmp_path / "rulec.toml").write_text(f"{recipe}\n{wording}", encoding="utf-8")
    (tmp_path / "wording.toml").write_text(wording, encoding="utf-8")
    assert read_recipe(tmp_path / "rulec.toml").glossary == glossary_of(tmp_path / "wording.toml")


CALLERS = {
    "c": (
        "main.c",
        '#include <math.h>\n#include <stdio.h>\n#include "loan.h"\n'
        "int main(void) {\n@puts(loan_classes[c]); }",
        "cc main.c loan.c -lm -o main && ./main",
    ),
    "java": (
        "Main.java",
        "class Main { public static void main(String[] a) {\n"
        "@System.out.println(Loan.CLASSES.get(c)); } }",
        "javac Main.java Loan.java && java Main",
    ),
    "py": ("main.py", "@print(label)", "python main.py"),
    "js": ("main.mjs", "@console.log(label);", "node main.mjs"),
}


@pytest.mark.parametrize("language", CALLERS)
def test_calling_generated_code(language, shell, tmp_path):
    frame, risk = applicants()
    tree = rulec.CARTClassifier(max_depth=3).fit(frame.drop(columns="balance"), verdicts(risk))
    target = {"py": "python", "js": "javascript"}.get(language, language)
    rulec.compile(tree, target, name="loan").write(tmp_path)
    (name, frame, run), (code,) = CALLERS[language], code_blocks(DOCS / "targets.md", language)
    if language != "py":
        need_program(
            run.split()[0], {"c": "gcc", "java": "default-jdk-headless", "js": "nodejs"}[language]
        )
    (tmp_path / name).write_text(frame.replace("@", code))
    assert shell(run).split() == tree.predict({"age": 35, "income": None, "job": "fixed"}).tolist()


def test_the_references_are_whole():
    def options(text):
        return re.findall(r"## `rulec [\w-]+|(?<=[` ])--[\w-]+", text)

    listed = (DOCS / "commands.md").read_text(encoding="utf-8")
    assert options(listed) == options(command_reference()), "run `python -m tests.golden`"
    reference = (DOCS / "python.md").read_text(encoding="utf-8")
    documented = dict(re.findall(r"^\| `(\w+)\((.*?)\)`", reference, re.M))
    functions = {name: getattr(rulec, name) for name in rulec.__all__ if name.islower()}
    assert {name: re.findall(r"\w+", each) for name, each in documented.items()} == {
        name: list(inspect.signature(each).parameters) for name, each in functions.items()
    }


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8").lower(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", each).replace(" ", "-") for each in headings]
