"""Reports and explanations as people get them: in a browser, a PDF reader and a terminal."""

import base64
import io
import re
from itertools import pairwise
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest
from pypdf import PdfReader
from selenium import webdriver

import rulec
from rulec.pages import fonts
from tests.support import applicants, lacking, need_program, verdicts

FRAME, RISK = applicants(500)
NAMES = {"balance": "余额", "income": "revenu é $1$ {nb}", "job": "<b>job</b> [red]&amp;"}
JOBS = {"none": "无业", "part-time": "<script>ß</script>"}
ROWS = FRAME.replace({"job": JOBS}).rename(columns=NAMES)
STATUS = verdicts(RISK).replace({"bad": "拒绝<i>"})
TYPED = [*NAMES.values(), *JOBS.values(), "拒绝<i>"]


@pytest.fixture(scope="module")
def tree():
    return rulec.CARTClassifier(max_leaf_nodes=60, min_samples_leaf=3).fit(ROWS, STATUS)


@pytest.fixture(scope="module")
def report(tree):
    return rulec.report(tree, ROWS, label=STATUS)


@pytest.fixture(scope="module")
def browser():
    options = webdriver.ChromeOptions()
    options.binary_location = need_program("chromium", "chromium")
    for argument in ("--headless", "--no-sandbox", "--disable-background-networking"):
        options.add_argument(argument)
    service = webdriver.ChromeService(need_program("chromedriver", "chromium-driver"))
    with webdriver.Chrome(options, service) as driver:
        yield driver


@pytest.fixture
def chinese_font():
    found = fonts.find_fonts(set("余额"), None)
    return (
        found.fallbacks[0]
        if found.fallbacks
        else lacking("needs a Chinese font: apt install fonts-wqy-microhei")
    )


def squeezed(text):
    """pypdf puts a zero before each letter of a font with PostScript outlines."""
    return re.sub(r"[\s\0]", "", text)


def pages_of(result, folder, **options):
    result.save(folder / "out.pdf", **options)
    return PdfReader(folder / "out.pdf").pages


def test_the_page_in_a_browser(report, browser, tmp_path):
    report.save(tmp_path / "report.html")
    browser.set_window_size(1280, 900)
    browser.get((tmp_path / "report.html").as_uri())
    run = browser.execute_script
    text = run("return document.body.innerText")
    assert [each for each in TYPED if each not in text] == []
    assert f"{report.quality.accuracy:.1%}" in text
    assert run("return document.querySelectorAll('script, b, img, [src]').length") == 0
    assert run("return performance.getEntriesByType('resource').length") == 0
    assert browser.get_log("browser") == []
    assert run("return [...document.links].every(a => document.querySelector(a.hash))")
    assert run("return document.querySelector('.plots svg').clientHeight") > 200
    overflowing = """return [...document.querySelectorAll('.drawings g text')].filter(text => {
        const own = text.getBBox(), box = text.parentNode.querySelector('rect').getBBox();
        return own.x + own.width > box.x + box.width || own.y + own.height > box.y + box.height;
    }).map(text => text.textContent)"""
    assert run(overflowing) == []
    drawn = run("return [...document.querySelectorAll('.drawings text')].map(t => t.textContent)")
    assert {rule.id for rule in report.rules} <= {each.partition(":")[0] for each in drawn}

    printed = browser.execute_cdp_cmd("Page.printToPDF", {"preferCSSPageSize": True})["data"]
    sheets = PdfReader(io.BytesIO(base64.b64decode(printed))).pages
    assert {round(float(each.mediabox.width), -1) for each in sheets} == {590, 1190}
    browser.set_window_size(400, 800)
    assert run("return document.documentElement.scrollWidth <= window.innerWidth")


def test_the_terminal_and_svg_show_names_as_typed(tree, monkeypatch):
    monkeypatch.setenv("COLUMNS", "400")
    view = rulec.show(tree)
    drawn = "".join(ElementTree.fromstring(view.svg).itertext())
    for text in (str(view), drawn, str(rulec.inspect(ROWS, STATUS)) + str(view)):
        assert [each for each in TYPED if squeezed(each) not in squeezed(text)] == []
    steering = rulec.CARTClassifier(max_depth=1).fit(
        FRAME[["age"]].add_prefix("\x1b[2J\n"), verdicts(RISK)
    )
    assert r"\x1b[2J\nage" in str(rulec.show(steering))
    ElementTree.fromstring(rulec.show(steering).svg)


def test_boxes_do_not_overlap_and_each_part_fits_a3():
    codes = np.random.default_rng(0).integers(0, 60, (3000, 2))
    frame = FRAME.sample(3000, replace=True, random_state=0).assign(
        town=[f"town {n}" for n in codes[:, 0]]
    )
    tree = rulec.ID3Classifier(max_depth=2).fit(frame, codes[:, 0] % 7 + codes[:, 1] // 50 > 3)
    blocks = rulec.report(tree, frame).page().blocks
    parts = [part for block in blocks for part in getattr(block, "parts", ())]
    assert len(parts) > 3
    for part in parts:
        assert part.width <= 1130
        assert part.height <= 760
        for one, other in pairwise(sorted(part.boxes)):
            assert one.x + one.width < other.x or one.y + one.height < other.y


@pytest.mark.filterwarnings("error")
def test_the_pdf(report, chinese_font, tmp_path):
    pages = pages_of(report, tmp_path)
    text = squeezed("".join(each.extract_text() for each in pages))
    assert [each for each in TYPED if squeezed(each) not in text] == []
    assert {round(float(each.mediabox.width)) for each in pages} == {595, 1191}
    assert all(report.model.fingerprint in each.extract_text() for each in pages)


def test_a_missing_glyph_is_named_and_a_font_supplies_it(tree, chinese_font, tmp_path, monkeypatch):
    monkeypatch.setattr("matplotlib.font_manager.findSystemFonts", list)
    found = rulec.explain(tree, ROWS, int(np.argmax(tree.predict(ROWS) == "拒绝<i>")))
    with pytest.warns(UserWarning, match=r"no font has U\+4E1A CJK|no font has U\+4F59 CJK"):
        (page,) = pages_of(found, tmp_path)
    assert "[U+62D2][U+7EDD]<i>" in squeezed(page.extract_text())
    (page,) = pages_of(found, tmp_path, font=chinese_font)
    assert "拒绝<i>" in squeezed(page.extract_text())
    with pytest.raises(rulec.RulecError, match="is not a font"):
        found.save(tmp_path / "out.pdf", font=Path(__file__))


def test_a_long_explanation_stays_on_one_page(tmp_path):
    names = [f"a rather long name for input number {n}" for n in range(45)]
    lines = ["rulec 1", *(f'input "{each}": number' for each in names), "output y: {no, yes}"]
    tests = " and ".join(f'"{each}" > 0' for each in names)
    lines += ["table t: first match", f"R1: {tests} -> no", "R2: otherwise -> yes"]
    (tmp_path / "t.rules").write_text("\n".join(lines) + "\n")
    (page,) = pages_of(rulec.explain(tmp_path / "t.rules", dict.fromkeys(names, 1.0)), tmp_path)
    assert "number 44 is above 0" in page.extract_text()
    assert rulec.load(tmp_path / "t.rules").fingerprint in page.extract_text()
