"""One Java 8 class with no dependencies."""

import re
from collections.abc import Iterable
from dataclasses import replace
from itertools import accumulate, chain, groupby
from typing import Annotated

import numpy as np
from pydantic import AfterValidator

from rulec.artifact import Files
from rulec.errors import RulecError
from rulec.formats.names import Names, pascal
from rulec.ir import Feature, Label, Model
from rulec.layouts.tabulate import prepare
from rulec.render import render
from rulec.targets.curly import Constant, Constants, CurlyNotation, Plan, class_remarks, comment_on
from rulec.targets.target import Exposes, Job, ReasonOptions, Target

_KEYWORDS = frozenset(
    """_ abstract assert boolean break byte case catch char class const continue default
    do double else enum extends false final finally float for goto if implements
    import instanceof int interface long native new null package private protected
    public return short static strictfp super switch synchronized this throw throws
    transient true try void volatile while""".split()
)
_FUNCTIONS = {
    **{op: f"Math.{op}({{}})" for op in ("exp", "log", "min", "max")},
    "float32": "(double) (float) ({})",
    "nonzero": "nonzero({})",
}
_ESCAPES = {'"': '\\"', "\\": "\\\\"} | {chr(code): f"\\{code:03o}" for code in (*range(32), 127)}

_METHOD_TEXT = 5000
"""Characters of formulas that stay under the 8,000 bytes of code that HotSpot compiles."""

_PER_METHOD = 150
"""Statements that copy an input or a result."""
_MOST_FEATURES = 8000
"""With more, the constructor of `Input` would pass a method's 64 KB."""

_PIECE = 88
_PIECES_PER_STRING = 100
"""A string constant holds 65,535 bytes, and a character may take six."""


def _check_package(package: str | None) -> str | None:
    for part in package.split(".") if package else ():
        if part in _KEYWORDS or not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", part):
            raise ValueError(f"{package!r} is not a Java package name, such as com.example.credit")
    return package or None


class JavaOptions(ReasonOptions):
    package: Annotated[str | None, AfterValidator(_check_package)] = None


class _Notation(CurlyNotation):
    IS_NAN = "Double.isNaN({})"
    TABLE_COST = 2.2  # For the checks of bounds, and the lack of vectors.


def _string(value: Label) -> str:
    return '"' + "".join(_ESCAPES.get(char, char) for char in str(value)) + '"'


def _packed(*columns: Iterable[object]) -> list[list[str]]:
    """Row after row, as string literals, which unlike initializers take no room in a method."""
    lists = (each.tolist() if isinstance(each, np.ndarray) else each for each in columns)
    items = chain.from_iterable(zip(*lists, strict=True))
    text = " ".join(map(str, (*items, ""))).replace("inf", "Infinity")
    return _constants([f'"{piece}"' for piece in re.findall(rf".{{1,{_PIECE}}} ", text)])


def _packed_text(texts: Iterable[Label]) -> list[list[str]]:
    text = "".join(f"{each}\0" for each in texts)
    return _constants([_string(piece) for piece in re.findall(f"(?s).{{1,{_PIECE}}}", text)])


def _constants(pieces: list[str]) -> list[list[str]]:
    """The pieces in groups that each fit one string constant."""
    step = _PIECES_PER_STRING
    return [pieces[start : start + step] for start in range(0, len(pieces), step)]


def _field(feature: Feature, index: int) -> str:
    name = pascal(feature.name)
    if not name[:1].isalpha():
        return f"x{name or index}"
    return name.lower() if name.isupper() else name[0].lower() + name[1:]


def _ascii(source: bytes) -> bytes:
    """Escape what is not ASCII, since javac's default encoding depends on the machine."""

    def escape(match: re.Match[str]) -> str:
        return re.sub("(....)", r"\\u\1", match[0].encode("utf-16-be").hex())

    return re.sub(r"[^\0-\x7f]+", escape, source.decode()).encode()


def _parts(plan: Plan) -> list[list[Constant]]:
    """The steps of long formulas, in methods that the JIT compiles. Short ones need none."""
    steps = plan.spilled_block(()).steps
    ends = accumulate(len(step.name) + len(str(step.value)) for step in steps)
    numbered = groupby(zip(steps, ends, strict=True), lambda pair: pair[1] // _METHOD_TEXT)
    parts = [[step for step, _ in pairs] for _, pairs in numbered]
    return parts if len(parts) > 1 or len(plan.model.results) > _PER_METHOD else []


def _emit(job: Job, options: JavaOptions) -> Files:
    if len(job.model.features) > _MOST_FEATURES:
        raise RulecError(f"a Java class has room for {_MOST_FEATURES:,} features; use the target c")
    job, name = job.with_reasons(options), pascal(job.name)
    classes = {name: job}
    if job.reasons:
        ranking = replace(job, model=job.reasons.model, reasons=None, interface=None)
        classes[f"{name}Reasons"] = ranking
    sources = {f"{each}.java": _source(own, each, options.package) for each, own in classes.items()}
    return job.files(
        sources,
        java_class=".".join(filter(None, (options.package, name))),
        fields=_fields(job.model),
        constants=_named(job.model).public,
    )


def _named(model: Model) -> Constants:
    return Constants(model, "", reserved=["FEATURE_COUNT", "CLASS_COUNT"])


def _fields(model: Model) -> list[str]:
    names = Names(_KEYWORDS)
    return [names.claim(_field(each, index)) for index, each in enumerate(model.features)]


def _source(job: Job, name: str, package: str | None) -> bytes:
    model = prepare(job.model)
    place_of = {each.name: place for place, each in enumerate(model.features)}
    plan = Plan(model, _Notation(constants := _named(model), _FUNCTIONS))
    source = render(
        "java/class.java.j2",
        name=name,
        package=package,
        fingerprint=job.fingerprint,
        class_remarks=class_remarks(job.interface, constants),
        text_codes=[
            int(n) for each in model.features if each.is_text for n in each.category_numbers
        ],
        reasons=job.reasons,
        comment=comment_on,
        model=model,
        constants=constants,
        fields=_fields(model),
        plan=plan,
        parts=_parts(plan),
        per_method=_PER_METHOD,
        places=lambda features: [place_of[each.name] for each in features],
        strings=lambda values: list(map(_string, values)),
        packed=_packed,
        packed_text=_packed_text,
    )
    return _ascii(source)


TARGET = Target(JavaOptions, _emit, lambda _: Exposes.CODES)
