"""Firmware engineers' compilers, analysers and chips accept the headers."""

import re
import subprocess

import numpy as np
import pytest
from sklearn.ensemble import RandomForestClassifier
from sklearn.tree import DecisionTreeClassifier

import rulec
from rulec.runners import Run
from rulec.verification.probes import Probes
from rulec.verification.trial import Trial
from tests.cases import CASES, FRAME, NUMBERS, RISK
from tests.fixed.avr import CHIP, run_on_avr, simulated
from tests.fixed.support import INPUTS, LAYOUTS, compiled, printed
from tests.golden import GOLDEN, REFUSALS
from tests.support import ROOT, STRICT, grades, need_program, verified

pytestmark = pytest.mark.filterwarnings("ignore:No input reaches")

MODELS = {case: GOLDEN / case / "model.json" for case in CASES if (case, "c-fixed") not in REFUSALS}
MODELS["forest"] = RandomForestClassifier(3, max_leaf_nodes=25, random_state=0).fit(
    NUMBERS, grades(RISK)
)
MODELS["large_classifier"] = DecisionTreeClassifier(random_state=0).fit(NUMBERS, grades(RISK))
MODELS["large"] = rulec.CARTRegressor(max_leaf_nodes=150).fit(FRAME, RISK)
VARIANTS = [(case, layout) for case in MODELS for layout in LAYOUTS]


def variant(case, layout, name="model"):
    """Each pair of model and layout gets one of the kinds of input, in turn. None if refused."""
    turn = list(MODELS).index(case) + list(LAYOUTS).index(layout) * 3
    options = INPUTS[turn % len(INPUTS)] | {"self_test": True, "undecided": turn % 4 == 0}
    try:
        return compiled(MODELS[case], LAYOUTS[layout], name=name, **options)
    except rulec.RulecError as error:
        assert "constant-time has no form" in str(error)
        return None


@pytest.fixture(scope="module")
def headers(tmp_path_factory):
    """Every variant, a file for each that keeps all of its code, and `all.c` with all of those."""
    folder = tmp_path_factory.mktemp("headers")
    for case, layout in VARIANTS:
        if files := variant(case, layout, name := f"{case}_{layout}"):
            files.write(folder)
            settings = ("SHARED", "IMPLEMENTATION", "REAL float")
            defines = "".join(f"#define {name.upper()}_{each}\n" for each in settings)
            (folder / f"{name}.c").write_text(defines + f'#include "{name}.h"\n' * 2)
    sources = sorted(folder.glob("*.c"))
    (folder / "all.c").write_text("".join(f'#include "{each.name}"\n' for each in sources))
    return folder


@pytest.mark.parametrize(
    ("package", "command"),
    [
        ("gcc", "gcc -std=c99 -O2"),
        ("clang", "clang -std=c99"),
        ("g++", "g++ -xc++ -std=c++11"),
        ("gcc-avr", f"avr-gcc -std=c99 {' '.join(CHIP)}"),
        ("gcc-avr", "avr-gcc -std=c99 -mmcu=atmega2560 -fsyntax-only"),
        ("gcc-avr", f"avr-g++ -xc++ -std=c++11 -fsyntax-only {' '.join(CHIP)}"),
        ("gcc-arm-none-eabi", "arm-none-eabi-gcc -std=c99 -mcpu=cortex-m0plus -Os -ffreestanding"),
    ],
)
def test_no_warning_and_models_share_a_program(package, command, headers):
    need_program(command.split()[0], package)
    arguments = [*command.split(), *STRICT, "-c", "all.c", "-o", "all.o"]
    done = subprocess.run(arguments, cwd=headers, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr[:3000]


def test_no_floating_point_or_library_is_linked(headers):
    command = ["arm-none-eabi-gcc", "-mcpu=cortex-m0plus", "-Os", "-ffreestanding", "-c", "all.c"]
    subprocess.run([*command, "-o", "arm.o"], cwd=headers, check=True)
    listing = subprocess.check_output(["arm-none-eabi-nm", "arm.o"], cwd=headers, text=True)
    helpers = r"__aeabi_(llsl|llsr|lasr|lmul|uidiv|uidivmod)|__gnu_thumb1_case_\w+"
    assert [
        each for each in re.findall(r" U (\w+)", listing) if not re.fullmatch(helpers, each)
    ] == []
    assert not re.findall(r" [bBdD] \w+", listing), "it has mutable state"


def cppcheck(headers, *options):
    """Its time grows steeply with a function's branches, so it gets the small headers."""
    small = [
        each.name for each in headers.glob("*_*.c") if not each.name.startswith(("forest", "large"))
    ]
    command = [need_program("cppcheck", "cppcheck"), "--std=c99", "--quiet", "-j2", "-U__AVR__"]
    command += ["--max-configs=1", "--template={id} {file}:{line}", *options, *small]
    done = subprocess.run(command, cwd=headers, capture_output=True, text=True, check=True)
    return done.stderr.splitlines()


@pytest.mark.parametrize("platform", ["avr8", "unix32"])
def test_cppcheck_finds_nothing(platform, headers):
    checks = "--enable=warning,performance,portability"
    assert cppcheck(headers, checks, f"--platform={platform}") == []


def test_the_listed_misra_deviations_are_those_found(headers):
    found = cppcheck(headers, "--addon=misra", "--enable=style", "--platform=unix32")
    page = (ROOT / "docs" / "firmware.md").read_text(encoding="utf-8")
    listed = re.findall(r"\d+\.\d+", " ".join(re.findall(r"^\| ([\d., ]+) \|", page, re.M)))
    assert set(re.findall(r"misra-c2012-([\d.]+)", " ".join(found))) == set(listed)


@pytest.mark.parametrize("case", MODELS)
def test_sound_under_sanitizers(case, tmp_path, monkeypatch):
    flags = "-fsanitize=address,undefined -fno-sanitize-recover -O0"
    monkeypatch.setenv("CC", f"{need_program('gcc', 'gcc')} {flags}")
    monkeypatch.setenv("ASAN_OPTIONS", "detect_leaks=0")
    for layout in LAYOUTS:
        if files := variant(case, layout):
            files.write(tmp_path / layout)
    report = verified(MODELS[case], tmp_path)
    assert report.ok, str(report)


@pytest.mark.parametrize(("case", "layout"), VARIANTS)
def test_atmega328p(case, layout, tmp_path):
    if not (files := variant(case, layout)):
        pytest.skip("constant-time has no form for this model")
    files.write(tmp_path)
    model, fixed = rulec.load(MODELS[case]), files.manifest.fixed_point
    probes = Trial(model.evaluator, None, grid=fixed.grid).frame
    some = probes.sample(min(len(probes), 40), random_state=0)
    trial = Trial(
        model.evaluator, model.source, some, fixed.grid, Probes(np.empty((0, some.shape[1])), 0)
    )
    got = run_on_avr(Run(files.manifest, tmp_path, trial.frame, tmp_path))
    assert len(got.predictions) == len(some)
    assert not trial.compare(got, fixed).mismatches.any()


def test_avr_reads_tables_past_64_kib(tmp_path):
    draw, names = np.random.default_rng(0), ["first", "second", "third"]
    rows, labels = draw.random((2500, 4)).round(5), draw.integers(0, 2, 2500)
    model = rulec.load(RandomForestClassifier(9, random_state=0).fit(rows, labels))
    for name, layout in zip(names, ("default", "default", "compact"), strict=True):
        compiled(model, LAYOUTS[layout], name=name, data=rows, self_test=True).write(tmp_path)
    source = "".join(f'#include "{name}.h"\n' for name in names)
    statements = "".join(f"send('A' + {name}_self_test());" for name in names)
    assert b"AAA" in simulated(tmp_path, source, statements + "send('\\n');", "atmega2560")
    assert (
        int(subprocess.check_output(["avr-size", tmp_path / "avr.elf"]).split()[6]) > 2**16 + 9000
    )


@pytest.mark.parametrize("optimize", [None, "size"])
def test_avr_leaves_out_only_the_functions_that_it_cannot_index(optimize, tmp_path):
    rows = np.arange(2700.0)[:, None]
    tree = DecisionTreeClassifier(splitter="random", random_state=0).fit(rows, np.arange(2700) % 26)
    files = rulec.compile(
        tree, "c-fixed", data=rows, self_test=True, optimize=optimize, flash_budget="20k"
    )
    files.write(tmp_path)
    source = '#include "model.h"\n'
    assert b"AA" in simulated(
        tmp_path, source, "send('A' + model_self_test()); send('A'); send(10);"
    )
    with pytest.raises(subprocess.CalledProcessError):
        simulated(
            tmp_path, source, "model_value_t x = 9; uint16_t p[26]; model_predict_proba(&x, p);"
        )


@pytest.mark.parametrize("layout", LAYOUTS)
def test_tables_take_no_ram_on_avr(layout, tmp_path):
    variant("forest", layout).write(tmp_path)
    (tmp_path / "use.c").write_text(
        '#define MODEL_SHARED\n#define MODEL_IMPLEMENTATION\n#include "model.h"\n'
    )
    subprocess.run(
        [need_program("avr-gcc", "gcc-avr"), *CHIP, "use.c", "-nostartfiles"],
        cwd=tmp_path,
        check=True,
    )
    sizes = subprocess.check_output(["avr-size", "a.out"], cwd=tmp_path, text=True)
    flash, data, zeroed = map(int, sizes.splitlines()[1].split()[:3])
    assert (flash > 1000, data, zeroed) == (True, 0, 0)


@pytest.mark.parametrize("shared", [False, True])
def test_several_files_include_one_header(shared, tmp_path):
    rulec.compile(MODELS["forest"], "c-fixed", self_test=True).write(tmp_path)
    before = "#define MODEL_SHARED\n" * shared
    other = 'extern "C" int other() { return 7 + model_self_test(); }\n'
    (tmp_path / "other.cc").write_text(f'{before}#include "model.h"\n{other}')
    subprocess.run([need_program("g++", "g++"), "-c", "other.cc"], cwd=tmp_path, check=True)
    before += "#define MODEL_IMPLEMENTATION\nint other(void);"
    assert printed(tmp_path, "show(other()); show(model_self_test())", before, ["other.o"]) == [
        7,
        0,
    ]
    assert ((tmp_path / "other.o").stat().st_size < 2000) == shared


@pytest.mark.parametrize("layout", ["speed", "size", "steady"])
def test_arduino_builds_a_sketch_with_the_library(layout, tmp_path):
    builder = need_program("arduino-builder", "arduino-builder arduino-core-avr")
    options = {"arduino": True, "self_test": True, "undecided": layout == "steady"}
    files = compiled(MODELS["lightgbm_softmax"], LAYOUTS[layout], name="grade", **options)
    files.write(tmp_path / "libraries" / "grade")
    for folder in ("sketch", "build"):
        (tmp_path / folder).mkdir()
    (tmp_path / "sketch" / "sketch.ino").write_text(
        "#include <grade.h>\nvoid setup() { Serial.println(grade_self_test()); }\nvoid loop() {}\n"
    )
    places = "-hardware /usr/share/arduino/hardware -hardware /usr/share/arduino-builder"
    options = f"-compile {places} -tools /usr/bin -libraries libraries -fqbn arduino:avr:uno"
    # Debian's Arduino core uses a macro that its avr-gcc leaves out of C++.
    options += " -prefs compiler.cpp.extra_flags=-DDECIMAL_DIG=__DECIMAL_DIG__"
    command = [builder, *options.split(), "-build-path", tmp_path / "build", "sketch/sketch.ino"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
    assert (tmp_path / "build" / "sketch.ino.hex").exists()
