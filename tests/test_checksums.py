"""Comments and spacing leave a file's code checksum alone, and nothing else does."""

import pytest

from rulec.formats.checksums import code_checksum

C = '#define N 2\nint f(int a, int b) {\n    return a - -b <= g("x /* y */  z");\n}\n'
JAVA = "class A {\n    int f(int a) {\n        // note\n        return a + 1;\n    }\n}\n"
SCRIPT = "function f(a) {\n  return a + 1;\n}\n"
PYTHON = 'def f(a):\n    """Doc."""\n    if a:\n        g([1, 2])\n    return "#  a"\n'
SQL = "SELECT CASE WHEN t.\"a -- b\" <= 1.5 THEN 'it''s  --' END\nFROM t\n"
RULES = 'rulec 1\nR1: Age <= 30 -> "a # b"\nR2: otherwise -> good\n'
CSV = "rulec 1\ntable t: one match,Age,then,comment\nR1,<= 30,bad,\nR2,otherwise,good,\n"

HARMLESS = [
    ("a.c", C, "int f", "/* Licence. It's ours. */\n\nint  f"),
    ("a.c", C, "a - -b <= g(", "a- -b<=g( // why\n\t"),
    ("a.c", C, "\n", "\r\n"),
    ("A.java", JAVA, "// note", "/** caf\\u00e9 */"),
    ("a.mjs", SCRIPT, "a + 1", "a\n    + 1"),
    ("a.py", PYTHON, "    ", "\t"),
    ("a.py", PYTHON, "[1, 2]", "[\n  1,  # one\n  2]"),
    ("a.py", PYTHON, "Doc.", 'A "longer"\n    text.'),
    ("a.py", PYTHON, "def", "# -*- coding: utf-8 -*-\ndef"),
    ("a.sql", SQL, "\nFROM", " --note\n /* it's */ FROM"),
    ("a.rules", RULES, "R2:", "\n# why\nR2  :"),
    ("a.csv", CSV, "bad,", 'bad,"# why, then"'),
    ("a.csv", CSV, ",", ";"),
]
HARMFUL = [
    ("a.c", C, "a - -b", "a --b"),
    ("a.c", C, "y */  z", "y */ z"),
    ("a.c", C, "/* y */", ""),
    ("a.c", C, "2\nint", "2 int"),
    ("a.c", C, "    return", "// \\\n    return"),
    ("a.c", C, "    return", "// \\ \n    return"),
    ("a.c", C, "    return", "// ??/\n    return"),
    ("A.java", JAVA, "// note", "// \\u000a a++;"),
    ("a.mjs", SCRIPT, "return a", "return\n a"),
    ("a.mjs", SCRIPT, "  return", "// \u2028 a++;\n  return"),
    ("a.py", PYTHON, "    return", "        return"),
    ("a.py", PYTHON, "#  a", "#  b"),
    ("a.py", PYTHON, "def", "# coding: utf-7\ndef"),
    ("a.py", PYTHON, "    if", "# \r    a = 1\n    if"),
    ("a.py", PYTHON, "    return", "   \rreturn"),
    ("a.sql", SQL, "-- b", "-- c"),
    ("a.sql", SQL, "t''s", "t' 's"),
    ("a.sql", SQL, "\nFROM", " -- note\rFROM"),
    ("a.sql", SQL, "\nFROM", " -- note\\\nFROM"),
    ("a.sql", SQL, "FROM t", "FROM\u00a0t"),
    ("a.sql", SQL, "s  --", "s --"),
    ("a.sql", SQL, "FROM t", "/* /* */ FROM t -- */"),
    ("a.rules", RULES, "# b", "# c"),
    ("a.rules", RULES, '"\nR2', '" R2'),
    ("a.csv", CSV, "<= 30", "< 30"),
    ("a.onnx", "a b", " ", "  "),
]


def changes(name, text, old, new, dialect=None):
    assert old in text
    before, after = (
        code_checksum(name, t.encode(), dialect) for t in (text, text.replace(old, new))
    )
    return before != after


@pytest.mark.parametrize("edit", HARMLESS, ids=str)
def test_comments_and_spacing_do_not_count(edit):
    assert not changes(*edit)


@pytest.mark.parametrize("edit", HARMFUL, ids=str)
def test_what_a_language_would_run_counts(edit):
    assert changes(*edit)


@pytest.mark.parametrize("comment", ["/*! + 1 */", "--1\n"])
def test_mysql_runs_what_other_engines_take_for_a_comment(comment):
    assert changes("a.sql", SQL, "1.5", f"1.5 {comment}", "mysql")
    assert not changes("a.sql", SQL, "1.5", f"1.5 {comment}", "sqlite")


@pytest.mark.parametrize("name", ["[a -- b]", "[a]] /* b]", "[it's]"])
def test_a_name_in_sql_servers_brackets_hides_nothing(name):
    text = f"SELECT CASE WHEN {name} <= 1.5 THEN N'--x' END /* note */\n"
    assert changes("a.sql", text, "1.5", "2.5", "sqlserver")
    assert changes("a.sql", text, "--x", "--y", "sqlserver")
    assert not changes("a.sql", text, "note", "remark", "sqlserver")
